"""One sweep, from its targets to its conflicts. It only finds and shows."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from django.utils import timezone

from conflicts.engine.check import check
from conflicts.engine.evidence import RuleFinding, pair_of
from conflicts.engine.types import Abandoned
from conflicts.engine_inputs import setup_of
from conflicts.judging.notifications import announce_sweep
from conflicts.judging.recording import Actor
from conflicts.methods import with_fallback
from conflicts.models import Conflict, Sweep
from conflicts.sweeps import second_reader, targets
from conflicts.sweeps.filing import Filer, follow_moved_lines
from conflicts.sweeps.finder import Finder, step
from conflicts.sweeps.findings import BY_VALUE, Clash, Side, clash_of
from conflicts.sweeps.known_list import KnownList, apply_known_list, keep_suppressed
from conflicts.sweeps.parsed_pairs import ParsedPair
from conflicts.sweeps.passages import Passage, Source, passages_of
from conflicts.sweeps.references import Citations, gaps_in, orphans_in
from conflicts.sweeps.sections import Omission
from conflicts.tuning.replay import LATEST, Past
from decisions.documents.metadata import standings
from decisions.jobs.progress import Progress
from decisions.ledger.lock import locked
from decisions.ledger.reinstatements import amended_pairs
from decisions.models import Project, Webhook
from decisions.notifications.webhooks.outbox import unannounced

# The model often sees one clash in several neighbours, so a second one must be this likely.
_REPEATS_FROM = 0.75

_NAMES_LISTED = 10
MOST_WORTH_A_LOOK = 5
_WORTH_A_LOOK_FROM = 0.1
_DOCUMENTS_LEFT_OUT = {
    "superseded": "Documents that are superseded",
    "not_compared": "Templates, progress notes and conflict reports",
}

_BEAT_SECONDS = 1
# How far along a sweep is, in percent, as each step ends or starts.
_READ, _COMPARED, _CHECKED, _ASKING, _FILING = 10, 80, 92, 95, 98
MOST_NEW = 1000


# -- Conflicts between decisions in force. The check finds them, as if each had just been typed.


def clashes_between_entries(
    project: Project, passages: Sequence[Passage], finder: Finder, report: Progress
) -> Iterator[Clash]:
    """For the latest ones, newest first. Older ones are compared as a document's statements are."""
    places = {p.source.seq: p for p in passages if p.source.seq and p.source.is_target}
    past, amended, setup = Past(project), amended_pairs(project), finder.setup
    latest = past.load(sorted(places, reverse=True)[:LATEST])
    for number, text in enumerate(latest):
        report(number / len(latest))
        corpus = past.at(text.seq - 1, setup)
        if corpus.readers and finder.models:
            corpus.readers = corpus.readers._replace(models=finder.models)
        try:
            warnings = check(text, corpus, setup).warnings
        except Abandoned:
            corpus.readers, finder.entries_unread = None, finder.entries_unread + 1
            warnings = check(text, corpus, setup).warnings
        for match in warnings:
            earlier = match.earlier
            if earlier.seq in places and (text.id, earlier.id) not in amended:
                spans = match.proposal_spans, match.earlier_spans
                pair = pair_of(text, earlier, setup.vocabulary(text.domain or earlier.domain))
                finding = RuleFinding(match.rule or "", match.kind, 0, match.reason, *spans)
                both = ParsedPair(pair, [places[earlier.seq]], [places[text.seq]], 0, finding)
                both.raised_by = match.basis
                yield clash_of(both)._replace(severity=match.severity or "low")
    if finder.models:
        finder.models.save()


# -- Makes one matter of the findings that rest on one statement.


