"""The page that starts and lists sweeps, and edits the list of known mismatches."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.models import Sweep
from conflicts.sweeps.known_list import add_known, matches_of_items, remove_known
from conflicts.sweeps.passages import without_markup
from conflicts.sweeps.quotes import without_bars
from conflicts.sweeps.second_reader import pair_limit
from conflicts.sweeps.section_reader import MAX_NEW_SECTIONS
from conflicts.sweeps.targets import named_documents
from conflicts.sweeps.tasks import start_sweep_job, sync_with_job
from conflicts.tuning.settings import ProjectChange, change_project
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput
from decisions.formatting import shortened, url_for
from decisions.ml.language_model import endpoint, is_chosen
from decisions.models import Document, Project, Record
from decisions.queries import prepared
from decisions.web.forms import ListField, PlainForm, row_id
from decisions.web.guards import is_fragment, project_page

_SHOWN = 30
_MOST_SUGGESTED = 1000
_QUOTE_CHARS = 300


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
        label="Or only these documents",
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
    text = forms.CharField(
        label="A mismatch that you know of",
        max_length=limits.WHAT_CHARS,
        widget=forms.TextInput({"placeholder": "Such as: Memo limit: 30 in PRD.md, 50 in 12.md"}),
    )


@prepared
def _latest_sweeps(project: Project) -> QuerySet[Sweep]:
    return Sweep.objects.filter(project=project).order_by("-pk")[:_SHOWN]


@prepared
def _document_titles(project: Project) -> QuerySet[Document, str]:
    titles = Document.objects.filter(project=project, removed=False).values_list("title", flat=True)
    return titles.order_by("title").distinct()[:_MOST_SUGGESTED]


@prepared
def _numbers_at(project: Project, seqs: list[int]) -> QuerySet[Record, tuple[int, int | None]]:
    return Record.objects.filter(project=project, seq__in=seqs).values_list("seq", "number")


def _shown_side(
    project: Project, side: dict[str, Any], numbers: dict[int, int | None]
) -> tuple[str, str, str]:
    """The quote, source and address of one side of a pair that is worth a look."""
    if seq := side["seq"]:
        quote, url = side["quote"], url_for("entry", project.slug, seq)
        source = f"#{numbers[seq]}" if numbers.get(seq) else side["source"] or "The decision"
    else:
        quote, source = without_bars(without_markup(side["quote"])), side["source"]
        url = f"{url_for('document', project.slug, side['path'])}#L{side['line']}"
    return shortened(quote, _QUOTE_CHARS), source, url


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
    past = [(sweep, sync_with_job(sweep)) for sweep in _latest_sweeps(project)]
    pairs = [sweep.coverage.get("worth_a_look", []) for sweep, _ in past]
    seqs = {side["seq"] for found in pairs for pair in found for side in pair if side["seq"]}
    numbers = dict(_numbers_at(project, sorted(seqs))) if seqs else {}
    rows = [
        (sweep, job, [[_shown_side(project, side, numbers) for side in pair] for pair in found])
        for (sweep, job), found in zip(past, pairs, strict=True)
    ]
    context = {
        "sweeps": rows,
        # One that the `sweep` command runs has no job to say when it ends.
        "polls": any(not sweep.is_finished and (not job or job.is_finished) for sweep, job in past),
        "form": form,
        "document_names": _document_titles(project),
        "known_form": known_form,
        "known": [] if is_fragment(request) else matches_of_items(project),
        "sent_to": endpoint() if is_chosen(project) else None,
        "max_sections": MAX_NEW_SECTIONS,
        "reader_pairs": pair_limit(),
    }
    template = "sweeps/sweeps.html" + "#past" * is_fragment(request)
    return render(request, template, context)
