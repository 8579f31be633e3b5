"""Invitations that go to an address."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.crypto import salted_hmac

from decisions import limits
from decisions.accounts.links import invitation_link
from decisions.accounts.tokens import digest_of
from decisions.mail.server import require_mail
from decisions.models import Invitation, OutgoingMail, Project

_KEY_DIGITS = 48


def invitation_key(mail: OutgoingMail) -> str:
    """Worked out from the site's secret key each time, so that the outbox need not hold it."""
    signed = salted_hmac("irp-web invitation", mail.seed.hex, algorithm="sha256")
    return signed.hexdigest()[:_KEY_DIGITS]


def mail_invitation(
    project: Project, *, address: str, role: str, invitee: str, made_by: User | None
) -> str:
    """Returns the link that the mail will hold."""
    require_mail()
    with transaction.atomic():
        mail = OutgoingMail.objects.create(kind=OutgoingMail.Kind.INVITATION, address=address)
        invitee = invitee or address[: limits.NAME_CHARS]
        key = invitation_key(mail)
        link = invitation_link(project, role=role, invitee=invitee, made_by=made_by, secret=key)
        project.invitations.filter(digest=digest_of(key)).update(address=address)
        return link


def with_mail_status(invitations: Iterable[Invitation]) -> list[tuple[Invitation, str]]:
    """Each is "sent", "queued", "delayed" or "failed", or has no status if it is only a link."""
    outbox = OutgoingMail.objects.filter(kind=OutgoingMail.Kind.INVITATION)
    queued = {digest_of(invitation_key(mail)): mail for mail in outbox}

    def status(invitation: Invitation) -> str:
        if not invitation.address:
            return ""
        if mail := queued.get(invitation.digest):
            return "delayed" if mail.attempts else "queued"
        return "sent" if invitation.mailed_at else "failed"

    return [(invitation, status(invitation)) for invitation in invitations]
