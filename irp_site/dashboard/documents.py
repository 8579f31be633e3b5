"""The list of a project's documents, uploads to it, and the viewer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.core import signing
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from conflicts.models import Conflict, Evidence
from conflicts.sweeps.document_views import notes_on, reading_notes_on
from conflicts.sweeps.quotes import owed_edits
from decisions.accounts.access import Access, Level, access_to
from decisions.documents.metadata import LABELS, comparison_status_of, documents_of
from decisions.documents.rendering import render_with_notes
from decisions.documents.store import find_document, remove_document
from decisions.documents.uploads import (
    Question,
    Uploaded,
    apply_answers,
    save_questions,
    upload_files,
)
from decisions.errors import BadInput, NotFound
from decisions.formatting import format_day, url_for
from decisions.imports.formats.archives import Files, is_zip, unzip
from decisions.imports.formats.encodings import encoding_choices
from decisions.jobs.queue import visible_jobs
from decisions.models import Document, Job, Project, Revision
from decisions.queries import prepared
from decisions.web.forms import on_screen, row_id, uploaded_files
from decisions.web.guards import caller_from, project_page

_SALT = "held documents"
_EXPIRED = "Those files are no longer waiting: upload them again."

_PER_PAGE = 50
# A row for each of millions of lines would take a minute to draw. Past this many lines, only a
# quoted line has a row to itself.
_SINGLE_LINES = 5_000
_LINES_IN_A_ROW = 500


def _handle_upload(request: HttpRequest, access: Access) -> Uploaded:
    if "held" not in request.POST:
        encoding = str(request.POST.get("encoding", ""))
        return upload_files(access.project, _files(request), user=access.user, encoding=encoding)
    try:
        key = signing.loads(str(request.POST["held"]), salt=_SALT)
    except signing.BadSignature:
        raise BadInput(_EXPIRED) from None
    # The upload stays until the daily cleanup, so that a double click works.
    if not (upload := access.project.uploads.filter(pk=key).first()):
        raise BadInput(_EXPIRED)
    answers = {n: str(request.POST.get(f"is-{n}", "")) for n in range(len(request.POST))}
    return apply_answers(upload, answers, user=access.user)


def _sign_held_upload(access: Access, questions: list[Question]) -> str:
    """Signed, so that nobody can name another person's upload."""
    return signing.dumps(save_questions(access.project, questions).pk, salt=_SALT)


def _files(request: HttpRequest) -> Files:
    """Without the chosen folder's own name, so that paths match those of a sync."""
    sent = uploaded_files(request)
    if not sent:
        raise BadInput("Choose files, a folder or a zip first.")
    name, data = next(iter(sent.items()))
    # A zip of Word files looks like one from inside, and a broken Word file like a zip.
    named = name.lower()
    if len(sent) == 1 and (named.endswith(".zip") or (is_zip(data) and named[-5:] != ".docx")):
        sent = unzip(data)
    # One level only: a vault that holds nothing but `raw/` keeps that name.
    if len({path.partition("/")[:2] for path in sent}) == 1 and "/" in min(sent):
        return {path.partition("/")[2]: content for path, content in sent.items()}
    return sent


def _outcome(changed: int, unchanged: int) -> str:
    same = f" {unchanged:,} {pluralize(unchanged, 'was,were')} already here." if unchanged else ""
    if not changed:
        return f"Nothing new was saved.{same}"
    return (
        f"Saved {changed:,} document{pluralize(changed)}.{same} Uploads are not checked for "
        "conflicts until a sweep runs: start one under Sweeps."
    )


def _require_contributor(request: HttpRequest, access: Access) -> None:
    access_to(access.project.slug, caller_from(request), Level.CONTRIBUTE)


@project_page(Level.VIEW, methods=("GET", "POST"))
def document_list(request: HttpRequest, access: Access) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        _require_contributor(request, access)
        try:
            changed, unchanged, skipped, questions, notes = _handle_upload(request, access)
        except BadInput as refusal:
            context["problem"] = on_screen(refusal)
        else:
            outcome = _outcome(changed, unchanged)
            if not (skipped or questions or notes):
                messages.success(request, outcome)
                return redirect("documents", access.project.slug)
            context |= {"outcome": outcome, "skipped": skipped, "saved": changed + unchanged}
            context["reading_notes"] = notes
            if questions:
                context |= {"questions": questions, "held": _sign_held_upload(access, questions)}
    page = Paginator(documents_of(access.project), _PER_PAGE).get_page(request.GET.get("page"))
    counts = dict(_unsettled_by_document(access.project))
    lines = {(quote.document_id, quote.line) for quote in owed_edits(access.project)}
    owed = Counter(pk for pk, _ in lines)
    rows = [
        _list_row(access.project, document, status, counts) | {"edits": owed[document.pk]}
        for document, status in page
    ]
    context["encodings"] = encoding_choices
    return render(request, "dashboard/documents/list.html", context | {"page": page, "rows": rows})


