"""Follows `reinstates` links: a reinstated decision has a new id, but is the same decision."""

from collections.abc import Iterable

from decisions.ledger.lookup import at, find
from decisions.ledger.payloads import PLAN_TYPES, Fields, key_of, texts
from decisions.models import Project, Record


def reinstated_as(record: Record) -> Record | None:
    """The latest entry that reinstated this decision, even if it is no longer in force."""
    if record.is_live or record.type not in ("decision", "proposal", *PLAN_TYPES) or not record.key:
        return None
    links = record.project.links.filter(kind="reinstates").order_by("seq")
    key, seq = record.key, record.seq
    while link := links.filter(target=key, seq__gt=seq).first():
        key, seq = link.source, link.seq
    return at(record.project, seq) if seq != record.seq else None


def original_entry(record: Record) -> Record:
    """The decision's original entry, before any reinstatement."""
    while ids := texts(record.fields.get("reinstates")):
        former = find(record.project, ids[0])
        if former is None or former.seq >= record.seq:
            break
        record = former
    return record


def with_former_keys(project: Project, ids: Iterable[str]) -> set[str]:
    """The keys of these decisions, and those that they had before they were reinstated."""
    return _follow(project, ids, "source", "target")


def with_later_keys(project: Project, ids: Iterable[str]) -> set[str]:
    """The keys of these decisions, and those that they were reinstated under."""
    return _follow(project, ids, "target", "source")


def _follow(project: Project, ids: Iterable[str], from_column: str, to_column: str) -> set[str]:
    keys: set[str] = set()
    found = {key_of(id) for id in ids if id}
    while found:
        keys |= found
        links = project.links.filter(kind="reinstates", **{f"{from_column}__in": found})
        found = set(links.values_list(to_column, flat=True)) - keys
    return keys


def amendment_partners(project: Project, fields: Fields) -> set[str]:
    """What a new entry amends, or is amended by, because a decision was reinstated."""
    partners = with_later_keys(project, texts(fields.get("amends")))
    if former := with_former_keys(project, texts(fields.get("reinstates"))):
        amendments = project.links.filter(kind="amends", target__in=former)
        partners.update(amendments.values_list("source", flat=True))
    return partners


def amended_pairs(project: Project) -> set[tuple[str, str]]:
    """Each (amendment, decision), under every id that the decision has had since."""
    pairs = set(project.links.filter(kind="amends").values_list("source", "target"))
    new_keys = dict(project.links.filter(kind="reinstates").values_list("target", "source"))
    found = pairs
    while found := {(source, new_keys[old]) for source, old in found if old in new_keys} - pairs:
        pairs = pairs | found
    return pairs


def earlier_original(record: Record) -> Record | None:
    """The original of a reinstated decision, if it has an earlier date."""
    first = original_entry(record)
    return first if 0 < first.day < record.day else None
