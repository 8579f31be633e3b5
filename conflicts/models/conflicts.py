from datetime import date

from django.conf import settings
from django.db import models

from conflicts.models.tuning import SettingsVersion
from decisions.formatting import url_for
from decisions.models import Document, Project, Record, Status
from decisions.models.entries import AppendOnlyModel


class ConflictQuerySet(models.QuerySet["Conflict"]):
    def needing_attention(self, today: date) -> "ConflictQuerySet":
        return self.filter(
            models.Q(status="open") | models.Q(status="deferred", revisit_on__lte=today)
        )

    def unsettled(self) -> "ConflictQuerySet":
        return self.filter(status__in=["open", "deferred"])

    def involving(self, *seqs: int) -> "ConflictQuerySet":
        return self.filter(models.Q(earlier_seq__in=seqs) | models.Q(newer_seq__in=seqs))

    def exceptions(self) -> "ConflictQuerySet":
        return self.filter(until__isnull=False)

    def judged(self) -> "ConflictQuerySet":
        return self.exclude(verdict="")


class Conflict(models.Model):
    """A recorded warning that awaits a person."""

    class Status(models.TextChoices):
        OPEN = "open"
        DEFERRED = "deferred"
        RESOLVED = "resolved"
        DISMISSED = "dismissed"

    class Origin(models.TextChoices):
        CHECK = "check", "The check"
        SWEEP = "sweep", "A sweep"
        MODEL = "model", "The second reader"
        PLAN = "plan", "A plan rule"
        PERSON = "person", "A person"

    class Verdict(models.TextChoices):
        REAL = "real"
        FALSE = "false"

    class Closed(models.TextChoices):
        """Why it is resolved although no verdict settles it."""

        SIDE_LEFT = "side_left", "A side has left force"
        REPLACED = "replaced", "One side has replaced the other"
        CORRECTED = "corrected", "A correction removed the clash"
        MENDED = "mended", "The plan was mended"
        KNOWN = "known", "It is on the list of known mismatches"
        AGREED = "agreed", "An edit made the sides agree"
        REMOVED = "removed", "A document that it quotes was removed"

    project = models.ForeignKey(Project, models.PROTECT, related_name="conflicts", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    severity = models.CharField(max_length=6)
    origin = models.CharField(max_length=6, choices=Origin)
    question = models.TextField()
    reason = models.TextField()
    subject = models.TextField(default="")
    matched_on = models.JSONField(default=list)
    created_at = models.DateTimeField()
    created_by = models.TextField()
    # Where both sides are entries, their positions. They follow a side that is accepted,
    # reworded or reinstated; the evidence keeps the words as they were first seen.
    earlier_seq = models.PositiveIntegerField(null=True)
    newer_seq = models.PositiveIntegerField(null=True)
    # The ledger's last position when a later check last warned of the same pair.
    warned_again_at = models.PositiveIntegerField(default=0, db_default=0)
    # How many judgments it had when its disagreement last came back into the documents.
    returned_after = models.PositiveIntegerField(default=0, db_default=0)
    is_known = models.BooleanField(default=False, db_default=False)  # see `sweeps.known_list`
    # A correction removed the clash: see `proposals.corrections.recheck`.
    is_corrected_away = models.BooleanField(default=False, db_default=False)
    # `Closed.AGREED` or `Closed.REMOVED`, while its documents close it: see `sweeps.quotes`.
    edited_away = models.CharField(max_length=12, default="", db_default="")
    # Its `question` and `quotes` after a side was reworded: see `judging.status.restate`.
    restated = models.JSONField(default=dict)

    # What it was checked with, so that it can be replayed.
    checked = models.JSONField(default=dict)
    domain = models.TextField(default="")
    position = models.PositiveIntegerField()
    method = models.CharField(max_length=20, default="")
    basis = models.CharField(max_length=20, default="", db_default="")  # see `engine.types.Basis`
    rule = models.CharField(max_length=40, default="", db_default="")
    model_version = models.TextField(default="", db_default="")
    settings = models.ForeignKey(SettingsVersion, models.PROTECT, related_name="+")

    # Derived from its judgments and the ledger: see `judging.status`.
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    verdict = models.CharField(max_length=5, choices=Verdict, default="")
    revisit_on = models.DateField(null=True)
    until = models.DateField(null=True)  # when it runs out, while it stands as an exception
    closed_because = models.CharField(max_length=12, default="", db_default="")  # see `Closed`

    objects = ConflictQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_number_each")
        ]
        indexes = [
            models.Index(fields=["project", "status"]),
            models.Index(fields=["project", "origin", "verdict"]),
            models.Index(fields=["earlier_seq"]),
            models.Index(fields=["newer_seq"]),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return url_for("conflict", self.project.slug, self.number)

    @property
    def name(self) -> str:
        return f"CONFLICT-{self.number:03d}"

    @property
    def current_question(self) -> str:
        return str(self.restated.get("question", self.question))

    @property
    def pair(self) -> list[int]:
        """The positions of the earlier and the newer side; none unless both are entries."""
        return [self.earlier_seq, self.newer_seq] if self.earlier_seq and self.newer_seq else []

    @property
    def has_run_out(self) -> bool:
        return self.until is not None and self.until <= self.project.today()

    @property
    def is_settled(self) -> bool:
        return self.status in (self.Status.RESOLVED, self.Status.DISMISSED)


class EvidenceQuerySet(models.QuerySet["Evidence"]):
    def awaiting_edit(self) -> "EvidenceQuerySet":
        """The quotes that a verdict says must change, and that their documents still contain."""
        conflict = models.OuterRef("conflict")
        latest = Judgment.objects.filter(conflict=conflict).order_by("-pk").values("outcome")[:1]
        quotes = Evidence.objects.filter(conflict=conflict)
        ended = Record.objects.filter(
            project=models.OuterRef("conflict__project"),
            seq=models.OuterRef("seq"),
            status__in=[Status.SUPERSEDED, Status.RETIRED, Status.REJECTED],
        )
        one_was_edited = models.Exists(quotes.filter(document__isnull=False, line=0))
        must_change = (
            (models.Q(outcome="abandon") & ~models.Q(position="A"))
            | (models.Q(outcome="withdraw") & ~models.Q(position="B"))
            | (models.Q(outcome="reconcile") & ~one_was_edited)
            | models.Q(outcome="compromise")
        )
        return self.alias(outcome=models.Subquery(latest)).filter(
            must_change,
            ~models.Exists(quotes.filter(models.Exists(ended))),
            conflict__status=Conflict.Status.RESOLVED,
            conflict__closed_because="",
            conflict__edited_away="",
            conflict__newer_seq=None,
            document__removed=False,
            line__gt=0,
        )


class Evidence(models.Model):
    """One verbatim quote, and its source."""

    conflict = models.ForeignKey(Conflict, models.CASCADE, related_name="evidence")
    position = models.CharField(max_length=1)
    quote = models.TextField()
    source = models.TextField()  # an entry's id, or path:line
    seq = models.PositiveIntegerField(null=True)
    document = models.ForeignKey(Document, models.PROTECT, null=True, related_name="evidence")
    # 0 once the quote is no longer in its document.
    line = models.PositiveIntegerField(default=0)
    # A quote is one line. If its sentence spans several, this is the whole sentence.
    sentence = models.TextField(default="")
    spans = models.JSONField(default=list)

    objects = EvidenceQuerySet.as_manager()

    class Meta:
        ordering = ["position", "pk"]
        indexes = [models.Index(fields=["seq"])]


class Judgment(AppendOnlyModel):
    """A person's verdict. The latest one counts."""

    conflict = models.ForeignKey(Conflict, models.PROTECT, related_name="judgments")
    outcome = models.CharField(max_length=16)
    rationale = models.TextField(default="")
    revisit_on = models.DateField(null=True)
    until = models.DateField(null=True)  # makes "Keep both" an exception
    blocks = models.JSONField(default=list)
    owner = models.TextField(default="")
    judged_by = models.TextField()
    judged_at = models.DateTimeField()
    # Positions of the entries that it appended, and of those that it took out of force.
    appended = models.JSONField(default=list)
    ended = models.JSONField(default=list)
    # The fields, with their values, that the newer side took over from the earlier.
    handed_over = models.JSONField(default=dict)
    # The check warned of the two sides as this verdict reworded them.
    still_clashes = models.BooleanField(default=False, db_default=False)
    # It only takes back the judgment before it: see `judging.verdicts.undo_verdict`.
    is_undo = models.BooleanField(default=False, db_default=False)

    class Meta(AppendOnlyModel.Meta):
        ordering = ["pk"]


class PendingCheck(models.Model):
    """An entry that was recorded before the model had read it. See `conflicts.pending_checks`."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="pending_checks", db_index=False
    )
    seq = models.PositiveIntegerField()
    position = models.PositiveIntegerField()  # the ledger's last, when the rules checked it
    reworded = models.PositiveIntegerField(default=0)  # the entry whose wording it replaces
    retitled = models.BooleanField(default=False)  # a correction changed its `what`
    # Its `what` and `why` before a correction, if it then had conflicts that may now be gone.
    former_wording = models.JSONField(null=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "seq"], name="one_pending_check_each")
        ]
