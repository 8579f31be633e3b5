"""Parses notes and chats into remarks: what was said, by whom and under which heading."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from conflicts.proposals.notes.sentences import cue

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[AaPp]\.?[Mm]\b\.?)?"
_DAY = (
    r"(?:\d{1,4}[./-]\d{1,2}(?:[./-]\d{1,4})?|Today|Yesterday|[A-Z][a-z]{2,5}day"
    r"|[A-Z][a-z]{2,8} \d{1,2}(?:st|nd|rd|th)?)"
)
_TIME = rf"[\[(]?(?:{_DAY},? (?:at )?)?{_CLOCK}(?:, {_DAY})?[\])]?"
_NAME = r"[^\W\d_][\w.'’-]{0,30}(?:,? [\w.'’-]{1,30}){0,3}?(?: \([^()]{1,30}\))?"
_PHONE = r"\+[\d ()-]{7,20}"

_HEADERS = [
    re.compile(rf"(?P<who>{_NAME})(?:,| [-–—])? {_TIME}:?"),
    re.compile(rf"{_TIME}(?: [-–—])? (?P<who>{_NAME}):?"),
]
_SPOKEN = [
    re.compile(rf"{_TIME}(?: [-–—])? (?:~ ?)?(?P<who>{_NAME}|{_PHONE}): "),
    re.compile(rf"(?P<who>{_NAME}) {_TIME}: "),
    re.compile(rf"(?P<who>{_NAME}) (?=[\[(]){_TIME} "),
    re.compile(rf"(?:{_TIME} )?<(?:v )?(?P<who>[^<>]{{1,60}})> ?"),
]
_LEADING_TIME = re.compile(rf"{_TIME}(?: [-–—])? ")
_TIME_ALONE = re.compile(_TIME)
_CAPTION_MARK = re.compile(rf"{_CLOCK} --> .*|\d+|[\da-f-]{{36}}\S*")
_MAX_NAME_WORDS = 3

_LABELS = (
    *("decision", "action", "question", "undecided", "update", "declined", "suggestion"),
    *("reason", "people", "owner", "detail", "plain"),
)
_BULLET = re.compile(
    r"(?:[-*+•◦▪‣·–—>→] |[•◦▪]|o (?=[A-Z])|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z])[.)] )+"
)
_CHECKBOX = re.compile(r"(?:\[[ xX]?\]|☐) ")
_MARKUP = re.compile(r"\*\*|__|`|\(edited\)|[\u200b\u200e\u200f\ufeff]")
_EMPHASIS = re.compile(r"(?<!\w)[*_]([^*_]{1,200})[*_](?!\w)")
_LABELLED = re.compile(r"\W{0,3}?(?:\[([^\]]{1,40})\]:?|#(\w+)|([^:]{1,40}?)(?::| [-–—])) (?=\S)")
_PREFIXED = re.compile(r"([^:.?!]{1,40}): (?=\S)")
_POINTED_TO = re.compile(r"(\D[^:.?!]{0,39}?) (?:-+>|=>|→) (?=[^\W\d])")
_ENDS_IN_EMOJI = re.compile(r"(?<!\w):[\w+-]{1,40}:$")  # as Slack copies one
_SHORTEST_WRAPPED_LINE = 55
_MAX_HEADING_WORDS = 6
_SHARE_SPOKEN_IN_A_CHAT = 0.6


def is_name(text: str) -> bool:
    words = re.sub(r"\(.*\)", "", text).split()
    capitalised = all(word[0].isupper() or word.isdecimal() for word in words)
    return 0 < len(words) <= _MAX_NAME_WORDS and (capitalised or len(words) == 1)


def _is_time(text: str) -> bool:
    return bool(_TIME_ALONE.fullmatch(text))


def _is_clutter(text: str) -> bool:
    return _is_time(text) or bool(_CAPTION_MARK.fullmatch(text) or cue("{clutter}").fullmatch(text))


def _speaker_in_header(text: str) -> str:
    """From a line that holds only a name and a time."""
    found = (pattern.fullmatch(text) for pattern in _HEADERS)
    return next((each["who"] for each in found if each and is_name(each["who"])), "")


def _split_speaker(text: str) -> tuple[str, str]:
    """Who spoke, where a time or a tag marks it, and what they said."""
    for pattern in _SPOKEN:
        if (found := pattern.match(text)) and not cue("{decision_label}").fullmatch(found["who"]):
            return found["who"], text[found.end() :].removesuffix("</v>")
    time = _LEADING_TIME.match(text)
    return "", text[time.end() :] if time else text


@dataclass
class Remark:
    line: int
    written: str  # as pasted
    text: str
    speaker: str = ""
    label: str = ""  # its own, such as "decision"
    section: str = ""  # the label of its heading
    topic: str = ""  # its heading, or the words before its colon
    prefix: str = ""  # the words before its colon, where they are no label and no speaker
    is_detail: bool = False  # indented under another bullet


def _label_of(text: str) -> str:
    bare = re.sub(r"^\W+|\W+$", "", text[:80])
    return next((name for name in _LABELS if cue(f"{{{name}_label}}").fullmatch(bare)), "")


def split_label(text: str) -> tuple[str, str]:
    found = _LABELLED.match(text)
    label = _label_of(found[1] or found[2] or found[3]) if found else ""
    return (label, text[found.end() :]) if found and label else ("", text)


def _plain(line: str) -> str:
    return " ".join(_EMPHASIS.sub(r"\1", _MARKUP.sub("", line)).split())


class NotesReader:
    def __init__(self, text: str) -> None:
        self._written = text.splitlines()
        self._lines = [_plain(line) for line in self._written]
        self.remarks: list[Remark] = []
        self.skipped: list[Remark] = []  # headings, and rows of which no cell was read
        self.people = self._regular_speakers()
        self._speaker = self._section = self._topic = ""
        self._outer_indent: int | None = None
        self._heading_indent: int | None = None  # where the heading is itself a bullet
        self._columns: list[str] = []
        for index, line in enumerate(self._lines):
            if line and not _is_clutter(line):
                self._read(index, line)

    def _regular_speakers(self) -> set[str]:
        """The names in "Name: words" lines that occur twice, or all of them if most lines have that
        form.
        """
        lines = [line for line in self._lines if line and not _is_clutter(line)]
        prefixes = (found[1] for line in lines if (found := _PREFIXED.match(line)))
        names = Counter(name for name in prefixes if is_name(name) and not _label_of(name))
        is_chat = names.total() >= max(2, _SHARE_SPOKEN_IN_A_CHAT * len(lines))
        return {name for name, count in names.items() if is_chat or count > 1}

    def _line_at(self, index: int) -> str:
        return self._lines[index] if 0 <= index < len(self._lines) else ""

    def _read(self, index: int, line: str) -> None:
        written = self._written[index]
        is_above_time = is_name(line) and line[0].isupper() and _is_time(self._line_at(index + 1))
        is_reply = cue(r"{assent}\W*").fullmatch(line)
        if speaker := _speaker_in_header(line) or (line if is_above_time and not is_reply else ""):
            self._set_speaker(speaker)
        elif line.startswith("|") or ("\t" in written.strip() and not _BULLET.match(line)):
            self._read_row(index)
        elif not self._read_heading(index, line):
            self._read_remark(index, line)

    def _set_speaker(self, speaker: str) -> None:
        self._speaker, self._section = speaker, ""
        self.people.add(speaker)

    def _indent(self, index: int) -> int:
        written = self._written[index].expandtabs(4)
        return len(written) - len(written.lstrip())

    def _read_heading(self, index: int, line: str) -> bool:
        bullet = _BULLET.match(line)
        text = line[bullet.end() if bullet else 0 :].lstrip("# ")
        label, is_short = _label_of(text), len(text.split()) <= _MAX_HEADING_WORDS
        is_marked = bool(re.match(r"#+ ", line)) and not split_label(text)[0]
        introduces = text.endswith(":") and not _ENDS_IN_EMOJI.search(text)
        if not (is_marked or introduces) and cue(r"{closing}\W*").fullmatch(text):
            return False
        if introduces and not label and cue("{decided}|{decision_label}").search(text):
            label = "" if cue("{undecided}").search(text) else "decision"
        following = self._line_at(index + 1) or self._line_at(index + 2)
        heads_a_block = (
            not self._speaker
            and not re.search(r"[.?!:]", text)
            and not cue("{decided}|{firm}|{intended}|{suggested}").search(text)
            and (self._opens_list(index, following) if bullet else self._is_apart(index, following))
        )
        if not (label or is_marked or (is_short and (introduces or heads_a_block))):
            return False
        if _split_speaker(text)[0] and not label:
            return False
        if not _label_of(text):
            self._skip(index, text)
        stays = self._section == "decision" and not label and line.startswith("###")
        self._section = "decision" if stays else label
        self._topic = self._topic if label else text.rstrip(":")
        self._outer_indent, self._heading_indent = None, self._indent(index) if bullet else None
        return True

    def _skip(self, index: int, text: str) -> None:
        if re.search(r"\w", text):
            self.skipped.append(Remark(index + 1, self._written[index].strip(), text))

    def _opens_list(self, index: int, following: str) -> bool:
        """A numbered agenda item, over lines of another kind."""
        is_numbered = self._lines[index][0].isdigit()
        return is_numbered and bool(following) and not following[0].isdigit() and not self._section

    def _is_apart(self, index: int, following: str) -> bool:
        is_first_item = bool(self._section) and self._outer_indent is None
        is_set_off = not self._line_at(index - 1) or _BULLET.match(following)
        return bool(following and is_set_off) and not is_first_item

    def _read_row(self, index: int) -> None:
        written = self._written[index].strip()
        cells = [_plain(cell) for cell in re.split(r"[|\t]", written.strip("|"))]
        labels = [_label_of(cell) for cell in cells]
        if not any(re.search(r"\w", cell) for cell in cells):
            return
        if {"decision", "action"} & set(labels[1:]) or (labels[0] and labels[-1]):
            self._columns = labels
        elif labels[0]:
            self._add(index, " ".join(cells[1:]), label=labels[0])
        elif len(cells) == len(self._columns):
            self._skip(index, ", ".join(filter(None, cells)))
            for label, cell in zip(self._columns, cells, strict=True):
                if cell and label in ("decision", "reason", "action", "owner"):
                    self._add(index, cell, label=label)
        else:
            self._read_remark(index, self._lines[index].strip("| "))

    def _read_remark(self, index: int, line: str) -> None:
        bullet, indent = _BULLET.match(line), self._indent(index)
        if bullet and self._heading_indent is not None and indent <= self._heading_indent:
            self._section, self._heading_indent = "", None
        speaker, text = _split_speaker(line[bullet.end() if bullet else 0 :])
        prefixed = _PREFIXED.match(text)
        if not speaker and prefixed and prefixed[1] in self.people:
            speaker, text = prefixed[1], text[prefixed.end() :]
        if speaker and not bullet:
            self._set_speaker(speaker)
        label, text = split_label(text)
        if box := _CHECKBOX.match(text):
            label, text = "action" if self._section != "decision" else "", text[box.end() :]
        if not (bullet or label) and self._continues(index, text, speaker):
            self.remarks[-1].text += f" {text}"
            self.remarks[-1].written += f" {self._written[index].strip()}"
            return
        if "people" in (label, self._section):
            self.people.update(re.findall(r"\b[A-Z][\w'’-]+", text))
        if self._outer_indent is None or indent < self._outer_indent:
            self._outer_indent = indent
        self._add(index, text, label).is_detail = indent > self._outer_indent

    def _continues(self, index: int, text: str, speaker: str) -> bool:
        """A sentence that was wrapped, or split between captions."""
        if not self.remarks or re.search(r"[.?!:]\W?$", self.remarks[-1].text[-2:]):
            return False
        before = self._line_at(index - 1)
        if "-->" in before:
            return text[:1].islower() and self.remarks[-1].speaker == self._speaker
        is_wrapped = len(before) >= _SHORTEST_WRAPPED_LINE and not (speaker or self._speaker)
        return is_wrapped and not text[:1].isupper()

    def _add(self, index: int, text: str, label: str) -> Remark:
        remark = Remark(index + 1, self._written[index].strip(), text, self._speaker, label)
        remark.section, remark.topic = self._section, self._topic
        found = None if label else _PREFIXED.match(text) or _POINTED_TO.match(text)
        if found and not cue("{decided}|{decision_label}|{filler}|{firm}").search(found[1]):
            remark.prefix = found[1]
            remark.label, remark.text = split_label(text[found.end() :])
        self.remarks.append(remark)
        return remark


_SENTENCE_END = re.compile(
    r"(?<=[.?!])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|vs|St)\.)(?<!\bMrs\.)(?<!\b(?:e\.g|i\.e|a\.m|p\.m)\.)"
    r"(?<!\bapprox\.)(?<!\b(?:etc|max|min)\.)(?<!\.\.) "
)


def sentences_of(remark: Remark) -> Iterator[str]:
    return filter(None, _SENTENCE_END.split(remark.text))
