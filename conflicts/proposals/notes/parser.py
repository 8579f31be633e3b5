"""Parses notes and chats into remarks: what was said, by whom, and under which label."""

import re
from collections import Counter
from dataclasses import dataclass

# The explicit labels, as they stand in a heading or before a colon.
_LABELS = {
    "decision": r"(?:key |final |main |our |summary of )?decisions?(?: made| taken| log| today)?"
    r"|(?:what )?(?:we |was )?(?:decided|agreed)|resolved|resolutions?|conclusions?|approved",
    "action": r"actions?(?: items?| points?)?|to[- ]?dos?|next steps?|follow[- ]?ups?|tasks?",
    "open": r"(?:open )?questions?|parking lot|parked|tbd|deferred|undecided|not decided"
    r"|decisions? (?:needed|required|pending)",
    "reason": r"why|reasons?|rationale",
    "owner": r"(?:decision )?owners?|dri",
    "topic": r"(?:sub)?topic",
    "people": r"attendees|present|participants|apologies|absent|regrets",
}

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
# A time, a caption's number, a count of replies, or a link alone.
_CLUTTER = re.compile(
    rf"{_TIME}|{_CLOCK} --> .*|[\W\d]+|WEBVTT|\d+ repl(?:y|ies).*|(?::[\w+-]+: ?\d* ?)+"
    r"|(?:[-*] )?(?:\[[^\]]*\]\(\S*\)|https?://\S+)"
)
_BULLET = re.compile(
    r"(?:[-*+•◦▪‣·–—>→] |[•◦▪]|o (?=[A-Z])|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z])[.)] )+"
)
_HEADING = re.compile(r"#+ (.+)|=+ ?([^=]+)=+")
_CHECKBOX = re.compile(r"(?:\[[ xX]?\]|☐) ")
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^\s()]{1,500}\)")
_MARKUP = re.compile(r"\*\*|__|`|\(edited\)|[\u200b\u200e\u200f\ufeff]")
_LABELLED = re.compile(r"\W{0,3}?(?:\[([^\]]{1,40})\]:?|#(\w+)|([^:]{1,40}?)(?::| [-–—])) (?=\S)")
_PREFIXED = re.compile(r"([^:.?!]{1,40}): (?=\S)")
_SENTENCE_END = re.compile(
    r"(?<=[.?!])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|vs|St)\.)(?<!\bMrs\.)(?<!\b[a-z]\.[a-z]\.)"
    r"(?<!\.\.) (?=[A-Z])"
)
_MAX_NAME_WORDS = 3
_SHARE_SPOKEN_IN_A_CHAT = 0.6
_MIN_WRAPPED_CHARS = 50
_PARAGRAPH_CHARS = 240  # a longer remark is read a sentence at a time


@dataclass
class Remark:
    lines: list[int]  # counted from 1; several if it was wrapped
    text: str  # without its speaker, time and markup
    words: str  # and without its label
    speaker: str = ""
    label: str = ""  # a key of `_LABELS`
    section: str = ""  # the label of its heading
    heading: int = 0  # the line of that heading


def lines_of(text: str) -> list[str]:
    """Split at line ends alone, so that the numbers are those of an editor."""
    return re.split(r"\r\n|\r|\n", text)


def remarks_in(text: str) -> list[Remark]:
    return [part for remark in _Parser(text).remarks for part in _sentences_of(remark)]


def _label_of(text: str) -> str:
    """Also of "Decision 2" and "Conclusion/Resolution"."""
    bare = re.sub(r"^[\W\d]+|[\W\d]+$", "", text[:80])
    parts = re.split(r" ?[/&] ?| and ", bare)
    names = {
        next((name for name, label in _LABELS.items() if re.fullmatch(label, part, re.I)), "")
        for part in parts
    }
    return names.pop() if len(names) == 1 else ""


def _split_label(text: str) -> tuple[str, str]:
    if box := _CHECKBOX.match(text):
        return "action", text[box.end() :]
    found = _LABELLED.match(text)
    label = _label_of(found[1] or found[2] or found[3]) if found else ""
    return (label, text[found.end() :]) if found and label else ("", text)


def _is_name(text: str) -> bool:
    words = re.sub(r"\(.*\)", "", text).split()
    capitalised = all(word[0].isupper() or word.isdecimal() for word in words)
    is_short = 0 < len(words) <= _MAX_NAME_WORDS
    return is_short and (capitalised or len(words) == 1) and not _label_of(text)


def _split_speaker(text: str) -> tuple[str, str]:
    """Who spoke, where a time or a tag marks it, and what they said."""
    for pattern in _SPOKEN:
        if (found := pattern.match(text)) and not _label_of(found["who"]):
            return found["who"], text[found.end() :].removesuffix("</v>")
    time = _LEADING_TIME.match(text)
    return "", text[time.end() :] if time else text


def _plain(line: str) -> str:
    return " ".join(_MARKUP.sub("", line).split())


def _sentences_of(remark: Remark) -> list[Remark]:
    remark.text, remark.words = (_LINK.sub(r"\1", each) for each in (remark.text, remark.words))
    if remark.label or len(remark.text) <= _PARAGRAPH_CHARS:
        return [remark]
    parts = []
    for sentence in _SENTENCE_END.split(remark.text):
        label, words = _split_label(sentence)
        place = remark.section, remark.heading
        parts.append(Remark(remark.lines, sentence, words, remark.speaker, label, *place))
    return parts


