"""Finds the likely decisions in notes, and classifies every other sentence."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile

from conflicts.proposals.notes.parser import NotesReader, Remark, is_name, sentences_of, split_label
from conflicts.proposals.notes.sentences import (
    Kind,
    cue,
    read_sentence,
    tidy,
    title_and_reason,
    without_filler,
    without_owner,
)
from decisions.imports.formats.dates import read_date

_MAX_SENTENCE_CHARS = 1_000  # characters; a longer one is listed unread
_MAX_QUOTE_CHARS = 400
_ANSWERED_WITHIN = 4  # sentences
_MAX_REPLY_WORDS = 12
_MIN_WORDS = 2
_VAGUE_UP_TO_WORDS = 4
_MAX_QUOTES = 4

_MAX_HEADING_WORDS = 10


@dataclass
class Point:
    """One sentence of the notes, with the replies and the reason that belong to it."""

    kind: Kind
    what: str
    why: str
    speaker: str = ""
    owner: str = ""
    quotes: dict[int, str] = field(default_factory=dict)  # by line number
    is_announced: bool = False  # explicitly called a decision, so no reply can reverse it
    is_detail: bool = False  # indented under another bullet

    def quote(self, remark: Remark, sentence: str) -> None:
        shown = remark.written if len(remark.written) <= _MAX_QUOTE_CHARS else sentence
        if len(self.quotes) < _MAX_QUOTES:
            self.quotes.setdefault(remark.line, shown[:_MAX_SENTENCE_CHARS])


def points_in(text: str) -> list[Point]:
    reader = NotesReader(text)
    conversation = _Conversation(
        {word for name in reader.people for word in re.findall(r"[\w'’-]+", name)}
    )
    for remark in reader.remarks:
        for number, sentence in enumerate(sentences_of(remark)):
            conversation.read(remark, sentence, is_first=number == 0)
    quoted = {line for point in conversation.points for line in point.quotes}
    # List headings too, because a short decision can be mistaken for one.
    headings = [
        Point(Kind.OTHER, tidy(remark.text[:_MAX_SENTENCE_CHARS]), "", quotes={remark.line: shown})
        for remark in reader.skipped
        if remark.line not in quoted and (shown := remark.written[:_MAX_SENTENCE_CHARS])
    ]
    return sorted(
        [*_without_repeats(conversation.points), *headings], key=lambda point: min(point.quotes)
    )


class _Conversation:
    """Reads sentences in order, and applies replies and reasons to the point under discussion."""

    def __init__(self, people: set[str]) -> None:
        self.points: list[Point] = []
        self._people = people
        self._current_point: Point | None = None
        self._sentences_since = 0
        self._topic = ""

    def read(self, remark: Remark, sentence: str, *, is_first: bool) -> None:
        if remark.topic != self._topic:
            self._topic, self._current_point = remark.topic, None
        if len(sentence) > _MAX_SENTENCE_CHARS:
            self._add(Point(Kind.OTHER, sentence[:_MAX_SENTENCE_CHARS], ""), remark, sentence)
            return
        label, words = (remark.label, sentence) if is_first else split_label(sentence)
        if self._explains(remark, words, label) or self._names_owner(remark, words, label):
            return
        words, owner = without_owner(words)
        section = remark.section
        if section == "decision" and (remark.is_detail or not is_first):
            section = ""
        kind, statement = read_sentence(words, label, section, self._people)
        is_announced = kind == Kind.DECISION and bool(
            "decision" in (label, section) or cue("{decided}").search(words)
        )
        if self._qualifies(remark, words) or self._answers(remark, words, kind):
            return
        if kind == Kind.OTHER and self._gives_reason(remark, words):
            return
        what, why = title_and_reason(statement)
        if _ends_agreed(words, kind):
            kind = Kind.DECISION
        if kind in (Kind.DECISION, Kind.SUGGESTION) and cue("{overrides}").search(what):
            self._decline(remark, sentence)
        point = Point(kind, what, why, remark.speaker, owner, is_announced=is_announced)
        self._give_context(point, remark, is_first and "decision" in (label, section))
        if len(point.what.split()) >= _MIN_WORDS or (is_announced and point.what):
            self._add(point, remark, sentence)

    def _add(self, point: Point, remark: Remark, sentence: str) -> None:
        point.quote(remark, sentence)
        point.is_detail = remark.is_detail
        self.points.append(point)
        self._sentences_since += 1
        asks_for_assent = cue("{asks_for_assent}").match(without_filler(sentence))
        is_new_matter = point.kind in (Kind.QUESTION, Kind.UNDECIDED) and not asks_for_assent
        if point.kind in (Kind.DECISION, Kind.SUGGESTION):
            self._current_point, self._sentences_since = point, 0
        elif is_new_matter or self._sentences_since > _ANSWERED_WITHIN:
            self._current_point = None

    def _explains(self, remark: Remark, sentence: str, label: str) -> bool:
        """If the sentence is a reason, add it to the last point and return True."""
        opening = cue("{explains}:? ").match(sentence)
        if not self.points or not ("reason" in (label, remark.section) or opening):
            return False
        if opening and cue("{decided}|{intended}|{firm}").search(sentence.partition(",")[2]):
            return False
        point, reason = self.points[-1], tidy(sentence[opening.end() :] if opening else sentence)
        point.why = f"{point.why}. {reason}" if point.why else reason
        point.quote(remark, sentence)
        return True

    def _names_owner(self, remark: Remark, name: str, label: str) -> bool:
        point = self._current_point
        if label != "owner" or point is None or self._sentences_since:
            return False
        point.owner = name.strip(" .@")
        point.quote(remark, name)
        return True

    def _qualifies(self, remark: Remark, sentence: str) -> bool:
        """Add a condition to the current point, so that a later yes covers the condition too."""
        point, bare = self._current_point, without_filler(sentence)
        condition = cue(r"(?:{assent}[,.]? )?({condition} .+)").fullmatch(bare)
        if point is None or condition is None or sentence.endswith("?"):
            return False
        words, why = title_and_reason(condition[1])
        point.what = f"{point.what}, {words[0].lower()}{words[1:]}"
        point.why = point.why or why
        point.quote(remark, sentence)
        return True

    def _gives_reason(self, remark: Remark, sentence: str) -> bool:
        """Treat a plain remark that is indented under a decision as its reason."""
        point = self._current_point
        if not remark.is_detail or self._sentences_since or point is None:
            return False
        if point.kind != Kind.DECISION or point.why or point.is_detail:
            return False
        point.why = tidy(sentence)
        point.quote(remark, sentence)
        return True

    def _decline(self, remark: Remark, sentence: str) -> None:
        if (point := self._current_point) and not point.is_announced:
            point.kind = Kind.DECLINED
            point.quote(remark, sentence)

    def _answers(self, remark: Remark, sentence: str, kind: Kind) -> bool:
        """Applies assent or dissent to what it answers. True if the sentence says no more."""
        point, bare = self._current_point, without_filler(sentence)
        if sentence.endswith("?") or (remark.section == "decision" and not remark.is_detail):
            return False
        is_bare_assent = cue(r"(?:{assent}[\W\d]*(?:then\W*)?){1,5}").fullmatch
        only_assents = bool(is_bare_assent(sentence) or is_bare_assent(bare))
        says_more = kind in (Kind.DECISION, Kind.SUGGESTION) and not only_assents
        if cue("{dissent}").match(sentence) or cue("{dissent}").match(bare):
            self._decline(remark, sentence)
            return False
        picked = cue(r"(.{1,40}) it is(?: {assent})?[\W\d]*").fullmatch(bare)
        if point and picked and picked[1].casefold() in point.what.casefold():
            point.kind = Kind.DECISION
            point.quote(remark, sentence)
            return True
        assents = only_assents or (
            cue(r"{assent}(?:[,.!:;]| [-–—]| (?:to|on|from|with)\b)").match(sentence)
            and len(sentence.split()) <= _MAX_REPLY_WORDS
            and not cue("{reservation}").search(sentence)
            and kind != Kind.UNDECIDED
        )
        if not assents or says_more:
            return False
        closes = bool(cue("{closing}").search(sentence))
        if point is None and closes and self.points and self.points[-1].kind == Kind.OTHER:
            last = self.points[-1]
            point = None if cue("{opinion}|{routine}").search(last.what) else last
        is_own = point and point.speaker and point.speaker == remark.speaker
        if point and (closes or not (is_own or point.kind == Kind.DECLINED)):
            point.kind = Kind.DECISION
            point.quote(remark, sentence)
            # What was said in between may bear on the yes, so the draft shows it.
            for later in takewhile(lambda each: each is not point, reversed(self.points)):
                point.quotes = later.quotes | point.quotes
        return only_assents

    def _give_context(self, point: Point, remark: Remark, is_listed: bool) -> None:
        """A title such as "14 days" needs its topic, or at least the line before."""
        is_vague = len(point.what.split()) <= _VAGUE_UP_TO_WORDS and bool(
            cue(r"{pronoun}|^(?:go with )?\W?\d|^\S+$").search(point.what)
        )
        prefix = "" if remark.prefix in self._people else remark.prefix
        if prefix and (is_vague or is_listed or not is_name(prefix)):
            point.what = f"{tidy(prefix)}: {point.what}"
        elif is_vague and point.kind == Kind.DECISION:
            if remark.topic:
                point.what = f"{remark.topic}: {point.what}"
            elif self.points:
                point.quotes.update(list(self.points[-1].quotes.items())[:1])


def _ends_agreed(sentence: str, kind: Kind) -> bool:
    """Whether it ends like "…, all agreed". A plain statement needs punctuation before that, and
    must not be small talk.
    """
    if kind == Kind.SUGGESTION:
        return bool(cue(r"\W ?{closing}[\W\d]*$").search(sentence))
    if kind != Kind.OTHER or not cue(r"[,;(–—-] ?{closing}[\W\d]*$").search(sentence):
        return False
    return not cue("{opinion}|{routine}|{earlier}").search(sentence)


def _without_repeats(points: list[Point]) -> list[Point]:
    """Drop decisions that a recap repeats."""
    first: dict[tuple[str, ...], Point] = {}
    kept = []
    for point in points:
        words = tuple(re.findall(r"\w+", cue("{padding}").sub("", point.what).casefold()))
        same = first.setdefault(words, point) if point.kind == Kind.DECISION else point
        if same is point:
            kept.append(point)
        else:
            same.why = same.why or point.why
    return kept


def day_in_heading(points: list[Point], today: date) -> date | None:
    """The meeting's date from its heading, if it is complete, unambiguous and not in the future."""
    if not points or points[0].kind != Kind.OTHER or 1 not in points[0].quotes:
        return None
    words = points[0].quotes[1].strip("#*_ ").split()
    if len(words) > _MAX_HEADING_WORDS:
        return None
    for start in range(len(words)):
        day = read_date(" ".join(words[start:]).lstrip("("))  # it ignores trailing words
        if isinstance(day, str) and len(day) == len(today.isoformat()):
            return date.fromisoformat(day) if day <= today.isoformat() else None
    return None
