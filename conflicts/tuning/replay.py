"""Replays past warnings, recent proposals or the whole ledger under other settings.

Each is checked against the ledger as it was at the time. Nothing here writes.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from conflicts.engine.candidates import Corpus
from conflicts.engine.check import check, warns_about
from conflicts.engine.evidence import pair_of, rule_evidence
from conflicts.engine.replacement import is_long
from conflicts.engine.setup import Setup
from conflicts.engine.types import Match, Outcome, Readers, Text
from conflicts.engine_inputs import load_texts, setup_of
from conflicts.language_model_check import (
    CheckReply,
    check_by_language_model,
    local_outcome,
    request_for,
)
from conflicts.methods import LANGUAGE_MODEL, method_for, readers_for
from conflicts.models import Conflict
from conflicts.tuning.budget import current_budget
from decisions.ledger.lock import holds_lock
from decisions.ledger.lookup import batches
from decisions.ml.language_model import LanguageModelFailed
from decisions.models import Project
from decisions.projects import tidy_words
from decisions.search.index_cache import ledger_view
from decisions.search.vector_store import comparable_entries

_Item = TypeVar("_Item")
CountProgress = Callable[[int, int], None]  # takes (done, total), and may raise to cancel

CAVEAT = (
    "A preview checks again the warnings that people have judged, and the latest proposals. "
    "It cannot tell whether a new warning is right, or what later proposals will say."
)

RECENT_PROPOSALS = 50
_EXEMPTING_LINKS = ("supersedes", "would_supersede", "amends")

MAX_REPLAYED_DECISIONS = 500


def unwatched(done: int, total: int) -> None:
    pass


def with_progress(items: Sequence[_Item], progress: CountProgress) -> Iterator[_Item]:
    for done, item in enumerate(items):
        progress(done, len(items))
        yield item


class PastWarning(NamedTuple):
    number: int
    real: bool
    domain: str
    matched_on: list[str]
    position: int
    proposal: Text
    earlier: Text
    exempt: list[str]

    @property
    def name(self) -> str:
        return Conflict(number=self.number).name

    def is_in(self, domain: str) -> bool:
        """Every warning is in "", the whole project."""
        return domain.casefold() in ("", self.domain.casefold())


class Preview(NamedTuple):
    removed: list[PastWarning]
    hidden: list[PastWarning]
    replayed: int


class PastLedger:
    """The ledger at any earlier position."""

    def __init__(self, project: Project) -> None:
        self.project, self.view = project, ledger_view(project)
        self._texts: dict[int, Text] = {}

    def load(self, seqs: Sequence[int]) -> list[Text]:
        for batch in batches([seq for seq in seqs if seq not in self._texts]):
            self._texts |= zip(batch, load_texts(self.project, batch), strict=True)
        return [self._texts[seq] for seq in seqs]

    def at(self, position: int, setup: Setup) -> Corpus:
        readers = self._readers if setup.check_method in ("meaning", LANGUAGE_MODEL) else None
        return Corpus(self.view.rewound(position), self.load, setup.window_size, readers)

    def check(
        self, proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str] = ()
    ) -> Outcome:
        """The local check stands in for the language model, unless the budget gets its reply."""
        if setup.check_method != LANGUAGE_MODEL:
            return check(proposal, corpus, setup, exempt)
        local, budget = local_outcome(proposal, corpus, setup, exempt), current_budget()
        if budget and local.checked:
            prompt = request_for(self.project, proposal, corpus, setup, local).prompt
            if budget.reply(prompt, CheckReply):
                with suppress(LanguageModelFailed):  # its quotes are wrong, as in the live check
                    return check_by_language_model(
                        self.project, proposal, corpus, setup, exempt, asker=None, local=local
                    )
        return local

    def warns(self, warning: PastWarning, setup: Setup) -> bool:
        corpus = self.at(warning.position, setup)
        corpus.view = corpus.view.without(warning.proposal.seq)
        if setup.check_method != LANGUAGE_MODEL:
            return warns_about(warning.earlier, warning.proposal, corpus, setup, warning.exempt)
        outcome = self.check(warning.proposal, corpus, setup, warning.exempt)
        return any(match.earlier.seq == warning.earlier.seq for match in outcome.warnings)

    @cached_property
    def _readers(self) -> Readers | None:
        if holds_lock() or method_for(self.project, "meaning").name != "meaning":
            return None
        return readers_for(self.project, self.view, comparable_entries(self.view))[0]


class Replayer:
    """Checks the judged warnings again under draft settings."""

    def __init__(self, project: Project) -> None:
        self.past, self.current = PastLedger(project), setup_of(project)
        judged = project.conflicts.judged().filter(origin=Conflict.Origin.CHECK).order_by("number")
        columns = ("number", "verdict", "domain", "matched_on", "position", "checked")
        rows = list(judged.values_list(*columns))
        self._raised_today: dict[int, bool] = {}
        earlier = self.past.load([row[-1]["against"] for row in rows])
        self.warnings = [
            PastWarning(n, verdict == "real", *rest, _text(was["proposal"]), text, was["exempt"])  # type: ignore[call-arg]
            for (n, verdict, *rest, was), text in zip(rows, earlier, strict=True)
        ]

    def warns(self, warning: PastWarning, setup: Setup) -> bool:
        return self.past.warns(warning, setup)

    def is_raised_today(self, warning: PastWarning) -> bool:
        if warning.number not in self._raised_today:
            self._raised_today[warning.number] = self.warns(warning, self.current)
        return self._raised_today[warning.number]

    def lost(self, draft: Setup, warnings: Iterable[PastWarning]) -> Iterable[PastWarning]:
        """Those that today's settings still raise, and the draft would not."""
        for warning in warnings:
            is_kept = self.warns(warning, draft)
            # With a budget both checks always run, so that an estimate counts every call.
            if (not is_kept or current_budget()) and self.is_raised_today(warning) > is_kept:
                yield warning

    def preview(self, values: dict[str, Any], progress: CountProgress = unwatched) -> Preview:
        lost = list(self.lost(Setup(values), with_progress(self.warnings, progress)))
        return Preview(
            [w for w in lost if not w.real], [w for w in lost if w.real], len(self.warnings)
        )


