"""Runs one sweep: compares its targets, opens conflicts and records what it covered."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from django.utils import timezone

from conflicts.engine.evidence import RuleFinding, pair_of
from conflicts.engine.types import Abandoned
from conflicts.engine_inputs import setup_of
from conflicts.judging.notifications import announce_sweep
from conflicts.judging.recording import Actor
from conflicts.methods import with_fallback
from conflicts.models import Conflict, Sweep
from conflicts.sweeps import second_reader, targets
from conflicts.sweeps.filing import Filer
from conflicts.sweeps.finder import Finder, progress_range
from conflicts.sweeps.findings import Side, SweepClash, clash_of, clashes_among
from conflicts.sweeps.known_list import KnownList, apply_known_list, store_suppressed
from conflicts.sweeps.parsed_pairs import ParsedPair
from conflicts.sweeps.passages import Passage, Source, passages_of
from conflicts.sweeps.references import Citations, gaps_in, orphans_in
from conflicts.sweeps.section_reader import SectionReader, as_clashes
from conflicts.sweeps.sections import Omission
from conflicts.tuning.replay import MAX_REPLAYED_DECISIONS, PastLedger
from decisions.documents.metadata import comparison_statuses
from decisions.jobs.progress import Progress
from decisions.ledger.identity import amended_pairs
from decisions.ledger.lock import locked
from decisions.models import Project, Webhook
from decisions.notifications.webhooks.outbox import unannounced

_NAMES_LISTED = 10
_MOST_UNSURE, _MOST_NEAR_MISSES = 100, 5  # shown as worth a look
_WORTH_A_LOOK_FROM = 0.1
_DOCUMENTS_LEFT_OUT = {
    "superseded": "Documents that are superseded",
    "not_compared": "Templates, progress notes and conflict reports",
}

_HEARTBEAT_SECONDS = 1
# How far along a sweep is, in percent, as each step ends or starts.
_READ, _COMPARED, _CHECKED, _ASKING, _FILING = 10, 70, 80, 95, 98
MOST_NEW = 1000


def _clashes_between_entries(
    project: Project, passages: Sequence[Passage], finder: Finder, report: Progress
) -> Iterator[SweepClash]:
    """Runs the check on the latest decisions, as if each had just been typed.

    Older decisions are compared in the same way as a document's statements.
    """
    places = {p.source.seq: p for p in passages if p.source.seq and p.source.meets_decisions}
    past, amended, setup = PastLedger(project), amended_pairs(project), finder.setup
    latest = past.load(sorted(places, reverse=True)[:MAX_REPLAYED_DECISIONS])
    for number, text in enumerate(latest):
        report(number / len(latest))
        corpus = past.at(text.seq - 1, setup)
        if corpus.readers and finder.models:
            corpus.readers = corpus.readers._replace(models=finder.models)
        try:
            warnings = past.check(text, corpus, setup).warnings
        except Abandoned:
            corpus.readers, finder.entries_unread = None, finder.entries_unread + 1
            warnings = past.check(text, corpus, setup).warnings
        for match in warnings:
            earlier = match.earlier
            if earlier.seq in places and (text.id, earlier.id) not in amended:
                spans = match.proposal_spans, match.earlier_spans
                pair = pair_of(text, earlier, setup.vocabulary(text.domain or earlier.domain))
                finding = RuleFinding(match.rule or "", match.kind, 0, match.reason, *spans)
                parsed = ParsedPair(pair, [places[earlier.seq]], [places[text.seq]], 0, finding)
                parsed.raised_by = "meaning" if match.basis == "meaning" else "rule"
                parsed.linked_words = tuple(match.matched_on)
                yield clash_of(parsed)._replace(severity=match.severity or "low")
    if finder.models:
        finder.models.save()


def compared(sources: Collection[Source], finder: Finder) -> dict[str, int]:
    comparison = finder.comparison
    return {
        "documents": sum(not source.seq for source in sources),
        "decisions": sum(bool(source.seq) for source in sources),
        "statements": sum(len(wording.places) for wording in comparison.pairer.wordings),
        "pairs": len(comparison.compared),
        "pairs_read": comparison.read,
        "pairs_unread": comparison.unread,
    }


def left_out(sources: Collection[Source], standings: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    def item(reason: str, count: int, names: list[str]) -> Iterator[dict[str, Any]]:
        if count:
            yield {"reason": reason, "count": count, "documents": sorted(names)[:_NAMES_LISTED]}

    for status, reason in _DOCUMENTS_LEFT_OUT.items():
        paths = [path for path, own in standings.items() if own == status]
        yield from item(reason, len(paths), paths)
    others = [source.name for source in sources if not source.is_target and not source.seq]
    reason = "Documents that had not changed or were not named, and so met only what was"
    yield from item(reason, len(others), others)
    tagged = [source.name for source in sources if source.needs_same_tags and source.tags]
    yield from item("Tagged documents, kept from those with other tags", len(tagged), tagged)
    omitted = Counter[tuple[Omission, str]]()
    for source in (each for each in sources if each.is_target):
        omitted.update({(why, source.name): n for why, n in source.left_out.items() if n})
    for why in Omission:
        own = {name: count for (each, name), count in omitted.items() if each is why}
        yield from item(f"Passages that {why.value}", sum(own.values()), list(own))


def _unsure(finder: Finder) -> list[ParsedPair]:
    return [parsed for parsed in finder.comparison.findings() if not parsed.is_sure]


def _near_misses(finder: Finder, found: Collection[SweepClash]) -> Iterator[ParsedPair]:
    """Pairs that were almost reported: the likeliest first, and each statement once."""
    shown = {place for clash in found for side in clash.sides for place in side.places}
    shown.update(place for parsed in finder.comparison.findings() for place in parsed.places)
    for parsed in finder.comparison.passed():
        if parsed.chance >= _WORTH_A_LOOK_FROM and shown.isdisjoint(parsed.places):
            shown.update(parsed.places)
            yield parsed


def _quote_as_json(place: Passage) -> dict[str, Any]:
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
        self._report = report or self._heartbeat
        self.sweep, self.project = sweep, sweep.project
        self.setup = setup_of(self.project)
        self.documents = list(self.project.documents.select_related("current"))
        self.standings = comparison_statuses(self.documents)
        self._last_heartbeat = time.monotonic()
        self._sources: set[Source] = set()
        self._target_texts: list[tuple[Source, str]] = []
        self._reader = SectionReader(self.project)

    def run(self) -> None:
        """All findings are filed in one transaction, so an interrupted sweep leaves nothing."""
        sweep, passages = self.sweep, self._passages()
        sweep.targets = len({passage.source for passage in passages if passage.source.is_target})

        def compare() -> tuple[Finder, list[SweepClash]]:
            has_pairs = sweep.targets and any(each.meets_decisions for each in self._sources)
            finder = Finder(self.project, passages if has_pairs else [])
            return finder, list(self._by_engine(passages, finder))

        finder, clashes = with_fallback(compare)
        clashes += self._from_sections(passages, finder)
        clashes += self._broken_references(passages, finder)
        found = [(clash, Conflict.Origin.SWEEP) for clash in clashes]
        found += [(clash, Conflict.Origin.MODEL) for clash in self._by_second_reader(finder)]
        sweep.coverage = self._coverage(finder, [clash for clash, _ in found])
        known = KnownList(self.project, self.documents, self.setup)
        unknown = [(clash, origin) for clash, origin in found if not known.covers(clash)]
        self._report(_FILING, "Recording what it found.")
        with locked(self.project):
            if Sweep.objects.filter(pk=sweep.pk, status=Sweep.Status.DONE).exists():
                sweep.refresh_from_db()  # this run was presumed dead, and a retry has finished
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
            filer.finish()
            announce_sweep(self.project, filer.opened)
            store_suppressed(self.project, [clash for clash, _ in found if known.covers(clash)])
            apply_known_list(self.project)
            sweep.found, sweep.seen_again = filer.opened, sorted(filer.seen_again)
            sweep.suppressed = len(found) - len(unknown)
            sweep.status, sweep.percent = Sweep.Status.DONE, 100
            sweep.save()

    def _heartbeat(self, percent: float, detail: str) -> None:
        """A sweep that runs without a job records its heartbeat in its own row."""
        if time.monotonic() - self._last_heartbeat > _HEARTBEAT_SECONDS:
            self._last_heartbeat = time.monotonic()
            Sweep.objects.filter(pk=self.sweep.pk).update(percent=percent, beat_at=timezone.now())

    def _passages(self) -> list[Passage]:
        named = targets.named_documents(self.documents, self.sweep.paths)
        since = targets.cutoff(self.sweep.since, self.sweep.started_at)
        entries = targets.changed_entries(self.project, since) if since and not named else set()
        passages = list(targets.ledger_passages(self.project, since is None and not named, entries))
        for number, document in enumerate(self.documents):
            if self.standings[document.path] == "live" and document.current:
                changed = since is None or document.current.changed_at >= since
                is_target = document.path in named if named else changed
                source = targets.source_of(document, is_target, self.project)
                source.needs_same_tags = self.sweep.same_tags
                self._sources.add(source)
                if is_target:
                    self._target_texts.append((source, document.current.text))
                passages += passages_of(source, document.current.text)
            self._report(_READ * number / len(self.documents), "Reading the documents.")
        self._sources.update(passage.source for passage in passages)
        return passages

    def _by_engine(self, passages: Sequence[Passage], finder: Finder) -> Iterator[SweepClash]:
        def comparing(percent: float, detail: str) -> None:
            self._report(_READ + (_COMPARED - _READ) * percent / 100, detail)

        finder.run(comparing, harmless_too=bool(second_reader.pair_limit()))
        checking = progress_range(self._report, _COMPARED, _CHECKED, "Comparing the decisions.")
        yield from _clashes_between_entries(self.project, passages, finder, checking)

    def _broken_references(
        self, passages: Sequence[Passage], finder: Finder
    ) -> Iterator[SweepClash]:
        lexicon = self.setup.vocabulary().lexicon
        citations = Citations(self.project, self.documents, passages)
        for passage in (
            each for each in passages if each.source.is_target and each.source.meets_decisions
        ):
            self._report(_ASKING, "Checking references.")
            yield from orphans_in(passage, citations, self.standings)
            if lexicon.english:
                yield from gaps_in(passage, finder.comparison.pairer, citations, lexicon)

    def _from_sections(self, passages: Sequence[Passage], finder: Finder) -> Iterator[SweepClash]:
        """The comparison's findings, revised by the language model if the project uses it."""
        asking = progress_range(self._report, _CHECKED, _ASKING, "Asking the language model.")
        self._reader.run(self._unread_first(), asking)
        local, by_model = self._reader.merge([f for f in finder.comparison.findings() if f.is_sure])
        yield from clashes_among(local)
        yield from as_clashes(self.project, by_model, passages)

    def _unread_first(self) -> list[tuple[Source, str]]:
        """A new decision outdates every stored reply, so documents take turns at the budget."""
        past = self.project.sweeps.filter(coverage__has_key="unread_documents")
        last = past.order_by("-pk").first()
        places = {n: at for at, n in enumerate(last.coverage["unread_documents"] if last else ())}
        return sorted(self._target_texts, key=lambda each: places.get(each[0].name, len(places)))

    def _coverage(self, finder: Finder, found: list[SweepClash]) -> dict[str, Any]:
        known = KnownList(self.project, self.documents, self.setup)
        reader, filer = self._reader, Filer(self.project, Actor.now(None))
        reported = {frozenset(side.places[0] for side in clash.sides) for clash in found}

        def is_news(parsed: ParsedPair) -> bool:
            if reader.has_read(parsed) or frozenset(parsed.places) in reported:
                return False
            clash = clash_of(parsed)
            return not (known.covers(clash) or filer.same_quotes(clash))

        unsure = list(filter(is_news, _unsure(finder)))
        close = islice(filter(is_news, _near_misses(finder, found)), _MOST_NEAR_MISSES)
        notices = [*reader.notices(), *finder.notices()]
        if len(unsure) > _MOST_UNSURE:
            notices.append(
                f"Of {len(unsure):,} pairs that may clash, the likeliest {_MOST_UNSURE} are shown. "
                "Sweep fewer documents to see the others."
            )
        sections = {"sections_read": reader.read, "sections_unread": reader.unread.total()}
        return {
            "method": "language_model" if reader.read else finder.method,
            "local_method": finder.method,
            **({"unread_documents": list(reader.unread)} if reader.unread else {}),
            "lacked_models": finder.lacks_models or bool(reader.unread),
            "notices": notices,
            "new_decisions": sum(s.is_target and not s.meets_decisions for s in self._sources),
            "compared": compared(self._sources if self.sweep.targets else (), finder)
            | (sections if reader.read or reader.unread else {}),
            "left_out": list(left_out(self._sources, self.standings)),
            "worth_a_look": [
                [_quote_as_json(place) for place in parsed.places]
                for parsed in [*unsure[:_MOST_UNSURE], *close]
            ],
        }

    def _by_second_reader(self, finder: Finder) -> Iterator[SweepClash]:
        unfiled = chain(_unsure(finder), finder.comparison.passed())
        unread = (each for each in unfiled if not self._reader.has_read(each))
        passed = list(islice(unread, second_reader.pair_limit()))
        if not passed:
            return
        opinions, problems = second_reader.ask(
            self.sweep.project,
            [(parsed.places[0].raw, parsed.places[1].raw) for parsed in passed],
            lambda: self._report(_ASKING, "Asking the second reader."),
        )
        self.sweep.problems += problems
        for opinion in opinions:
            parsed, quotes = passed[opinion.index], (opinion.quote_a, opinion.quote_b)
            sides = [
                Side(quote.casefold(), quote, [place])
                for quote, place in zip(quotes, parsed.places, strict=True)
            ]
            yield SweepClash(opinion.kind, "low", sides, *clash_of(parsed)[3:])
