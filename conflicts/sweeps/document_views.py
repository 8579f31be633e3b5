"""Pages that check an unsaved document or upload a revision, and their margin notes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from conflicts.kinds import KINDS
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.quotes import owed_edits, readable, without_bars
from conflicts.sweeps.tasks import CHECK_DOCUMENT, start_document_check, start_sweep_job
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.documents.metadata import parse_metadata
from decisions.documents.rendering import render_with_notes
from decisions.documents.store import SUFFIXES, clean_text, find_document
from decisions.documents.uploads import NEW, DocumentMatcher, are_alike, read_file, save_revision
from decisions.errors import BadInput, NotFound, Stale
from decisions.formatting import url_for
from decisions.imports.formats.conversion import CONVERTED_SUFFIXES, html_to_markdown
from decisions.imports.formats.encodings import decode, encoding_choices
from decisions.imports.views import with_markdown_bullets
from decisions.jobs.queue import visible_jobs
from decisions.jobs.tasks import JOBS_KEPT_FOR
from decisions.ledger.lookup import briefs_at
from decisions.ml.language_model import endpoint, is_chosen
from decisions.models import Document, Job, Project, Record, Revision
from decisions.queries import prepared
from decisions.web.forms import PlainForm, TextArea, on_screen, row_id
from decisions.web.guards import project_page

_DEFAULT_NAME = "Pasted document.md"
_MARKDOWN = re.compile(r"^(?:#{1,6} |```|\||---)", re.M)
# A line that ends a sentence, or is as short as a heading, before one that starts a sentence.
_PARAGRAPH_END = re.compile(r"^(.*[.!?:]|.{1,50}|[-*] .*)\n(?=[A-ZÀ-Þ])", re.M)

_SIDES_SHOWN = 3

_RECENT = 5


class DocumentForm(PlainForm):
    """Once valid, `cleaned_data` has the document's `path`, `text` and `reading_notes`."""

    file = forms.FileField(
        label="Choose or drop a file",
        help_text="Word (.docx), Markdown, HTML or text.",
        required=False,
        widget=forms.FileInput({"accept": ",".join(SUFFIXES + CONVERTED_SUFFIXES)}),
    )
    text = TextArea(
        label="Or paste the text",
        rows=9,
        placeholder="From Google Docs, Confluence, Word or anywhere else",
        required=False,
    )
    encoding = forms.CharField(required=False)
    encodings = staticmethod(encoding_choices)

    def clean(self) -> dict[str, Any]:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "")
        if self.errors:
            return self.cleaned_data
        try:
            encoding = self.cleaned_data["encoding"]
            path, text, notes = (
                read_file(file.name, file.read(), encoding) if file else (*_pasted(text), [])
            )
            if not text.strip():
                raise BadInput("The file has no text." if file else "Choose a file, or paste text.")
        except BadInput as refusal:
            raise forms.ValidationError({"file" if file else "text": on_screen(refusal)}) from None
        return {"path": path, "text": text, "reading_notes": notes}


def _pasted(text: str) -> tuple[str, str]:
    """Plain text has one paragraph to a line, which Markdown would run together."""
    text = clean_text(f"{text}\n")
    if not _MARKDOWN.search(text):
        text = clean_text(_PARAGRAPH_END.sub("\\1\n\n", with_markdown_bullets(text)))
    title = re.sub(r"[^\w ()&,'-]+", " ", parse_metadata(_DEFAULT_NAME, text)["title"])
    title = " ".join(title.split())[: limits.NAME_CHARS]
    return f"{title}.md" if title else _DEFAULT_NAME, text


