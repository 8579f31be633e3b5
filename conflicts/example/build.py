"""Makes the example project: a year in the life of a made-up booking app."""

import tomllib
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from decisions.ledger.append import append
from decisions.ledger.payloads import LINK_FIELDS, Fields
from decisions.models import Project
from decisions.projects import create_domain, create_project

_STORY = Path(__file__).parent / "story.toml"


def build_example(owner: User) -> Project:
    story = tomllib.loads(_STORY.read_text("utf-8"))
    slugs = (f"example-{n}" if n > 1 else "example" for n in count(1))
    with transaction.atomic():
        slug = next(slug for slug in slugs if not Project.objects.filter(slug=slug).exists())
        project = create_project(slug=slug, name=story["name"], owner=owner)
        for name in story["domains"]:
            create_domain(project, name)
        ids: dict[str, str] = {}
        for step in story["entries"]:
            line = _entry(project, step, ids)
            append(project, [line], user=owner)
            ids[step.get("name", "")] = line["id"]
    return project


def _entry(project: Project, step: dict[str, Any], ids: dict[str, str]) -> Fields:
    """Dates in the story count back from today, and its links use short names."""
    day = project.today() - timedelta(days=step["ago"])
    dated = {"timestamp": day.isoformat(), "source": step.get("source", "web")}
    if "retires" in step:
        return {"type": "retirement", "id": ids[step["retires"]], "reason": step["why"]} | dated
    number = project.records.holders().filter(day=day.toordinal()).count() + 1
    fields = {"type": "decision", "id": f"IRP-{day}-{number:03d}", "confidence": "high", "tags": []}
    fields |= {name: value for name, value in step.items() if name not in ("name", "ago")}
    fields["why"] = step["why"].format_map(ids)
    for name in step.keys() & LINK_FIELDS:
        fields[name] = [ids[target] for target in step[name]]
    if "review_on" in step:
        fields["review_on"] = (day + timedelta(days=step["review_on"])).isoformat()
    return fields | dated
