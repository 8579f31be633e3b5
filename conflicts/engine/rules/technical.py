"""Rules for a requirement or task that needs what a decision rules out or cannot provide."""

from collections.abc import Callable, Iterator
from itertools import product

from conflicts.engine.parser.clauses import AFFIRMED, Clause, Term
from conflicts.engine.parser.statements import Statement, read_statement
from conflicts.engine.rules.base import Rule, RuleHit, Sign, Trigger, concept_in, grammar
from conflicts.engine.rules.opposites import HAS_OPPOSITE
from conflicts.engine.rules.rival import HAS_RIVAL
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Text
from conflicts.engine.values import differing_amounts

NEEDS = ("requirement", "task")
_MAX_LIMITS = 20
_LISTED_BY_PROJECT, _RULED_OUT, _OVER_LIMIT, _EXCLUDED = 0.9, 0.85, 0.8, 0.75
_LISTED = concept_in(lambda lexicon: lexicon.incompatible)


def _wanted(statement: Statement) -> list[Term]:
    return [
        t for clause in statement.clauses if not clause.negated for t in clause.having(AFFIRMED)
    ]


def _need(what: str) -> Text:
    return Text(what, type="requirement")


def _need_against_decision(
    pair: Pair, test: Callable[[Pair, Statement, Text], Iterator[RuleHit]]
) -> Iterator[RuleHit]:
    if pair.proposal.type in NEEDS and pair.earlier.type not in NEEDS:
        yield from test(pair, pair.new, pair.earlier)
    elif pair.earlier.type in NEEDS and pair.proposal.type not in NEEDS:
        yield from (hit.swapped() for hit in test(pair, pair.old, pair.proposal))


def _incompatible(pair: Pair) -> Iterator[RuleHit]:
    for ours, theirs in product(_wanted(pair.new), _wanted(pair.old)):
        if theirs.concept in pair.lexicon.incompatible.get(ours.concept, ()):
            yield RuleHit(_LISTED_BY_PROJECT, ours.span, theirs.span)


LISTED_INCOMPATIBLE = Rule(
    "listed-incompatible",
    "technical",
    _incompatible,
    "This project lists “{new}” and “{old}” as not working together.",
    Trigger(_LISTED, _LISTED, shared=0),
    any_language=True,
    example_settings={"incompatible": [["sprinklers", "manuscripts"]]},
    warns=(("Fit sprinklers in the vault", "Exhibit manuscripts"),),
    quiet=(("Fit sprinklers in the vault", "Never exhibit manuscripts"),),
)


def _ruled_out(pair: Pair, need: Statement, decision: Text) -> Iterator[RuleHit]:
    """ "No database" rules out PostgreSQL, as that is one."""
    lexicon = pair.lexicon
    for clause in read_statement(decision.what, lexicon).clauses:
        banned = pair.strong(t for t in clause.terms if t.stance != AFFIRMED and not t.verb)
        ban = [term for term in banned if term.phrase == banned[0].phrase]
        for term in _wanted(need) if ban and concepts(ban[:-1]) <= lexicon.classes["vague"] else ():
            groups = lexicon.rival_groups.get(term.concept, ())
            if ban[-1].concept in {lexicon.kinds[group] for group in groups}:
                said = need.text[slice(*term.span)], decision.what[slice(*span_of(ban))]
                quote = "“{}” is needed, and “{}” is ruled out".format(*said)
                yield RuleHit(_RULED_OUT, term.span, span_of(ban), quote)


NEEDS_RULED_OUT = Rule(
    "needs-ruled-out",
    "technical",
    lambda pair: _need_against_decision(pair, _ruled_out),
    "{quote}.",
    Trigger(HAS_RIVAL, grammar("not", "without", "drop", "instead"), shared=0),
    warns=(("The kiosk has no database", _need("Keep the loans in PostgreSQL")),),
    quiet=(("The kiosk has no graph database", _need("Keep the loans in PostgreSQL")),),
)


def _runs_into(pair: Pair, need: Clause, limit: Clause) -> float:
    if limit.quantities:
        shared = pair.strong(t for t in need.terms if t.concept in concepts(limit.terms))
        return _OVER_LIMIT if shared and differing_amounts(need, limit) else 0
    # "Cannot send push" and a bare "push" both name what cannot be done.
    beyond = [term for term in limit.terms if term.stance != AFFIRMED] or limit.terms
    if "only" in limit.cues or need.negated or not pair.strong(beyond):
        return 0
    nouns = [term for term in beyond if not term.verb] or beyond
    return max(pair.covered(each, need.having(AFFIRMED)) for each in (beyond, nouns))


def _beyond_limits(pair: Pair, need: Statement, decision: Text) -> Iterator[RuleHit]:
    for limit in decision.limits[:_MAX_LIMITS]:
        for clause, wanted in product(read_statement(limit, pair.lexicon).clauses, need.clauses):
            if echo := [term for term in wanted.terms if term.concept in concepts(clause.terms)]:
                yield RuleHit(_runs_into(pair, wanted, clause), span_of(echo), quote=limit)


_PAGER = Text("Use pagers", limits=("Cannot send photos", "Messages of at most 80 characters"))
BEYOND_LIMIT = Rule(
    "beyond-limit",
    "technical",
    lambda pair: _need_against_decision(pair, _beyond_limits),
    "The decision lists a limit that this runs into: “{quote}”.",
    Trigger(Sign(in_entry=lambda entry: entry.limits), shared=0),
    any_language=True,
    warns=(
        (_PAGER, _need("Wardens send photos")),
        (_PAGER, _need("Messages of 500 characters")),
        (_need("Wardens send photos"), _PAGER),
    ),
    quiet=(
        (_PAGER, _need("Wardens never send photos")),
        (_PAGER, _need("Messages of 50 characters")),
        (_PAGER, _need("Passwords of 500 digits")),
        (Text("Use pagers", limits=("Only text",)), _need("Wardens send text")),
    ),
)


def _excluding_needs(pair: Pair) -> Iterator[RuleHit]:
    """ "Works fully offline" is said of the whole product, so it needs no shared subject."""
    if pair.proposal.type in NEEDS or pair.earlier.type in NEEDS:
        ours, theirs = _wanted(pair.new), _wanted(pair.old)
        for a, b in product(ours, theirs):
            opposed = b.concept in pair.lexicon.opposites.get(a.concept, ())
            if opposed and (pair.strong(ours) == [a] or pair.strong(theirs) == [b]):
                yield RuleHit(_EXCLUDED, a.span, b.span)


EXCLUDING_NEEDS = Rule(
    "excluding-needs",
    "contradiction",
    _excluding_needs,
    "“{new}” here and “{old}” there exclude each other.",
    Trigger(HAS_OPPOSITE, HAS_OPPOSITE, shared=0),
    warns=((_need("Works fully offline"), _need("Maps need a live connection")),),
    quiet=(
        (_need("Tickets work offline"), _need("Maps need a live connection")),
        ("Works fully offline", "Maps need a live connection"),
    ),
)
