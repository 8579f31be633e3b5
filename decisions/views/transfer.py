"""Pages for getting decisions in and out."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header

from decisions.access import Access, Level
from decisions.errors import NotFound
from decisions.formats import jsonl
from decisions.importing.run import import_file
from decisions.ledger.chain import head_of
from decisions.reading.window import current_state
from decisions.views.fields import PlainForm
from decisions.views.guards import absolute_url, project_page


class ImportForm(PlainForm):
    file = forms.FileField(label="Your ledger.jsonl")
    rename_clashes = forms.BooleanField(
        label="If an id is already taken here, give the newcomer a fresh one", required=False
    )


@project_page(Level.ADMIN, methods=("GET", "POST"))
def import_page(request: HttpRequest, access: Access) -> HttpResponse:
    form, plan = ImportForm(request.POST or None, request.FILES or None), None
    if form.is_valid():
        with form.catching_refusals():
            plan = import_file(
                access.project,
                form.cleaned_data["file"].read(),
                user=access.user,
                rename_clashes=form.cleaned_data["rename_clashes"],
            )
    return render(request, "transfer/import.html", {"form": form, "plan": plan})


@project_page(Level.PUBLIC)
def download(request: HttpRequest, access: Access, format: str) -> HttpResponseBase:
    project = access.project
    if format == "jsonl":
        chunks, name, media_type = jsonl.write(project), "ledger.jsonl", jsonl.MEDIA_TYPE
    elif format == "current":
        chunks = iter([current_state(project).body])
        name, media_type = "current.json", "application/json"
    else:
        raise NotFound("There is no such export.")
    disposition = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(chunks, content_type=media_type, headers=disposition)


@project_page(Level.PUBLIC)
def integrations(request: HttpRequest, access: Access) -> HttpResponse:
    current = absolute_url(request, reverse("api:current", args=[access.project.slug]))
    context = {"base": current.removesuffix("/current.json"), "head": head_of(access.project)}
    return render(request, "transfer/integrations.html", context)
