"""Parses the words and marks that teams use for a decision's status."""

import re
from functools import lru_cache
from typing import cast

from decisions.imports.formats import vocabulary
from decisions.imports.formats.records import Doubt, Log, LogRecord, LogStatus
from decisions.imports.formats.vocabulary import REFERENCE, in_english

_NEARBY_CHARS = 600
_OTHER = "\ue000"  # a placeholder for a reference to another record

LABELS: dict[LogStatus, str] = {
    "in_force": "In force",
    "proposed": "Proposed",
    "rejected": "Rejected",
    "superseded": "Superseded",
    "retired": "Retired",
}
_WORD_CHARS = 80

SHORTCODE = r":(?:x|no_entry|no_entry_sign|-1):"
_SIGN = rf"(?:[❌❎🚫⛔🛑👎✗✘✖]\ufe0f?|{SHORTCODE})"
# In the middle of a sentence, a sign is what the sentence is about.
_CROSS_AT_AN_END = re.compile(rf"^[*_ ]{{0,4}}{_SIGN} ?| ?{_SIGN}[*_. ]{{0,4}}$")


def _grammar_pattern(key: str) -> str:
    words = vocabulary.words("grammar", key)
    return vocabulary.any_of([*words, *map(vocabulary.folded, words)])


PARTLY, THEN = _grammar_pattern("partly"), _grammar_pattern("then")
_REFERENCE = re.compile(REFERENCE, re.I)
_PART_NOUN = (
    r"(?:\b(?:sections?|(?<!as )parts?|points?|clauses?|paragraphs?|portions?|aspects?)\b|§)"
)
_ADVERBS = rf"(?:\W+(?>{THEN}|{PARTLY}|also|itself|\w+ly)){{0,3}}\W*$"
_DENIED = re.compile(
    r"(?:\b(?:not|never|nor|neither|the|an?|if|when|until|(?:to|will|may|would) be)|n't)"
    rf"(?: yet| been)*{_ADVERBS}"
)
_FILLER = re.compile(
    r"\b(?:this|it|the|adr|decision|record|document|proposal|rfc|status|note|update|warning"
    r"|important|is|was|are|were|has|have|been|also|hereby|by|in|on|as|of|turn|(?!only)\w+ly)\b|"
    + rf"{PARTLY}|{THEN}|{vocabulary.any_of(vocabulary.words('dates', 'months'))}"
)
# "Supersedes ADR 1, amends ADR 2" lists what this record does.
_OWN_LINK = re.compile(
    r"\b(?:super[sc]edes|super[sc]eded by|replaces|amends|amended by|(?:builds|rests|depends) on"
    rf"(?=\W*{_OTHER}\W*and\b))(?:\W*(?:and )?{_OTHER})++(?!\s*\()"
)
_PART_BEFORE = re.compile(rf"{PARTLY}\W*$|{_PART_NOUN}[^,;{_OTHER}]{{0,40}}$")
_PART_AFTER = re.compile(
    rf"\W*(?:only )?{PARTLY}|\W*(?:in|for|as to) [^.;{_OTHER}]{{0,20}}{_PART_NOUN}"
    rf"|[^.;{_OTHER}]{{0,60}}{_OTHER}(?:[^\w.]*(?:but )?(?:only )?{PARTLY}(?! \w)"
    rf"|[^\w.]*(?:except\b|only (?:for|as to|in|where)\b)"
    r"|[^\w.]*(?:as to|for|in|on|regarding) (?!reference|histor)[^.;,]{1,60} only\b"
    rf"|[^{_OTHER}]{{0,60}}\bthe (?:rest|remainder)"
    r"\b[\w ]{0,20} (?:stands|remains|holds|applies))"
)
_PART_OF_OTHER = re.compile(
    rf"[^.;{_OTHER}]{{0,40}}{_PART_NOUN}[^;{_OTHER}]{{0,40}}{_OTHER}|\W*{_OTHER}[ ,(]*{_PART_NOUN}"
)


def _mask_references(text: str) -> str:
    return " ".join(_REFERENCE.sub(_OTHER, text).lower().replace("_", " ").split())


def _sentence(before: str) -> str:
    """The last sentence of `before`, without any closed parentheses."""
    closed = re.sub(r"\([^()]*\)", "", _mask_references(before[-_NEARBY_CHARS:]))
    return re.split(r"[.!?](?:\s|$)|[;。；]", closed)[-1]


def is_filler(text: str) -> bool:
    """Whether lower-case text has only words such as "this", "is", "now" and "accepted"."""
    return not _words(_FILLER.sub(" ", _PHRASE.sub(" ", text)))


def is_denied(before: str) -> bool:
    """Whether the verb that follows `before` is denied, or only planned."""
    return bool(_DENIED.search(_sentence(before)))


def refers_to_this_record(before: str) -> bool:
    """Whether the verb that follows `before`, such as "superseded", is surely about this record."""
    sentence = _OWN_LINK.sub(",", _sentence(before))
    if re.search(rf"{_OTHER}|\b(?:which|that|if|when|until)\b", sentence) or is_denied(before):
        return False
    clause = re.split(r"[,:(—–]| - |\b(?:and|but|then)\b", sentence)[-1]
    return is_filler(re.sub(_PART_NOUN, "", clause))


