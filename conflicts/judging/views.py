"""A conflict's page, its discussion and its Markdown report."""

from itertools import groupby
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from conflicts.judging.background import background_of
from conflicts.judging.choices import IN_VIEW, QuotedSide, Situation, choices_in
from conflicts.judging.comments import ask_about, thread_of_conflict
from conflicts.judging.effects import Undo, needed_to_replace, sides_of, undo_of
from conflicts.judging.forms import DeferralForm
from conflicts.judging.markdown import by_authority, file_name, report_of
from conflicts.judging.outcomes import OUTCOMES, REWORDINGS, Verdict, outcome_for, verdict_from_page
from conflicts.judging.recording import Actor
from conflicts.judging.status import QUOTABLE, first_pair
from conflicts.judging.verdicts import (
    conflict_named,
    judge,
    notices_of,
    require_sides_seen,
    sides_gone,
)
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.sweeps.known_list import mark_as_known
from conflicts.sweeps.quotes import close_as_edited, edit_of
from decisions.accounts.access import Access, Level
from decisions.accounts.people import full_name
from decisions.comments.threads import author_name, thread_of_entry
from decisions.comments.views import thread_context, thread_page
from decisions.errors import BadInput, Stale, validated
from decisions.ledger.chain import head_of
from decisions.ledger.correction_entries import changes_to
from decisions.ledger.corrections import Correction
from decisions.ledger.identity import current_seqs, earlier_original
from decisions.ledger.lookup import at_positions, find_briefs
from decisions.ledger.payloads import Fields, require_storable, texts
from decisions.ledger.protection import protection_notice
from decisions.models import Record
from decisions.web.forms import on_screen, row_id
from decisions.web.guards import project_page, user_of


class ShownQuote(NamedTuple):
    row: Evidence
    record: Record | None
    is_reworded: bool

    @property
    def original_entry(self) -> Record | None:
        return earlier_original(self.record) if self.record else None

    @property
    def latest_comment(self) -> dict[str, str] | None:
        """An owner who was asked from the proposal form replies on the entry, not the conflict."""
        if self.record is None:
            return None
        thread = thread_of_entry(self.record)
        if (latest := thread.comments().last()) is None:
            return None
        return {"text": latest.text, "author": author_name(latest), "url": thread.url_of(latest)}


class ShownSide(NamedTuple):
    letter: str
    age: str
    quotes: list[ShownQuote]


def _shown_sides(conflict: Conflict, evidence: list[Evidence]) -> list[ShownSide]:
    """The sides as they are now, beside the words that were flagged."""
    quoted = [row.seq for row in evidence if row.seq]
    now = current_seqs(conflict.project, quoted)
    now |= dict(zip(first_pair(conflict, quoted), conflict.pair, strict=False))
    records = {each.seq: each for each in at_positions(conflict.project, list(now.values()))}
    ages = dict(zip(conflict.pair, ("Earlier", "Newer"), strict=False))
    sides = []
    for letter, rows in groupby(evidence, key=lambda row: row.position):
        quotes = [_shown(conflict, row, records.get(now.get(row.seq or 0, 0))) for row in rows]
        first = quotes[0].record
        sides.append(ShownSide(letter, ages.get(first.seq, "") if first else "", quotes))
    return sides


def _shown(conflict: Conflict, row: Evidence, record: Record | None) -> ShownQuote:
    if record is None:
        return ShownQuote(row, None, False)
    if conflict.origin in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):  # these quote all of it
        return ShownQuote(row, record, record.title != row.quote)
    parts = [part for name in QUOTABLE for part in texts(record.fields.get(name))]
    is_quoted = any(row.quote in part for part in (record.title, *parts))
    grew = record.seq != row.seq and row.quote != record.title and row.quote in record.title
    return ShownQuote(row, record, grew or not is_quoted)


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
            messages.success(request, done)
            return redirect(conflict)
    context = _context(conflict, posted, access.user)
    context |= {"problem": problem, "position": position}
    context["discussion"] = thread_context(request, thread_of_conflict(conflict))
    return render(request, "judging/conflict.html", context, status=status)


def report_response(conflict: Conflict) -> HttpResponse:
    disposition = {"Content-Disposition": content_disposition_header(True, file_name(conflict))}
    return HttpResponse(report_of(conflict), "text/markdown; charset=utf-8", headers=disposition)


