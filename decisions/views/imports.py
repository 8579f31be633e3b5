"""Importing in the browser: upload, preview, confirm."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, cast

from django.db import DatabaseError
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    QueryDict,
    StreamingHttpResponse,
)
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone

from decisions.access import Access, Level
from decisions.errors import BadInput, NotFound, Refusal, Stale
from decisions.formats import sheets
from decisions.formats.archives import unzip, zipped
from decisions.formats.logged import Ambiguous, Choices
from decisions.importing.clashes import IdClash
from decisions.importing.run import preview_import, run_import
from decisions.ledger import payloads
from decisions.models import Upload
from decisions.views.fields import uploaded_files
from decisions.views.guards import project_page

_KEPT_FOR = timedelta(days=1)
_SAMPLE = 8
_STREAM_HERE = "<!-- progress -->"


@project_page(Level.ADMIN, methods=("GET", "POST"))
def import_page(request: HttpRequest, access: Access) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        if files := uploaded_files(request):
            Upload.objects.filter(created_at__lt=timezone.now() - _KEPT_FOR).delete()
            name = next(iter(files)) if len(files) == 1 else f"{len(files)} files"
            upload = access.project.uploads.create(name=name, archive=zipped(files))
            return redirect("import_preview", access.project.slug, upload.pk)
        problem = "Choose a file or a folder first."
    return render(request, "transfer/import.html", {"problem": problem})


def _choices(query: QueryDict) -> Choices:
    order = query.get("date_order", "")
    return Choices(
        cast(Any, order if order in ("day-first", "month-first") else ""),
        dict(zip(query.getlist("header"), query.getlist("field"), strict=False)),
        "rename_clashes" in query,
    )


@project_page(Level.ADMIN, methods=("GET", "POST"))
def import_preview(request: HttpRequest, access: Access, key: int) -> HttpResponseBase:
    """The choices are in the address, so that confirming imports exactly what was shown."""
    upload = access.project.uploads.filter(pk=key).first()
    if upload is None:
        raise NotFound("This upload has been imported, or has expired. Upload it again if need be.")
    choices = _choices(request.GET)
    if request.method == "POST":
        page = render_to_string("transfer/progress.html", {"upload": upload}, request)
        stream = _importing(access, upload, choices, *page.split(_STREAM_HERE))
        return StreamingHttpResponse(stream, headers={"X-Accel-Buffering": "no"})
    context: dict[str, Any] = {"upload": upload, "choices": choices, "fields": sheets.FIELDS}
    try:
        plan = preview_import(access.project, unzip(bytes(upload.archive)), choices)
    except (BadInput, Stale) as refusal:
        context |= {
            "problem": str(refusal),
            "columns": refusal.columns if isinstance(refusal, Ambiguous) else [],
            "asks_order": "--day-first" in str(refusal),
            "asks_rename": isinstance(refusal, IdClash),
        }
    else:
        entries = (payloads.normalised(line.value) for line in plan.new[:200])
        sample = [entry for entry in entries if entry["type"] not in ("note", "retirement")]
        context |= {"plan": plan, "columns": plan.columns, "sample": sample[:_SAMPLE]}
    return render(request, "transfer/preview.html", context)


def _importing(
    access: Access, upload: Upload, choices: Choices, top: str, end: str
) -> Iterator[str]:
    """The page grows as the import runs, so it needs no script and no proxy gives up on it."""
    yield top
    outcome: dict[str, Any] = {"project": access.project}
    try:
        files = unzip(bytes(upload.archive))
        for plan, done in run_import(access.project, files, choices, user=access.user):
            outcome |= {"plan": plan, "done": done}
            yield render_to_string("transfer/progress.html#step", outcome)
    except Refusal as refusal:
        outcome["problem"] = str(refusal)
    except DatabaseError:
        outcome["problem"] = "The database is busy, full or out of reach: try again shortly."
    else:
        upload.delete()
    yield render_to_string("transfer/progress.html#result", outcome) + end
