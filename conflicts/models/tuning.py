from django.db import models

from decisions.models import Domain, Project


class WordLists(models.Model):
    """What one domain adds to the vocabulary, or with no domain, what the whole project adds."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="word_lists")
    domain = models.OneToOneField(Domain, models.CASCADE, null=True, related_name="+")
    # Empty for the project's row: its stopwords are one of its settings.
    stopwords = models.JSONField(default=list)
    keep_words = models.JSONField(default=list)
    synonyms = models.JSONField(default=list)
    rivals = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(domain=None), name="one_project_word_list"
            )
        ]
