"""Compares statements by their words, then by their meaning. It uses no database.

A pair that no rule flags is scored by a logistic model, whose weights the training script
`refit_sweep` writes.
"""

import heapq
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import RuleFinding, differing_values, rule_evidence
from conflicts.engine.meaning import reading as meaning_reading
from conflicts.engine.meaning.explanations import explain_clash
from conflicts.engine.meaning.reading import Inspection
from conflicts.engine.meaning.score import WEIGHTS_FILE as CHECK_WEIGHTS_FILE
from conflicts.engine.meaning.score import fitted_score
from conflicts.engine.parser.statements import definition_in
from conflicts.engine.pipeline import is_exact
from conflicts.engine.rules.base import STANCES_DIFFER, VALUES_DIFFER
from conflicts.engine.rules.different_definition import DIFFERENT_DEFINITION
from conflicts.engine.rules.rival import KNOWN_RIVAL
from conflicts.engine.setup import Setup
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Abandoned, Models, Span
from conflicts.engine.values import agree, comparable
from conflicts.sweeps.findings import BY_VALUE
from conflicts.sweeps.pairing import CLOSE_FROM, Nearness, Neighbours, Pairer
from conflicts.sweeps.parsed_pairs import (
    ParsedPair,
    add_rule_finding,
    headings_differ,
    parse_pair,
    shared_subject,
)
from conflicts.sweeps.passages import Passage, plain
from conflicts.sweeps.sections import DENIAL
from decisions.jobs.progress import Progress
from decisions.search.vectors import Vector

_SUBJECT_OF_RIVALS = 2  # words in common
_MAX_RIVAL_CHARS = 90  # characters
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
_SIZE_PENALTY = {"ranked": 2.0, "meaning": 0.7}

_MAX_EXCERPT_CHARS = 300  # characters
_FEWEST_WORDS = 6  # a shorter statement is read with its heading
# Above this classifier output, the pair is also read in reverse order.
_SECOND_READING_FROM = -2

Key = tuple[int, int]  # two positions among the pairer's wordings
# The rules run on every close pair. At most this many best matches are also scored.
_MAX_SCORED = 3000
_SAME_TAGS_BONUS = 0.05
_MIN_STANCE_CLOSENESS_IF_LARGE = 0.55
_LAG_PENALTY = 2
# Without the model, a finding is sure if it has this score, or if a rule fires on two statements
# with this share of their words in common. Two values or a reversal, in whole sentences, are
# harder to misread, and need the lower share. The lines were chosen on the training vaults.
_SURE_SCORE, _SURE_LIKENESS, _SURE_LIKENESS_IF_EXPLICIT = 0.75, 0.85, 0.6


def _hint_in(parsed: ParsedPair) -> RuleFinding | None:
    """A possible disagreement that is too weak for a rule. It is an input to the score."""
    pair = parsed.pair
    if pair.new.defers or pair.old.defers:
        return None
    finding = rule_evidence(pair, "high", support=1)
    if finding and finding.kind == "duplicate":
        return None
    hint = (
        _two_meanings(parsed)
        or finding
        or _two_stances(pair)
        or _two_values(pair)
        or _two_names(pair)
    )
    # Long technical sentences are full of names that are not alternatives.
    is_long = max(len(pair.new.text), len(pair.old.text)) > _MAX_RIVAL_CHARS
    return None if hint and hint.kind == "rival" and is_long else hint


def _hint(pair: Pair, kind: str, reason: str, new: Span, old: Span) -> RuleFinding:
    ours, theirs = pair.said(new, old)
    return RuleFinding("", kind, 0, reason.format(new=ours, old=theirs), [new], [old])


def _two_meanings(parsed: ParsedPair) -> RuleFinding | None:
    """One side defines a term, and the other explains it in its own way."""
    pair = parsed.pair
    for own, other, place in zip(
        (pair.new, pair.old), (pair.old, pair.new), parsed.places, strict=True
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


class SweepScore(NamedTuple):
    """A logistic model of the probability that two statements conflict."""

    weights: Mapping[str, float]  # by feature
    warns_from: Mapping[str, float]  # by sensitivity

    def chance(self, features: Features, penalty: float = 0) -> float:
        logit = sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh((logit - penalty) / 2)) / 2


@cache
def sweep_score(method: str) -> SweepScore:
    return SweepScore(**json.loads(WEIGHTS_FILE.read_bytes())[method])


def _size_penalty(method: str, statements: int) -> float:
    return _SIZE_PENALTY[method] * math.log(max(1, statements / SMALL_FOLDER))


