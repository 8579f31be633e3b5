"""The words and marks that teams use for a decision's status."""

import re
from functools import lru_cache
from typing import cast

from decisions.imports.formats import vocabulary
from decisions.imports.formats.records import Log, LogStatus
from decisions.imports.formats.vocabulary import REFERENCE, in_english

_NEARBY_CHARS = 600
_OTHER = "\ue000"  # stands for the name of another record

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
_AT_AN_END = re.compile(rf"^[*_ ]{{0,4}}{_SIGN} ?| ?{_SIGN}[*_. ]{{0,4}}$")


# -- Whom a word such as "superseded" is said of, and whether it is said of all or of a part.
#
# Each question takes the text on one side of the word, or on both.


def _either(key: str) -> str:
    words = vocabulary.words("grammar", key)
    return vocabulary.any_of([*words, *map(vocabulary.folded, words)])


PARTLY, THEN = _either("partly"), _either("then")
_REFERENCE = re.compile(REFERENCE, re.I)
_PIECE = r"(?:\b(?:sections?|(?<!as )parts?|points?|clauses?|paragraphs?|portions?|aspects?)\b|§)"
_IS = r"(?:is|was|are|were|been|be)"
_ADVERBS = rf"(?:\W+(?>{THEN}|{PARTLY}|also|itself|\w+ly)){{0,3}}\W*$"
_DENIED = re.compile(
    r"(?:\b(?:not|never|nor|neither|the|an?|if|when|until|(?:to|will|may|would) be)|n't)"
    rf"(?: yet| been)*{_ADVERBS}"
)
_SUBJECT = re.compile(rf"\b(\w+(?: \w+){{0,5}}?)(?: has| have)? {_IS}{_ADVERBS}")
_ITSELF = re.compile(rf"\b(?:this|it|status)\b|^(?:the )?(?:adr|decision|record)$|{THEN}$|{_PIECE}")
_PART_BEFORE = re.compile(rf"{PARTLY}\W*$|{_PIECE}[^,;{_OTHER}]{{0,40}}$")
_PART_AFTER = re.compile(
    rf"\W*(?:only )?{PARTLY}|\W*(?:in|for|as to) [^.;{_OTHER}]{{0,20}}{_PIECE}"
    rf"|[^.;{_OTHER}]{{0,60}}{_OTHER}(?:[^\w.]*(?:but )?(?:only )?{PARTLY}(?! \w)"
    rf"|[^\w.]*(?:except\b|only (?:for|as to|in|where)\b)"
    r"|[^\w.]*(?:as to|for|in|on|regarding) (?!reference|histor)[^.;,]{1,60} only\b"
    rf"|[^{_OTHER}]{{0,60}}\bthe (?:rest|remainder)"
    r"\b[\w ]{0,20} (?:stands|remains|holds|applies))"
)
_PIECE_OF = re.compile(
    rf"[^.;{_OTHER}]{{0,40}}{_PIECE}[^;{_OTHER}]{{0,40}}{_OTHER}|\W*{_OTHER}[ ,(]*{_PIECE}"
)


def _marked(text: str) -> str:
    return " ".join(_REFERENCE.sub(_OTHER, text).lower().replace("_", " ").split())


def _sentence(before: str) -> str:
    """The last sentence so far, less any remark in brackets that has closed."""
    closed = re.sub(r"\([^()]*\)", "", _marked(before[-_NEARBY_CHARS:]))
    return re.split(r"[.!?](?:\s|$)|[;。；]", closed)[-1]


def refers_to_this_record(before: str) -> bool:
    """False for "Builds on ADR 2, which superseded ...", and for what is denied or only planned."""
    if not (sentence := _sentence(before)):
        return True
    if _DENIED.search(sentence):
        return False
    earlier, other, gap = sentence.rpartition(_OTHER)
    if not other:
        subject = _SUBJECT.search(sentence)
        return not re.search(r"\b(?:which|that)\W*$", sentence) and (
            not subject or bool(_ITSELF.search(subject[1]))
        )
    if re.search(r"\bthis\b", gap):
        return True
    if "(" in gap or re.search(
        r"\w", re.sub(rf"{THEN}|{PARTLY}|\b(?:also|is|was|in turn)\b|\d", "", gap)
    ):
        return False
    if re.match(rf"\W*{_IS}\b", gap) or re.search(r"\b(?:which|that)\b", earlier):
        return False
    # "Supersedes ADR 1, amends ADR 2" lists what this record does.
    listing = re.search(r"\b(?:super[sc]ede[sd]|replaces|amend(?:s|ed))\b", earlier)
    return bool(listing or re.search(r"\b(?:and|but|then)\b", gap))


