"""Which records a record says that it replaces, amends or rests on."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from decisions.formats.adr._content import number_in_name, standing, status_text
from decisions.formats.adr._outline import ITEM, LINK, Outline, unstruck
from decisions.formats.file_names import linked_name

_VERBS = {
    "amended_by": r"(?:amended|part(?:ial)?ly (?:super[sc]eded|replaced)) (?:by|in)",
    "amends": r"amends|part(?:ial)?ly (?:super[sc]edes|replaces)",
    "superseded_by": r"super[sc]eded(?: by)?|(?:replaced|obsoleted|deprecated) by",
    "supersedes": r"super[sc]edes|replaces|obsoletes",
    "rests_on": r"rests on|depends on|builds on",
    "other": r"relate[sd]|see also|refine[sd]|clarifie[sd]|extend(?:s|ed)|reference[sd]",
}
_VERB = "|".join(rf"(?<![^\W_])(?P<{kind}>{words})(?![^\W_])" for kind, words in _VERBS.items())
# Links come first, so that a verb or a number in a link's text is never read.
_TOKEN = re.compile(
    rf"(?P<link>{LINK.pattern})|(?<![\w./-])(?P<file>[\w./-]{{1,200}}\.md)\b"
    rf"|\badr[-_ #]{{0,2}}(?P<number>\d{{1,6}})(?!\d)|{_VERB}",
    re.I,
)
_STATEMENT = re.compile(
    rf"\W{{0,9}}(?:this (?:\w+ )?(?:is |was |has been )?\W{{0,2}})?(?:{_VERB})", re.I
)
_NUMBERS = re.compile(r"(?:[\s,:#*&.]|and|\d)*+")


class Index:
    """Finds a folder's records by path, by file name or by number."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._named: dict[str | int | None, list[str]] = defaultdict(list)
        for path in self._paths:
            self._named[posixpath.basename(path).lower()].append(path)
            self._named[number_in_name(path)].append(path)

    def find(self, target: str | int, source: str) -> str | None:
        folder = posixpath.dirname(source)
        if isinstance(target, str):
            if (path := posixpath.normpath(posixpath.join(folder, target))) in self._paths:
                return path
            # Files get moved into subfolders without their links being mended.
            target = posixpath.basename(target).lower()
        found = self._named.get(target, [])
        if len(found) > 1:
            found = [path for path in found if posixpath.dirname(path) == folder]
        return found[0] if len(found) == 1 else None


def mentions(page: Outline) -> list[tuple[str, str | int]]:
    """Each kind of link, with the file or the number that it names."""
    status = status_text(page)
    # "Deprecated, see ADR 17" names a successor with no verb.
    implied = "superseded_by" if standing(status) in ("superseded", "retired") else ""
    found = list(_scan(status.split("\n"), implied, anywhere=True))
    for label, value in page.labels.items():
        if re.fullmatch(_VERB, label):
            found += _scan([f"{label} {value}"])
    for section in page.sections:
        heading = [section.heading] if re.fullmatch(_VERB, section.name) else []
        found += _scan(heading + section.lines, anywhere=section.name == "status")
    return list(dict.fromkeys(found))


def _blocks(lines: list[str]) -> list[str]:
    blocks: list[list[str]] = [[]]
    for line in lines:
        if not line.strip() or ITEM.match(line) or _STATEMENT.match(line):
            blocks.append([])
        blocks[-1].append(line)
    return [text for block in blocks if (text := unstruck(" ".join(block)).strip())]


def _scan(
    lines: list[str], implied: str = "", anywhere: bool = False
) -> Iterator[tuple[str, str | int]]:
    heading = ""  # a verb alone on its line governs the list below it
    for block in _blocks(lines):
        stated = _STATEMENT.match(block)
        if stated and not block[stated.end() :].strip(":*_ "):
            heading, implied = stated.lastgroup or "", ""
            continue
        listed = ITEM.match(block) or _TOKEN.match(block)
        heading = heading if listed and not stated else ""
        if stated and _NUMBERS.fullmatch(block, stated.end()) and stated.lastgroup != "other":
            numbers = re.findall(r"\b\d{1,6}\b", block)
            yield from ((stated.lastgroup or "", int(number)) for number in numbers)
        elif stated or heading or anywhere:
            yield from _targets(block, heading or implied, anywhere)
        implied = ""


def _targets(block: str, kind: str, anywhere: bool) -> Iterator[tuple[str, str | int]]:
    end = 0
    for token in _TOKEN.finditer(block):
        between, end = block[end : token.start()], token.end()
        if token.lastgroup in _VERBS:
            kind = token.lastgroup or ""
        elif not anywhere and len(between) > 30:
            return  # prose has moved on to something else
        elif kind not in ("", "other") and (target := _target(token)) is not None:
            yield kind, target


def _target(token: re.Match[str]) -> str | int | None:
    if token["number"]:
        return int(token["number"])
    link = LINK.match(token[0])
    written = link[2].strip("<>() ") if link else token["file"]
    name = linked_name(re.split(r"(?<=\.md)[#?]", written)[0])
    if name.lower().endswith((".md", ".markdown", ".mdx")):
        return None if re.search(r"xxx|nnn|yyyy", name, re.I) else name
    number = link and re.match(r"adr[-_ #]{0,2}(\d{1,6})\b", link[1], re.I)
    return int(number[1]) if number else None
