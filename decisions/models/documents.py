from django.db import models

from decisions.formatting import url_for
from decisions.models.entries import AppendOnlyModel
from decisions.models.projects import Project


class Document(models.Model):
    """A Markdown or text file of the project. All but `path` follows from its latest revision."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="documents", db_index=False)
    path = models.TextField()
    current = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="+")
    title = models.TextField(default="")
    # From its front matter, each as text; `tags` and `supersedes` as lists.
    authority = models.TextField(default="")
    status = models.TextField(default="")
    updated = models.TextField(default="")
    doc_type = models.TextField(default="")
    tags = models.JSONField(default=list)
    supersedes = models.JSONField(default=list)
    synced = models.BooleanField(default=False)  # synced from a folder; removed with its file
    # Which folder: see `documents.sync.source_of`. Empty if it was last synced by version 0.1.
    synced_from = models.TextField(default="", db_default="")
    removed = models.BooleanField(default=False)

    class Meta:
        ordering = ["path"]
        constraints = [
            models.UniqueConstraint(fields=["project", "path"], name="one_document_each")
        ]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return url_for("document", self.project.slug, self.path)


class Revision(AppendOnlyModel):
    document = models.ForeignKey(Document, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField()  # with LF line ends: line N is text.split("\n")[N - 1]
    changed_at = models.DateTimeField()
    recorded_by = models.TextField()

    class Meta(AppendOnlyModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["document", "number"], name="one_revision_each")
        ]
