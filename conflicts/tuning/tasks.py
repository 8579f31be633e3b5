"""Runs previews, backtests and other replays as jobs, and caches their results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse

from conflicts.methods import (
    LANGUAGE_MODEL,
    fallback_notice,
    method_for,
    wants_language_model,
    with_fallback,
)
from conflicts.models import Conflict, Judgment
from conflicts.tuning import results
from conflicts.tuning.budget import ReplayBudget, spending
from conflicts.tuning.replay import CountProgress, unwatched
from conflicts.tuning.results import SENSITIVITY_LABELS, Data, sensitivity_result
from conflicts.tuning.settings import spellings_of
from conflicts.tuning.suggestions import (
    MIN_FALSE_ALARMS,
    latest_false_alarms,
    suggestions_result,
)
from decisions.accounts.access import Level
from decisions.jobs.queue import latest_job, start_job, wait_for
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.chain import head_of
from decisions.ml.language_model import endpoint, is_chosen
from decisions.ml.status import models_installed
from decisions.models import Job, Project, Record
from decisions.models.jobs import UNFINISHED
from decisions.queries import prepared

# Up to this many checks by rule are quicker in the request than as a job.
MOST_CHECKS_AT_ONCE = 50
NOT_CHOSEN = (
    "Nothing is sent to the language model until this project has chosen it in its settings, "
    "so this shows the local check."
)
_SLOW_METHODS = {"meaning", LANGUAGE_MODEL}


def fell_back(job: Job) -> bool:
    """Whether a simpler method stood in for the one that was asked for."""
    return "notice" in (job.result or {})


def cost_of(job: Job) -> Data | None:
    """The calls and tokens that its replay still needs from the language model."""
    return (job.result or {}).get("cost")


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
    asks_language_model: bool = True  # if not, the local check stands in for it

    def run(self, job: RunningJob) -> Data:
        def progress(done: int, total: int) -> None:
            job.report(100 * done / total, self.detail.format(done=done + 1, total=total))

        asked = job.arguments["asked"]
        budget = None
        if self.asks_language_model and is_chosen(job.project):
            budget = ReplayBudget(job.project, job.arguments.get("max_calls", 0))
        with spending(budget):
            result = self._result(job.project, asked, progress)
        result |= budget.shortfall() if budget else {}
        if page := asked.get("page"):
            result["url"] = reverse(page, args=[job.project.slug], query={"job": str(job.id)})
        return result

    def at_once(self, project: Project, asked: Data) -> Data | None:
        return self._result(project, asked, unwatched) if self.is_small(project, asked) else None

    def _result(self, project: Project, asked: Data, progress: CountProgress) -> Data:
        def work() -> Data:
            notice = fallback_notice()
            return self.work(project, asked, progress) | ({"notice": notice} if notice else {})

        result = with_fallback(work)
        tried = asked.get("settings", {}).get("check_method")
        is_wanted = self.asks_language_model and wants_language_model(project, tried)
        if is_wanted and not is_chosen(project):
            result["notice"] = NOT_CHOSEN
        return result

    def start(self, project: Project, asked: Data, user: User | None, max_calls: int = 0) -> Job:
        """It makes at most `max_calls` new calls to the language model."""
        arguments = self._arguments(project, asked, max_calls)
        last = latest_job(project, self.name, arguments)
        reuse = not (last and fell_back(last))
        return start_job(project, self.name, arguments, user=user, reuse=reuse)

    def awaited(self, project: Project, asked: Data, user: User | None, max_calls: int = 0) -> Data:
        if result := self.at_once(project, asked):
            return result
        return dict(wait_for(self.start(project, asked, user, max_calls)).result or {})

    def latest(self, project: Project, asked: Data) -> Job | None:
        """The job for the project as it stands, however it ended, or else one still under way.

        Without the second, each visit to a busy project would add a job to the queue.
        """
        if job := latest_job(project, self.name, self._arguments(project, asked)):
            return self._approved_after(project, job) or job
        jobs = project.jobs.filter(kind=self.name, status__in=UNFINISHED, cancelled=False)
        same_settings = jobs.filter(arguments__state__revision=project.revision)
        return next((job for job in same_settings if job.arguments["asked"] == asked), None)

    def _approved_after(self, project: Project, estimate: Job) -> Job | None:
        """The latest run of the same replay that an admin has approved since this estimate."""
        if not cost_of(estimate):
            return None
        later = project.jobs.filter(kind=self.name, created_at__gt=estimate.created_at)
        asked = estimate.arguments["asked"]
        approved = later.filter(arguments__has_key="max_calls")
        return next((job for job in approved if job.arguments["asked"] == asked), None)

    def is_outdated(self, project: Project, job: Job) -> bool:
        return bool(job.arguments["state"] != self._state(project))

    def _arguments(self, project: Project, asked: Data, max_calls: int = 0) -> Data:
        arguments = {"asked": asked, "state": self._state(project)}
        return arguments | ({"max_calls": max_calls} if max_calls else {})

    def _state(self, project: Project) -> Data:
        state = {
            "head": head_of(project).hash,
            "revision": project.revision,
            "epoch": project.epoch,
        }
        if self.reads_verdicts:
            state["verdict"] = next(iter(_last_judgment(project)), None)
        if models_installed():  # an entry that waits for its vector is found by its wording alone
            state["vectors"] = project.vectors.count()
        if is_chosen(project) and (site := endpoint()):
            state["language_model"] = [site.host, site.model]
        return state


@prepared
def _last_judgment(project: Project) -> QuerySet[Judgment, int]:
    judgments = Judgment.objects.filter(conflict__project=project)
    return judgments.order_by("-pk").values_list("pk", flat=True)[:1]


def _few(rows: QuerySet[Conflict] | QuerySet[Record], *methods: str) -> bool:
    count = rows[: MOST_CHECKS_AT_ONCE + 1].count()
    return count == 0 or (count <= MOST_CHECKS_AT_ONCE and _SLOW_METHODS.isdisjoint(methods))


def _method(project: Project, wanted: str | None = None) -> str:
    if is_chosen(project) and wants_language_model(project, wanted):
        return LANGUAGE_MODEL
    return method_for(project, wanted).name


def _tried_method(project: Project, asked: results.Data) -> str:
    return _method(project, asked.get("settings", {}).get("check_method"))


def _few_decisions(project: Project, asked: results.Data) -> bool:
    return _few(project.records.filter(type="decision"), _tried_method(project, asked))


def _few_verdicts(project: Project, asked: results.Data) -> bool:
    judged = project.conflicts.judged().filter(origin=Conflict.Origin.CHECK)
    return _few(judged, _method(project), _tried_method(project, asked))


def _is_small_preview(project: Project, asked: results.Data) -> bool:
    """It checks only so many recent proposals, which is quick unless a model reads them."""
    is_slow = _SLOW_METHODS & {_method(project), _tried_method(project, asked)}
    return _few_verdicts(project, asked) and not (is_slow and project.records.exists())


def _few_at_each_level(project: Project, asked: results.Data) -> bool:
    judged = project.conflicts.judged().filter(origin=Conflict.Origin.CHECK)
    if asked["domain"]:
        judged = judged.filter(domain__in=spellings_of(project, asked["domain"]))
    count = judged.count()
    by_rules = _method(project) not in _SLOW_METHODS
    return count == 0 or (by_rules and count * len(SENSITIVITY_LABELS) <= MOST_CHECKS_AT_ONCE)


EXISTING = ReplayKind(
    "existing_conflicts",
    results.existing_result,
    _few_decisions,
    "Checking decision {done:,} of {total:,}.",
    reads_verdicts=False,
    asks_language_model=False,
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
    "Checking {done:,} of {total:,}.",
    reads_verdicts=True,
)
SUGGESTIONS = ReplayKind(
    "suggestions",
    suggestions_result,
    lambda project, asked: len(latest_false_alarms(project)) < MIN_FALSE_ALARMS,
    "Finding out which words would help: step {done} of {total}.",
    reads_verdicts=True,
    asks_language_model=False,
)
SENSITIVITY = ReplayKind(
    "sensitivity",
    sensitivity_result,
    _few_at_each_level,
    "Checking warning {done:,} of {total:,}.",
    reads_verdicts=True,
)

_tuning_job = partial(job_kind, level=Level.ADMIN, transient=True)
_tuning_job(SENSITIVITY.name, title="Comparison of sensitivities")(SENSITIVITY.run)
job_kind(EXISTING.name, title="Conflicts already in the log", level=Level.VIEW)(EXISTING.run)
_tuning_job(BACKTEST.name, title="Trial on past decisions")(BACKTEST.run)
_tuning_job(PREVIEW.name, title="Preview of a change of settings")(PREVIEW.run)
_tuning_job(SUGGESTIONS.name, title="Suggested stopwords")(SUGGESTIONS.run)
