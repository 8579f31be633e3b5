"""Pages for getting decisions out."""

from functools import partial

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header

from decisions.access import Access, Level
from decisions.exporting import FORMATS, export, format_named
from decisions.ledger.chain import head_of
from decisions.models import Project
from decisions.reading.search import Filters
from decisions.views.browse import filters_from
from decisions.views.guards import absolute_url, project_page


def exported(
    request: HttpRequest, project: Project, format: str, filters: Filters
) -> StreamingHttpResponse:
    _, name, media_type = format_named(format)
    return StreamingHttpResponse(
        export(project, format, filters, partial(absolute_url, request)),
        content_type=media_type,
        headers={"Content-Disposition": content_disposition_header(format != "atom", name) or ""},
    )


@project_page(Level.PUBLIC)
def download(request: HttpRequest, access: Access, format: str) -> StreamingHttpResponse:
    return exported(request, access.project, format, filters_from(request.GET))


@project_page(Level.PUBLIC)
def integrations(request: HttpRequest, access: Access) -> HttpResponse:
    current = absolute_url(request, reverse("api:current", args=[access.project.slug]))
    context = {
        "base": current.removesuffix("/current.json"),
        "head": head_of(access.project),
        "formats": {name: each for name, each in FORMATS.items() if name != "atom"},
    }
    return render(request, "transfer/integrations.html", context)
