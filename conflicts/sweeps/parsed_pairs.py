"""Parses two statements as a pair, and runs the rules with extra caution for prose."""

import re
from dataclasses import dataclass
from typing import Literal

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import RuleFinding, differing_values, pair_of, rule_evidence
from conflicts.engine.pipeline import finding_for
from conflicts.engine.setup import CHECK, SWEEP, Setup
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Text
from conflicts.sweeps.pairing import ClosePair, Wording
from conflicts.sweeps.passages import Passage

_MAX_PLACES = 10
_MAX_VALUES = 3  # a line with more is a table of measurements
# Two names in similar sentences are usually two topics, unless a word list has them as rivals.
_UNLISTED_RIVAL_STRENGTH, _UNLISTED_RIVAL_CLOSENESS = 0.85, 0.5
# A stance is easy to misread in prose. It needs a subject of this weight in common, and within
# one document this closeness too.
_STANCE_SUBJECT, _STANCE_CLOSENESS = 2, 0.75
_LONGEST_PLAIN = 90  # characters
_REPORTED_SPEECH = re.compile(
    r"\b(?:said|noted|asked|described|explained|mentioned|pitched|heard|told (?:us|them))\b"
)


@dataclass(eq=False)
class ParsedPair:
    """A pair, and the passages where each side appears. Later steps change it in place."""

    pair: Pair
    old_places: list[Passage]
    new_places: list[Passage]
    closeness: float  # by words
    finding: RuleFinding | None = None
    raised_by: Literal["rule", "words", "meaning"] = "rule"  # "words": no rule is sure of it
    chance: float = 0  # that it is a conflict
    is_sure: bool = True  # False if its finding rests on the wording alone, and that is weak
    linked_words: tuple[str, ...] = ()  # the words behind a model's finding

    @property
    def places(self) -> tuple[Passage, Passage]:
        return self.old_places[0], self.new_places[0]

    @property
    def in_one_document(self) -> bool:
        return self.old_places[0].source is self.new_places[0].source

    @property
    def background(self) -> bool:
        """Whether a side only gives context, or reports what someone said."""
        return any(
            p.background or (not p.source.seq and _REPORTED_SPEECH.search(p.text))
            for p in self.places
        )

    @property
    def phrases(self) -> tuple[str, str]:
        """The words that its finding marks on the old side and on the new."""
        spans = (self.finding.old_spans, self.finding.new_spans) if self.finding else ([], [])
        old, new = (
            side.text[slice(*own[0])] if own else ""
            for side, own in zip((self.pair.old, self.pair.new), spans, strict=True)
        )
        return old, new

    def swap_sides(self) -> None:
        pair = self.pair
        self.pair = pair_of(pair.earlier, pair.proposal, pair.vocabulary)
        self.old_places, self.new_places = self.new_places, self.old_places


def _comparable_places(one: Wording, other: Wording) -> tuple[list[Passage], list[Passage]]:
    def fits(a: Passage, b: Passage) -> bool:
        if a.source is b.source and (a.raw == b.raw or (a.table and a.table == b.table)):
            return False  # the rows of one table are different things
        return a.source.is_compared_with(b.source)

    def few(places: list[Passage]) -> list[Passage]:
        return sorted(places, key=lambda place: not place.source.is_target)[:_MAX_PLACES]

    ours, theirs = few(one.places), few(other.places)
    return (
        [a for a in ours if any(fits(a, b) for b in theirs)],
        [b for b in theirs if any(fits(a, b) for a in ours)],
    )


def parse_pair(close: ClosePair, setup: Setup) -> ParsedPair | None:
    """None if the two are not to be compared."""
    ours, theirs = _comparable_places(close.one, close.other)
    if not ours:
        return None
    vocabulary = setup.vocabulary(ours[0].source.domain or theirs[0].source.domain)
    old, new = (
        (places[0].source.entry or Text(""))._replace(what=wording.text)
        for wording, places in ((close.one, ours), (close.other, theirs))
    )
    return ParsedPair(pair_of(new, old, vocabulary), ours, theirs, close.closeness)


def add_rule_finding(parsed: ParsedPair, setup: Setup, *, leads: bool = False) -> None:
    """`leads` says that each side is the other's closest."""
    candidate = Candidate(parsed.pair, parsed.closeness, background=parsed.background)
    finding = finding_for(candidate, setup.sensitivity, SWEEP)
    if candidate.pair is not parsed.pair:
        parsed.swap_sides()
    if finding and not _holds_in_prose(parsed, finding):
        finding = None
    if finding is None and leads and _is_plain(parsed):
        finding = _finding_by_check(parsed, candidate.sensitivity(setup.sensitivity))
        parsed.raised_by = "words"
    parsed.finding = None if finding and headings_differ(parsed) else finding


def _is_plain(parsed: ParsedPair) -> bool:
    """Each side is worded as a decision is: short, and whole without its surroundings."""
    return not (parsed.in_one_document or parsed.background) and all(
        len(place.text) <= _LONGEST_PLAIN and place.is_whole for place in parsed.places
    )


def _finding_by_check(parsed: ParsedPair, sensitivity: str) -> RuleFinding | None:
    """Applies the proposal check's threshold, in both orders: either may be the newer."""
    for _ in range(2):
        finding = rule_evidence(parsed.pair, sensitivity, CHECK.closest_bonus)
        if finding or parsed.old_places[0].source.seq:
            return finding if finding and finding.kind != "duplicate" else None
        parsed.swap_sides()
    return None


def shared_subject(pair: Pair) -> frozenset[str]:
    return frozenset(c for c in pair.old.concepts & pair.new.concepts if pair.weight(c) == 1)


def _holds_in_prose(parsed: ParsedPair, finding: RuleFinding) -> bool:
    pair, closeness = parsed.pair, parsed.closeness
    if sum(len(clause.quantities) for clause in pair.old.clauses) > _MAX_VALUES:
        return False
    if parsed.in_one_document and finding.kind in ("reversal", "rival"):
        return False  # a document that changes something names the old way too
    if finding.kind == "rival":
        return not pair.new.concepts.isdisjoint(pair.lexicon.rival_groups) or (
            finding.strength >= _UNLISTED_RIVAL_STRENGTH and closeness >= _UNLISTED_RIVAL_CLOSENESS
        )
    if finding.kind in ("contradiction", "reversal") and (
        parsed.background
        or (parsed.in_one_document and closeness < _STANCE_CLOSENESS)
        or pair.shared < min(_STANCE_SUBJECT, pair.total(pair.old.concepts | pair.new.concepts) - 1)
    ):
        return False
    return bool(shared_subject(pair))


def headings_differ(parsed: ParsedPair) -> bool:
    """The same sentence under "Free plan" and "Paid plan" speaks of two scopes."""
    one, other = (place.heading for place in parsed.places)
    if not one or not other or one == other or "?" in one + other:
        return False
    titled = pair_of(Text(f"The {one}"), Text(f"The {other}"), parsed.pair.vocabulary)
    values = differing_values(titled)
    return (values is not None and values[0] == "number") or any(
        titled.scopes_differ(*clauses) for clauses in titled.clause_pairs()
    )
