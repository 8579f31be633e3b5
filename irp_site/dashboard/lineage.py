"""How one decision is linked to others, as lists and as the lineage picture."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Q

from decisions.ledger.identity import current_seqs
from decisions.ledger.lookup import batches, briefs_at, positions_of
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Link, Project, Record, Status

_MAX_SAME_ID = 20
# For each kind of link: its heading on the entry that makes it, and on the entry that it names.
_HEADINGS = {
    "supersedes": ("Replaces", "Replaced by"),
    "once_replaced": ("Replaced for a time", None),
    "would_supersede": ("Would replace", "Proposed to be replaced by"),
    "asks_to_retire": ("Asks to retire", "Requests to retire it"),
    "asks_to_correct": ("Asks to correct", "Requests to correct it"),
    "amends": ("Amends", "Amended by"),
    "rests_on": ("Rests on", "Relied on by"),
    "accepts": ("Accepts the proposal", "Accepted as"),
    "reinstates": ("Reinstates", "Reinstated as"),
    "serves": ("Serves", "Served by"),
    "depends_on": ("Depends on", "Needed by"),
    "milestone": ("Milestone", "Planned for it"),
    "completes": ("Completes", None),
    "about": ("About", None),
    "rejects": ("Rejects", None),
    "retires": ("Retires", None),
}

_MAX_PER_SIDE = 6
# Each kind of link, most important first: its label on the entry that makes it, and on the other.
_LABELS = {
    "supersedes": ("Replaces", "Replaced by"),
    "reinstates": ("Reinstates", "Reinstated as"),
    "amends": ("Amends", "Amended by"),
    "would_supersede": ("Would replace", "May give way to"),
    "asks_to_retire": ("Asks to retire", "Request to retire"),
    "asks_to_correct": ("Asks to correct", "Request to correct"),
    "accepts": ("Accepts", "Accepted as"),
    "rests_on": ("Rests on", "Relied on by"),
}


class Relation(NamedTuple):
    kind: str
    outgoing: bool
    id: str
    record: Record | None  # None when the id is not in the project

    @property
    def heading(self) -> str:
        return _HEADINGS[self.kind][0 if self.outgoing else 1] or ""


class Action(NamedTuple):
    """A note on the decision, or an entry that ended it."""

    kind: str
    entry: Record
    successor: Record | None = None


class Relations(NamedTuple):
    links: list[Relation]
    actions: list[Action]
    same_id: list[Record]

    @property
    def request(self) -> Relation | None:
        """The link to the decision that this entry asks to retire or correct."""
        asked = (link for link in self.links if link.kind.startswith("asks_to_"))
        return next((link for link in asked if link.outgoing and link.record), None)

    def by_heading(self) -> dict[str, list[Relation]]:
        grouped = defaultdict(list)
        for relation in self.links:
            grouped[relation.heading].append(relation)
        return dict(grouped)


def relations_of(record: Record, versions: Sequence[Record]) -> Relations:
    """The links of all of a decision's versions. `record` is the current one.

    The other end of each link is the current entry of its decision.
    """
    project = record.project
    if record.is_undo:  # it lists thousands of ids, which only irp-capture needs
        return Relations([], [], [])
    own = {version.seq: version for version in versions}
    keys = {version.key for version in versions}
    links = project.links.filter(kind__in=_HEADINGS).order_by("pk")
    # Two queries, since SQLite would scan the whole project for an OR of the two.
    made = [
        link
        for link in links.filter(source__in=keys)
        if link.seq in own or _made_on_behalf(link, record)
    ]
    incoming = list(links.filter(target__in=keys)) if _can_be_named(record) else []
    ends = _Ends(project, made, incoming)
    found, actions = [], []
    for link in made:
        target = ends.holder(link.target)
        if link.seq in own and _has_lapsed(own[link.seq], record):
            continue
        other = target and ends.current(target)
        is_back = link.kind == "supersedes" and other is not target
        kind = "once_replaced" if is_back else _kind_of(link, own.get(link.seq))
        found.append(Relation(kind, True, link.target, other))
    for link in incoming:
        maker = ends.at(link.seq)
        if link.seq in own or maker.type == "undo":
            continue
        source = maker if maker.key == link.source else ends.holder(link.source)
        other = source and ends.current(source)
        if _HEADINGS[link.kind][1] is None:
            actions.append(Action(link.kind, maker))
        elif link.kind == "supersedes":
            actions.append(Action(link.kind, maker, other))
            if link.target == record.key:  # otherwise it has come back since
                found.append(Relation(link.kind, False, link.source, other))
        elif not (source and other and _has_lapsed(source, other)):
            found.append(Relation(_kind_of(link, source), False, link.source, other))
    distinct = {
        (each.heading, each.record.seq if each.record else each.id): each
        for each in found
        if not (each.record and each.record.seq in own)
    }
    same_id = [other for other in _same_id_entries(record) if other.seq not in own]
    return Relations(list(distinct.values()), actions, same_id)


def _kind_of(link: Link, source: Record | None) -> str:
    """A request to retire or correct a decision is stored as a proposal to replace it."""
    if link.kind != "would_supersede" or source is None:
        return link.kind
    request = sign_off_of(source).request
    is_request = request and request["act"] != "reinstate" and request["id"] == link.target
    return f"asks_to_{request['act']}" if request and is_request else link.kind


class _Ends:
    """The entries at the far ends of links, and their current versions, loaded together."""

    def __init__(self, project: Project, made: list[Link], incoming: list[Link]) -> None:
        keys = [link.target for link in made] + [link.source for link in incoming]
        self._positions = positions_of(project, keys)
        seqs = {*self._positions.values(), *(link.seq for link in incoming)}
        self._current = current_seqs(project, seqs)
        briefs = briefs_at(project, sorted(seqs.union(self._current.values())))
        self._briefs = {brief.seq: brief for brief in briefs}

    def at(self, seq: int) -> Record:
        return self._briefs[seq]

    def holder(self, key: str) -> Record | None:
        return self._briefs.get(self._positions.get(key, 0))

    def current(self, record: Record) -> Record:
        return self._briefs[self._current[record.seq]]


def _has_lapsed(version: Record, current: Record) -> bool:
    """A proposal's links end when it is revised or accepted: the next version has its own."""
    return version.type == "proposal" and version.seq != current.seq


