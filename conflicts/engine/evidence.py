"""Runs the rules on one pair of statements.

Parsing is slow, so each text first gets a bit mask of the signs that it shows. A rule runs only
on a pair whose masks satisfy its trigger.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon, cached_stems
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.parser.times import Moment
from conflicts.engine.rules import RULES
from conflicts.engine.rules.base import Rule, RuleHit
from conflicts.engine.rules.different_definition import DEFINING
from conflicts.engine.setup import Vocabulary
from conflicts.engine.stopwords import is_otherwise_alike
from conflicts.engine.subjects import MIN_SHARED, Pair
from conflicts.engine.types import Span, Text
from conflicts.engine.values import Value, agree, differing, match_up

_SIGNS = list(dict.fromkeys(sign for rule in RULES for sign in rule.trigger[:2] if sign))
_BITS = {sign: 1 << place for place, sign in enumerate(_SIGNS)}
_IN_TEXT = [(bit, sign.in_text) for sign, bit in _BITS.items() if sign.in_text]
_IN_ENTRY = [(bit, sign.in_entry) for sign, bit in _BITS.items() if sign.in_entry]
_TRIGGERS = {rule: [_BITS[sign] if sign else 0 for sign in rule.trigger[:2]] for rule in RULES}
DEFINITION = _BITS[DEFINING]

_Phrases = dict[str, list[tuple[frozenset[str], int]]]

# The strength that a finding needs to warn, by sensitivity.
WARNS_FROM = {"low": 0.75, "normal": 0.6, "high": 0.47}
# No ranking bonus lowers the threshold below this, so closeness alone never warns.
_MIN_STRENGTH = 0.1

_CERTAIN = 0.8
_SEVERE_KINDS = {"contradiction", "number", "timeline", "reversal"}


@lru_cache(maxsize=16)
def _by_stem(lexicon: Lexicon) -> _Phrases:
    """Each sign's phrases and bits, keyed by the phrase's longest stem."""
    bits: dict[frozenset[str], int] = defaultdict(int)
    for sign, bit in _BITS.items():
        for phrase in filter(None, map(frozenset, sign.stems(lexicon) if sign.stems else ())):
            bits[phrase] |= bit
    phrases: _Phrases = {}
    for phrase, bit in bits.items():
        phrases.setdefault(max(phrase, key=len), []).append((phrase, bit))
    return phrases


@lru_cache(maxsize=4096)
def triggers_of(text: str, lexicon: Lexicon) -> int:
    """One bit for each sign in the text, without parsing it. They fit in 31 bits."""
    known, present = _by_stem(lexicon), set(cached_stems(text, lexicon.language))
    bits = sum(bit for bit, shows in _IN_TEXT if shows(text))
    for stem in known.keys() & present:
        for phrase, bit in known[stem]:
            if phrase <= present:
                bits |= bit
    return bits


def triggers_of_entry(entry: Text, lexicon: Lexicon) -> int:
    """Like `triggers_of`, plus the signs in the entry's limits, alternatives and reason."""
    bits = triggers_of(entry.what, lexicon)
    for bit, shows in _IN_ENTRY:
        if shows(entry):
            bits |= bit
    return bits


# A check asks again for each candidate.
_triggers_of_proposal = lru_cache(maxsize=16)(triggers_of_entry)


@lru_cache(maxsize=16384)
def triggered(a: int, b: int) -> tuple[Rule, ...]:
    """The rules whose signs these two statements show."""
    return tuple(
        rule
        for rule, (one, other) in _TRIGGERS.items()
        if (a & one == one and b & other == other) or (b & one == one and a & other == other)
    )


def may_fire(a: int, b: int, shared: float) -> bool:
    """Whether a rule could warn. `shared` is the share of their words that both have."""
    return any(shared >= r.trigger.shared and r.kind != "duplicate" for r in triggered(a, b))


def both_define(a: int, b: int) -> bool:
    """Whether both statements look like definitions, which need share only their term."""
    return bool(a & b & DEFINITION)


