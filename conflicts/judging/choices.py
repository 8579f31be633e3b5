"""The choices on a conflict's page, each with a sentence that says what it will do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.template.defaultfilters import date, floatformat, pluralize
from django.urls import reverse
from django.utils.text import slugify

from conflicts.judging.background import Background, Cuts
from conflicts.judging.comments import ASK_THE_OWNER, owner_to_ask
from conflicts.judging.consequences import quoted, undoing
from conflicts.judging.effects import Undo, also_replaced
from conflicts.judging.outcomes import (
    EXCEPTION,
    EXCEPTION_OUTCOME,
    KEEPING,
    OUTCOMES,
    REWORDINGS,
    side_names,
    verdict_name,
)
from conflicts.judging.sides import Side, sentence_case, with_names
from conflicts.judging.verdicts import unfit_outcomes
from conflicts.kinds import KINDS
from conflicts.models import Conflict, Judgment
from conflicts.plan.faults import exact_rule_of
from conflicts.plan.plan import Capacity, Item
from conflicts.sweeps.known_list import can_be_marked
from decisions.accounts.people import full_name, members_of
from decisions.formatting import listed
from decisions.ledger.protection import (
    domain_approvers,
    objection_to_exception,
    protection_notice,
)
from decisions.ledger.sign_off import SignOff, sign_off_of, waiting_retirement
from decisions.models import Record, Status

# Something is missing here, so neither side can win.
_GAPS = ("orphaned_reference", "underspecified")
_MAX_NAMED = 3
_ORDER = (
    *("plan", *KEEPING, "false_positive", "document", EXCEPTION, "defer", "ask"),
    *("reconcile", "compromise", "known", "confirmed"),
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
    edits: Sequence[Edit] = ()
    if_toggled: str = ""  # its effect once the undo box is switched from how the page drew it

    @property
    def key(self) -> str:
        """What picks it in the page's address."""
        return slugify(self.label) if self.name == "plan" else self.name

    @property
    def asks_why(self) -> bool:
        return self.name == EXCEPTION or (self.name in OUTCOMES and OUTCOMES[self.name].writes_note)


class Obstacle(NamedTuple):
    """Why a verdict cannot keep a side, and the way to ask for that instead."""

    reason: str
    way: Edit
    is_asked: bool = False  # someone has asked, and the approvers have yet to answer


@dataclass
class Situation:
    conflict: Conflict
    sides: list[Side]
    pair: list[Record]  # the earlier and the newer side; none unless both are entries
    latest: Judgment | None
    undo: Undo
    is_undoing: bool  # whether the undo box is ticked as the page is drawn
    background: Background | None  # only while it waits
    reader: User | None

    @cached_property
    def names(self) -> list[str]:
        return side_names(self.pair) if self.pair else [side.name for side in self.sides]

    @cached_property
    def protected(self) -> list[str]:
        """For each of the pair, the protected domain in which it is in force, or ""."""
        return [
            side.project.protected_domain(side.fields)
            if side.type == "decision" and side.is_live
            else ""
            for side in self.pair
        ]

    @cached_property
    def obstacles(self) -> dict[str, Obstacle]:
        """By the outcome that each rules out."""
        is_live = self.pair and all(side.is_live for side in self.pair)
        return dict(_obstacles(self)) if is_live else {}

    @property
    def is_exact(self) -> bool:
        """Capacity, order and file clashes are computed, and only a plan change fixes them."""
        return bool(exact_rule_of(self.conflict) or (self.background and self.background.cuts))

    def verdict(self, outcome: str, effect: str, edits: Sequence[Edit] = ()) -> Choice:
        return Choice(
            outcome, verdict_name(self.conflict, outcome, names=self.names), effect, edits
        )


def choices_in(situation: Situation) -> list[Choice]:
    """The choices that this reader can make."""
    conflict = situation.conflict
    offered = _verdicts_with_undo(situation) if situation.undo else _verdicts(situation, Undo())
    if any(choice.name == "defer" for choice in offered):
        offered += _other_steps(situation)
    if situation.background:
        for change in _plan_changes(conflict, situation.background):
            edits = [e._replace(text=with_names(e.text, situation.sides)) for e in change.edits]
            effect = with_names(change.effect, situation.sides)
            offered.append(change._replace(effect=effect, edits=edits))
    absent = {*unfit_outcomes(conflict, situation.pair), *_current_verdict(situation)}
    absent.update(_barred_by_protection(situation))
    return [
        choice._replace(effect=sentence_case(choice.effect, situation.sides))
        for choice in sorted(offered, key=lambda choice: _ORDER.index(choice.name))
        if choice.name not in absent
    ]


def names_in_view(situation: Situation) -> tuple[str, ...]:
    """The choices that the page shows while the conflict waits. The rest go under "More"."""
    if situation.is_exact:
        return ("plan",)
    if not situation.pair and _is_gap(situation):
        return ("reconcile", "false_positive")
    return (*KEEPING, "false_positive")


