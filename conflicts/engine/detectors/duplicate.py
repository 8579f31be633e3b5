"""We have decided this already."""

from collections.abc import Iterator

from conflicts.engine.detectors import number, timeline
from conflicts.engine.reading.clauses import AFFIRMED
from conflicts.engine.reading.statements import Statement
from conflicts.engine.subjects import Finding, Pair


def _outline(statement: Statement) -> tuple[bool, int, int]:
    clauses = statement.clauses
    return (
        any(term.stance != AFFIRMED for clause in clauses for term in clause.terms),
        sum(len(clause.quantities) for clause in clauses),
        sum(len(clause.moments) for clause in clauses),
    )


def find(pair: Pair) -> Iterator[Finding]:
    ours, theirs = pair.new.concepts, pair.old.concepts
    shared = pair.shared
    if shared < 1 or shared < 0.72 * pair.total(ours | theirs):
        return
    differs = any(
        number.disagreement(*both) or timeline.disagreement(*both) or pair.scopes_differ(*both)
        for both in pair.clause_pairs()
    )
    if not differs and _outline(pair.new) == _outline(pair.old):
        strength = shared / pair.total(ours | theirs)
        yield Finding("duplicate", strength, "This has been decided already.", [], [])
