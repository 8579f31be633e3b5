"""The lineage picture on an entry's page."""

from typing import Any

from django import template

from decisions.models import Record
from irp_site.dashboard.lineage import Relations, neighbourhood_of, ties_of, ties_to_latest

register = template.Library()


@register.inclusion_tag("dashboard/lineage.html")
def lineage_of(
    record: Record, relations: Relations, latest: Record | None = None
) -> dict[str, Any]:
    ties = ties_of(relations.links)
    return {"picture": neighbourhood_of(record, ties + ties_to_latest(latest, ties))}