def _obstacles(situation: Situation) -> Iterator[tuple[str, Obstacle]]:
    (earlier, newer), (a, b) = situation.pair, situation.names
    project, (over_earlier, over_newer) = situation.conflict.project, situation.protected

    def protected_by(domain: str, way: Edit) -> Obstacle:
        cause = protection_notice(project, [domain], "keeping only this one", for_members=True)
        return Obstacle(cause, way)

    def retiring(domain: str, side: Record, name: str) -> Obstacle:
        if request := waiting_retirement(side):
            reason = f"A request to retire {name} is waiting for approval."
            return Obstacle(reason, Edit("See the request", request.get_absolute_url()), True)
        url = reverse("remark", args=[project.slug, side.seq, "retire"])
        return protected_by(domain, Edit(f"Ask to retire {name}", url))

    if over_newer:
        yield "abandon", retiring(over_newer, newer, b)
    if newer.status != Status.PROPOSED:
        if over_earlier:
            yield "withdraw", retiring(over_earlier, earlier, a)
        return
    sign_off = sign_off_of(newer)
    approvers = domain_approvers(project, [over_earlier]) if over_earlier else []
    if sign_off.missing:
        reason = _still_needed(sign_off)
        yield "withdraw", Obstacle(reason, Edit("See its approvals", newer.get_absolute_url()))
    elif {each.account for each in approvers} - {each.account for each in sign_off.approvers}:
        url = f"{reverse('propose', args=[project.slug])}?{urlencode({'supersedes': earlier.id})}"
        yield "withdraw", protected_by(over_earlier, Edit(f"Ask to replace {a}", url))


def _still_needed(sign_off: SignOff) -> str:
    members = {user.pk: full_name(user) for user in members_of(sign_off.proposal.project)}
    here = [members[each.account] for each in sign_off.missing if each.account in members]
    gone = [each.name for each in sign_off.missing if each.account not in members]
    sentences = [f"It needs a yes from {listed(here)}."] if here else []
    if gone:
        left = f"{listed(gone)} {'has' if len(gone) == 1 else 'have'} left the project"
        sentences.append(f"Its approvers need changing, because {left}.")
    return " ".join(sentences)


def _barred_by_protection(situation: Situation) -> Iterator[str]:
    """Verdicts that would be refused."""
    if not situation.pair:
        return
    yield from situation.obstacles
    if any(situation.protected):
        yield "compromise"
    if all(situation.protected):
        yield "reconcile"
    if objection_to_exception(situation.pair[0], situation.pair[1], situation.reader):
        yield EXCEPTION


def _current_verdict(situation: Situation) -> list[str]:
    """The current verdict, unless giving it again would change something."""
    conflict, latest, undo = situation.conflict, situation.latest, situation.undo
    if latest is None or latest.until or latest.is_undo or latest.outcome in ("defer", *REWORDINGS):
        return []
    still_holds = conflict.is_settled or latest.outcome == "confirmed"
    return [latest.outcome] if still_holds and (not undo or undo.judgment == latest) else []


def _verdicts_with_undo(situation: Situation) -> list[Choice]:
    """Each verdict, described both with the undo box ticked and without."""
    undo, named = situation.undo, dict(zip(situation.pair, situation.names, strict=False))
    without = {choice.name: choice.effect for choice in _verdicts(situation, Undo())}
    out = listed([name for side, name in named.items() if not side.is_live])
    choices = []
    for choice in _verdicts(situation, undo):
        ticked = f"{undoing(undo, named)} {choice.effect}"
        if choice.name in without:
            unticked = without[choice.name] + (f" {out} stays out of force." if out else "")
        elif choice.name in ("document", "defer"):
            unticked = f"Records this verdict, and {out} stays out of force."
        else:
            unticked = "This is possible only with the box ticked, to undo the earlier verdict."
        shown, toggled = (ticked, unticked) if situation.is_undoing else (unticked, ticked)
        toggled = sentence_case(toggled, situation.sides)
        choices.append(choice._replace(effect=shown, if_toggled=toggled))
    return choices


def _verdicts(situation: Situation, undo: Undo) -> list[Choice]:
    """The verdicts that are possible after `undo`, which may be empty."""
    conflict, pair = situation.conflict, undo.preview(situation.pair)
    both, are_two = listed(situation.names), len(situation.names) > 1
    wrong = f"{both} do not clash" if are_two else f"{both} is right as it is"
    right = f"{both} do clash" if are_two else f"{both} is at fault"
    is_closed = (conflict.closed_because and not undo) or not all(side.is_live for side in pair)
    then = "stays closed" if is_closed else "stays open until someone settles it"
    dismissal = f"{wrong}, so the warning is dismissed."
    if exact_rule_of(conflict) and not is_closed:
        dismissal += " The plan still fails its checklist until it is changed."
    choices = [
        situation.verdict("false_positive", dismissal),
        situation.verdict("confirmed", f"{right}, and the conflict {then}."),
    ]
    if is_closed:
        return choices
    choices += _entry_verdicts(situation, pair, undo) if pair else _document_verdicts(situation)
    later = "It leaves the inbox, and comes back on the day you choose."
    return [*choices, situation.verdict("defer", later)]


