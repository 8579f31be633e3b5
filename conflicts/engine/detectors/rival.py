"""Another choice for the same slot."""

from collections.abc import Iterator

from conflicts.engine.reading.clauses import AFFIRMED, Clause, Term
from conflicts.engine.subjects import Finding, Pair, concepts, span_of

# What introduces a choice. "For" introduces a purpose or an audience, and so a scope.
_CHOOSING = {
    "",
    "is",
    "in",
    "on",
    "at",
    "by",
    "with",
    "under",
    "via",
    "through",
    "using",
    "to",
    "from",
    "as",
}
_MOST_OWN_PHRASES = 4  # with more, the two differ in more than one choice


def _finding(pair: Pair, strength: float, ours: list[Term], theirs: list[Term]) -> Finding:
    spans = span_of(ours), span_of(theirs)
    here, there = pair.said(*spans)
    reason = f"“{here}” here and “{there}” there are two choices for the same thing."
    return Finding("rival", strength, reason, [spans[0]], [spans[1]])


def _own(clause: Clause, other: frozenset[str]) -> list[Term]:
    return [term for term in clause.having(AFFIRMED) if term.concept not in other]


def _known_rivals(pair: Pair, new: Clause, old: Clause) -> Iterator[Finding]:
    groups = pair.lexicon.rival_groups
    for ours in (term for term in _own(new, pair.old.concepts) if term.concept in groups):
        for theirs in (term for term in _own(old, pair.new.concepts) if term.concept in groups):
            for group in sorted(groups[ours.concept] & groups[theirs.concept]):
                strength = _same_slot(pair, new, old, group)
                if pair.weight(ours.concept) and pair.weight(theirs.concept):
                    yield _finding(pair, strength, [ours], [theirs])


def _stands_alone(clause: Clause, choices: set[str], slot: set[str]) -> bool:
    """A name counts anywhere. An everyday word must end its phrase, or precede the slot."""
    return any(
        term.concept in choices
        and (term.named or term.span[0] == 0 or concepts(phrase[at + 1 :][:1]) <= slot | {"base"})
        for phrase in [*clause.phrases, *([term] for term in clause.terms if term.verb)]
        for at, term in enumerate(phrase)
    )


def _same_slot(pair: Pair, new: Clause, old: Clause, group: int) -> float:
    choices, slot = pair.lexicon.rivals[group], pair.lexicon.slots[group]
    if (
        choices & pair.new.concepts & pair.old.concepts
        or pair.scopes_differ(new, old, choices)
        or not all(_stands_alone(clause, choices, slot) for clause in (new, old))
    ):
        return 0
    fit = pair.same_subject(new, old, choices)
    if group < pair.lexicon.starter_groups and not slot:
        return fit if fit > 0.55 else 0  # colours and sides compete only for one named thing
    purposes = [
        concepts(pair.strong(t for t in clause.terms if not t.verb)) - choices - slot
        for clause in (new, old)
    ]
    if not purposes[1]:
        # The earlier one chose for the whole slot, so any use of a rival departs from it.
        in_slot = not purposes[0] or slot & pair.new.concepts or not slot
        return max(fit, 0.75 if in_slot or pair.new.speaks_of_change else 0.5)
    shares = purposes[0] & purposes[1] or (not purposes[0] and slot & concepts(old.terms))
    has_purpose = any(term.marker == "for" for term in (*new.terms, *old.terms))
    if not has_purpose and not pair.subjects_differ(new, old):
        # Neither names a purpose of its own, and both name the kind of thing.
        shares = shares or {pair.lexicon.kinds[group]} & pair.new.concepts & pair.old.concepts
    return max(fit, 0.7 if shares else 0)


def _same_shape(pair: Pair, new: Clause, old: Clause) -> Iterator[Finding]:
    """The two say the same but for one phrase each, and those stand in the same place."""
    ours, theirs = (
        [p for p in clause.phrases if pair.strong(t for t in p if t.concept not in other)]
        for clause, other in ((new, pair.old.concepts), (old, pair.new.concepts))
    )
    if len(ours) + len(theirs) > _MOST_OWN_PHRASES:
        return
    for a in ours:
        for b in theirs:
            if not {a[0].marker, b[0].marker} <= _CHOOSING or a[0].conditional or b[0].conditional:
                continue
            own_a = [term for term in a if term.concept not in pair.old.concepts]
            own_b = [term for term in b if term.concept not in pair.new.concepts]
            in_charge = _in_charge(pair, a, new) and _in_charge(pair, b, old)
            if a == new.subject and b == old.subject and not in_charge:
                continue  # two subjects are two things
            if a[0].stance != AFFIRMED or b[0].stance != AFFIRMED:
                continue
            is_name = "name" in pair.new.concepts & pair.old.concepts and _named(own_a, own_b)
            likeness = 0.9 if in_charge or is_name else _likeness(a, b, own_a, own_b)
            apart = concepts(own_a) | concepts(own_b)
            if new.moments or old.moments or any(t.acronym for t in own_a if a is new.phrases[0]):
                continue
            if pair.shared < 1.3 and not _named(own_a, own_b):
                continue
            fit = pair.same_subject(new, old, apart)
            if new.quantities and old.quantities:
                fit *= 0.6  # each gives its own thing a value
            others = len(ours) + len(theirs) - 2
            if _named(own_a, own_b) and others > 1:
                continue
            yield _finding(pair, fit * likeness * 0.85**others, own_a, own_b)


def _in_charge(pair: Pair, phrase: list[Term], clause: Clause) -> bool:
    charge = pair.lexicon.classes["charge"]
    return phrase == clause.subject and any(term.concept in charge for term in clause.terms)


def _fills_a_role(a: list[Term], b: list[Term]) -> bool:
    """Nouns after "is" say what something is; participles only add to it."""
    return not any(term.inflected for term in (a[-1], b[-1])) and len(a) + len(b) > 2


def _named(*sides: list[Term]) -> bool:
    return all(any(term.named for term in side) for side in sides)


def _likeness(a: list[Term], b: list[Term], own_a: list[Term], own_b: list[Term]) -> float:
    named = [any(term.named for term in own) for own in (own_a, own_b)]
    partial = len(own_a) < len(a) and len(own_b) < len(b)
    markers = {a[0].marker, b[0].marker}
    if partial and not (markers == {"by"} and all(named)):
        return 0.45  # "Windows client" and "macOS client" are two things
    if all(named) and markers == {""}:
        # A team can own two things, but a thing has one name.
        return 0.7 if own_a == a and own_b == b and len(a) == len(b) == 1 else 0.45
    if all(named):
        return 0.9 if len(markers) == 1 or not markers & {"to", "from", "on"} else 0.6
    if "is" in markers and markers <= {"is", ""} and _fills_a_role(a, b):
        return 0.7
    if any(named) or markers & {"", "to", "from", "on", "at"}:
        return 0.45
    return 0.65 if len(markers) == 1 else 0.5


def find(pair: Pair) -> Iterator[Finding]:
    for new, old in pair.clause_pairs():
        if new.negated or old.negated or "unless_added" in new.cues:
            continue
        yield from _known_rivals(pair, new, old)
        # A heading chooses nothing; a sentence does.
        if pair.lexicon.english and all(c.subject or c.terms[0].verb for c in (new, old)):
            yield from _same_shape(pair, new, old)
