"""What a sweep finds, and the engine's reading of one pair of statements."""

from collections.abc import Iterable
from typing import NamedTuple

from conflicts.engine.compare import best_finding, pair_of, severity_of
from conflicts.engine.detectors import number
from conflicts.engine.reading.clauses import AFFIRMED
from conflicts.engine.reading.moments import moments_in
from conflicts.engine.reading.quantities import quantities_in
from conflicts.engine.reading.statements import Statement, read_statement
from conflicts.engine.setup import Setup
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Span, Text
from conflicts.kinds import subject_of
from conflicts.sweeping.pairing import Close, Saying
from conflicts.sweeping.passages import Passage

_MOST_PLACES = 10
_MOST_VALUES = 3  # a line with more is a table of measurements
_PLAIN_LENGTH = 110
_BY_VALUE = ("number", "timeline", "rival")


class Side(NamedTuple):
    key: str  # the same for every statement that takes this position
    phrase: str
    places: list[Passage]


class Clash(NamedTuple):
    kind: str
    severity: str
    sides: list[Side]
    subject: str  # as written
    concepts: frozenset[str]
    words: list[str]
    question: str = ""
    reason: str = ""


def comparable_places(one: Saying, other: Saying) -> tuple[list[Passage], list[Passage]]:
    def fits(a: Passage, b: Passage) -> bool:
        if a.source is b.source and (a.raw == b.raw or (a.table and a.table == b.table)):
            return False  # the rows of one table are different things
        return a.source.is_compared_with(b.source)

    def few(places: list[Passage]) -> list[Passage]:
        return sorted(places, key=lambda place: not place.source.is_target)[:_MOST_PLACES]

    ours, theirs = few(one.places), few(other.places)
    return (
        [a for a in ours if any(fits(a, b) for b in theirs)],
        [b for b in theirs if any(fits(a, b) for a in ours)],
    )


def _doubt(close: Close, places: Iterable[Passage]) -> float:
    """Prose argues and qualifies, so it needs more evidence than a typed decision."""
    longest = max(len(close.one.text), len(close.other.text))
    return (
        0.3 * any(place.background for place in places)
        + min(0.3, max(0, longest - _PLAIN_LENGTH) / 300)
        + max(0, 0.55 - close.closeness)
    )


def clash_in(close: Close, setup: Setup) -> Clash | None:
    ours, theirs = comparable_places(close.one, close.other) if close.could_clash else ([], [])
    if not ours:
        return None
    vocabulary = setup.vocabulary(ours[0].source.domain or theirs[0].source.domain)
    support = -_doubt(close, (ours[0], theirs[0]))
    pair = pair_of(Text(close.other.text), Text(close.one.text), vocabulary)
    finding = best_finding(pair, setup.sensitivity, support)
    if finding is None and (pair.old.speaks_of_change or "rather" in close.one.text):
        # Documents have no order, so either may be the one that reverses.
        pair, ours, theirs = pair_of(pair.earlier, pair.proposal, vocabulary), theirs, ours
        finding = best_finding(pair, setup.sensitivity, support)
    if finding is None or finding.kind == "duplicate" or _headings_differ(close, pair):
        return None
    by_shape = finding.kind == "rival" and pair.new.concepts.isdisjoint(pair.lexicon.rival_groups)
    if by_shape and (finding.strength < 0.85 or close.closeness < 0.5):
        return None  # two names in like sentences are mostly two topics
    if ours[0].source is theirs[0].source and finding.kind in ("reversal", "rival"):
        return None  # a document that changes something names the old way too
    sides = [
        _side(finding.kind, pair.old, finding.old_spans, ours),
        _side(finding.kind, pair.new, finding.new_spans, theirs),
    ]
    if sides[0].key == sides[1].key:
        sides = [side._replace(key=side.phrase.lower()) for side in sides]
    shared = {c for c in pair.old.concepts & pair.new.concepts if pair.weight(c) == 1}
    measured = sum(len(clause.quantities) for clause in pair.old.clauses) > _MOST_VALUES
    # A stance is easy to misread in prose, so it needs a fuller subject, stated as a rule.
    argued = finding.kind in ("contradiction", "reversal") and (
        ours[0].background
        or theirs[0].background
        or (ours[0].source is theirs[0].source and close.closeness < 0.75)
        or pair.shared < min(2, pair.total(pair.old.concepts | pair.new.concepts) - 1)
    )
    if measured or argued or not (shared or finding.kind == "rival"):
        return None
    terms = [t for clause in pair.old.clauses for t in clause.terms if t.concept in shared]
    words = list({t.concept: pair.old.text[slice(*t.span)].lower() for t in terms}.values())
    subject = subject_of(pair.old.text, [term.span for term in terms])
    subject = ("" if sides[0].phrase in subject else subject) or " ".join(words[:4])
    return Clash(finding.kind, severity_of(finding), sides, subject, frozenset(shared), words)


def _headings_differ(close: Close, pair: Pair) -> bool:
    """The same sentence under "Free plan" and "Paid plan" speaks of two scopes."""
    headings = (close.one.heading, close.other.heading)
    if not all(headings) or headings[0] == headings[1]:
        return False
    titled = pair_of(Text(f"The {headings[0]}"), Text(f"The {headings[1]}"), pair.vocabulary)
    return any(
        titled.scopes_differ(*both) or number.disagreement(*both) for both in titled.clause_pairs()
    )


def _side(kind: str, statement: Statement, spans: list[Span], places: list[Passage]) -> Side:
    phrase = statement.text[slice(*spans[0])] if spans else ""
    if kind in _BY_VALUE:
        moments = [moment[:3] for moment in moments_in(phrase)]
        amounts = [(q.dimension, float(q.low), q.version) for q in quantities_in(phrase)]
        key = str((moments or amounts or [phrase.lower()])[0])
    elif kind == "terminology":
        key = " ".join(sorted(statement.concepts))
    else:
        against = any(t.stance != AFFIRMED for clause in statement.clauses for t in clause.terms)
        key = "against" if against else "for"
    return Side(key, phrase, places)


def concepts_in(text: str, setup: Setup) -> frozenset[str]:
    return read_statement(text, setup.vocabulary().lexicon).concepts
