"""The choices on a conflict's page, each with a description of what it will do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.template.defaultfilters import date, floatformat, pluralize
from django.urls import reverse
from django.utils.text import Truncator

from conflicts.judging.background import Background, Cuts
from conflicts.judging.comments import ASK_THE_OWNER, owner_to_ask
from conflicts.judging.effects import Undo, also_replaced, needed_to_replace, taken_over
from conflicts.judging.outcomes import (
    EXCEPTION,
    EXCEPTION_OUTCOME,
    OUTCOMES,
    REWORDINGS,
    outcome_for,
)
from conflicts.judging.verdicts import unfit_outcomes
from conflicts.kinds import KINDS
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.plan.faults import exact_rule_of
from conflicts.plan.plan import Capacity, Item
from conflicts.sweeps.known_list import can_be_marked
from conflicts.sweeps.quotes import readable
from decisions.accounts.people import full_name
from decisions.ledger.fields import label_of
from decisions.ledger.identity import keys_of
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import PLAN_TYPES, texts
from decisions.ledger.protection import objection_to_exception
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Record, Status

_QUOTED_CHARS = 70

REASONING_LINKS = ("rests_on", "amends")
# The plan follows these to whatever replaces their target.
PLAN_LINKS = ("serves", "depends_on", "milestone")
_NAMED = 2

_EARLIER, _NEWER = "the earlier one", "the newer one"

# Something is missing here, so neither side can win.
_GAPS = ("orphaned_reference", "underspecified")
_EDITS_NOTHING = "This records the verdict, and leaves the edit to you."

_MAX_NAMED = 3

IN_VIEW = 3
_USUAL_ORDER = (
    *("withdraw", "abandon", "ask", "reconcile", "compromise", "plan"),
    *("document", "defer", "known", "false_positive", "confirmed"),
)


class Edit(NamedTuple):
    """A link to the form on which an entry or a document is changed."""

    text: str
    url: str
    note: str = ""


class Choice(NamedTuple):
    name: str  # an outcome, "ask", "known", or "plan" for a change to the plan
    label: str
    effect: str
    knock_on: str = ""  # what it does to the entries that rest on the sides
    edits: Sequence[Edit] = ()
    if_toggled: str = ""  # its effect once the undo box is switched from how the page drew it


def quoted(text: str) -> str:
    return f"“{shortened(text)}”"


def shortened(text: str) -> str:
    return Truncator(" ".join(text.split()).removesuffix(".")).chars(_QUOTED_CHARS)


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


class KnockOn:
    """Describes what happens to a side's dependants if it is replaced, ended or reworded."""

    def __init__(self, side: Record, pair: list[int]) -> None:
        self._reasoned = dependants_of(side, REASONING_LINKS, besides=pair)
        self._planned = Dependants([], 0)
        if side.type in PLAN_TYPES:
            self._planned = dependants_of(side, PLAN_LINKS, besides=pair)

    def if_ended(self, side: str, *, successor: str = "") -> str:
        """`side` is how to refer to it, and `successor` is what takes its place in the plan."""
        in_plan = f"would move to {successor}" if successor else "would be left without it"
        description = self._describe(side, "would need a second look", in_plan)
        return description or f"Nothing else rests on {side}."

    def if_reworded(self, side: str) -> str:
        return self._describe(side, "may need rewording too", "would follow the new wording")

    def _describe(self, side: str, of_reasoned: str, of_planned: str) -> str:
        fates = ((self._reasoned, of_reasoned), (self._planned, of_planned))
        return " ".join(
            f"{_listed(each)} {'rests' if each.total == 1 else 'rest'} on {side}, and {fate}."
            for each, fate in fates
            if each.total
        )


def _listed(dependants: Dependants) -> str:
    names = [quoted(record.title) for record in dependants.named]
    if more := dependants.total - len(names):
        return f"{', '.join(names)} and {more:,} more"
    return " and ".join(names)


def _names_of(earlier: Record, newer: Record) -> tuple[str, str]:
    """The sides' quoted titles, with "earlier" and "newer" added if the quotes are the same."""
    names = quoted(earlier.title), quoted(newer.title)
    return names if names[0] != names[1] else (f"the earlier {names[0]}", f"the newer {names[1]}")


