"""Rules for pairs in which one side forbids, omits or restricts what the other calls for."""

from collections.abc import Iterable

from conflicts.engine.parser.clauses import AFFIRMED, DENIED, WITHOUT, Clause, Term
from conflicts.engine.rules.base import (
    STANCES_DIFFER,
    Rule,
    RuleHit,
    Trigger,
    grammar,
    in_both_directions,
    repeated_span,
    with_cue,
)
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.values import comparable

_SUBJECT_SHARE = 0.3  # of the strength; the rest is how much of the forbidden thing is done
_ANOTHER_OBJECT = 0.75  # the very thing that is forbidden is not there
_ANOTHER_ACTION = 0.6  # selling the data is forbidden, and the other only stores it
_SAME_DAY = 0.5  # the day is itself part of what is forbidden
_SAME_BAN = 0.6
_SAME_CONDITION = 0.5

_TO_ALL, _TO_ANOTHER = 0.9, 0.75
_SAME_MATTER = 0.5


def _is_outside_ban(pair: Pair, ban: Clause, other: Clause) -> bool:
    """The ban is limited to some days, amounts or cases, and the other clause is outside them."""
    conditions = pair.strong(term for term in ban.terms if term.conditional)
    same_times = any(comparable(a, b) for a in ban.moments for b in other.moments)
    return bool(
        (ban.moments and not same_times and "every" not in other.cues)
        or (ban.quantities and not other.quantities)
        or (conditions and pair.covered(conditions, other.terms) < _SAME_CONDITION)
    )


def _forbidden(pair: Pair, ban: Clause, other: Clause) -> RuleHit | None:
    # "Only librarians can" and "without a deposit" are ways to say no as well.
    also_restricts = other.negated or "only" in other.cues or other.having(WITHOUT)
    if not ban.negated or also_restricts or _is_outside_ban(pair, ban, other):
        return None
    denied, done = ban.having(DENIED), other.having(AFFIRMED)
    coverage = pair.covered(denied, done)
    insists = "copula" in ban.cues and pair.of_class("optional", denied[:1])  # "is not optional"
    if not coverage or insists:
        return None
    in_order = pair.ordered(ban, other)
    if pair.scopes_differ(*in_order) or pair.subjects_differ(*in_order):
        return None
    objects = [pair.strong(p) for p in ban.phrases if p[0].stance == DENIED and pair.strong(p)]
    subject = pair.covered(ban.subject, done) if pair.strong(ban.subject) else 1
    if objects and objects[0][-1].concept not in concepts(done):
        coverage *= _ANOTHER_OBJECT
    if ban.moments and other.moments:
        coverage += _SAME_DAY * (1 - coverage)
    actions = pair.strong(term for term in denied if term.verb)
    if actions and not pair.covered(actions, done) and pair.strong(t for t in done if t.verb):
        coverage *= _ANOTHER_ACTION
    strength = coverage * (1 - _SUBJECT_SHARE * (1 - subject))
    return RuleHit(strength, with_cue(ban, "not", denied), repeated_span(denied, other))


def _does_forbidden(pair: Pair) -> Iterable[RuleHit]:
    """Two prohibitions of one thing agree, whatever their other clauses mention."""
    bans = ((new.having(DENIED), old.having(DENIED)) for new, old in pair.clause_pairs())
    return (
        ()
        if any(pair.fit(*both) > _SAME_BAN for both in bans)
        else in_both_directions(pair, _forbidden)
    )


DOES_FORBIDDEN = Rule(
    "does-forbidden",
    "contradiction",
    _does_forbidden,
    STANCES_DIFFER,
    Trigger(grammar("not", classes=("barring",))),
    closest_weight=0,
    warns=(
        ("Never sell mailing lists", "Sell mailing lists to partners"),
        ("Tours accept walk-in visitors", "Tours do not accept walk-in visitors"),
        ("Block visitors from the archive", "Let visitors into the archive"),
        ("Drones are banned from the garden", "Fly drones in the garden"),
        ("Never deploy the catalogue on Fridays", "Deploy on Fridays"),
        ("Never lend books if they are damaged", "Lend books if they are damaged"),
        ("Never deploy on Fridays", "Deploy on all days"),
    ),
    quiet=(
        ("Never sell mailing lists", "Do not sell mailing lists to partners"),
        (
            "Never sell mailing lists",
            "Do not sell mailing lists. Report offers to sell mailing lists",
        ),
        ("Never sell mailing lists", "Encrypt the mailing lists"),
        ("Never sell mailing lists", "Sell postcards"),
        ("Never deploy on Fridays", "Deploy from the office"),
        ("Never deploy on Fridays", "Deploy on Mondays"),
        ("Do not lend books if they are damaged", "Lend books"),
        ("Rare books cannot be scanned", "Scan the leaflets"),
        ("Only wardens can ban a visitor", "Greet every visitor"),
        ("Never print audit logs", "Print debug logs"),
        ("Visitors do not need a badge", "Wardens need a badge"),
        ("No loans under 24 hours", "Offer loans"),
        ("Never use flash photography", "Use photography without flash"),
        ("Never sell the rare atlas", "Sell the rare maps"),
        ("Tours are never cancelled for rain", "Sell rain covers in the shop"),
        ("The gala is free, and is never filmed", "Film the wardens' training"),
        ("Never print the catalogue", "Print the catalogue cover"),
        ("Only librarians renew loans", "Loans are not renewed on request"),
    ),
)