def save_and_sweep(
    request: HttpRequest,
    access: Access,
    path: str,
    text: str,
    seen: int,
    reading_notes: Sequence[str] = (),
) -> HttpResponse:
    """Saves a revision, starts its sweep, and redirects to the document's page."""
    document, changed = save_revision(access.project, path, text, seen=seen, user=access.user)
    job = start_sweep_job(access.project, paths=[document.path], user=access.user)
    number = document.current.number if document.current else 0
    message = "Saved as revision {}." if changed else "This is the same text as revision {}."
    messages.success(request, message.format(number))
    if reading_notes:  # a message would vanish when the sweep ends and the page reloads
        request.session["reading_notes"] = [document.current_id, list(reading_notes)]
    return redirect(f"{document.get_absolute_url()}?job={job.id}")


def reading_notes_on(request: HttpRequest, revision: Revision) -> list[str]:
    """What was guessed or left out, if this person has just uploaded the revision."""
    uploaded, notes = request.session.get("reading_notes", (None, []))
    return list(notes) if uploaded == revision.pk else []


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def revise_document(request: HttpRequest, access: Access, path: str) -> HttpResponse:
    document = find_document(access.project, path)
    form = DocumentForm(request.POST, request.FILES) if request.method == "POST" else DocumentForm()
    context = {"document": document, "form": form, "seen": request.POST.get("seen")}
    if form.is_valid():
        text = form.cleaned_data["text"]
        try:
            seen, notes = row_id(request.POST, "seen"), form.cleaned_data["reading_notes"]
            return save_and_sweep(request, access, path, text, seen, notes)
        except Stale as refusal:
            # A browser forgets a chosen file, so its text comes back in the box.
            context = {
                "document": find_document(access.project, path),
                "form": DocumentForm(initial={"text": text}),
                "stale": str(refusal),
            }
    return render(request, "sweeps/revise.html", context)


class OtherSide(NamedTuple):
    """The other side: a decision, or a line of a document."""

    text: str
    source: str  # such as "#12"
    url: str = ""
    record: Record | None = None


def _decision_side(project: Project, record: Record, text: str) -> OtherSide:
    source = f"#{record.number}" if record.number else record.type.capitalize()
    return OtherSide(text, source, url_for("entry", project.slug, record.seq), record)


def _quoted_side(
    project: Project, shown: Document, row: Evidence, record: Record | None
) -> OtherSide:
    text = row.sentence or readable(row).text
    if record:
        return _decision_side(project, record, text)
    if row.document is None:
        return OtherSide(without_bars(text), row.source)
    source = "Also here" if row.document_id == shown.pk else row.document.title
    url = url_for("document", project.slug, row.document.path)
    return OtherSide(without_bars(text), source, f"{url}#L{row.line}")


class Note(NamedTuple):
    """A conflict, as shown in a document's margin."""

    line: int
    quote: str  # to highlight; none once the conflict is settled and no edit is owed
    label: str
    reason: str
    against: list[OtherSide]
    conflict: Conflict | None = None
    owes_edit: bool = False


@prepared
def _evidence_beside(document: Document) -> QuerySet[Evidence]:
    """Every side of each conflict that quotes the document."""
    conflicts = Evidence.objects.filter(document=document).values("conflict")
    return Evidence.objects.filter(conflict__in=conflicts).select_related("document")


def notes_on(
    project: Project, document: Document, quoted: Iterable[tuple[int, str, Conflict]]
) -> list[Note]:
    """`quoted` gives each line's number and text, with a conflict that quotes it."""
    if not (quoted := list(quoted)):
        return []
    evidence: dict[int, list[Evidence]] = defaultdict(list)
    for row in _evidence_beside(document):
        evidence[row.conflict_id].append(row)
    seqs = {row.seq for _, _, conflict in quoted for row in evidence[conflict.pk] if row.seq}
    records = {record.seq: record for record in briefs_at(project, sorted(seqs))}
    owed = owed_edits(project) if any(conflict.is_settled for *_, conflict in quoted) else ()
    notes = []
    for line, text, conflict in quoted:
        rows = evidence[conflict.pk]
        ours = [row for row in rows if row.document_id == document.pk]
        own = min(ours, key=lambda row: (row.quote not in text, abs(row.line - line)))
        others = [row for row in rows if row.position != own.position][:_SIDES_SHOWN]
        against = [
            _quoted_side(project, document, row, records.get(row.seq or 0)) for row in others
        ]
        quote = "" if conflict.is_settled and own not in owed else own.quote
        kind = KINDS[conflict.kind]
        # The kind's stock sentence only repeats its name.
        reason = "" if against and conflict.reason == kind.why else conflict.reason
        notes.append(Note(line, quote, kind.name, reason, against, conflict, own in owed))
    return notes