def _entry_verdicts(
    earlier: Record, newer: Record, undo: Undo, reader: User | None
) -> Iterator[Choice]:
    """Verdicts on two entries. The sides are as they would stand after `undo`."""
    if not (earlier.is_live and newer.is_live):
        return
    a, b = _names_of(earlier, newer)
    on_earlier, on_newer = (KnockOn(side, [earlier.seq, newer.seq]) for side in (earlier, newer))
    is_proposal = newer.type == "proposal"
    awaits_approvers = newer.status == Status.PROPOSED and sign_off_of(newer).missing
    if earlier.id and newer.id and not awaits_approvers:
        is_successor = is_proposal or newer.type == earlier.type
        effect = f"{b} {'is accepted' if is_proposal else 'stands'}, and "
        effect += f"replaces {a}." if is_successor else f"{a} is retired."
        if others := also_replaced([earlier, newer], undo.taken_out):
            named = " and ".join(quoted(other.title) for other in others)
            effect += f" It also replaces {named}, as it proposes."
        asked = needed_to_replace(earlier, newer, reader)
        taken = {n: v for n, v in taken_over(earlier, newer).items() if n not in asked}
        if is_successor and taken:
            facts = (
                f"{label_of(name)}: {', '.join(texts(value))}." for name, value in taken.items()
            )
            effect += f" It takes these over. {' '.join(facts)}"
        knock_on = on_earlier.if_ended(_EARLIER, successor=_NEWER if is_successor else "")
        yield _verdict("withdraw", effect, knock_on)
    if newer.id:
        effect = f"{a} stands, and {b} is {'rejected' if is_proposal else 'retired'}."
        yield _verdict("abandon", effect, on_newer.if_ended(_NEWER))
    knock_on = f"{on_earlier.if_reworded(_EARLIER)} {on_newer.if_reworded(_NEWER)}".strip()
    if earlier.id or newer.id:
        yield _verdict("reconcile", f"You give {a} or {b} new words, and both stand.", knock_on)
    if earlier.id and newer.id:
        yield _verdict("compromise", f"You give {a} and {b} new words, and both stand.", knock_on)
    kept = f"{a} stands, and {b} still waits" if is_proposal else f"{a} and {b} both stand"
    yield _verdict("document", f"{kept}. A note on each records the trade-off.")
    if earlier.type == "decision" and newer.type in ("decision", "proposal"):
        effect = f"{a} stays the rule, and {b} is an exception to it until the day you choose."
        waits = " It still waits to be accepted." if is_proposal else ""
        yield Choice(EXCEPTION, EXCEPTION_OUTCOME.label, effect + waits)


def _verdict(outcome: str, effect: str, knock_on: str = "") -> Choice:
    return Choice(outcome, OUTCOMES[outcome].label, effect[0].upper() + effect[1:], knock_on)


class QuotedSide:
    """One side of a conflict that quotes a document. Each quote comes with its current entry, if
    any.
    """

    def __init__(self, conflict: Conflict, quotes: list[tuple[Evidence, Record | None]]) -> None:
        row, record = quotes[0]
        self.letter = row.position
        self.name = quoted(readable(row).text) + (
            f" in {row.document.path}" if row.document else ""
        )
        edits = (_edit(conflict, *quote) for quote in quotes)
        self.edits = list(dict.fromkeys(filter(None, edits)))
        self.knock_on = KnockOn(record, []).if_reworded(self.letter) if record else ""


def _document_verdicts(conflict: Conflict, sides: list[QuotedSide]) -> Iterator[Choice]:
    """Verdicts on a conflict that quotes a document. They only record what must change."""
    names = [side.name for side in sides]
    if len(sides) < 2 or conflict.kind in _GAPS:
        step = f" {KINDS[conflict.kind].next_step}" if conflict.kind in _GAPS else ""
        yield _change("reconcile", f"{' or '.join(names)} must change.{step}", sides)
    else:
        first, second = sides[:2]
        for outcome, kept, changed in (("abandon", first, second), ("withdraw", second, first)):
            yield _change(outcome, f"{kept.name} holds, so {changed.name} must change.", [changed])
        yield _change("reconcile", f"{' or '.join(names)} needs new words.", sides)
        yield _change("compromise", f"{' and '.join(names)} need new words.", sides)
    if len(sides) > 1:
        effect = f"{' and '.join(names)} stay as they are. A note records the trade-off."
        yield Choice("document", outcome_for("document", False).label, effect)


def _change(outcome: str, effect: str, changed: list[QuotedSide]) -> Choice:
    return Choice(
        outcome,
        outcome_for(outcome, False).label,
        f"{effect} {_EDITS_NOTHING}",
        " ".join(side.knock_on for side in changed if side.knock_on),
        list(dict.fromkeys(edit for side in changed for edit in side.edits)),
    )


def _edit(conflict: Conflict, row: Evidence, record: Record | None) -> Edit | None:
    if record:
        return Edit(f"Open “{shortened(record.title)}”", record.get_absolute_url())
    if row.document and row.line:
        url = reverse("revise_document", args=[conflict.project.slug, row.document.path])
        return Edit(f"Revise {row.document.path}", url)
    return None


