"""Saving and removing documents. Each change of text is a new revision."""

import re
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from decisions import limits
from decisions.documents.metadata import parse_metadata
from decisions.errors import BadInput, NotFound, TooLarge
from decisions.ledger.lock import locked
from decisions.models import Document, Project
from decisions.queries import prepared

# Sent under the project's lock, with `project` and `document`, when one is saved or removed.
document_changed = Signal()

SUFFIXES = (".md", ".markdown", ".txt")
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def clean_path(path: str) -> str:
    if len(path) > limits.PATH_CHARS:
        raise TooLarge(f"The path is over {limits.PATH_CHARS} characters: shorten it.")
    if _CONTROL.search(path):
        raise BadInput("The path has a control character in it: rename the file.")
    path = path.replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if re.match(r"/|[A-Za-z]:/", path) or ".." in parts:
        raise BadInput("The path must be relative and without '..', such as raw/PRD.md.")
    if not path.lower().endswith(SUFFIXES):
        raise BadInput("A document's name must end in .md, .markdown or .txt.")
    return "/".join(parts)


def clean_text(text: str) -> str:
    if _NOT_TEXT.search(text):
        raise BadInput("The document has a NUL or a broken character: save it as UTF-8 text.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if len(text.encode()) > limits.DOCUMENT_BYTES:
        raise TooLarge(f"The document is over {limits.DOCUMENT_BYTES // 2**20} MB: split it.")
    return text


@prepared
def _document_at(project: Project, path: str) -> QuerySet[Document]:
    return Document.objects.filter(project=project, path=path).select_related("current")


def find_document(project: Project, path: str) -> Document:
    """Removed or not."""
    if _CONTROL.search(path) or not (found := _document_at(project, path)):
        raise NotFound("This project has no document at that path.")
    return found[0]


def save_document(
    project: Project,
    path: str,
    text: str,
    *,
    user: User | None,
    changed_at: datetime | None = None,
    synced_from: str = "",
) -> tuple[Document, bool]:
    """The document, and whether a revision was made. A removed document comes back."""
    path, text = clean_path(path), clean_text(text)
    with locked(project):
        found = Document.objects.select_related("current")
        document, _ = found.get_or_create(project=project, path=path)
        last = document.current
        changed = last is None or last.text != text
        # A synced document stays synced when edited, so it is removed when its file is.
        fields = {
            "removed": False,
            "synced": bool(synced_from) or (document.synced and not document.removed),
            "synced_from": synced_from or ("" if document.removed else document.synced_from),
        }
        if changed or any(getattr(document, name) != value for name, value in fields.items()):
            vars(document).update(fields)
            if changed:
                vars(document).update(parse_metadata(path, text))
                document.current = document.revisions.create(
                    number=last.number + 1 if last else 1,
                    text=text,
                    changed_at=changed_at or timezone.now(),
                    recorded_by=user.get_username() if user else "",
                )
            document.save()
            document_changed.send(Document, project=project, document=document)
    return document, changed


def remove_document(project: Project, path: str) -> Document:
    """Takes it out of the comparison. Its revisions stay, since conflicts quote them."""
    with locked(project):
        document = find_document(project, path)
        document.removed = True
        document.save(update_fields=["removed"])
        document_changed.send(Document, project=project, document=document)
    return document
