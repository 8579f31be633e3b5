"""A requirement or task needs what a decision rules out, or what its technology cannot do."""

from collections.abc import Iterator

from conflicts.engine.detectors import number
from conflicts.engine.reading.clauses import AFFIRMED, Clause, Term
from conflicts.engine.reading.statements import Statement, read_statement
from conflicts.engine.subjects import Finding, Pair, concepts, span_of
from conflicts.engine.types import Span, Text

NEEDS = ("requirement", "task")
_MOST_LIMITS = 20
# Strength, the reason, and the spans in the need and in the decision.
_Clash = tuple[float, str, list[Span], list[Span]]


def _wanted(statement: Statement) -> list[Term]:
    return [
        t for clause in statement.clauses if not clause.negated for t in clause.having(AFFIRMED)
    ]


def _ruled_out(pair: Pair, need: Statement, decision: Statement) -> Iterator[_Clash]:
    """ "No database" rules out PostgreSQL, as that is one."""
    lexicon = pair.lexicon
    for clause in decision.clauses:
        banned = pair.strong(t for t in clause.terms if t.stance != AFFIRMED and not t.verb)
        ban = [term for term in banned if term.phrase == banned[0].phrase]
        for term in _wanted(need) if ban else ():
            kinds = {lexicon.kinds[group] for group in lexicon.rival_groups.get(term.concept, ())}
            if ban[-1].concept in kinds and not (concepts(ban[:-1]) - lexicon.classes["vague"]):
                said, span = need.text[slice(*term.span)], span_of(ban)
                reason = f"“{said}” is needed, and “{decision.text[slice(*span)]}” is ruled out."
                yield 0.85, reason, [term.span], [span]


def _limit_strength(pair: Pair, need: Clause, limit: Clause) -> float:
    if limit.quantities:
        shared = pair.total(concepts(need.terms) & concepts(limit.terms))
        return 0.8 if shared >= 1 and number.disagreement(need, limit) else 0
    # "Cannot send push" and a bare "push" both name what cannot be done.
    beyond = [term for term in limit.terms if term.stance != AFFIRMED] or limit.terms
    if "only" in limit.cues or need.negated or not pair.strong(beyond):
        return 0
    nouns = [term for term in beyond if not term.verb] or beyond
    return max(pair.covered(each, need.having(AFFIRMED)) for each in (beyond, nouns))


def _beyond_limits(pair: Pair, need: Statement, decision: Text) -> Iterator[_Clash]:
    for limit in decision.limits[:_MOST_LIMITS]:
        for clause in read_statement(limit, pair.lexicon).clauses:
            for wanted in need.clauses:
                echo = [term for term in wanted.terms if term.concept in concepts(clause.terms)]
                if echo:
                    reason = f"The decision lists a limit that this runs into: “{limit}”."
                    yield _limit_strength(pair, wanted, clause), reason, [span_of(echo)], []


def _incompatible(pair: Pair) -> Iterator[Finding]:
    listed = pair.lexicon.incompatible
    for ours in (term for term in _wanted(pair.new) if term.concept in listed):
        for theirs in (term for term in _wanted(pair.old) if term.concept in listed[ours.concept]):
            here, there = pair.said(ours.span, theirs.span)
            reason = f"This project lists “{here}” and “{there}” as not working together."
            yield Finding("technical", 0.9, reason, [ours.span], [theirs.span])


def _excluding_needs(pair: Pair) -> Iterator[Finding]:
    """ "Works fully offline" is said of the whole product, so it needs no shared subject."""
    ours, theirs = _wanted(pair.new), _wanted(pair.old)
    for a in ours:
        for b in (
            term for term in theirs if term.concept in pair.lexicon.opposites.get(a.concept, ())
        ):
            if pair.strong(ours) == [a] or pair.strong(theirs) == [b]:
                here, there = pair.said(a.span, b.span)
                reason = f"“{here}” here and “{there}” there exclude each other."
                yield Finding("contradiction", 0.75, reason, [a.span], [b.span])


def find(pair: Pair) -> Iterator[Finding]:
    yield from _incompatible(pair)
    needs = pair.proposal.type in NEEDS, pair.earlier.type in NEEDS
    if any(needs):
        yield from _excluding_needs(pair)
    if needs[0] != needs[1]:
        need, choice = (pair.new, pair.old) if needs[0] else (pair.old, pair.new)
        decision = pair.earlier if needs[0] else pair.proposal
        clashes = (*_ruled_out(pair, need, choice), *_beyond_limits(pair, need, decision))
        for strength, reason, *spans in clashes:
            yield Finding("technical", strength, reason, *(spans if needs[0] else spans[::-1]))
