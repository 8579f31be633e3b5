"""Compares statements by their words, and then by their meaning. It uses no database."""

import heapq
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import RuleFinding, differing_values, rule_evidence
from conflicts.engine.meaning import reading as meaning_reading
from conflicts.engine.meaning.explanations import explain_clash
from conflicts.engine.meaning.pipeline import is_exact
from conflicts.engine.meaning.reading import Inspection
from conflicts.engine.meaning.score import WEIGHTS_FILE as CHECK_WEIGHTS_FILE
from conflicts.engine.meaning.score import fitted_score
from conflicts.engine.parser.statements import definition_in
from conflicts.engine.rules.base import STANCES_DIFFER, VALUES_DIFFER
from conflicts.engine.rules.different_definition import DIFFERENT_DEFINITION
from conflicts.engine.rules.rival import KNOWN_RIVAL
from conflicts.engine.setup import Setup
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Abandoned, Models, Span, Text
from conflicts.engine.values import agree, comparable
from conflicts.sweeps.pairing import CLOSE_FROM, Nearness, Neighbours, Pairer
from conflicts.sweeps.parsed_pairs import (
    ParsedPair,
    add_rule_finding,
    headings_differ,
    parsed,
    shared_subject,
)
from conflicts.sweeps.passages import Passage
from conflicts.sweeps.sections import DENIAL
from decisions.jobs.progress import Progress
from decisions.search.vectors import Vector

_SUBJECT_OF_RIVALS = 2  # words in common
_LONGEST_CHOICE = 90  # characters
_EXPLAINS_A_TERM = re.compile(
    r"\b(?:counts? (?:\w+ )?as|means?|meaning|calls?|called|defin\w+|considered|what(?: is|'s) an?"
    r"|is (?:an?|the|just|when|one)|(?:is|are) \w+ (?:once|when|if))\b",
    re.IGNORECASE,
)

WEIGHTS_FILE = CHECK_WEIGHTS_FILE.with_name("sweep_weights.json")
Features = dict[str, float]
_MOST_SHARED = 3
# The scores are fitted on small folders. Among more statements, more pairs meet by chance.
SMALL_FOLDER = 200
_CROWD_DOUBT = {"ranked": 2.0, "meaning": 0.7}

_LONGEST_READ = 300  # characters
_FEWEST_WORDS = 6  # a shorter statement is read with its heading
# From this value of the check's head, the pair is read the other way round too.
_SECOND_READING_FROM = -2

Key = tuple[int, int]  # two positions among the pairer's sayings
# The rules read every close pair. Of those that are a side's closest, so many are scored too.
_MOST_SCORED = 3000
_SAME_TAGS_BONUS = 0.05
_STANCE_CLOSENESS_IN_A_CROWD = 0.55
_LAG_PENALTY = 2


# -- What may be at odds in two statements, were they about one thing: too little for a rule.


def hint_in(both: ParsedPair) -> RuleFinding | None:
    pair = both.pair
    if pair.new.defers or pair.old.defers:
        return None
    finding = rule_evidence(pair, "high", support=1)
    if finding and finding.kind == "duplicate":
        return None
    hint = (
        _two_meanings(both)
        or finding
        or _two_stances(pair)
        or _two_values(pair)
        or _two_names(pair)
    )
    # Long technical sentences are full of names that are no choice of anything.
    is_long = max(len(pair.new.text), len(pair.old.text)) > _LONGEST_CHOICE
    return None if hint and hint.kind == "rival" and is_long else hint


def _hint(pair: Pair, kind: str, reason: str, new: Span, old: Span) -> RuleFinding:
    ours, theirs = pair.said(new, old)
    return RuleFinding("", kind, 0, reason.format(new=ours, old=theirs), [new], [old])


def _two_meanings(both: ParsedPair) -> RuleFinding | None:
    """One side defines a term, and the other explains it in its own way."""
    pair = both.pair
    for own, other, place in zip(
        (pair.new, pair.old), (pair.old, pair.new), both.places, strict=True
    ):
        found = definition_in(own)
        if not (found and found.stated and _EXPLAINS_A_TERM.search(place.text)):
            continue
        if concepts(pair.strong(found.term)[:1] or found.term) <= other.concepts:
            reason = DIFFERENT_DEFINITION.reason.format(quote=own.text[slice(*span_of(found.term))])
            spans = [span_of(found.meaning)], [span_of(other.terms)]
            new, old = spans if own is pair.new else spans[::-1]
            return RuleFinding("", "terminology", 0, reason, new, old)
    return None


def _two_stances(pair: Pair) -> RuleFinding | None:
    shared = shared_subject(pair)
    ours, theirs = ([t for t in side.terms if t.concept in shared] for side in (pair.new, pair.old))
    if "not" not in pair.new.stance ^ pair.old.stance:
        return None
    if {term.stance for term in ours} == {term.stance for term in theirs}:
        return None
    return _hint(pair, "contradiction", STANCES_DIFFER, span_of(ours), span_of(theirs))


