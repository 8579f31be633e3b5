"""A conflict's page, its discussion and its Markdown report."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header

from conflicts.judging.background import background_of
from conflicts.judging.choices import (
    Choice,
    Obstacle,
    Situation,
    choices_in,
    edits_after,
    names_in_view,
    sides_to_edit,
)
from conflicts.judging.comments import ask_about, thread_of_conflict
from conflicts.judging.consequences import consequences, if_reworded
from conflicts.judging.effects import Undo, needed_to_replace, sides_of, undo_of
from conflicts.judging.forms import DeferralForm
from conflicts.judging.markdown import by_authority, file_name, report_of
from conflicts.judging.outcomes import (
    KEEPING,
    OUTCOMES,
    REWORDINGS,
    Verdict,
    verdict_from_page,
    verdict_name,
    verdict_result,
)
from conflicts.judging.recording import Actor
from conflicts.judging.sides import Side, reason_shown, sentence_case, shown_sides, with_names
from conflicts.judging.status import standing_judgments
from conflicts.judging.verdicts import (
    conflict_named,
    judge,
    notices_of,
    require_sides_seen,
    sides_gone,
    undo_verdict,
)
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.sweeps.known_list import mark_as_known
from conflicts.sweeps.quotes import close_as_edited, edit_of, owed_edits
from decisions.accounts.access import Access, Level
from decisions.accounts.people import full_name, resolved_owner
from decisions.comments.views import thread_context, thread_page
from decisions.errors import BadInput, Stale, validated
from decisions.ledger.append import name_of
from decisions.ledger.chain import head_of
from decisions.ledger.correction_entries import changes_to
from decisions.ledger.corrections import Correction
from decisions.ledger.identity import IdShortener
from decisions.ledger.lookup import at_positions, find_briefs
from decisions.ledger.payloads import Fields, require_storable
from decisions.ledger.protection import protection_notice
from decisions.models import Project, Record
from decisions.queries import prepared
from decisions.web.forms import on_screen, row_id
from decisions.web.guards import project_page, user_of

# How long the page confirms a verdict to the person who gave it, and offers Undo.
_CONFIRMED_FOR = timedelta(minutes=10)


class Card(NamedTuple):
    side: Side
    keep: Choice | None  # the choice that keeps this side
    obstacle: Obstacle | None
    is_kept: bool  # by the verdict that stands, or the one being confirmed


class PastVerdict(NamedTuple):
    judgment: Judgment
    name: str
    rationale: str
    entries: list[Record]  # that it appended
    blocked: list[Record]


@project_page(Level.VIEW, methods=("GET", "POST"))
def conflict_page(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    position = head_of(access.project).seq  # read first, so it is no newer than the page
    conflict, problem, status = conflict_named(access.project, number), "", 200
    posted = request.POST.copy()
    if request.method == "POST":
        access.require(Level.CONTRIBUTE)
    if DeferralForm(access.project, posted).searched_picker(request):
        posted["outcome"] = "defer"  # which stays open, with what was typed
    elif request.method == "POST":
        try:
            done = _act(conflict, posted, user_of(request))
        except (BadInput, Stale) as refusal:
            conflict, problem = conflict_named(access.project, number), on_screen(refusal)
            status = refusal.status
        else:
            for message in done:
                messages.success(request, message)
            return redirect(conflict)
    chosen = str(posted.get("outcome") or request.GET.get("choice", ""))
    context = _context(conflict, access, chosen, posted)
    context |= {"problem": problem, "position": position}
    context["discussion"] = thread_context(request, thread_of_conflict(conflict))
    return render(request, "judging/conflict.html", context, status=status)


def report_response(conflict: Conflict) -> HttpResponse:
    disposition = {"Content-Disposition": content_disposition_header(True, file_name(conflict))}
    return HttpResponse(report_of(conflict), "text/markdown; charset=utf-8", headers=disposition)


@project_page(Level.VIEW)
def download(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    return report_response(conflict_named(access.project, number))


def _act(conflict: Conflict, posted: QueryDict, user: User) -> list[str]:
    """Handle the pressed button. Returns any messages: the page itself confirms a verdict."""
    actor = Actor.now(user)
    if "ask" in posted:
        asked = ask_about(conflict, sides_of(conflict), author=user)
        return [f"{full_name(asked)} has been asked."]
    if "known" in posted:
        mark_as_known(conflict, user=actor.user)
        return ["Marked as known."]
    if "close" in posted:
        close_as_edited(conflict, actor, seen=row_id(posted, "seen"))
        return ["Closed."]
    seen = row_id(posted, "seen")
    position = row_id(posted, "position") if "position" in posted else None
    if "undo" in posted:
        judgment = undo_verdict(conflict, actor, seen=seen, position=position)
        return [judgment.rationale, *notices_of(judgment)]
    if conflict.judgments.count() <= seen:  # otherwise `judge` reports the newer verdict
        require_sides_seen(conflict, position)  # before typed wordings are compared with them
    verdict = _verdict_from(posted, conflict)
    is_replacing = verdict.outcome == "withdraw" and conflict.judgments.count() <= seen
    supplied = _reason_and_owner(conflict, verdict, posted, user) if is_replacing else {}
    judgment = judge(conflict, verdict, actor, seen=seen, position=position, supplied=supplied)
    return notices_of(judgment)


def _needed(sides: list[Record], undo: Undo, user: User | None) -> list[str]:
    if not sides:
        return []
    earlier, newer = undo.preview(sides)
    return needed_to_replace(earlier, newer, user) if newer.is_live else []


def _reason_and_owner(
    conflict: Conflict, verdict: Verdict, posted: QueryDict, user: User
) -> Fields:
    """What the newer side lacks to replace someone else's decision. The rationale is its reason."""
    owner = resolved_owner(conflict.project, " ".join(str(posted.get("new_owner", "")).split()))
    typed = {"why": verdict.rationale, "owner": owner}
    supplied = {name: typed[name] for name in _needed(sides_of(conflict), undo_of(conflict), user)}
    if supplied.get("owner") == "":
        raise BadInput("The earlier one is someone else's decision: say who owns the new one.")
    validated(Correction, supplied)
    require_storable(supplied)
    return supplied