def is_partial(before: str, after: str, *, active: bool) -> bool:
    """`active` is for "supersedes": there a section of the other record is a part."""
    rest = _marked(after[:_NEARBY_CHARS])
    return bool(
        _PART_BEFORE.search(_sentence(before))
        or _PART_AFTER.match(rest)
        or (active and _PIECE_OF.match(rest))
    )


# -- The words that teams use for where a decision stands.


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", vocabulary.folded(text)))


_STANDINGS = {
    _words(phrase): cast(LogStatus, standing)
    for phrase, standing in vocabulary.meanings("statuses").items()
}
_PHRASE = re.compile(vocabulary.any_of(_STANDINGS))
_ENDED = ("superseded", "retired")
_ENDING = re.compile(
    rf"{REFERENCE}|(?P<word>{vocabulary.any_of(p for p, s in _STANDINGS.items() if s in _ENDED)})"
)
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
    """What the person said that this status means. "Parked" covers "Parked until May" too."""
    if not log.chosen_statuses:
        return None
    said = vocabulary.folded(_status_word(text))
    chosen = {vocabulary.folded(_status_word(w)): s for w, s in log.chosen_statuses.items()}
    opening = [w for w in chosen if said.startswith(w) and not said[len(w) :][:1].isalnum()]
    return chosen[max(opening, key=len)] if any(opening) else None


def count_unknown(log: Log, text: str) -> None:
    word = _status_word(text)
    log.unknown_statuses[word] = log.unknown_statuses.get(word, 0) + 1


def parse_plan_status(text: str, type: str) -> LogStatus | None:
    """Work that is still to do is in force, and only a task can be done."""
    words = _words(text[:200])
    if _DONE.match(words):
        return "done" if type == "task" else "in_force"
    if _TO_DO.match(words):
        return "in_force"
    standing = parse_status(text)
    return "retired" if standing == "rejected" else standing


def parse_status(text: str) -> LogStatus | None:
    """By the words that the text opens with, so "Superseded by 12" is read. None if unknown."""
    return _parse_status(text[:200])


@lru_cache(maxsize=256)
def _parse_status(text: str) -> LogStatus | None:
    text = vocabulary.folded(in_english(text))
    words = _words(text)
    if (partly := _PARTLY.match(words)) and (rest := _PHRASE.match(words[partly.end() :].strip())):
        return "in_force" if _STANDINGS[rest[0]] in _ENDED else None
    if not (opening := _PHRASE.match(words)):
        return None
    first = _STANDINGS[opening[0]]
    if first not in ("in_force", *_ENDED):
        return first
    # "Accepted, then superseded by 12" is out of force, and "Superseded in part" is not.
    ends = [end for end in _ENDING.finditer(text) if end["word"] and _ends_it(text, end)]
    if first == "in_force":
        return _STANDINGS[ends[-1][0]] if ends else first
    return first if ends or not _ENDING.search(text) else "in_force"


def _ends_it(text: str, end: re.Match[str]) -> bool:
    before, after = text[: end.start()], text[end.end() :]
    # In "drops deprecated calls" and "superseded ADR 1", the word is about what follows it.
    if _words(before) and not (_AFTER_ENDING.match(after) and refers_to_this_record(before)):
        return False
    return not is_partial(before, after, active=False)


# -- Signs that turn a decision down without a word.


def is_crossed_out(text: str) -> bool:
    return bool(_AT_AN_END.search(text))


def without_cross(text: str) -> str:
    return _AT_AN_END.sub("", text).strip()


def is_struck(text: str) -> bool:
    """Whether all of it is struck through."""
    return bool(re.fullmatch(r"~~[^~]+~~\.?", text.strip()))
