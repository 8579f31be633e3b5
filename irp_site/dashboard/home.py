"""The list of projects, and creating one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe

from decisions import limits
from decisions.accounts.access import readable_projects
from decisions.accounts.links import needs_first_admin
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
    context = installation() if user and user.is_superuser else {}
    context |= {"projects": projects, "totals": totals_of(projects)}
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
