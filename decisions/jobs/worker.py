"""The worker's loop: claims jobs from the queue, and runs each in a thread."""

import logging
import threading
import time
from collections import Counter

from django.db import Error, connection
from django.db.models import Q

from decisions.jobs import running
from decisions.jobs.heartbeats import Presence, living_workers
from decisions.jobs.registry import GENERAL_LANE, Lane, Schedule, job_kinds
from decisions.jobs.running import run_claimed, stopping
from decisions.models import Job

_POLL_SECONDS = 0.2
_SECONDS_BETWEEN_RECOVERIES = 1
_SECONDS_BETWEEN_ATTEMPTS = 1
_log = logging.getLogger(__name__)


def _lane_of(job: Job) -> Lane:
    return job_kinds()[job.kind].lane if job.kind in job_kinds() else GENERAL_LANE


def _in_lane(lane: Lane) -> Q:
    return Q(kind__in=[name for name, kind in job_kinds().items() if kind.lane == lane])


def _over_limit(under_way: list[Job]) -> Q:
    """Matches jobs whose lane is full, or whose project has used its share of that lane."""
    blocked = Q(pk__in=[])
    for lane, count in Counter(map(_lane_of, under_way)).items():
        if count >= lane.threads:
            blocked |= _in_lane(lane)
    shares = Counter((_lane_of(job), job.project_id) for job in under_way)
    for (lane, project_id), count in shares.items():
        if count >= lane.threads_per_project:
            blocked |= _in_lane(lane) & Q(project=project_id)
    return blocked


class Worker:
    def __init__(self, presence: Presence) -> None:
        self._presence, self._schedule = presence, Schedule()
        self._threads: dict[Job, threading.Thread] = {}
        self._job_ended = threading.Event()
        self._next_recovery = 0.0

    def run(self) -> None:
        """Returns once `stopping` is set and the jobs under way have stopped."""
        in_outage = False
        while not stopping.is_set():
            try:
                self._poll()
            except Error as cause:
                if not in_outage:
                    _log.warning("The worker is waiting for the database: %s", cause)
                in_outage = True
                connection.close()
                stopping.wait(_SECONDS_BETWEEN_ATTEMPTS)
            else:
                in_outage = False
                self._job_ended.wait(_POLL_SECONDS)
                self._job_ended.clear()
        for thread in list(self._threads.values()):
            thread.join()
        connection.close()

    def _poll(self) -> None:
        if time.monotonic() >= self._next_recovery:
            self._recover()
            self._next_recovery = time.monotonic() + _SECONDS_BETWEEN_RECOVERIES
        while not stopping.is_set() and (job := self._claim()):
            self._threads[job] = thread = threading.Thread(target=self._run, args=[job])
            thread.start()
        self._schedule.run_due()

    def _claim(self) -> Job | None:
        under_way = list(self._threads)
        # If this worker was presumed dead, its jobs were requeued. Their threads must end first.
        due = running.due_jobs().exclude(pk__in=[job.pk for job in under_way])
        if any(job.attempts == running.MOST_ATTEMPTS for job in under_way):
            # Last attempts run one at a time, so that a job that kills its worker fails alone.
            due = due.filter(attempts__lt=running.MOST_ATTEMPTS - 1)
        return running.claim(due.exclude(_over_limit(under_way)), self._presence.name)

    def _recover(self) -> None:
        name, others = self._presence.name, self._presence.can_detect_dead_workers
        if name not in living_workers():  # a restore may have recreated the table
            self._presence.announce()
        under_way = [job.pk for job in list(self._threads)]
        for job in running.abandoned(name, under_way=under_way, others=others):
            running.requeue(job)
            _log.warning("Job %s was interrupted.", job.id)

    def _run(self, job: Job) -> None:
        try:
            run_claimed(job)
        except Error as cause:  # `_recover` requeues it once the database is back
            _log.warning("Job %s lost the database: %s", job.id, cause)
        finally:
            connection.close()
            del self._threads[job]
            self._job_ended.set()
