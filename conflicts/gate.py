"""The gate, which lets CI fail while a conflict or a plan finding needs attention."""

from typing import Any

from conflicts.models import Conflict
from conflicts.plan.verification import as_json, verify_plan
from decisions.models import Project


def gate(project: Project) -> dict[str, Any]:
    waiting = project.conflicts.needing_attention(project.today()).order_by("number")
    blockers = [_blocker(conflict) for conflict in waiting]
    for finding in as_json(verify_plan(project))["findings"]:
        blockers.append({"id": finding["entries"][0], **finding})
    return {"passed": not blockers, "blockers": blockers}


def _blocker(conflict: Conflict) -> dict[str, Any]:
    state = f"was deferred until {conflict.revisit_on}" if conflict.revisit_on else "is open"
    return {
        "id": conflict.name,
        "kind": conflict.kind,
        "status": conflict.status,
        "message": f"{conflict.name} {state}: {conflict.current_question}",
    }
