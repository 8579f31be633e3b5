from django.db import models

from decisions.models.projects import Project

IMPORT_JOB = "import"


class ImportSpan(models.Model):
    """The positions that one import filled. Only the ledger records whether it was undone."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="import_spans")
    first_seq = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    # A ledger that was restored in part may since have other entries at these positions.
    last_hash = models.CharField(max_length=64)

    @property
    def seqs(self) -> tuple[int, int]:
        return self.first_seq, self.last_seq

    @property
    def size(self) -> int:
        return self.last_seq - self.first_seq + 1


class RememberedChoices(models.Model):
    """The options chosen for importing a log, reused for its next import."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="remembered_choices")
    # Identifies the log. See `decisions.imports.source.Marks`.
    marks = models.JSONField()
    choices = models.JSONField()


class Upload(models.Model):
    """Files between their preview and their import. In the database, so that any node has them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    name = models.TextField()
    archive = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)
