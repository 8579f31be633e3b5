"""Runs previews, backtests and other replays as jobs, and caches their results."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet
from django.urls import reverse

from conflicts.methods import fallback_notice, method_for, with_fallback
from conflicts.models import Conflict, Judgment
from conflicts.tuning import results
from conflicts.tuning.metrics import Metrics
from conflicts.tuning.replay import CountProgress, unwatched
from conflicts.tuning.results import SENSITIVITY_LABELS, Data, sensitivity_result
from conflicts.tuning.settings import in_domain
from decisions.accounts.access import Level
from decisions.jobs.queue import latest_job, start_job, wait_for
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.chain import head_of
from decisions.ml.status import models_installed
from decisions.models import Job, Project, Record
from decisions.models.jobs import UNFINISHED

# Up to this many checks by rule are quicker in the request than as a job.
MOST_CHECKS_AT_ONCE = 50


def fell_back(job: Job) -> bool:
    """Whether its result was worked out by rules, because the models failed."""
    return "notice" in (job.result or {})


@dataclass(frozen=True)
class ReplayKind:
    """A replay that runs in the request if it is small, and otherwise as a job.

    A job's result is reused until the project changes. `asked` holds the request's parameters, and
    its `page` names the route that shows the result.
    """

    name: str
    work: Callable[[Project, Data, CountProgress], Data]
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

    def _result(self, project: Project, asked: Data, progress: CountProgress) -> Data:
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


def _few(rows: QuerySet[Conflict] | QuerySet[Record], *methods: str) -> bool:
    count = rows[: MOST_CHECKS_AT_ONCE + 1].count()
    return count == 0 or (count <= MOST_CHECKS_AT_ONCE and "meaning" not in methods)


def _tried_method(project: Project, asked: results.Data) -> str:
    return method_for(project, asked.get("settings", {}).get("check_method")).name


def _few_decisions(project: Project, asked: results.Data) -> bool:
    return _few(project.records.filter(type="decision"), _tried_method(project, asked))


def _few_verdicts(project: Project, asked: results.Data) -> bool:
    judged = project.conflicts.judged().filter(origin=Conflict.Origin.CHECK)
    return _few(judged, method_for(project).name, _tried_method(project, asked))


def _is_small_preview(project: Project, asked: results.Data) -> bool:
    """It checks only so many recent proposals, which is quick unless a model reads them."""
    by_meaning = "meaning" in (method_for(project).name, _tried_method(project, asked))
    return _few_verdicts(project, asked) and not (by_meaning and project.records.exists())


def _few_at_each_level(project: Project, asked: results.Data) -> bool:
    judged = project.conflicts.judged().filter(origin=Conflict.Origin.CHECK)
    count = (in_domain(judged, asked["domain"]) if asked["domain"] else judged).count()
    by_rules = method_for(project).name != "meaning"
    return count == 0 or (by_rules and count * len(SENSITIVITY_LABELS) <= MOST_CHECKS_AT_ONCE)


EXISTING = ReplayKind(
    "existing_conflicts",
    results.existing_result,
    _few_decisions,
    "Checking decision {done:,} of {total:,}.",
    reads_verdicts=False,
)
BACKTEST = ReplayKind(
    "backtest",
    results.backtest_result,
    _few_decisions,
    "Checking decision {done:,} of {total:,}.",
    reads_verdicts=False,
)
PREVIEW = ReplayKind(
    "tuning_preview",
    results.preview_result,
    _is_small_preview,
    "Replaying check {done:,} of {total:,}.",
    reads_verdicts=True,
)
SUGGESTIONS = ReplayKind(
    "suggestions",
    results.suggestions_result,
    lambda project, asked: not Metrics(project, domain=asked["domain"]).total.false_positives,
    "Trying word {done} of {total}.",
    reads_verdicts=True,
)
SENSITIVITY = ReplayKind(
    "sensitivity",
    sensitivity_result,
    _few_at_each_level,
    "Replaying warning {done:,} of {total:,}.",
    reads_verdicts=True,
)

job_kind(SENSITIVITY.name, title="Comparison of sensitivities", level=Level.ADMIN)(SENSITIVITY.run)
job_kind(EXISTING.name, title="Conflicts already in the log", level=Level.VIEW)(EXISTING.run)
job_kind(BACKTEST.name, title="Backtest", level=Level.ADMIN)(BACKTEST.run)
job_kind(PREVIEW.name, title="Preview of a change of settings", level=Level.ADMIN)(PREVIEW.run)
job_kind(SUGGESTIONS.name, title="Suggested stopwords", level=Level.ADMIN)(SUGGESTIONS.run)