@project_page(Level.VIEW, methods=("GET", "POST"))
def check_document(request: HttpRequest, access: Access) -> HttpResponse:
    if pasted := request.FILES.get("pasted"):  # the page's script, with the clipboard's HTML
        return JsonResponse({"text": html_to_markdown(decode(pasted.read()))})
    form = DocumentForm(request.POST, request.FILES) if request.method == "POST" else DocumentForm()
    if form.is_valid():
        job = start_document_check(access.project, user=access.user, **form.cleaned_data)
        return redirect("checked_document", access.project.slug, job.id)
    own = visible_jobs(access).filter(kind=CHECK_DOCUMENT)
    recent = own.values_list("id", "arguments__path", "created_at")[:_RECENT]
    context = {"form": form, "recent": recent, "days": JOBS_KEPT_FOR.days}
    context["sent_to"] = endpoint() if is_chosen(access.project) else None
    return render(request, "sweeps/check.html", context)


@project_page(Level.VIEW, methods=("GET", "POST"))
def checked_document(request: HttpRequest, access: Access, check_id: UUID) -> HttpResponse:
    project = access.project
    job = visible_jobs(access).filter(kind=CHECK_DOCUMENT, pk=check_id).first()
    if job is None:
        raise NotFound(
            f"Only its sender sees a checked document, and for {JOBS_KEPT_FOR.days} days."
        )
    path, text = job.arguments["path"], job.arguments["text"]
    if request.method == "POST" and "again" in request.POST:
        notes = job.arguments.get("reading_notes", [])
        job = start_document_check(project, path, text, user=access.user, reading_notes=notes)
        return redirect("checked_document", project.slug, job.id)
    if request.method == "POST":
        access.require(Level.CONTRIBUTE)
        try:
            new_path, seen = str(request.POST.get("path", path)), row_id(request.POST, "seen")
            return save_and_sweep(request, access, new_path, text, seen)
        except (BadInput, Stale) as refusal:
            messages.error(request, on_screen(refusal))
            return redirect(request.path)
    context = {"job": job, "text": text, "title": parse_metadata(path, text)["title"]}
    context |= {"notes": _notes(project, job), "days": JOBS_KEPT_FOR.days}
    context["fragments"] = render_with_notes(project, text, context["notes"], context["title"])
    return render(request, "sweeps/checked.html", context | _save_options(project, path, text))


def _save_options(project: Project, path: str, text: str) -> dict[str, Any]:
    namesakes = DocumentMatcher(project)
    namesake = namesakes.of(path, parse_metadata(path, text)["title"])
    latest = namesake.current if namesake else None
    return {
        "path": path,
        "namesake": namesake,
        "is_kept": bool(latest and latest.text == text),
        "is_alike": bool(latest and are_alike(latest.text, text)),
        "free_path": namesakes.free_path(path),
        "new": NEW,
    }


def _notes(project: Project, job: Job) -> list[Note]:
    findings = (job.result or {}).get("findings", [])
    records = {each.seq: each for each in briefs_at(project, [found["seq"] for found in findings])}
    return [
        Note(
            found["line"],
            found["quote"],
            KINDS[found["kind"]].name,
            found["reason"],
            [_decision_side(project, record, record.title)],
        )
        for found in findings
        if (record := records.get(found["seq"]))
    ]
