"""Calls to the node's model server, and how long each may wait.

Whichever process finds no server starts one. The server exits when its last client has.
"""

import fcntl
import hashlib
import json
import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from decisions.errors import ModelsUnavailable
from decisions.ml import catalogue
from decisions.ml.loaded import Models
from decisions.ml.server import BUSY

# Per web process. A check that waits holds a thread, and pages need the rest.
MOST_THREADS_WAITING = 4
_PROTOCOL = 2  # raise it when the messages change, so that two releases never share a server
_STOPPED = "the models stopped unexpectedly."
_JOB_SECONDS = 180
_SECONDS_BETWEEN_TRIES = 0.05
_LONGEST_SOCKET_PATH = 100  # bytes: the limit is 104 on macOS and 108 on Linux
_log = logging.getLogger(__name__)


@dataclass
class _WaitingRequest:
    seconds: float
    refusal: str = ""


@dataclass
class _Check:
    began: float = field(default_factory=time.monotonic)
    calls: int = 0


_person: ContextVar[_WaitingRequest | None] = ContextVar("person", default=None)
_check: ContextVar[_Check | None] = ContextVar("check", default=None)


@contextmanager
def person_waiting(seconds: float | None) -> Iterator[None]:
    """Gives calls inside priority over those of jobs, with a timeout of `seconds` per check.

    After one failure, the remaining calls fail at once. With None, calls count as a job's again.
    """
    token = _person.set(None if seconds is None else _WaitingRequest(seconds))
    try:
        yield
    finally:
        _person.reset(token)


@contextmanager
def one_check() -> Iterator[None]:
    """Calls inside share one deadline and one place in the queue. Outside, each has its own."""
    token = _check.set(_Check())
    try:
        yield
    finally:
        _check.reset(token)


