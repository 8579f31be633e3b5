import uuid

from django.conf import settings
from django.db import models

from decisions.formatting import url_for
from decisions.models import Project


class PastedNotes(models.Model):
    """Meeting notes or a chat, while the person who pasted them works through their drafts."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="pasted_notes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    opening = models.TextField()  # the first line, used as their title in lists
    text = models.TextField(default="")
    notice = models.TextField(default="")  # why the model did not read all of it
    fingerprint = models.CharField(max_length=64)
    where_decided = models.TextField(blank=True)
    decided_on = models.DateField(null=True)
    edited_in = models.TextField(default="")  # the id of the page that last saved an edit
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return url_for("notes_drafts", self.project.slug, self.id)


class NotesDraft(models.Model):
    """A likely decision in the notes. Those beyond what a page holds are left out until opened."""

    class State(models.TextChoices):
        OPEN = "open"
        KEPT = "kept"
        DROPPED = "dropped"
        LEFT_OUT = "left_out"

    notes = models.ForeignKey(PastedNotes, models.CASCADE, related_name="drafts")
    state = models.CharField(max_length=10, choices=State)
    quotes = models.JSONField()  # pairs of a line's number and its text
    retracted_on = models.PositiveIntegerField(null=True)  # the line that takes it back
    # A digest of the draft as first found, so that it is recognised even after edits.
    fingerprint = models.CharField(max_length=64, db_index=True)
    what = models.TextField(blank=True)
    why = models.TextField(blank=True)
    domain = models.TextField(blank=True)
    owner = models.TextField(blank=True)
    edited_in = models.TextField(default="")
    seq = models.PositiveIntegerField(null=True)  # the entry that it was recorded as

    def get_absolute_url(self) -> str:
        return f"{self.notes.get_absolute_url()}#draft-{self.pk}"
