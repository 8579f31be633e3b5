"""The check by meaning: adds the models' stages, and weighs their result against the rules'."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from conflicts.engine import replacement
from conflicts.engine.candidates import Candidate, Corpus, closest_first, find_candidates
from conflicts.engine.evidence import values_agree
from conflicts.engine.meaning.explanations import (
    explain_clash,
    explain_duplicate,
    is_otherwise_linked,
)
from conflicts.engine.meaning.reading import (
    Inspection,
    contenders,
    features_of,
    inspect,
    positions_by_meaning,
    ranked_by_meaning,
    worth_reading,
)
from conflicts.engine.meaning.score import ModelScore, fitted_score
from conflicts.engine.near_copies import changes_in, have_same_substance
from conflicts.engine.pipeline import add_rule_evidence, decide, is_exact, matches_of
from conflicts.engine.replacement import are_records, is_long
from conflicts.engine.setup import CHECK, Setup
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Match, Readers, Text
from decisions.search.index import Mask

# A second warning needs this probability: the model often flags several similar entries at once.
SECOND_WARNING_FROM = 0.6
# A long record needs this probability, because the model mistakes its heading for a claim.
_LONG_RECORD_FROM = 0.93
_SAME_FROM = 0.8
_CHANCE_SHARE = 0.5


class Opinion(NamedTuple):
    """The model's probability that one candidate conflicts."""

    candidate: Candidate
    inspection: Inspection
    chance: float


def _opinion_of(
    candidate: Candidate, candidates: Sequence[Candidate], readers: Readers, score: ModelScore
) -> Opinion:
    inspections = inspect(candidate, readers)
    inspection = max(inspections, key=lambda each: score.clash(each.states))
    features = features_of(candidate, candidates, score.clash(inspection.states), len(inspections))
    return Opinion(candidate, inspection, score.chance(features))


def add_model_evidence(
    candidates: Sequence[Candidate],
    readers: Readers,
    score: ModelScore,
    sensitivity: str,
    exempt: Collection[str] = (),
) -> list[Opinion]:
    """Adds the model's confident findings, and drops the rules' weak ones that it rejects."""
    eligible = contenders(candidates, exempt)
    opinions = [_opinion_of(each, eligible, readers, score) for each in worth_reading(eligible)]
    floor = 0.0
    for opinion in sorted(opinions, key=lambda each: -each.chance):
        threshold = max(floor, score.warns_from[opinion.candidate.sensitivity(sensitivity)])
        _choose_finding(opinion, threshold, readers, score)
        if (finding := opinion.candidate.finding) and finding.kind != "duplicate":
            floor = SECOND_WARNING_FROM
    return opinions


def _choose_finding(
    opinion: Opinion, threshold: float, readers: Readers, score: ModelScore
) -> None:
    """Sets the candidate's finding to the rule's, the model's or None."""
    candidate, inspection, chance = opinion
    pair, rule_finding = candidate.pair, candidate.finding
    if rule_finding and (
        is_exact(rule_finding, pair) or (rule_finding.kind != "duplicate" and chance >= threshold)
    ):
        return
    if chance >= max(threshold, _LONG_RECORD_FROM * are_records(pair)):
        kind = score.kinds(inspection.states)[0]
        explain_clash(candidate, inspection, kind, chance, readers.models)
    elif not (rule_finding and rule_finding.kind == "duplicate"):
        candidate.finding = None
        if score.sameness(inspection.states) >= _SAME_FROM and _may_be_the_same(pair):
            explain_duplicate(candidate)


def _may_be_the_same(pair: Pair) -> bool:
    if is_long(pair) or (changes_in(pair) is not None and not have_same_substance(pair)):
        return False
    return values_agree(pair) or not (pair.new.values or pair.old.values)


def candidates_by_meaning(
    proposal: Text, corpus: Corpus, setup: Setup, scope: Mask, readers: Readers
) -> list[Candidate]:
    """Closest first, each with the rules' finding."""
    also = positions_by_meaning(proposal, readers, scope)
    linked = partial(is_otherwise_linked, models=readers.models)
    candidates = find_candidates(proposal, corpus, setup, scope, CHECK, also, linked)
    add_rule_evidence(candidates, setup.sensitivity, CHECK)
    return ranked_by_meaning(candidates, readers, scope)


def meaning_matches(
    candidates: list[Candidate], setup: Setup, exempt: Collection[str], readers: Readers
) -> list[Match]:
    opinions = add_model_evidence(candidates, readers, fitted_score(), setup.sensitivity, exempt)
    decide(candidates, setup.sensitivity, CHECK, replacement.BY_MEANING)
    for candidate in candidates:
        candidate.closeness = max(0, candidate.closeness + candidate.order_bonus)
    for candidate, _, chance in opinions:  # a likely clash leads the related matches
        if not are_records(candidate.pair):
            candidate.closeness += _CHANCE_SHARE * chance * (1 - candidate.closeness)
    return matches_of(closest_first(candidates), exempt)


def warns_by_meaning(
    earlier: Text,
    candidates: list[Candidate],
    setup: Setup,
    exempt: Collection[str],
    readers: Readers,
) -> bool | None:
    """Whether an entry is warned about, from its own pair alone; None if the others matter."""
    own = next((each for each in candidates if each.pair.earlier.seq == earlier.seq), None)
    if own is None:
        return False
    if own in worth_reading(eligible := contenders(candidates, exempt)):
        score = fitted_score()
        opinion = _opinion_of(own, eligible, readers, score)
        _choose_finding(
            opinion, score.warns_from[own.sensitivity(setup.sensitivity)], readers, score
        )
        if own.finding and opinion.chance < SECOND_WARNING_FROM:
            return None
    decide(candidates, setup.sensitivity, CHECK, replacement.BY_MEANING)
    return own.finding is not None and own.finding.kind != "duplicate"
