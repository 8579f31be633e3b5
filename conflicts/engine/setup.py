"""The settings that a check runs under, and the profiles of the check, the sweep and the plan."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from conflicts.engine.lexicon import Groups, Lexicon, lexicon_for
from decisions.search.tokens import stem
from decisions.text.languages import default_stopwords, language_code

VOCABULARY_LISTS = ("stopwords", "keep_words", "synonyms", "rivals", "incompatible")


# -- The settings that a check runs under.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words in effect for one domain."""

    lexicon: Lexicon
    stopwords: frozenset[str]
    stop_stems: frozenset[str]
    synonyms: Groups = ()  # the team's own
    own_sensitivity: str | None = None  # the domain's, which wins over the project's

    @cached_property
    def untuned(self) -> "Vocabulary":
        """Without the stopwords that the team added to its language's. Itself, if it added none."""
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
    """Made from plain data: the project's settings, with each domain's lists under `domains`."""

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
        key = domain.casefold() if domain.casefold() in self.domains else ""
        if key not in self._vocabularies:
            self._vocabularies[key] = self._combine(self.domains.get(key, {}))
        return self._vocabularies[key]

    def _combine(self, own: Mapping[str, Any]) -> Vocabulary:
        def both(name: str) -> list[Any]:
            return [*self.values.get(name, ()), *own.get(name, ())]

        # The narrower list wins: a domain may stop a word that the project keeps, or the reverse.
        kept = frozenset(both("keep_words")) - (
            set(own.get("stopwords", ())) - set(own.get("keep_words", ()))
        )
        stopwords = frozenset(both("stopwords")) - kept
        groups = [tuple(map(tuple, both(name))) for name in ("synonyms", "rivals", "incompatible")]
        return Vocabulary(
            lexicon_for(self.language, *groups),
            stopwords,
            _stems(stopwords, self.language) - _stems(kept, self.language),
            synonyms=groups[0],
            own_sensitivity=own.get("sensitivity"),
        )


# -- All that differs between the check, the sweep and the plan, as numbers for the one pipeline.


class Search(NamedTuple):
    """The limits of one look-up in a word index."""

    most_found: int
    most_terms: int  # only the query's heaviest terms are looked up
    most_holders: float = math.inf  # a term that more texts hold is passed over
    titles_only: bool = False
    # A long text shares words with everything, so its score is divided by its size to this power.
    damping: float = 1


class Prose(NamedTuple):
    """Prose argues and qualifies, so it needs more evidence than a typed decision."""

    background_doubt: float  # for a statement that may describe how things were
    plain_length: int  # each character beyond this many adds doubt
    doubt_per_character: float
    most_length_doubt: float
    sure_closeness: float  # what a pair's closeness lacks of this is doubt


class Profile(NamedTuple):
    by_text: Search
    # A second search, by the title's words with their synonyms, opposites and rivals.
    by_title: Search | None = None
    # Evidence counts for this much more on the candidate that is clearly the closest.
    closest_bonus: float = 0
    # A long record's title is a heading: what it seems to say needs the text to be this close.
    long_record_closeness: float = 0
    prose: Prose | None = None
    ordered: bool = True  # if not, either side may be the one that reverses the other
    reports_duplicates: bool = False
    asks_about_replacement: bool = False


CHECK = Profile(
    by_text=Search(most_found=11, most_terms=40),
    by_title=Search(most_found=6, most_terms=40, titles_only=True, damping=0.5),
    closest_bonus=0.13,
    long_record_closeness=0.65,
    reports_duplicates=True,
    asks_about_replacement=True,
)
SWEEP = Profile(
    by_text=Search(most_found=4, most_terms=3, most_holders=1500),
    prose=Prose(
        background_doubt=0.3,
        plain_length=110,
        doubt_per_character=1 / 300,
        most_length_doubt=0.3,
        sure_closeness=0.55,
    ),
    ordered=False,
)
PLAN = Profile(by_text=Search(most_found=3, most_terms=40, most_holders=200, damping=0))
