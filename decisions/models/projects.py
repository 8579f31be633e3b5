import uuid
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.utils.timezone import now

from decisions import limits
from decisions.formatting import url_for
from decisions.ledger.payloads import Fields, text, texts
from decisions.queries import prepared
from decisions.text.languages import default_stopwords


def default_ladder() -> list[str]:
    return [
        "security",
        "core function",
        "user experience",
        "performance",
        "maintainability",
        "nice to have",
    ]


# The methods that use the local models where they are installed, and so keep vectors.
METHODS_WITH_MEANING = ("meaning", "language_model")


class Project(models.Model):
    # Workers key their caches on this, since a restored database reuses primary keys.
    uid = models.UUIDField(default=uuid.uuid4, editable=False, unique=True)
    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=limits.NAME_CHARS)
    public = models.BooleanField(default=False)
    timezone = models.CharField(max_length=64, default="UTC")
    language = models.CharField(max_length=20, default="en")
    window_size = models.PositiveSmallIntegerField(default=10)
    check_method = models.CharField(max_length=20, default="ranked")
    # The host that its admin agreed to send text to, by choosing the method `language_model`.
    language_model_host = models.TextField(default="", db_default="", editable=False)
    check_scope = models.CharField(max_length=10, default="all")
    sensitivity = models.CharField(max_length=10, default="normal")
    stopwords = models.JSONField(default=default_stopwords)
    weekly_sweep = models.BooleanField(default=False)
    # Shows the plan while it is still empty. One that has entries is always shown.
    show_plan = models.BooleanField(default=False, db_default=False)
    priority_ladder = models.JSONField(default=default_ladder)
    # The account ids of each protected domain's approvers, by its case-folded name. It is here and
    # not on Domain, so that a write learns without a query that nothing is protected.
    domain_approvers = models.JSONField(default=dict, db_default={}, editable=False)
    # Derived: whether the ledger has a sign-off entry. Until it does, writes skip those queries.
    has_sign_offs = models.BooleanField(default=False, db_default=False, editable=False)
    # Incremented to invalidate every worker's cache: of the settings, and of the index.
    revision = models.PositiveIntegerField(default=0, editable=False)
    epoch = models.PositiveIntegerField(default=0, editable=False)
    # The DERIVED_VERSION by which its derived state was built, or 0 if it needs a rebuild.
    derived_version = models.PositiveSmallIntegerField(default=0, db_default=0, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="window_size_in_range",
                condition=models.Q(window_size__range=(1, limits.WINDOW_SIZE)),
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return url_for("overview", self.slug)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def uses_meaning(self) -> bool:
        return self.check_method in METHODS_WITH_MEANING

    def today(self) -> date:
        return now().astimezone(self.zone).date()

    @cached_property
    def domain_names(self) -> dict[str, str]:
        """Each domain's name, by its case-folded form."""
        return dict(_domain_names(self))

    def domain_of(self, domain: str, tags: Iterable[str]) -> str:
        """An entry's domain: its own field, else its first tag that names one."""
        names = self.domain_names
        if domain:
            return names.get(domain.casefold(), domain)
        return next((names[tag.casefold()] for tag in tags if tag.casefold() in names), "")

    def protected_domain(self, fields: Fields) -> str:
        """The domain of an entry with these fields, if that domain is protected."""
        if not self.domain_approvers:
            return ""
        typed = " ".join(text(fields.get("domain")).split())
        name = self.domain_of(typed, texts(fields.get("tags")))
        return name if name.casefold() in self.domain_approvers else ""


class Role(models.TextChoices):
    VIEWER = "viewer"
    CONTRIBUTOR = "contributor"
    ADMIN = "admin"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=12, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class Domain(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="domains")
    name = models.CharField(max_length=limits.NAME_CHARS)
    key = models.TextField()

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_domain_each")]

    def __str__(self) -> str:
        return self.name


@prepared
def _domain_names(project: Project) -> models.QuerySet[Domain, tuple[str, str]]:
    return Domain.objects.filter(project=project).values_list("key", "name")
