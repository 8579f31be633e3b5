"""The model never runs under the write lock: a writer checks first, and catches up under it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple

from conflicts.engine.matches import MOST_MATCHES
from conflicts.engine.types import Match, Outcome
from decisions.text.index import Mask
from decisions.text.vectors import Vector

_ARRIVED_MEANWHILE = "What was recorded at the same moment was compared by its wording alone."


class EarlyCheck(NamedTuple):
    what: str
    why: str
    head: int  # the ledger's last position when it began
    outcome: Outcome
    vector: Vector | None  # None if the models did not answer


_early: ContextVar[tuple[EarlyCheck, ...]] = ContextVar("early", default=())


@contextmanager
def remembering(checks: Iterable[EarlyCheck]) -> Iterator[None]:
    before = _early.set(tuple(checks))
    try:
        yield
    finally:
        _early.reset(before)


def early_check(what: str, why: str) -> EarlyCheck | None:
    return next((each for each in _early.get() if (each.what, each.why) == (what, why)), None)


def caught_up(
    early: EarlyCheck,
    by_rules: Outcome,
    scope: Mask,
    exempt: set[str],
    corrected: Collection[int] = (),
) -> Outcome:
    """The early matches that still stand, and the rules' for entries new or `corrected` since."""
    standing = [
        replace(match, level="related", severity=None) if match.earlier.id in exempt else match
        for match in early.outcome.matches
        if scope[match.earlier.seq] and match.earlier.seq not in corrected
    ]
    known = {match.earlier.seq for match in standing}
    since = [
        m
        for m in by_rules.matches
        if (m.earlier.seq > early.head or m.earlier.seq in corrected) and m.earlier.seq not in known
    ]

    def order(match: Match) -> tuple[bool, bool]:
        return not match.warns, match.kind != "duplicate"

    matches = sorted([*standing, *since], key=order)[:MOST_MATCHES]
    outcome, first = by_rules.with_matches(matches), early.outcome
    has_unread = scope[early.head + 1 :].any() or any(scope[seq] for seq in corrected)
    if has_unread and not first.needs_model:
        return outcome.ran_as(first.method, _ARRIVED_MEANWHILE, needs_model=True)
    return outcome.ran_as(first.method, first.notice, first.needs_model)
