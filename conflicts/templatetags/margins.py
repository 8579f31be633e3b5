"""A rendered document with its conflicts in the margin."""

from collections.abc import Sequence
from typing import Any

from django import template

from conflicts.sweeps.document_views import Note, notes_on
from decisions.documents.rendering import Stretch, stretches_of
from decisions.models import Document, Project

register = template.Library()


@register.simple_tag
def laid_out(
    project: Project, text: str, notes: Sequence[Note], title: str
) -> list[Stretch[Note]] | None:
    return stretches_of(project, text, notes, title)


@register.simple_tag
def margin_notes(document: Document, lines: Sequence[Any]) -> list[Note]:
    """`lines` are those of `marked_lines`."""
    quoted = ((line.number, line.text, each) for line in lines for each in line.conflicts)
    return notes_on(document, quoted)
