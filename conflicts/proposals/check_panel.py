"""The live check's panel: its warnings, the verdicts given beside them, and "Ask the owner".

A verdict applies only to the text that it was given on, so the panel posts two texts back.
`checked_what` is the text that its warnings are about. `judged_what` is the text that was in the
form when the first verdict was picked.
"""

import re
import selectors
import socket
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

from django.contrib.auth.models import User
from django.http import HttpRequest, QueryDict

from conflicts.checking import check_fields, exempt_ids
from conflicts.engine.setup import Vocabulary
from conflicts.engine.types import Match, Text
from conflicts.engine_inputs import corpus_of, setup_of, text_of
from conflicts.judging.comments import ASK_THE_OWNER, ask_owner, owner_as_written
from conflicts.judging.outcomes import (
    EXCEPTION,
    EXCEPTION_OUTCOME,
    OUTCOMES,
    Verdict,
    verdict_from_page,
)
from conflicts.judging.verdicts import NOT_MENDED_BY_REPLACING
from conflicts.language_model_check import Asker
from conflicts.methods import LANGUAGE_MODEL, ONLY_WORDING, method_for, wants_language_model
from conflicts.plan.faults import EXACT_KINDS
from conflicts.plan.forms import PlanForm
from conflicts.proposals.forms import ProposalForm, dropped_words, suggested_domain, takeover_of
from decisions.accounts.people import full_name, responsible_for
from decisions.errors import BadInput
from decisions.ledger.changes import dating_notices
from decisions.ledger.lookup import at, at_positions, briefs_at
from decisions.ledger.payloads import Fields
from decisions.ledger.protection import domains_touched, may_make_exception, protection_notice
from decisions.ml.language_model import can_be_called
from decisions.models import Project, Record
from decisions.search.tokens import stems, tokenise
from decisions.web.forms import on_screen
from decisions.web.guards import is_fragment, user_of

_VERDICT_FIELDS = (
    "outcome-",
    "rationale-",
    "revisit_on-",
    "until-",
    "missed",
    "provisional",
    "afresh",
)
# An edit that keeps no more than this share of the shorter text's words is a rewrite.
_SHARE_KEPT = 0.5

_MAX_WORDS = 80
_MAX_RELATED = 4
_MIN_SHOWN_SCORE = 0.08
# From this score on, an entry is worth reading whichever words it shares.
_CLOSE_SCORE = 0.3

# On a waiting proposal, these verdicts leave the conflict open.
_LEAVING_OPEN = ("confirmed", "withdraw")


class FormChoice(NamedTuple):
    outcome: str
    label: str
    effect: str  # once the proposal is recorded


_LABELS = {"withdraw": "Keep mine", "abandon": "Keep {earlier}"}
_EFFECTS = {
    "withdraw": "Once yours is in force, it replaces {earlier}.",
    "abandon": "Yours is kept as a rejected proposal, and {earlier} stands.",
    "false_positive": "The warning is dismissed, which helps tune the check.",
    EXCEPTION: "Yours is an exception for a time, and {earlier} stays the rule.",
    "document": "Both stand. Write down the trade-off and the risk.",
    "defer": "It comes back to attention on the day you choose.",
    "confirmed": "It stays open until someone settles it.",
}


def _typed_for(posted: QueryDict, seq: int) -> dict[str, str]:
    names = ("outcome", "rationale", "revisit_on", "until")
    return {name: str(posted.get(f"{name}-{seq}", "")) for name in names}


def positions_in(posted: QueryDict, name: str) -> set[int]:
    return {int(each) for each in posted.getlist(name) if re.fullmatch(r"[0-9]{1,9}", each)}


def misses_from(posted: QueryDict, verdicts: dict[int, Verdict]) -> set[int]:
    """The entries that the person calls conflicts, whether or not the check goes on to warn.

    A provisional warning is one that the rules raised before the model had read it.
    """
    real = {seq for seq, verdict in verdicts.items() if verdict.outcome != "false_positive"}
    return positions_in(posted, "missed") | (positions_in(posted, "provisional") & real)


def verdicts_from(posted: QueryDict) -> dict[int, Verdict]:
    verdicts = {seq: Verdict(outcome="confirmed") for seq in positions_in(posted, "missed")}
    for name in posted:
        if (found := re.fullmatch(r"outcome-([0-9]{1,9})", name)) and posted[name]:
            typed = _typed_for(posted, int(found[1]))
            try:
                verdicts[int(found[1])] = _complete_verdict(typed, str(posted.get("why", "")))
            except BadInput as refusal:
                raise BadInput(f"In your verdict beside a warning: {on_screen(refusal)}") from None
    return verdicts


