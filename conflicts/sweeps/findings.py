"""A sweep's findings, and their wording for people.

Statements are reworded for the engine, but people only ever see them as written.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from conflicts.engine.evidence import RuleFinding, severity_of
from conflicts.engine.meaning.explanations import MAY_CLASH
from conflicts.engine.parser.clauses import AFFIRMED, Term
from conflicts.engine.parser.quantities import quantities_in
from conflicts.engine.parser.statements import Statement, read_statement
from conflicts.engine.parser.times import moments_in
from conflicts.engine.setup import Setup
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Span
from conflicts.kinds import KINDS, question_for
from conflicts.sweeps.parsed_pairs import ParsedPair, shared_subject
from conflicts.sweeps.passages import Passage, plain
from conflicts.sweeps.sections import DENIAL

_MOST_WORDS = 4

BY_VALUE = ("number", "timeline", "rival")

_QUOTED = re.compile(r"“([^“”]+)”")

# The model often sees one clash in several neighbours, so a second one must be this likely.
_REPEATS_FROM = 0.75


def _title_of(pair: Pair, concepts: Collection[str]) -> str:
    """The noun phrase that covers most of these concepts, so that a title reads well."""
    phrases = [
        (side.text, run)
        for side in (pair.old, pair.new)
        for clause in side.clauses
        for phrase in clause.phrases
        for run in _runs(side.text, phrase, concepts)
    ]

    def rank(found: tuple[str, list[Term]]) -> tuple[float, int]:
        held = {term.concept for term in found[1]}
        return pair.total(held.intersection(concepts)), -len(held)

    if not phrases:
        return ""
    text, run = max(phrases, key=rank)
    return text[run[0].span[0] : run[-1].span[1]]


def _runs(text: str, phrase: list[Term], concepts: Collection[str]) -> list[list[Term]]:
    """Runs of adjacent words that contain one of the concepts, without trailing verbs."""
    runs: list[list[Term]] = []
    for term in phrase:
        if runs and text[runs[-1][-1].span[1] : term.span[0]] in (" ", "-"):
            runs[-1].append(term)
        else:
            runs.append([term])
    for run in runs:
        while len(run) > 1 and run[-1].inflected and run[-1].concept not in concepts:
            run.pop()
    kept = (run[-_MOST_WORDS:] for run in runs)
    return [run for run in kept if any(term.concept in concepts for term in run)]


class Side(NamedTuple):
    key: str  # the same for every statement that takes this position
    phrase: str
    places: list[Passage]


class SweepClash(NamedTuple):
    """A disagreement that a sweep found, before it is stored as a conflict."""

    kind: str
    severity: str
    sides: list[Side]
    subject: str  # as written
    concepts: frozenset[str]
    words: list[str]
    question: str = ""
    reason: str = ""


class Guess(SweepClash):
    """Raised by the score, not a rule. So no rule firing after an edit does not mean fixed."""


class ModelGuess(Guess):
    """One that the inference model raised."""


class LanguageModelGuess(Guess):
    """One that the connected language model raised."""


_CLASS_BY_ORIGIN: dict[str, type[SweepClash]] = {
    "rule": SweepClash,
    "words": Guess,
    "meaning": ModelGuess,
}


def clash_of(parsed: ParsedPair) -> SweepClash:
    """Describes the pair's finding. A pair without one is described as an overlap."""
    pair = parsed.pair
    finding = parsed.finding or RuleFinding("", "overlap", 0, "", [], [])
    sides = [
        _side(finding.kind, pair.old, finding.old_spans, parsed.old_places),
        _side(finding.kind, pair.new, finding.new_spans, parsed.new_places),
    ]
    if sides[0].key == sides[1].key:
        sides = [side._replace(key=side.phrase.lower()) for side in sides]
    if sides[0].key == sides[1].key:
        sides = [side._replace(key=side.places[0].text.lower()) for side in sides]
    # If the sides share no word, the subject is the words that the finding marks or links.
    is_unexplained, linked = finding.reason == MAY_CLASH, set(parsed.linked_words)
    marked = frozenset(
        term.concept
        for side, spans in ((pair.old, finding.old_spans), (pair.new, finding.new_spans))
        for term in pair.strong(side.terms)
        if any(start <= term.span[0] < end for start, end in spans)
        if not is_unexplained or not linked.isdisjoint(side.text[slice(*term.span)].lower().split())
    )
    about = shared_subject(pair) or marked or pair.old.concepts
    terms = [term for term in pair.old.terms if term.concept in about]
    words = list({t.concept: pair.old.text[slice(*t.span)].lower() for t in terms}.values())
    title = _title_of(pair, about) or parsed.old_places[0].heading
    reason = MAY_CLASH if is_unexplained else ""
    return _CLASS_BY_ORIGIN[parsed.raised_by](
        finding.kind, severity_of(finding), sides, title, about, words, reason=reason
    )