@project_page(Level.VIEW)
def download(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    return report_response(conflict_named(access.project, number))


def _act(conflict: Conflict, posted: QueryDict, user: User) -> str:
    """Handle the pressed button. Returns the success message."""
    actor = Actor.now(user)
    if "ask" in posted:
        return f"{full_name(ask_about(conflict, sides_of(conflict), author=user))} has been asked."
    if "known" in posted:
        mark_as_known(conflict, user=actor.user)
        return "Marked as known."
    if "close" in posted:
        close_as_edited(conflict, actor, seen=row_id(posted, "seen"))
        return "Closed."
    seen = row_id(posted, "seen")
    position = row_id(posted, "position") if "position" in posted else None
    if conflict.judgments.count() <= seen:  # otherwise `judge` reports the newer verdict
        require_sides_seen(conflict, position)  # before typed wordings are compared with them
    verdict = _verdict_from(posted, conflict)
    is_replacing = verdict.outcome == "withdraw" and conflict.judgments.count() <= seen
    supplied = _reason_and_owner(conflict, verdict, posted, user) if is_replacing else {}
    judgment = judge(conflict, verdict, actor, seen=seen, position=position, supplied=supplied)
    label = outcome_for(verdict.outcome, bool(conflict.newer_seq), verdict.until).label
    return " ".join([f"Recorded: {label}.", *notices_of(judgment)])


def _needed(sides: list[Record], undo: Undo, user: User | None) -> list[str]:
    if not sides:
        return []
    earlier, newer = undo.preview(sides)
    return needed_to_replace(earlier, newer, user) if newer.is_live else []


def _reason_and_owner(
    conflict: Conflict, verdict: Verdict, posted: QueryDict, user: User
) -> Fields:
    """What the newer side lacks to replace someone else's decision. The rationale is its reason."""
    typed = {"why": verdict.rationale, "owner": " ".join(str(posted.get("new_owner", "")).split())}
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
    what = " ".join(str(posted.get(f"what_{n}", "")).split())
    why = str(posted.get(f"why_{n}", side.fields["why"])).replace("\r\n", "\n")
    if why.split() == side.fields["why"].split():
        return {"id": side.id, "what": what} if what.split() != side.title.split() else None
    if not why.strip():
        raise BadInput("A rewording can change the reason, but not remove it: write the new one.")
    return {"id": side.id, "what": what, "why": why}


def _wording(posted: QueryDict, n: int, side: Record, evidence: list[Evidence]) -> list[str]:
    """The values of a side's two fields. One that holds an outdated wording is refreshed."""
    formers = [change.before for change in changes_to(side)] if posted else []
    formers += [{"what": row.quote} for row in evidence if row.position == "AB"[n]]
    field_values = []
    for name, now in (("what", side.title), ("why", side.fields["why"])):
        typed = str(posted.get(f"{name}_{n}", now))
        is_outdated = any(name in old and old[name].split() == typed.split() for old in formers)
        field_values.append(now if is_outdated else typed)
    return field_values


def _context(conflict: Conflict, posted: QueryDict, reader: User | None) -> dict[str, Any]:
    sides, evidence = (
        sides_of(conflict),
        list(conflict.evidence.select_related("document__project")),
    )
    judgments = list(conflict.judgments.all())
    seqs = [n for j in judgments for n in j.appended]
    undo = undo_of(conflict)
    records = {record.seq: record for record in at_positions(conflict.project, seqs)}
    blocked = find_briefs(conflict.project, [id for j in judgments for id in j.blocks])
    edit = edit_of(conflict)
    is_waiting = not conflict.is_settled and (edit is None or edit.result == "disagree")
    positions, latest = _shown_sides(conflict, evidence), judgments[-1] if judgments else None
    quoted = [
        QuotedSide(conflict, [(quote.row, quote.record) for quote in side.quotes])
        for side in ([] if sides else positions)
    ]
    background = background_of(conflict, sides) if is_waiting else None
    has_seen_box = posted.get("seen") == str(len(judgments))  # not if a colleague got there first
    undoing = (
        "reinstate" in posted if has_seen_box else _undoes_by_default(undo, conflict, judgments)
    )
    situation = Situation(conflict, sides, quoted, latest, undo, undoing, background, reader)
    return _choices(situation, posted) | {
        "conflict": conflict,
        "edit": edit,
        "is_waiting": is_waiting,
        "positions": positions,
        "sides": sides,
        "wordings": [_wording(posted, n, side, evidence) for n, side in enumerate(sides)],
        "gone": sides_gone(conflict, sides),
        "undo": undo,
        "undoing": undoing,
        "needed": _needed(sides, undo, reader),
        "reopened": not conflict.is_settled
        and any(OUTCOMES[last.outcome].status == "resolved" for last in judgments[-1:]),
        "latest": latest,
        "history": [
            (
                j,
                outcome_for(j.outcome, bool(sides), j.until),
                [records[n] for n in j.appended],
                [blocked[id] for id in j.blocks if id in blocked],
            )
            for j in judgments
        ],
        "background": background,
        "protected_sides": _protected_sides(sides) if is_waiting else [],
        "by_authority": by_authority(conflict, evidence),
        "deferral": DeferralForm(conflict.project, posted),
        "posted": posted,
    }


def _protected_sides(sides: list[Record]) -> list[tuple[Record, str]]:
    return [
        (side, protection_notice(side.project, [domain], f"a change to {side.id}"))
        for side in sides
        if side.type == "decision"
        and side.is_live
        and (domain := side.project.protected_domain(side.fields))
    ]


def _choices(situation: Situation, posted: QueryDict) -> dict[str, Any]:
    choices = choices_in(situation)
    names, refused = [choice.name for choice in choices], posted.get("outcome")
    return {
        "choices": choices[:IN_VIEW],
        "more_choices": choices[IN_VIEW:],
        "is_more_open": refused in names[IN_VIEW:],
        # A rationale typed for a choice that is no longer offered is shown as text.
        "stranded": "" if refused in names else posted.get("rationale", ""),
    }


def _undoes_by_default(undo: Undo, conflict: Conflict, judgments: list[Judgment]) -> bool:
    """Whether to tick "undo" at first: yes when correcting a verdict, no when building on one."""
    return conflict.is_settled and (bool(undo.taken_out) or undo.judgment in judgments[-1:])


@project_page(Level.VIEW, methods=("GET", "POST"))
def conflict_comments(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    return thread_page(request, thread_of_conflict(conflict_named(access.project, number)))
