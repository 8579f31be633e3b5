"""The list of projects, and creating one."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe

from conflicts.models import Conflict
from decisions import limits
from decisions.accounts.access import projects_of, readable_projects
from decisions.accounts.links import needs_first_admin
from decisions.models import Project
from decisions.notifications.mail.smtp import mail_trouble
from decisions.projects import create_project
from decisions.web.forms import PlainForm
from decisions.web.guards import caller_from, signed_in
from irp_site.dashboard.example import build_example
from irp_site.dashboard.overview import totals_of
from irp_site.dashboard.settings import installation


class ProjectForm(PlainForm):
    name = forms.CharField(
        max_length=limits.NAME_CHARS, widget=forms.TextInput({"autofocus": True})
    )
    slug = forms.SlugField(
        label="Short name",
        required=False,
        max_length=60,
        help_text="Used in addresses, and never changes. Leave it empty to follow the name.",
    )
    timezone = forms.CharField(required=False, widget=forms.HiddenInput({"data-time-zone": True}))

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if values.get("name") and values.get("slug") == "":
            values["slug"] = slugify(values["name"])[:60]
            if not values["slug"]:
                self.add_error("slug", "Give a short name in Latin letters or digits.")
        return values


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = caller_from(request).user
    projects = readable_projects(user)
    if user is None and needs_first_admin() and not projects:
        return render(request, "accounts/first_run.html")
    if user is None and not projects:
        return redirect("sign_in")
    context = (
        installation() | {"mail_trouble": mail_trouble(user)} if user and user.is_superuser else {}
    )
    context |= {"projects": projects, "totals": totals_of(projects)}
    context["open_conflicts"] = _open_conflicts_by_project(user) if user and projects else {}
    return render(request, "dashboard/home.html", context)


@signed_in
def new_project(request: HttpRequest) -> HttpResponse:
    owner = caller_from(request).require_superuser()
    form = ProjectForm(request.POST or None)
    importing = request.GET.get("then") == "import"
    if form.is_valid():
        with form.catching_refusals():
            project = create_project(owner=owner, **form.cleaned_data)
            return redirect("import" if importing else "overview", project.slug)
    return render(request, "dashboard/new_project.html", {"form": form, "importing": importing})


@signed_in
@require_POST
def create_example(request: HttpRequest) -> HttpResponse:
    owner = caller_from(request).require_superuser()
    project = build_example(owner, request.POST.get("timezone", ""))
    messages.success(request, "Everything in this project is made up, so try whatever you like.")
    return redirect(project)


def _open_conflicts_by_project(user: User) -> dict[int, int]:
    """Only for the person's own projects: the public sees no conflicts."""
    # Projects in different time zones may disagree on the day, but on no more than three.
    by_day: dict[date, list[Project]] = {}
    for project in projects_of(user):
        by_day.setdefault(project.today(), []).append(project)
    counts: dict[int, int] = {}
    for today, projects in by_day.items():
        waiting = Conflict.objects.filter(project__in=projects).needing_attention(today)
        counts.update(waiting.order_by().values_list("project").annotate(count=Count("*")))
    return counts