def _complete_verdict(typed: dict[str, str], why: str = "") -> Verdict:
    if typed["outcome"] == "withdraw" and not typed["rationale"].strip():
        # One click is enough: a replacement's own reason is its rationale.
        typed = typed | {"rationale": why.strip() or "Replaced as it was typed."}
    verdict = verdict_from_page(typed)
    if OUTCOMES[verdict.outcome].writes_note and not verdict.rationale:
        raise BadInput("Give a reason for your choice.")
    verdict.require_complete()
    return verdict


def _is_rewritten(posted: QueryDict) -> bool:
    """Whether the text has changed too much for the verdicts to still apply."""
    if not posted.get("judged_what") or _text(posted, "judged_what") == _text(posted, "what"):
        return False
    before, now = (
        {token.stem for token in tokenise(_text(posted, name), "en")}
        for name in ("judged_what", "what")
    )
    return len(before & now) <= _SHARE_KEPT * min(len(before), len(now))


def without_outdated_verdicts(posted: QueryDict) -> QueryDict:
    if not _is_rewritten(posted):
        return posted
    kept = posted.copy()
    for name in posted:
        if name.startswith(_VERDICT_FIELDS):
            del kept[name]
    return kept


def _judged_what(posted: QueryDict, what: str) -> str:
    """Unchanged while there is a verdict, so that many small edits add up to a rewrite."""
    return (_has_verdict(posted) and _text(posted, "judged_what")) or what


def is_edited_since_check(posted: QueryDict) -> bool:
    """Whether a verdict was given on warnings about another text than the one submitted."""
    checked = _text(posted, "checked_what")
    return _has_verdict(posted) and checked not in ("", _text(posted, "what"))


def _has_verdict(posted: QueryDict) -> bool:
    return any(posted[name] for name in posted if name.startswith(("outcome-", "missed")))


def _text(posted: QueryDict, name: str) -> str:
    return " ".join(str(posted.get(name, "")).split())


class Word(NamedTuple):
    """A word of one side, as "Why this matched" shows it."""

    written: str
    stem: str
    status: str  # "shared", "kept" or "dropped"


class Card(NamedTuple):
    match: Match
    record: Record
    typed: dict[str, str]  # the verdict given so far, which must survive the next check
    proposal_words: list[Word]
    earlier_words: list[Word]
    is_weak: bool = False  # it shares only a number, a common word or a word of a reason

    @property
    def name(self) -> str:
        record = self.record
        return f"#{record.number}" if record.number else f"the earlier {record.type}"

    @property
    def is_protected(self) -> bool:
        record = self.record
        return record.type == "decision" and bool(record.project.protected_domain(record.fields))

    @property
    def protected_domain(self) -> str:
        return self.record.project.protected_domain(self.record.fields) if self.is_protected else ""

    @property
    def verdict_error(self) -> str:
        """What is wrong with the verdict given so far, if anything."""
        try:
            if self.typed["outcome"]:
                _complete_verdict(self.typed)
        except BadInput as refusal:
            return on_screen(refusal)
        return ""

    @property
    def ask_owner(self) -> dict[str, Any]:
        """For the "Ask the owner" button."""
        member = responsible_for(self.record)
        name = full_name(member) if member else owner_as_written(self.record)
        return {"label": ASK_THE_OWNER, "member": member, "name": name}


def offered_choices(
    card: Card, plan_type: str = "", is_accepting: bool = False, allows_exception: bool = True
) -> list[FormChoice]:
    """The verdicts that make sense for this warning."""
    earlier = card.record
    applies = {
        # An entry replaces only its own type.
        "withdraw": bool(earlier.id)
        and earlier.type == (plan_type or "decision")
        and card.match.rule not in NOT_MENDED_BY_REPLACING,
        # Only a new decision can be kept as a rejected proposal.
        "abandon": not plan_type and not is_accepting,
        EXCEPTION: allows_exception and not plan_type and earlier.type == "decision",
        "document": card.match.rule not in EXACT_KINDS,
    }
    return [
        FormChoice(
            name,
            _LABELS.get(name, OUTCOMES.get(name, EXCEPTION_OUTCOME).label).format(
                earlier=card.name
            ),
            effect.format(earlier=card.name),
        )
        for name, effect in _EFFECTS.items()
        if applies.get(name, True)
    ]


