"""Views for downloading an export."""

from collections.abc import Iterable
from functools import partial
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from decisions.accounts.access import Access, Level
from decisions.exports.files import FORMATS, PASSES, export, format_named, write_records
from decisions.exports.selection import Selection, as_asked_by
from decisions.exports.tasks import finished_export, needs_job, start_export, stored_file
from decisions.jobs.queue import wait_for
from decisions.models import Job, Project
from decisions.search.current_state import ledger_etag
from decisions.search.filters import Filters, filters_from
from decisions.web.api import unless_unchanged
from decisions.web.guards import absolute_url, project_page


def _file_response(
    format: str, chunks: Iterable[bytes], left_out: str = ""
) -> StreamingHttpResponse:
    _, name, media_type = format_named(format)
    disposition = content_disposition_header(format != "atom", name) or ""
    headers = {"Content-Disposition": disposition} | ({"Left-Out": left_out} if left_out else {})
    return StreamingHttpResponse(chunks, content_type=media_type, headers=headers)


def _stored_response(job: Job) -> StreamingHttpResponse:
    result = job.result or {}
    response = _file_response(job.arguments["format"], stored_file(job), result.get("left_out", ""))
    response["Content-Length"] = result["bytes"]
    return response


def _streamed_response(
    request: HttpRequest, project: Project, format: str, filters: Filters
) -> StreamingHttpResponse:
    """The file, written as it is sent."""
    format_named(format)  # raises for an unknown format
    if format in PASSES:
        records = Selection(project, filters, format=format)
        return _file_response(format, write_records(project, format, records), records.left_out)
    return _file_response(format, export(project, format, filters, partial(absolute_url, request)))


def export_response(
    request: HttpRequest, access: Access, format: str, filters: Filters
) -> HttpResponseBase:
    if format == "atom":
        # Weak, since a feed with no entry is dated by the moment at which it is read.
        etag = f"W/{ledger_etag(access.project, format)}"
        write = partial(_streamed_response, request, access.project, format, filters)
        return unless_unchanged(request, etag, write)
    if needs_job(access.project, format, filters):
        return _stored_response(wait_for(start_export(access, format, filters)))
    return _streamed_response(request, access.project, format, filters)


@project_page(Level.PUBLIC)
def download(request: HttpRequest, access: Access, format: str) -> HttpResponseBase:
    """Downloads an export. The dashboard's own links add two query parameters.

    `progress` redirects to a large export's job page instead of waiting for the file.
    `question` searches as the list page does.
    """
    filters = as_asked_by(access, filters_from(request.GET), is_question="question" in request.GET)
    if "progress" in request.GET and needs_job(access.project, format, filters):
        return redirect(start_export(access, format, filters))
    return export_response(request, access, format, filters)


@project_page(Level.PUBLIC)
def export_ready(request: HttpRequest, access: Access, export_id: UUID) -> HttpResponse:
    job = finished_export(access.project, export_id)
    context = {"job": job, "format": FORMATS[job.arguments["format"]]}
    return render(request, "exports/export_ready.html", context)


@project_page(Level.PUBLIC)
def export_file(request: HttpRequest, access: Access, export_id: UUID) -> StreamingHttpResponse:
    return _stored_response(finished_export(access.project, export_id))
