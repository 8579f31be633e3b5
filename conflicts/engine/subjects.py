"""`Pair`: two parsed statements, and measures of whether they share a subject and a scope."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product, repeat

from conflicts.engine.lexicon import listed
from conflicts.engine.parser.clauses import Clause, Term
from conflicts.engine.parser.statements import Statement
from conflicts.engine.setup import GENERIC_WEIGHT, Vocabulary
from conflicts.engine.types import Span, Text

MIN_SHARED = 2 * GENERIC_WEIGHT  # a smaller weight of shared words is coincidence
_SHORTER_SHARE = 0.7  # of a fit; the rest is how much of the longer is shared
_ANOTHER_TOPIC, _ANOTHER_ACTION = 0.6, 0.7  # factors by which a fit is reduced
_MORE_THAN_A_WORD = 1.4


def span_of(terms: Sequence[Term]) -> Span:
    return min(term.span[0] for term in terms), max(term.span[1] for term in terms)


def concepts(terms: Iterable[Term]) -> set[str]:
    return {term.concept for term in terms}


class Pair:
    """A proposal and an earlier entry, read with one vocabulary."""

    def __init__(
        self,
        texts: tuple[Text, Text],
        statements: tuple[Statement, Statement],
        vocabulary: Vocabulary,
        common: Collection[str],
        weighed_by: Vocabulary | None = None,
    ) -> None:
        self.proposal, self.earlier = texts
        self.new, self.old = statements
        self.vocabulary, self.lexicon, self.common = vocabulary, vocabulary.lexicon, common
        self.weighed_by = weighed_by or vocabulary  # whose stopwords weigh nothing
        weights = self.weighed_by.weights
        self._weights = dict.fromkeys(common, GENERIC_WEIGHT) | weights if common else weights
        self.shared = self.total(self.new.concepts & self.old.concepts)

    def untuned(self) -> "Pair":
        """The same pair, in which the team's own stopwords count."""
        texts, statements = (self.proposal, self.earlier), (self.new, self.old)
        return Pair(texts, statements, self.vocabulary, self.common, self.vocabulary.untuned)

    @property
    def is_tuned(self) -> bool:
        return self.weighed_by is not self.vocabulary.untuned

    def clause_pairs(self) -> list[tuple[Clause, Clause]]:
        return list(product(self.new.clauses, self.old.clauses))

    def ordered(self, one: Clause, other: Clause) -> tuple[Clause, Clause]:
        """The proposal's clause first."""
        return (one, other) if one in self.new.clauses else (other, one)

    def said(self, new: Span, old: Span) -> tuple[str, str]:
        """The text of one span on each side."""
        return self.new.text[new[0] : new[1]], self.old.text[old[0] : old[1]]

    def weight(self, concept: str) -> float:
        """How informative a concept is: from 0 for a stopword to 1."""
        return self._weights.get(concept, 1)

    def says_something(self, concept: str) -> bool:
        """Whether a concept can change a meaning, even if it is frequent or a team's stopword."""
        classes = self.lexicon.classes
        return not (
            concept in self.vocabulary.untuned.stop_stems
            or concept in classes["light"]
            or concept in classes["required"]
        )

    def total(self, some: Iterable[str]) -> float:
        return sum(map(self._weights.get, sorted(some), repeat(1)))

    def strong(self, terms: Iterable[Term], besides: Collection[str] = ()) -> list[Term]:
        """The terms that have full weight, except the concepts in `besides`."""
        return [t for t in terms if t.concept not in self._weights and t.concept not in besides]

    def own(self, clause: Clause) -> list[Term]:
        """The clause's full-weight terms that the other statement lacks."""
        is_new = clause in self.new.clauses
        return self.strong(clause.terms, besides=(self.old if is_new else self.new).concepts)

    def of_class(self, name: str, terms: Iterable[Term]) -> list[Term]:
        return [term for term in terms if term.concept in self.lexicon.classes[name]]

    def names(self, terms: Iterable[Term]) -> list[Term]:
        """The terms that name a product or a place. An acronym such as "API" is not a name."""
        rivals = self.lexicon.rival_groups
        return [t for t in terms if t.named and (not t.acronym or t.concept in rivals)]

    def covered(self, terms: Iterable[Term], by: Iterable[Term]) -> float:
        """The share of `terms` that `by` has too."""
        wanted = concepts(terms)
        whole = self.total(wanted)
        return self.total(wanted & concepts(by)) / whole if whole else 0

    def fit(self, new: Iterable[Term], old: Iterable[Term]) -> float:
        """1 when both name the same things. Mostly, how much of the shorter is in the longer."""
        ours, theirs = concepts(new), concepts(old)
        shared = self.total(ours & theirs)
        if shared < MIN_SHARED:
            return 0
        shorter, longer = sorted((self.total(ours), self.total(theirs)))
        return _SHORTER_SHARE * shared / shorter + (1 - _SHORTER_SHARE) * shared / longer

    def scopes_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """`apart` holds the concepts in dispute, which do not count as a scope."""
        ours = concepts(new.terms) - self.old.concepts - set(apart)
        theirs = concepts(old.terms) - self.new.concepts - set(apart)
        if not ours or not theirs:
            return False
        groups = self.lexicon.scope_groups
        if any(groups[a] & groups[b] for a in ours & groups.keys() for b in theirs & groups.keys()):
            return True
        return any(self._contrast(a, b, ours, theirs) for a in new.phrases for b in old.phrases)

    def topics_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """One side's subject only modifies the other's: "the gala", "the gala invitations"."""
        for clause, other in ((new, old), (old, new)):
            own = concepts(self.own(clause)) - set(apart)
            heads = {phrase[-1].concept for phrase in other.phrases[:1]}
            heads |= {
                term.concept
                for term in other.subject
                if not term.inflected and self.weight(term.concept)
            }
            for *modifiers, head in clause.phrases:
                is_a_thing = head.concept in own and not (head.inflected or head.named)
                if is_a_thing and heads & concepts(modifiers[-1:]):
                    return True
        return self._is_aside(new, old, apart)

    def _is_aside(self, new: Clause, old: Clause, apart: Collection[str]) -> bool:
        """In "move chairs for the gala", the gala is only the setting."""
        topic = self.strong(new.phrases[0], besides=apart) if new.phrases else []
        shared = self.strong(t for t in new.terms if t.concept in concepts(old.subject))
        is_setting = shared and all(t.marker in listed("syntax", "aside") for t in shared)
        return bool(is_setting and topic) and not concepts(topic) & self.old.concepts

    def _has_distinct_term(self, terms: Iterable[Term], own: set[str]) -> bool:
        """Stopwords count here: "audit logs" and "debug logs" differ, whatever is stopped."""
        plain = self.lexicon.classes["light"], self.lexicon.classes["generic"]
        return any(
            term.concept in own and (term.named or all(term.concept not in each for each in plain))
            for term in terms
        )

    def _contrast(self, a: list[Term], b: list[Term], ours: set[str], theirs: set[str]) -> bool:
        if a[-1].concept == b[-1].concept:  # "audit logs", "debug logs"
            vague = self.lexicon.classes["vague"] | self.lexicon.classes["light"]
            return bool(concepts(a[:-1]) & ours - vague and concepts(b[:-1]) & theirs - vague)
        same_place = a[0].marker == b[0].marker and a[0].marker in listed("syntax", "scoping")
        whole = concepts(a) <= ours and concepts(b) <= theirs
        wide = a[0].universal or b[0].universal
        return (
            same_place
            and whole
            and not wide
            and self._has_distinct_term(a, ours)
            and self._has_distinct_term(b, theirs)
        )

    def subjects_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        owns = (
            concepts(clause.terms) - other.concepts - set(apart)
            for clause, other in ((new, self.old), (old, self.new))
        )
        return all(
            concepts(clause.subject) <= own and self._has_distinct_term(clause.subject, own)
            for clause, own in zip((new, old), owns, strict=True)
        )

    def actions_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """The proposal has an action that the earlier entry does not mention."""
        actions = self.strong(t for t in new.terms if t.verb and t.concept not in apart)
        is_new_action = bool(actions) and not concepts(actions) & self.old.concepts
        return is_new_action or ("drop" in new.cues) != ("drop" in old.cues)

    def rests_on_one_word(self, new: Clause, old: Clause) -> bool:
        """They share one informative word at most, and each has others of its own."""
        shared = self.total(concepts(new.terms) & concepts(old.terms))
        both_say_more = self.strong(self.new.terms, self.old.concepts) and self.strong(
            self.old.terms, self.new.concepts
        )
        return shared < _MORE_THAN_A_WORD and bool(both_say_more)

    def same_subject(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> float:
        """From 0 to 1: the `fit` of two clauses, reduced if scope, topic or action differs."""
        fit = self.fit(*([t for t in c.terms if t.concept not in apart] for c in (new, old)))
        if not fit or self.scopes_differ(new, old, apart):
            return 0
        fit *= _ANOTHER_TOPIC if self.topics_differ(new, old, apart) else 1
        return fit * (_ANOTHER_ACTION if self.actions_differ(new, old, apart) else 1)