def _lacking(pair: Pair, lacking: Clause, other: Clause) -> RuleHit | None:
    absent = [term for term in lacking.having(WITHOUT) if not term.conditional]
    if not absent or lacking.negated or other.negated or other.having(WITHOUT):
        return None
    if pair.scopes_differ(*pair.ordered(lacking, other)):
        return None
    rest = [term for term in other.terms if term.concept not in concepts(absent)]
    strength = pair.covered(absent, other.having(AFFIRMED)) * pair.fit(
        lacking.having(AFFIRMED), rest
    )
    return RuleHit(
        strength,
        with_cue(lacking, "without", absent),
        repeated_span(absent, other),
    )


GOES_WITHOUT = Rule(
    "goes-without",
    "contradiction",
    lambda pair: in_both_directions(pair, _lacking),
    STANCES_DIFFER,
    Trigger(grammar("without")),
    warns=(("Every loan needs a deposit", "Hand out loans without a deposit"),),
    quiet=(
        ("Every loan needs a deposit", "Book tours without a deposit"),
        ("Every loan needs a deposit", "Never hand out loans without a deposit"),
        ("Every adult loan needs a deposit", "Hand out child loans without a deposit"),
        ("Hand out loans without a deposit", "Loans without a deposit need a deposit waiver"),
    ),
)


def _chosen(clause: Clause) -> list[Term]:
    """What "only" picks out: the phrase that it opens or closes, else the last one."""
    phrases = clause.phrases
    after = [phrase for phrase in phrases if phrase[0].span > clause.cues["only"]]
    if not after:
        return phrases[-1] if phrases else []
    return after[0] if len(after) == len(phrases) else after[-1]


def _widened(pair: Pair, limiting: Clause, other: Clause) -> RuleHit | None:
    if "only" not in limiting.cues or limiting.negated or other.negated:
        return None
    chosen = _chosen(limiting)
    matter = [term for term in limiting.terms if term not in chosen]
    few = [term for term in chosen if term.concept not in concepts(matter)]
    if (
        not few
        or pair.covered(few, other.terms) == 1
        or pair.fit(matter, other.terms) < _SAME_MATTER
    ):
        return None
    if pair.scopes_differ(*pair.ordered(limiting, other), concepts(chosen)):
        return None
    strength, span = pair.covered(matter, other.terms), with_cue(limiting, "only", chosen)
    if everyone := other.cues.get("everyone") or other.cues.get("every"):
        return RuleHit(strength * _TO_ALL, span, everyone)
    # Someone else has the grammatical place of those whom "only" picks out.
    others = [t for t in pair.own(other) if not t.verb and t.marker == few[0].marker]
    if few[0] in limiting.subject:
        others = [term for term in others if term in other.subject]
    return RuleHit(strength * _TO_ANOTHER, span, span_of(others)) if others else None


BREAKS_ONLY = Rule(
    "breaks-only",
    "contradiction",
    lambda pair: in_both_directions(pair, _widened),
    STANCES_DIFFER,
    Trigger(grammar("only")),
    warns=(
        ("Only librarians can waive fines", "Everyone can waive fines"),
        ("Only owners can rename a board", "Anybody may rename a board"),
        ("Only librarians can renew loans", "Volunteers can renew loans"),
        ("Sell tickets only at the door", "Sell tickets at the kiosk"),
        ("Cellar keys are for wardens only", "Cellar keys are for everyone"),
        ("Only wardens can unlock the cellar", "All volunteers can unlock the cellar"),
    ),
    quiet=(
        ("Only librarians can renew loans", "Volunteers cannot renew loans"),
        ("Only librarians can renew loans", "Librarians can renew loans by phone"),
        ("Only librarians can renew loans", "Anyone can browse the shelves"),
        ("Only owners can delete a board", "Anyone can view a board"),
        ("Only librarians can renew adult loans", "Volunteers can renew child loans"),
        ("Only librarians can renew loans", "Renew loans at the kiosk"),
        ("Only librarians can renew loans", "Librarians and wardens can renew loans"),
        ("Sell tickets only at the door", "Sell tickets for the gala"),
        ("Not everyone can renew loans", "Only librarians can renew loans"),
    ),
)
