"""Runs a replay as a job, unless it is small, and keeps its result until the project changes."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Max
from django.urls import reverse

from conflicts.methods import fallback_notice, with_fallback
from conflicts.models import Judgment
from conflicts.tuning.progress import Progress, unwatched
from conflicts.tuning.results import Data
from decisions.installed import models_installed
from decisions.jobs.queue import latest_job, start_job
from decisions.jobs.running import RunningJob
from decisions.jobs.waiting import wait_for
from decisions.ledger.chain import head_of
from decisions.models import Job, Project
from decisions.models.jobs import UNFINISHED


def fell_back(job: Job) -> bool:
    """Whether its result was worked out by rules, because the models failed."""
    return "notice" in (job.result or {})


@dataclass(frozen=True)
class ReplayKind:
    """`asked` is what varies from one request to the next. Its `page` names a route to show it."""

    name: str
    work: Callable[[Project, Data, Progress], Data]
    is_small: Callable[[Project, Data], bool]
    detail: str  # what is under way, given `done` and `total`
    reads_verdicts: bool

    def run(self, job: RunningJob) -> Data:
        def progress(done: int, total: int) -> None:
            job.report(100 * done / total, self.detail.format(done=done + 1, total=total))

        asked = job.arguments["asked"]
        result = self._result(job.project, asked, progress)
        if page := asked.get("page"):
            result["url"] = reverse(page, args=[job.project.slug], query={"job": str(job.id)})
        return result

    def at_once(self, project: Project, asked: Data) -> Data | None:
        return self._result(project, asked, unwatched) if self.is_small(project, asked) else None

    def _result(self, project: Project, asked: Data, progress: Progress) -> Data:
        def work() -> Data:
            notice = fallback_notice()
            return self.work(project, asked, progress) | ({"notice": notice} if notice else {})

        return with_fallback(work)

    def start(self, project: Project, asked: Data, user: User | None) -> Job:
        arguments = self._arguments(project, asked)
        last = latest_job(project, self.name, arguments)
        reuse = not (last and fell_back(last))
        return start_job(project, self.name, arguments, user=user, reuse=reuse)

    def awaited(self, project: Project, asked: Data, user: User | None) -> Data:
        if result := self.at_once(project, asked):
            return result
        return dict(wait_for(self.start(project, asked, user)).result or {})

    def latest(self, project: Project, asked: Data) -> Job | None:
        """The job for the project as it stands, however it ended, or else one still under way.

        Without the second, each visit to a busy project would add a job to the queue.
        """
        if job := latest_job(project, self.name, self._arguments(project, asked)):
            return job
        jobs = project.jobs.filter(kind=self.name, status__in=UNFINISHED, cancelled=False)
        same_settings = jobs.filter(arguments__state__revision=project.revision)
        return next((job for job in same_settings if job.arguments["asked"] == asked), None)

    def is_outdated(self, project: Project, job: Job) -> bool:
        return bool(job.arguments["state"] != self._state(project))

    def _arguments(self, project: Project, asked: Data) -> Data:
        return {"asked": asked, "state": self._state(project)}

    def _state(self, project: Project) -> Data:
        state = {
            "head": head_of(project).hash,
            "revision": project.revision,
            "epoch": project.epoch,
        }
        if self.reads_verdicts:
            state |= Judgment.objects.filter(conflict__project=project).aggregate(verdict=Max("pk"))
        if models_installed():  # an entry that waits for its vector is found by its wording alone
            state["vectors"] = project.vectors.count()
        return state
