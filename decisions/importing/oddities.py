"""Things in an import that are kept, and that its owner should hear of."""

from decisions.formats.reading import Line, Remark
from decisions.importing.clashes import owned_id
from decisions.ledger import payloads
from decisions.ledger.days import day_of
from decisions.ledger.payloads import key_of
from decisions.models import Project, Status


def oddities_in(project: Project, lines: list[Line], *, dates: bool = True) -> list[Remark]:
    if not lines:
        return []
    holders = project.records.holders().exclude(status=Status.UNCONFIRMED)
    seen = set(holders.values_list("key", flat=True))
    present = seen | {key_of(owned_id(line.value)) for line in lines}
    replaced = set(project.links.filter(kind="supersedes").values_list("target", flat=True))
    remarks = []
    for line in lines:
        fields, found = payloads.normalised(line.value), []
        if own := key_of(owned_id(line.value)):
            if own in seen:
                found.append(f"The id {own} is used twice. Both are kept; links act on both.")
            seen.add(own)
        for kind, target in payloads.links_of(fields):
            key = key_of(target)
            if key not in present:
                found.append(f"'{kind}' names {target}, which is not in the ledger.")
            elif key == own:
                found.append(f"'{kind}' names {target}, which is the entry itself.")
            elif kind == "supersedes" and key in replaced:
                found.append(f"{target} is superseded more than once.")
            if kind == "supersedes":
                replaced.add(key)
        if fields["type"] not in payloads.TYPES:
            found.append(f"Its type '{fields['type'][:40]}' is not one we know: it is only kept.")
        if dates and fields["timestamp"] and day_of(fields["timestamp"], project.zone) is None:
            found.append(f"'{fields['timestamp'][:80]}' is not a date, so it sorts as unknown.")
        remarks += [Remark(line.where, text) for text in found]
    return remarks
