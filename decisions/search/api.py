from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from ninja import Query, Router
from pydantic import Field

from decisions import limits
from decisions.accounts.access import Level
from decisions.errors import NotFound, validated
from decisions.exports.files import FORMATS
from decisions.exports.selection import as_asked_by
from decisions.exports.views import export_response
from decisions.imports.formats import jsonl
from decisions.ledger import identity, lookup
from decisions.ledger.correction_entries import edited_by
from decisions.ledger.lookup import fit_one_batch
from decisions.models import Project, Record, Status
from decisions.search import ranking
from decisions.search.current_state import (
    CurrentState,
    all_in_force,
    ledger_etag,
    state_chunks,
    state_to_serve,
    window_positions,
)
from decisions.search.filters import Filters, search
from decisions.web import schemas
from decisions.web.api import access_of, file_of, shaped, unless_unchanged
from decisions.web.streaming import in_chunks, json_listing

router = Router(tags=["Ledger"])
_JSON = "application/json"
_EXPORTED = [each.media_type for each in FORMATS.values()]
_Listing = dict[str, Any] | StreamingHttpResponse


class EntryQuery(Filters):
    limit: int = Field(50, ge=0, le=limits.PAGE_ITEMS)
    offset: int = Field(0, ge=0)


class ExportQuery(Filters):
    question: bool = Field(False, description="Read `q` as `/search` does, not as `/entries` does.")


def _described(record: Record) -> dict[str, Any]:
    return record.fields | {"seq": record.seq, "status": record.status}


def _with_successor(record: Record) -> dict[str, Any]:
    successors = lookup.successors_of(record)
    return _described(record) | {"superseded_by": successors[0] if successors else None}


def _listing(
    project: Project,
    count: int,
    key: str,
    seqs: list[int],
    describe: Callable[[Record], Any],
    notice: str = "",
) -> _Listing:
    head: dict[str, Any] = {"count": count} | ({"notice": notice} if notice else {})
    if fit_one_batch(project, seqs):
        return head | {key: list(map(describe, lookup.at_positions(project, seqs)))}
    parts = json_listing(head, key, map(describe, lookup.each_at(project, seqs)))
    return StreamingHttpResponse(in_chunks(parts), content_type=f"{_JSON}; charset=utf-8")


@router.get(
    "/{slug}/current.json", url_name="current", response={200: shaped(schemas.State), 304: None}
)
def current(
    request: HttpRequest, slug: str, as_of: str = "", all: bool = False
) -> HttpResponseBase:
    """The window, oldest first, or with `all=true` every decision in force.

    Send the ETag back as If-None-Match to get a 304.
    """
    project = access_of(request, Level.PUBLIC).project
    day = validated(Filters, {"as_of": as_of}).as_of if as_of else None
    streamed = partial(StreamingHttpResponse, content_type=_JSON)
    if all:
        etag = ledger_etag(project, "all", str(day))
        return unless_unchanged(request, etag, lambda: streamed(all_in_force(project, day)))
    state = state_to_serve(project, day)
    if isinstance(state, CurrentState):
        whole = partial(HttpResponse, state.body, content_type=_JSON)
        return unless_unchanged(request, state.etag, whole)
    return unless_unchanged(request, state.etag, lambda: streamed(state_chunks(project, state)))


@router.get("/{slug}/health", response=shaped(schemas.Health))
def project_health(request: HttpRequest, slug: str) -> dict[str, str]:
    access_of(request, Level.PUBLIC)
    return {"status": "ok"}


@router.get("/{slug}/decisions", response=shaped(schemas.DecisionList))
def list_decisions(request: HttpRequest, slug: str) -> _Listing:
    """The window, oldest first."""
    project = access_of(request, Level.PUBLIC).project
    seqs = window_positions(project)
    return _listing(project, len(seqs), "decisions", seqs, attrgetter("fields"))


@router.get("/{slug}/decisions/{path:id}/history", response=shaped(schemas.DecisionHistory))
def decision_history(request: HttpRequest, slug: str, id: str) -> dict[str, Any]:
    """A decision's number, and its proposal, revisions, acceptance and returns to force.

    Any of their ids gives the same answer.
    """
    project = access_of(request, Level.PUBLIC).project
    record = lookup.require(project, id)
    record = edited_by(record) or record
    if not record.number:
        raise NotFound(f"{id} is not a decision or a proposal: /entries lists every type.")
    seqs = identity.seqs_of(record)
    current = identity.by_number(project, record.number) or record
    return {
        "number": record.number,
        "current": current.id,
        "status": current.status,
        "entries": [version.id for version in lookup.briefs_at(project, seqs)],
    }


@router.get("/{slug}/decisions/{path:id}", response=shaped(schemas.SingleEntry))
def get_decision(request: HttpRequest, slug: str, id: str) -> dict[str, Any]:
    """One decision from the whole ledger, with its status."""
    record = lookup.find_named(access_of(request, Level.PUBLIC).project, id)
    if record is None or record.type != "decision" or record.status == Status.UNCONFIRMED:
        raise NotFound(f"{id} is not a decision of this project: /entries lists every type.")
    return _with_successor(record)


@router.get("/{slug}/entries", response=shaped(schemas.EntryList))
def list_entries(request: HttpRequest, slug: str, query: Query[EntryQuery]) -> _Listing:
    """Search and filter the whole ledger, newest first."""
    access = access_of(request, Level.PUBLIC)
    seqs = search(access.project, query, for_member=access.is_member)
    page = seqs[min(query.offset, len(seqs)) :][: query.limit].tolist()
    return _listing(access.project, len(seqs), "entries", page, _described)


@router.get("/{slug}/entries/{int:seq}", response=shaped(schemas.SingleEntry))
def get_entry(request: HttpRequest, slug: str, seq: int) -> dict[str, Any]:
    return _with_successor(lookup.at(access_of(request, Level.PUBLIC).project, seq))


@router.get("/{slug}/search", response=shaped(schemas.SearchResults))
def search_entries(request: HttpRequest, slug: str, query: Query[EntryQuery]) -> _Listing:
    """Takes a question as `q`. Decisions in force come first, and then the best matches."""
    access = access_of(request, Level.PUBLIC)
    found = ranking.answer(access.project, query, for_member=access.is_member)
    page = found.seqs[min(query.offset, len(found.seqs)) :][: query.limit].tolist()

    def describe(record: Record) -> dict[str, Any]:
        return _described(record) | {"found_by": found.found_by(record.seq)}

    return _listing(access.project, len(found.seqs), "entries", page, describe, found.notice)


@router.get("/{slug}/ledger.jsonl", url_name="ledger", openapi_extra=file_of(jsonl.MEDIA_TYPE))
def ledger(
    request: HttpRequest,
    slug: str,
    after: int = Query(0, ge=0, lt=2**31),
) -> StreamingHttpResponse:
    """Every entry after position `after`, as it was written."""
    project = access_of(request, Level.PUBLIC).project
    return StreamingHttpResponse(jsonl.write(project, after), content_type=jsonl.MEDIA_TYPE)


@router.get(
    "/{slug}/export/{format}", openapi_extra=file_of(*_EXPORTED), response={200: None, 304: None}
)
def export(
    request: HttpRequest, slug: str, format: str, filters: Query[ExportQuery]
) -> HttpResponseBase:
    """One of csv, xlsx, markdown, adr, digest, atom, jsonl and current.

    The first five take the filters. Their `Left-Out` header counts what passed but is not listed.
    """
    access = access_of(request, Level.PUBLIC)
    asked = as_asked_by(access, filters, is_question=filters.question)
    return export_response(request, access, format, asked)
