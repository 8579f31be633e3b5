from django.db import models

from decisions.models import Domain, Project
from decisions.models.entries import AppendOnlyModel


class WordLists(models.Model):
    """What one domain adds to the vocabulary, or with no domain, what the whole project adds."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="word_lists")
    domain = models.OneToOneField(Domain, models.CASCADE, null=True, related_name="+")
    # Empty for the project's row: its stopwords are one of its settings.
    stopwords = models.JSONField(default=list)
    keep_words = models.JSONField(default=list)
    synonyms = models.JSONField(default=list)
    rivals = models.JSONField(default=list)
    incompatible = models.JSONField(default=list)
    # A domain's own. Empty where it follows the project's, and for the project's row.
    sensitivity = models.CharField(max_length=10, default="", db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(domain=None), name="one_project_word_list"
            )
        ]


class SettingsVersion(AppendOnlyModel):
    """A project's settings at one revision. With a `summary`, it also appears in their history."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="settings_versions", db_index=False
    )
    revision = models.PositiveIntegerField()
    values = models.JSONField()
    differences = models.JSONField(default=list)
    summary = models.TextField(default="")
    changed_by = models.TextField(default="")
    changed_at = models.DateTimeField()

    class Meta(AppendOnlyModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["project", "revision"], name="one_version_each")
        ]
