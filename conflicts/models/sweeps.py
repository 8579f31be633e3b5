from django.db import models
from django.utils import timezone

from conflicts.models.conflicts import Conflict
from decisions.models import Project


class Sweep(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="sweeps")
    since = models.CharField(max_length=40)
    paths = models.JSONField(default=list)
    same_tags = models.BooleanField(default=False)
    # The Monday of a weekly sweep. It is unique, so only one worker on one node starts it.
    week = models.DateField(null=True)
    started_by = models.TextField()
    started_at = models.DateTimeField(auto_now_add=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    # A running sweep's heartbeat. If it stops, the sweep was interrupted.
    beat_at = models.DateTimeField(auto_now_add=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)
    targets = models.PositiveIntegerField(default=0)
    # Numbers of the conflicts that it opened, and of those that it saw again.
    found = models.JSONField(default=list)
    seen_again = models.JSONField(default=list)
    suppressed = models.PositiveIntegerField(default=0)
    problems = models.JSONField(default=list)
    # What it compared and left out, and the pairs that are worth a look.
    coverage = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "week"], name="one_sweep_a_week")]
        indexes = [models.Index(fields=["status"])]

    @property
    def documents_checked(self) -> int:
        """Among its targets. A sweep of everything also counts the decisions."""
        return self.targets - int(self.coverage.get("new_decisions", 0))

    @property
    def is_finished(self) -> bool:
        return self.status in (self.Status.DONE, self.Status.FAILED)


class KeptAnswer(models.Model):
    """A cached model output: a statement's vector, or a reading of a pair. Safe to delete."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="kept_answers", db_index=False
    )
    key = models.CharField(max_length=64)  # a digest of the model's version and the texts
    model_version = models.CharField(max_length=40)
    used_at = models.DateTimeField(default=timezone.now)
    values = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_kept_answer")]


class KnownMismatch(models.Model):
    """A disagreement that people know of and want no report on, in their own words."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="known_mismatches")
    text = models.TextField()
    added_by = models.TextField()
    # Set if it was marked as known on a conflict's page, instead of described in words.
    conflict = models.ForeignKey(Conflict, models.CASCADE, null=True, related_name="+")


class SuppressedFinding(models.Model):
    """What a sweep found and did not report, because it is known."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="suppressed_findings")
    mismatch = models.JSONField()