def _word_features(parsed: ParsedPair, hint: RuleFinding | None) -> Features:
    pair = parsed.pair
    values = [(a, b) for a in pair.new.values for b in pair.old.values if comparable(a, b)]
    kind, texts = hint.kind if hint else "", [place.text for place in parsed.places]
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
            headings_differ(parsed) or any(pair.scopes_differ(*c) for c in pair.clause_pairs())
        ),
        "background": float(parsed.background),
    }


def _likeness(pair: Pair) -> float:
    """The share of their words that both sides have, by weight."""
    return 2 * pair.shared / max(1, pair.total(pair.old.concepts) + pair.total(pair.new.concepts))


def _candidates_for(place: Passage, phrase: str) -> Iterator[Passage]:
    """The sentences that a clash may lie in: this one, and any that it is read with."""
    yield place
    if place.follows and (phrase not in plain(place.raw) or phrase in place.follows.text):
        yield from _candidates_for(place.follows, phrase)


class ModelReading(NamedTuple):
    inspection: Inspection
    features: Features


def _excerpt(place: Passage) -> str:
    is_short = place.heading and len(place.text.split(" ")) < _FEWEST_WORDS
    return (f"{place.heading}: {place.text}" if is_short else place.text)[:_MAX_EXCERPT_CHARS]


def _read_by_model(parsed: ParsedPair, nearness: Nearness, models: Models) -> ModelReading:
    """Runs the inference model on the pair, in both orders if it may be a conflict."""
    old, new = map(_excerpt, parsed.places)
    new, entry = meaning_reading.with_synonyms(new, parsed.pair), parsed.old_places[0].source.entry
    if entry and len(entry.why) >= meaning_reading.RECORD_FROM:  # its `what` may be a mere title
        old = meaning_reading.record_excerpt(entry, new)
    # The classifier was trained with the decision first; the shorter text is more like one.
    order = [old, new]
    if not entry:
        order.sort(key=lambda text: (not text.startswith(DENIAL), len(text), text))
    head, states = fitted_score(), models.states(*order)
    readings = [head.clash(states)]
    if readings[0] > _SECOND_READING_FROM:
        readings.append(head.clash(models.states(*reversed(order))))
    features = {"clash": sum(readings) / len(readings), **nearness._asdict()}
    return ModelReading(Inspection(new, old, states), features)


