"""Rules for competing choices where only one is possible, such as two databases."""

from collections.abc import Iterator
from itertools import product

from conflicts.engine.lexicon import listed
from conflicts.engine.parser.clauses import AFFIRMED, Clause, Term
from conflicts.engine.rules.base import CAPITAL, Rule, RuleHit, Trigger, concept_in
from conflicts.engine.subjects import Pair, concepts, span_of

HAS_RIVAL = concept_in(lambda lexicon: lexicon.rival_groups)
_TWO_CHOICES = "“{new}” here and “{old}” there are two choices for the same thing."
_SAME_SLOT = 0.7  # both name the slot, or the earlier one chose for all of it
_HALF_THE_WORDS = 0.5
_UNLISTED = 0.9  # two names may be of different kinds


def _choosing(pair: Pair) -> list[tuple[Clause, Clause]]:
    return [
        (new, old)
        for new, old in pair.clause_pairs()
        if not (new.negated or old.negated or "unless_added" in new.cues)
    ]


def _known_rivals(pair: Pair) -> Iterator[RuleHit]:
    groups = pair.lexicon.rival_groups
    for new, old in _choosing(pair):
        ours, theirs = (
            [t for t in c.having(AFFIRMED) if t.concept in groups and pair.weight(t.concept)]
            for c in (new, old)
        )
        for a, b in product(ours, theirs):
            for group in sorted(groups[a.concept] & groups[b.concept]):
                yield RuleHit(_same_slot(pair, new, old, group, a.named), a.span, b.span)


def _same_slot(pair: Pair, new: Clause, old: Clause, group: int, named: bool) -> float:
    choices, slot = pair.lexicon.rivals[group], pair.lexicon.slots[group]
    if choices & pair.new.concepts & pair.old.concepts or pair.scopes_differ(new, old, choices):
        return 0
    fit = pair.same_subject(new, old, choices)
    if group < pair.lexicon.starter_groups and not slot:
        return fit  # colours and sides compete only for one named thing
    ours, theirs = (
        concepts(pair.strong(t for t in clause.terms if not t.verb)) - choices - slot
        for clause in (new, old)
    )
    if theirs:
        names_the_slot = not ours and slot & pair.old.concepts
        return max(fit, _SAME_SLOT if ours & theirs or names_the_slot else 0)
    # An everyday word, such as "password", may be no choice at all.
    chooses = named or not ours or not slot or pair.new.announces_change
    return max(fit, _SAME_SLOT if chooses else 0)


KNOWN_RIVAL = Rule(
    "known-rival",
    "rival",
    _known_rivals,
    _TWO_CHOICES,
    Trigger(HAS_RIVAL, HAS_RIVAL, shared=0),
    any_language=True,
    warns=(
        ("Keep the loan records in MySQL", "Keep the loan records in MongoDB"),
        ("Our database is MySQL", "Use MongoDB"),
        ("Our database is MySQL", "Keep the gift shop's orders in MongoDB"),
        (
            "Use MySQL for loans and fines, as the county does",
            "Use MongoDB for loans and holds from the next sprint",
        ),
    ),
    quiet=(
        ("Use React for the core UI", "Do not use Vue for the core UI"),
        ("Users sign in with a magic link", "Passwords for the safe have twelve characters"),
        ("Use MySQL for loans", "Use MongoDB for the gift shop"),
        ("Export the catalogue as PDF", "Also export the catalogue as EPUB"),
        ("Use React for the core UI", "Test the React and Vue wrappers"),
        ("Use MySQL in production", "Use SQLite in staging"),
        ("Never use MySQL for loans", "Use MongoDB for loans"),
        ("The logo is blue", "Paint the fence green"),
    ),
)


def _choices(pair: Pair, clause: Clause) -> list[Term]:
    """Its own names, where they stand as a choice. "Windows client" names a kind of client."""
    names = [t for t in pair.own(clause) if t.named and (t.marker or not t.acronym)]
    return [
        term
        for phrase in clause.phrases
        if phrase[-1] in names and phrase[0].marker in ("", *listed("syntax", "choosing"))
        for term in phrase
        if term in names and term.stance == AFFIRMED
    ]


def _different_names(pair: Pair) -> Iterator[RuleHit]:
    for new, old in _choosing(pair):
        ours, theirs = _choices(pair, new), _choices(pair, old)
        # "A desk in Lisbon costs €200" gives its own thing a value, and chooses nothing.
        valued = new.moments or (new.quantities and old.quantities)
        two_subjects = set(ours) & set(new.subject) and set(theirs) & set(old.subject)
        if ours and theirs and pair.names(ours + theirs) and not two_subjects and not valued:
            rest = ([t for t in c.terms if t not in ours + theirs] for c in (new, old))
            apart = pair.scopes_differ(new, old, concepts(ours + theirs))
            yield RuleHit(
                0 if apart else _UNLISTED * pair.fit(*rest), span_of(ours), span_of(theirs)
            )


DIFFERENT_NAME = Rule(
    "different-name",
    "rival",
    _different_names,
    _TWO_CHOICES,
    Trigger(CAPITAL, CAPITAL, _HALF_THE_WORDS),
    closest_weight=3.4,
    warns=(
        ("Hold the offsite in Lisbon", "Hold the offsite in Barcelona"),
        ("Crates are shipped by Parcelhop", "Crates are shipped by DHL"),
        ("Rotas are planned in Dutyplan", "Move the rotas to Crewboard"),
    ),
    quiet=(
        ("Hold the offsite in Lisbon", "Hold the offsite in May"),
        ("Print a guide for Spain", "Print a guide for Norway"),
        ("Ship the Lisbon catalogue", "Ship the Porto catalogue"),
        ("Hold the offsite in Lisbon", "Hold another offsite in Barcelona"),
        ("A desk in Lisbon costs €200", "A desk in Porto costs €150"),
        ("Hold the adult camp in Lisbon", "Hold the child camp in Porto"),
        ("Lisbon is a pilot site", "Porto is a pilot site"),
        ("Hold the fair in Lisbon", "Hold the June fair in Porto"),
        ("Export the catalogue as a PDF", "Export the catalogue via the API"),
    ),
)


def _different_owners(pair: Pair) -> Iterator[RuleHit]:
    for new, old in _choosing(pair):
        ours, theirs = ([t for t in pair.own(c) if t in c.subject] for c in (new, old))
        if ours and theirs and all(pair.of_class("charge", c.terms) for c in (new, old)):
            duties = ([t for t in c.terms if t not in c.subject and not t.verb] for c in (new, old))
            yield RuleHit(_UNLISTED * pair.fit(*duties), span_of(ours), span_of(theirs))


_IN_CHARGE = concept_in(lambda lexicon: lexicon.classes["charge"])
DIFFERENT_OWNER = Rule(
    "different-owner",
    "rival",
    _different_owners,
    _TWO_CHOICES,
    Trigger(_IN_CHARGE, _IN_CHARGE),
    warns=(("The curator owns the loan register", "The registrar owns the loan register"),),
    quiet=(
        ("The curator owns the loan register", "The registrar owns the gift shop"),
        ("The curator reads the loan register", "The registrar reads the loan register"),
    ),
)
