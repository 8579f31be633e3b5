"""Pairs a log's new records with imported entries that resemble them, or asks a person."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from decisions.errors import Stale
from decisions.imports.formats.records import Choices, LogRecord
from decisions.imports.id_clashes import IdClash
from decisions.ledger.payloads import Fields
from decisions.models import Record

# Thresholds for the fraction of words that two texts share.
RELATED = 0.4
_ALIKE = 0.5
_NEARLY_THE_SAME = 0.7
# A word or date that more entries share is too common to suggest a match.
_MAX_ENTRIES_PER_FEATURE = 30
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")

ANSWERS = {"edit": "An edit, which replaces it", "new": "Another decision: keep both"}
EVERY_RECORD = ""  # in `Choices.answers`, for those without an answer of their own
_QUOTED_CHARS = 120
_MAX_QUESTIONS_NAMED = 10


class Summary(NamedTuple):
    """Only what is compared, with texts as hashes, so that many entries fit in memory."""

    type: str  # "" for a decision or a proposal
    text: int
    reason: int  # 0 for none
    day: str
    words: frozenset[str]
    is_live: bool

    def shared_words(self, other: "Summary") -> float:
        return len(self.words & other.words) / (len(self.words | other.words) or 1)

    def features(self) -> list[object]:
        return [
            (self.text, self.day),
            self.text,
            *filter(None, (self.reason, self.day)),
            *self.words,
        ]


def summarise(fields: Fields, stopwords: Collection[str], *, is_live: bool = True) -> Summary:
    text, reason = (" ".join(fields.get(n, "").casefold().split()) for n in ("what", "why"))
    words = frozenset(_WORD.findall(text[:1000]))
    type = fields.get("type", "")
    return Summary(
        "" if type in ("decision", "proposal") else type,
        hash(text),
        hash(reason) if reason else 0,
        fields.get("timestamp", "")[:10],
        frozenset(word for word in words if word not in stopwords) or words,
        is_live,
    )


class _Pair(NamedTuple):
    is_clear: bool
    strength: float
    new: int
    missing: int


def find_pairs(
    new: Mapping[int, Summary], missing: Mapping[int, Summary], *, same_log: bool
) -> Iterator[tuple[int, int, bool]]:
    """Yields (new record, entry missing from the log, whether it is clearly an edit).

    Each is in one pair at most. `same_log` says that other records of this log are in the project
    already.
    """
    index = defaultdict(list)
    for number, gist in missing.items():
        for feature in gist.features():
            index[feature].append(number)
    found = []
    for n, gist in new.items():
        near = (index.get(feature, ()) for feature in gist.features())
        for g in {
            g for numbers in near if len(numbers) <= _MAX_ENTRIES_PER_FEATURE for g in numbers
        }:
            if result := _compare(gist, missing[g], same_log):
                found.append(_Pair(*result, n, g))
    found.sort(key=lambda pair: (not pair.is_clear, -pair.strength, pair.new, -pair.missing))
    rivals = defaultdict(list)
    for pair in found:
        rivals["new", pair.new].append(pair)
        rivals["missing", pair.missing].append(pair)
    paired_new, paired_missing = set[int](), set[int]()
    for pair in found:
        if pair.new in paired_new or pair.missing in paired_missing:
            continue
        is_tied = any(
            other is not pair
            and other[:2] == pair[:2]
            and other.new not in paired_new
            and other.missing not in paired_missing
            and (new[other.new], missing[other.missing]) != (new[pair.new], missing[pair.missing])
            for other in rivals["new", pair.new] + rivals["missing", pair.missing]
        )
        paired_new.add(pair.new)
        paired_missing.add(pair.missing)
        yield pair.new, pair.missing, pair.is_clear and not is_tied


def _compare(new: Summary, missing: Summary, same_log: bool) -> tuple[bool, float] | None:
    """Whether it is clearly an edit, and how alike they are. None if they are unrelated."""
    if new.type != missing.type:
        return None
    shared, same_day = new.shared_words(missing), new.day == missing.day
    dated, reasoned = same_day and bool(new.day), bool(new.reason) and new.reason == missing.reason
    strength = shared + same_day + reasoned
    if new.text == missing.text and same_day:
        return True, strength + 1
    # A live decision that is mistaken for an edit of an ended entry would not be imported.
    may_be_clear = missing.is_live or not new.is_live
    if new.text == missing.text:
        return may_be_clear and (same_log or new.reason == missing.reason), strength + 1
    if shared >= _ALIKE and same_day and (reasoned or (same_log and new.reason == missing.reason)):
        return may_be_clear, strength
    if same_log:
        is_near = dated or reasoned or shared >= RELATED
    else:
        is_near = (dated and (reasoned or shared > 0)) or (shared >= _NEARLY_THE_SAME)
        is_near |= shared >= _ALIKE and (same_day or reasoned)
    return (False, strength) if is_near else None


class Question(NamedTuple):
    """Asks the user whether a record is an edit of an existing entry, or a new one."""

    where: str
    what: str
    held_id: str
    held_what: str
    shared_id: str  # "" where only their content is alike
    answer: str  # one of ANSWERS, or ""

    def __str__(self) -> str:
        held = f"{self.held_id} '{self.held_what}'".strip()
        doubt = f"has the id {self.shared_id}, like" if self.shared_id else "resembles"
        return f"In {self.where}, '{self.what}' {doubt} {held}."


def question_about(logged: LogRecord, held: Record, choices: Choices, *, by_id: bool) -> Question:
    renaming = "new" if by_id and choices.rename_clashes else ""
    answer = choices.answers.get(logged.where) or renaming or choices.answers.get(EVERY_RECORD, "")
    what, held_what = (text[:_QUOTED_CHARS] for text in (logged.fields["what"], held.title))
    shared_id = logged.id[:_QUOTED_CHARS] if by_id else ""
    return Question(logged.where, what, held.id[:_QUOTED_CHARS], held_what, shared_id, answer)


class Unclear(IdClash):
    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = questions
        unanswered = [question for question in questions if not question.answer]
        sentences = [str(question) for question in unanswered[:_MAX_QUESTIONS_NAMED]]
        if rest := len(unanswered) - len(sentences):
            sentences.append(f"There are {rest:,} more like these.")
        hint = (
            "Say which it is with --unclear edit (it replaces the entry) or --unclear new (both "
            f'are kept), or for one record with --unclear "{unanswered[0].where}=edit".'
        )
        if any(question.shared_id for question in unanswered):
            hint += " --rename-clashes gives a fresh id to each whose id is taken."
        Stale.__init__(self, " ".join(sentences), hint=hint)
