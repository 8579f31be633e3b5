"""Gunicorn's threaded worker, changed to use as few different threads as it can.

Each thread has its own database connection, with its own compiled statements and cached pages.
SQLite empties that cache whenever another connection has written.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

_Task = tuple[Future[Any], Callable[[], Any]]


class LifoThreadPool(Executor):
    """Gives a task to the thread that was busy last. `ThreadPoolExecutor` takes them in turn."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._idle = [ThreadPoolExecutor(1) for _ in range(size)]  # each starts on first use
        self._backlog: deque[_Task] = deque()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        task = (future, partial(function, *args, **kwargs))
        with self._lock:
            if self._idle:
                thread = self._idle.pop()
                thread.submit(self._work, thread, task)
            else:
                self._backlog.append(task)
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
                task = self._backlog.popleft() if self._backlog else None
                if task is None:
                    self._idle.append(thread)
            report()


class WebWorker(ThreadWorker):  # type: ignore[misc]
    def get_thread_pool(self) -> LifoThreadPool:
        return LifoThreadPool(self.cfg.threads)
