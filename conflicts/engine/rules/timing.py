"""Rules for one event at two times, a date inside a freeze, and two events in opposite orders."""

from collections.abc import Iterator
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon
from conflicts.engine.parser.clauses import Clause, Term
from conflicts.engine.parser.statements import Statement, read_statement
from conflicts.engine.parser.times import TIME_WORDS, Moment, has_digit, lies_within, periods_in
from conflicts.engine.rules.base import VALUES_DIFFER, Rule, RuleHit, Sign, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts
from conflicts.engine.types import Span
from conflicts.engine.values import differing_times
from decisions.search.tokens import stems

_TIME = Sign(lambda _: map(stems, TIME_WORDS), has_digit)
_ORDERING = grammar("before", "after", "first")
_NEARLY_ALL_WORDS = 0.85
_FREEZE = grammar("not", classes=("freeze",))
# The dates are compared exactly, so the model may not overrule this.
_CERTAIN = 0.95


def _different_time(pair: Pair) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        if not (new.negated or old.negated or "unless_added" in new.cues) and (
            moments := differing_times(new, old)
        ):
            ours, theirs = ((moment.start, moment.end) for moment in moments)
            yield RuleHit(pair.same_subject(new, old), ours, theirs)


DIFFERENT_TIME = Rule(
    "different-time",
    "timeline",
    _different_time,
    VALUES_DIFFER,
    Trigger(_TIME, _TIME),
    closest_weight=1.8,
    any_language=True,
    warns=(
        ("The gala is on 3 May", "The gala is on 2027-06-12"),
        ("The annex opens in 2027", "The annex opens in 2028"),
        ("Story hour is on Tuesdays", "Story hour is on Fridays"),
        ("The cafe opens at 9am and closes at 5pm", "The cafe opens at 9am and closes at 6pm"),
    ),
    quiet=(
        ("The annex opens in Q3", "The annex opens in August"),
        ("The annex opens by June", "The annex opens in April"),
        ("The cafe opens Monday to Friday", "The cafe opens on Wednesdays"),
        ("The gala is in June", "We may move chairs for the gala"),
        ("The gala is in June", "The gala is not in July"),
        ("The gala is in June", "Print the gala invitations in April"),
        ("Story hour is on Tuesdays", "Hold another story hour on Fridays"),
        ("The gala is in June", "Order flowers for the gala in April"),
    ),
)


def _frozen_things(clause: Clause, lexicon: Lexicon) -> set[str]:
    """What a clause holds back, as in "hiring freeze" or "no deploys". Empty if nothing."""
    classes, named = lexicon.classes, concepts(clause.terms)
    if "drop" in clause.cues or bool(named & classes["freeze"]) == clause.negated:
        return set()  # neither word, or "no freeze"
    things = named - classes["freeze"] - classes["light"]
    is_code_freeze = not clause.negated and (not things or things & classes["shipped"])
    return (
        things | classes["shipping"] if is_code_freeze or things & classes["shipping"] else things
    )


def _dates_of(clause: Clause, statement: Statement) -> list[Moment]:
    starts = [moment.start for moment in clause.moments]
    return [p for p in periods_in(statement.text) if any(p.start <= at < p.end for at in starts)]


def _breaches(pair: Pair, acting: Statement, freezing: Statement) -> Iterator[RuleHit]:
    """Each hit has the acting side's span first."""
    shipping = pair.lexicon.classes["shipping"]
    for freeze in freezing.clauses:
        frozen = _frozen_things(freeze, pair.lexicon)
        subjects = concepts(pair.strong(freeze.terms)) & frozen - pair.lexicon.classes["shipped"]
        for action in acting.clauses if frozen else ():
            done = concepts(action.terms)
            # "No Android releases" holds back only what is both a release and for Android.
            covered = subjects - shipping <= done and done & (frozen & shipping or subjects)
            if not covered or action.negated or done & pair.lexicon.classes["freeze"]:
                continue
            for period in _dates_of(freeze, freezing):
                for date in _dates_of(action, acting):
                    if not (date.bound or period.bound) and lies_within(date, period):
                        yield RuleHit(_CERTAIN, (date.start, date.end), (period.start, period.end))


def _inside_freeze(pair: Pair) -> Iterator[RuleHit]:
    if pair.new.values and pair.old.values:
        for hit in _breaches(pair, pair.new, pair.old):
            yield hit._replace(quote="{} falls within {}".format(*_dates_said(pair, hit)))
        for hit in map(RuleHit.swapped, _breaches(pair, pair.old, pair.new)):
            yield hit._replace(quote="{1} falls within {0}".format(*_dates_said(pair, hit)))


def _dates_said(pair: Pair, hit: RuleHit) -> tuple[str, str]:
    return pair.said(hit.new or (0, 0), hit.old or (0, 0))


