"""The connected language model: its settings, each project's usage, and stored replies."""

from django.db import models

from decisions.models.projects import Project

DEFAULT_DAILY_CALLS = 500


class LanguageModelSettings(models.Model):
    """What a site admin entered. It has at most one row."""

    url = models.TextField(default="")
    model = models.TextField(default="")
    daily_calls = models.PositiveIntegerField(default=DEFAULT_DAILY_CALLS)  # for each project


class LanguageModelKey(models.Model):
    """A table of its own, so that backups leave it out. A key is sent only to its own `url`."""

    url = models.TextField()
    key = models.TextField()


class LanguageModelUsage(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="language_model_usage")
    day = models.DateField()  # in UTC, so that changing the time zone does not reset the cap
    calls = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="one_usage_a_day")]


class LanguageModelReply(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)  # of the request
    text = models.TextField(default="")  # JSON, or empty while the call is under way
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_reply_each")]
