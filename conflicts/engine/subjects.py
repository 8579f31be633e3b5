"""Tells whether two clauses are about one thing, in one scope."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from conflicts.engine.reading.clauses import Clause, Term
from conflicts.engine.reading.statements import Statement
from conflicts.engine.setup import Vocabulary
from conflicts.engine.types import Span, Text

_LIGHT, _GENERIC = 0.15, 0.4
# Two phrases after one of these name two scopes: "for admins", "for viewers".
_SCOPING = {"for", "of", "to", "on", "in", "from", "at", "if", "during", "after", "per"}
# After one of these, a thing is only the setting of what the clause is about.
_ASIDE = {"on", "about", "for", "in", "under"}


class Finding(NamedTuple):
    kind: str
    strength: float  # 0 to 1
    reason: str
    new_spans: list[Span]
    old_spans: list[Span]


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
    ) -> None:
        self.proposal, self.earlier = texts
        self.new, self.old = statements
        self.vocabulary, self.lexicon, self.common = vocabulary, vocabulary.lexicon, common
        self._weights: dict[str, float] = {}
        self.shared = self.total(self.new.concepts & self.old.concepts)

    def clause_pairs(self) -> list[tuple[Clause, Clause]]:
        return [(new, old) for new in self.new.clauses for old in self.old.clauses]

    def ordered(self, one: Clause, other: Clause) -> tuple[Clause, Clause]:
        """The proposal's clause first."""
        return (one, other) if any(one is clause for clause in self.new.clauses) else (other, one)

    def said(self, new: Span, old: Span) -> tuple[str, str]:
        return self.new.text[new[0] : new[1]], self.old.text[old[0] : old[1]]

    def weight(self, concept: str) -> float:
        """How much it says of the subject."""
        if concept not in self._weights:
            classes, stopped = self.lexicon.classes, self.vocabulary.stop_stems
            forms = self.lexicon.forms.get(concept, ())
            if concept in stopped or any(len(f) == 1 and f[0] in stopped for f in forms):
                weight = 0.0
            elif concept in classes["light"]:
                weight = _LIGHT
            else:
                weight = _GENERIC if concept in classes["generic"] or concept in self.common else 1
            self._weights[concept] = weight
        return self._weights[concept]

    def total(self, some: Iterable[str]) -> float:
        return sum(map(self.weight, sorted(some)))

    def strong(self, terms: Iterable[Term], besides: Collection[str] = ()) -> list[Term]:
        return [t for t in terms if self.weight(t.concept) == 1 and t.concept not in besides]

    def covered(self, terms: Iterable[Term], by: Iterable[Term]) -> float:
        """The share of `terms` that `by` has too."""
        wanted = concepts(terms)
        whole = self.total(wanted)
        return self.total(wanted & concepts(by)) / whole if whole else 0

    def fit(self, new: Iterable[Term], old: Iterable[Term]) -> float:
        """1 when both name the same things. Mostly, how much of the shorter is in the longer."""
        ours, theirs = concepts(new), concepts(old)
        shared = self.total(ours & theirs)
        if shared < (2 * _GENERIC if ours <= theirs or theirs <= ours else 1):
            return 0
        shorter, longer = sorted((self.total(ours), self.total(theirs)))
        return 0.7 * shared / shorter + 0.3 * shared / longer

    def scopes_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """`apart` holds the concepts that are the disagreement itself, and so no scope."""
        ours = concepts(new.terms) - self.old.concepts - set(apart)
        theirs = concepts(old.terms) - self.new.concepts - set(apart)
        if not ours or not theirs:
            return False
        groups = self.lexicon.scope_groups
        if any(groups[a] & groups[b] for a in ours & groups.keys() for b in theirs & groups.keys()):
            return True
        return any(self._contrast(a, b, ours, theirs) for a in new.phrases for b in old.phrases)

    def topics_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """One side is about something of the other's: its notes, its trailer, a mail about it."""
        for clause, other, known in ((new, old, self.old), (old, new, self.new)):
            own = concepts(clause.terms) - known.concepts - set(apart)
            theirs = [phrase for phrase in other.phrases if not concepts(phrase) <= set(apart)]
            said = [term for term in other.terms if term.concept not in apart]
            # A paraphrase leaves some of the other's words out; a shorthand adds none of its own.
            is_shorthand = other is new and not self.strong(said, besides=self.old.concepts)
            if (
                not theirs
                or not clause.phrases
                or is_shorthand
                or self.covered(said, clause.terms) < 0.6
            ):
                continue
            nouns = [term for term in theirs[0] if not term.inflected] or theirs[0]
            topic, head = clause.phrases[0], nouns[-1].concept
            for phrase in clause.phrases:
                names = [term.concept for term in phrase]
                after = phrase[names.index(head) + 1 :] if head in names else []
                if self.weight(head) and self._telling(after[-1:], own, nouns=True):
                    return True
                if not self.strong(term for term in theirs[0] if term.concept in names):
                    continue
                aside = phrase[0].marker in _ASIDE and concepts(topic) <= own and not topic[0].named
                if aside and self._telling(topic, own):
                    return True
        return False

    def _telling(self, terms: Iterable[Term], own: set[str], nouns: bool = False) -> bool:
        """Stopwords count here: "audit logs" and "debug logs" differ, whatever is stopped."""
        classes = self.lexicon.classes
        return any(
            term.concept in own
            and term.concept not in classes["light"]
            and (term.named or term.concept not in classes["generic"])
            and not (nouns and (term.named or term.inflected))
            and (self.weight(term.concept) > 0 or len(term.concept) > 3)
            for term in terms
        )

    def _contrast(self, a: list[Term], b: list[Term], ours: set[str], theirs: set[str]) -> bool:
        shared = concepts(a) & concepts(b)
        if not shared:
            same_place = a[0].marker == b[0].marker and a[0].marker in _SCOPING
            wide = a[0].universal or b[0].universal
            whole = concepts(a) <= ours and concepts(b) <= theirs
            return (
                same_place
                and whole
                and not wide
                and self._telling(a, ours)
                and (self._telling(b, theirs))
            )
        # One head with two modifiers: "audit logs", "debug logs".
        before_a, before_b = (
            phrase[: max(n for n, term in enumerate(phrase) if term.concept in shared)]
            for phrase in (a, b)
        )
        vague = self.lexicon.classes["vague"] | self.lexicon.classes["light"]
        return all(
            concepts(modifiers) & own - vague
            for modifiers, own in ((before_a, ours), (before_b, theirs))
        )

    def subjects_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        owns = (
            concepts(clause.terms) - other.concepts - set(apart)
            for clause, other in ((new, self.old), (old, self.new))
        )
        return all(
            concepts(clause.subject) <= own and self._telling(clause.subject, own)
            for clause, own in zip((new, old), owns, strict=True)
        )

    def actions_differ(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> bool:
        """Each has its own verb, or only one ends something."""
        ours, theirs = (
            self.strong(t for t in clause.terms if t.verb and t.concept not in apart)
            for clause in (new, old)
        )
        unshared = (
            not concepts(ours) & self.old.concepts and not concepts(theirs) & self.new.concepts
        )
        return bool(ours and theirs and unshared) or ("drop" in new.cues) != ("drop" in old.cues)

    def same_subject(self, new: Clause, old: Clause, apart: Collection[str] = ()) -> float:
        fit = self.fit(*([t for t in c.terms if t.concept not in apart] for c in (new, old)))
        if not fit or self.scopes_differ(new, old, apart) or self.subjects_differ(new, old, apart):
            return 0
        doubts = self.topics_differ(new, old, apart) + self.actions_differ(new, old, apart) / 2
        return float(fit * 0.55**doubts)