def _model_finding(
    parsed: ParsedPair, inspection: Inspection, models: Models
) -> RuleFinding | None:
    """None where the check would not warn either: equal values, or only stopwords shared."""
    candidate, kind = Candidate(parsed.pair), fitted_score().kinds(inspection.states)[0]
    explain_clash(candidate, inspection, kind, parsed.chance, models)
    parsed.linked_words = candidate.linked_words
    return candidate.finding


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
        if parsed := parse_pair(close, self.setup):
            self.compared.add(key)
        return parsed

    def _bonus(self, key: Key) -> float:
        one, other = (self.pairer.wordings[at].places[0].source for at in key)
        return _SAME_TAGS_BONUS * one.shares_tags_with(other)

    def _penalty(self, method: str) -> float:
        return _size_penalty(method, len(self.pairer.wordings))

    def _warns(self, parsed: ParsedPair, score: SweepScore) -> bool:
        sensitivity = parsed.pair.vocabulary.own_sensitivity or self.setup.sensitivity
        return parsed.chance >= score.warns_from[sensitivity]

    def by_words(self, report: Progress, *, harmless_too: bool = False) -> None:
        pairer, score = self.pairer, sweep_score("ranked")
        found = dict(pairer.keyed_pairs(lambda done: report(done / 2), harmless_too=harmless_too))
        leading = [key for key, close in found.items() if not min(pairer.lags(key, close))]
        scored = set(
            heapq.nlargest(_MAX_SCORED, leading, lambda k: found[k].closeness + self._bonus(k))
        )
        for number, (key, close) in enumerate(found.items()):
            report((1 + number / len(found)) / 2)
            is_wanted = key in scored or (close.could_clash and close.closeness >= CLOSE_FROM)
            if not is_wanted or not (parsed := self._parsed(key)):
                continue
            lag = max(pairer.lags(key, close))
            self._add_rule_finding(parsed, leads=key in scored and not lag)
            if parsed.finding:
                self.weighed[key], parsed.chance = parsed, 1
                parsed.is_sure = self._is_sure(parsed, parsed.finding, lag)
            elif key in scored and not parsed.in_one_document:
                self.weighed[key] = parsed
                if hint := _hint_in(parsed):
                    self.features[key] = _word_features(parsed, hint) | {"lag": lag}
                    parsed.chance = score.chance(self.features[key], self._penalty("ranked"))
                    parsed.is_sure = parsed.chance >= _SURE_SCORE
                    if self._warns(parsed, score):
                        parsed.finding, parsed.raised_by = (
                            hint._replace(strength=parsed.chance),
                            "words",
                        )

    def _is_sure(self, parsed: ParsedPair, finding: RuleFinding, lag: float) -> bool:
        """A rule's strength says little in prose: it may have misread what the subject is."""
        rests_on_a_list = is_exact(finding._replace(strength=0), parsed.pair)
        if rests_on_a_list or finding.rule == DIFFERENT_DEFINITION.id:
            return True
        explicit = finding.kind in (*BY_VALUE, "reversal") and all(
            p.is_whole for p in parsed.places
        )
        if _likeness(parsed.pair) >= (_SURE_LIKENESS_IF_EXPLICIT if explicit else _SURE_LIKENESS):
            return True
        features = _word_features(parsed, finding) | {"lag": lag}
        return sweep_score("ranked").chance(features, self._penalty("ranked")) >= _SURE_SCORE

    def _add_rule_finding(self, parsed: ParsedPair, *, leads: bool) -> None:
        """Stricter in a large sweep, where close pairs and opposite stances occur by chance."""
        is_large = len(self.pairer.wordings) > SMALL_FOLDER
        in_large_sweep = is_large and not any(place.source.seq for place in parsed.places)
        add_rule_finding(parsed, self.setup, leads=leads and not in_large_sweep)
        is_stance = parsed.finding and parsed.finding.kind in ("contradiction", "reversal")
        if in_large_sweep and is_stance and parsed.closeness < _MIN_STANCE_CLOSENESS_IF_LARGE:
            parsed.finding = None

    def by_meaning(
        self, vectors: Sequence[Vector | None], models: Models, report: Progress
    ) -> None:
        """After `by_words`. It reads the likeliest first, until the models raise `Abandoned`."""
        neighbours = Neighbours(self.pairer.wordings, vectors)
        keys = neighbours.pairs(self.pairer.targets, lambda done: report(0))
        flagged = {key for key, parsed in self.weighed.items() if parsed.finding}
        near = {key: found for key in keys | flagged if (found := neighbours.nearness(*key))}

        def priority(key: Key) -> tuple[bool, float, Key]:
            cosine, lag, _ = near[key]
            return key in flagged, cosine - _LAG_PENALTY * lag + self._bonus(key), key

        self.features = {}
        for parsed in (each for each in self.weighed.values() if not each.finding):
            parsed.chance = 0
        for number, key in enumerate(sorted(near, key=priority, reverse=True)):
            report(number / len(near))
            try:
                self._read(key, near[key], models)
            except Abandoned:
                self.unread = len(near) - number
                return

    def _read(self, key: Key, nearness: Nearness, models: Models) -> None:
        parsed = self.weighed.get(key) or self._parsed(key)
        if not parsed or parsed.pair.new.defers or parsed.pair.old.defers:
            return
        reading, score = _read_by_model(parsed, nearness, models), sweep_score("meaning")
        self.weighed[key], self.read = parsed, self.read + 1
        parsed.is_sure = True
        rule_finding = parsed.finding if parsed.chance == 1 else None
        if rule_finding and is_exact(rule_finding, parsed.pair):
            return
        self.features[key] = _word_features(parsed, _hint_in(parsed)) | reading.features
        parsed.chance = score.chance(self.features[key], self._penalty("meaning"))
        if not self._warns(parsed, score):
            parsed.finding = None
        elif not rule_finding:
            parsed.finding = _model_finding(parsed, reading.inspection, models)
            parsed.raised_by = "meaning"

    def findings(self) -> list[ParsedPair]:
        """The likeliest first. Each quotes the sentence that clashes, and not one that follows."""
        flagged = (parsed for parsed in self.weighed.values() if parsed.finding)
        found: dict[frozenset[Passage], ParsedPair] = {}
        for parsed in sorted(flagged, key=lambda parsed: (-parsed.chance, not parsed.is_sure)):
            old, new = parsed.phrases
            parsed.old_places = [place.saying(old) for place in parsed.old_places]
            parsed.new_places = [place.saying(new) for place in parsed.new_places]
            found.setdefault(frozenset(parsed.places), parsed)

        def repeats_another(parsed: ParsedPair) -> bool:
            pairs = product(*map(_candidates_for, parsed.places, parsed.phrases))
            return any(found.get(frozenset(each), parsed) is not parsed for each in pairs)

        return [parsed for parsed in found.values() if not repeats_another(parsed)]

    def passed(self) -> Iterator[ParsedPair]:
        """The close pairs without a finding, the likeliest first."""
        keys = [key for key, parsed in self.weighed.items() if not parsed.finding]
        keys.sort(
            key=lambda k: (-self.weighed[k].chance, -self.weighed[k].closeness - self._bonus(k))
        )
        return (b for k in keys if (b := self.weighed[k]).pair.new.text != b.pair.old.text)