def clashes_among(findings: Sequence[ParsedPair]) -> Iterator[Clash]:
    """Give the likeliest first. A repeat is worded so that it is filed with the first."""
    first_at: dict[object, tuple[Clash, int]] = {}
    for both in findings:
        clash = clash_of(both)
        known = [
            (at, first_at[p]) for at, p in enumerate(map(_point, both.places)) if p in first_at
        ]
        if known and both.chance < _REPEATS_FROM:
            continue
        if known and (both.chance < 1 or known[0][1][0].kind == clash.kind):
            at, (first, its_side) = known[0]
            clash = _joined(clash, at, first, its_side)
        for at, side in enumerate(clash.sides):
            for place in side.places:
                first_at.setdefault(_point(place), (clash, at))
        yield clash


def _point(place: Passage) -> object:
    """A sentence that is read with the one before it makes the same point as that one."""
    return place.source, place.heading, place.text.partition(". ")[0].rstrip(".")


def _joined(clash: Clash, shared: int, first: Clash, shared_there: int) -> Clash:
    sides = list(clash.sides)
    sides[shared] = sides[shared]._replace(key=first.sides[shared_there].key)
    if not (clash.kind == first.kind and clash.kind in BY_VALUE):  # else it may be a third value
        sides[1 - shared] = sides[1 - shared]._replace(key=first.sides[1 - shared_there].key)
    return clash._replace(kind=first.kind, concepts=first.concepts, sides=sides)


# -- What a sweep compared, what it left out and why, and the pairs that it nearly reported.


def compared(sources: Collection[Source], finder: Finder) -> dict[str, int]:
    comparison = finder.comparison
    return {
        "documents": sum(not source.seq for source in sources),
        "decisions": sum(bool(source.seq) for source in sources),
        "statements": sum(len(saying.places) for saying in comparison.pairer.sayings),
        "pairs": len(comparison.compared),
        "pairs_read": comparison.read,
        "pairs_unread": comparison.unread,
    }


def left_out(sources: Collection[Source], standings: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    def item(reason: str, count: int, names: list[str]) -> Iterator[dict[str, Any]]:
        if count:
            yield {"reason": reason, "count": count, "documents": sorted(names)[:_NAMES_LISTED]}

    for standing, reason in _DOCUMENTS_LEFT_OUT.items():
        paths = [path for path, own in standings.items() if own == standing]
        yield from item(reason, len(paths), paths)
    others = [source.name for source in sources if not source.is_target and not source.seq]
    reason = "Documents that had not changed or were not named, and so met only those that were"
    yield from item(reason, len(others), others)
    tagged = [source.name for source in sources if source.needs_same_tags and source.tags]
    yield from item("Tagged documents, kept from those with other tags", len(tagged), tagged)
    omitted = Counter[tuple[Omission, str]]()
    for source in (each for each in sources if each.is_target):
        omitted.update({(why, source.name): n for why, n in source.left_out.items() if n})
    for why in Omission:
        own = {name: count for (each, name), count in omitted.items() if each is why}
        yield from item(f"Passages that {why.value}", sum(own.values()), list(own))


def close_pairs(finder: Finder, found: Collection[Clash]) -> Iterator[ParsedPair]:
    """The likeliest first, and each statement once."""
    shown = {place for clash in found for side in clash.sides for place in side.places}
    for both in finder.comparison.passed():
        if both.chance >= _WORTH_A_LOOK_FROM and shown.isdisjoint(both.places):
            shown.update(both.places)
            yield both


def quoted(place: Passage) -> dict[str, Any]:
    (line, quote), source = place.quote(), place.source
    return {
        "source": source.name if source.seq else f"{source.name}:{line}",
        "path": None if source.seq else source.name,
        "line": None if source.seq else line,
        "seq": source.seq,
        "quote": quote,
    }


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
        close = (b for b in close_pairs(finder, found) if not known.covers(clash_of(b)))
        return {
            "method": finder.method,
            "lacked_models": finder.lacks_models,
            "notices": list(finder.shortfalls()),
            "compared": compared(self._sources if self.sweep.targets else (), finder),
            "left_out": list(left_out(self._sources, self.standings)),
            "worth_a_look": [
                [quoted(place) for place in both.places]
                for both in islice(close, MOST_WORTH_A_LOOK)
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
