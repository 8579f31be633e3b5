"""Runs a comparison on a project, by the project's method and within a budget."""

from collections.abc import Callable, Iterator, Sequence

from conflicts.methods import method_for
from conflicts.setups import setup_of
from conflicts.sweeping.comparing import Comparison
from conflicts.sweeping.kept_answers import KeptModels
from conflicts.sweeping.neighbours import with_heading
from conflicts.sweeping.passages import Passage
from decisions.ledger.reinstating import amended_pairs
from decisions.models import Project
from decisions.progress import Progress
from decisions.reading.indexing import ledger_view
from decisions.reading.vectors import store_missing_vectors, vectors_of
from decisions.text.english import models_read
from decisions.text.vectors import Vector

StepProgress = Callable[[float, str], None]  # takes a percent, and what is under way
# How many new pairs the model may read: for each target, or one for each of their statements.
READ_PER_TARGET, MOST_READ = 150, 3000
MOST_NEW_VECTORS = 20_000
_WORDS_DONE, _VECTORS_DONE = 10, 30  # percent, with the models


def step(progress: StepProgress, start: float, end: float, detail: str) -> Progress:
    return lambda done: progress(start + (end - start) * done, detail)


class Finder:
    """Call it outside any lock: it runs the models. They may fail: see `with_fallback`."""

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
        budget = min(MOST_READ, max(READ_PER_TARGET * len(set(sources)), len(sources)))
        self.models = KeptModels(project, budget) if method == "meaning" else None
        # How many are compared by their words alone, by cause.
        self.not_english = self.without_vector = self.entries_unread = 0

    def run(self, progress: StepProgress, *, harmless_too: bool = False) -> None:
        by_words = step(progress, 0, _WORDS_DONE if self.models else 100, "Comparing statements.")
        self.comparison.by_words(by_words, harmless_too=harmless_too)
        if not self.models:
            return
        try:
            report = step(progress, _WORDS_DONE, _VECTORS_DONE, "Finding what is about what.")
            vectors = self._vectors(self.models, report)
            report = step(progress, _VECTORS_DONE, 100, "Reading the closest pairs.")
            self.comparison.by_meaning(vectors, self.models, report)
        finally:
            self.models.save()

    def shortfalls(self) -> Iterator[str]:
        """Where it did less than the project's method asks."""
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

    def _vectors(self, models: KeptModels, report: Progress) -> list[Vector | None]:
        store_missing_vectors(self._project, lambda done, total: report(0))
        view = ledger_view(self._project)
        of_entries = vectors_of(self._project, view, view.in_force())[0]
        pairer = self.comparison.pairer
        places = [saying.places[0] for saying in pairer.sayings]
        texts = (text for p in places if not p.source.seq for text in (p.text, p.heading))
        lacking, made = models.load_vectors(filter(None, texts)), 0
        vectors: list[Vector | None] = [None] * len(places)
        targets_first = sorted(range(len(places)), key=lambda at: not pairer.targets[at])
        for number, at in enumerate(targets_first):
            report(number / len(places))
            place = places[at]
            if not models_read(self.setup.language, place.text):
                self.not_english += 1
            elif place.source.seq:
                vectors[at] = of_entries.get(place.source.seq)
            elif place.text in lacking and made >= MOST_NEW_VECTORS:
                self.without_vector += 1
            else:
                made += place.text in lacking
                own = models.vector(place.text)
                vectors[at] = (
                    with_heading(own, models.vector(place.heading)) if place.heading else own
                )
        return vectors
