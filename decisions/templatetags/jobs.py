from typing import Any

from django import template

from decisions.jobs import queue
from decisions.jobs.registry import KINDS
from decisions.models import Job

register = template.Library()


@register.filter
def job_title(job: Job) -> str:
    return KINDS[job.kind].title


@register.filter
def is_unattended(job: Job) -> bool:
    return queue.is_unattended(job)


@register.simple_tag(takes_context=True)
def may_cancel(context: dict[str, Any], job: Job) -> bool:
    if job.project_id is None:
        return bool(context["user"].is_superuser)
    return queue.may_cancel(context["access"], job)
