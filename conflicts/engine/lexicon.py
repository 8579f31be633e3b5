"""The words that the engine knows: the starter vocabulary, and what a project adds to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from decisions.search.tokens import stems

Groups = tuple[tuple[str, ...], ...]
_DATA = Path(__file__).parent / "data"


def _lines(name: str) -> Iterator[str]:
    for line in (_DATA / f"{name}.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            yield line


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


@cache
def labelled(name: str) -> list[tuple[str, list[str]]]:
    """The lines of a data file in the form `label: word, word`."""
    pairs = (line.split(":", 1) for line in _lines(name))
    return [(label, _items(words)) for label, words in pairs]


@cache
def listed(name: str, label: str) -> tuple[str, ...]:
    """The words on one labelled line of a data file."""
    return tuple(dict(labelled(name))[label])


@lru_cache(maxsize=4096)
def cached_stems(text: str, language: str) -> tuple[str, ...]:
    """For a statement or the start of its reason, which several stages of a check read."""
    return tuple(stems(text, language))


def phrase_lengths(phrases: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
    """For the first two stems of each phrase, the length of the longest that starts with them."""
    return {phrase[:2]: len(phrase) for phrase in sorted(phrases, key=len) if len(phrase) > 1}


class Lexicon:
    """Maps words and phrases to concepts, and says which concepts oppose or compete."""

    def __init__(
        self, language: str, synonyms: Groups, rivals: Groups, incompatible: Groups
    ) -> None:
        self.language, self.english = language, language == "en"
        # A concept is the canonical stem of a word or phrase, which its synonyms share.
        self.concepts: dict[tuple[str, ...], str] = {}
        self.opposites: dict[str, set[str]] = defaultdict(set)
        self.rival_groups: dict[str, set[int]] = defaultdict(set)
        # For each rival group: its choices, the words for its slot, and the kind of its choices.
        self.rivals: list[set[str]] = []
        self.slots: list[set[str]] = []
        self.kinds: list[str] = []
        self.scope_groups: dict[str, set[int]] = defaultdict(set)
        self.classes: dict[str, set[str]] = defaultdict(set)
        starter = [*_lines("synonyms"), *_lines("abbreviations")] if self.english else []
        for group in (*map(_items, starter), *synonyms):
            self._merge(group)
        if self.english:
            self._read_english()
        for slot, choices in labelled("rivals") if self.english else []:
            self._add_rivals(choices, _items(slot))
        self.verbs = self.classes["verb"] | self.classes["light"]
        # Rival groups from this index on are the project's own.
        self.starter_groups = len(self.rivals)
        for group in rivals:
            self._add_rivals(group, [])
        self.incompatible: dict[str, set[str]] = defaultdict(set)
        for things in map(self._all, incompatible):
            for thing in things:
                self.incompatible[thing] |= things - {thing}
        self.forms: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self.phrase_lengths = phrase_lengths(self.concepts)
        self._search_stems: dict[str, frozenset[str]] = {}
        for key, concept in self.concepts.items():
            self.forms[concept].add(key)

    def _concept(self, phrase: str) -> str:
        key = tuple(stems(phrase, self.language))
        return self.concepts.setdefault(key, " ".join(key)) if key else ""

    def _all(self, phrases: Iterable[str]) -> set[str]:
        return {self._concept(phrase) for phrase in phrases} - {""}

    def _merge(self, group: Iterable[str]) -> None:
        keys = [key for phrase in group if (key := tuple(stems(phrase, self.language)))]
        known = {self.concepts[key] for key in keys if key in self.concepts}
        if known:
            keys += [key for key, concept in self.concepts.items() if concept in known]
        for key in keys:
            self.concepts[key] = " ".join(keys[0])

    def _read_english(self) -> None:
        for line in _lines("antonyms"):
            left, right = (self._all(_items(side)) for side in line.split("|"))
            for side, other in ((left, right), (right, left)):
                for concept in side:
                    self.opposites[concept] |= other
        for number, line in enumerate(_lines("scopes")):
            for concept in self._all(_items(line)):
                self.scope_groups[concept].add(number)
        for name, words in labelled("words"):
            self.classes[name] = self._all(words)

    def _add_rivals(self, choices: Iterable[str], slot: list[str]) -> None:
        # The first word for a slot is the kind of thing that its choices are.
        self.kinds.append(self._concept(slot[0]) if slot else "")
        self.rivals.append(self._all(choices))
        self.slots.append(self._all(slot))
        for concept in self.rivals[-1]:
            self.rival_groups[concept].add(len(self.rivals) - 1)

    def undone_by(self, word: str) -> str:
        """The concept that an adjective such as "unpaid" negates. Empty for verbs ("unlock")."""
        if word[:2].lower() != "un" or not word.endswith(("ed", "able", "aid")):
            return ""
        key = tuple(stems(word[2:], self.language))
        return self.concepts.get(key, " ".join(key))

    def search_stems(self, concept: str) -> frozenset[str]:
        """Stems under which the index may hold a synonym, an opposite or a rival."""
        if concept not in self._search_stems and concept in self.forms:
            self._search_stems[concept] = self._related_stems(concept)
        return self._search_stems.get(concept, frozenset())

    def _related_stems(self, concept: str) -> frozenset[str]:
        related = {concept, *self.opposites.get(concept, ()), *self.incompatible.get(concept, ())}
        for group in self.rival_groups.get(concept, ()):
            related |= self.rivals[group] | {self.kinds[group]}
        return frozenset(max(form, key=len) for c in related for form in self.forms.get(c, ()))


@lru_cache(maxsize=64)
def lexicon_for(language: str, synonyms: Groups, rivals: Groups, incompatible: Groups) -> Lexicon:
    return Lexicon(language, synonyms, rivals, incompatible)
