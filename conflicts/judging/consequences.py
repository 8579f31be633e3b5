"""What a verdict does beyond its two sides: to what rests on them, and to an earlier verdict."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.contrib.auth.models import User
from django.utils.text import Truncator

from conflicts.judging.effects import Undo, needed_to_replace, taken_over
from conflicts.judging.outcomes import REWORDINGS, side_names
from decisions.formatting import listed
from decisions.ledger.fields import label_of
from decisions.ledger.identity import keys_of
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import PLAN_TYPES, texts
from decisions.models import Record, Status

REASONING_LINKS = ("rests_on", "amends")
# The plan follows these to whatever replaces their target.
PLAN_LINKS = ("serves", "depends_on", "milestone")
_NAMED = 2
_QUOTED_CHARS = 70


def quoted(text: str) -> str:
    return f"“{Truncator(' '.join(text.split()).removesuffix('.')).chars(_QUOTED_CHARS)}”"


class Dependants(NamedTuple):
    named: list[Record]  # the first few
    total: int


def dependants_of(side: Record, kinds: tuple[str, ...], *, besides: list[int]) -> Dependants:
    """The entries that link to `side`, and are in force or wait for a decision."""
    project = side.project
    links = project.links.filter(target__in=keys_of(side), kind__in=kinds)
    live = project.records.filter(
        seq__in=links.values("seq"), status__in=(Status.IN_FORCE, Status.PROPOSED)
    ).exclude(seq__in=besides)
    seqs = sorted(live.values_list("seq", flat=True))
    return Dependants(briefs_at(project, seqs[:_NAMED]), len(seqs))


def _knock_on(
    side: Record, name: str, besides: list[int], of_reasoned: str, of_planned: str
) -> Iterator[str]:
    fates: dict[tuple[str, ...], str] = {REASONING_LINKS: of_reasoned}
    if side.type in PLAN_TYPES:
        fates[PLAN_LINKS] = of_planned
    for kinds, fate in fates.items():
        named, total = dependants_of(side, kinds, besides=besides)
        more = [f"{total - len(named):,} more"] if total > len(named) else []
        if total:
            titles = listed([*(quoted(record.title) for record in named), *more])
            yield f"{titles} {'rests' if total == 1 else 'rest'} on {name}, and {fate}."


def if_reworded(side: Record, name: str, besides: list[int]) -> Iterator[str]:
    return _knock_on(side, name, besides, "may need rewording too", "would follow the new wording")


def consequences(outcome: str, pair: list[Record], reader: User | None) -> Iterator[str]:
    """Sentences on what else a verdict on two entries would change. Often there are none."""
    (earlier, newer), (a, b) = pair, side_names(pair)
    seqs, second_look = [earlier.seq, newer.seq], "would need a second look"
    if outcome == "abandon":
        yield from _knock_on(newer, b, seqs, second_look, "would be left without it")
    elif outcome == "withdraw":
        is_successor = newer.type in ("proposal", earlier.type)
        asked = needed_to_replace(earlier, newer, reader)
        taken = {n: v for n, v in taken_over(earlier, newer).items() if n not in asked}
        if is_successor and taken:
            facts = [f"{label_of(name)} ({', '.join(texts(v))})" for name, v in taken.items()]
            yield f"{b} takes over from {a}: {listed(facts)}."
        in_plan = f"would move to {b}" if is_successor else "would be left without it"
        yield from _knock_on(earlier, a, seqs, second_look, in_plan)
    elif outcome in REWORDINGS:
        yield from if_reworded(earlier, a, seqs)
        yield from if_reworded(newer, b, seqs)


def undoing(undo: Undo, names: Mapping[Record, str]) -> str:
    """What undoing a verdict does. `names` holds the earlier side's and the newer side's."""

    def name(record: Record) -> str:
        return names.get(record) or quoted(record.title)

    steps = [f"{name(record)} comes back" for record in undo.taken_out]
    steps += [f"{name(now)} is a proposal again" for _, now in undo.acceptances]
    steps += [f"{name(now)} gets its former wording back" for _, now in undo.rewordings]
    if undo.handed_over:
        # Sorted, since PostgreSQL does not keep the order of JSON keys.
        fields = ", ".join(sorted(map(label_of, undo.handed_over)))
        steps.append(f"{list(names.values())[1]} gives back what it took over ({fields})")
    return f"First {', and '.join(steps)}."
