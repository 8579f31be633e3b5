"""The list of a project's documents, uploads to it, and the viewer."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core import signing
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decisions.accounts.access import Access, Level, access_to
from decisions.documents.metadata import LABELS, comparison_status_of, documents_of
from decisions.documents.store import find_document, remove_document
from decisions.documents.uploads import (
    Question,
    Uploaded,
    apply_answers,
    save_questions,
    upload_files,
)
from decisions.errors import BadInput, NotFound
from decisions.imports.formats.archives import Files, is_zip, unzip
from decisions.jobs.queue import visible_jobs
from decisions.models import Job
from decisions.web.forms import on_screen, row_id, uploaded_files
from decisions.web.guards import caller_from, project_page

_SALT = "held documents"
_EXPIRED = "Those files are no longer waiting: upload them again."

_PER_PAGE = 50


# -- What the Documents page does with an upload, and with the answers about same-named files.


def take_upload(request: HttpRequest, access: Access) -> Uploaded:
    if "held" not in request.POST:
        return upload_files(access.project, _files(request), user=access.user)
    try:
        key = signing.loads(str(request.POST["held"]), salt=_SALT)
    except signing.BadSignature:
        raise BadInput(_EXPIRED) from None
    # It stays until the daily clearing, so that a double click finds it twice.
    if not (upload := access.project.uploads.filter(pk=key).first()):
        raise BadInput(_EXPIRED)
    answers = {n: str(request.POST.get(f"is-{n}", "")) for n in range(len(request.POST))}
    return apply_answers(upload, answers, user=access.user)


def held_key(access: Access, questions: list[Question]) -> str:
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


# -- The list of a project's documents, and the viewer.


def _require_contributor(request: HttpRequest, access: Access) -> None:
    access_to(access.project.slug, caller_from(request), Level.CONTRIBUTE)


@project_page(Level.VIEW, methods=("GET", "POST"))
def document_list(request: HttpRequest, access: Access) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        _require_contributor(request, access)
        try:
            changed, unchanged, skipped, questions = take_upload(request, access)
        except BadInput as refusal:
            context["problem"] = on_screen(refusal)
        else:
            outcome = f"{changed} new or changed, {unchanged} unchanged."
            if not skipped and not questions:
                messages.success(request, outcome)
                return redirect("documents", access.project.slug)
            context |= {"outcome": outcome, "skipped": skipped, "saved": changed + unchanged}
            if questions:
                context |= {"questions": questions, "held": held_key(access, questions)}
    page = Paginator(documents_of(access.project), _PER_PAGE).get_page(request.GET.get("page"))
    rows = [(document, standing, LABELS[standing]) for document, standing in page]
    return render(request, "dashboard/documents/list.html", context | {"page": page, "rows": rows})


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
    standing = comparison_status_of(access.project, document)
    context = {
        "document": document,
        "revision": revision,
        "is_current": revision == document.current,
        "revisions": document.revisions.defer("text").order_by("-number"),
        "standing": standing,
        "standing_label": LABELS[standing],
        "as_lines": request.GET.get("view") == "lines",
        "job": _job_named(request, access),
    }
    return render(request, "dashboard/documents/document.html", context)


def _job_named(request: HttpRequest, access: Access) -> Job | None:
    """The sweep that a new revision started."""
    try:
        return visible_jobs(access).filter(pk=UUID(request.GET.get("job", ""))).first()
    except ValueError:
        return None
