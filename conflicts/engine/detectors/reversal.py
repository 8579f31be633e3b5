"""Drops, replaces or moves away from what was chosen, or picks what was turned down."""

import re
from collections.abc import Iterator

from conflicts.engine.reading.clauses import AFFIRMED, DROPPED, REJECTED, Clause, Term
from conflicts.engine.reading.statements import read_statement
from conflicts.engine.subjects import Finding, Pair, concepts, span_of

_TURNED_DOWN = re.compile(
    r"\b(?:considered|rejected|ruled out|evaluated|decided against|instead of|rather than|tried"
    r"|looked at|passed on|turned down) ((?:[\w.+#-]{1,30}+ ?+){1,4}+)"
    r"|((?:[\w.+#-]{1,30}+ ){1,2})(?:was|were) (?:rejected|ruled out|too |turned down)",
    re.IGNORECASE,
)
_WHY_READ = 1500


def _is_name(pair: Pair, terms: list[Term]) -> bool:
    """A product's name. "API" is in capitals too, but names a kind of thing."""
    return any(
        (term.named and not term.acronym) or term.concept in pair.lexicon.rival_groups
        for term in terms
    )


def _drops(pair: Pair, new: Clause, old: Clause) -> Finding | None:
    dropped = [term for term in new.having(DROPPED, REJECTED) if not term.verb]
    dropped = dropped or new.having(DROPPED)
    chosen = old.having(AFFIRMED)
    echo = [term for term in chosen if term.concept in concepts(dropped)]
    if old.negated or not pair.strong(echo) or _is_routine(new):
        return None
    strength = pair.covered(dropped, chosen)
    if _is_name(pair, echo) and pair.strong(dropped)[-1] in pair.strong(
        term for term in dropped if term.concept in concepts(echo)
    ):
        strength = max(strength, 0.8)
    elif pair.strong(dropped)[-1].concept not in concepts(chosen):
        strength *= 0.7  # a part of it goes: "the digest's leaderboard"
    ours = pair.strong(t for t in new.having(AFFIRMED) if not _is_successor(t, new))
    theirs = pair.strong(t for t in chosen if t.concept not in concepts(dropped))
    if ours and theirs and not concepts(ours) & concepts(theirs):
        strength *= 0.7 if _is_name(pair, echo) else 0.5  # it may go from somewhere else
    elif not ours and not _is_name(pair, dropped):
        # Dropping a thing does not reverse every rule that mentions it.
        detail = bool(old.quantities) and concepts(old.subject) >= concepts(echo)
        strength *= 0.55 if detail else 0.4 + 0.6 * min(1, 1.5 * pair.covered(chosen, dropped))
    if pair.scopes_differ(new, old, concepts(t for t in new.terms if _is_successor(t, new))):
        return None
    spans = span_of(dropped), span_of(echo)
    reason = f"This moves away from “{pair.said(*spans)[1]}”, which the earlier one chose."
    return Finding("reversal", strength, reason, [spans[0]], [spans[1]])


def _is_routine(clause: Clause) -> bool:
    """ "Remove drafts after 30 days" is a rule about things, not the end of a decision."""
    # A period at the end says how often; in "the weekly digest" it is part of a name.
    timed = any(
        quantity.dimension == "duration"
        or (quantity.dimension == "frequency" and quantity.start > clause.terms[-1].span[0])
        for quantity in clause.quantities
    )
    return timed or any(term.conditional for term in clause.terms)


def _is_successor(term: Term, clause: Clause) -> bool:
    if "instead" in clause.cues or term.verb:
        return term.verb or term not in clause.subject
    return term.marker in ("with", "to", "by", "using") or (
        "replace" in clause.cues and (term.marker == "for" or term in clause.subject)
    )


def _moves(pair: Pair, new: Clause, old: Clause) -> Finding | None:
    """ "Move the site to Webflow", where the earlier one put it somewhere else."""
    if "move" not in new.cues or new.having(DROPPED) or new.negated or old.negated:
        return None
    target = [t for t in new.terms if t.marker in ("to", "in", "with", "on") and not t.verb]
    former = [term for term in old.having(AFFIRMED) if term.concept not in pair.new.concepts]
    former = [term for term in former if _is_name(pair, [term])]
    if not former or not _is_name(pair, target) or concepts(target) & pair.old.concepts:
        return None
    strength = pair.same_subject(new, old, concepts(target) | concepts(former))
    spans = span_of(target), span_of(former)
    here, there = pair.said(*spans)
    reason = f"This moves to “{here}”, where the earlier one chose “{there}”."
    return Finding("reversal", strength, reason, [spans[0]], [spans[1]])


def _restores(pair: Pair, new: Clause, old: Clause) -> Finding | None:
    dropped = [term for term in old.having(DROPPED) if not term.verb]
    if not pair.strong(dropped) or new.negated or _is_routine(old) or old.moments:
        return None
    wanted = new.having(AFFIRMED)
    strength = pair.covered(dropped, wanted) * pair.covered(wanted, old.terms)
    if not strength or pair.scopes_differ(new, old):
        return None
    spans = span_of([t for t in wanted if t.concept in concepts(dropped)]), span_of(dropped)
    reason = f"This brings back “{pair.said(*spans)[1]}”, which the earlier one dropped."
    return Finding("reversal", strength, reason, [spans[0]], [spans[1]])


def _turned_down(pair: Pair) -> Iterator[list[Term]]:
    for clause in pair.old.clauses:
        yield clause.having(REJECTED)
    listed = [part for each in pair.earlier.alternatives[:20] for part in each.split(";")]
    told = [a or b for a, b in _TURNED_DOWN.findall(pair.earlier.why[:_WHY_READ])]
    for text in (*listed[:20], *told[:5]):
        for clause in read_statement(text[:200], pair.lexicon).clauses[:1]:
            phrases = clause.phrases
            terms = clause.terms if text in listed else phrases[0] if phrases else []
            yield [term for term in terms if term.concept not in pair.old.concepts]


def _picks_rejected(pair: Pair) -> Iterator[Finding]:
    chosen = [term for clause in pair.old.clauses for term in clause.having(AFFIRMED)]
    for rejected in filter(pair.strong, _turned_down(pair)):
        for new in pair.new.clauses:
            wanted = [] if new.negated else new.having(AFFIRMED)
            picked = [term for term in wanted if term.concept in concepts(rejected)]
            if pair.covered(rejected, picked) < 0.65:
                continue
            rest = [term for term in wanted if term not in picked]
            if pair.old.clauses and pair.scopes_differ(new, pair.old.clauses[0], concepts(picked)):
                continue
            context = pair.covered(rest, chosen) if pair.strong(rest) else 1
            span = span_of(picked)
            reason = (
                f"This picks “{pair.new.text[slice(*span)]}”, which the earlier one turned down."
            )
            yield Finding("reversal", min(0.9, 0.5 + context), reason, [span], [])


def find(pair: Pair) -> Iterator[Finding]:
    for new, old in pair.clause_pairs():
        yield from filter(None, (rule(pair, new, old) for rule in (_drops, _moves, _restores)))
    yield from _picks_rejected(pair)
