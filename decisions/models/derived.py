"""State derived from the ledger. Every row here can be deleted and rebuilt."""

from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db import models

from decisions.formatting import url_for
from decisions.ledger import payloads
from decisions.models.entries import Entry
from decisions.models.projects import Project

# A review is flagged from this many days before it is due.
REVIEW_NOTICE_DAYS = 14


class Status(models.TextChoices):
    IN_FORCE = "in_force", "In force"
    PROPOSED = "proposed", "Waiting for a decision"
    SUPERSEDED = "superseded", "Replaced"
    RETIRED = "retired", "Retired"
    ACCEPTED = "accepted", "Accepted"
    REJECTED = "rejected", "Rejected"
    DONE = "done", "Done"
    UNCONFIRMED = "unconfirmed", "Unconfirmed"
    RECORDED = "recorded", "Recorded"
    UNDONE = "undone", "Undone"


class RecordQuerySet(models.QuerySet["Record"]):
    def readable(self) -> "RecordQuerySet":
        """With the entry's text, and without the columns that only the index reads."""
        return self.select_related("entry").defer("terms", "facets", "haystack")

    def holders(self) -> "RecordQuerySet":
        """Excludes retirements, which carry their target's id instead of their own."""
        return self.exclude(type="retirement")

    def not_undone(self) -> "RecordQuerySet":
        return self.exclude(status=Status.UNDONE)

    def in_force(self) -> "RecordQuerySet":
        return self.filter(type="decision", status=Status.IN_FORCE)

    def waiting(self) -> "RecordQuerySet":
        return self.filter(type="proposal", status=Status.PROPOSED)

    def review_due(self, today: date) -> "RecordQuerySet":
        return self.filter(review_on__lte=today, status=Status.IN_FORCE)

    def corrected_after(self, position: int) -> "RecordQuerySet":
        # The first condition is that of the partial index, which SQLite must see to use it.
        return self.filter(corrected_at__gt=0).filter(corrected_at__gt=position)

    def changed_after(self, position: int) -> "RecordQuerySet":
        """Recorded, ended or corrected later than that position."""
        return self.filter(changed_at__gt=position) | self.corrected_after(position)

    def newest_first(self) -> "RecordQuerySet":
        return self.order_by("-day", "-seq")


