"""The one tokeniser, for search, the check and the sweep."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import Stemmer

from decisions.text.languages import LANGUAGES, default_stopwords, stemmer_name

# Chinese, Japanese and Korean: no stemmer, and often no spaces.
_CJK = "\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Accents and vowel signs, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"
_LETTER = rf"(?:[^\W_{_CJK}]|[{_MARKS}])"
_WORD = re.compile(rf"([{_CJK}]++)|{_LETTER}++(?:['’]{_LETTER}++)*+(?:\+\+|#(?!\w))?+")
_ASCII_WORDS = re.compile(r"[A-Za-z0-9]++(?:'[A-Za-z0-9]++)*+(?:\+\+|#(?!\w))?+")
_PLAIN = re.compile(rf"{_LETTER}++|[{_CJK}]{{2,}}+")
_LONGEST_WORD = 60
_REMEMBERED_WORDS = 100_000

_local = threading.local()

# Latin, Greek and Cyrillic accents, and the optional vowel points of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Unicode does not take these apart into a letter and an accent.
_WHOLE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "’": "'"}
)

_LATIN = re.compile(r"[0-9a-z\u00c0-\u024f]")
_MOST_OTHER_SCRIPT = 0.4
# One foreign function word may be a name: "Los Angeles", "de facto".
_FOREIGN_LEAD = 2


class Token(NamedTuple):
    word: str  # as written, in lower case
    stem: str
    start: int
    end: int


def _stemmer(name: str) -> Stemmer.Stemmer:
    """A stemmer holds state, so each thread has its own."""
    stemmers = vars(_local)
    if name not in stemmers:
        stemmers[name] = Stemmer.Stemmer(name, 0)
    return stemmers[name]


def stem(word: str, language: str = "en") -> str:
    return stemmer_of(language)(word)


@cache
def stemmer_of(language: str) -> Callable[[str], str]:
    """A cached stemmer for one language. A single string key makes the cache fastest."""

    @lru_cache(maxsize=_REMEMBERED_WORDS)
    def stem_of(word: str) -> str:
        plain = unicodedata.normalize("NFKC", word[:_LONGEST_WORD]).casefold().replace("’", "'")
        stemmed = _stemmer(stemmer_name(language)).stemWord(plain) or plain
        return "".join(stemmed.split())

    return stem_of


def tokenise(text: str, language: str = "en") -> list[Token]:
    tokens, stem = [], stemmer_of(language)
    for found in (_ASCII_WORDS if text.isascii() else _WORD).finditer(text):
        start, end = found.span()
        if found.lastindex:
            for at in range(start, max(start + 1, end - 1)):
                pair = text[at : min(at + 2, end)]
                tokens.append(Token(pair, stem(pair), at, at + len(pair)))
        else:
            word = found[0][:_LONGEST_WORD].lower()
            tokens.append(Token(word, stem(word), start, end))
    return tokens


def words(text: str) -> list[str]:
    """The words of `tokenise`, without the cost of their positions."""
    if not text.isascii():
        return [token.word for token in tokenise(text)]
    found = _ASCII_WORDS.findall(text.lower())
    return found if len(text) <= _LONGEST_WORD else [word[:_LONGEST_WORD] for word in found]


def stems(text: str, language: str = "en") -> list[str]:
    return list(map(stemmer_of(language), words(text)))


def is_plain_word(term: str) -> bool:
    """Whether the index holds all of `term`: true of `annual`, not of `A/B` or `$40`."""
    return len(term) <= _LONGEST_WORD and bool(_PLAIN.fullmatch(term))


def is_unspaced(text: str) -> bool:
    """Whether the text has Chinese, Japanese or Korean in it."""
    return bool(re.search(f"[{_CJK}]", text))


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_WHOLE_LETTERS)


@cache
def _function_words() -> tuple[frozenset[str], list[frozenset[str]]]:
    english = frozenset(default_stopwords("en"))
    return english, [frozenset(default_stopwords(code)) - english for code in LANGUAGES]


def models_read(language: str, text: str) -> bool:
    """Whether the text is English, the only language that the models get right.

    `language` is the project's. A text in an English project may still be in another.
    """
    written = words(text)
    if language != "en":
        return False
    if sum(not _LATIN.match(word) for word in written) > _MOST_OTHER_SCRIPT * len(written):
        return False
    english, others = _function_words()
    most_foreign = max(len(each.intersection(written)) for each in others)
    return most_foreign - len(english.intersection(written)) < _FOREIGN_LEAD
