"""Runs a comparison on a project within a budget of model calls, and caches their output."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from django.db import OperationalError
from django.utils import timezone
from numpy.typing import NDArray

from conflicts.engine.evidence import severity_of
from conflicts.engine.types import Abandoned
from conflicts.engine_inputs import setup_of
from conflicts.methods import method_for, with_fallback
from conflicts.models import KeptAnswer
from conflicts.sweeps.comparison import Comparison
from conflicts.sweeps.findings import reason_shown
from conflicts.sweeps.pairing import with_heading
from conflicts.sweeps.passages import Passage, Source, passages_of
from conflicts.sweeps.section_reader import SEVERITY, SectionReader
from conflicts.sweeps.targets import ledger_passages
from decisions.documents.metadata import parse_metadata
from decisions.jobs.progress import Progress, unwatched
from decisions.ledger.identity import amended_pairs
from decisions.ledger.lookup import batches
from decisions.ml.catalogue import EMBEDDER_VERSION, INFERENCE_VERSION
from decisions.ml.language_model import is_chosen
from decisions.ml.status import site_models
from decisions.models import Project
from decisions.search.index_cache import ledger_view
from decisions.search.tokens import models_read
from decisions.search.vector_store import store_missing_vectors, vectors_of
from decisions.search.vectors import Vector, Views

_SAVE_BATCH_SIZE = 50
_CACHE_LIFETIME = timedelta(days=60)

StepProgress = Callable[[float, str], None]  # takes a percent, and what is under way
# The budget of uncached pairs: this many per target or one per statement, up to the maximum.
READ_PER_TARGET, MAX_READS = 150, 3000
MOST_NEW_VECTORS = 20_000
_WORDS_DONE, _VECTORS_DONE = 10, 30  # percent, with the models


def _key(version: str, *texts: str) -> str:
    return sha256(json.dumps([version, *texts]).encode()).hexdigest()


class CachedModels:
    """The site's models, with a database cache so that only new texts cost time.

    Raises `Abandoned` after `max_reads` uncached pairs. Call `save` at the end.
    """

    def __init__(self, project: Project, max_reads: int) -> None:
        self._project, self._models = project, site_models()
        self.max_reads, self.newly_read = max_reads, 0
        self.word_vectors = self._models.word_vectors
        self._vectors: dict[str, bytes] = {}
        self._unsaved: dict[str, KeptAnswer] = {}
        self._used: set[str] = set()

    def load_vectors(self, texts: Iterable[str]) -> set[str]:
        """Fetches many at once, and returns the texts that have none yet."""
        wanted = {_key(EMBEDDER_VERSION, text): text for text in texts}
        for keys in batches(list(wanted)):
            rows = self._project.kept_answers.filter(key__in=keys).values_list("key", "values")
            self._vectors |= {key: bytes(values) for key, values in rows}
        return {text for key, text in wanted.items() if key not in self._vectors}

    def vector(self, text: str) -> Vector:
        key = _key(EMBEDDER_VERSION, text)
        self._used.add(key)
        if key not in self._vectors:
            self._vectors[key] = self._cached(
                key, EMBEDDER_VERSION, lambda: self._models.vector(text)
            )
        return np.frombuffer(self._vectors[key], np.int8)

    def states(self, premise: str, hypothesis: str) -> NDArray[np.float16]:
        def read() -> NDArray[np.float16]:
            if self.newly_read >= self.max_reads:
                raise Abandoned
            self.newly_read += 1
            return self._models.states(premise, hypothesis)

        key = _key(INFERENCE_VERSION, premise, hypothesis)
        self._used.add(key)
        return np.frombuffer(self._cached(key, INFERENCE_VERSION, read), np.float16)

    def vectors(self, texts: tuple[str, ...]) -> Views:
        return np.stack([self.vector(text) for text in texts])

    def states_of(self, pairs: tuple[tuple[str, str], ...]) -> NDArray[np.float16]:
        return np.stack([self.states(*pair) for pair in pairs])

    def _cached(self, key: str, version: str, compute: Callable[[], NDArray[Any]]) -> bytes:
        if row := self._unsaved.get(key) or self._project.kept_answers.filter(key=key).first():
            return bytes(row.values)
        values = compute().tobytes()
        self._unsaved[key] = KeptAnswer(
            project=self._project, key=key, model_version=version, values=values
        )
        if len(self._unsaved) % _SAVE_BATCH_SIZE == 0:
            self._store()
        return values

    def _store(self) -> None:
        with suppress(OperationalError):  # SQLite is busy: these go with the next ones
            KeptAnswer.objects.bulk_create(self._unsaved.values(), ignore_conflicts=True)
            self._unsaved.clear()

    def save(self) -> None:
        self._store()
        now = timezone.now()
        ageing = self._project.kept_answers.filter(used_at__lt=now - _CACHE_LIFETIME / 4)
        with suppress(OperationalError):
            for keys in batches(
                list(self._used.intersection(ageing.values_list("key", flat=True)))
            ):
                ageing.filter(key__in=keys).update(used_at=now)


def clear_model_cache() -> None:
    current = KeptAnswer.objects.filter(
        model_version__in=(EMBEDDER_VERSION, INFERENCE_VERSION),
        used_at__gte=timezone.now() - _CACHE_LIFETIME,
    )
    unused = KeptAnswer.objects.exclude(pk__in=current).values_list("pk", flat=True)
    for keys in batches(list(unused)):
        KeptAnswer.objects.filter(pk__in=keys).delete()


def progress_range(progress: StepProgress, start: float, end: float, detail: str) -> Progress:
    """Maps one step's progress, from 0 to 1, onto a range of the overall percentage."""
    return lambda done: progress(start + (end - start) * done, detail)


