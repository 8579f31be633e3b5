"""The pages under Tuning: the trend, the history, sensitivity and the backtest."""

from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from conflicts.engine.setup import Setup
from conflicts.kinds import KINDS
from conflicts.methods import LANGUAGE_MODEL, method_for
from conflicts.models import Conflict, SettingsVersion
from conflicts.plan.plan import has_plan
from conflicts.tuning.history import changed_domain, check_settings, tunes_the_check, values_before
from conflicts.tuning.metrics import (
    ENOUGH_VERDICTS,
    LATEST_VERSIONS,
    VERDICTS_FOR_A_CHART,
    Metrics,
    Rate,
    RatesBySettings,
    weekly_chart,
)
from conflicts.tuning.replay import MAX_REPLAYED_DECISIONS
from conflicts.tuning.results import SENSITIVITY_LABELS, Data, draft_setup
from conflicts.tuning.settings import (
    DomainChange,
    Domains,
    ProjectChange,
    RevertPlan,
    change_domain,
    change_project,
    plan_revert,
    stored_values,
)
from conflicts.tuning.tasks import (
    BACKTEST,
    PREVIEW,
    SENSITIVITY,
    ReplayKind,
    cost_of,
    fell_back,
)
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, validated
from decisions.ledger.payloads import text
from decisions.ml import language_model
from decisions.ml.catalogue import has_runtime
from decisions.ml.language_model import calls_left_today
from decisions.ml.status import models_being_installed, models_fault, models_installed
from decisions.models import Job, JobStatus, Project
from decisions.web.forms import filter_menu
from decisions.web.guards import project_page

METHODS = {
    "language_model": "Language model: sends text out",
    "meaning": "Meaning: also read other wordings",
    "ranked": "Ranked: warn when a rule finds a reason",
    "keyword": "Keyword: warn on any shared word",
}


def _method_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


_WORDS_SHOWN = 10
_METHODS = [(name, _method_label(name)) for name in dict.fromkeys([*METHODS, LANGUAGE_MODEL])]
_SENSITIVITIES = [(name, name.title()) for name in ("low", "normal", "high")]

_SENSITIVITY_PAGE = "sensitivity"


def named_job(request: HttpRequest, access: Access, kind: ReplayKind, page: str) -> Job | None:
    """The job named in the URL. Pages use its id, as the ledger may have changed since."""
    try:
        id = UUID(request.GET.get("job", ""))
    except ValueError:
        return None
    return access.project.jobs.filter(pk=id, kind=kind.name, arguments__asked__page=page).first()


def replay_context(
    request: HttpRequest, access: Access, kind: ReplayKind, asked: Data
) -> dict[str, Any]:
    """For `tuning/replay.html`. A job that failed or was cancelled starts again only on request."""
    project, posted = access.project, request.method == "POST"
    job = named = None if posted else named_job(request, access, kind, asked["page"])
    if named is None or "again" in request.GET:
        if result := kind.at_once(project, asked):
            return {"result": result}
        job = kind.latest(project, asked)
        may_retry = job and (job.status == JobStatus.FAILED or fell_back(job))
        if job is None or (may_retry and (posted or job == named)):
            try:
                job = kind.start(project, asked, access.user)
            except OperationalError:  # the rest of the page needs no write, so it still shows
                return {"busy": True}
    assert job is not None
    cost = cost_of(job)
    is_estimate = cost and "max_calls" not in job.arguments
    return {
        "job": job,
        "cost": cost and cost | {"left_today": calls_left_today(project)},
        "can_retry": project.check_method != language_model.METHOD
        or language_model.can_be_called(project),
        "result": None if is_estimate else job.result,
        "outdated": job.result and kind.is_outdated(project, job),
    }


@project_page(Level.ADMIN, methods=("POST",))
def approve_replay(request: HttpRequest, access: Access, job_id: UUID) -> HttpResponse:
    """Runs a replay again, allowing it the calls that its page has shown."""
    project, kinds = access.project, {kind.name: kind for kind in (BACKTEST, PREVIEW, SENSITIVITY)}
    jobs = project.jobs.filter(kind__in=kinds, arguments__asked__has_key="page")
    job = get_object_or_404(jobs, pk=job_id)
    kind, asked = kinds[job.kind], job.arguments["asked"]
    if (cost := cost_of(job)) and not kind.is_outdated(project, job):
        job = kind.start(project, asked, access.user, cost["calls"])
    return redirect(reverse(asked["page"], args=[project.slug], query={"job": str(job.id)}))


def method_context(project: Project) -> dict[str, Any]:
    """What pages need to describe the check's method, and to offer `meaning`."""
    installed, fault = models_installed(), models_fault()
    return {
        "models_installed": installed,
        "models_fault": fault,
        "lacks_runtime": not installed and not has_runtime(),
        "models_being_installed": (not installed or bool(fault)) and models_being_installed(),
        "falls_back": method_for(project).name != project.check_method,
        "asks_language_model": language_model.is_chosen(project),
        "offers_meaning": installed and not fault and project.check_method == "ranked",
    }