class Record(models.Model):
    """The current state of one ledger entry."""

    entry = models.OneToOneField(Entry, models.DO_NOTHING, primary_key=True, related_name="record")
    project = models.ForeignKey(Project, models.CASCADE, related_name="records", db_index=False)
    seq = models.PositiveIntegerField()
    # The decision's number, which all its entries share. 0 if it is no decision or proposal.
    number = models.PositiveIntegerField(default=0, db_default=0)
    # The position of the first entry of the same decision or plan item. 0 for other entries.
    first_seq = models.PositiveIntegerField(default=0, db_default=0)
    key = models.TextField()
    original_key = models.TextField(default="")
    # The file or row that it was imported from, so that importing again finds it.
    import_key = models.TextField(default="")
    type = models.TextField()
    status = models.CharField(max_length=12, choices=Status)
    # Days are ordinals with 0 for unknown, so that unknown sorts first on every database.
    day = models.PositiveIntegerField()
    review_on = models.DateField(null=True)
    # The position and the day at which it left force; `left_at` is 0 while it has not.
    left_at = models.PositiveIntegerField(default=0)
    left_day = models.PositiveIntegerField(default=0)
    # The last position that touched this row: an index catches up from here.
    changed_at = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    terms = models.TextField()
    facets = models.TextField()
    haystack = models.TextField()
    # The fields that corrections and reviews have changed, as JSON; empty until there is one.
    mended = models.TextField(default="", db_default="")
    # The position of its latest correction, or 0.
    corrected_at = models.PositiveIntegerField(default=0, db_default=0)

    objects = RecordQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "seq"], name="one_record_each")]
        indexes = [
            models.Index(fields=["project", "key"]),
            models.Index(fields=["project", "number"]),
            models.Index(fields=["project", "first_seq"]),
            models.Index(
                fields=["project", "original_key"],
                condition=models.Q(original_key__gt=""),
                name="renamed_records",
            ),
            models.Index(fields=["project", "import_key"]),
            models.Index(fields=["project", "changed_at"]),
            models.Index(fields=["project", "type", "status", "day", "seq"]),
            models.Index(fields=["project", "review_on"]),
            models.Index(
                fields=["project", "corrected_at"],
                condition=models.Q(corrected_at__gt=0),
                name="corrected_records",
            ),
        ]

    def get_absolute_url(self) -> str:
        """All the entries of a decision share one address."""
        return url_for("entry", self.project.slug, self.first_seq or self.seq)

    def break_cycle(self) -> None:
        """Lets its text be freed as soon as the record is dropped.

        Django points the entry back at its record. Only the garbage collector frees such a pair,
        and it goes by the number of objects, not by their size.
        """
        self.entry._state.fields_cache.pop("record", None)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The entry's fields, with its corrections and reviews applied."""
        return payloads.current_fields(self.entry.payload, self.mended)

    @property
    def recorded_fields(self) -> dict[str, Any]:
        """The entry's fields as first recorded."""
        return payloads.current_fields(self.entry.payload, "")

    @property
    def is_edit(self) -> bool:
        return self.type in payloads.EDIT_LINKS and payloads.is_edit(self.fields)

    @property
    def is_sign_off(self) -> bool:
        return self.type in payloads.SIGN_OFF_TYPES and payloads.is_sign_off(self.fields)

    @property
    def is_undo(self) -> bool:
        return self.type == "undo" and payloads.is_undo(self.fields)

    @property
    def is_agent_proposal(self) -> bool:
        return self.type == "proposal" and self.fields["source"] == payloads.AGENT_SOURCE

    @property
    def id(self) -> str:
        return str(self.fields["id"])

    @property
    def title(self) -> str:
        if self.type == "retirement":
            return f"Retired {self.id}"
        if self.is_edit:
            about = payloads.text(self.fields["about"])
            return f"Corrected {about}" if self.type == "correction" else f"{about} still holds"
        if self.is_sign_off:
            verb = "Approved" if self.fields.get("verdict") == "approve" else "Objected to"
            verb = "Named the approvers of" if self.type == "approvers" else verb
            return f"{verb} {payloads.text(self.fields['about'])}"
        return str(self.fields["what"]) or "Untitled entry"

    @property
    def reference(self) -> str:
        """How a message names it: "#51 (IRP-2026-04-12-001)", or the id if it has no number."""
        return f"#{self.number} ({self.id})" if self.number and self.id else self.id

    @property
    def short_name(self) -> str:
        """How a page names it: "#51", or "this task" if it has no number."""
        return f"#{self.number}" if self.number else f"this {self.type[:30]}"

    @property
    def stated_confidence(self) -> str:
        return payloads.stated_confidence(self.fields.get("confidence"))

    @property
    def owner(self) -> str:
        return payloads.owner_of(self.fields)

    @property
    def domain(self) -> str:
        return self.project.domain_of(payloads.text(self.fields.get("domain")), self.fields["tags"])

    @property
    def decided_on(self) -> date | None:
        return date.fromordinal(self.day) if self.day else None

    @property
    def review_state(self) -> str:
        """Either "due", "soon" or empty."""
        if self.review_on is None or self.status != Status.IN_FORCE:
            return ""
        left = self.review_on - self.project.today()
        return "due" if left.days <= 0 else "soon" if left <= timedelta(REVIEW_NOTICE_DAYS) else ""

    @property
    def is_live(self) -> bool:
        """Whether a new entry may still replace or retire it."""
        live = (Status.IN_FORCE, Status.PROPOSED, Status.RECORDED)
        return self.status in live and not (self.is_edit or self.is_undo or self.is_sign_off)


class EntryVector(models.Model):
    """The embeddings of an entry's views, end to end, for one version of the model."""

    entry = models.OneToOneField(Entry, models.DO_NOTHING, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="vectors", db_index=False)
    seq = models.PositiveIntegerField()
    model_version = models.CharField(max_length=40)
    values = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "model_version", "seq"])]


class Link(models.Model):
    """A reference from an entry to an id. Not a foreign key, as the target may not exist yet."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="links", db_index=False)
    seq = models.PositiveIntegerField()
    day = models.PositiveIntegerField()
    kind = models.CharField(max_length=16)
    # The entry's own id, or the `successor` named by a note.
    source = models.TextField()
    target = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "target"]),
            models.Index(fields=["project", "source"]),
        ]


class IdCounter(models.Model):
    """The highest number that any entry has used or named under one day's prefix."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="counters", db_index=False)
    prefix = models.CharField(max_length=20)
    # Text, because an imported id may hold more digits than an integer column.
    last = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "prefix"], name="one_counter_each")
        ]