class Finder:
    """Compares passages by the project's method.

    It runs the models, so call it outside any lock and inside `with_fallback`.
    """

    def __init__(
        self, project: Project, passages: Sequence[Passage], *, within_documents: bool = True
    ) -> None:
        self._project, self.setup = project, setup_of(project)
        exempt = amended_pairs(project)
        if not within_documents:
            exempt |= {(each.source.name, each.source.name) for each in passages}
        self.comparison = Comparison(passages, self.setup, exempt)
        method, self._notice, self.lacks_models = method_for(project)
        self.method = "meaning" if method == "meaning" else "ranked"
        sources = [passage.source for passage in passages if passage.source.is_target]
        budget = min(MAX_READS, max(READ_PER_TARGET * len(set(sources)), len(sources)))
        self.models = CachedModels(project, budget) if method == "meaning" else None
        # How many are compared by their words alone, by cause.
        self.not_english = self.without_vector = self.entries_unread = 0

    def run(self, progress: StepProgress, *, harmless_too: bool = False) -> None:
        by_words = progress_range(
            progress, 0, _WORDS_DONE if self.models else 100, "Comparing statements."
        )
        self.comparison.by_words(by_words, harmless_too=harmless_too)
        if not self.models:
            return
        try:
            report = progress_range(
                progress, _WORDS_DONE, _VECTORS_DONE, "Finding what is about what."
            )
            vectors = self._vectors(self.models, report)
            report = progress_range(progress, _VECTORS_DONE, 100, "Reading the closest pairs.")
            self.comparison.by_meaning(vectors, self.models, report)
        finally:
            self.models.save()

    def notices(self) -> Iterator[str]:
        """A sentence for each way in which the run fell short of the project's method."""
        read, unread = self.comparison.read, self.comparison.unread
        if self._notice:
            yield self._notice
        if unread:
            yield (
                f"The model read the likeliest {read:,} of {read + unread:,} close pairs. "
                "Run this again, and it goes on from there."
            )
        for count, which in (
            (self.not_english, "Statements that are not in English"),
            (self.without_vector, "Statements that wait for the next run"),
            (self.entries_unread, "Decisions that wait for the next run"),
        ):
            if count:
                yield f"{which} ({count:,}) were compared by their wording alone."

    def _vectors(self, models: CachedModels, report: Progress) -> list[Vector | None]:
        store_missing_vectors(self._project, lambda done, total: report(0))
        view = ledger_view(self._project)
        of_entries = vectors_of(self._project, view, view.in_force())[0]
        pairer = self.comparison.pairer
        places = [wording.places[0] for wording in pairer.wordings]
        texts = (text for p in places if not p.source.seq for text in (p.text, p.heading))
        uncached, made = models.load_vectors(filter(None, texts)), 0
        vectors: list[Vector | None] = [None] * len(places)
        targets_first = sorted(range(len(places)), key=lambda at: not pairer.targets[at])
        for number, at in enumerate(targets_first):
            report(number / len(places))
            place = places[at]
            if not models_read(self.setup.language, place.text):
                self.not_english += 1
            elif place.source.seq:
                vectors[at] = of_entries.get(place.source.seq)
            elif place.text in uncached and made >= MOST_NEW_VECTORS:
                self.without_vector += 1
            else:
                made += place.text in uncached
                own = models.vector(place.text)
                vectors[at] = (
                    with_heading(own, models.vector(place.heading)) if place.heading else own
                )
        return vectors


