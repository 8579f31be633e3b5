"""The model server: the one process of a node that holds the models. `client.py` starts it.

A connection carries one call. The request is a line of JSON. The reply is a line of JSON that
holds either `refusal`, or the `dtype` and `shape` of the array whose bytes follow.
"""

import faulthandler
import fcntl
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from decisions.errors import ModelsUnavailable
from decisions.ml.loaded import LocalModels

BUSY = "the models are busy."
MOST_CHECKS_WAITING = 6
# A check is a series of calls. The models wait this long for its next, so that it runs unbroken.
SECONDS_BETWEEN_CALLS = 0.04
# However many people are waiting, jobs get one call in this time.
SECONDS_BETWEEN_JOB_CALLS = 1.0

# A call takes well under a second, and opening the models a few. Past this, the runtime has hung.
LONGEST_CALL_SECONDS = 120
_log = logging.getLogger(__name__)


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
        """Runs the next call. False if none may run yet."""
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


def _run(models: LocalModels, operation: str, texts: list[str]) -> NDArray[Any]:
    faulthandler.dump_traceback_later(LONGEST_CALL_SECONDS, exit=True)
    try:
        # These two cache their results, which every web worker then shares.
        if operation == "vector":
            return models.vector(*texts)
        if operation == "states":
            return models.states(*texts)
        return models.run(operation, texts)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _reply_to(request: dict[str, Any], models: LocalModels, queue: CallQueue) -> bytes:
    call = Call(partial(_run, models, request["operation"], request["texts"]))
    if check := request["check"]:
        call.check_began, call.is_first = check["began"], check["is_first"]
        call.deadline = time.monotonic() + check["seconds_left"]
    queue.put(call)
    array = call.result.result()
    return _line({"dtype": array.dtype.str, "shape": array.shape}) + bytes(array.tobytes())


def _line(header: dict[str, Any]) -> bytes:
    return json.dumps(header).encode() + b"\n"


def _handle(connection: socket.socket, models: LocalModels, queue: CallQueue) -> None:
    with suppress(OSError), connection, connection.makefile("rb") as incoming:
        request = incoming.readline()
        if not request.endswith(b"\n"):  # the caller has gone
            return
        try:
            reply = _reply_to(json.loads(request), models, queue)
        except ModelsUnavailable as refusal:
            reply = _line({"refusal": str(refusal)})
        except Exception:
            _log.exception("A call to the models failed.")
            reply = _line({"refusal": "the models failed on this text."})
        connection.sendall(reply)


def _accept(listener: socket.socket, models: LocalModels, queue: CallQueue) -> None:
    try:
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=_handle, args=(connection, models, queue), daemon=True).start()
    except Exception:
        _log.exception("The model server cannot take calls.")
        os._exit(1)  # the next caller starts a new one


def _exit_when_unused(clients_lock: Path) -> None:
    """Each client holds a shared lock, which the system releases however the client ends."""
    with clients_lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os._exit(0)


def main(folder: str, listener_fd: str, clients_lock: str) -> None:
    logging.basicConfig(format="[{asctime}] {levelname} {message}", style="{")
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the client that started us
    threading.Thread(target=_exit_when_unused, args=[Path(clients_lock)], daemon=True).start()
    models = LocalModels(Path(folder), Path(clients_lock).with_suffix(".failed"))
    queue = CallQueue()
    listener = socket.socket(fileno=int(listener_fd))
    threading.Thread(target=_accept, args=(listener, models, queue), daemon=True).start()
    with suppress(ModelsUnavailable):  # each caller will be told
        _run(models, "vector", [""])
        _run(models, "states", ["", ""])
    while True:
        if not queue.run_next():
            queue.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