def _text(stored: dict[str, Any]) -> Text:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    return Text(**fields)


def with_lists(values: dict[str, Any], domain: str, lists: dict[str, Any]) -> dict[str, Any]:
    """A copy of the settings, with these lists in place of a domain's or the project's."""
    draft = copy.copy(values)
    if not domain:
        return draft | lists
    name = next((n for n in values["domains"] if n.casefold() == domain.casefold()), domain)
    draft["domains"] = values["domains"] | {name: values["domains"].get(name, {}) | lists}
    return draft


def stopword_edit(
    setup: Setup, domain: str, add: Collection[str], remove: Collection[str] = ()
) -> dict[str, list[str]]:
    """The word lists after adding and removing these stopwords.

    A domain removes one of the project's stopwords by listing it in `keep_words`.
    """
    own = setup.domains.get(domain.casefold(), {}) if domain else setup.values
    inherited = set(remove).intersection(setup.values["stopwords"]) if domain else set()
    return {
        "stopwords": tidy_words(list({*own.get("stopwords", ()), *add} - set(remove))),
        "keep_words": tidy_words(list({*own.get("keep_words", ()), *inherited} - set(add))),
    }


@dataclass
class WarningChanges:
    replayed: int = 0
    # How many of the proposals get a warning.
    warned_today: int = 0
    warned_by_draft: int = 0
    # Each is a proposal, and the entry that it is warned about.
    added: list[tuple[Text, Text]] = field(default_factory=list)
    removed: list[tuple[Text, Text]] = field(default_factory=list)


def recent_proposals(past: PastLedger) -> list[Text]:
    """Newest first. A decision was a proposal when it was typed; an accepted one counts once."""
    typed = past.view.confirmed("decision") | past.view.having("type", "proposal")
    accepting = past.project.links.filter(kind="accepts").values_list("seq", flat=True)
    typed &= ~past.view.mask_of(np.array(list(accepting), np.int64))
    return past.load(np.flatnonzero(typed)[::-1][:RECENT_PROPOSALS].tolist())


def warning_changes(
    past: PastLedger,
    proposals: list[Text],
    today: Setup,
    draft: Setup,
    progress: CountProgress = unwatched,
) -> WarningChanges:
    """The warnings that the draft adds and removes. Linked entries never warn."""
    exempt = defaultdict(set)
    links = past.project.links.filter(kind__in=_EXEMPTING_LINKS, seq__in=[p.seq for p in proposals])
    for seq, target in links.values_list("seq", "target"):
        exempt[seq].add(target)

    def warned_about(proposal: Text, setup: Setup) -> list[Text]:
        outcome = past.check(
            proposal, past.at(proposal.seq - 1, setup), setup, exempt[proposal.seq]
        )
        return [match.earlier for match in outcome.warnings]

    changes = WarningChanges(replayed=len(proposals))
    for proposal in with_progress(proposals, progress):
        before, after = warned_about(proposal, today), warned_about(proposal, draft)
        changes.warned_today += bool(before)
        changes.warned_by_draft += bool(after)
        changes.added += [(proposal, earlier) for earlier in after if earlier not in before]
        changes.removed += [(proposal, earlier) for earlier in before if earlier not in after]
    return changes