def _two_values(pair: Pair) -> RuleFinding | None:
    values = None if "not" in pair.new.stance ^ pair.old.stance else differing_values(pair)
    return _hint(pair, values[0], VALUES_DIFFER, values[1], values[2]) if values else None


def _two_names(pair: Pair) -> RuleFinding | None:
    ours, theirs = (
        pair.names(pair.strong(own.terms, besides=other.concepts))
        for own, other in ((pair.new, pair.old), (pair.old, pair.new))
    )
    if not (ours and theirs) or len(shared_subject(pair)) < _SUBJECT_OF_RIVALS:
        return None
    return _hint(pair, "rival", VALUES_DIFFER, ours[-1].span, theirs[-1].span)


# -- The chance that two statements of documents conflict: by their words, or as the model
# read them.
#
# `python -m tests.training.refit_sweep` writes the weights.


class Score(NamedTuple):
    weights: Mapping[str, float]  # by feature
    warns_from: Mapping[str, float]  # by sensitivity

    def chance(self, features: Features, doubt: float = 0) -> float:
        logit = sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh((logit - doubt) / 2)) / 2


@cache
def sweep_score(method: str) -> Score:
    return Score(**json.loads(WEIGHTS_FILE.read_bytes())[method])


def crowd_doubt(method: str, statements: int) -> float:
    return _CROWD_DOUBT[method] * math.log(max(1, statements / SMALL_FOLDER))


def word_features(both: ParsedPair, hint: RuleFinding | None) -> Features:
    pair = both.pair
    values = [(a, b) for a in pair.new.values for b in pair.old.values if comparable(a, b)]
    kind, texts = hint.kind if hint else "", [place.text for place in both.places]
    return {
        "bias": 1,
        "shared": min(pair.shared, _MOST_SHARED),
        "rule_strength": hint.strength if hint else 0,
        **{each: float(kind == each) for each in ("number", "timeline", "terminology", "rival")},
        "rivals": float(bool(hint and hint.rule == KNOWN_RIVAL.id)),
        "ruled_out": float(sum(text.startswith(DENIAL) for text in texts) == 1),
        "values_agree": float(any(agree(a, b) for a, b in values)),
        "several_values": float(len(pair.new.values) + len(pair.old.values) > 2),
        "both_deny": float("not" in pair.new.stance & pair.old.stance),
        "scopes_differ": float(
            headings_differ(both) or any(pair.scopes_differ(*c) for c in pair.clause_pairs())
        ),
        "background": float(both.background),
    }


# -- Has the inference model read two statements of documents.


class ModelReading(NamedTuple):
    inspection: Inspection
    features: Features


def _excerpt(place: Passage) -> str:
    is_short = place.heading and len(place.text.split(" ")) < _FEWEST_WORDS
    return (f"{place.heading}: {place.text}" if is_short else place.text)[:_LONGEST_READ]


def read_by_model(both: ParsedPair, nearness: Nearness, models: Models) -> ModelReading:
    old, new = map(_excerpt, both.places)
    new, entry = meaning_reading.with_synonyms(new, both.pair), both.old_places[0].source.entry
    if entry and len(entry.why) >= meaning_reading.RECORD_FROM:  # its `what` may be a mere title
        old = meaning_reading.earlier_excerpt(entry, Text(new), models.vector(old), models)
    # The head was fitted with the decision first, and the shorter side is the more like one.
    order = [old, new]
    if not entry:
        order.sort(key=lambda text: (not text.startswith(DENIAL), len(text), text))
    head, states = fitted_score(), models.states(*order)
    readings = [head.clash(states)]
    if readings[0] > _SECOND_READING_FROM:
        readings.append(head.clash(models.states(*reversed(order))))
    features = {"clash": sum(readings) / len(readings), **nearness._asdict()}
    return ModelReading(Inspection(new, old, states), features)


def model_finding(both: ParsedPair, inspection: Inspection, models: Models) -> RuleFinding | None:
    """None where the check would not warn either: the values are alike, or the words stopped."""
    candidate, kind = Candidate(both.pair), fitted_score().kinds(inspection.states)[0]
    explain_clash(candidate, inspection, kind, both.chance, models)
    return candidate.finding


# -- Compares statements with each other: by their words, and then by their meaning. No database.


