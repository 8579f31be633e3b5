"""Pairs a log's new records with imported entries that resemble them, or asks a person."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from decisions.errors import Stale
from decisions.imports.formats.records import Choices, LogRecord
from decisions.imports.id_clashes import IdClash
from decisions.ledger.payloads import Fields, text, texts
from decisions.models import Record

# Thresholds for the fraction of words that two texts share.
RELATED = 0.4
_ALIKE = 0.5
_NEARLY_THE_SAME = 0.7
# The signs, of the five in `is_same_file`, that make a changed file an edit.
_SIGNS_OF_SAME_FILE = 3
# A shorter title may be only a topic, such as "Database choice".
_WORDS_IN_A_STATEMENT = 3
_CELL_FIELDS = ("why", "body", "owner", "domain", "confidence", "tags", "alternatives", "id")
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


class TextHashes(NamedTuple):
    text: int
    reason: int  # 0 for none
    day: str


def _hash(written: str) -> int:
    return hash(" ".join(written.casefold().split()))


def text_hashes(fields: Fields) -> TextHashes:
    what, why, timestamp = (fields.get(name, "") for name in ("what", "why", "timestamp"))
    return TextHashes(_hash(what), _hash(why), timestamp[:10])


def cell_texts(fields: Fields) -> list[int]:
    """Hashes of the row's other cells, any of which could have been read as the decision."""
    context = fields.get("context")
    cells = [text(cell) for cell in context.values()] if isinstance(context, dict) else []
    cells += [", ".join(texts(fields[name])) for name in _CELL_FIELDS if fields.get(name)]
    own = _hash(fields["what"])
    return [cell for cell in dict.fromkeys(map(_hash, cells)) if cell not in (0, own)]


def _words(written: str, stopwords: Collection[str]) -> frozenset[str]:
    words = frozenset(_WORD.findall(written[:1000].casefold()))
    return frozenset(word for word in words if word not in stopwords) or words


def summarise(fields: Fields, stopwords: Collection[str], *, is_live: bool = True) -> Summary:
    type = fields.get("type", "")
    return Summary(
        "" if type in ("decision", "proposal") else type,
        *text_hashes(fields),
        _words(fields.get("what", ""), stopwords),
        is_live,
    )


def is_same_file(
    new: Fields, old: Fields, stopwords: Collection[str], *, same_folder: bool | None
) -> bool:
    """Whether a changed ADR is clearly an edit. `same_folder` is None for a file by itself."""
    ours, theirs = summarise(new, stopwords), summarise(old, stopwords)
    reason, old_reason = (_words(each.get("why", ""), stopwords) for each in (new, old))
    signs = [
        ours.shared_words(theirs) >= RELATED,
        ours.text == theirs.text and len(_WORD.findall(new["what"])) >= _WORDS_IN_A_STATEMENT,
        len(reason & old_reason) >= _NEARLY_THE_SAME * min(len(reason), len(old_reason)) > 0,
        ours.day == theirs.day,
        bool(same_folder),
    ]
    return sum(signs) - (same_folder is False) >= _SIGNS_OF_SAME_FILE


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
    shared_id: str  # "" unless they have one id
    likeness: str  # such as "resembles"
    answer: str  # one of ANSWERS, or ""

    def __str__(self) -> str:
        held = f"{self.held_id} '{self.held_what}'".strip()
        return f"In {self.where}, '{self.what}' {self.likeness} {held}."


def question_about(logged: LogRecord, held: Record, choices: Choices, *, shared: str) -> Question:
    """`shared` is the kind of name that both have: "id", "file" or ""."""
    shared_id = logged.id[:_QUOTED_CHARS] if shared == "id" else ""
    renaming = "new" if shared_id and choices.rename_clashes else ""
    answer = choices.answers.get(logged.where) or renaming or choices.answers.get(EVERY_RECORD, "")
    quoted = (each[:_QUOTED_CHARS] for each in (logged.fields["what"], held.id, held.title))
    what, held_id, held_what = quoted
    likeness = "has the same file name as" if shared == "file" else "resembles"
    likeness = f"has the id {shared_id}, like" if shared_id else likeness
    return Question(logged.where, what, held_id, held_what, shared_id, likeness, answer)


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
