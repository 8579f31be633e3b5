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

# Shares of the words that two texts have in common.
RELATED = 0.4
_ALIKE = 0.5
_NEARLY_THE_SAME = 0.7
# A word or a date that more entries have points to none of them.
_MOST_SHARING = 30
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")

ANSWERS = {"edit": "An edit, which replaces it", "new": "Another decision: keep both"}
EVERY_RECORD = ""  # in `Choices.answers`, for those without an answer of their own
_QUOTED_CHARS = 120
_NAMED = 10


# -- Pairs a log's new records with the imported entries that have gone from it.


class Summary(NamedTuple):
    """All that is compared, so that many entries fit in memory."""

    type: str  # "" for a decision or a proposal
    text: int
    reason: int  # 0 for none
    day: str
    words: frozenset[str]
    is_live: bool

    def shared_words(self, other: "Summary") -> float:
        return len(self.words & other.words) / (len(self.words | other.words) or 1)

    def signs(self) -> list[object]:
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
    gone: int


def find_pairs(
    new: Mapping[int, Summary], gone: Mapping[int, Summary], *, same_log: bool
) -> Iterator[tuple[int, int, bool]]:
    """Each record in one pair at most, with whether it is clearly an edit.

    `same_log` says that other records of this log are in the project already.
    """
    having = defaultdict(list)
    for number, gist in gone.items():
        for sign in gist.signs():
            having[sign].append(number)
    found = []
    for n, gist in new.items():
        near = (having.get(sign, ()) for sign in gist.signs())
        for g in {g for numbers in near if len(numbers) <= _MOST_SHARING for g in numbers}:
            if weighed := _weighed(gist, gone[g], same_log):
                found.append(_Pair(*weighed, n, g))
    found.sort(key=lambda pair: (not pair.is_clear, -pair.strength, pair.new, -pair.gone))
    rivals = defaultdict(list)
    for pair in found:
        rivals["new", pair.new].append(pair)
        rivals["gone", pair.gone].append(pair)
    paired_new, paired_gone = set[int](), set[int]()
    for pair in found:
        if pair.new in paired_new or pair.gone in paired_gone:
            continue
        is_tied = any(
            other is not pair
            and other[:2] == pair[:2]
            and other.new not in paired_new
            and other.gone not in paired_gone
            and (new[other.new], gone[other.gone]) != (new[pair.new], gone[pair.gone])
            for other in rivals["new", pair.new] + rivals["gone", pair.gone]
        )
        paired_new.add(pair.new)
        paired_gone.add(pair.gone)
        yield pair.new, pair.gone, pair.is_clear and not is_tied


def _weighed(new: Summary, gone: Summary, same_log: bool) -> tuple[bool, float] | None:
    """Whether it is clearly an edit, and how alike they are. None if they are unrelated."""
    if new.type != gone.type:
        return None
    shared, same_day = new.shared_words(gone), new.day == gone.day
    dated, reasoned = same_day and bool(new.day), bool(new.reason) and new.reason == gone.reason
    strength = shared + same_day + reasoned
    if new.text == gone.text and same_day:
        return True, strength + 1
    # Taken for an edit of a dead entry, a decision would be left out.
    may_be_clear = gone.is_live or not new.is_live
    if new.text == gone.text:
        return may_be_clear and (same_log or new.reason == gone.reason), strength + 1
    if shared >= _ALIKE and same_day and (reasoned or (same_log and new.reason == gone.reason)):
        return may_be_clear, strength
    if same_log:
        is_near = dated or reasoned or shared >= RELATED
    else:
        is_near = (dated and (reasoned or shared > 0)) or (shared >= _NEARLY_THE_SAME)
        is_near |= shared >= _ALIKE and (same_day or reasoned)
    return (False, strength) if is_near else None


# -- Records that may be an edit of an entry or something new, which only a person can tell.


class Question(NamedTuple):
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
        said = [str(question) for question in unanswered[:_NAMED]]
        if rest := len(unanswered) - len(said):
            said.append(f"There are {rest:,} more like these.")
        hint = (
            "Say which it is with --unclear edit (it replaces the entry) or --unclear new (both "
            f'are kept), or for one record with --unclear "{unanswered[0].where}=edit".'
        )
        if any(question.shared_id for question in unanswered):
            hint += " --rename-clashes gives a fresh id to each whose id is taken."
        Stale.__init__(self, " ".join(said), hint=hint)