def _verdict_from(posted: QueryDict, conflict: Conflict) -> Verdict:
    sides = sides_of(conflict)
    values: dict[str, Any] = {name: posted.get(name) or None for name in Verdict.model_fields}
    values |= {
        "blocks": DeferralForm(conflict.project, posted)["blocks"].data,
        "owner": resolved_owner(conflict.project, str(posted.get("owner", ""))) or None,
        "reinstate": "reinstate" in posted,
        "take_over": True,  # the page has said what that means
        "rewordings": [],
    }
    if sides and values["outcome"] in REWORDINGS:
        typed = (_rewording(posted, n, side) for n, side in enumerate(sides))
        values["rewordings"] = list(filter(None, typed))
        if len(values["rewordings"]) != REWORDINGS[values["outcome"]]:
            which = "exactly one side" if values["outcome"] == "reconcile" else "both sides"
            raise BadInput(f"Change the wording or the reason of {which}.")
    return verdict_from_page(values)


def _rewording(posted: QueryDict, n: int, side: Record) -> dict[str, str] | None:
    what = " ".join(str(posted.get(f"what_{n}", side.title)).split())
    why = str(posted.get(f"why_{n}", side.fields["why"])).replace("\r\n", "\n")
    if why.split() == side.fields["why"].split():
        return {"id": side.id, "what": what} if what.split() != side.title.split() else None
    if not why.strip():
        raise BadInput("A rewording can change the reason, but not remove it: write the new one.")
    return {"id": side.id, "what": what, "why": why}


def _wording(posted: QueryDict, n: int, side: Record, shown: Side) -> list[str]:
    """The values of a side's two fields. One that holds an outdated wording is refreshed."""
    formers = [change.before for change in changes_to(side)] if posted else []
    formers += [{"what": quote.row.quote} for quote in shown.quotes]
    field_values = []
    for name, now in (("what", side.title), ("why", side.fields["why"])):
        typed = str(posted.get(f"{name}_{n}", now))
        is_outdated = any(name in old and old[name].split() == typed.split() for old in formers)
        field_values.append(now if is_outdated else typed)
    return field_values


@prepared
def _evidence_of(conflict: Conflict) -> QuerySet[Evidence]:
    return Evidence.objects.filter(conflict=conflict).select_related("document__project")


@prepared
def _judgments_of(conflict: Conflict) -> QuerySet[Judgment]:
    return Judgment.objects.filter(conflict=conflict)


def _context(conflict: Conflict, access: Access, chosen: str, posted: QueryDict) -> dict[str, Any]:
    evidence = _evidence_of(conflict)
    sides, pair = shown_sides(conflict, evidence)
    judgments = _judgments_of(conflict)
    latest = judgments[-1] if judgments else None
    quotes_document = any(row.document_id for row in evidence)
    edit = edit_of(conflict) if quotes_document else None
    owed = owed_edits(conflict.project) if quotes_document and conflict.is_settled else ()
    is_waiting = not conflict.is_settled and (edit is None or edit.result == "disagree")
    undo = undo_of(conflict, judgments) if access.can_contribute else Undo()
    undo_barred = protection_notice(
        conflict.project, undo.protected_domains, "going back on this", for_members=True
    )
    undo = Undo() if undo_barred else undo
    has_seen_box = posted.get("seen") == str(len(judgments))  # not if a colleague got there first
    undoing = (
        "reinstate" in posted if has_seen_box else _undoes_by_default(undo, conflict, judgments)
    )
    background = background_of(conflict, pair) if is_waiting else None
    situation = Situation(conflict, sides, pair, latest, undo, undoing, background, access.user)
    choices = choices_in(situation) if access.can_contribute else []
    step = next((choice for choice in choices if choice.key == chosen), None)
    is_asking = access.can_contribute and (is_waiting or conflict.has_run_out)
    in_view = names_in_view(situation) if is_asking else ()
    history = _history(situation, judgments)
    return _step_context(situation, step, posted) | {
        "conflict": conflict,
        "question": with_names(conflict.current_question, sides),
        "reason": reason_shown(conflict, sides),
        "cards": _cards(situation, [each for each in choices if each.name in in_view], step),
        "names": {side.record: side.name for side in sides},
        "choices": [c for c in choices if c.name in in_view and c.name not in KEEPING],
        "more_choices": [choice for choice in choices if choice.name not in in_view],
        # A rationale typed for a choice that is no longer offered is shown as text.
        "stranded": "" if step else posted.get("rationale", ""),
        "is_asking": is_asking,
        "is_waiting": is_waiting,
        "edit": edit,
        "to_revise": list({row.document: None for row in evidence if row in owed}),
        "gone": sides_gone(conflict, pair),
        "undo": undo,
        "undo_barred": undo_barred,
        "reopened": is_waiting and latest and OUTCOMES[latest.outcome].status == "resolved",
        "latest": latest,
        "history": history,
        "confirmation": None if step else _confirmation(situation, history, bool(undo_barred)),
        "background": background,
        "by_authority": by_authority(conflict, evidence),
    }


