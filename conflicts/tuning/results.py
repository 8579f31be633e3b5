"""Stopword suggestions, previews and sensitivity trials, as plain data for jobs and pages."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.utils.text import Truncator

from conflicts.engine.setup import Setup
from conflicts.engine.types import Text
from conflicts.engine_inputs import setup_of
from conflicts.methods import LANGUAGE_MODEL, method_for
from conflicts.tuning.budget import current_budget
from conflicts.tuning.replay import (
    CAVEAT,
    CountProgress,
    PastWarning,
    Replayer,
    backtest,
    existing_conflicts,
    recent_proposals,
    stopword_edit,
    warning_changes,
    with_lists,
    with_progress,
)
from decisions.models import Project
from decisions.search.index import TITLE_WEIGHT
from decisions.search.tokens import stem, stems

MIN_DISMISSALS = 3
_MAX_TRIALS, _MAX_SUGGESTIONS = 30, 6

Data = dict[str, Any]
_QUOTED_CHARS = 140
_NAMED_IN_A_PREVIEW, _NAMED_IN_A_SUGGESTION = 100, 20

SENSITIVITY_LABELS = {
    "low": "Low: only the surest warnings",
    "normal": "Normal",
    "high": "High: miss less, and warn more often",
}
_NAMED = 20


class WordTrial(NamedTuple):
    """What making one word a stopword would have done to its domain's judged warnings."""

    word: str
    domain: str
    judged: int
    real_with_word: int  # how many real conflicts contain the word
    hides: PastWarning | None  # the first real conflict that would go
    clears: list[PastWarning]


def _best_trials(trials: Iterable[WordTrial]) -> list[WordTrial]:
    """The words that clear several false positives and hide no real conflict."""
    passed = (trial for trial in trials if len(trial.clears) >= MIN_DISMISSALS)
    return sorted(passed, key=lambda trial: (-len(trial.clears), trial.word))[:_MAX_SUGGESTIONS]


def _word_trials(replayer: Replayer, domain: str, progress: CountProgress) -> list[WordTrial]:
    words = _blamed_words(replayer, domain)
    return [
        _run_trial(replayer, word, scope, partial(progress, done, len(words)))
        for done, (word, scope) in enumerate(words)
    ]


def _blamed_words(replayer: Replayer, domain: str) -> list[tuple[str, str]]:
    """(word, domain) pairs, those behind the most dismissals first. Counted by stem."""
    setup = replayer.current
    dismissals = Counter[tuple[str, str]]()
    spellings: dict[tuple[str, str], tuple[str, str]] = {}
    for warning in replayer.warnings:
        if not warning.real and _is_in(warning, domain):
            stopwords = setup.vocabulary(warning.domain).stopwords
            blamed = {
                (stem(word, setup.language), warning.domain.casefold()): (word, warning.domain)
                for word in warning.matched_on
                if word not in stopwords
            }
            dismissals.update(blamed.keys())
            for key, spelling in blamed.items():
                spellings.setdefault(key, spelling)
    return [spellings[key] for key, n in dismissals.most_common(_MAX_TRIALS) if n >= MIN_DISMISSALS]


def _is_in(warning: PastWarning, domain: str) -> bool:
    return domain.casefold() in ("", warning.domain.casefold())


def _run_trial(replayer: Replayer, word: str, domain: str, tick: Callable[[], None]) -> WordTrial:
    setup = replayer.current
    draft = Setup(with_lists(dict(setup.values), domain, stopword_edit(setup, domain, [word])))
    judged = [warning for warning in replayer.warnings if _is_in(warning, domain)]
    root = stem(word, setup.language)

    def has_word(*texts: str) -> bool:
        return root in stems(" ".join(texts), setup.language)

    def with_ticks(warnings: Iterable[PastWarning]) -> Iterator[PastWarning]:
        for warning in warnings:
            tick()  # one word can take minutes by meaning
            yield warning

    real = [warning for warning in judged if warning.real]
    with_word = sum(has_word(w.proposal.what, w.earlier.what, *w.matched_on) for w in real)
    hides = next(iter(replayer.lost(draft, with_ticks(real))), None)
    blamed = (w for w in judged if not w.real and has_word(*w.matched_on))
    clears = [] if hides else list(replayer.lost(draft, with_ticks(blamed)))
    return WordTrial(word, domain, len(judged), with_word, hides, clears)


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


def suggestions_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    replayer = Replayer(project)
    trials = _word_trials(replayer, asked["domain"], progress)
    best = _best_trials(trials)
    return {
        "suggestions": [
            _trial_as_json(trial) | _supporting_evidence(replayer, trial) for trial in best
        ],
        "passed_over": [_trial_as_json(trial) for trial in trials if trial not in best],
        "least_dismissals": MIN_DISMISSALS,
    }


def _trial_as_json(trial: WordTrial) -> Data:
    hides = _named([trial.hides])[0] if trial.hides else None
    return {"word": trial.word, "domain": trial.domain, "count": len(trial.clears), "hides": hides}


def _supporting_evidence(replayer: Replayer, trial: WordTrial) -> Data:
    count, leaning = _decisions_using(replayer, trial.word, _NAMED_IN_A_SUGGESTION)
    return {
        "clears": _named(trial.clears[:_NAMED_IN_A_SUGGESTION]),
        "judged": trial.judged,
        "real_with_word": trial.real_with_word,
        "leaning_count": count,
        "leaning": [_quoted(decision) for decision in leaning],
    }


def _pairs(pairs: Sequence[tuple[Text, Text]]) -> list[Data]:
    return [
        {"proposal": _quoted(new) | {"id": new.id}, "earlier": _quoted(old) | {"id": old.id}}
        for new, old in pairs[:_NAMED_IN_A_PREVIEW]
    ]


def _why_unchanged(replayer: Replayer, draft: Setup, domain: str) -> str:
    today = replayer.current
    if draft.values == today.values:
        return "These are the settings that apply already."
    judged = [warning for warning in replayer.warnings if _is_in(warning, domain)]
    if not judged:
        where = f" in {domain}" if domain else ""
        return f"No warning{where} has been judged, and the latest proposals fare the same."
    added = draft.vocabulary(domain).stopwords - today.vocabulary(domain).stopwords
    if not added:
        return "No replayed warning depends on what you changed."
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


def preview_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    replayer, draft = Replayer(project), draft_setup(project, asked)
    proposals, judged = recent_proposals(replayer.past), len(replayer.warnings)
    total = judged + len(proposals)
    preview = replayer.preview(dict(draft.values), lambda done, _: progress(done, total))
    recent = warning_changes(
        replayer.past,
        proposals,
        replayer.current,
        draft,
        lambda done, _: progress(judged + done, total),
    )
    is_unchanged = not (preview.removed or preview.hidden or recent.added or recent.removed)
    return {
        "unchanged_because": _why_unchanged(replayer, draft, asked.get("domain", ""))
        if is_unchanged
        else "",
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