def freeze_search_stems(text: str, lexicon: Lexicon) -> dict[str, float]:
    """A dated action and its freeze may share no word, so each searches for the other's words."""
    statement, wanted = read_statement(text, lexicon), set[str]()
    for clause in statement.clauses:
        if any(moment.scale == "date" for moment in clause.moments):
            wanted |= _frozen_things(clause, lexicon) or lexicon.classes["freeze"]
    return {max(form, key=len): 1 for concept in wanted for form in lexicon.forms.get(concept, ())}


INSIDE_FREEZE = Rule(
    "inside-freeze",
    "timeline",
    _inside_freeze,
    "{quote}, when this is not to happen.",
    Trigger(_FREEZE, _TIME, shared=0),
    warns=(
        ("Code freeze Dec 20 - Jan 15", "Ship the catalogue on Jan 5"),
        ("Code freeze from 20 December to 15 January", "Deploy the catalogue on 28 Dec"),
        ("No releases 3-9 May", "Launch the catalogue on May 6"),
        ("Release blackout May 3-9", "The catalogue goes live on 6 May"),
        ("Hiring freeze in Q1", "Recruit a warden in February"),
        ("Ship the catalogue on Jan 5", "Change freeze between Dec 20 and Jan 15"),
        ("Code freeze 20 Dec 2026 - 15 Jan 2027", "Ship the catalogue on 2027-01-05"),
    ),
    quiet=(
        ("Code freeze Dec 20 - Jan 15", "Ship the catalogue on Jan 16"),
        ("Code freeze Dec 20 - Jan 15", "Hold the gala on Jan 5"),
        ("Code freeze Dec 20 - Jan 15", "Ship the catalogue by Jan 5"),
        ("Code freeze Dec 20 - Jan 15", "Ship the catalogue in January"),
        ("Code freeze Dec 20 - Jan 15", "Do not ship the catalogue on Jan 5"),
        ("Code freeze 20 Dec 2026 - 15 Jan 2027", "Ship the catalogue on 5 Jan 2028"),
        ("Hiring freeze in Q1", "Ship the catalogue in February"),
        ("No Android releases 3-9 May", "Launch the catalogue on May 6"),
        ("No code freeze in December", "Ship the catalogue on Dec 5"),
    ),
)


class _Order(NamedTuple):
    first: list[Term]
    second: list[Term]
    cue: Span


def _order(statement: Statement) -> _Order | None:
    for clause in statement.clauses:
        if (
            (cue := clause.cues.get("first"))
            and not clause.negated
            and not _is_adjective(cue, clause)
        ):
            return _Order(*_split(statement.terms, cue), cue)
        for role in ("before", "after"):
            if (cue := clause.cues.get(role)) and not clause.quantities:
                left, right = _split(clause.terms, cue)
                if not left and "comma" in clause.cues:  # "After X, do Y"
                    right, left = _split(right, clause.cues["comma"])
                in_order = (role == "before") != clause.negated
                return _Order(left, right, cue) if in_order else _Order(right, left, cue)
    return None


def _is_adjective(cue: Span, clause: Clause) -> bool:
    """ "The first month" puts nothing in order."""
    return any(term.span[0] == cue[1] + 1 for term in clause.terms)


def _split(terms: list[Term], cue: Span) -> tuple[list[Term], list[Term]]:
    return [t for t in terms if t.span < cue], [t for t in terms if t.span > cue]


def _opposite_order(pair: Pair) -> Iterator[RuleHit]:
    if (ours := _order(pair.new)) and (theirs := _order(pair.old)):
        crossed = _in_common(pair, ours.first, theirs.second) + _in_common(
            pair, ours.second, theirs.first
        )
        kept = _in_common(pair, ours.first, theirs.first) + _in_common(
            pair, ours.second, theirs.second
        )
        if crossed >= kept + 1:
            yield RuleHit(pair.fit(pair.new.terms, pair.old.terms), ours.cue, theirs.cue)


def _in_common(pair: Pair, ours: list[Term], theirs: list[Term]) -> float:
    return pair.total(concepts(ours) & concepts(theirs))


OPPOSITE_ORDER = Rule(
    "opposite-order",
    "timeline",
    _opposite_order,
    "The same two things happen in opposite orders.",
    Trigger(_ORDERING, _ORDERING, _NEARLY_ALL_WORDS),
    closest_weight=3.4,
    warns=(
        ("Paint the hall before the audit", "Paint the hall after the audit"),
        ("Paint the hall before the audit", "After the audit, paint the hall"),
        ("Paint the hall before the audit", "Do the audit first, then paint the hall"),
        ("Paint the hall before the audit", "Never paint the hall before the audit"),
    ),
    quiet=(
        ("Paint the hall before the audit", "Hold the audit after we paint the hall"),
        ("Paint the hall before the audit", "The audit's first report covers the hall"),
        ("Paint the hall before the audit", "Dust the hall a week after the audit"),
    ),
)
