"""Gunicorn's threaded worker, changed to use as few different threads as it can.

Each thread has its own database connection, with its own compiled statements and cached pages.
SQLite empties that cache whenever another connection has written.
"""

import select
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

_Task = tuple[Future[Any], Callable[[], Any]]

# How long a thread stays with a connection after a response.
_LINGER_MS = 2


class LifoThreadPool(Executor):
    """Gives a task to the thread that was busy last. `ThreadPoolExecutor` takes them in turn."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._idle = [ThreadPoolExecutor(1) for _ in range(size)]  # each starts on first use
        self.backlog: deque[_Task] = deque()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        task = (future, partial(function, *args, **kwargs))
        with self._lock:
            if self._idle:
                thread = self._idle.pop()
                thread.submit(self._work, thread, task)
            else:
                self.backlog.append(task)
        return future

    def _work(self, thread: ThreadPoolExecutor, task: _Task | None) -> None:
        while task:
            future, call = task
            try:
                report = partial(future.set_result, call())
            except BaseException as error:
                report = partial(future.set_exception, error)
            # Before the report, which may bring the next task at once.
            with self._lock:
                task = self.backlog.popleft() if self.backlog else None
                if task is None:
                    self._idle.append(thread)
            report()


class WebWorker(ThreadWorker):  # type: ignore[misc]
    def get_thread_pool(self) -> LifoThreadPool:
        return LifoThreadPool(self.cfg.threads)

    def handle(self, conn: Any) -> Any:
        """Also serves a request that follows at once, which spares two changes of thread."""
        while True:
            keep_alive = super().handle(conn)
            if keep_alive is not True or self.tpool.backlog or not _sends_more(conn):
                return keep_alive


def _sends_more(conn: Any) -> bool:
    poller = select.poll()
    poller.register(conn.sock, select.POLLIN)
    return bool(poller.poll(_LINGER_MS))
