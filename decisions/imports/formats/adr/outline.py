"""Parses one Markdown file into its title, labelled values and sections."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from decisions.imports.formats import vocabulary
from decisions.imports.formats.encodings import decode
from decisions.imports.formats.markdown import split_front_matter
from decisions.imports.formats.statuses import is_status
from decisions.ledger import payloads

# Quantifiers are bounded, so that a line full of brackets takes linear time.
LINK = re.compile(
    r"\[([^\[\]]{0,300})\]\(\s?(<[^<>]{1,500}>|(?:[^()\"]|\([^()]{0,200}\)){0,500})(?:\"[^\"]{0,200}\")?\)"
)
ITEM = re.compile(r"^\s{0,12}(?:[-*+]|\d{1,3}[.)])\s+")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|(`[^`\n]{1,300}`)", re.S)
_STRUCK = re.compile(r"~~[^~]{1,500}~~|<(del|s|strike)>[^<]{0,500}</\1>")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,2})([^\s*_][^*\n]{0,300}?)\1(?![\w*])")
_ESCAPE = re.compile(r"\\([!-/:-@\[\]-`{-~])")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_LABELLED = re.compile(r"[*_]{0,2}([^\W\d_][\w ()-]{1,30})[*_]{0,2}\s?[:：](?:\*\*|__|[*_] )?(.*)")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,100})\]:[ \t]*(\S+).*", re.M)
_REFERENCE = re.compile(r"\[([^\[\]]{1,300})\](?:\[([^\[\]]{0,100})\])?(?!\()")
_DANGLING = re.compile(r"(?:,|\b(?:by|and|of|in|is|was|been|which|that|see|not|partly|partially))$")
_NAMES_RECORD = re.compile(r"[\s>]*(?:\[|(?:by|in part)\b|adr[-_ #]{0,2}\d)", re.I)
_TAG = re.compile(r"(?<!\]\()</?[A-Za-z]\w{0,20}(?:\s[^<>]{0,500})?/?>")
_IMAGE = re.compile(r"!\[[^\[\]]{0,100}\]\([^()]{0,500}\)|<(?:img|Badge|Status)\b[^<>]{0,500}>")
_BADGE_ADDRESS = re.compile(r"/badge/(?:([\w% ]{1,40})-)?([\w% ]{1,60})-[\w%]")
_IMAGE_TEXT = re.compile(r"""(?:^!\[|\b(?:alt|text|value|status)=["'])([^\]"']*)""")
_BETWEEN_LABELS = re.compile(r"\s[·•|]\s(?=\W{0,2}\w[\w ]{1,20}\W{0,2}:)|\n")
_SAYS_STATUS = re.compile(r"(?i)^\W*this (?:adr|decision|record) (?:is|was|has been)(?: now)?")
_OPENING_LINES = 3  # where a status may stand without a label
_SECTION_NAMES = ("status", "context", "decision", "consequences", "date", "summary", "background")
_FRONT_SECTIONS = ("", "status", "metadata", "details")


@dataclass
class Section:
    level: int
    heading: str
    lines: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _key(self.heading)


@dataclass
class Outline:
    path: str
    matter: dict[str, Any]
    text: str
    title: str
    sections: list[Section]  # the first holds the text above the first section heading
    labels: dict[str, str]

    def value(self, *names: str) -> str:
        """The value of the first of these labels, or else the text of a section of that name."""
        found = [self.labels.get(name, "") for name in names]
        found += ["\n".join(s.lines).strip() for s in self.sections if s.name in names]
        return next(filter(None, found), "")

    def under(self, *patterns: str) -> list[str]:
        """The lines of the first matching section and its subsections. Earlier patterns win."""
        for pattern in patterns:
            for at, section in enumerate(self.sections):
                if re.fullmatch(pattern, section.name):
                    return self._with_subsections(at)
        return []

    def _with_subsections(self, at: int) -> list[str]:
        lines = list(self.sections[at].lines)
        for section in self.sections[at + 1 :]:
            if section.level <= self.sections[at].level or "consequences" in section.name:
                break
            lines += ["", f"# {section.heading}", "", *section.lines]
        return lines


def plain(text: str) -> str:
    """One line with no links, emphasis or struck-out words. Code spans stay."""
    text = LINK.sub(r"\1", _STRUCK.sub("", text).replace("![", "["))
    parts = text.split("`")
    parts[::2] = [unescaped_marks(_EMPHASIS.sub(r"\2", part)) for part in parts[::2]]
    return " ".join("`".join(parts).split())


def unescaped_marks(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def as_displayed(text: str) -> str:
    """Without HTML tags, and with each badge as its words on a line of their own."""
    return _TAG.sub("", _IMAGE.sub(_badge_text, without_strikethrough(text))).replace("&nbsp;", " ")


def _badge_text(image: re.Match[str]) -> str:
    if badge := _BADGE_ADDRESS.search(image[0]):
        return unquote(": ".join(filter(None, badge.groups()))).replace("_", " ") + "\n"
    return f"{text[1]}\n" if (text := _IMAGE_TEXT.search(image[0])) else ""


def _displayed_lines(lines: list[str]) -> list[str]:
    """Also splits a byline such as "Author: Ops · Date: 2027-01-05" into its labels."""
    return [
        part
        for line in lines
        for part in ([line] if line[:1] == "|" else _BETWEEN_LABELS.split(as_displayed(line)))
    ]


def unlabelled_status(lines: list[str]) -> str:
    """A status that stands alone below a title, as a word, a badge or "This ADR is deprecated"."""
    opening = [line[:2000] for line in lines if line.strip()][:_OPENING_LINES]
    for line in _displayed_lines([line for line in opening if not ITEM.match(line)]):
        said = _SAYS_STATUS.sub("", plain(line)).strip("> .[]()`")
        if is_status(re.sub(r"(?i)^\W*status\b", "", said)) and not said.endswith(":"):
            return said
    return ""


def is_wrapped(line: str, following: str) -> bool:
    """Whether a sentence was wrapped between these two lines."""
    line, start = line.rstrip("*_` "), following.lstrip(">*_`( \t")
    if not line.strip() or not start or ITEM.match(following) or line[-1] in ".!?。":
        return False
    if _DANGLING.search(line[-20:]) or line.count("[") > line.count("]"):
        return True
    return start[0].islower() and not _LABELLED.match(start) and not is_label(line)


def is_label(line: str) -> bool:
    found = _LABELLED.match(ITEM.sub("", line).strip())
    return bool(found and len(found[2].split()) < 4)


def without_strikethrough(text: str) -> str:
    return _STRUCK.sub("", text)


def parse_outline(path: str, data: bytes) -> Outline:
    whole = payloads.text(decode(data)).replace("\r\n", "\n").replace("\r", "\n")
    matter, text = split_front_matter(whole)
    sections = _sections(_inline_references(_without_code_and_comments(_COLOUR.sub("", text))))
    title = ""
    if len(sections) > 1 and _is_title(sections[1], sections, payloads.text(matter.get("title"))):
        first = sections.pop(1)
        title = first.heading
        below = next(filter(str.strip, first.lines), "")
        if first.name == "title" and below and not _LABELLED.match(below):
            title = below.strip()  # the heading is only the label of the title
            first.lines.remove(below)
        sections[0].lines += ["", *first.lines]
    labels = {_key(k): ", ".join(payloads.texts(v)) for k, v in matter.items()}
    labels = {k: v for k, v in labels.items() if v not in ("", "null", "~")}
    for section in sections:
        if section.name in _FRONT_SECTIONS:
            labels = _labels(_displayed_lines(section.lines)) | labels
        elif section.name.startswith(("status ", "date ")):
            labels = _labels([section.heading]) | labels
    return Outline(path, matter, text, title or labels.get("title", ""), sections, labels)


def _bare(label: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", vocabulary.folded(label).replace("(s)", "s")))


_ENGLISH = {
    _bare(word): name.replace("_", " ")
    for table in ("links", "labels")
    for word, name in vocabulary.meanings(table).items()
}


def _key(label: str) -> str:
    """A label's English name, without case, numbers or punctuation."""
    bare = _bare(label)
    return _ENGLISH.get(bare, bare)


def _is_title(first: Section, sections: list[Section], stated: str) -> bool:
    """`stated` is the front matter's title, which only the page's one main heading outranks."""
    own, given = (set(_bare(text).split()) - {"adr"} for text in (first.heading, stated))
    is_main = first.level == 1 and all(s.level > 1 for s in sections[2:])
    if len(given) > 1 and not (is_main or own <= given or given <= own):
        return False
    if first.name in _SECTION_NAMES or first.name.startswith("context and"):
        return False
    numbered = re.match(r"\W{0,2}adr\W{0,2}\d|\d{3}", first.heading, re.I)
    return first.level == 1 or bool(numbered) or all(s.level > first.level for s in sections[2:])


def _without_code_and_comments(text: str) -> str:
    lines, fence = [], ""
    for line in text.split("\n"):
        start = line.lstrip()
        if fence:
            fence = "" if start.startswith(fence) else fence
        elif (found := re.match(r"`{3,}|~{3,}", start)) and found[0] not in start[found.end() :]:
            fence = found[0]
            lines.append("")
        else:
            lines.append(line.rstrip())
    return _COMMENT.sub(lambda found: found[1] or "", "\n".join(lines))


def _inline_references(text: str) -> str:
    targets = {name.lower(): target[:500] for name, target in _DEFINITION.findall(text)}

    def inline(found: re.Match[str]) -> str:
        target = targets.get((found[2] or found[1]).lower())
        return f"[{found[1]}]({target})" if target else found[0]

    return _REFERENCE.sub(inline, _DEFINITION.sub("", text))


def _sections(text: str) -> list[Section]:
    sections = [Section(0, "")]
    for line in text.split("\n"):
        lines = sections[-1].lines
        if found := _HEADING.match(line):
            sections.append(Section(len(found[1]), re.sub(r" #{1,6}$", "", found[2].strip())))
        elif re.fullmatch(r"={3,}|-{3,}", line) and _may_be_underlined(lines, line):
            sections.append(Section(1 if line[0] == "=" else 2, lines.pop().strip()))
        elif line[:1] in "*_" and ":" not in line[:-3] and _key(line) in _SECTION_NAMES[:4]:
            sections.append(Section(6, line))  # a bold word used as a heading
        else:
            lines.append(line)
    return sections


def _may_be_underlined(lines: list[str], rule: str) -> bool:
    if not lines or not lines[-1] or any(lines[-2:-1]):
        return False
    return rule[0] == "=" or not (_LABELLED.match(lines[-1]) or lines[-1][0] in "*-|")


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins each label's value onto one line, where it was wrapped or starts below the label."""
    joined: list[list[str]] = []
    for previous, line in zip(["", *lines], lines, strict=False):
        label = joined and _LABELLED.match(ITEM.sub("", joined[-1][0].lstrip("> \t")))
        if label and _continues(_key(label[1]), previous, line):
            joined[-1].append(line.strip("> \t"))
        else:
            joined.append([line])
    return [" ".join(parts) for parts in joined]


def _continues(label: str, previous: str, line: str) -> bool:
    if not line.strip() or ITEM.match(line) or "|" in line:
        return False
    if label == "status" and _NAMES_RECORD.match(line):
        return True
    if _LABELLED.match(line.lstrip("> \t")):
        return False
    return previous.rstrip("*_ ").endswith((":", "：")) or is_wrapped(previous, line)


def _labels(lines: list[str]) -> dict[str, str]:
    pairs = []
    rows = []
    for line in _unwrapped(lines):
        if "|" in line and not _LABELLED.match(line):
            if line.strip("|:- "):
                rows.append([cell.strip() for cell in line.strip().strip("|").split("|")])
        elif found := _LABELLED.match(ITEM.sub("", line.lstrip("> \t"), count=1).strip()):
            pairs.append((found[1], found[2]))
    # A table has its labels along the top, or down the side.
    known = {"status", "date", "author", "authors", "deciders", "owner", "title"}
    if (len(rows) > 1 and known & {_key(cell) for cell in rows[0][1:]}) or _one_column(rows):
        pairs += zip(rows[0], rows[1], strict=False)
    else:
        pairs += [(row[0], row[1]) for row in rows if len(row) > 1]
    return {_key(label): value.strip() for label, value in reversed(pairs) if value.strip()}


def _one_column(rows: list[list[str]]) -> bool:
    return len(rows) > 1 and len(rows[0]) == 1