class SharedModels(Models):
    """The models of `folder`, in a server whose socket, locks and log are in `run_folder`."""

    def __init__(self, folder: Path, run_folder: Path) -> None:
        super().__init__()
        self._folder = folder.absolute()
        served = os.fsencode(f"{_PROTOCOL} {catalogue.prepared_in(folder.resolve())}")
        name = hashlib.sha256(served).hexdigest()[:8]
        self._socket = run_folder.absolute() / f"{name}.socket"
        self._log_file = run_folder / "log"
        self._waiter_slots = threading.BoundedSemaphore(MOST_THREADS_WAITING)
        self._starting = threading.Lock()
        self._clients_lock: IO[str] | None = None
        self.process: subprocess.Popen[bytes] | None = None  # the latest that we started

    @property
    def failed_to_open(self) -> bool:
        with suppress(OSError):  # the folder may be another user's
            return self._socket.with_suffix(".failed").exists()
        return False

    def run(self, operation: str, texts: Sequence[str]) -> NDArray[Any]:
        request = {"operation": operation, "texts": list(texts), "check": None}
        if person := _person.get():
            return self._run_for(person, request)
        with suppress(ConnectionError):  # a job retries once if the server dies
            return self._call(request, _JOB_SECONDS)
        try:
            return self._call(request, _JOB_SECONDS)
        except ConnectionError as error:
            raise ModelsUnavailable(_STOPPED) from error

    def _run_for(self, person: _WaitingRequest, request: dict[str, Any]) -> NDArray[Any]:
        check = _check.get() or _Check()
        if is_first := not check.calls:
            check.began = time.monotonic()
        check.calls += 1
        # A check that began late would not finish, and would make the next one late too.
        allowed = person.seconds / 2 if is_first else person.seconds
        left = check.began + allowed - time.monotonic()
        request["check"] = {"began": check.began, "is_first": is_first, "seconds_left": left}
        try:
            if person.refusal or left <= 0:
                raise ModelsUnavailable(person.refusal or BUSY)
            with self._waiter_slot(is_first):
                return self._call(request, left)
        except ConnectionError as error:
            person.refusal = _STOPPED
            raise ModelsUnavailable(_STOPPED) from error
        except ModelsUnavailable as refusal:
            person.refusal = str(refusal)
            raise

    @contextmanager
    def _waiter_slot(self, is_first: bool) -> Iterator[None]:
        """Only a new check is refused, so that no work is thrown away."""
        has_slot = self._waiter_slots.acquire(blocking=False)
        if is_first and not has_slot:
            raise ModelsUnavailable(BUSY)
        try:
            yield
        finally:
            if has_slot:
                self._waiter_slots.release()

    def _call(self, request: dict[str, Any], seconds: float) -> NDArray[Any]:
        """Raises ConnectionError if the server dies before it has replied."""
        deadline = time.monotonic() + seconds
        try:
            with self._connect(deadline) as connection, connection.makefile("rb") as incoming:
                connection.sendall(json.dumps(request).encode() + b"\n")
                header, body = json.loads(incoming.readline()), incoming.read()
            if "refusal" in header:
                raise ModelsUnavailable(header["refusal"])
            return np.frombuffer(body, header["dtype"]).reshape(header["shape"])
        except (TimeoutError, BlockingIOError) as error:  # the latter: its backlog is full
            raise ModelsUnavailable(BUSY) from error
        except (ConnectionError, ValueError) as error:  # the latter: its reply was cut short
            _log.warning("The model server ended during a call. Its log is %s.", self._log_file)
            raise ConnectionError from error
        except OSError as error:
            _log.error("The model server could not be started or reached: %s", error)
            raise ModelsUnavailable("the models could not be started.") from error

    def _connect(self, deadline: float) -> socket.socket:
        self._register()
        while (left := deadline - time.monotonic()) > 0:
            connection = socket.socket(socket.AF_UNIX)
            connection.settimeout(left)
            try:
                with _short_path(self._socket) as address:
                    connection.connect(address)
                return connection
            except OSError as error:
                connection.close()
                if not isinstance(error, FileNotFoundError | ConnectionRefusedError):
                    raise
            if not self.start():  # another process is starting one, or the last is still exiting
                time.sleep(_SECONDS_BETWEEN_TRIES)
        raise TimeoutError

    def _register(self) -> None:
        """Keeps the server from exiting for as long as this process, or a fork of it, lives."""
        with self._starting:
            if self._clients_lock is None:
                self._socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                file = self._socket.with_suffix(".clients").open("a+")
                fcntl.flock(file, fcntl.LOCK_SH)
                self._clients_lock = file

    def start(self) -> bool:
        """False if a server is running already. Calls may be sent at once, and wait for it."""
        self._register()
        self._socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._starting, self._socket.with_suffix(".server").open("a") as server_lock:
            if self.process:
                self.process.poll()  # reaps it if it has ended
            try:
                fcntl.flock(server_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            self._socket.unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener, self._log_file.open("a") as log:
                with _short_path(self._socket) as address:
                    listener.bind(address)
                listener.listen()
                arguments = (self._folder, listener.fileno(), self._socket.with_suffix(".clients"))
                self.process = subprocess.Popen(
                    [_python(), "-P", "-m", "decisions.ml.server", *map(str, arguments)],
                    env=os.environ | _server_environment(),
                    pass_fds=(listener.fileno(), server_lock.fileno()),  # it keeps both for life
                    # Not our own streams: it may outlive us, and would keep a pipe open.
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        return True


def _python() -> str:
    """Under uWSGI or mod_wsgi, `sys.executable` may be the web server."""
    is_python = Path(sys.executable).name.lower().startswith("python")
    return sys.executable if is_python else str(Path(sys.prefix, "bin", "python3"))


def _server_environment() -> dict[str, str]:
    # NumPy would start a thread for each of the machine's CPUs, whatever our share of them.
    return {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}


@contextmanager
def _short_path(path: Path) -> Iterator[str]:
    """A socket's address must be short, so a long one goes through a link to its folder."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as private:
        link = Path(private, "run")
        link.symlink_to(path.parent)
        yield str(link / path.name)


@cache
def shared_models(folder: Path, run_folder: Path) -> SharedModels:
    return SharedModels(folder, run_folder)
