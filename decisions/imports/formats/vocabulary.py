"""The words of each language that we read, from one TOML file per language in `languages/`.

In each file, `labels` has ADR headings by English name, and most also serve as column headers.
`columns` has other headers, by field. `statuses` has status words, by status. `links` has link
verbs, where "…" stands for the other record. `grammar` has words that qualify a status, and
approval headers with their answers. `dates` has the months in order, with "/" between spellings,
and the headers under which 03.04.2027 is in April.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_LANGUAGES = [
    tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted((Path(__file__).parent / "languages").glob("*.toml"))
]
_ACCENT = re.compile("[\u0300-\u036f]")
# Chinese puts no space between words.
_LETTER = r"[^\W\d_\u3400-\u9fff]"

# How one record names another: a link, a file, or a number such as ADR 7, D-12 or #3.
REFERENCE = (
    r"\[[^\[\]]{0,300}\]\([^()]{0,500}\)|(?<![\w./-])[\w./-]{1,200}\.md\b"
    r"|(?<![a-z])(?:m?adr[-_ #]{0,2}|[a-z]{1,5}-|#)\d{1,8}"
)


def lists(table: str, key: str) -> list[list[str]]:
    """One list for each language that has it."""
    return [found for language in _LANGUAGES if (found := language.get(table, {}).get(key))]


def words(table: str, key: str) -> list[str]:
    return [word for found in lists(table, key) for word in found]


def meanings(table: str) -> dict[str, str]:
    """Maps each word of a table to the key that it is listed under."""
    tables = (language.get(table, {}) for language in _LANGUAGES)
    return {word: key for found in tables for key, listed in found.items() for word in listed}


def folded(text: str) -> str:
    """Without case or accents, which people often leave out."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize(
        "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    ).casefold()


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for these as whole words, the longest first."""
    ordered = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    spaced = "|".join(re.escape(p) for p in ordered if re.match(_LETTER, p))
    unspaced = "|".join(re.escape(p) for p in ordered if not re.match(_LETTER, p))
    return f"(?:(?<!{_LETTER})(?:{spaced or '(?!)'})(?!{_LETTER})|{unspaced or '(?!)'})"


_VERBS = {
    spelling.lower(): kind.replace("_", " ")
    for phrase, kind in meanings("links").items()
    for spelling in (phrase, folded(phrase))
}
_AROUND = [
    (rf"{any_of([start])}(.{{1,200}}?){any_of([end])}", verb)
    for phrase, verb in sorted(_VERBS.items(), key=lambda pair: -len(pair[0]))
    for start, gap, end in [phrase.partition(" … ")]
    if gap
]
_PASSIVE = any_of(phrase for phrase, verb in _VERBS.items() if verb.endswith(" by"))
_ANY = any_of(_VERBS)
_PARTLY = any_of(words("grammar", "partly"))
# "Ersetzt" alone means superseded, and before another record, supersedes.
_PHRASE = rf"(?P<reference>{REFERENCE})|{_PASSIVE}|{_ANY}(?=[\w\s:*'’]{{0,30}}?(?:{REFERENCE}))"
# "Remplacé en partie par" is read as "en partie remplacé par".
_INTERRUPTED = rf"(?<!\w)(\w{{1,20}}) ({_PARTLY}) (\w{{1,8}})(?!\w)"
_HINT = re.compile("|".join(sorted({re.escape(phrase.split()[0]) for phrase in _VERBS})))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since every command loads this module and these are slow to compile."""
    return re.compile(pattern, re.I)


def in_english(line: str) -> str:
    """Translates link verbs such as "ersetzt durch", so that one set of rules reads them all."""
    if not _HINT.search(line.lower()):
        return line
    line = _compiled(_INTERRUPTED).sub(_joined, line)
    for pattern, verb in _AROUND:
        if (found := _compiled(pattern).search(line)) and re.search(REFERENCE, found[1], re.I):
            line = f"{line[: found.start()]} {verb} {found[1]} {line[found.end() :]}"
    return _compiled(_PHRASE).sub(_translated, line).strip()


def _joined(found: re.Match[str]) -> str:
    phrase = f"{found[1]} {found[3]}"
    return f"{found[2]} {phrase}" if phrase.lower() in _VERBS else found[0]


def _translated(found: re.Match[str]) -> str:
    verb = None if found["reference"] else _VERBS.get(found[0].lower())
    return f" {verb} " if verb else found[0]