class DocumentFinding(NamedTuple):
    line: int  # of the text, from 1
    quote: str  # word for word, and within that line
    seq: int  # of the decision that it contradicts
    kind: str
    reason: str
    severity: str
    phrase: str  # the words that matter, if the quote holds them


class DocumentFindings(list[DocumentFinding]):
    """In the order of the text."""

    method = "ranked"  # the one that really ran
    notice = ""  # what was not compared as the project asks, and why
    statements = decisions = 0  # how many were compared
    sections = 0  # how many the language model read


def findings_in(
    project: Project, name: str, text: str, progress: Progress = unwatched
) -> DocumentFindings:
    """Compares an unsaved text with the decisions in force, and opens no conflict.

    It runs the models, so call it outside any lock.
    """
    source = Source(name, True, domain=project.domain_of("", parse_metadata(name, text)["tags"]))
    entries = list(ledger_passages(project, are_targets=False))
    own = [each for each in passages_of(source, text) if each.stands_alone]

    reader, local_share = SectionReader(project), 0.5 if is_chosen(project) else 1

    def compare() -> Finder:
        finder = Finder(project, [*entries, *own] if entries else [], within_documents=False)
        finder.run(lambda percent, detail: progress(local_share * percent / 100))
        return finder

    finder = with_fallback(compare)
    reader.run([(source, text)], lambda done: progress(local_share + (1 - local_share) * done))
    local, by_model = reader.merge(finder.comparison.findings())
    found = {
        (each.line.number, each.decision.seq): DocumentFinding(
            each.line.number, each.quote, each.decision.seq, each.kind, each.reason, SEVERITY, ""
        )
        for each in by_model
    }
    for parsed in local:
        if not (finding := parsed.finding):
            continue
        sides = [
            (parsed.new_places, parsed.pair.new.text, finding.new_spans),
            (parsed.old_places, parsed.pair.old.text, finding.old_spans),
        ]
        for (places, statement, spans), (others, _, _) in (sides, sides[::-1]):
            phrase = statement[slice(*spans[0])] if spans else ""
            for place in (each for each in places if not each.source.seq):
                line, quote = place.quote(phrase)
                reason = reason_shown(finding.kind, finding.reason, [place, *others])
                about = finding.kind, reason, severity_of(finding)
                for seq in filter(None, (other.source.seq for other in others)):
                    marked = phrase if phrase in quote else ""
                    found.setdefault((line, seq), DocumentFinding(line, quote, seq, *about, marked))
    findings = DocumentFindings(sorted(found.values()))
    findings.method = "language_model" if reader.read else finder.method
    local_notices = finder.notices() if reader.unread or not reader.read else ()
    findings.notice = " ".join([*reader.notices(), *local_notices])
    findings.sections = reader.read
    findings.statements, findings.decisions = len(own), len(entries)
    return findings
