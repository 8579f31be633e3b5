"""The page that starts and lists sweeps, and edits the list of known mismatches."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.sweeps.known_list import add_known, matches_of_items, remove_known
from conflicts.sweeps.second_reader import pair_limit
from conflicts.sweeps.section_reader import MAX_NEW_SECTIONS
from conflicts.sweeps.targets import named_documents
from conflicts.sweeps.tasks import start_sweep_job, sync_with_job
from conflicts.tuning.settings import ProjectChange, change_project
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput
from decisions.ml.language_model import endpoint, is_chosen
from decisions.models import Project
from decisions.web.forms import ListField, PlainForm, row_id
from decisions.web.guards import is_fragment, project_page

_SHOWN = 30
_MOST_SUGGESTED = 1000


class SweepForm(PlainForm):
    since = forms.ChoiceField(
        label="Look at",
        choices=[
            ("7d", "The last 7 days of changes"),
            ("30d", "The last 30 days of changes"),
            ("all", "Everything, decisions too"),
        ],
    )
    paths = ListField(
        label="Or only these",
        required=False,
        widget=forms.TextInput(
            {"placeholder": "Titles, files or folders", "list": "document-names"}
        ),
    )
    same_tags = forms.BooleanField(label="Compare only documents that share a tag", required=False)

    def __init__(self, *args: Any, project: Project | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self._project = project

    def clean_paths(self) -> list[str]:
        names: list[str] = self.cleaned_data["paths"]
        whole = str(self.data.get("paths", "")).strip()
        if len(names) > 1 and self._is_known(whole):  # a title may hold a comma
            return [whole]
        for name in names:
            if not self._is_known(name):
                raise forms.ValidationError(
                    f"No document or folder is called “{name}”. "
                    "Give its title or its file name, as on the Documents page."
                )
        return names

    def _is_known(self, name: str) -> bool:
        if self._project is None:
            return True
        try:
            return bool(named_documents(list(self._project.documents.all()), [name]))
        except BadInput:
            return False


class KnownForm(PlainForm):
    text = forms.CharField(label="A mismatch that you know of", max_length=limits.WHAT_CHARS)


@project_page(Level.VIEW, methods=("GET", "POST"))
def sweeps(request: HttpRequest, access: Access) -> HttpResponse:
    project, posted = access.project, request.POST
    form = SweepForm(posted if "since" in posted else None, project=project)
    known_form = KnownForm(posted if "text" in posted else None)
    if request.method == "POST":
        access.require(Level.ADMIN if "weekly" in posted else Level.CONTRIBUTE)
        if "weekly" in posted:
            change = ProjectChange(weekly_sweep=posted["weekly"] == "on")
            change_project(project, change, user=access.user)
        elif "forget" in posted:
            remove_known(project, row_id(posted, "forget"))
        elif known_form.is_valid():
            add_known(project, known_form.cleaned_data["text"], user=access.user)
        elif form.is_valid():
            with form.catching_refusals():
                start_sweep_job(project, user=access.user, **form.cleaned_data)
        if not form.errors and not known_form.errors:
            return redirect("sweeps", project.slug)
    past = [(sweep, sync_with_job(sweep)) for sweep in project.sweeps.order_by("-pk")[:_SHOWN]]
    titles = project.documents.filter(removed=False).values_list("title", flat=True)
    context = {
        "sweeps": past,
        # One that the `sweep` command runs has no job to say when it ends.
        "polls": any(not sweep.is_finished and (not job or job.is_finished) for sweep, job in past),
        "form": form,
        "document_names": titles.order_by("title").distinct()[:_MOST_SUGGESTED],
        "known_form": known_form,
        "known": [] if is_fragment(request) else matches_of_items(project),
        "sent_to": endpoint() if is_chosen(project) else None,
        "max_sections": MAX_NEW_SECTIONS,
        "reader_pairs": pair_limit(),
    }
    template = "sweeps/sweeps.html" + "#past" * is_fragment(request)
    return render(request, template, context)
