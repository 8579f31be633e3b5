"""Limits a replay to the language model calls that an admin approved, and prices the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from pydantic import BaseModel

from decisions.ml.language_model import (
    LanguageModelFailed,
    Prompt,
    ask,
    cached_reply,
    endpoint,
    estimate_tokens,
)
from decisions.models import Project

MAX_FAILURES_IN_A_ROW = 3
_Reply = TypeVar("_Reply", bound=BaseModel)


class ReplayBudget:
    """Stored replies are free, so a replay with `max_calls=0` works out its own cost."""

    def __init__(self, project: Project, max_calls: int) -> None:
        self._project, self._calls_left = project, max_calls
        self._unanswered: dict[int, int] = {}  # tokens, by the prompt's hash
        self._failure, self._failures_in_a_row = "", 0

    def reply(self, prompt: Prompt, reply_type: type[_Reply]) -> _Reply | None:
        if hash(prompt) in self._unanswered:
            return None
        if stored := cached_reply(self._project, prompt, reply_type):
            return stored
        if self._calls_left and self._failures_in_a_row < MAX_FAILURES_IN_A_ROW:
            self._calls_left -= 1
            try:
                reply = ask(self._project, prompt, reply_type, user=None, background=True)
            except LanguageModelFailed as failure:
                self._failure = str(failure)
                self._failures_in_a_row += 1
            else:
                self._failures_in_a_row = 0
                return reply
        self._unanswered[hash(prompt)] = estimate_tokens(prompt)
        return None

    def shortfall(self) -> dict[str, Any]:
        """The `cost` of the requests that are still unanswered and a `notice`, if there are any."""
        if not self._unanswered:
            return {}
        calls, site = len(self._unanswered), endpoint()
        cause = self._failure or "sending them has not been approved."
        return {
            "cost": {
                "calls": calls,
                "tokens": sum(self._unanswered.values()),
                "host": site.host if site else "",
            },
            "notice": f"The language model has not read {calls:,} of these checks: {cause} "
            "The local check stands in for them.",
        }


_budget: ContextVar[ReplayBudget | None] = ContextVar("budget", default=None)


def current_budget() -> ReplayBudget | None:
    """Without one, a replay never uses the language model."""
    return _budget.get()


@contextmanager
def spending(budget: ReplayBudget | None) -> Iterator[None]:
    before = _budget.set(budget)
    try:
        yield
    finally:
        _budget.reset(before)
