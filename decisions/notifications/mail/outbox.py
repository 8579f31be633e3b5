"""Queues mail: notifications at each person's frequency, invitations and password resets."""

from collections.abc import Collection, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from django.contrib.auth.forms import PasswordResetForm
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from decisions.accounts.access import digest_of
from decisions.accounts.links import invitation_link
from decisions.errors import NotFound, Refusal
from decisions.models import Invitation, MailChoice, Membership, Notification, OutgoingMail, Project
from decisions.notifications.mail.smtp import has_mail, require_mail
from decisions.queries import insert, prepared

DIGEST_TIME = time(7)
_KEY_DIGITS = 32
Frequency = MailChoice.Frequency

_INVITATION_KEY_DIGITS = 48

# Rate limits on password reset requests.
RESET_WINDOW = timedelta(hours=1)
MOST_FOR_AN_ADDRESS = 3
MOST_FROM_A_CALLER = 20


@prepared
def _chosen_frequency(user: User) -> QuerySet[MailChoice, str]:
    return MailChoice.objects.filter(user=user).values_list("frequency", flat=True)


def frequency_of(user: User) -> str:
    return next(iter(_chosen_frequency(user)), Frequency.AT_ONCE)


def next_digest(user: User) -> datetime:
    """In the time zone of the first project that they joined, so that there is one a day."""
    first = Membership.objects.filter(user=user).select_related("project").order_by("pk").first()
    now = timezone.localtime(timezone=first.project.zone if first else None)
    today = datetime.combine(now.date(), DIGEST_TIME, now.tzinfo)
    return today if today > now else today + timedelta(days=1)


def _schedule_for(user: User, frequency: str) -> dict[str, Any]:
    if frequency == Frequency.DAILY:
        return {"kind": OutgoingMail.Kind.DIGEST, "due_at": next_digest(user)}
    return {"kind": OutgoingMail.Kind.ITEM, "due_at": timezone.now()}


def queue_notifications(notifications: Sequence[Notification], **signal: Any) -> None:
    """Receives `notified`, in the transaction that created the notifications."""
    if not has_mail():
        return
    for item in notifications:
        if item.user.email and (frequency := frequency_of(item.user)) != Frequency.NEVER:
            timing = _schedule_for(item.user, frequency)
            insert(OutgoingMail(user=item.user, notification=item, **timing))


def choose_frequency(user: User, frequency: str) -> None:
    """Also reschedules or deletes the mail that is already queued for them."""
    with transaction.atomic():
        MailChoice.objects.update_or_create(user=user, defaults={"frequency": frequency})
        waiting = OutgoingMail.objects.filter(user=user)
        if frequency == Frequency.NEVER:
            waiting.delete()
        else:
            timing = _schedule_for(user, frequency)
            waiting.exclude(kind=timing["kind"]).update(**timing)


def _stop_key(user: User) -> str:
    """Tied to the address, so that the holder of an earlier address cannot unsubscribe them."""
    signed = salted_hmac("irp-web stop mail", f"{user.pk} {user.email}", algorithm="sha256")
    return f"{user.pk}-{signed.hexdigest()[:_KEY_DIGITS]}"


def stop_link(user: User) -> str:
    return reverse("stop_mail", query={"key": _stop_key(user)})


def user_to_stop(key: str) -> User:
    number = key.partition("-")[0]
    is_number = number.isascii() and number.isdecimal() and len(number) < 10
    user = User.objects.filter(pk=number).first() if is_number else None
    if user is None or not constant_time_compare(key, _stop_key(user)):
        raise NotFound(
            "This link is incomplete, or was sent to an address that the account no longer has. "
            "You can also stop mail from your account page."
        )
    return user


def invitation_key(mail: OutgoingMail) -> str:
    """Derived from the site's secret key each time, so that the outbox need not store it."""
    signed = salted_hmac("irp-web invitation", mail.seed.hex, algorithm="sha256")
    return signed.hexdigest()[:_INVITATION_KEY_DIGITS]


def mail_invitation(
    project: Project, *, address: str, role: str, invitee: str, made_by: User | None
) -> str:
    """Returns the link that the mail will hold."""
    require_mail()
    with transaction.atomic():
        mail = OutgoingMail.objects.create(kind=OutgoingMail.Kind.INVITATION, address=address)
        return invitation_link(
            project,
            role=role,
            invitee=invitee,
            address=address,
            made_by=made_by,
            mailed_secret=invitation_key(mail),
        )


def with_mail_status(invitations: Collection[Invitation]) -> list[tuple[Invitation, str]]:
    """Each is "sent", "queued", "delayed" or "failed", or has no status if it is only a link."""
    outbox = OutgoingMail.objects.filter(kind=OutgoingMail.Kind.INVITATION) if invitations else ()
    queued = {digest_of(invitation_key(mail)): mail for mail in outbox}

    def status(invitation: Invitation) -> str:
        if not (invitation.address and invitation.by_mail):
            return ""
        if mail := queued.get(invitation.digest):
            return "delayed" if mail.attempts else "queued"
        return "sent" if invitation.mailed_at else "failed"

    return [(invitation, status(invitation)) for invitation in invitations]


class TooManyResets(Refusal):
    status = 429


def ask_for_reset(address: str, *, caller: str) -> None:
    """Queues a reset mail. Only the worker looks the address up, so neither the response nor
    its timing reveals which addresses have an account.
    """
    require_mail()
    asked_from = salted_hmac("irp-web reset caller", caller, algorithm="sha256").hexdigest()
    kind = OutgoingMail.Kind.RESET
    recent = OutgoingMail.objects.filter(kind=kind, created_at__gt=timezone.now() - RESET_WINDOW)
    with transaction.atomic():
        if (
            recent.filter(address__iexact=address).count() >= MOST_FOR_AN_ADDRESS
            or recent.filter(asked_from=asked_from).count() >= MOST_FROM_A_CALLER
        ):
            raise TooManyResets(
                "Too many links have been asked for. Look in your spam folder, "
                "try again in an hour, or ask a site admin for a reset link."
            )
        OutgoingMail.objects.create(kind=kind, address=address, asked_from=asked_from)


def accounts_to_reset(address: str) -> list[User]:
    """Django leaves out those that are switched off or have no password."""
    found = PasswordResetForm().get_users(address)
    return [user for user in found if isinstance(user, User) and not _has_single_sign_on(user)]


def _has_single_sign_on(user: User) -> bool:
    """A password would let them in after their provider has stopped doing so."""
    identities = getattr(user, "socialaccount_set", None)
    return identities is not None and bool(identities.exists())


def delete_old_resets() -> None:
    old = OutgoingMail.objects.filter(due_at=None, created_at__lt=timezone.now() - RESET_WINDOW)
    if old.exists():  # a read first, so that an idle worker takes no write lock
        old.delete()
