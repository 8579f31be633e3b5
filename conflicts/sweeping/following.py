"""Keeps conflicts in step with the documents, however those change."""

from typing import Any

from conflicts.sweeping.known import is_known_list
from conflicts.sweeping.marking import apply_known_list
from conflicts.sweeping.quotes import follow_quotes
from decisions.models import Document, Project


def follow_document(project: Project, document: Document, **signal: Any) -> None:
    follow_quotes(project, [document])
    if is_known_list(document):
        apply_known_list(project)
