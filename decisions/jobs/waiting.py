"""For the routes that answer only when their job is done."""

import threading
import time

from decisions.errors import Refusal
from decisions.jobs.queue import has_worker
from decisions.jobs.running import run_job
from decisions.models import Job, JobStatus
from decisions.pretrained.client import person_waiting

# In each web worker. A waiter holds one of its threads, and pages need the rest.
MOST_WAITERS = 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_SECONDS_WITHOUT_WORKER = 30
_places = threading.BoundedSemaphore(MOST_WAITERS)


class TooManyWaiting(Refusal):
    status = 503


class NoWorker(Refusal):
    status = 503


class JobFailed(Refusal):
    def __init__(self, job: Job) -> None:
        super().__init__(job.detail)
        self.status = job.failure_status or 500


def wait_for(job: Job) -> Job:
    """The job, done. If it failed, this raises its reason."""
    if not job.is_finished:
        if not _places.acquire(blocking=False):
            raise TooManyWaiting("The site is busy with other long work. Try again in a moment.")
        try:
            _wait(job)
        finally:
            _places.release()
    if job.status == JobStatus.FAILED:
        raise JobFailed(job)
    return job


def _wait(job: Job) -> None:
    pause, attended_at = _FIRST_PAUSE, time.monotonic()
    while not job.is_finished:
        if attended := has_worker():
            attended_at = time.monotonic()
        if job.status == JobStatus.QUEUED and not attended:
            with person_waiting(None):  # still a job, though it runs in a request
                run_job(job.id)
        elif time.monotonic() - attended_at > _SECONDS_WITHOUT_WORKER:
            raise NoWorker("This work was interrupted, and no worker is running to take it up.")
        else:
            time.sleep(pause)
            pause = min(_LONGEST_PAUSE, pause * 1.5)
        job.refresh_from_db()