@dataclass
class Backtest:
    """How well the check predicts a ledger's own supersede links."""

    replayed: int = 0
    unlinked: int = 0
    caught: list[tuple[Text, Text]] = field(default_factory=list)
    missed: list[tuple[Text, Text]] = field(default_factory=list)
    warned: list[tuple[Text, Match]] = field(default_factory=list)  # on unlinked decisions
    rewordings: int = 0  # left out: they replace the words, and not the decision

    @property
    def replacements(self) -> int:
        return len(self.caught) + len(self.missed)


def backtest(project: Project, setup: Setup, progress: CountProgress = unwatched) -> Backtest:
    """Checks each of the latest decisions as if it had just been typed, links left out."""
    past, result = PastLedger(project), Backtest()
    decisions = past.load(
        np.flatnonzero(past.view.confirmed("decision"))[-MAX_REPLAYED_DECISIONS:].tolist()
    )
    by_verdict = past.view.having("source", "judgment")
    returns = project.links.filter(kind="reinstates", seq__lte=past.view.head)
    copies = [link for link in returns.order_by("seq") if by_verdict[link.seq]]
    # Undoing a verdict copies what it ended. The copies were never typed, and what ended the
    # originals is no answer. Each copy's key is mapped to those that it had before, oldest first.
    former: dict[str, list[str]] = {}
    for link in copies:
        former[link.source] = [*former.get(link.target, []), link.target]
    undone, skipped = {link.target for link in copies}, {link.seq for link in copies}
    links = project.links.filter(source__in=[text.id for text in decisions if text.id])
    replaces: dict[str, list[str]] = defaultdict(list)
    linked = set()
    for link in links.filter(kind__in=["supersedes", "amends"], seq__lte=past.view.head):
        if link.kind == "supersedes" and (link.target in undone or link.seq in skipped):
            if by_verdict[link.seq]:
                skipped.add(link.seq)
            continue
        source = former.get(link.source, [link.source])[0]
        linked.add(source)
        if link.kind == "supersedes":
            replaces[source] += [*former.get(link.target, []), link.target]
    targets = project.records.holders().filter(key__in=[k for ks in replaces.values() for k in ks])
    positions = dict(targets.order_by("-seq").values_list("key", "seq"))
    accepting = set(links.filter(kind="accepts").values_list("source", flat=True))
    for text in with_progress([each for each in decisions if each.seq not in skipped], progress):
        corpus = past.at(text.seq - 1, setup)
        warnings = past.check(text, corpus, setup).warnings
        known = [positions[key] for key in replaces[text.id] if key in positions]
        replaced = past.load([seq for seq in known if seq < text.seq and corpus.in_force[seq]])
        result.replayed += 1
        # A verdict writes a decision that replaces another by rewording it, or by accepting one.
        reworded = by_verdict[text.seq] and text.id not in accepting
        changed = [old for old in replaced if not (reworded or _says_the_same(text, old, setup))]
        if replaced and not changed:
            result.rewordings += 1
        elif changed:
            hits = [old for old in changed if any(m.earlier.seq == old.seq for m in warnings)]
            (result.caught if hits else result.missed).append((text, (hits or changed)[0]))
        elif text.id not in linked:
            result.unlinked += 1
            result.warned += [(text, match) for match in warnings[:1]]
    return result


def _says_the_same(new: Text, old: Text, setup: Setup) -> bool:
    """Whatever the method, sensitivity and stopwords, so that two backtests can be compared."""
    if (new.what, new.why) == (old.what, old.why):
        return True
    pair = pair_of(new, old, setup.vocabulary(new.domain or old.domain).untuned)
    finding = None if is_long(pair) else rule_evidence(pair, "normal")
    return finding is not None and finding.kind == "duplicate"


def existing_conflicts(
    project: Project, setup: Setup, progress: CountProgress = unwatched
) -> list[tuple[Text, Match]]:
    """Warnings between decisions that are both in force today, and that nobody has linked."""
    past = PastLedger(project)
    in_force = past.view.in_force()
    linked = set(project.links.filter(kind="amends").values_list("source", "target"))
    return [
        (text, match)
        for text in with_progress(
            past.load(np.flatnonzero(in_force)[-MAX_REPLAYED_DECISIONS:].tolist()), progress
        )
        for match in past.check(text, past.at(text.seq - 1, setup), setup).warnings
        if in_force[match.earlier.seq] and (text.id, match.earlier.id) not in linked
    ]
