"""Previews, backtests and sensitivity trials, as plain data for jobs and pages."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.utils.text import Truncator

from conflicts.engine.setup import Setup
from conflicts.engine.types import Text
from conflicts.engine_inputs import setup_of
from conflicts.methods import LANGUAGE_MODEL, method_for
from conflicts.tuning.budget import current_budget
from conflicts.tuning.metrics import ENOUGH_VERDICTS
from conflicts.tuning.replay import (
    CAVEAT,
    CountProgress,
    PastWarning,
    Replayer,
    backtest,
    existing_conflicts,
    recent_proposals,
    warning_changes,
    with_lists,
    with_progress,
)
from decisions.models import Project
from decisions.search.index import TITLE_WEIGHT
from decisions.search.tokens import stem, stems

Data = dict[str, Any]
_QUOTED_CHARS = 140
_NAMED_IN_A_PREVIEW = 100

SENSITIVITY_LABELS = {
    "low": "Low: only the surest warnings",
    "normal": "Normal",
    "high": "High: miss less, and warn more often",
}
_NAMED = 20


def _decisions_using(replayer: Replayer, word: str, most: int) -> tuple[int, list[Text]]:
    """How many decisions in force use the word, and some: those with it in the title come first.

    A proposal is compared with the decisions of every domain, so these are of every domain too.
    """
    view = replayer.past.view
    seqs, weights = view.index.words.lookup(stem(word, replayer.current.language), view.head)
    in_force = view.in_force()[seqs]
    ranked = sorted(
        zip((weights[in_force] >= TITLE_WEIGHT).tolist(), seqs[in_force].tolist(), strict=True),
        reverse=True,
    )
    return len(ranked), replayer.past.load([seq for _, seq in ranked[:most]])


def draft_setup(project: Project, asked: Data) -> Setup:
    """The project's settings, with any `settings` asked for, and any `lists` in their `domain`."""
    values = {**setup_of(project).values, **asked.get("settings", {})}
    return Setup(with_lists(values, asked.get("domain", ""), asked.get("lists", {})))


def _quoted(text: Text) -> Data:
    return {"seq": text.seq, "what": Truncator(text.what).chars(_QUOTED_CHARS)}


def _named(warnings: Sequence[PastWarning]) -> list[Data]:
    return [
        {"number": each.number, "name": each.name}
        | {"proposal": _quoted(each.proposal), "earlier": _quoted(each.earlier)}
        for each in warnings
    ]


def existing_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    found = [
        {
            "kind": match.kind,
            "severity": match.severity,
            "sides": [
                {"seq": text.seq, "what": text.what, "spans": spans}
                for text, spans in (
                    (match.earlier, match.earlier_spans),
                    (newer, match.proposal_spans),
                )
            ],
        }
        for newer, match in existing_conflicts(project, setup_of(project), progress)
    ]
    return {"found": found}


def backtest_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    setup = draft_setup(project, asked)
    if setup.check_method != LANGUAGE_MODEL:
        setup = setup.with_method(method_for(project, setup.check_method).name)
    found = backtest(project, setup, progress)
    return {
        "replayed": found.replayed,
        "unlinked": found.unlinked,
        "rewordings": found.rewordings,
        "replacements": found.replacements,
        "caught": [[_quoted(new), _quoted(old)] for new, old in found.caught],
        "missed": [[_quoted(new), _quoted(old)] for new, old in found.missed],
        "warned": [[_quoted(new), _quoted(match.earlier)] for new, match in found.warned],
    }


def _uses_of(replayer: Replayer, word: str) -> Data:
    count, decisions = _decisions_using(replayer, word, _NAMED)
    return {"word": word, "count": count, "decisions": list(map(_quoted, decisions))}


def _real_conflicts_using(replayer: Replayer, words: Sequence[str], domain: str) -> int:
    """Only these put new stopwords to the test."""
    language = replayer.current.language
    roots = {stem(word, language) for word in words}
    real = (each for each in replayer.warnings if roots and each.real and each.is_in(domain))
    texts = (" ".join([each.proposal.what, each.earlier.what, *each.matched_on]) for each in real)
    return sum(not roots.isdisjoint(stems(text, language)) for text in texts)


def _pairs(pairs: Sequence[tuple[Text, Text]]) -> list[Data]:
    return [
        {"proposal": _quoted(new) | {"id": new.id}, "earlier": _quoted(old) | {"id": old.id}}
        for new, old in pairs[:_NAMED_IN_A_PREVIEW]
    ]


def _why_unchanged(replayer: Replayer, draft: Setup, domain: str) -> str:
    today = replayer.current
    if draft.values == today.values:
        return "These are the settings that apply already."
    judged = [warning for warning in replayer.warnings if warning.is_in(domain)]
    if not judged:
        where = f" in {domain}" if domain else ""
        return f"No warning{where} has been judged, and the latest proposals fare the same."
    added = draft.vocabulary(domain).stopwords - today.vocabulary(domain).stopwords
    if not added:
        return "No past warning depends on what you changed."
    if draft.check_method == LANGUAGE_MODEL and current_budget():
        return "The language model reads no stopwords."
    roots = {stem(word, today.language) for word in added}
    linked = [w for w in judged if roots & set(stems(" ".join(w.matched_on), today.language))]
    named = Truncator(", ".join(f"“{word}”" for word in sorted(added))).chars(_QUOTED_CHARS)
    if not linked:
        return f"No judged warning rests on {named}. “Why did this match?” shows the words that do."
    raised = next((warning for warning in linked if replayer.warns(warning, today)), None)
    if raised is None:
        return f"The warnings that rested on {named} are no longer raised with today's settings."
    others = [word for word in raised.matched_on if stem(word, today.language) not in roots]
    also = f" In {raised.name}, they also meet in: {', '.join(others)}." if others else ""
    return f"Stopping {named} ends no warning, since the two sides clash without it too.{also}"


