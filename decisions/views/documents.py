"""The list of a project's documents, and the viewer."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decisions.access import Access, Level, access_to
from decisions.documents.listing import documents_of, standing_in
from decisions.documents.standing import LABELS
from decisions.documents.store import find_document, remove_document, save_files
from decisions.errors import BadInput, NotFound
from decisions.formats.archives import Files, is_zip, unzip
from decisions.views.fields import row_id, uploaded_files
from decisions.views.guards import caller_from, project_page

_PER_PAGE = 50


def _require_contributor(request: HttpRequest, access: Access) -> None:
    access_to(access.project.slug, caller_from(request), Level.CONTRIBUTE)


def _uploaded(request: HttpRequest) -> Files:
    """Without the chosen folder's own name, so that paths match those of a sync."""
    sent = uploaded_files(request)
    if not sent:
        raise BadInput("Choose files, a folder or a zip first.")
    if len(sent) == 1 and is_zip(data := next(iter(sent.values()))):
        sent = unzip(data)
    # One level only: a vault that holds nothing but `raw/` keeps that name.
    if len({path.partition("/")[:2] for path in sent}) == 1 and "/" in min(sent):
        return {path.partition("/")[2]: content for path, content in sent.items()}
    return sent


@project_page(Level.VIEW, methods=("GET", "POST"))
def document_list(request: HttpRequest, access: Access) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        _require_contributor(request, access)
        try:
            files = _uploaded(request)
        except BadInput as refusal:
            context["problem"] = str(refusal)
        else:
            changed, skipped = save_files(access.project, files, user=access.user)
            outcome = f"{changed} new or changed, {len(files) - changed - len(skipped)} unchanged."
            if not skipped:
                messages.success(request, outcome)
                return redirect("documents", access.project.slug)
            context |= {"outcome": outcome, "skipped": skipped}
    page = Paginator(documents_of(access.project), _PER_PAGE).get_page(request.GET.get("page"))
    rows = [(document, standing, LABELS[standing]) for document, standing in page]
    return render(request, "documents/list.html", context | {"page": page, "rows": rows})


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
    standing = standing_in(access.project, document)
    context = {
        "document": document,
        "revision": revision,
        "is_current": revision == document.current,
        "revisions": document.revisions.defer("text").order_by("-number"),
        "standing": standing,
        "standing_label": LABELS[standing],
    }
    return render(request, "documents/document.html", context)
