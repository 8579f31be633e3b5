from django.conf import settings
from django.db import models

from decisions import limits
from decisions.models.projects import Project, Role


class Token(models.Model):
    class Scope(models.TextChoices):
        FULL = "full", "Everything that I can do"
        PROPOSE = "propose", "Read and propose"
        READ = "read", "Read only"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=limits.NAME_CHARS)
    digest = models.CharField(max_length=64, unique=True)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.FULL)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """A link that lets someone join. It is deleted when used, unless it is shared."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=12, choices=Role)
    invitee = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    # Null where the first release, or a script, made it.
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    address = models.EmailField(blank=True, default="")  # offered as the address of the account
    by_mail = models.BooleanField(default=True, db_default=True)  # false if passed on by hand
    mailed_at = models.DateTimeField(null=True, blank=True)
    is_shared = models.BooleanField(default=False, db_default=False)
    uses = models.PositiveIntegerField(default=0, db_default=0)


class MemberAlias(models.Model):
    """Maps a name in the ledger, such as an imported one, to a member. Admins create these."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="aliases")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.TextField()
    key = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_alias_each")]

    def __str__(self) -> str:
        return self.name
