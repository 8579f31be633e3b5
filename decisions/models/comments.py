from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.models.projects import Project


class Comment(models.Model):
    """A comment on an entry or a conflict. Only members see it, and it is not in the ledger."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="comments", db_index=False)
    # What it was written on, such as "entry:12". Not a link to a record, which a rebuild deletes.
    subject = models.CharField(max_length=40)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["project", "subject"], name="comments_on_subject")]

    @property
    def topic(self) -> str:
        """The subject of the notifications about this comment."""
        return f"comment:{self.pk}"

    @property
    def anchor(self) -> str:
        return f"comment-{self.pk}"