class RuleFinding(NamedTuple):
    """Why a pair is reported. `rule` is empty if the model, and not a rule, found it."""

    rule: str
    kind: str
    strength: float  # 0 to 1
    reason: str
    new_spans: list[Span]
    old_spans: list[Span]


def rule_evidence(pair: Pair, sensitivity: str, support: float = 0) -> RuleFinding | None:
    """The most specific finding that is strong enough. `support` lowers the threshold."""
    if pair.new.defers or pair.old.defers:
        return None
    for rule in _applicable_rules(pair):
        if hits := list(rule.find(pair)):
            best = max(hits, key=lambda hit: hit.strength)
            if best.strength >= _threshold(rule, sensitivity, support):
                return _finding(rule, best, pair)
    return None


def _applicable_rules(pair: Pair) -> tuple[Rule, ...]:
    ours = _triggers_of_proposal(pair.proposal, pair.lexicon)
    theirs = triggers_of_entry(pair.earlier, pair.lexicon)
    shares_words = pair.shared >= MIN_SHARED or bool(pair.earlier.alternatives)
    return _rules_for(ours, theirs, shares_words, pair.lexicon.english)


@lru_cache(maxsize=16384)
def _rules_for(ours: int, theirs: int, shares_words: bool, english: bool) -> tuple[Rule, ...]:
    return tuple(
        rule
        for rule in triggered(ours, theirs)
        if (shares_words or not rule.trigger.shared) and (rule.any_language or english)
    )


def _threshold(rule: Rule, sensitivity: str, support: float) -> float:
    weight = rule.closest_weight if support > 0 else min(1, rule.closest_weight)
    return max(_MIN_STRENGTH, WARNS_FROM[sensitivity] - support * weight)


def _finding(rule: Rule, hit: RuleHit, pair: Pair) -> RuleFinding:
    new, old = pair.said(hit.new or (0, 0), hit.old or (0, 0))
    between_tasks = pair.proposal.type == pair.earlier.type == "task"
    return RuleFinding(
        rule.id,
        "plan" if between_tasks and rule.kind != "duplicate" else rule.kind,
        hit.strength,
        rule.reason.format(new=new, old=old, quote=hit.quote),
        [hit.new] if hit.new else [],
        [hit.old] if hit.old else [],
    )


def values_agree(pair: Pair) -> bool:
    """Both sides state values, each agrees with its counterpart, and the stance is the same."""
    new, old = pair.new, pair.old
    return bool(new.values) and new.stance == old.stance and match_up(new.values, old.values, agree)


def differing_values(pair: Pair) -> tuple[str, Span, Span] | None:
    """The kind, and where each side has a comparable value that differs, whatever the subject."""
    for new, old in pair.clause_pairs():
        ours: list[Value] = [*new.quantities, *new.moments]
        theirs: list[Value] = [*old.quantities, *old.moments]
        for a, b in differing(ours, theirs):
            kind = "timeline" if isinstance(a, Moment) else "number"
            return kind, (a.start, a.end), (b.start, b.end)
    return None


def pair_of(
    proposal: Text, earlier: Text, vocabulary: Vocabulary, common: Collection[str] = ()
) -> Pair:
    """Parses both texts. The team's own stopwords are ignored if the pair is alike without them."""
    lexicon = vocabulary.lexicon
    new, old = read_statement(proposal.what, lexicon), read_statement(earlier.what, lexicon)
    pair = Pair((proposal, earlier), (new, old), vocabulary, common)
    # A frequent word is weak evidence only between statements that each have another subject.
    if common and not (
        pair.strong(new.terms, old.concepts) and pair.strong(old.terms, new.concepts)
    ):
        pair = Pair((proposal, earlier), (new, old), vocabulary, ())
    return pair.untuned() if pair.is_tuned and is_otherwise_alike(pair) else pair


def severity_of(finding: RuleFinding) -> str:
    if finding.kind == "overlap" or finding.strength < WARNS_FROM["high"]:
        return "low"
    return "high" if finding.kind in _SEVERE_KINDS and finding.strength >= _CERTAIN else "medium"