@project_page(Level.ADMIN)
def trend_page(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    scope = {name: request.GET.get(name, "") for name in ("domain", "method")}
    scope["origin"] = request.GET.get("origin") or "check"
    metrics = Metrics(project, **scope)
    hidden = ["person"] if has_plan(project) or scope["origin"] == "plan" else ["person", "plan"]
    choices = {
        "origin": [choice for choice in Conflict.Origin.choices if choice[0] not in hidden],
        "domain": [(name, name) for name in metrics.domains.names],
        "method": _METHODS,
    }
    context = {
        "metrics": metrics,
        "menus": [filter_menu(name, options, scope[name]) for name, options in choices.items()],
        "chart": weekly_chart(metrics) if metrics.total.judged >= VERDICTS_FOR_A_CHART else None,
        "chart_from": VERDICTS_FOR_A_CHART,
        "tables": {
            "Domain": [(name or "No domain", rate) for name, rate in metrics.by("domain").items()],
            "Kind": [(KINDS[name].name, rate) for name, rate in metrics.by("kind").items()],
            "Word": list(metrics.by_word().items())[:_WORDS_SHOWN],
            "Method": [
                (_method_label(name), rate) for name, rate in metrics.by("method").items() if name
            ],
        },
    }
    return render(request, "tuning/trend.html", context)


class Change(NamedTuple):
    """A row of the history. Its rates are those of `domain`, or else of the whole project."""

    version: SettingsVersion
    undoing: RevertPlan
    domain: str
    rates: tuple[Rate, Rate] | None  # before and after, unless the check reads nothing of it


def latest_changes(
    project: Project, rates: RatesBySettings, count: int, *, tuning_only: bool = False
) -> list[Change]:
    versions = [
        v for v in rates.latest_versions if not tuning_only or tunes_the_check(v.differences)
    ]
    changes = []
    for version in versions[:count]:
        domain = changed_domain(version)
        before, after = Setup(values_before(version)), Setup(version.values)
        matters = any(
            check_settings(before, name) != check_settings(after, name)
            for name, *_ in version.differences
        )
        compared = (rates.under(before, domain), rates.under(after, domain)) if matters else None
        changes.append(Change(version, plan_revert(project, version), domain, compared))
    return changes


@project_page(Level.ADMIN)
def history_page(request: HttpRequest, access: Access) -> HttpResponse:
    changes = latest_changes(access.project, RatesBySettings(access.project), LATEST_VERSIONS)
    return render(request, "tuning/history.html", {"changes": changes, "most": LATEST_VERSIONS})


@project_page(Level.ADMIN)
def backtest_page(request: HttpRequest, access: Access) -> HttpResponse:
    chosen = {
        name: request.GET[name] for name in ("check_method", "sensitivity") if request.GET.get(name)
    }
    tried = validated(ProjectChange, chosen).model_dump(exclude_unset=True)
    job = named_job(request, access, BACKTEST, "backtest")
    asked = job.arguments["asked"] if job else {"page": "backtest", "settings": tried}
    setup = draft_setup(access.project, asked)
    context = replay_context(request, access, BACKTEST, asked) | {
        "notice": method_for(access.project, setup.check_method).notice,
        "latest": MAX_REPLAYED_DECISIONS,
        "menus": [
            filter_menu("check_method", _METHODS, setup.check_method)._replace(label="Method"),
            filter_menu("sensitivity", _SENSITIVITIES, setup.sensitivity),
        ],
    }
    return render(request, "tuning/backtest.html", context)


@project_page(Level.ADMIN, methods=("GET", "POST"))
def sensitivity_page(request: HttpRequest, access: Access) -> HttpResponse:
    project, domains = access.project, Domains(access.project)
    domain = domains.name_of(text(request.GET.get("domain")).strip())
    asked: dict[str, Any]
    if request.method == "POST":
        draft = _chosen(request, domain)
        if "preview" not in request.POST:
            return _save(request, access, domain, draft)
        kind, asked = PREVIEW, {"page": _SENSITIVITY_PAGE, "domain": domain, "lists": draft}
    elif job := named_job(request, access, PREVIEW, _SENSITIVITY_PAGE):
        kind, asked = PREVIEW, job.arguments["asked"]
    else:
        job = named_job(request, access, SENSITIVITY, _SENSITIVITY_PAGE)
        kind = SENSITIVITY
        asked = job.arguments["asked"] if job else {"page": _SENSITIVITY_PAGE, "domain": domain}
    domain = asked["domain"]
    own = stored_values(project, domain)["sensitivity"]
    follow = {"": f"The same as the project (now {project.sensitivity})"} if domain else {}
    context = {
        "domain": domain,
        "domains": [(name, stored_values(project, name)["sensitivity"]) for name in domains.names],
        "choices": follow | SENSITIVITY_LABELS,
        "chosen": asked.get("lists", {}).get("sensitivity", own) or "",
        "in_effect": own or project.sensitivity,
        "previewing": kind is PREVIEW,
        "enough": ENOUGH_VERDICTS,
    }
    context |= replay_context(request, access, kind, asked)
    return render(request, "tuning/sensitivity.html", context)


def _chosen(request: HttpRequest, domain: str) -> dict[str, Any]:
    level = request.POST.get("sensitivity")
    if level not in SENSITIVITY_LABELS and not (domain and level == ""):
        raise BadInput("Choose a sensitivity: low, normal or high.")
    return {"sensitivity": level or None}


def _save(request: HttpRequest, access: Access, domain: str, draft: dict[str, Any]) -> HttpResponse:
    if domain:
        change_domain(access.project, domain, DomainChange(**draft), user=access.user)
    else:
        change_project(access.project, ProjectChange(**draft), user=access.user)
    messages.success(request, "Saved. The check uses this sensitivity at once.")
    query = {"domain": domain} if domain else None
    return redirect(reverse(_SENSITIVITY_PAGE, args=[access.project.slug], query=query))
