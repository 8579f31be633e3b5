"""What webhooks are told of conflicts. Call under the project's lock."""

from collections.abc import Sequence
from typing import Any

from django.template.defaultfilters import pluralize
from django.urls import reverse

from conflicts.judging.outcomes import OUTCOMES
from conflicts.models import Conflict, Evidence, Judgment
from decisions.models import Project
from decisions.webhooks.events import Event, add_topic
from decisions.webhooks.outbox import announce, listening

add_topic("conflicts", "conflict.opened", "conflict.judged", "sweep.finished")


def announce_conflict(project: Project, conflict: Conflict, evidence: Sequence[Evidence]) -> None:
    if listening(project):
        quotes = [{"quote": row.quote, "source": row.source} for row in evidence]
        text = f"Possible conflict: {conflict.question} ({conflict.name})"
        data = _described(conflict) | {"evidence": quotes}
        announce(project, Event("conflict.opened", text, conflict.get_absolute_url(), data))


def announce_sweep(project: Project, opened: Sequence[int]) -> None:
    """`opened` holds the numbers of the conflicts that it found. With none, nothing is sent."""
    if opened and listening(project):
        count, first = len(opened), project.conflicts.get(number=opened[0])
        text = f"A sweep found {count:,} possible conflict{pluralize(count)}"
        text += f"{pluralize(count, ':,. The first:')} {first.current_question} ({first.name})"
        path = reverse("sweeps", args=[project.slug])
        announce(project, Event("sweep.finished", text, path, {"count": count}, "conflict.opened"))


def announce_judgment(project: Project, conflict: Conflict, judgment: Judgment) -> None:
    if listening(project):
        verdict = OUTCOMES[judgment.outcome].label
        text = f"{conflict.name} was judged “{verdict}”: {conflict.current_question}"
        data = _described(conflict) | {
            "outcome": judgment.outcome,
            "rationale": judgment.rationale,
            "judged_by": judgment.judged_by,
        }
        announce(project, Event("conflict.judged", text, conflict.get_absolute_url(), data))


def _described(conflict: Conflict) -> dict[str, Any]:
    return {
        "id": conflict.name,
        "kind": conflict.kind,
        "severity": conflict.severity,
        "question": conflict.current_question,
    }