def check_panel(
    project: Project,
    fields: Fields,
    posted: QueryDict,
    *,
    quick: bool = False,
    wanted: Callable[[], bool] | None = None,
    besides: int = 0,
    asker: Asker | None = None,
) -> dict[str, Any]:
    """The panel's template context. `quick` skips the local models, and the language model is
    called only for an `asker`. `next_answer` tells the page what is still to be asked for.
    """
    proposal = text_of(project, fields)
    rewritten, posted = _is_rewritten(posted), without_outdated_verdicts(posted)
    method = method_for(project, text=proposal.what)
    skips_meaning = quick and method.name == "meaning"
    outcome = check_fields(
        project,
        fields,
        method="ranked" if skips_meaning else None,
        wanted=wanted,
        besides=besides,
        asker=asker,
    )
    has_answered = outcome.method == LANGUAGE_MODEL or outcome.language_model_failed
    awaits_language_model = wants_language_model(project) and not has_answered
    next_answer = "full" if skips_meaning else LANGUAGE_MODEL if awaits_language_model else ""
    shown = outcome.matches[: len(outcome.warnings) + _MAX_RELATED]
    shown = [match for match in shown if match.warns or match.score >= _MIN_SHOWN_SCORE] or shown
    records = at_positions(project, [match.earlier.seq for match in shown])
    missed, cards = positions_in(posted, "missed"), []
    for match, record in zip(shown, records, strict=True):
        vocabulary = setup_of(project).vocabulary(proposal.domain or match.earlier.domain)
        words = (_words(side, match, vocabulary) for side in (proposal, match.earlier))
        typed = _typed_for(posted, record.seq)
        if record.seq in missed:  # "This conflicts" was ticked before it became a warning
            typed["outcome"] = typed["outcome"] or "confirmed"
        is_weak = outcome.method == "ranked" and record.seq not in missed and _is_weak(match)
        cards.append(Card(match, record, typed, next(words), next(words), is_weak))
    related, exempt = [card for card in cards if not card.match.warns], exempt_ids(fields)
    repeated = (c for c in related if c.match.kind == "duplicate" and c.record.id not in exempt)
    planned = _plan_entries_checked(project, outcome.method, besides)
    proposed = briefs_at(project, [each.seq for each in outcome.proposals])
    return {
        "proposal": proposal,
        "proposals": list(zip(outcome.proposals, proposed, strict=True)),
        "checked": outcome.checked - planned,
        "has_plan": bool(planned),
        "warnings": [card for card in cards if card.match.warns],
        "related": related,
        "close": [card for card in related if not card.is_weak],
        "weak": [card for card in related if card.is_weak],
        "duplicate": next(repeated, None),
        "missed": missed,
        "next_answer": next_answer,
        "model_is_reading": bool(next_answer),
        "language_model_has_read": outcome.method == LANGUAGE_MODEL and outcome.checked > 0,
        "can_retry": outcome.language_model_failed and can_be_called(project),
        "fell_back": outcome.notice.startswith(ONLY_WORDING),
        "model_has_read": outcome.method == "meaning",
        # A notice that applies to every check of the project is on the page already.
        "notice": "" if outcome.notice == method_for(project).notice else outcome.notice,
        "checked_what": posted.get("what", fields["what"]),
        "judged_what": _judged_what(posted, fields["what"]),
        "is_rewritten": rewritten,
    }


def _is_weak(match: Match) -> bool:
    """The check highlights the subject that two statements share. Here it found none."""
    is_notable = match.warns or match.near_copy or match.dismissed or match.kind == "duplicate"
    return not (is_notable or match.earlier_spans or match.score >= _CLOSE_SCORE)


def panel_for_request(
    request: HttpRequest, project: Project, fields: Fields, posted: QueryDict, *, besides: int = 0
) -> dict[str, Any]:
    """A live check asks for the rules' result, then with `answer=full` for the local models', and
    then with `answer=language_model` for that one's. Merely opening a page costs no call.
    """
    is_live, answer = is_fragment(request), request.POST.get("answer")
    asks = answer == LANGUAGE_MODEL if is_live else "check" in request.POST
    return check_panel(
        project,
        fields,
        posted,
        quick=is_live and answer not in ("full", LANGUAGE_MODEL),
        asker=Asker(user_of(request)) if asks else None,
        wanted=partial(is_client_connected, request) if is_live else None,
        besides=besides,
    )


