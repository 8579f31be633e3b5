"""A check's settings and vocabulary, and the profiles of the check, the sweep and the plan."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from conflicts.engine.lexicon import Groups, Lexicon, lexicon_for
from decisions.search.tokens import stem
from decisions.text.languages import default_stopwords, language_code

VOCABULARY_LISTS = ("stopwords", "keep_words", "synonyms", "rivals", "incompatible")
_LIGHT_WEIGHT, GENERIC_WEIGHT = 0.15, 0.4  # of light verbs, and of generic or common words


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words in effect for one domain."""

    lexicon: Lexicon
    stopwords: frozenset[str]
    stop_stems: frozenset[str]
    synonyms: Groups = ()  # the team's own
    own_sensitivity: str | None = None  # the domain's, which wins over the project's

    @cached_property
    def weights(self) -> dict[str, float]:
        """The concepts that are less informative than a plain word, which weighs 1."""
        classes, stopped = self.lexicon.classes, self.stop_stems
        forms = self.lexicon.concepts.items()
        synonyms = [concept for form, concept in forms if len(form) == 1 and form[0] in stopped]
        return (
            dict.fromkeys(classes["generic"], GENERIC_WEIGHT)
            | dict.fromkeys(classes["light"], _LIGHT_WEIGHT)
            | dict.fromkeys([*stopped, *synonyms], 0.0)
        )

    @cached_property
    def untuned(self) -> "Vocabulary":
        """This vocabulary without the stopwords that the team added. Returns self if none."""
        language = self.lexicon.language
        stopwords = self.stopwords.intersection(default_stopwords(language))
        stop_stems = self.stop_stems & _stems(stopwords, language)
        if stop_stems == self.stop_stems:
            return self
        return replace(self, stopwords=stopwords, stop_stems=stop_stems)


@lru_cache(maxsize=64)
def _stems(words: frozenset[str], language: str) -> frozenset[str]:
    return frozenset(stem(word, language) for word in words)


class Setup:
    """A project's settings, from plain data. Each domain's word lists are under `domains`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.check_method: str = values["check_method"]
        self.check_scope: str = values["check_scope"]
        self.sensitivity: str = values["sensitivity"]
        self.window_size: int = values["window_size"]
        self.language = language_code(values["language"])
        self.domains = {name.casefold(): own for name, own in values.get("domains", {}).items()}
        self._vocabularies: dict[str, Vocabulary] = {}

    def with_method(self, method: str) -> "Setup":
        changed = Setup({**self.values, "check_method": method})
        changed._vocabularies = self._vocabularies
        return changed

    def vocabulary(self, domain: str = "") -> Vocabulary:
        key = domain.casefold()
        if key not in self._vocabularies:
            if key and key not in self.domains:
                return self.vocabulary()
            own = self.domains.get(key, {})
            # A domain with no settings of its own shares the project's object, and so its caches.
            is_plain = key and not any(map(own.get, (*VOCABULARY_LISTS, "sensitivity")))
            self._vocabularies[key] = self.vocabulary() if is_plain else self._combine(own)
        return self._vocabularies[key]

    @cached_property
    def vocabularies(self) -> list[Vocabulary]:
        """The project's, and then each domain's."""
        return [self.vocabulary(domain) for domain in ("", *sorted(self.domains))]

    def _combine(self, own: Mapping[str, Any]) -> Vocabulary:
        def merged(name: str) -> list[Any]:
            return [*self.values.get(name, ()), *own.get(name, ())]

        # The narrower list wins: a domain may stop a word that the project keeps, or the reverse.
        kept = frozenset(merged("keep_words")) - (
            set(own.get("stopwords", ())) - set(own.get("keep_words", ()))
        )
        stopwords = frozenset(merged("stopwords")) - kept
        groups = [
            tuple(map(tuple, merged(name))) for name in ("synonyms", "rivals", "incompatible")
        ]
        return Vocabulary(
            lexicon_for(self.language, *groups),
            stopwords,
            _stems(stopwords, self.language) - _stems(kept, self.language),
            synonyms=groups[0],
            own_sensitivity=own.get("sensitivity"),
        )


class Search(NamedTuple):
    """The limits of one look-up in a word index."""

    max_results: int
    max_terms: int  # only the query's heaviest terms are looked up
    max_frequency: float = math.inf  # a term that occurs in more texts is ignored
    titles_only: bool = False
    # A long text shares words with everything, so its score is divided by its size to this power.
    damping: float = 1


class Prose(NamedTuple):
    """Penalties for sentences from documents, which need more evidence than a typed decision."""

    background_penalty: float  # for a statement that may describe the past
    plain_length: int  # each character beyond this many adds a penalty
    penalty_per_character: float
    max_length_penalty: float
    sure_closeness: float  # any shortfall from this closeness is a penalty


class Profile(NamedTuple):
    """The parameters by which the check, the sweep and the plan differ in one pipeline."""

    by_text: Search
    # A second search, by the title's words with their synonyms, opposites and rivals.
    by_title: Search | None = None
    # Evidence counts for this much more on the candidate that is clearly the closest.
    closest_bonus: float = 0
    # A long record's title is only a heading, so evidence is weakened below this closeness.
    long_record_closeness: float = 0
    prose: Prose | None = None
    ordered: bool = True  # if not, either side may be the one that reverses the other
    reports_duplicates: bool = False
    asks_about_replacement: bool = False


CHECK = Profile(
    by_text=Search(max_results=11, max_terms=40),
    by_title=Search(max_results=6, max_terms=40, titles_only=True, damping=0.5),
    closest_bonus=0.13,
    long_record_closeness=0.65,
    reports_duplicates=True,
    asks_about_replacement=True,
)
SWEEP = Profile(
    by_text=Search(max_results=4, max_terms=3, max_frequency=1500),
    prose=Prose(
        background_penalty=0.3,
        plain_length=110,
        penalty_per_character=1 / 300,
        max_length_penalty=0.3,
        sure_closeness=0.55,
    ),
    ordered=False,
)
PLAN = Profile(by_text=Search(max_results=3, max_terms=40, max_frequency=200, damping=0))
