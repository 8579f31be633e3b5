"""How one decision is linked to others, and the lineage that its page shows."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from decisions.formatting import shortened
from decisions.ledger.identity import current_of
from decisions.ledger.lookup import latest_version
from decisions.ledger.payloads import PLAN_TYPES, key_of
from decisions.ledger.sign_off import Request, requests_among
from decisions.models import Record, Status
from decisions.templatetags.ledger import badge
from irp_site.dashboard.related_entries import LinkRow, RelatedEntries

_SHOWN_PER_SIDE = 6
_TITLE_CHARS = 220
# Each kind of link, most important first: its label on the entry that makes it, and on the entry
# that it names. With no second label, it is an event in that entry's history instead.
_LABELS = {
    "supersedes": ("Replaces", "Replaced by"),
    "latest": ("", "Latest version"),
    "once_replaced": ("Replaced for a time", ""),
    "reinstates": ("Reinstates", "Reinstated as"),
    "amends": ("Amends", "Amended by"),
    "would_supersede": ("Would replace", "May give way to"),
    "asks_to_retire": ("Asks to retire", "Request to retire"),
    "asks_to_correct": ("Asks to correct", "Request to correct"),
    "accepts": ("Accepts", "Accepted as"),
    "rests_on": ("Rests on", "Relied on by"),
    "serves": ("Serves", "Served by"),
    "depends_on": ("Depends on", "Needed by"),
    "milestone": ("Milestone", "Planned for it"),
    "completes": ("Completes", ""),
    "about": ("About", ""),
    "rejects": ("Rejects", ""),
    "retires": ("Retires", ""),
}
_RANKS = {kind: rank for rank, kind in enumerate(_LABELS)}


class Relation(NamedTuple):
    kind: str
    outgoing: bool
    id: str
    record: Record | None  # None when the id is not in the project

    @property
    def label(self) -> str:
        return _LABELS[self.kind][0 if self.outgoing else 1]


class Action(NamedTuple):
    """A note on the decision, or an entry that ended it."""

    kind: str
    entry: Record
    successor: Record | None = None


class Relations(NamedTuple):
    links: list[Relation]
    actions: list[Action]

    @property
    def request(self) -> Relation | None:
        """The link to the decision that this entry asks to retire or correct."""
        asked = (link for link in self.links if link.kind.startswith("asks_to_"))
        return next((link for link in asked if link.outgoing and link.record), None)

    @property
    def waiting_requests(self) -> list[Relation]:
        """The requests to retire or correct this decision that wait for approval."""
        asked = (link for link in self.links if link.kind.startswith("asks_to_"))
        return [link for link in asked if not link.outgoing and link.record and link.record.is_live]

    @property
    def replaced(self) -> list[Record]:
        """The decisions that this one replaced, and that could be brought back."""
        links = (link for link in self.links if link.kind == "supersedes" and link.outgoing)
        records = {link.record.seq: link.record for link in links if link.record}.values()
        return [
            each for each in records if each.type == "decision" and each.status == Status.SUPERSEDED
        ]

    @property
    def successor(self) -> Record | None:
        later = (link for link in self.links if link.kind == "supersedes" and not link.outgoing)
        return next((link.record for link in later if link.record), None)


def relations_of(related: RelatedEntries, request: Request | None) -> Relations:
    """The links of all of a decision's versions, each to the current entry at its other end.

    `request` is what the decision itself asks for, if it is a request to change another.
    """
    record, own = related.record, {version.seq: version for version in related.versions}
    found, actions = list(_outgoing(related, own, request)), []
    incoming = [
        (link, maker, maker if maker.key == link.source else related.holder(link.source))
        for link in (related.incoming if _can_be_named(record) else [])
        if link.kind in _LABELS
        and link.seq not in own
        and (maker := related.at(link.seq)).type != "undo"
    ]
    proposals = [
        source for link, _, source in incoming if link.kind == "would_supersede" and source
    ]
    requests = requests_among(record.project, {k for p in proposals for k in related.keys_of(p)})
    for link, maker, source in incoming:
        other = source and related.current(source)
        if not _LABELS[link.kind][1]:
            actions.append(Action(link.kind, maker))
        elif link.kind == "supersedes":
            actions.append(Action(link.kind, maker, other))
            if link.target == record.key:  # otherwise it has come back since
                found.append(Relation(link.kind, False, link.source, other))
        elif not (source and other and _has_lapsed(source, other)):
            keys = related.keys_of(source) if source else []
            asked = next((requests[key] for key in keys if key in requests), None)
            found.append(Relation(_kind_of(link, asked), False, link.source, other))
    others = [each for each in found if not (each.record and each.record.seq in own)]
    return Relations(others, actions)


def _outgoing(
    related: RelatedEntries, own: dict[int, Record], request: Request | None
) -> Iterator[Relation]:
    record = related.record
    for link in related.made:
        if link.seq in own:
            if link.kind not in _LABELS or _has_lapsed(own[link.seq], record):
                continue
        elif not _can_be_named(record):
            continue
        target = related.holder(link.target)
        other = target and related.current(target)
        is_back = link.kind == "supersedes" and other is not target
        kind = "once_replaced" if is_back else _kind_of(link, request)
        yield Relation(kind, True, link.target, other)


def _kind_of(link: LinkRow, request: Request | None) -> str:
    """A request to retire or correct a decision is stored as a proposal to replace it."""
    if link.kind != "would_supersede" or request is None or request["act"] == "reinstate":
        return link.kind
    return f"asks_to_{request['act']}" if key_of(request["id"]) == link.target else link.kind


def _has_lapsed(version: Record, current: Record) -> bool:
    """A proposal's links end when it is revised or accepted: the next version has its own."""
    return version.type == "proposal" and version.seq != current.seq