def _plan_changes(conflict: Conflict, facts: Background) -> Iterator[Choice]:
    """The changes to the plan that would end a conflict over capacity, order or files."""
    if facts.capacity and facts.cuts:
        yield from _to_fit(conflict, facts.capacity, facts.cuts)
        return
    rule, edits = exact_rule_of(conflict), [_plan_edit(conflict, item) for item in facts.planned]
    names = [quoted(item.what) for item in facts.planned]
    both = " and ".join(names)
    if rule == "file_overlap":
        effect = f"Make {' or '.join(names)} wait for the other. Both then go ahead."
        yield Choice("plan", "Put them in order", effect, edits=edits)
    elif rule == "dependency_cycle":
        effect = f"{both} wait for each other. Take a dependency away, so that one can start."
        yield Choice("plan", "Break the circle", effect, edits=edits)
    elif rule == "dependency_order":
        effect = f"Plan {both} for the same milestone, or take the dependency away."
        yield Choice("plan", "Move the work", effect, edits=edits)
        dated = [milestone for milestone in facts.milestones if milestone.due]
        if dated:
            due = ", and ".join(f"{quoted(m.what)} is due on {date(m.due, 'j M Y')}" for m in dated)
            effect = f"{due}. All the work in a milestone moves with its date."
            yield Choice(
                "plan", "Move a date", effect, edits=[_plan_edit(conflict, m) for m in dated]
            )
    elif edits:
        effect = f"Give {' or '.join(names)} another milestone, priority or dependency."
        yield Choice("plan", "Change the plan", effect, edits=edits)


def _to_fit(conflict: Conflict, capacity: Capacity, cuts: Cuts) -> Iterator[Choice]:
    milestone, over = capacity.milestone, _days(capacity.excess)
    which = "all" if cuts.together else "any one"
    names = (" and " if cuts.together else " or ").join(quoted(i.what) for i, _ in cuts.items)
    if len(cuts.items) > _MAX_NAMED:
        names = f"{which} of {len(cuts.items)} must-haves"
    yield Choice(
        "plan",
        "Cut or move work",
        f"{quoted(milestone.what)} is {over} over. It would fit without {names}.",
        edits=[_plan_edit(conflict, item, _days(days)) for item, days in cuts.items],
    )
    needed = _days(capacity.days("must"))
    effect = f"Give {quoted(milestone.what)} room for {needed}, and all its must-haves stay."
    yield Choice("plan", "Add capacity", effect, edits=[_plan_edit(conflict, milestone)])


def _days(days: float) -> str:
    return f"{floatformat(days, '-2')} day{pluralize(days)}"


def _plan_edit(conflict: Conflict, item: Item, note: str = "") -> Edit:
    form = reverse("propose", args=[conflict.project.slug])
    return Edit(f"Change {quoted(item.what)}", f"{form}?{urlencode({'supersedes': item.id})}", note)


@dataclass
class Situation:
    conflict: Conflict
    sides: list[Record]  # none unless both are entries
    quoted: list[QuotedSide]  # otherwise, these
    latest: Judgment | None
    undo: Undo
    is_undoing: bool  # whether the undo box is ticked as the page is drawn
    background: Background | None  # only while it waits
    reader: User | None


def choices_in(situation: Situation) -> list[Choice]:
    """The choices that apply, the likeliest first."""
    conflict = situation.conflict
    offered = _verdicts_with_undo(situation) if situation.undo else _verdicts(situation, Undo())
    if any(choice.name == "defer" for choice in offered):
        offered += _other_steps(situation)
    if situation.background:
        offered += _plan_changes(conflict, situation.background)
    absent = {*unfit_outcomes(conflict, situation.sides), *_current_verdict(situation)}
    absent.update(_barred_by_protection(situation))
    offered = [choice for choice in offered if choice.name not in absent]
    # Capacity, order and file clashes are computed exactly, and only a plan change fixes them.
    is_exact = exact_rule_of(conflict) or (situation.background and situation.background.cuts)
    likeliest, *suited = KINDS[conflict.kind].suits
    order = [*(["plan"] if is_exact else []), likeliest, EXCEPTION, *suited, *_USUAL_ORDER]
    offered.sort(key=lambda choice: order.index(choice.name))
    # Any other warning may be wrong, so dismissing it is always in view.
    dismissal = next((each for each in offered[IN_VIEW:] if each.name == "false_positive"), None)
    if dismissal and not is_exact:
        offered.remove(dismissal)
        offered.insert(IN_VIEW - 1, dismissal)
    return offered


