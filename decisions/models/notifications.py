from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.models.projects import Project


class Notification(models.Model):
    """One item of a person's "For me". Only `notifications.telling` makes these."""

    class Kind(models.TextChoices):
        APPROVAL_WANTED = "approval_wanted", "Approval wanted"
        OBJECTION = "objection", "Objection"
        MENTIONED = "mentioned", "Mentioned"
        ANSWERED = "answered", "Answered"
        ASKED = "asked", "Asked"
        PROPOSAL_SETTLED = "proposal_settled", "Settled"
        CONTRADICTED = "contradicted", "Contradicted"
        REPLACED = "replaced", "Changed"
        REVIEW_DUE = "review_due", "Review due"
        DEFERRAL_DUE = "deferral_due", "Deferral due"
        DOMAIN = "domain", "Decided"

    # These stay until they are done. The other kinds are news, which clears when it is read.
    TASKS = (Kind.APPROVAL_WANTED, Kind.CONTRADICTED, Kind.REVIEW_DUE, Kind.DEFERRAL_DUE)

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="notifications", db_index=False
    )
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="notifications", db_index=False
    )
    kind = models.CharField(max_length=20, choices=Kind)
    # What it is about, such as "conflict:7", so that it can be found when that is done.
    topic = models.TextField()
    entries = models.JSONField(default=list)
    text = models.TextField()
    # Set if the text has a full name, which the API leaves out even after its owner changes it.
    api_text = models.TextField(blank=True, default="")
    url = models.TextField()  # a path on this site
    read = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    mailed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "topic", "kind", "user"], name="one_notification_each"
            )
        ]
        indexes = [models.Index(fields=["user", "read"], name="notifications_of_user")]

    def __str__(self) -> str:
        return self.text

    @property
    def is_task(self) -> bool:
        return self.kind in self.TASKS


class FollowedDomain(models.Model):
    """A person wants word of what is decided in a domain."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="followed_domains", db_index=False
    )
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # The case-folded name: an entry may name a domain that the project does not list.
    key = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "key", "user"], name="one_following_each")
        ]