def _cards(situation: Situation, in_view: list[Choice], step: Choice | None) -> list[Card]:
    conflict, latest = situation.conflict, situation.latest
    is_by_verdict = conflict.is_settled and not conflict.closed_because
    picked = step.name if step else latest.outcome if latest and is_by_verdict else None
    offered = {choice.name: choice for choice in in_view}
    obstacles = situation.obstacles if in_view else {}
    outcomes = [*KEEPING, *[""] * len(situation.sides)]
    return [
        Card(side, offered.get(outcome), obstacles.get(outcome), outcome == picked)
        for side, outcome in zip(situation.sides, outcomes, strict=False)
    ]


def _step_context(situation: Situation, step: Choice | None, posted: QueryDict) -> dict[str, Any]:
    """What the form that confirms a choice needs."""
    if step is None:
        return {}
    pair, undo, reader = situation.pair, situation.undo, situation.reader
    notes = list(consequences(step.name, undo.preview(pair), reader)) if pair else []
    for side in sides_to_edit(situation, step.name):
        notes += if_reworded(side.record, side.name, []) if side.record else []
    wordings = [
        (n, situation.names[n], *_wording(posted, n, side, situation.sides[n]))
        for n, side in enumerate(pair)
        if step.name in REWORDINGS and not situation.protected[n]
    ]
    return {
        "step": step,
        "notes": [sentence_case(note, situation.sides) for note in notes],
        "wordings": wordings,
        "undoing": situation.is_undoing,
        "needed": _needed(pair, undo, reader) if step.name == "withdraw" else [],
        "deferral": DeferralForm(situation.conflict.project, posted),
        "posted": posted,
    }


def _history(situation: Situation, judgments: list[Judgment]) -> list[PastVerdict]:
    conflict = situation.conflict
    seqs = [seq for each in judgments for seq in each.appended]
    records = {record.seq: record for record in at_positions(conflict.project, seqs)}
    blocked = find_briefs(conflict.project, [id for each in judgments for id in each.blocks])
    shorten_ids = IdShortener(conflict.project, (each.rationale for each in judgments))
    return [
        PastVerdict(
            each,
            verdict_name(conflict, each.outcome, each.until, situation.names),
            shorten_ids(each.rationale),
            [records[seq] for seq in each.appended],
            [blocked[id] for id in each.blocks if id in blocked],
        )
        for each in judgments
    ]


@prepared
def _next_in_inbox(project: Project, today: date, number: int) -> QuerySet[Conflict, int]:
    """The next one down the inbox, or else its first."""
    waiting = Conflict.objects.filter(project=project).needing_attention(today)
    others = waiting.exclude(number=number).alias(is_above=Q(number__gt=number))
    return others.order_by("is_above", "-number").values_list("number", flat=True)[:1]


def _confirmation(
    situation: Situation, history: list[PastVerdict], is_undo_barred: bool
) -> dict[str, Any] | None:
    """For the person who has just given a verdict."""
    conflict, latest = situation.conflict, situation.latest
    if latest is None or latest.is_undo or latest.judged_by != name_of(situation.reader):
        return None
    if timezone.now() - latest.judged_at > _CONFIRMED_FOR or conflict.closed_because:
        return None
    # Undo leaves the conflict open, so it is offered only where the verdict found it open.
    before = standing_judgments(each.judgment for each in history[:-1])
    was_open = not before or before[-1].outcome == "confirmed"
    project = conflict.project
    following = _next_in_inbox(project, project.today(), conflict.number)
    return {
        "result": verdict_result(history[-1].name),
        "edits": edits_after(situation, latest.outcome),
        "can_undo": was_open and not is_undo_barred,
        "next": following[0] if following else None,
    }


def _undoes_by_default(undo: Undo, conflict: Conflict, judgments: list[Judgment]) -> bool:
    """Whether to tick "undo" at first: yes when correcting a verdict, no when building on one."""
    return conflict.is_settled and (bool(undo.taken_out) or undo.judgment in judgments[-1:])


@project_page(Level.VIEW, methods=("GET", "POST"))
def conflict_comments(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    return thread_page(request, thread_of_conflict(conflict_named(access.project, number)))
