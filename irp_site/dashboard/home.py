"""The list of projects, and creating one."""

from datetime import date
from functools import lru_cache
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe

from conflicts.models import Conflict
from decisions import limits
from decisions.accounts.access import list_projects
from decisions.accounts.links import needs_first_admin
from decisions.models import Entry, Membership, Project, Record
from decisions.notifications.mail.smtp import mail_trouble
from decisions.projects import create_project
from decisions.queries import prepared
from decisions.web.forms import PlainForm
from decisions.web.guards import caller_from, signed_in
from irp_site.dashboard.example import build_example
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
    projects = _listed(user, bool(user and user.is_superuser))
    if user is None and needs_first_admin() and not projects:
        return render(request, "accounts/first_run.html")
    if user is None and not projects:
        return redirect("sign_in")
    context = (
        installation() | {"mail_trouble": mail_trouble(user)} if user and user.is_superuser else {}
    )
    conflicts = _open_conflicts_by_project(user) if user else {}
    totals = [
        (each, *_entry_counts(each.pk, each.epoch, vars(each)["head"]), conflicts.get(each.pk, 0))
        for each in projects
    ]
    context |= {"projects": projects, "totals": totals}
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


@prepared
def _listed(user: User | None, is_superuser: bool) -> QuerySet[Project]:
    """Those that the person may read, each with the hash of its last entry."""
    last = Entry.objects.filter(project=OuterRef("pk")).order_by("-seq").values("hash")[:1]
    projects: QuerySet[Project] = Project.objects.annotate(head=Subquery(last))
    own = Membership.objects.filter(user=user).values("project")
    return projects if is_superuser else projects.filter(Q(public=True) | Q(pk__in=own))


@prepared
def _conflict_counts(projects: list[int], today: date) -> QuerySet[Conflict, tuple[int, int]]:
    waiting = Conflict.objects.filter(project__id__in=projects).needing_attention(today)
    return waiting.order_by().values_list("project").annotate(count=Count("*"))


def _open_conflicts_by_project(user: User) -> dict[int, int]:
    """Only for the person's own projects: the public sees no conflicts."""
    # Projects in different time zones may disagree on the day, but on no more than three.
    by_day: dict[date, list[int]] = {}
    for project in list_projects(user):
        by_day.setdefault(project.today(), []).append(project.pk)
    return {pk: n for today, pks in by_day.items() for pk, n in _conflict_counts(pks, today)}


@lru_cache(maxsize=1024)
def _entry_counts(project: int, epoch: int, head: str | None) -> tuple[int, int]:
    """Decisions in force and waiting proposals, which change only with `epoch` or `head`.

    The database counts them, so that listing projects loads the index of none.
    """
    records = Record.objects.filter(project=project)
    return records.in_force().count(), records.waiting().count()