def _list_row(
    project: Project, document: Document, status: str, counts: dict[int | None, int]
) -> dict[str, Any]:
    day = document.current.changed_at.astimezone(project.zone) if document.current else None
    return {
        "document": document,
        "url": url_for("document", project.slug, document.path),
        "status": status,
        "badge": "" if status == "live" else LABELS[status],
        "conflicts": counts.get(document.pk, 0),
        "day": format_day(day) if day else "",
    }


@project_page(Level.VIEW, methods=("GET", "POST"))
def document_page(request: HttpRequest, access: Access, path: str) -> HttpResponse:
    if request.method == "POST":
        _require_contributor(request, access)
        remove_document(access.project, path)
        messages.success(request, f"Removed {path}. Upload it again to bring it back.")
        return redirect("documents", access.project.slug)
    document = find_document(access.project, path)
    revision = document.current
    if "revision" in request.GET:
        revision = document.revisions.filter(number=row_id(request.GET, "revision")).first()
    if revision is None:
        raise NotFound("This document has no such revision.")
    status = comparison_status_of(access.project, document)
    marked = _marked_lines(document, revision)
    context = {
        "marked": marked,
        "reading_notes": reading_notes_on(request, revision),
        "document": document,
        "revision": revision,
        "is_current": revision == document.current,
        "revisions": _revisions_of(document),
        "status": status,
        "status_label": LABELS[status],
        "as_lines": request.GET.get("view") == "lines",
        "job": _requested_job(request, access),
    }
    if not context["as_lines"]:
        quoted = (
            (line.number, line.text, each) for line in marked.lines for each in line.conflicts
        )
        context["notes"] = notes = notes_on(access.project, document, quoted)
        context["fragments"] = render_with_notes(
            access.project, revision.text, notes, document.title
        )
    return render(request, "dashboard/documents/document.html", context)


def _requested_job(request: HttpRequest, access: Access) -> Job | None:
    """The sweep that a new revision started."""
    try:
        return visible_jobs(access).filter(pk=UUID(request.GET.get("job", ""))).first()
    except ValueError:
        return None


@prepared
def _unsettled_by_document(project: Project) -> QuerySet[Evidence, tuple[int | None, int]]:
    unsettled = Conflict.objects.filter(project=project).unsettled()
    evidence = Evidence.objects.filter(conflict__in=unsettled).order_by()
    return evidence.values_list("document").annotate(count=Count("conflict", distinct=True))


@prepared
def _revisions_of(document: Document) -> QuerySet[Revision]:
    return Revision.objects.filter(document=document).defer("text").order_by("-number")


@prepared
def _quotes_in(document: Document) -> QuerySet[Evidence]:
    quotes = Evidence.objects.filter(document=document)
    quotes = quotes.exclude(conflict__status=Conflict.Status.DISMISSED)
    return quotes.select_related("conflict").order_by("conflict__number", "line")


class _Line(NamedTuple):
    number: int
    text: str
    conflicts: list[Conflict]
    is_disputed: bool


class _MarkedText(NamedTuple):
    lines: list[_Line]
    # Each with the first line that it quotes, or 0 if its quotes have all gone.
    unsettled: list[tuple[Conflict, int]]


def _marked_lines(document: Document, revision: Revision) -> _MarkedText:
    """Evidence has the line numbers of the latest text, so earlier revisions get no marks."""
    lines = revision.text.removesuffix("\n").split("\n")
    on_line: dict[int, list[Conflict]] = defaultdict(list)
    unsettled: dict[Conflict, int] = {}
    for evidence in _quotes_in(document):
        conflict = evidence.conflict
        line = _line_of(evidence, revision.text, lines) if revision.pk == document.current_id else 0
        if line and conflict not in on_line[line]:
            on_line[line].append(conflict)
        if not conflict.is_settled and not unsettled.get(conflict):
            unsettled[conflict] = line
    marked = [
        _Line(number, text, on_line[number], any(not c.is_settled for c in on_line[number]))
        for number, text in _rows(lines, quoted=list(on_line))
    ]
    return _MarkedText(marked, list(unsettled.items()))


def _rows(lines: list[str], quoted: list[int]) -> Iterator[tuple[int, str]]:
    """Each row's text, and the number of its first line."""
    yield from enumerate(lines[:_SINGLE_LINES], 1)
    later = range(_SINGLE_LINES + 1, len(lines) + 1)
    alone = (start for line in quoted for start in (line, line + 1) if start in later)
    for start, end in pairwise(sorted({*later[::_LINES_IN_A_ROW], *alone, len(lines) + 1})):
        if (text := "\n".join(lines[start - 1 : end - 1]).rstrip()) or start in quoted:
            yield start, text


def _line_of(evidence: Evidence, text: str, lines: list[str]) -> int:
    """The text may have been edited since the sweep that noted the line."""
    noted = evidence.line
    if not noted or (noted <= len(lines) and evidence.quote in lines[noted - 1]):
        return noted
    at = -1 if "\n" in evidence.quote else text.find(evidence.quote)
    return text.count("\n", 0, at) + 1 if at >= 0 else 0