def shared_ids(record: Record, relations: Relations) -> dict[str, list[Record]]:
    """The ids that it names and that several entries hold, each with its first holders."""
    project, seqs = record.project, defaultdict(list)
    holders = project.records.holders().not_undone().exclude(status=Status.UNCONFIRMED)
    for keys in batches([link.id for link in relations.links if link.outgoing]):
        for seq, key in sorted(holders.filter(key__in=keys).values_list("seq", "key")):
            seqs[key].append(seq)
    shared = {key: held[:_MAX_SAME_ID] for key, held in seqs.items() if len(held) > 1}
    briefs = {r.seq: r for r in briefs_at(project, [n for held in shared.values() for n in held])}
    return {key: [briefs[seq] for seq in held] for key, held in shared.items()}


def _made_on_behalf(link: Link, record: Record) -> bool:
    """A note can say that this record replaces another."""
    return link.kind == "supersedes" and bool(record.key) and _can_be_named(record)


def _can_be_named(record: Record) -> bool:
    return record.type != "retirement" and record.status != Status.UNCONFIRMED


def _same_id_entries(record: Record) -> list[Record]:
    if not record.key or record.type == "retirement":
        return []
    others = record.project.records.readable().holders().not_undone().filter(~Q(seq=record.seq))
    return list(others.filter(key=record.key)[:_MAX_SAME_ID])


class Node(NamedTuple):
    title: str
    url: str
    status: str
    status_name: str

    @classmethod
    def of(cls, record: Record) -> "Node":
        url = record.get_absolute_url()
        return cls(record.title[:300], url, record.status, record.get_status_display())


class Edge(NamedTuple):
    node: Node
    kind: str
    label: str
    before: bool

    @property
    def label_from_neighbour(self) -> str:
        """For an earlier entry that is drawn to the left, and so is read first."""
        return _LABELS[self.kind][self.before] if self.kind in _LABELS else self.label


class Neighbour(NamedTuple):
    node: Node
    edges: list[Edge]

    @property
    def label(self) -> str:
        return ", ".join(edge.label for edge in self.edges)


class Neighbourhood(NamedTuple):
    subject: Node
    before: list[Neighbour]
    after: list[Neighbour]
    left_out: int


def edges_of(links: Iterable[Relation]) -> list[Edge]:
    edges = (
        Edge(Node.of(link.record), kind, labels[0 if link.outgoing else 1], link.outgoing)
        for link in links
        if link.record and (labels := _LABELS.get(kind := link.kind))
    )
    return sorted(dict.fromkeys(edges), key=lambda edge: list(_LABELS).index(edge.kind))


def edges_to_latest(latest: Record | None, edges: Sequence[Edge]) -> list[Edge]:
    """The far end of a chain of replacements, unless it is the very next step."""
    if latest is None:
        return []
    node = Node.of(latest)
    is_next = any(edge.kind == "supersedes" and edge.node == node for edge in edges)
    return [] if is_next else [Edge(node, "latest", "Latest version", before=False)]


def neighbourhood_of(record: Record, edges: Iterable[Edge]) -> Neighbourhood | None:
    """An entry that is linked in several ways is drawn on the side of its first edge."""
    subject = Node.of(record)
    by_entry: dict[str, dict[str, Edge]] = {}
    for edge in edges:
        if edge.node.url != subject.url:
            by_entry.setdefault(edge.node.url, {}).setdefault(edge.label, edge)
    if not by_entry:
        return None
    firsts = [next(iter(labelled.values())) for labelled in by_entry.values()]
    before, after = (
        [
            Neighbour(edge.node, list(by_entry[edge.node.url].values()))
            for edge in _round_robin([edge for edge in firsts if edge.before == is_before])
        ]
        for is_before in (True, False)
    )
    return Neighbourhood(subject, before, after, len(by_entry) - len(before) - len(after))


def _round_robin(edges: list[Edge]) -> list[Edge]:
    """Kinds take turns, so that fifty dependants do not crowd out one amendment."""
    counts: dict[str, int] = {}
    turns = []
    for edge in edges:
        counts[edge.kind] = counts.get(edge.kind, 0) + 1
        turns.append(counts[edge.kind])
    kept = sorted(range(len(edges)), key=turns.__getitem__)[:_MAX_PER_SIDE]
    return [edges[n] for n in sorted(kept)]
