"""The settings pages of a project and of the site."""

from functools import lru_cache
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import SafeString
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from conflicts.plan.plan import has_plan_entries
from conflicts.tuning.results import SENSITIVITY_LABELS
from conflicts.tuning.settings import (
    EditForm,
    ProjectChange,
    change_project,
    save_edit,
    stored_values,
    validated_changes,
)
from conflicts.tuning.tasks import PREVIEW
from conflicts.tuning.views import METHODS, method_context, named_job, replay_context
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import ModelsUnavailable, Stale
from decisions.jobs.queue import latest_job, start_job
from decisions.ml import connection, language_model
from decisions.ml.catalogue import has_runtime
from decisions.ml.install import NO_RUNTIME
from decisions.ml.language_model import endpoint, environment_endpoint
from decisions.ml.status import INSTALL_JOB, download_size, models_fault, models_installed
from decisions.models import Project
from decisions.notifications.mail.smtp import mail_trouble
from decisions.projects import time_zones
from decisions.search.current_state import days_per_decision
from decisions.text.languages import LANGUAGES
from decisions.web.guards import caller_from, project_page, signed_in


def _zone_choices() -> list[tuple[str, str]]:
    return [(zone, zone.replace("_", " ")) for zone in time_zones()]


class _ZoneSelect(forms.Select):
    """Its hundreds of options would take ten times as long to render as the rest of the page."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        return self._render(name, value, tuple(attrs.items()))

    def use_required_attribute(self, initial: Any) -> bool:
        return False  # it has no empty option

    @staticmethod
    @lru_cache(maxsize=16)
    def _render(name: str, value: str, attrs: tuple[tuple[str, Any], ...]) -> SafeString:
        return forms.Select(choices=_zone_choices()).render(name, value, dict(attrs))


class SettingsForm(EditForm):
    name = forms.CharField(max_length=limits.NAME_CHARS)
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=_zone_choices,
        widget=_ZoneSelect,
        help_text="For the dates of new decisions, and the times on pages.",
    )
    language = forms.ChoiceField(
        choices=[(code, name.title()) for code, name in LANGUAGES.items()],
        help_text="The language that your decisions are written in.",
    )
    public = forms.BooleanField(
        label="Public",
        help_text="Anyone can read this project's decisions, without signing in.",
        required=False,
    )
    show_plan = forms.BooleanField(
        label="Show the plan",
        help_text="Adds a page of milestones, requirements and tasks, which are checked against "
        "your decisions. Once the plan has any, it always shows.",
        required=False,
    )
    window_size = forms.IntegerField(
        label="Decisions in the window",
        help_text="Unless they ask for all, plugins get only this many of the latest decisions "
        "in force. Older ones still hold.",
        min_value=1,
        max_value=limits.WINDOW_SIZE,
    )
    check_method = forms.ChoiceField(
        label="Method", choices=list(METHODS.items()), help_text="How conflicts are found."
    )
    check_scope = forms.ChoiceField(
        label="Compare with",
        choices=[("all", "Every decision in force"), ("window", "The window only")],
        help_text="The window is the latest decisions, as set below. Keyword always uses it.",
    )
    sensitivity = forms.ChoiceField(
        choices=list(SENSITIVITY_LABELS.items()),
        help_text="How readily it warns. A domain can have its own.",
    )


@project_page(Level.ADMIN, methods=("GET", "POST"))
def project_settings(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    if "use_meaning" in request.POST:
        change_project(project, ProjectChange(check_method="meaning"), user=access.user)
        messages.success(request, "This project now checks by meaning.")
        return redirect("settings", project.slug)
    if "agree_to_host" in request.POST:
        _require_host_as_shown(request)
        change_project(project, ProjectChange(check_method="language_model"), user=access.user)
        messages.success(request, f"This project now uses {project.language_model_host}.")
        return redirect("settings", project.slug)
    held, asked, preview = stored_values(project), {}, {}
    if not request.POST and (job := named_job(request, access, PREVIEW, "settings")):
        asked = job.arguments["asked"]
        preview = replay_context(request, access, PREVIEW, asked)
    form = SettingsForm.opened(
        request.POST, held, asked.get("settings", {}), asked.get("began", {})
    )
    if has_plan_entries(project):
        del form.fields["show_plan"]
    from_tuning = request.GET.get("from") == "tuning"
    if form.is_valid():
        with form.catching_refusals():
            if "preview" not in request.POST:
                if form.typed["check_method"] == language_model.METHOD != project.check_method:
                    _require_host_as_shown(request)
                save_edit(project, "", form.typed, form.began, user=access.user)
                messages.success(request, "Settings saved. They apply at once.")
                return redirect("tuning" if from_tuning else "settings", project.slug)
            draft = validated_changes(project, "", form.typed, form.began)
            asked = {"page": "settings", "settings": draft, "began": {n: held[n] for n in draft}}
            preview = replay_context(request, access, PREVIEW, asked)
    pace = days_per_decision(project)
    context = {
        "form": form,
        "from_tuning": from_tuning,
        "pace": pace,
        **connection.usage_context(project),
        "endpoint": language_model.endpoint(),
        "span": None if pace is None else max(1, round(pace * project.window_size)),
    }
    return render(
        request, "dashboard/project_settings.html", context | method_context(project) | preview
    )


def _require_host_as_shown(request: HttpRequest) -> None:
    host = language_model.require_endpoint(field="check_method").host
    if request.POST.get("host_shown", host) != host:
        raise Stale(f"The language model has moved to {host}. Read what is sent, and choose again.")


def installation() -> dict[str, Any]:
    """For `ml/installation.html`."""
    fault = models_fault()
    usable = models_installed() and not fault
    return {
        "usable": usable,
        "fault": fault,
        "job": None if usable else latest_job(None, INSTALL_JOB, {}),
    }


@sensitive_post_parameters("password")
@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def site_settings(request: HttpRequest) -> HttpResponse:
    admin = caller_from(request).require_superuser()
    action = request.POST.get("language_model")
    form = connection.ConnectionForm(request.POST if action else None)
    if action == "disconnect":
        connection.disconnect()
        messages.success(request, "The language model is disconnected, and its key is deleted.")
        return redirect("site_settings")
    if form.is_valid():
        connection.save_connection(**form.cleaned_data)
        _report_connection_test(request)
        return redirect("site_settings")
    if request.method == "POST" and not action:
        start_job(None, INSTALL_JOB, {}, user=admin)
        return redirect("site_settings")
    context = installation() | {
        "mail_trouble": mail_trouble(admin),
        "size": download_size(),
        "obstacle": "" if has_runtime() else NO_RUNTIME,
        "by_wording": Project.objects.filter(check_method="ranked"),
    }
    return render(request, "dashboard/site_settings.html", context | _connection_context(form))


def _report_connection_test(request: HttpRequest) -> None:
    try:
        target = connection.check_connection()
    except ModelsUnavailable as error:
        messages.warning(request, f"Saved, but the test failed: {error}")
    else:
        messages.success(request, f"Saved. The language model at {target.host} answered the test.")


def _connection_context(form: connection.ConnectionForm) -> dict[str, Any]:
    """Hosts only, so that no template can reach the key."""
    connected, from_environment = endpoint(), environment_endpoint()
    return connection.usage_context() | {
        "form": form,
        "connected_host": connected.host if connected else "",
        "environment_host": from_environment.host if from_environment else "",
    }