def _barred_by_protection(situation: Situation) -> Iterator[str]:
    """Verdicts that would be refused. The page says how to ask the approvers instead."""
    if not situation.sides:
        return
    earlier, newer = situation.sides
    is_protected = [
        side.type == "decision" and side.is_live and side.project.protected_domain(side.fields)
        for side in situation.sides
    ]
    if is_protected[0] and newer.status != Status.PROPOSED:  # a proposal may have their approval
        yield "withdraw"
    if is_protected[1]:
        yield "abandon"
    if any(is_protected):
        yield "compromise"
    if all(is_protected):
        yield "reconcile"
    if objection_to_exception(earlier, newer, situation.reader):
        yield EXCEPTION


def _current_verdict(situation: Situation) -> list[str]:
    """The current verdict, unless giving it again would change something."""
    conflict, latest, undo = situation.conflict, situation.latest, situation.undo
    if latest is None or latest.until or latest.outcome in ("defer", *REWORDINGS):
        return []
    still_holds = conflict.is_settled or latest.outcome == "confirmed"
    return [latest.outcome] if still_holds and (not undo or undo.judgment == latest) else []


def _verdicts_with_undo(situation: Situation) -> list[Choice]:
    """Each verdict, described both with the undo box ticked and without."""
    undo = situation.undo
    without = {choice.name: choice.effect for choice in _verdicts(situation, Undo())}
    out = " and ".join(quoted(side.title) for side in situation.sides if not side.is_live)
    choices = []
    for choice in _verdicts(situation, undo):
        ticked = f"{_undoing(undo, situation.sides)} {choice.effect}"
        if choice.name in without:
            unticked = without[choice.name] + (f" {out} stays out of force." if out else "")
        elif choice.name in ("document", "defer"):
            unticked = f"Records this verdict, and {out} stays out of force."
        else:
            unticked = "This is possible only with the box ticked, to undo the earlier verdict."
        shown, toggled = (ticked, unticked) if situation.is_undoing else (unticked, ticked)
        choices.append(choice._replace(effect=shown, if_toggled=toggled))
    return choices


def _undoing(undo: Undo, sides: list[Record]) -> str:
    steps = [f"{quoted(record.title)} comes back" for record in undo.taken_out]
    steps += [f"{quoted(now.title)} is a proposal again" for _, now in undo.acceptances]
    steps += [
        f"{quoted(now.title)} reads {quoted(was.title)} again" for was, now in undo.rewordings
    ]
    if undo.handed_over:
        # Sorted, since PostgreSQL does not keep the order of JSON keys.
        names = ", ".join(sorted(map(label_of, undo.handed_over)))
        steps.append(f"{quoted(sides[1].title)} gives back what it took over ({names})")
    return f"First {', and '.join(steps)}."


def _names(situation: Situation, sides: list[Record]) -> list[str]:
    return list(_names_of(*sides)) if sides else [side.name for side in situation.quoted]


def _verdicts(situation: Situation, undo: Undo) -> list[Choice]:
    """The verdicts that are possible after `undo`, which may be empty."""
    conflict, sides = situation.conflict, undo.preview(situation.sides)
    names = _names(situation, sides)
    both, are_two = " and ".join(names), len(names) > 1
    wrong = f"{both} do not clash" if are_two else f"{both} is right as it is"
    right = f"{both} do clash" if are_two else f"{both} is at fault"
    is_closed = (conflict.closed_because and not undo) or not all(side.is_live for side in sides)
    then = "It stays closed." if is_closed else "It stays open until someone settles it."
    dismissal = f"Says that {wrong}, and dismisses the warning."
    if exact_rule_of(conflict) and not is_closed:
        dismissal += " The plan still fails its checklist until it is changed."
    choices = [
        _verdict_choice("false_positive", dismissal),
        _verdict_choice("confirmed", f"Says that {right}. {then}"),
    ]
    if is_closed:
        return choices
    if sides:
        choices += _entry_verdicts(sides[0], sides[1], undo, situation.reader)
    else:
        choices += _document_verdicts(conflict, situation.quoted)
    later = f"Leaves the question of {both} open. It comes back on the day you choose."
    return [*choices, _verdict_choice("defer", later)]


def _other_steps(situation: Situation) -> Iterator[Choice]:
    """What can be done without giving a verdict."""
    conflict, sides = situation.conflict, situation.sides
    both = " and ".join(_names(situation, sides))
    if not conflict.is_settled and (owner := owner_to_ask(sides, situation.reader)):
        effect = f"Asks {full_name(owner)}, in the discussion below, whether {both} can both hold."
        yield Choice("ask", ASK_THE_OWNER, effect)
    if can_be_marked(conflict):
        effect = f"Nothing happens to {both}. This joins the known mismatches on the sweeps page"
        yield Choice("known", "Mark as known", f"{effect}, and holds up no release.")


def _verdict_choice(outcome: str, effect: str) -> Choice:
    return Choice(outcome, OUTCOMES[outcome].label, effect)