class Comparison:
    """`exempt` holds the pairs of sources that are meant to differ, the later one first."""

    def __init__(
        self, passages: Sequence[Passage], setup: Setup, exempt: Collection[tuple[str, str]] = ()
    ) -> None:
        self.setup, self._exempt = setup, exempt
        self.pairer = Pairer(passages, setup.vocabulary())
        self.weighed: dict[Key, ParsedPair] = {}  # those with a finding or a chance
        self.features: dict[Key, Features] = {}
        self.compared: set[Key] = set()
        self.read = self.unread = 0  # by the model

    def _parsed(self, key: Key) -> ParsedPair | None:
        close = self.pairer.close(*key)
        if (close.other.places[0].source.name, close.one.places[0].source.name) in self._exempt:
            return None
        if both := parsed(close, self.setup):
            self.compared.add(key)
        return both

    def _bonus(self, key: Key) -> float:
        one, other = (self.pairer.sayings[at].places[0].source for at in key)
        return _SAME_TAGS_BONUS * one.shares_tags_with(other)

    def _doubt(self, method: str) -> float:
        return crowd_doubt(method, len(self.pairer.sayings))

    def _warns(self, both: ParsedPair, score: Score) -> bool:
        sensitivity = both.pair.vocabulary.own_sensitivity or self.setup.sensitivity
        return both.chance >= score.warns_from[sensitivity]

    def by_words(self, report: Progress, *, harmless_too: bool = False) -> None:
        pairer, score = self.pairer, sweep_score("ranked")
        found = dict(pairer.keyed_pairs(lambda done: report(done / 2), harmless_too=harmless_too))
        leading = [key for key, close in found.items() if not min(pairer.lags(key, close))]
        scored = set(
            heapq.nlargest(_MOST_SCORED, leading, lambda k: found[k].closeness + self._bonus(k))
        )
        for number, (key, close) in enumerate(found.items()):
            report((1 + number / len(found)) / 2)
            is_wanted = key in scored or (close.could_clash and close.closeness >= CLOSE_FROM)
            if not is_wanted or not (both := self._parsed(key)):
                continue
            lag = max(pairer.lags(key, close))
            self._add_rule_finding(both, leads=key in scored and not lag)
            if both.finding:
                self.weighed[key], both.chance = both, 1
            elif key in scored and not both.in_one_document:
                self.weighed[key] = both
                if hint := hint_in(both):
                    self.features[key] = word_features(both, hint) | {"lag": lag}
                    both.chance = score.chance(self.features[key], self._doubt("ranked"))
                    if self._warns(both, score):
                        both.finding, both.raised_by = hint._replace(strength=both.chance), "words"

    def _add_rule_finding(self, both: ParsedPair, *, leads: bool) -> None:
        """In a crowd of prose, being closest says little, and opposite stances meet by chance."""
        is_large = len(self.pairer.sayings) > SMALL_FOLDER
        in_crowd = is_large and not any(place.source.seq for place in both.places)
        add_rule_finding(both, self.setup, leads=leads and not in_crowd)
        is_stance = both.finding and both.finding.kind in ("contradiction", "reversal")
        if in_crowd and is_stance and both.closeness < _STANCE_CLOSENESS_IN_A_CROWD:
            both.finding = None

    def by_meaning(
        self, vectors: Sequence[Vector | None], models: Models, report: Progress
    ) -> None:
        """After `by_words`. It reads the likeliest first, until the models raise `Abandoned`."""
        neighbours = Neighbours(self.pairer.sayings, vectors)
        keys = neighbours.pairs(self.pairer.targets, lambda done: report(0))
        flagged = {key for key, both in self.weighed.items() if both.finding}
        near = {key: found for key in keys | flagged if (found := neighbours.nearness(*key))}

        def promise(key: Key) -> tuple[bool, float, Key]:
            cosine, lag, _ = near[key]
            return key in flagged, cosine - _LAG_PENALTY * lag + self._bonus(key), key

        self.features = {}
        for both in (each for each in self.weighed.values() if not each.finding):
            both.chance = 0
        for number, key in enumerate(sorted(near, key=promise, reverse=True)):
            report(number / len(near))
            try:
                self._read(key, near[key], models)
            except Abandoned:
                self.unread = len(near) - number
                return

    def _read(self, key: Key, nearness: Nearness, models: Models) -> None:
        both = self.weighed.get(key) or self._parsed(key)
        if not both or both.pair.new.defers or both.pair.old.defers:
            return
        reading, score = read_by_model(both, nearness, models), sweep_score("meaning")
        self.weighed[key], self.read = both, self.read + 1
        ruled = both.finding if both.chance == 1 else None
        if ruled and is_exact(ruled, both.pair):
            return
        self.features[key] = word_features(both, hint_in(both)) | reading.features
        both.chance = score.chance(self.features[key], self._doubt("meaning"))
        if not self._warns(both, score):
            both.finding = None
        elif not ruled:
            both.finding = model_finding(both, reading.inspection, models)
            both.raised_by = "meaning"

    def findings(self) -> list[ParsedPair]:
        """The likeliest first."""
        found = (both for both in self.weighed.values() if both.finding)
        return sorted(found, key=lambda both: -both.chance)

    def passed(self) -> Iterator[ParsedPair]:
        """The close pairs that raised nothing, the likeliest first."""
        keys = [key for key, both in self.weighed.items() if not both.finding]
        keys.sort(
            key=lambda k: (-self.weighed[k].chance, -self.weighed[k].closeness - self._bonus(k))
        )
        return (b for k in keys if (b := self.weighed[k]).pair.new.text != b.pair.old.text)