class _Parser:
    def __init__(self, text: str) -> None:
        self.remarks: list[Remark] = []
        self._written = lines_of(text)
        self._lines = [_plain(line) for line in self._written]
        self._people = self._regular_speakers()
        self._speaker = self._section = ""
        self._heading = 0
        self._columns: list[str] = []
        for index, line in enumerate(self._lines):
            if line and not _CLUTTER.fullmatch(line):
                self._read(index, line)

    def _regular_speakers(self) -> set[str]:
        """The names in "Name: words" lines that occur twice, or all of them in a chat."""
        lines = [line for line in self._lines if line and not _CLUTTER.fullmatch(line)]
        prefixes = (found[1] for line in lines if (found := _PREFIXED.match(line)))
        names = Counter(filter(_is_name, prefixes))
        body = sum(not _HEADING.fullmatch(line) for line in lines)
        is_chat = names.total() >= max(2, _SHARE_SPOKEN_IN_A_CHAT * body)
        return {name for name, count in names.items() if is_chat or count > 1}

    def _line_at(self, index: int) -> str:
        return self._lines[index] if 0 <= index < len(self._lines) else ""

    def _read(self, index: int, line: str) -> None:
        headers = (pattern.fullmatch(line) for pattern in _HEADERS)
        speaker = next((each["who"] for each in headers if each and _is_name(each["who"])), "")
        if re.fullmatch(_TIME, self._line_at(index + 1)) and line.istitle() and _is_name(line):
            speaker = line
        if speaker:
            self._speaker, self._section = speaker, ""
        elif not (self._read_row(index) or self._read_heading(index, line)):
            self._read_remark(index, line)

    def _read_heading(self, index: int, line: str) -> bool:
        marked = _HEADING.fullmatch(line)
        title = marked[1] or marked[2] if marked else line
        if marked and _split_label(title)[0]:
            return False
        label = _label_of(title)
        # "Agreed." is a reply, and "Agreed" is one too unless a list follows.
        is_reply = label == "decision" and re.search(r"ed\W*$", title, re.I) and line[-1] != ":"
        heads_list = not _BULLET.match(line) and _BULLET.match(self._line_at(index + 1))
        if not marked and (not label or (is_reply and (self._speaker or not heads_list))):
            return False
        self._section, self._heading = label, index + 1
        return True

    def _read_row(self, index: int) -> bool:
        """Reads a table whose columns have labels, such as Decision, Why and Owner."""
        cells = [_plain(cell) for cell in re.split(r"[|\t]", self._written[index].strip(" |"))]
        if len(cells) == 1:
            return False
        labels = [_label_of(cell) for cell in cells]
        if len(cells) == len(self._columns):
            for label, cell in zip(self._columns, cells, strict=True):
                if label and cell:
                    self.remarks.append(Remark([index + 1], cell, cell, label=label))
            return True
        if "decision" in labels[1:] or (labels[0] == "decision" and any(labels[1:])):
            self._columns = labels
            return True
        return False

    def _read_remark(self, index: int, line: str) -> None:
        bullet = _BULLET.match(line)
        speaker, text = _split_speaker(line[bullet.end() if bullet else 0 :])
        prefixed = _PREFIXED.match(text)
        if prefixed and (prefixed[1] in self._people or (speaker and _is_name(prefixed[1]))):
            speaker, text = prefixed[1], text[prefixed.end() :]
        label, words = _split_label(text)
        if not (bullet or label) and self._continues(index, text, speaker):
            last = self.remarks[-1]
            last.lines.append(index + 1)
            last.text, last.words = f"{last.text} {text}", f"{last.words} {text}"
            return
        if self._ends_section(index, is_bullet=bool(bullet)):
            self._section = ""
        if not bullet:
            self._speaker = speaker or self._speaker
        who = speaker or self._speaker
        if words:
            remark = Remark([index + 1], text, words, who, label, self._section, self._heading)
            self.remarks.append(remark)

    def _ends_section(self, index: int, *, is_bullet: bool) -> bool:
        """A section ends where its list does, or else at a blank line."""
        if not self.remarks or self.remarks[-1].heading != self._heading:
            return False
        was_bullet = _BULLET.match(self._lines[self.remarks[-1].lines[0] - 1])
        return not is_bullet and bool(was_bullet or not self._line_at(index - 1))

    def _continues(self, index: int, text: str, speaker: str) -> bool:
        """A sentence that was wrapped, or split between captions."""
        if not self.remarks or re.search(r"[.?!:]\W?$", self.remarks[-1].text[-2:]):
            return False
        last, before = self.remarks[-1], self._line_at(index - 1)
        if "-->" in before:
            return text[:1].islower() and last.speaker == (speaker or self._speaker)
        if speaker or last.lines[-1] != index:
            return False
        if last.text.count("[") > last.text.count("]") and "](" in text:  # inside a link
            return True
        if len(before) < _MIN_WRAPPED_CHARS:
            return False
        is_prose = not self._speaker and last.text[0].isupper() and text[:1].islower()
        return is_prose or self._written[index][0].isspace()
