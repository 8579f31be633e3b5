"""One sweep, from its targets to its conflicts. It only finds and shows."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from django.utils import timezone

from conflicts.judging.announcing import announce_sweep
from conflicts.judging.recording import Actor
from conflicts.methods import with_fallback
from conflicts.models import Conflict, Sweep
from conflicts.setups import setup_of
from conflicts.sweeping import coverage, second_reader, targets
from conflicts.sweeping.between_entries import clashes_between_entries
from conflicts.sweeping.clashes import Clash, Side, clash_of
from conflicts.sweeping.filing import Filer, follow_moved_lines
from conflicts.sweeping.finding import Finder, step
from conflicts.sweeping.gaps import gaps_in
from conflicts.sweeping.known import KnownList
from conflicts.sweeping.marking import apply_known_list
from conflicts.sweeping.merging import clashes_among
from conflicts.sweeping.passages import Passage, Source, passages_of
from conflicts.sweeping.references import Citations, orphans_in
from conflicts.sweeping.suppressed import keep_suppressed
from decisions.documents.standing import standings
from decisions.ledger.lock import locked
from decisions.models import Webhook
from decisions.webhooks.outbox import unannounced

_BEAT_SECONDS = 1
# How far along a sweep is, in percent, as each step ends or starts.
_READ, _COMPARED, _CHECKED, _ASKING, _FILING = 10, 80, 92, 95, 98
MOST_NEW = 1000


class Sweeper:
    """`report` takes a percent and what is under way, and may raise to stop the sweep."""

    def __init__(self, sweep: Sweep, report: Callable[[float, str], None] | None = None) -> None:
        self._report = report or self._beat
        self.sweep, self.project = sweep, sweep.project
        self.setup = setup_of(self.project)
        self.documents = list(self.project.documents.select_related("current"))
        self.standings = standings(self.documents)
        self._last_beat = time.monotonic()
        self._sources: set[Source] = set()

    def run(self) -> None:
        """All findings are filed in one transaction, so an interrupted sweep leaves nothing."""
        sweep, passages = self.sweep, self._passages()
        sweep.targets = len({passage.source for passage in passages if passage.source.is_target})

        def compare() -> tuple[Finder, list[Clash]]:
            finder = Finder(self.project, passages if sweep.targets else [])
            return finder, list(self._by_engine(passages, finder))

        finder, clashes = with_fallback(compare)
        found = [(clash, Conflict.Origin.SWEEP) for clash in clashes]
        found += [(clash, Conflict.Origin.MODEL) for clash in self._by_second_reader(finder)]
        sweep.coverage = self._coverage(finder, [clash for clash, _ in found])
        known = KnownList(self.project, self.documents, self.setup)
        unknown = [(clash, origin) for clash, origin in found if not known.covers(clash)]
        self._report(_FILING, "Recording what it found.")
        with locked(self.project):
            if Sweep.objects.filter(pk=sweep.pk, status=Sweep.Status.DONE).exists():
                sweep.refresh_from_db()  # this run was taken for dead, and another has finished
                return
            filer = Filer(self.project, Actor.now(None))
            with unannounced(Webhook.Format.SLACK):
                for clash, origin in unknown:
                    if len(filer.opened) == MOST_NEW:
                        sweep.problems.append(
                            f"It stopped at {MOST_NEW:,} new conflicts: sweep again for more."
                        )
                        break
                    filer.file(clash, origin)
            announce_sweep(self.project, filer.opened)
            follow_moved_lines(self.project)
            keep_suppressed(self.project, [clash for clash, _ in found if known.covers(clash)])
            apply_known_list(self.project)
            sweep.found, sweep.seen_again = filer.opened, sorted(filer.seen_again)
            sweep.suppressed = len(found) - len(unknown)
            sweep.status, sweep.percent = Sweep.Status.DONE, 100
            sweep.save()

    def _beat(self, percent: float, detail: str) -> None:
        """Without a job, the sweep's own row shows that it is alive."""
        if time.monotonic() - self._last_beat > _BEAT_SECONDS:
            self._last_beat = time.monotonic()
            Sweep.objects.filter(pk=self.sweep.pk).update(percent=percent, beat_at=timezone.now())

    def _passages(self) -> list[Passage]:
        named = targets.named_documents(self.documents, self.sweep.paths)
        since = targets.cutoff(self.sweep.since, self.sweep.started_at)
        passages = list(targets.ledger_passages(self.project, since is None and not named))
        for number, document in enumerate(self.documents):
            if self.standings[document.path] == "live" and document.current:
                changed = since is None or document.current.changed_at >= since
                is_target = document.path in named if named else changed
                source = targets.source_of(document, is_target, self.project)
                source.needs_same_tags = self.sweep.same_tags
                self._sources.add(source)
                passages += passages_of(source, document.current.text)
            self._report(_READ * number / len(self.documents), "Reading the documents.")
        self._sources.update(passage.source for passage in passages)
        return passages

    def _by_engine(self, passages: Sequence[Passage], finder: Finder) -> Iterator[Clash]:
        def comparing(percent: float, detail: str) -> None:
            self._report(_READ + (_COMPARED - _READ) * percent / 100, detail)

        finder.run(comparing, harmless_too=bool(second_reader.pair_limit()))
        checking = step(self._report, _COMPARED, _CHECKED, "Comparing the decisions.")
        yield from clashes_between_entries(self.project, passages, finder, checking)
        yield from clashes_among(finder.comparison.findings())
        lexicon = self.setup.vocabulary().lexicon
        citations = Citations(self.project, self.documents, passages)
        for passage in (each for each in passages if each.source.is_target):
            self._report(_CHECKED, "Checking references.")
            yield from orphans_in(passage, citations, self.standings)
            if lexicon.english:
                yield from gaps_in(passage, finder.comparison.pairer, citations, lexicon)

    def _coverage(self, finder: Finder, found: list[Clash]) -> dict[str, Any]:
        known = KnownList(self.project, self.documents, self.setup)
        close = (b for b in coverage.close_pairs(finder, found) if not known.covers(clash_of(b)))
        return {
            "method": finder.method,
            "lacked_models": finder.lacks_models,
            "notices": list(finder.shortfalls()),
            "compared": coverage.compared(self._sources if self.sweep.targets else (), finder),
            "left_out": list(coverage.left_out(self._sources, self.standings)),
            "worth_a_look": [
                [coverage.quoted(place) for place in both.places]
                for both in islice(close, coverage.MOST_WORTH_A_LOOK)
            ],
        }

    def _by_second_reader(self, finder: Finder) -> Iterator[Clash]:
        passed = list(islice(finder.comparison.passed(), second_reader.pair_limit()))
        if not passed:
            return
        opinions, problems = second_reader.ask(
            [(both.places[0].raw, both.places[1].raw) for both in passed],
            lambda: self._report(_ASKING, "Asking the second reader."),
        )
        self.sweep.problems += problems
        for opinion in opinions:
            both, quotes = passed[opinion.index], (opinion.quote_a, opinion.quote_b)
            sides = [
                Side(quote.casefold(), quote, [place])
                for quote, place in zip(quotes, both.places, strict=True)
            ]
            yield Clash(opinion.kind, "low", sides, *clash_of(both)[3:])
