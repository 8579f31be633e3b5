"""The daily job that clears what has expired."""

from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from decisions.accounts.access import Level
from decisions.jobs.queue import start_job
from decisions.jobs.registry import every, job_kind
from decisions.jobs.running import RunningJob
from decisions.models import Heartbeat, Job, LanguageModelReply, Notification, Receipt, Upload

UPLOADS_KEPT_FOR = timedelta(days=1)
JOBS_KEPT_FOR = timedelta(days=7)
RECEIPTS_KEPT_FOR = timedelta(days=30)
READ_NOTIFICATIONS_KEPT_FOR = timedelta(days=90)
_HEARTBEATS_KEPT_FOR = timedelta(days=1)
# Each batch is a short write of its own. An upload, or what a job made, can be 100 MB.
_SMALL_ROW_BATCH, _LARGE_ROW_BATCH = 500, 1


@every(timedelta(hours=1))
def start_daily_clearing() -> Job:
    today = timezone.now().date().isoformat()
    return start_job(None, "clearing", {"day": today}, user=None, reuse=True)


@job_kind("clearing", title="Clearing what has expired", level=Level.ADMIN)
def clear_expired(job: RunningJob) -> dict[str, Any]:
    now = timezone.now()
    expired: dict[str, QuerySet[Any]] = {
        "sessions": Session.objects.filter(expire_date__lt=now),
        "uploads": Upload.objects.filter(created_at__lt=now - UPLOADS_KEPT_FOR),
        "receipts": Receipt.objects.filter(created_at__lt=now - RECEIPTS_KEPT_FOR),
        "jobs": Job.objects.filter(finished_at__lt=now - JOBS_KEPT_FOR),
        "news": Notification.objects.filter(
            read=True, created_at__lt=now - READ_NOTIFICATIONS_KEPT_FOR
        ).exclude(kind__in=Notification.TASKS),
        "replies": LanguageModelReply.objects.filter(expires_at__lt=now),
        "heartbeats": Heartbeat.objects.filter(at__lt=now - _HEARTBEATS_KEPT_FOR),
    }
    cleared = dict.fromkeys(expired, 0)
    for done, (name, rows) in enumerate(expired.items()):
        batch_size = _LARGE_ROW_BATCH if rows.model in (Upload, Job) else _SMALL_ROW_BATCH
        while keys := list(rows.order_by().values_list("pk", flat=True)[:batch_size]):
            job.report(100 * done / len(expired), f"Clearing old {name}.")
            rows.filter(pk__in=keys).only("pk").delete()
            cleared[name] += len(keys)
    return {"cleared": cleared}
