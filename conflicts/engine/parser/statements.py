"""Parses a statement into clauses. It does not depend on stopwords, so "not" always negates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon, labelled, listed
from conflicts.engine.parser.clause_builder import clause_of
from conflicts.engine.parser.clauses import AFFIRMED, DROPPED, Clause, Lexeme, Term, lexemes_of
from conflicts.engine.parser.quantities import Quantity
from conflicts.engine.parser.times import Moment

# Clauses are compared in pairs, so these keep a check's time in step with the text's length.
_MAX_CLAUSES = 6
_MAX_CLAUSE_LENGTH = 60
_JOINERS = ("comma", "and", "but")
_CHANGE_ROLES = {"drop", "replace", "move", "instead"}
_STANCE_ROLES = {"only", "before"}

# A definition names its term within a sentence's first words, so only those are searched.
_OPENING = 160
_TERM = "(?P<term>[^,;:=.]{1,50}?)"


@dataclass(frozen=True, eq=False)
class Statement:
    text: str
    clauses: list[Clause]
    terms: list[Term]  # of all its clauses
    concepts: frozenset[str]
    defers: bool  # it postpones the decision: "to be decided later"
    announces_change: bool
    values: tuple[Quantity | Moment, ...] = ()  # including those in no clause, such as an old value

    @cached_property
    def stance(self) -> frozenset[str]:
        """How it denies, restricts or orders things. Empty for a plain statement."""
        roles = {role for clause in self.clauses for role in clause.cues} & _STANCE_ROLES
        against = any(term.stance != AFFIRMED for term in self.terms)
        return frozenset(roles | ({"not"} if against else set()))


@lru_cache(maxsize=4096)
def read_statement(text: str, lexicon: Lexicon) -> Statement:
    lexemes = _without_label(lexemes_of(text, lexicon), lexicon)
    runs = [run[:_MAX_CLAUSE_LENGTH] for run in _runs(lexemes, lexicon) if run][:_MAX_CLAUSES]
    clauses: list[Clause] = []
    for run in runs:
        clause = clause_of(text, run, lexicon)
        if clauses and clauses[-1].subject and _drops_it(run):
            clauses[-1] = _dropped(clauses[-1].subject, clause)
        elif clause.terms:
            clauses.append(clause)
    roles = {lexeme.role for lexeme in lexemes}
    terms = [term for clause in clauses for term in clause.terms]
    return Statement(
        text,
        clauses,
        terms,
        frozenset([term.concept for term in terms]),
        defers="defer" in roles,
        announces_change=any(not _CHANGE_ROLES.isdisjoint(clause.cues) for clause in clauses),
        values=tuple(lexeme.value for lexeme in lexemes if lexeme.value),
    )


def _drops_it(run: list[Lexeme]) -> bool:
    """ "The forum is empty, so shut it down" drops what the clause before is about."""
    for at, lexeme in enumerate(run):
        if lexeme.role == "drop":
            words = [*lexeme.key.split(), *(after.key for after in run[at + 1 : at + 2])]
            return any(word in listed("syntax", "refers back") for word in words)
        if lexeme.role in ("not", "condition", "word"):
            break
    return False


def _dropped(subject: list[Term], clause: Clause) -> Clause:
    clause.terms[:0] = [replace(term, stance=DROPPED, phrase=-1) for term in subject]
    return clause


def _without_label(lexemes: list[Lexeme], lexicon: Lexicon) -> list[Lexeme]:
    for at, lexeme in enumerate(lexemes[1:4], start=1):
        if lexeme.role == "colon" and lexemes[at - 1].key in lexicon.classes["label"]:
            return lexemes[at + 1 :]
    return lexemes


def _runs(lexemes: list[Lexeme], lexicon: Lexicon) -> Iterator[list[Lexeme]]:
    """Each clause's lexemes. A reason ("because …") decides nothing, and is left out."""
    run: list[Lexeme] = []
    in_reason = False
    for at, lexeme in enumerate(lexemes):
        splits = (lexeme.key == "so" and _concludes(lexemes, at)) or (
            lexeme.role in _JOINERS and len(run) > 1 and _starts_clause(lexemes, at, run, lexicon)
        )
        if lexeme.role == "stop" or splits:
            yield run
            run, in_reason = [], False
        elif lexeme.role == "reason" and run:
            in_reason = True
        elif not in_reason:
            run.append(lexeme)
    yield run


