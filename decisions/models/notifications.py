from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions import limits
from decisions.models.projects import Project


class Notification(models.Model):
    """One item on a person's "For me" page."""

    class Kind(models.TextChoices):
        APPROVAL_WANTED = "approval_wanted", "Approval wanted"
        AGENT_PROPOSAL = "agent_proposal", "From your agent"
        OBJECTION = "objection", "Objection"
        MENTIONED = "mentioned", "Mentioned"
        ANSWERED = "answered", "Answered"
        ASKED = "asked", "Asked"
        APPROVER_LEFT = "approver_left", "Approver left"
        PROPOSAL_SETTLED = "proposal_settled", "Settled"
        CONTRADICTED = "contradicted", "Contradicted"
        REPLACED = "replaced", "Changed"
        REVIEW_DUE = "review_due", "Review due"
        DEFERRAL_DUE = "deferral_due", "Deferral due"
        EXCEPTION_ENDED = "exception_ended", "Exception ran out"
        DOMAIN = "domain", "Decided"

    # These stay until they are done. The other kinds are news, which clears when it is read.
    TASKS = (
        Kind.APPROVAL_WANTED,
        Kind.AGENT_PROPOSAL,
        Kind.CONTRADICTED,
        Kind.REVIEW_DUE,
        Kind.DEFERRAL_DUE,
        Kind.EXCEPTION_ENDED,
    )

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
        indexes = [
            models.Index(fields=["user", "read"], name="notifications_of_user"),
            models.Index(fields=["project", "kind"], name="notifications_of_kind"),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def is_task(self) -> bool:
        return self.kind in self.TASKS


class FollowedDomain(models.Model):
    """A person's subscription to notifications about a domain."""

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


class MailChoice(models.Model):
    """How a person wants their notifications mailed. With no row, it is at once."""

    class Frequency(models.TextChoices):
        AT_ONCE = "at_once", "At once"
        DAILY = "daily", "Once a day, in one mail"
        NEVER = "never", "Not at all"

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    frequency = models.CharField(max_length=10, choices=Frequency)


class OutgoingMail(models.Model):
    """A queued mail. Its text and links are not stored, but rendered when it is sent."""

    class Kind(models.TextChoices):
        ITEM = "item"
        DIGEST = "digest"  # a person's rows that are due go in one mail
        INVITATION = "invitation"
        RESET = "reset"

    kind = models.CharField(max_length=10, choices=Kind)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    # Unconstrained, so that clearing an item costs no more and never waits for the sender.
    notification = models.ForeignKey(
        Notification,
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    address = models.EmailField(blank=True)  # of an invitation or a reset
    asked_from = models.CharField(max_length=64, blank=True)  # a digest of a network address
    seed = models.UUIDField(default=uuid4)
    attempts = models.PositiveIntegerField(default=0)
    # Why the last attempt failed, if the site's set-up or its mail server was at fault.
    site_fault = models.TextField(blank=True, default="")
    created_at = models.DateTimeField(default=timezone.now)
    # Null for a handled password reset, whose row remains to count towards the rate limits.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)


class Webhook(models.Model):
    """A URL that receives a project's events."""

    class Format(models.TextChoices):
        JSON = "json", "Signed JSON"
        SLACK = "slack", "Slack message"

    class Health(models.TextChoices):
        UNTRIED = "untried", "Not tried yet"
        WORKING = "working", "Working"
        FAILING = "failing", "Failing"
        PAUSED = "paused", "Paused"
        DISABLED = "disabled", "Turned off"

    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    label = models.CharField(max_length=limits.NAME_CHARS, default="")
    url = models.TextField()
    format = models.CharField(max_length=5, choices=Format)
    # Names of topics or of single events. With none, it gets everything.
    events = models.JSONField(default=list)
    secret = models.TextField()
    # This site's address as its admin reached it, for links where no base URL is set.
    site = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    # The admin who added it, or who last confirmed it.
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    kept_at = models.DateTimeField(null=True)
    # For one from before makers were recorded: the ids of the admins who may have added it.
    possible_makers = models.JSONField(default=list)
    is_paused = models.BooleanField(default=False)  # its creator is no longer an admin

    is_disabled = models.BooleanField(default=False)  # its receiver rejected it permanently
    last_error = models.TextField(default="")  # empty once a message gets through
    failing_since = models.DateTimeField(null=True)
    last_delivered_at = models.DateTimeField(null=True)
    next_send_at = models.DateTimeField(null=True)  # paces the messages to Slack

    class Meta:
        ordering = ["pk"]

    @property
    def name(self) -> str:
        return self.label or f"Webhook {self.pk}"

    @property
    def is_active(self) -> bool:
        return not (self.is_paused or self.is_disabled)

    @property
    def health(self) -> Health:
        if self.is_paused:
            return self.Health.PAUSED
        if self.is_disabled:
            return self.Health.DISABLED
        if self.last_error:
            return self.Health.FAILING
        return self.Health.WORKING if self.last_delivered_at else self.Health.UNTRIED

    @property
    def problem(self) -> str:
        """What is wrong, and what to do about it."""
        if not self.is_paused:
            return self.last_error
        if self.made_by:
            cause = f"It was paused when {self.made_by.get_username()} stopped being an admin here"
        elif self.possible_makers:
            cause = "Someone who may have added it is no longer an admin here"
        else:
            cause = "Whoever added it is no longer an admin here"
        earlier = f" Before that, it was failing. {self.last_error}" if self.last_error else ""
        return f"{cause}. Keep it only if you know who reads its messages.{earlier}"

    @property
    def host(self) -> str:
        """The rest of an address is often a secret."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


class Delivery(models.Model):
    """One message to one webhook. See `webhooks.outbox`."""

    class Status(models.TextChoices):
        WAITING = "waiting", "Waiting"
        DELIVERED = "delivered", "Delivered"
        FAILED = "failed", "Failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    message_id = models.UUIDField(default=uuid4)
    event = models.CharField(max_length=40)
    text = models.TextField()
    body = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    detail = models.TextField(default="")  # how the last attempt went
    # The receiver is down or rate limiting, so its other messages wait behind this one.
    holds_up_others = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            # In the order of sending, since every write looks up the next one.
            models.Index(
                fields=["webhook", "status", "-holds_up_others", "due_at", "id"],
                name="delivery_queue",
            )
        ]
