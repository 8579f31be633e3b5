"""Runs the engine on a project, for the form, the API and the command line.

The models are too slow to run under the write lock. So a writer first checks its text with
`checked_ahead`. Under the lock, `check_fields` reuses that result, and checks by rules alone
whatever was recorded in between.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

from django.contrib.auth.models import User

from conflicts.engine.candidates import Corpus
from conflicts.engine.check import check, scope_of
from conflicts.engine.pipeline import MAX_MATCHES
from conflicts.engine.setup import Setup
from conflicts.engine.types import Abandoned, CloseProposal, Match, Outcome, Text
from conflicts.engine_inputs import corpus_of, setup_of, text_of
from conflicts.language_model_check import Asker, check_by_language_model
from conflicts.methods import (
    LANGUAGE_MODEL,
    method_for,
    readers_for,
    wants_language_model,
    with_fallback,
)
from conflicts.models import Conflict
from conflicts.plan.faults import plan_matches
from conflicts.plan.plan import plan_of
from conflicts.precedents import (
    close_proposals,
    closeness_by_meaning,
    in_words,
    undecided_proposals,
    with_dismissals,
)
from decisions.errors import ModelsUnavailable
from decisions.ledger import payloads
from decisions.ledger.idempotency import stored_response
from decisions.ledger.identity import amendment_partners
from decisions.ledger.lock import holds_lock
from decisions.ledger.payloads import Fields, texts
from decisions.ml.client import one_check
from decisions.ml.language_model import LanguageModelFailed, require_chosen
from decisions.models import Project
from decisions.search.index import Mask
from decisions.search.vector_store import vector_for
from decisions.search.vectors import Views

_CONCURRENT_WRITE_NOTICE = "What was recorded at the same moment was compared by its wording alone."

_OWN_TARGETS = ("supersedes", "would_supersede", "amends")
READ_LATER = "The model will read this later, and you will be told if it finds a conflict."


class EarlyCheck(NamedTuple):
    """The result of a check that ran before the lock was taken."""

    what: str
    why: str
    head: int  # the ledger's last position when it began
    outcome: Outcome
    vector: Views | None  # None if the models did not answer


_early: ContextVar[tuple[EarlyCheck, ...]] = ContextVar("early", default=())


@contextmanager
def _using_early_checks(checks: Iterable[EarlyCheck]) -> Iterator[None]:
    before = _early.set(tuple(checks))
    try:
        yield
    finally:
        _early.reset(before)


def early_check(what: str, why: str) -> EarlyCheck | None:
    return next((each for each in _early.get() if (each.what, each.why) == (what, why)), None)


def _merge_early_check(
    early: EarlyCheck,
    by_rules: Outcome,
    scope: Mask,
    exempt: set[str],
    corrected: Collection[int] = (),
) -> Outcome:
    """Merge the early matches that still apply with rule matches on entries that are new or
    `corrected` since.
    """
    still_valid = [
        replace(match, level="related", severity=None) if match.earlier.id in exempt else match
        for match in early.outcome.matches
        if scope[match.earlier.seq] and match.earlier.seq not in corrected
    ]
    known = {match.earlier.seq for match in still_valid}
    since = [
        m
        for m in by_rules.matches
        if (m.earlier.seq > early.head or m.earlier.seq in corrected) and m.earlier.seq not in known
    ]

    def order(match: Match) -> tuple[bool, bool]:
        return not match.warns, match.kind != "duplicate"

    matches = sorted([*still_valid, *since], key=order)[:MAX_MATCHES]
    first = early.outcome
    outcome = replace(by_rules, matches=matches, language_model_failed=first.language_model_failed)
    has_unread = scope[early.head + 1 :].any() or any(scope[seq] for seq in corrected)
    if has_unread and not first.needs_model:
        # A later check by meaning would bring back the warnings that a language model overruled.
        notice = f"{first.notice} {_CONCURRENT_WRITE_NOTICE}".strip()
        return outcome.ran_as(first.method, notice, needs_model=first.method == "meaning")
    return outcome.ran_as(first.method, first.notice, first.needs_model)


def exempt_ids(fields: Fields) -> set[str]:
    """The entries that these fields replace or amend, which therefore raise no warning."""
    return {id for name in _OWN_TARGETS for id in texts(fields.get(name))}


def check_fields(
    project: Project,
    fields: Fields,
    *,
    method: str | None = None,
    wanted: Callable[[], bool] | None = None,
    besides: int = 0,
    heed_dismissals: bool = True,
    asker: Asker | None = None,
) -> Outcome:
    """Check an entry that is not in the ledger, or a new text for the one at `besides`.

    It records nothing. `wanted` is called before each slow step, and if it returns False this
    raises `Abandoned`. If the models fail, the check falls back, with a notice. A language model
    is called only for an `asker`, though a reply that is already stored is always used.

    A pair that someone dismissed does not warn again. Callers that ask whether an existing
    conflict still applies turn that off, with `besides` or `heed_dismissals`.
    """
    outcome = with_fallback(lambda: _check_text(project, fields, method, wanted, besides, asker))
    if heed_dismissals and not besides:
        outcome = with_dismissals(project, text_of(project, fields), outcome, setup_of(project))
    if fields.get("type") not in payloads.PLAN_TYPES:
        return outcome
    # One match for each entry: an exact finding says more than a reading of its text.
    exact = {m.earlier.seq: m for m in reversed(list(plan_matches(plan_of(project), fields)))}
    read = [match for match in outcome.matches if match.earlier.seq not in exact]
    return outcome.with_matches([*reversed(exact.values()), *read][:MAX_MATCHES])


@one_check()
def _check_text(
    project: Project,
    fields: Fields,
    method_name: str | None,
    wanted: Callable[[], bool] | None,
    besides: int,
    asker: Asker | None,
) -> Outcome:
    method = method_for(project, method_name, fields["what"])
    setup, proposal, exempt = setup_of(project), text_of(project, fields), exempt_ids(fields)
    exempt |= amendment_partners(project, fields)
    if method.name != setup.check_method:
        setup = setup.with_method(method.name)
    corpus, notice = corpus_of(project, setup), method.notice
    if besides:
        corpus.view = corpus.view.without(besides)
    by_meaning = method.name == "meaning"
    if by_meaning and not holds_lock():
        corpus.readers, notice = readers_for(project, corpus.view, scope_of(corpus, setup), wanted)
    outcome = check(proposal, corpus, setup, exempt)
    if proposal.type in ("decision", "proposal") and not besides:
        own = {*exempt, *texts(fields.get("accepts")), proposal.id} - {""}
        outcome = replace(outcome, proposals=_proposals_near(project, proposal, corpus, setup, own))
    by_language_model = wants_language_model(project, method_name)
    early = early_check(proposal.what, proposal.why)
    if (by_meaning or by_language_model) and holds_lock() and early:
        corrected = project.records.corrected_after(early.head).values_list("seq", flat=True)
        return _merge_early_check(early, outcome, scope_of(corpus, setup), exempt, set(corrected))
    is_partial = by_meaning and (corpus.readers is None or bool(notice))
    local = outcome.ran_as(outcome.method, notice, method.lacks_models or is_partial)
    if not by_language_model:
        return local
    try:
        require_chosen(project)
        return check_by_language_model(
            project, proposal, corpus, setup, exempt, asker=asker, local=local, wanted=wanted
        )
    except LanguageModelFailed as failure:
        if wanted and not wanted():
            raise Abandoned from failure
        notice = f"Only the local check ran: {failure} {local.notice}".strip()
        return replace(local, notice=notice, language_model_failed=True)


def _proposals_near(
    project: Project, draft: Text, corpus: Corpus, setup: Setup, exempt: Collection[str]
) -> list[CloseProposal]:
    scope, by_meaning = undecided_proposals(corpus.view), {}
    if not scope.any():
        return []
    if corpus.readers:
        readers, _ = readers_for(project, corpus.view, scope)
        by_meaning = closeness_by_meaning(draft, readers, scope)
    elif early := early_check(draft.what, draft.why):
        by_meaning = {each.seq: each.closeness for each in early.outcome.proposals}
    return close_proposals(project, draft, corpus, setup, by_meaning, exempt)


@contextmanager
def checked_ahead(
    project: Project,
    drafts: Iterable[Fields],
    *,
    user: User | None,
    key: str = "",
    besides: int = 0,
) -> Iterator[None]:
    """Run the model on these drafts now, so that `check_fields` can use the results under the lock.

    The model reads all of them or none. A correction compares the warnings on two texts, and would
    think a clash resolved if the model had read only the old one. `key` is the write's idempotency
    key: a repeated write is not worth a call to the language model.
    """
    head = corpus_of(project, setup_of(project)).view.head  # a first load can take seconds too
    by_language_model = wants_language_model(project)
    if holds_lock() or not (by_language_model or method_for(project).name == "meaning"):
        yield
        return
    is_repeat = by_language_model and key and stored_response(project, user=user, key=key)
    # Visitors cannot write, so a write with no user comes from a command.
    asker = None if is_repeat else Asker(user, background=user is None)

    def read(fields: Fields) -> EarlyCheck:
        nonlocal asker
        what, why = fields["what"], fields.get("why", "")
        if known := early_check(what, why):  # already checked by an outer caller
            return known
        outcome, vector = _check_text(project, fields, None, None, besides, asker), None
        if outcome.language_model_failed:
            asker = None  # so that a write waits for at most one timeout
        if method_for(project).name == "meaning":
            with suppress(ModelsUnavailable):  # a later check computes it
                vector = vector_for(fields)
        return EarlyCheck(what, why, head, outcome, vector)

    drafts = list(drafts)
    with _using_early_checks(with_fallback(lambda: [read(fields) for fields in drafts])):
        yield


def later_notices(outcome: Outcome) -> list[str]:
    """What to tell the person who has just recorded the checked text."""
    if outcome.needs_model:
        return [f"{outcome.notice} {READ_LATER}".strip()]
    involves_language_model = outcome.language_model_failed or outcome.method == LANGUAGE_MODEL
    return [outcome.notice] if outcome.notice and involves_language_model else []


def as_json(proposal: str, outcome: Outcome) -> dict[str, Any]:
    result: dict[str, Any] = {
        "command": "check",
        "status": "conflict" if outcome.warnings else "clear",
        "proposal": proposal,
        "checked": outcome.checked,
        "superseded": outcome.superseded,
        "method": outcome.method,
    }
    if outcome.notice:
        result["notice"] = payloads.text(outcome.notice)  # it may quote another server
    if outcome.warnings:
        first = outcome.warnings[0]
        result |= {
            "verdict": "warn",
            "match_id": first.earlier.id,
            "matched_on": first.matched_on,
            "score": first.score,
        }
    return result | {
        "text": _summary(outcome),
        "matches": [_match(match) for match in outcome.matches],
        "proposals": [_proposal(each) for each in outcome.proposals],
    }


def _proposal(proposal: CloseProposal) -> dict[str, Any]:
    return {
        "id": proposal.id,
        "seq": proposal.seq,
        "what": proposal.what,
        "status": proposal.status,
        "reason": proposal.reason,
        "proposed_by": proposal.proposed_by,
        "date": proposal.day.isoformat() if proposal.day else None,
    }


def _match(match: Match) -> dict[str, Any]:
    return {
        "id": match.earlier.id,
        "seq": match.earlier.seq,
        "type": match.earlier.type,
        "what": match.earlier.what,
        "why": match.earlier.why,
        "level": match.level,
        "kind": match.kind,
        "basis": match.basis,
        "rule": match.rule,
        "severity": match.severity,
        "score": match.score,
        "in_window": match.in_window,
        "matched_on": match.matched_on,
        "reason": match.reason,
        "dismissed": Conflict(number=match.dismissed).name if match.dismissed else None,
        "spans": {"proposal": match.proposal_spans, "what": match.earlier_spans},
        "quotes": match.quotes and {"proposal": match.quotes[0], "earlier": match.quotes[1]},
    }


def _summary(outcome: Outcome) -> str:
    count = len(outcome.warnings)
    found = f"{count} possible conflict{'s' * (count > 1)}" if count else "Nothing flagged"
    lines = [f"{found} among {outcome.checked} decision{'s' * (outcome.checked != 1)} in force."]
    if outcome.checked and not count:
        advice = "Read the closest decisions." if outcome.matches else "No decision came close."
        lines[0] += f" That does not rule out a conflict. {advice}"
    if outcome.notice:
        lines.append(payloads.text(outcome.notice))
    for each in outcome.proposals:
        lines += ["", f"[{each.status}] {each.id}: {each.what}", f"  {in_words(each)}"]
    for match in outcome.matches[: count + 3]:
        quiet = "dismissed" if match.dismissed else "related"
        label = match.kind if match.warns or match.kind == "duplicate" else quiet
        lines += ["", f"[{label}] {match.earlier.id}: {match.earlier.what}", f"  {match.reason}"]
        if match.whys_read[1]:
            lines.append(f"  Its reason says: “{' '.join(match.whys_read[1].split())}”")
    return "\n".join(lines)