def _side(kind: str, statement: Statement, spans: list[Span], places: list[Passage]) -> Side:
    phrase = statement.text[slice(*spans[0])] if spans else ""
    if kind in BY_VALUE:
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


def as_written(place: Passage) -> str:
    """Without markup. An answer keeps its question, and a pronoun the sentence before it."""
    if place.source.seq:
        return place.text
    own = plain(place.raw).strip("| ")
    return place.text if place.text.endswith((f"? {own}", f". {own}")) else own


def reason_shown(kind: str, reason: str, places: Sequence[Passage]) -> str:
    """The reason, or the kind's general one if it would quote our own rewording."""
    written = [as_written(place) for place in places]
    for entry in filter(None, (place.source.entry for place in places)):
        written += [entry.why, *entry.alternatives]
    quotes = (quote.strip("…") for quote in _QUOTED.findall(reason))
    if all(any(quote in text for text in written) for quote in quotes):
        return reason
    ruled_out = " The document lists this among what it rules out."
    return KINDS[kind].why + ruled_out * any(map(_is_ruled_out, places))


def subject_shown(clash: SweepClash) -> str:
    """A one-word subject is shown only if a statement opens with it: "Shipping is free"."""
    subject = clash.subject
    if not clash.question and " " not in subject:
        opens = re.compile(rf"(?:the |an? |our )?{re.escape(subject)}\b(?! (?:the|an?) )", re.I)
        if subject.isupper() or not any(opens.match(s.places[0].text) for s in clash.sides):
            return ""
    return subject[:1].upper() + subject[1:]


def question_about(clash: SweepClash) -> str:
    if clash.question:
        return clash.question
    a, b = clash.sides[0], clash.sides[-1]
    places = a.places[0], b.places[0]
    texts = as_written(places[0]), as_written(places[1])
    has_both_phrases = (
        a.phrase in texts[0] and b.phrase in texts[1] and a.phrase not in clash.subject
    )
    subject = subject_shown(clash) if has_both_phrases else ""
    kind = "overlap" if clash.reason == MAY_CLASH else clash.kind  # the kind is a guess too
    question = question_for(kind, texts, (a.phrase, b.phrase), subject)
    ruled_out = [text for text, place in zip(texts, places, strict=True) if _is_ruled_out(place)]

    def noted(quote: re.Match[str]) -> str:
        said = quote[1].removesuffix("…")
        return quote[0] + " (ruled out)" * any(text.startswith(said) for text in ruled_out)

    return _QUOTED.sub(noted, question)


def _is_ruled_out(place: Passage) -> bool:
    """By its heading, such as "Non-goals", and not by its own words."""
    return place.text.startswith(DENIAL) and DENIAL not in as_written(place)


def clashes_among(findings: Sequence[ParsedPair]) -> Iterator[SweepClash]:
    """Merges findings that share a statement, so that they are filed as one conflict.

    `findings` must be sorted with the likeliest first.
    """
    first_at: dict[object, tuple[SweepClash, int]] = {}
    for parsed in findings:
        clash = clash_of(parsed)
        known = [
            (at, first_at[p])
            for at, p in enumerate(map(_statement_key, parsed.places))
            if p in first_at
        ]
        if known and parsed.chance < _REPEATS_FROM:
            continue
        if known and (parsed.chance < 1 or known[0][1][0].kind == clash.kind):
            at, (first, its_side) = known[0]
            clash = _joined(clash, at, first, its_side)
        for at, side in enumerate(clash.sides):
            for place in side.places:
                first_at.setdefault(_statement_key(place), (clash, at))
        yield clash


def _statement_key(place: Passage) -> object:
    """A sentence that is read with the one before it makes the same point as that one."""
    return place.source, place.heading, place.text.partition(". ")[0].rstrip(".")


def _joined(clash: SweepClash, shared: int, first: SweepClash, shared_there: int) -> SweepClash:
    sides = list(clash.sides)
    sides[shared] = sides[shared]._replace(key=first.sides[shared_there].key)
    if not (clash.kind == first.kind and clash.kind in BY_VALUE):  # else it may be a third value
        sides[1 - shared] = sides[1 - shared]._replace(key=first.sides[1 - shared_there].key)
    return clash._replace(kind=first.kind, concepts=first.concepts, sides=sides)