def is_partial(before: str, after: str, *, active: bool) -> bool:
    """Whether the verb between `before` and `after` applies to only part of a record.

    `active` is for "supersedes", where naming a section of the other record also makes it partial.
    """
    rest = _mask_references(after[:_NEARBY_CHARS])
    return bool(
        _PART_BEFORE.search(_sentence(before))
        or _PART_AFTER.match(rest)
        or (active and _PART_OF_OTHER.match(rest))
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", vocabulary.folded(text)))


_STATUS_BY_PHRASE = {
    _words(phrase): cast(LogStatus, status)
    for phrase, status in vocabulary.meanings("statuses").items()
}
_PHRASE = re.compile(vocabulary.any_of(_STATUS_BY_PHRASE))
_ENDED = ("superseded", "retired")
_ENDED_PHRASES = [phrase for phrase, status in _STATUS_BY_PHRASE.items() if status in _ENDED]
_ENDING = re.compile(rf"{REFERENCE}|(?P<word>{vocabulary.any_of(_ENDED_PHRASES)})")
_AFTER_ENDING = re.compile(
    r"\s*(?:$|[^\w\s\[]|\d|(?:by|in|on|as|at|since|after|because|due|see|with|when|and)\b)"
)
_PARTLY = re.compile(PARTLY)
_DONE = re.compile(
    r"(?:done|completed?|finished|closed|shipped|delivered|resolved|implemented)\b|"
    + vocabulary.any_of(map(_words, vocabulary.words("grammar", "done")))
)
_TO_DO = re.compile(
    r"(?:to ?do|open|new|backlog|planned|ready|pending|not started|not done|started|doing|wip"
    r"|in progress|in review|blocked|waiting|on hold|on track|at risk)\b"
)


def _status_word(text: str) -> str:
    """A status as the preview lists it, and as `Choices.statuses` names it."""
    return " ".join(text.strip().partition("\n")[0].split())[:_WORD_CHARS].strip()


def chosen_status(log: Log, text: str) -> LogStatus | None:
    """The meaning that the user gave this status. "Parked" covers "Parked until May" too."""
    if not log.chosen_statuses:
        return None
    word = vocabulary.folded(_status_word(text))
    chosen = {vocabulary.folded(_status_word(w)): s for w, s in log.chosen_statuses.items()}
    opening = [w for w in chosen if word.startswith(w) and not word[len(w) :][:1].isalnum()]
    return chosen[max(opening, key=len)] if any(opening) else None


def report_unknown(log: Log, record: LogRecord, text: str) -> None:
    """Call it once the record has the status that it falls back on."""
    word = _status_word(text)
    log.unknown_statuses[word] = log.unknown_statuses.get(word, 0) + 1
    outcome = "a proposal" if record.status == "proposed" else "in force"
    message = f"Its status is unknown, so it is read as {outcome}."
    record.doubts.append(Doubt("status", message, text[:80]))


def is_status(text: str) -> bool:
    """Whether it is a status word and nothing more."""
    return _words(text[:200]) in _STATUS_BY_PHRASE and not re.search(r"\d", text)


def parse_plan_status(text: str, type: str) -> LogStatus | None:
    """Work that is still to do is in force, and only a task can be done."""
    words = _words(text[:200])
    if _DONE.match(words):
        return "done" if type == "task" else "in_force"
    if _TO_DO.match(words):
        return "in_force"
    status = parse_status(text)
    return "retired" if status == "rejected" else status


def parse_status(text: str) -> LogStatus | None:
    """Goes by the opening words, so "Superseded by 12" is understood. None if unknown."""
    return _parse_status(text[:200])


@lru_cache(maxsize=256)
def _parse_status(text: str) -> LogStatus | None:
    text = vocabulary.folded(in_english(text))
    words = _words(text)
    if (partly := _PARTLY.match(words)) and (rest := _PHRASE.match(words[partly.end() :].strip())):
        return "in_force" if _STATUS_BY_PHRASE[rest[0]] in _ENDED else None
    if not (opening := _PHRASE.match(words)):
        return None
    first = _STATUS_BY_PHRASE[opening[0]]
    if first not in ("in_force", *_ENDED):
        return first
    # "Accepted, then superseded by 12" is out of force, and "Superseded in part" is not.
    ends = [end for end in _ENDING.finditer(text) if end["word"] and _ends_this_record(text, end)]
    if first == "in_force":
        return _STATUS_BY_PHRASE[ends[-1][0]] if ends else first
    return first if ends or not _ENDING.search(text) else "in_force"


def _ends_this_record(text: str, end: re.Match[str]) -> bool:
    before, after = text[: end.start()], text[end.end() :]
    # In "drops deprecated calls" and "superseded ADR 1", the word is about what follows it.
    if _words(before) and not (_AFTER_ENDING.match(after) and refers_to_this_record(before)):
        return False
    return not is_partial(before, after, active=False)


def is_crossed_out(text: str) -> bool:
    """Whether it starts or ends with a sign, such as ❌, that marks it as rejected."""
    return bool(_CROSS_AT_AN_END.search(text))


def without_cross(text: str) -> str:
    return _CROSS_AT_AN_END.sub("", text).strip()


def is_struck(text: str) -> bool:
    """Whether all of it is struck through."""
    return bool(re.fullmatch(r"~~[^~]+~~\.?", text.strip()))
