from django import template

from decisions.imports.undo import is_undone, last_import
from decisions.models import ImportSpan, Project

register = template.Library()


@register.simple_tag
def import_to_undo(project: Project) -> ImportSpan | None:
    span = last_import(project)
    return None if span is None or is_undone(span) else span


@register.simple_tag
def was_undone(project: Project, last_seq: int | str) -> bool:
    """For an import's result, which has no position if it added nothing."""
    return bool(last_seq) and not project.records.filter(seq=last_seq).not_undone().exists()
