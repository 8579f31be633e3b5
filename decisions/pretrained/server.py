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
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from decisions.pretrained.errors import ModelsUnavailable
from decisions.pretrained.loaded import LocalModels
from decisions.pretrained.scheduling import Call, CallQueue

# A call takes well under a second, and opening the models a few. Past this, the runtime has hung.
LONGEST_CALL_SECONDS = 120
_log = logging.getLogger(__name__)


def _run(models: LocalModels, operation: str, texts: list[str]) -> NDArray[Any]:
    faulthandler.dump_traceback_later(LONGEST_CALL_SECONDS, exit=True)
    try:
        # These two keep their answers, which then serve every web worker.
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
