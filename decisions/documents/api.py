from typing import Any

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel

from decisions.accounts.access import Level
from decisions.documents.metadata import comparison_status_of, documents_of
from decisions.documents.store import clean_path, find_document, remove_document, save_document
from decisions.errors import NotFound
from decisions.ledger.lock import locked
from decisions.models import Document
from decisions.web import schemas
from decisions.web.api import access_of, repeatable, shaped

router = Router(tags=["Documents"])
_FIELDS = ("path", "title", "authority", "status", "updated", "doc_type", "tags", "supersedes")


class DocumentText(BaseModel):
    text: str


def _described(document: Document, comparison_status: str) -> dict[str, Any]:
    revision = document.current
    return {name: getattr(document, name) for name in _FIELDS} | {
        "standing": comparison_status,
        "revision": revision and revision.number,
        "changed_at": revision and revision.changed_at,
    }


@router.get("/{slug}/documents", response=shaped(schemas.DocumentList))
def list_documents(request: HttpRequest, slug: str) -> dict[str, Any]:
    """The documents that have not been removed, by path, without their text."""
    found = documents_of(access_of(request, Level.VIEW).project)
    listed = [_described(*pair) for pair in found if not pair[0].removed]
    return {"count": len(listed), "documents": listed}


@router.get("/{slug}/documents/{path:path}", response=shaped(schemas.WholeDocument))
def get_document(request: HttpRequest, slug: str, path: str) -> dict[str, Any]:
    """One document, with its text."""
    project = access_of(request, Level.VIEW).project
    document = find_document(project, path)
    if document.removed or document.current is None:
        raise NotFound("This document has been removed.")
    return _described(document, comparison_status_of(project, document)) | {
        "text": document.current.text
    }


@router.put(
    "/{slug}/documents/{path:path}",
    response={200: shaped(schemas.SavedDocument), 201: shaped(schemas.SavedDocument)},
)
@repeatable(Level.CONTRIBUTE)
def put_document(request: HttpRequest, slug: str, path: str, body: DocumentText) -> Status:
    """Add a document or replace its text. The same text again makes no revision."""
    access = access_of(request, Level.CONTRIBUTE)
    project = access.project
    with locked(project):
        existed = project.documents.filter(path=clean_path(path), removed=False).exists()
        document, changed = save_document(project, path, body.text, user=access.user)
    result = _described(document, comparison_status_of(project, document)) | {"changed": changed}
    return Status(200 if existed else 201, result)


@router.delete("/{slug}/documents/{path:path}", response=shaped(schemas.ListedDocument))
@repeatable(Level.CONTRIBUTE)
def delete_document(request: HttpRequest, slug: str, path: str) -> dict[str, Any]:
    """Take a document out of the comparison. Its revisions are kept."""
    project = access_of(request, Level.CONTRIBUTE).project
    return _described(remove_document(project, path), "removed")
