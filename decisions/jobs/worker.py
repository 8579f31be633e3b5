"""Takes tasks from the queue, and runs each in a thread.

It stands in for the `db_worker` of django-tasks-db, which runs one task at a time, takes SQLite's
write lock at every look, and exits when the database is away. Threads share one copy of the models.
"""

import logging
import threading
import time
from collections import Counter

from django.db import Error, connection
from django.db.models import Q
from django_tasks_db.models import DBTaskResult

from decisions.jobs import running
from decisions.jobs.heartbeats import Presence, living_workers
from decisions.jobs.registry import GENERAL_LANE, LANES, Lane, Schedule
from decisions.jobs.running import run_task, stopping

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_BETWEEN_RECOVERIES = 1
_SECONDS_BETWEEN_ATTEMPTS = 1
_log = logging.getLogger(__name__)


def _lane_of(queue: str) -> Lane:
    return next(lane for lane in LANES if queue.endswith(lane.suffix))


def _queues_in(lane: Lane) -> Q:
    if lane == GENERAL_LANE:
        return ~Q(queue_name__contains="/")
    return Q(queue_name__endswith=lane.suffix)


def _must_wait(busy: list[str]) -> Q:
    """Tasks whose lane or queue is full. `busy` names the queue of each job under way."""
    full = [q for q, jobs in Counter(busy).items() if jobs >= _lane_of(q).threads_per_project]
    waiting = Q(queue_name__in=full)
    for lane, jobs in Counter(map(_lane_of, busy)).items():
        if jobs >= lane.threads:
            waiting |= _queues_in(lane)
    return waiting


class Worker:
    def __init__(self, presence: Presence) -> None:
        self._presence, self._schedule = presence, Schedule()
        self._threads: dict[DBTaskResult, threading.Thread] = {}
        self._job_ended = threading.Event()
        self._next_recovery = 0.0

    def run(self) -> None:
        """Returns once `stopping` is set and the jobs under way have stopped."""
        in_trouble = False
        while not stopping.is_set():
            try:
                self._look()
            except Error as cause:
                if not in_trouble:
                    _log.warning("The worker is waiting for the database: %s", cause)
                in_trouble = True
                connection.close()
                stopping.wait(_SECONDS_BETWEEN_ATTEMPTS)
            else:
                in_trouble = False
                self._job_ended.wait(_SECONDS_BETWEEN_LOOKS)
                self._job_ended.clear()
        for thread in list(self._threads.values()):
            thread.join()
        connection.close()

    def _look(self) -> None:
        if time.monotonic() >= self._next_recovery:
            self._recover()
            self._next_recovery = time.monotonic() + _SECONDS_BETWEEN_RECOVERIES
        while not stopping.is_set() and (task := self._claim()):
            self._threads[task] = thread = threading.Thread(target=self._run, args=[task])
            thread.start()
        self._schedule.run_due()

    def _claim(self) -> DBTaskResult | None:
        under_way = list(self._threads)
        waiting = _must_wait([task.queue_name for task in under_way])
        # One of ours is back on the queue if we were taken for dead, and its thread must end first.
        ready = DBTaskResult.objects.ready().exclude(pk__in=[task.pk for task in under_way])
        if any(len(task.worker_ids) == running.MOST_ATTEMPTS for task in under_way):
            # Last attempts take turns, so that a job that kills its worker fails alone.
            ready = ready.filter(**{f"worker_ids__{running.MOST_ATTEMPTS - 2}__isnull": True})
        return running.claim(ready.exclude(waiting), self._presence.name)

    def _recover(self) -> None:
        name, others = self._presence.name, self._presence.can_judge_others
        if name not in living_workers():  # a restore, for one, makes the table afresh
            self._presence.announce()
        under_way = [task.pk for task in list(self._threads)]
        for task in running.abandoned(name, under_way=under_way, others=others):
            running.put_back(task)
            _log.warning("Job %s was interrupted.", running.job_id(task))

    def _run(self, task: DBTaskResult) -> None:
        try:
            run_task(task)
        except Error as cause:  # `_recover` puts it back once the database answers
            _log.warning("Job %s lost the database: %s", running.job_id(task), cause)
        finally:
            connection.close()
            del self._threads[task]
            self._job_ended.set()
