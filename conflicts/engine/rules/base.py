"""The `Rule` type and its trigger, and functions that several rules share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon, listed
from conflicts.engine.parser.clauses import Clause, Term
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Span, Text
from conflicts.engine.values import differing_amounts, differing_times
from decisions.search.tokens import stems

# The share of their words that two statements have in common when they are about one thing.
TYPICAL_OVERLAP = 0.55

Example = tuple[str | Text, str | Text]  # the earlier entry, then the proposal
VALUES_DIFFER = "{new} here, {old} there."
STANCES_DIFFER = "This one says “{new}”, and the earlier one says “{old}”."

_ONE_WORD = 0.5


@dataclass(frozen=True, eq=False)
class Sign:
    """A feature of a text that can be detected without parsing. Any of the three tests will do."""

    stems: Callable[[Lexicon], Iterable[Iterable[str]]] | None = None  # all stems of any phrase
    in_text: Callable[[str], object] | None = None
    in_entry: Callable[[Text], object] | None = None  # for a rule that reads beyond `what`


class Trigger(NamedTuple):
    """One side shows `one` and the other shows `other`, in either order. None is any statement."""

    one: Sign | None
    other: Sign | None = None
    shared: float = TYPICAL_OVERLAP


def grammar(*roles: str, classes: tuple[str, ...] = ()) -> Sign:
    """A word with one of these roles in `grammar.txt`, or of these classes in `words.txt`."""

    def phrases(lexicon: Lexicon) -> list[Iterable[str]]:
        named = (concept for name in classes for concept in lexicon.classes[name])
        cues = (stems(phrase) for role in roles for phrase in listed("grammar", role))
        return [*cues, *forms_of(named, lexicon)]

    return Sign(phrases)


def concept_in(group: Callable[[Lexicon], Iterable[str]]) -> Sign:
    return Sign(lambda lexicon: forms_of(group(lexicon), lexicon))


def forms_of(concepts: Iterable[str], lexicon: Lexicon) -> list[tuple[str, ...]]:
    return [form for concept in concepts for form in lexicon.forms[concept]]


CAPITAL = Sign(in_text=lambda text: text[1:] != text[1:].lower())


class RuleHit(NamedTuple):
    """One possible conflict that a rule detects. The strongest may become a `RuleFinding`."""

    strength: float  # 0 to 1
    new: Span | None = None
    old: Span | None = None
    quote: str = ""  # extra text for the reason, from outside the two spans

    def swapped(self) -> "RuleHit":
        return self._replace(new=self.old, old=self.new)


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    kind: str
    find: Callable[[Pair], Iterable[RuleHit]]
    reason: str  # may hold {new}, {old} and {quote}
    trigger: Trigger
    warns: tuple[Example, ...]  # examples that it must flag, which the tests run
    quiet: tuple[Example, ...]  # examples that it must not flag
    # How many times the ranking's bonus counts, on the entry that is clearly the closest.
    closest_weight: float = 1
    any_language: bool = False
    example_settings: Mapping[str, object] = field(default_factory=dict)


def values_compatible(new: Clause, old: Clause) -> bool:
    return not differing_times(new, old) and not differing_amounts(new, old)


def in_both_directions(
    pair: Pair, test: Callable[[Pair, Clause, Clause], RuleHit | None]
) -> Iterator[RuleHit]:
    """Tries each side as the one that restricts. `test` gives that side's span first."""
    for new, old in pair.clause_pairs():
        swapped = test(pair, old, new)
        for hit in (test(pair, new, old), swapped and swapped.swapped()):
            if hit and values_compatible(new, old) and not pair.topics_differ(new, old):
                factor = _ONE_WORD if pair.rests_on_one_word(new, old) else 1
                yield hit._replace(strength=hit.strength * factor)


def with_cue(clause: Clause, role: str, terms: list[Term]) -> Span:
    span = span_of(terms)
    cue = clause.cues.get(role, span)
    return min(cue[0], span[0]), max(cue[1], span[1])


def repeated_span(terms: list[Term], clause: Clause) -> Span:
    """Where the clause repeats these terms."""
    return span_of([t for t in clause.terms if t.concept in concepts(terms)] or clause.terms)
