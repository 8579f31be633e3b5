from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.formatting import url_for
from decisions.models.projects import Project

_TIME_FOR_A_WORKER_TO_START = timedelta(seconds=5)


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING)


class Job(models.Model):
    """A background job. The unfinished rows are the queue. A site-wide job has no project."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=50)
    arguments = models.JSONField()
    request_digest = models.CharField(max_length=64, db_index=True)
    status = models.CharField(max_length=10, choices=JobStatus, default=JobStatus.QUEUED)
    percent = models.PositiveSmallIntegerField(default=0)
    detail = models.TextField(blank=True)  # what is under way, or why it failed
    result = models.JSONField(null=True)
    failure_status = models.PositiveSmallIntegerField(null=True)  # for a route that waited
    failure_code = models.CharField(max_length=50, blank=True, default="")  # `Refusal.code`
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    run_after = models.DateTimeField(default=timezone.now)
    priority = models.SmallIntegerField(default=0)  # higher runs first
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=32, blank=True)  # the last one to claim it
    claimed_at = models.DateTimeField(null=True)  # identifies the current attempt

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["status", "run_after"], name="job_queue")]
        constraints = [
            models.UniqueConstraint(
                fields=["request_digest"],
                condition=models.Q(status__in=UNFINISHED),
                name="one_unfinished_job_per_request",
            )
        ]

    def get_absolute_url(self) -> str:
        if self.project is None:
            return url_for("site_job", self.id)
        return url_for("job", self.project.slug, self.id)

    @property
    def needs_worker(self) -> bool:
        """Whether it is unfinished, and old enough for a worker to have started."""
        is_new = timezone.now() - self.created_at < _TIME_FOR_A_WORKER_TO_START
        return not (self.is_finished or is_new)

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED


class Heartbeat(models.Model):
    """When a worker last showed that it is alive. See `decisions.jobs.heartbeats`."""

    worker = models.CharField(max_length=32, primary_key=True)
    at = models.DateTimeField()


class ExportPiece(models.Model):
    """Part of the file that a job wrote. In the database, since the worker may be elsewhere."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="export_pieces", db_index=False)
    number = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_piece_each")]