def _concludes(lexemes: list[Lexeme], at: int) -> bool:
    """ "So let's …" brings the decision, where "so people can …" brings its reason."""
    if at + 1 == len(lexemes):
        return False
    after = lexemes[at + 1]
    return after.key in listed("syntax", "concludes") or after.role in ("drop", "replace", "move")


def _starts_clause(lexemes: list[Lexeme], at: int, run: list[Lexeme], lexicon: Lexicon) -> bool:
    """Whether a new clause starts after this lexeme."""
    role, ahead = lexemes[at].role, lexemes[at + 1 : at + 7]
    if len(ahead) < 2 or ahead[0].key in listed("syntax", "bare negation"):
        return False
    if role == "but":
        return True
    if run[0].role in ("condition", "before", "after", "preposition") and role == "comma":
        return any(lexeme.role == "comma" for lexeme in run)  # the first one only ends the opening
    opens = ahead[0].key in listed("syntax", "opens a clause") or ahead[0].role in (
        "not",
        "drop",
        "must",
    )
    if role == "and":
        acts = ahead[0].key in lexicon.verbs and ahead[1].role == "filler"
        return opens or (
            acts and ahead[1].key not in listed("syntax", "refers back") and len(run) > 3
        )
    in_list = any(lexeme.role in ("comma", "and") for lexeme in ahead[1:4])
    return opens or ahead[0].role == "and" or (len(run) > 2 and len(ahead) > 2 and not in_list)


def _pattern(wording: str) -> re.Pattern[str]:
    ending = r"(?:[,;.]|$)" if wording.endswith("TERM") else "(?: |$)"
    spelt = wording.replace("TERM ", f"{_TERM},? ").replace("TERM", _TERM)
    return re.compile(spelt.replace("* ", r"(?:[^;.]{0,100}? )??") + ending, re.IGNORECASE)


def _longest_literal(wording: str) -> str:
    return max(re.split(r"TERM|\*", wording), key=len).strip()


_WORDINGS = [
    (wording, label) for label, wordings in labelled("definitions") for wording in wordings
]
_PATTERNS = [(_longest_literal(w), _pattern(w), label == "stated") for w, label in _WORDINGS]
_ANY_LITERAL = re.compile(rf"(?:{'|'.join(literal for literal, _, _ in _PATTERNS)})(?!\w)")


class Definition(NamedTuple):
    term: list[Term]
    meaning: list[Term]
    stated: bool  # "means" says that it defines; "is a" may only describe


@lru_cache(maxsize=1024)
def _term_in(text: str) -> tuple[int, int, bool] | None:
    lowered = text[:_OPENING].lower()
    for literal, pattern, stated in _PATTERNS if _ANY_LITERAL.search(lowered) else ():
        if literal in lowered and (found := pattern.match(text, 0, _OPENING)):
            return *found.span("term"), stated
    return None


def looks_like_definition(text: str) -> bool:
    return _term_in(text) is not None


@lru_cache(maxsize=1024)
def definition_in(statement: Statement) -> Definition | None:
    """The term that a statement defines, if it matches a wording in `definitions.txt`."""
    start, end, stated = _term_in(statement.text) or (0, 0, False)
    return _split_definition(statement, start, end, stated)


def description_in(statement: Statement) -> Definition | None:
    """ "Uptime is time spent serving" defines, once the other side says "means"."""
    for clause in statement.clauses[:1]:
        if "copula" in clause.cues and clause.subject and not clause.negated:
            said = [term for term in clause.terms if term.span > clause.cues["copula"]]
            if said and not (said[0].verb or said[0].inflected):
                return _split_definition(statement, 0, clause.cues["copula"][0], False)
    return None


def _split_definition(
    statement: Statement, start: int, end: int, stated: bool
) -> Definition | None:
    term = [each for each in statement.terms if start <= each.span[0] < end]
    meaning = [each for each in statement.terms if each not in term]
    return Definition(term, meaning, stated) if term and meaning else None
