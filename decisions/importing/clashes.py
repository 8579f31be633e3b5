"""Imported ids that a different entry in the project already holds."""

from collections import defaultdict
from typing import Any

from decisions.errors import Stale
from decisions.formats.reading import Line, Remark
from decisions.ledger import payloads
from decisions.ledger.ids import fresh_ids
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Project, Status


class IdClash(Stale):
    def __init__(self, id: str, where: str) -> None:
        super().__init__(
            f"The id {id} in {where} belongs to a different entry in this project: "
            "use --rename-clashes to give the newcomer a fresh id."
        )


def owned_id(value: Fields) -> str:
    """The id that the line lays claim to, if any."""
    borrowed = value.get("type") == "retirement" or payloads.is_unconfirmed(value)
    return "" if borrowed else text(value.get("id"))


def settle_clashes(
    project: Project, lines: list[Line], *, rename: bool
) -> tuple[list[Line], list[Remark]]:
    if earlier := _earlier_renames(project, lines):
        lines = [_renamed(line, earlier) for line in lines]
    clashing = _clashing(project, lines)
    unsettled = list(clashing)
    if not unsettled:
        return lines, []
    if not rename:
        raise IdClash(unsettled[0], clashing[unsettled[0]].where)
    named = [payloads.normalised(line.value) for line in lines]
    taken = [key_of(id) for f in named for id in (f["id"], *(i for _, i in payloads.links_of(f)))]
    new_ids = dict(zip(unsettled, fresh_ids(project, avoiding=taken), strict=False))
    remarks = [
        Remark(clashing[id].where, f"{id} is taken, so this entry becomes {new_ids[id]}.")
        for id in unsettled
    ]
    return [_renamed(line, new_ids) for line in lines], remarks


def _clashing(project: Project, lines: list[Line]) -> dict[str, Line]:
    holders = project.records.holders().exclude(status=Status.UNCONFIRMED).exclude(key="")
    held = defaultdict(set)
    for key, digest in holders.values_list("key", "digest"):
        held[key].add(digest)
    claims = defaultdict(list)
    for line in lines:
        if key_of(id := owned_id(line.value)) in held:
            claims[id].append(line)
    # Where the file holds the project's own entry too, the id only repeats inside the file.
    return {
        id: claimants[0]
        for id, claimants in claims.items()
        if held[key_of(id)].isdisjoint(payloads.digest(line.value) for line in claimants)
    }


def _earlier_renames(project: Project, lines: list[Line]) -> dict[str, str]:
    """The ids that an earlier import of these lines gave, so that repeating it adds nothing."""

    def gist(value: Fields) -> str:
        changeable = {"id", "original_id", *payloads.LINK_FIELDS}
        return payloads.digest({name: value[name] for name in value.keys() - changeable})

    claims = {owned_id(line.value): line for line in lines}
    renames = {}
    for record in project.records.readable().exclude(original_key=""):
        stored = payloads.parse(record.entry.payload)
        old_id = text(stored["original_id"])
        # A file that holds the renamed entry too is our own export, and needs no renaming.
        wanted = old_id in claims and record.id not in claims
        if wanted and gist(stored) == gist(claims[old_id].value):
            renames[old_id] = record.id
    return renames


def _renamed(line: Line, new_ids: dict[str, str]) -> Line:
    def relinked(target: Any) -> Any:
        if isinstance(target, list):
            return [relinked(item) for item in target]
        return new_ids.get(text(target), target)

    value = dict(line.value)
    for name in payloads.LINK_FIELDS:
        if name in value:
            value[name] = relinked(value[name])
    if owned_id(value) in new_ids:
        value["original_id"] = value["id"]
    if "id" in value and not payloads.is_unconfirmed(value):
        value["id"] = relinked(value["id"])
    return line if value == line.value else Line(line.where, value, payloads.dump(value))