def _can_be_named(record: Record) -> bool:
    return record.type != "retirement" and record.status != Status.UNCONFIRMED


def latest_replacement(record: Record, successor: Record | None) -> Record | None:
    """The far end of a replaced decision's chain of replacements."""
    if record.status != Status.SUPERSEDED:
        return None
    if successor and successor.status != Status.SUPERSEDED:
        return successor
    latest = current_of(latest_version(record))
    return latest if latest.seq != record.seq else None


class Node(NamedTuple):
    """A row of the lineage."""

    kind: str
    label: str
    title: str
    number: str = ""
    url: str = ""
    status: str = ""
    badge: str = ""
    shared_id: str = ""  # an id that several entries have, so that the link may mean another


class Lineage(NamedTuple):
    before: list[Node]
    after: list[Node]
    folded: list[Node]


def lineage_of(
    related: RelatedEntries, relations: Relations, latest: Record | None
) -> Lineage | None:
    """An entry that is linked in several ways has one row, on the side of its main link."""
    links = list(relations.links)
    if latest and latest is not relations.successor:
        links.append(Relation("latest", False, latest.key, latest))
    by_entry: dict[int | str, list[Relation]] = {}
    shared = set()
    for link in sorted(links, key=lambda link: _RANKS[link.kind]):
        holders = related.holders(link.id) if link.outgoing else []
        holders = [each for each in holders if each.status != Status.UNCONFIRMED]
        if len(holders) > 1:
            shared.add(link.id)
        for record in holders if len(holders) > 1 else [link.record]:
            key = record.seq if record else link.id
            by_entry.setdefault(key, []).append(link._replace(record=record))
    if not by_entry:
        return None
    lineage = Lineage([], [], [])
    for side, is_before in ((lineage.before, True), (lineage.after, False)):
        nodes = [_node(own, shared) for own in by_entry.values() if own[0].outgoing == is_before]
        shown = _round_robin(nodes)
        for position, node in enumerate(nodes):
            (side if position in shown else lineage.folded).append(node)
    return lineage


def _node(links: list[Relation], shared: set[str]) -> Node:
    kind, _, id, record = links[0]
    current = [link for link in links if link.kind != "once_replaced"] or links
    label = ", ".join(dict.fromkeys(link.label for link in current))
    if record is None:
        return Node(kind, label, f"{id or 'An entry without an id'} is not in this project.")
    is_usual = record.status == Status.IN_FORCE and record.type not in PLAN_TYPES
    return Node(
        kind,
        label,
        shortened(record.title, _TITLE_CHARS),
        f"#{record.number}" if record.number else "",
        record.get_absolute_url(),
        record.status,
        "" if is_usual else badge(record),
        id if id in shared else "",
    )


def _round_robin(nodes: list[Node]) -> set[int]:
    """Which to show. Kinds take turns, so that fifty dependants do not hide one amendment."""
    counts: Counter[str] = Counter()
    turns = []
    for node in nodes:
        counts[node.kind] += 1
        turns.append(counts[node.kind])
    return set(sorted(range(len(nodes)), key=turns.__getitem__)[:_SHOWN_PER_SIDE])