def _returned(replayer: Replayer, draft: Setup, tick: Callable[[], None]) -> list[PastWarning]:
    """The judged warnings that today's settings no longer raise, and the draft would."""
    return [
        warning
        for warning in with_progress(replayer.warnings, lambda *_: tick())
        if not replayer.is_raised_today(warning) and replayer.warns(warning, draft)
    ]


def _returned_as_json(warnings: Sequence[PastWarning]) -> Data:
    false = [warning for warning in warnings if not warning.real]
    examples = _named(false[:_NAMED_IN_A_PREVIEW])
    return {"false": len(false), "real": len(warnings) - len(false), "examples": examples}


def preview_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    replayer, draft = Replayer(project), draft_setup(project, asked)
    proposals, judged = recent_proposals(replayer.past), len(replayer.warnings)
    total = judged + len(proposals)
    domain, added = asked.get("domain", ""), asked.get("add", ())
    preview = replayer.preview(dict(draft.values), lambda done, _: progress(done, total))
    # Only the page that removes a stopword asks, as this checks each warning both ways.
    returned = (
        _returned(replayer, draft, partial(progress, judged, total + 1))
        if asked.get("remove")
        else []
    )
    recent = warning_changes(
        replayer.past,
        proposals,
        replayer.current,
        draft,
        lambda done, _: progress(judged + done, total),
    )
    is_unchanged = not any(
        (preview.removed, preview.hidden, returned, recent.added, recent.removed)
    )
    real = sum(each.real and each.is_in(domain) for each in replayer.warnings)
    with_words = _real_conflicts_using(replayer, added, domain)
    return {
        "unchanged_because": _why_unchanged(replayer, draft, domain) if is_unchanged else "",
        "false_positives_removed": len(preview.removed),
        "real_conflicts_hidden": len(preview.hidden),
        "removed": [warning.name for warning in preview.removed],
        "hidden": [warning.name for warning in preview.hidden],
        "replayed": preview.replayed,
        "recent": {
            "replayed": recent.replayed,
            "warned_before": recent.warned_today,
            "warned_after": recent.warned_by_draft,
            "warnings_added": len(recent.added),
            "warnings_removed": len(recent.removed),
            "added": _pairs(recent.added),
            "removed": _pairs(recent.removed),
        },
        "note": CAVEAT,
        "examples": {
            "removed": _named(preview.removed[:_NAMED_IN_A_PREVIEW]),
            "hidden": _named(preview.hidden[:_NAMED_IN_A_PREVIEW]),
            "returned": _returned_as_json(returned) if returned else None,
            "words": [_uses_of(replayer, word) for word in added],
            "real": real,
            "real_with_words": with_words,
            "is_well_tested": real >= ENOUGH_VERDICTS and bool(with_words or not added),
        },
    }


def sensitivity_result(
    project: Project, asked: dict[str, Any], progress: CountProgress
) -> dict[str, Any]:
    """How many judged warnings each sensitivity would keep and lose.

    For one domain, or without one for all that use the project's sensitivity.
    """
    replayer, domain = Replayer(project), asked["domain"]
    current = replayer.current
    warnings = [each for each in replayer.warnings if _is_affected(each, domain, current)]
    drafts = {
        level: Setup(with_lists(dict(current.values), domain, {"sensitivity": level}))
        for level in SENSITIVITY_LABELS
    }
    lost: dict[str, list[PastWarning]] = {level: [] for level in SENSITIVITY_LABELS}
    for warning in with_progress(warnings, progress):
        for level, draft in drafts.items():
            if not replayer.warns(warning, draft):
                lost[level].append(warning)
    real = sum(each.real for each in warnings)
    return {
        "judged": len(warnings),
        "real": real,
        "false": len(warnings) - real,
        "levels": [
            _tally(level, lost[level], real, len(warnings) - real) for level in SENSITIVITY_LABELS
        ],
    }


def _is_affected(warning: PastWarning, domain: str, setup: Setup) -> bool:
    if domain:
        return warning.domain.casefold() == domain.casefold()
    return not setup.vocabulary(warning.domain).own_sensitivity


def _tally(level: str, lost: list[PastWarning], real: int, false: int) -> dict[str, Any]:
    hidden = [each for each in lost if each.real]
    cleared = len(lost) - len(hidden)
    return {
        "level": level,
        "real": {"kept": real - len(hidden), "lost": len(hidden)},
        "false": {"kept": false - cleared, "lost": cleared},
        "hidden": [{"number": each.number, "name": each.name} for each in hidden[:_NAMED]],
    }