def _entry_verdicts(situation: Situation, pair: list[Record], undo: Undo) -> Iterator[Choice]:
    """Verdicts on two entries. `pair` is as it would stand after `undo`."""
    (earlier, newer), (a, b), verdict = pair, situation.names, situation.verdict
    is_proposal = newer.type == "proposal"
    # `_obstacles` covers a proposal that waits now. This is for one that `undo` brings back.
    awaits_approvers = undo and newer.status == Status.PROPOSED and sign_off_of(newer).missing
    if earlier.id and newer.id and not awaits_approvers:
        fate = "replaced" if newer.type == earlier.type else "retired"
        effect = f"{b} stands, and {a} will be {fate}."
        if is_proposal:
            effect = f"{b} will be accepted, and will replace {a}."
        if others := also_replaced(pair, undo.taken_out):
            named = listed([quoted(other.title) for other in others])
            effect += f" It also replaces {named}, as it proposes."
        yield verdict("withdraw", effect)
    stays = f"{a} {'still waits' if earlier.type == 'proposal' else 'stands'}"
    if newer.id:
        fate = "rejected" if is_proposal else "retired"
        yield verdict("abandon", f"{stays}, and {b} will be {fate}.")
    if earlier.id or newer.id:
        free = [
            name for name, domain in zip((a, b), situation.protected, strict=True) if not domain
        ]
        yield verdict("reconcile", f"You give {listed(free, 'or')} new words, and both stand.")
    if earlier.id and newer.id:
        yield verdict("compromise", f"You give {a} and {b} new words, and both stand.")
    kept = f"{stays}, and {b} still waits" if is_proposal else f"{a} and {b} both stand"
    yield verdict("document", f"{kept}. A note on each records the trade-off.")
    if earlier.type == "decision" and newer.type in ("decision", "proposal"):
        effect = f"{a} stays the rule, and {b} is an exception to it until the day you choose."
        waits = " It still waits to be accepted." if is_proposal else ""
        yield Choice(EXCEPTION, EXCEPTION_OUTCOME.label, effect + waits)


def _is_gap(situation: Situation) -> bool:
    return len(situation.sides) < 2 or situation.conflict.kind in _GAPS


def _document_verdicts(situation: Situation) -> Iterator[Choice]:
    """Verdicts on a conflict that quotes a document. They only record what must change."""
    names, kind = situation.names, situation.conflict.kind

    def change(outcome: str, effect: str) -> Choice:
        edits = edits_after(situation, outcome)
        return situation.verdict(outcome, f"{effect} You make the edit yourself.", edits)

    if _is_gap(situation):
        step = f" {KINDS[kind].next_step}" if kind in _GAPS else ""
        yield change("reconcile", f"{listed(names, 'or')} must change.{step}")
    else:
        for outcome, kept in zip(KEEPING, names, strict=False):
            others = listed([name for name in names if name != kept])
            yield change(outcome, f"{kept} stands, and {others} must change to match.")
        yield change("reconcile", f"{listed(names, 'or')} needs new words.")
        yield change("compromise", f"{listed(names)} need new words.")
    if len(names) > 1:
        effect = f"{listed(names)} stay as they are. A note records the trade-off."
        yield situation.verdict("document", effect)


def sides_to_edit(situation: Situation, outcome: str) -> list[Side]:
    """Where a side is a document, those that this verdict leaves to a person to change."""
    if situation.pair or outcome not in (*KEEPING, *REWORDINGS):
        return []
    kept = KEEPING.index(outcome) if outcome in KEEPING else None
    return [side for place, side in enumerate(situation.sides) if place != kept]


def edits_after(situation: Situation, outcome: str) -> list[Edit]:
    slug, edits = situation.conflict.project.slug, []
    for side in sides_to_edit(situation, outcome):
        for row, record, _ in side.quotes:
            if record:
                name = side.name if record == side.record else side_names([record])[0]
                edits.append(Edit(f"Open {name}", record.get_absolute_url()))
            elif row.document and row.line:
                url = reverse("revise_document", args=[slug, row.document.path])
                edits.append(Edit(f"Revise {row.document.path}", url))
    return list(dict.fromkeys(edits))


def _other_steps(situation: Situation) -> Iterator[Choice]:
    """What can be done without giving a verdict."""
    conflict, both = situation.conflict, listed(situation.names)
    if not conflict.is_settled and (owner := owner_to_ask(situation.pair, situation.reader)):
        effect = f"Asks {full_name(owner)}, in the discussion below, whether {both} can both hold."
        yield Choice("ask", ASK_THE_OWNER, effect)
    if can_be_marked(conflict):
        effect = f"Nothing happens to {both}. This joins the known mismatches on the sweeps page"
        yield Choice("known", "Mark as known", f"{effect}, and holds up no release.")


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
