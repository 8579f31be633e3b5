"""The plan page, and the page that reopens a finished task."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.capture import capture
from conflicts.judging.recording import Actor
from conflicts.plan.forms import PRIORITIES
from conflicts.plan.plan import Item, Plan, plan_of
from conflicts.plan.rules import RULES, PlanFault, outgrown
from conflicts.plan.verification import faults_in
from conflicts.tuning.settings import ProjectChange, change_project
from decisions.accounts.access import Access, Level
from decisions.errors import validated
from decisions.ledger.changes import continuation
from decisions.ledger.fields import Act
from decisions.ledger.lookup import at
from decisions.models import Status
from decisions.web.forms import ListField, PlainForm
from decisions.web.guards import project_page

_MOST_FINDINGS = 10
_MOST_ROWS = 50
_RANKS = {priority: rank for rank, priority in enumerate(PRIORITIES)}


class LadderForm(PlainForm):
    priority_ladder = ListField(
        label="Categories", lines=True, help_text="One on each line, the highest first."
    )


@project_page(Level.VIEW, methods=("GET", "POST"))
def plan_page(request: HttpRequest, access: Access) -> HttpResponse:
    project, posted = access.project, request.method == "POST"
    initial = {"priority_ladder": project.priority_ladder}
    form = LadderForm(request.POST if posted else None, initial=initial)
    form.fields["priority_ladder"].widget.attrs["rows"] = 7
    if posted:
        access.require(Level.ADMIN)
    if form.is_valid():
        with form.catching_refusals():
            change_project(project, validated(ProjectChange, form.cleaned_data), user=access.user)
            messages.success(request, "Saved the priority ladder.")
            return redirect(f"{request.path}?ladder")
    plan = plan_of(project)
    findings, advice = faults_in(project, plan), list(outgrown(plan))
    # The gate's two halves, counted here so that a large plan is verified only once.
    waiting = project.conflicts.needing_attention(project.today()).count()
    requirements = sorted(plan.requirements, key=lambda r: _RANKS.get(r.priority, len(_RANKS)))
    done = [item for item in plan.items if item.type == "task" and item.status == "done"]
    checklist = _checklist(findings)
    context = {
        "form": form,
        "is_empty": not plan.items,
        "finding_count": len(findings),
        "waiting_count": waiting,
        "failed": [rule for rule in checklist if rule["count"]],
        "passed": [rule["label"] for rule in checklist if not rule["count"]],
        "advice": advice[:_MOST_FINDINGS],
        "advice_count": len(advice),
        "capacities": plan.capacities(),
        "requirements": _listing(plan, requirements, "requirement"),
        "tasks": _listing(plan, plan.tasks + done, "task"),
    }
    return render(request, "plan/plan.html", context)


def _checklist(findings: list[PlanFault]) -> list[dict[str, Any]]:
    found = {rule: [each for each in findings if each.rule == rule] for rule in RULES}
    return [
        {"label": label, "count": len(found[rule]), "findings": found[rule][:_MOST_FINDINGS]}
        for rule, label in RULES.items()
    ]


def _listing(plan: Plan, items: list[Item], type: str) -> dict[str, Any]:
    rows = [
        {
            "item": item,
            "priority": PRIORITIES.get(item.priority, ""),
            "milestone": plan.milestone_of(item),
            "days": plan.effort_of(item) if type == "requirement" else item.effort,
            "tasks": len(plan.tasks_for(item)),
            "waits_for": plan.waits_for(item),
        }
        for item in items[:_MOST_ROWS]
    ]
    return {"type": type, "count": len(items), "rows": rows}


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def reopen_task(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    project, task = access.project, at(access.project, seq)
    if task.status != Status.DONE:
        messages.info(request, "Only a task that is done can be reopened.")
        return redirect(task)
    form = PlainForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with form.catching_refusals():
            draft = continuation(task, Act.REINSTATE, type="task", reinstates=task.id, source="web")
            made = capture(project, draft, Actor.now(access.user))
            messages.success(request, "Reopened.")
            return redirect("entry", project.slug, made["seq"])
    return render(request, "plan/reopen.html", {"record": task, "form": form})
