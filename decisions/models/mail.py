from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.models.notifications import Notification


class MailChoice(models.Model):
    """How a person wants their notifications mailed. With no row, it is at once."""

    class Frequency(models.TextChoices):
        AT_ONCE = "at_once", "At once"
        DAILY = "daily", "Once a day, in one mail"
        NEVER = "never", "Not at all"

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    frequency = models.CharField(max_length=10, choices=Frequency)


class OutgoingMail(models.Model):
    """A row of the outbox. It holds no text and no link: those are written as it is sent."""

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
    # Null for a reset that is dealt with, and stays a while to count towards the limits.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
