"""The current state as JSON: the window of recent decisions, or all that are in force."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet

from decisions import limits
from decisions.ledger import payloads
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import at_positions, each_at, fit_one_batch
from decisions.models import Project, Record
from decisions.queries import prepared
from decisions.search.filters import Filters, search
from decisions.web.streaming import in_chunks, json_listing

_PACE_SAMPLE = 50


@lru_cache(maxsize=32)
def _newest_in_force(count: int) -> Callable[[Project], list[int]]:
    """One prepared query for each count, since Django writes a LIMIT into the SQL."""
    seqs = Record.objects.in_force().newest_first().values_list("seq", flat=True)
    return prepared(lambda project: seqs.filter(project=project)[:count])


def window_positions(project: Project, newest: int = limits.WINDOW_SIZE) -> list[int]:
    """The window (the last N decisions in force), oldest first. `newest` limits its length."""
    return _newest_in_force(min(newest, project.window_size))(project)[::-1]


def window(project: Project, newest: int = limits.WINDOW_SIZE) -> list[Record]:
    return at_positions(project, window_positions(project, newest))


class CurrentState(NamedTuple):
    body: bytes
    etag: str


class LargeState(NamedTuple):
    """A current.json that is too large to cache, and is streamed for each request."""

    seqs: list[int]
    etag: str


State = CurrentState | LargeState
_states: dict[object, tuple[object, State]] = {}


def state_to_serve(project: Project, as_of: date | None = None) -> State:
    """Plugins poll current.json, so each worker caches the latest."""
    if as_of:
        newest = search(project, Filters(as_of=as_of))[: project.window_size]
        return _state_at(project, newest[::-1].tolist())
    stamp = (head_of(project), project.revision, project.epoch)
    cached = _states.get(project.uid)
    if cached is None or cached[0] != stamp:
        cached = _states[project.uid] = (stamp, _state_at(project, window_positions(project)))
    return cached[1]


def _state_at(project: Project, seqs: list[int]) -> State:
    if fit_one_batch(project, seqs):
        return state_of(at_positions(project, seqs))
    # An entry's text changes only with a correction, or with the review day.
    rows = project.records.filter(seq__in=seqs)
    marks = rows.values_list("seq", "entry__hash", "corrected_at", "review_on")
    hashes = {seq: [hash, corrected_at, str(day)] for seq, hash, corrected_at, day in marks}
    return LargeState(seqs, f'"{payloads.digest([hashes[seq] for seq in seqs])}"')


def state_chunks(project: Project, state: State) -> Iterable[bytes]:
    if isinstance(state, CurrentState):
        return [state.body]
    return streamed_state(project, state.seqs)


def streamed_state(project: Project, seqs: list[int]) -> Iterator[bytes]:
    return in_chunks(_written(each_at(project, seqs)))


def _written(records: Iterable[Record]) -> Iterator[bytes]:
    return json_listing({"version": 1}, "active", (record.fields for record in records))


def state_of(records: list[Record]) -> CurrentState:
    body = b"".join(_written(records))
    return CurrentState(body, f'"{hashlib.sha256(body).hexdigest()[:32]}"')


@prepared
def _latest_days(project: Project) -> QuerySet[Record, int]:
    dated = Record.objects.filter(project=project, day__gt=0).in_force().newest_first()
    return dated.values_list("day", flat=True)[:_PACE_SAMPLE]


def days_per_decision(project: Project) -> float | None:
    """The team's recent pace, or None while there is too little to tell."""
    days = _latest_days(project)
    return (days[0] - days[-1]) / (len(days) - 1) if len(days) > 1 else None


def ledger_etag(project: Project, *variant: str) -> str:
    """Changes with every entry and setting, and reads no entry.

    Take it before the content: a write in between then costs a reader one more download, and
    never leaves them with a stale copy.
    """
    stamp = [str(project.uid), head_of(project).hash, project.revision, project.epoch, *variant]
    return f'"{payloads.digest(stamp)}"'


def all_in_force(project: Project, as_of: date | None = None) -> Iterator[bytes]:
    """Every decision in force, oldest first, in the shape of current.json. It is streamed."""
    if as_of:
        newest = search(project, Filters(as_of=as_of)).tolist()
    else:
        newest = list(project.records.in_force().newest_first().values_list("seq", flat=True))
    return streamed_state(project, newest[::-1])
