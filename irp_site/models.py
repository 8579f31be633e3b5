from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.models import Notification, Project

_SLACK_SILENT_AFTER = timedelta(seconds=90)


class SharedSecret(models.Model):
    """The secret key of a site on PostgreSQL, so that every node signs alike. It has one row."""

    key = models.TextField()


class SlackConnection(models.Model):
    """The Slack app's tokens, and what its listener last reported. One row, never backed up."""

    bot_token = models.TextField()
    app_token = models.TextField()
    site = models.TextField()  # this site's address, for links where IRP_BASE_URL is not set
    team_id = models.TextField(default="")
    team_name = models.TextField(default="")
    problem = models.TextField(default="")
    reported_at = models.DateTimeField(null=True)

    @property
    def is_connected(self) -> bool:
        if self.problem or self.reported_at is None:
            return False
        return timezone.now() - self.reported_at < _SLACK_SILENT_AFTER

    def if_unchanged(self) -> models.QuerySet["SlackConnection"]:
        """This row, unless its tokens have been replaced since it was read."""
        return SlackConnection.objects.filter(bot_token=self.bot_token, app_token=self.app_token)


class SlackChannel(models.Model):
    team_id = models.TextField()
    channel_id = models.TextField()
    name = models.TextField(default="")  # as it was when it was tied
    project = models.ForeignKey(Project, models.CASCADE, related_name="slack_channels")
    tied_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team_id", "channel_id"], name="one_project_a_channel")
        ]


class SlackIdentity(models.Model):
    team_id = models.TextField()
    slack_user_id = models.TextField()
    name = models.TextField(default="")  # as it was when it was tied
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="slack_identities"
    )
    wants_direct_messages = models.BooleanField(default=False)
    last_messaged_at = models.DateTimeField(null=True)  # paces them
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team_id", "slack_user_id"], name="one_account_a_slack_user"
            ),
            models.UniqueConstraint(fields=["team_id", "user"], name="one_slack_user_an_account"),
        ]


class DirectMessage(models.Model):
    """A notification that waits to be sent in Slack. Its text is rendered when it is sent."""

    identity = models.ForeignKey(SlackIdentity, models.CASCADE, related_name="+")
    # Unconstrained, so that clearing an item costs no more and never waits for the sender.
    notification = models.ForeignKey(
        Notification, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