def proposal_check_context(request: HttpRequest, form: ProposalForm) -> dict[str, Any]:
    """Check whatever is valid in the form so far."""
    if form.is_bound:
        form.is_valid()
    values = form.draft_values() if form.is_bound else form.initial
    if not values.get("what"):
        typed = form.is_bound and form["what"].value() and form["what"].value().strip()
        return {"check_error": form["what"].errors[0]} if typed else {}
    try:
        draft = form.draft()
    except BadInput as refusal:
        return {"check_error": form.error_message(refusal)}
    project, fields = form.project, draft.written()
    posted = cast(QueryDict, form.data) if form.is_bound else QueryDict()
    panel = panel_for_request(request, project, fields, posted)
    user = request.user if isinstance(request.user, User) else None
    domain = suggested_domain(project, fields, panel)
    notice = "" if draft.accepts else approval_notice(project, fields, user)
    return {
        "check": panel,
        "suggested_domain": domain,
        "suggests_approval": domain.casefold() in project.domain_approvers and not notice,
        "owner_meant": form.owner_meant(),
        "successor": form.successor,
        "replacing": fields.get("supersedes", []),
        "dropped_words": dropped_words(project, fields),
        "is_accepting": bool(draft.accepts),
        "can_ask": can_ask(form),
        "closed_to_exceptions": {
            card.record.seq
            for card in panel["warnings"]
            if not may_make_exception(card.record, fields, user)
        },
        "takeovers": [takeover_of(card.record, draft, user) for card in panel["warnings"]],
        "afresh": positions_in(request.POST, "afresh"),
        "dating_notices": dating_notices(project, fields),
        "approval_notice": notice,
    }


def approval_notice(project: Project, fields: Fields, user: User | None) -> str:
    domains = domains_touched(project, fields)
    cause = protection_notice(project, domains, "this", for_members=True, reader=user)
    return cause and f"{cause} It will wait for approval, as a proposal."


def is_client_connected(request: HttpRequest) -> bool:
    """False once the browser has disconnected. Always True outside gunicorn."""
    connection = request.META.get("gunicorn.socket")
    if type(connection) is not socket.socket:  # one wrapped in TLS cannot be peeked at
        return True
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            return not selector.select(0) or connection.recv(1, socket.MSG_PEEK) != b""
    except OSError:
        return False


def _plan_entries_checked(project: Project, method: str, besides: int) -> int:
    if method == "keyword":
        return 0
    planned = corpus_of(project, setup_of(project)).planned
    return int(planned.sum() - planned[besides : besides + 1].sum())


def _words(side: Text, match: Match, vocabulary: Vocabulary) -> list[Word]:
    language = vocabulary.lexicon.language
    shared = set(stems(" ".join(match.matched_on), language))
    words = {
        token.word: Word(
            token.word,
            token.stem,
            "dropped"
            if token.stem in vocabulary.stop_stems
            else ("shared" if token.stem in shared else "kept"),
        )
        for token in tokenise("\n".join([side.what, side.why, *side.tags]), language)
    }
    return list(words.values())[:_MAX_WORDS]


def can_ask(form: ProposalForm) -> bool:
    """Wherever the text can be saved as a proposal."""
    return not (isinstance(form, PlanForm) or form["accepts"].value() or form["reinstates"].value())


def asked_about(project: Project, form: ProposalForm, posted: QueryDict) -> Record | None:
    """The earlier entry, if the form was sent with this button."""
    found = re.fullmatch(r"ask-([0-9]{1,9})", str(posted["record"]))
    return at(project, int(found[1])) if found and can_ask(form) else None


def while_asking(verdicts: dict[int, Verdict], earlier: Record) -> dict[int, Verdict]:
    """The verdicts that still apply while the proposal waits for the owner's reply."""
    kept = {
        seq: verdict
        for seq, verdict in verdicts.items()
        if seq != earlier.seq or verdict.outcome in _LEAVING_OPEN
    }
    if any(verdict.outcome == "abandon" for verdict in kept.values()):
        raise BadInput("You kept the earlier one on another warning, so there is nothing to ask.")
    return kept


class Asked(NamedTuple):
    owner: User | None  # None if nobody could be asked
    message: str


def ask_owner_about(proposal: Record, earlier: Record, *, author: User) -> Asked:
    """Ask the earlier entry's owner, and say whether anyone was asked."""
    if owner := ask_owner(proposal, earlier, author=author):
        return Asked(owner, f"{full_name(owner)} has been asked. Your proposal waits.")
    outsider = f"{owner_as_written(earlier)} is not a member of this project"
    return Asked(
        None,
        f"{outsider if earlier.owner else 'No owner is named'}, so nobody was asked. "
        "Your proposal waits: ask them yourself, or mention a member in the discussion.",
    )
