"""How one entry is linked to others, as lists and as the lineage picture."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Q

from decisions.ledger.identity import all_keys
from decisions.ledger.lookup import batches, briefs_at, find_briefs
from decisions.models import Link, Record, Status

_MAX_SAME_ID = 20
# For each kind of link: its heading on the entry that makes it, and on the entry that it names.
_HEADINGS = {
    "supersedes": ("Replaces", "Replaced by"),
    "would_supersede": ("Would replace", "Proposed to be replaced by"),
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
# These lead back to an earlier form of the same decision.
_EARLIER_FORMS = ("accepts", "reinstates")
# Each kind of link, most important first: its label on the entry that makes it, and on the other.
_LABELS = {
    "supersedes": ("Replaces", "Replaced by"),
    "reinstates": ("Reinstates", "Reinstated as"),
    "amends": ("Amends", "Amended by"),
    "would_supersede": ("Would replace", "May give way to"),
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


class Relations(NamedTuple):
    links: list[Relation]
    remarks: list[Record]  # notes, rejections and retirements, oldest first
    same_id: list[Record]

    def by_heading(self) -> dict[str, list[Relation]]:
        grouped = defaultdict(list)
        for relation in self.links:
            grouped[relation.heading].append(relation)
        return dict(grouped)


def relations_of(record: Record) -> Relations:
    project = record.project
    if record.is_undo:  # it lists thousands of ids, which only irp-capture needs
        return Relations([], [], [])
    # Two queries, since SQLite would scan the whole project for an OR of the two.
    made = [
        link
        for link in project.links.filter(source=record.key).order_by("pk")
        if link.kind in _HEADINGS and (link.seq == record.seq or _made_on_behalf(link, record))
    ]
    incoming = [
        link
        for link in project.links.filter(target=record.key).order_by("pk")
        if link.kind in _HEADINGS and _can_be_named(record)
    ]
    made, incoming = _following_reinstatements(record, made, incoming)
    makers = {r.seq: r for r in briefs_at(project, [link.seq for link in incoming])}
    holders = find_briefs(project, [link.target for link in made] + [ln.source for ln in incoming])
    links = [Relation(link.kind, True, link.target, holders.get(link.target)) for link in made]
    remarks = {}
    for link in incoming:
        maker = makers[link.seq]
        if maker.type == "undo" and record.status == Status.UNDONE:
            continue
        if _HEADINGS[link.kind][1] is None:
            remarks[maker.seq] = maker
        else:
            other = maker if maker.key == link.source else holders.get(link.source)
            links.append(Relation(link.kind, False, link.source, other))
    return Relations(links, list(remarks.values()), _same_id_entries(record))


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


def _following_reinstatements(
    record: Record, made: list[Link], incoming: list[Link]
) -> tuple[list[Link], list[Link]]:
    """An amendment amends its decision under each id that the decision comes back with."""
    project = record.project
    amended = {link.target for link in made if link.kind == "amends"}
    later = sorted(all_keys(project, amended) - amended)
    reinstated = [link.target for link in made if link.kind == "reinstates"]
    if former := all_keys(project, reinstated) - {record.key}:
        inherited = project.links.filter(kind="amends", target__in=former).order_by("pk")
        incoming = [*inherited, *incoming]
    return [*made, *(Link(kind="amends", target=key) for key in later)], incoming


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
        if not _is_drawn_already(edge, subject):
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


def _is_drawn_already(edge: Edge, subject: Node) -> bool:
    if edge.kind in _EARLIER_FORMS and edge.before:
        return edge.node.title == subject.title
    # An accepted proposal's links have passed to its decision.
    return edge.node.url == subject.url or (edge.node.status == Status.ACCEPTED and not edge.before)


def _round_robin(edges: list[Edge]) -> list[Edge]:
    """Kinds take turns, so that fifty dependants do not crowd out one amendment."""
    counts: dict[str, int] = {}
    turns = []
    for edge in edges:
        counts[edge.kind] = counts.get(edge.kind, 0) + 1
        turns.append(counts[edge.kind])
    kept = sorted(range(len(edges)), key=turns.__getitem__)[:_MAX_PER_SIDE]
    return [edges[n] for n in sorted(kept)]
