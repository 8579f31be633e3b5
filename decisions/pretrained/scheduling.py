"""The model server's queue: which call runs next, and which are refused."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from math import inf
from typing import Any

from decisions.pretrained.errors import ModelsUnavailable

BUSY = "the models are busy."
MOST_CHECKS_WAITING = 6
# A check is a series of calls. The models wait this long for its next, so that it runs unbroken.
SECONDS_BETWEEN_CALLS = 0.04
# However many people are waiting, jobs get one call in this time.
SECONDS_BETWEEN_JOB_CALLS = 1.0


@dataclass(eq=False)
class Call:
    """Times are on the monotonic clock."""

    run: Callable[[], Any]
    check_began: float = inf  # the same for each call of a person's check; infinite for a job's
    is_first: bool = True  # of its check
    deadline: float = inf
    result: Future[Any] = field(default_factory=Future)

    @property
    def is_for_a_job(self) -> bool:
        return self.check_began == inf


class CallQueue:
    """People go before jobs, and the oldest check goes first.

    Under overload some checks therefore finish and the others are refused before they begin.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._changed = clock, threading.Condition()
        self._waiting: list[Call] = []
        self._jobs_due = inf
        self._latest_check, self._held_until = inf, -inf

    def put(self, call: Call) -> None:
        with self._changed:
            checks = sum(not each.is_for_a_job for each in self._waiting)
            if call.is_for_a_job:
                self._jobs_due = min(self._jobs_due, self._clock() + SECONDS_BETWEEN_JOB_CALLS)
            elif call.is_first and checks >= MOST_CHECKS_WAITING:
                raise ModelsUnavailable(BUSY)
            self._waiting.append(call)
            self._changed.notify()

    def run_next(self) -> bool:
        """Runs the call whose turn it is. False if it is nobody's yet."""
        with self._changed:
            call = self._take()
        if call is None:
            return False
        try:
            call.result.set_result(call.run())
        except Exception as error:
            call.result.set_exception(error)
        if not call.is_for_a_job:
            self._latest_check = call.check_began
            self._held_until = self._clock() + SECONDS_BETWEEN_CALLS
        return True

    def wait(self) -> None:
        """Until `run_next` may have something to do."""
        with self._changed:
            if not self._waiting:
                self._changed.wait()
            elif self._choice() is None:
                self._changed.wait(SECONDS_BETWEEN_CALLS / 4)

    def _take(self) -> Call | None:
        now = self._clock()
        for late in [each for each in self._waiting if each.deadline <= now]:
            self._waiting.remove(late)
            late.result.set_exception(ModelsUnavailable(BUSY))
        if call := self._choice():
            self._waiting.remove(call)
        if not any(each.is_for_a_job for each in self._waiting):
            self._jobs_due = inf
        elif call and call.is_for_a_job:
            self._jobs_due = now + SECONDS_BETWEEN_JOB_CALLS
        return call

    def _choice(self) -> Call | None:
        now = self._clock()
        if now >= self._jobs_due:
            return next(each for each in self._waiting if each.is_for_a_job)
        call = min(self._waiting, key=lambda each: each.check_began, default=None)
        if call and call.check_began > self._latest_check and now < self._held_until:
            return None
        return call
