"""Sends the mail that is due, and retries what could not be sent.

The whole site has one mail job at a time, so that no mail is sent twice. It has its own lane, so
a password reset never waits for an import or a webhook.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.encoding import punycode

from decisions.accounts.access import Level, digest_of
from decisions.accounts.links import open_invitations
from decisions.jobs.queue import start_job
from decisions.jobs.registry import MAIL_LANE, every, job_kind
from decisions.jobs.running import RunningJob
from decisions.models import Invitation, Notification, OutgoingMail
from decisions.notifications.inbox import open_items
from decisions.notifications.mail import messages
from decisions.notifications.mail.outbox import accounts_to_reset, delete_old_resets, invitation_key
from decisions.notifications.mail.smtp import (
    Deferred,
    Rejected,
    ServerUnavailable,
    SiteFault,
    has_mail,
    send_message,
)

FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=3), timedelta(minutes=15)
MOST_ATTEMPTS = 300  # about three days of them
KEPT_FOR = timedelta(days=14)  # while the site's set-up is at fault, which uses up no attempts
RESET_KEPT_FOR = timedelta(days=1)  # after that, nobody is waiting for it
_MOST_DOUBLINGS = 10
_log = logging.getLogger(__name__)
Kind = OutgoingMail.Kind


def due_mail() -> QuerySet[OutgoingMail]:
    return OutgoingMail.objects.filter(due_at__lte=timezone.now())


def send_due(between_mails: Callable[[], None]) -> int:
    """Returns how many were sent. Only one caller may run at a time."""
    sent = 0
    while mail := _next_mail():
        between_mails()
        try:
            sent += _attempt(mail)
        except Deferred as cause:
            _log.warning("Mail %s will be tried again (%s).", mail.pk, cause)
        except ServerUnavailable as cause:
            _log.warning("Mail is waiting. %s", cause)
            # The rest would only wait out the same time-out, one after another.
            for attempts in set(due_mail().values_list("attempts", flat=True)):
                _hold(due_mail().filter(attempts=attempts), attempts, cause)
            break
        except SiteFault as cause:
            _log.warning("Mail %s is waiting. %s", mail.pk, cause)
    return sent


def _next_mail() -> OutgoingMail | None:
    """Resets first, since someone is waiting at the sign-in page."""
    due = due_mail().order_by("due_at", "pk")
    return due.filter(kind=Kind.RESET).first() or due.first()


def _attempt(mail: OutgoingMail) -> bool:
    rows = OutgoingMail.objects.filter(pk=mail.pk)
    if mail.kind == Kind.DIGEST:
        keys = due_mail().filter(kind=Kind.DIGEST, user=mail.user).values_list("pk", flat=True)
        rows = OutgoingMail.objects.filter(pk__in=list(keys))
    kept_for = RESET_KEPT_FOR if mail.kind == Kind.RESET else KEPT_FOR
    if mail.attempts >= MOST_ATTEMPTS or timezone.now() - mail.created_at > kept_for:
        _log.error("Mail %s has waited too long, and is given up.", mail.pk)
        _finish(mail, rows, [], is_sent=False)
        return False
    # Postpone first, so that a mail that crashes the job does not block the rest.
    _postpone(rows, mail.attempts)
    items = _items_still_open(mail, rows)
    message = _message_for(mail, items)
    try:
        if message:
            message.extra_headers["Message-ID"] = _message_id(mail)
            send_message(message)
    except Rejected as cause:
        _log.error("Mail %s was refused, and is given up (%s).", mail.pk, cause)
        message = None
    except SiteFault as cause:
        _hold(rows, mail.attempts, cause)
        raise
    except Deferred:
        rows.update(due_at=timezone.now() + _backoff(mail.attempts), site_fault="")
        raise
    _finish(mail, rows, items, is_sent=message is not None)
    return message is not None


def _backoff(attempts: int) -> timedelta:
    return min(LONGEST_PAUSE, FIRST_PAUSE * (1 << min(attempts, _MOST_DOUBLINGS)))


def _postpone(rows: QuerySet[OutgoingMail], attempts: int) -> None:
    rows.update(attempts=F("attempts") + 1, due_at=timezone.now() + _backoff(attempts))


def _hold(rows: QuerySet[OutgoingMail], attempts: int, cause: SiteFault) -> None:
    """Backs off as usual, but caps the attempts so that the mail is not given up."""
    rows.update(
        attempts=min(attempts + 1, _MOST_DOUBLINGS),
        due_at=timezone.now() + _backoff(attempts),
        site_fault=str(cause),
    )


def _items_still_open(mail: OutgoingMail, rows: QuerySet[OutgoingMail]) -> list[Notification]:
    if not (mail.user and mail.user.is_active and mail.user.email):
        return []
    items = open_items(mail.user).filter(pk__in=rows.values("notification"))
    return list(items.select_related("project", "user").order_by("pk"))


def _message_for(mail: OutgoingMail, items: list[Notification]) -> EmailMessage | None:
    if mail.kind == Kind.RESET:
        accounts = accounts_to_reset(mail.address)
        return messages.reset_mail(accounts) if accounts else None
    if mail.kind == Kind.INVITATION:
        key = invitation_key(mail)
        if invitation := open_invitations().filter(digest=digest_of(key)).first():
            return messages.invitation_mail(invitation, address=mail.address, key=key)
    if not items:
        return None
    return messages.digest_mail(items) if mail.kind == Kind.DIGEST else messages.item_mail(items[0])


def _message_id(mail: OutgoingMail) -> str:
    """The same at each attempt, so that a mailbox can drop the repeat that a kill may cause."""
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return f"<{salted_hmac('irp-web message', mail.seed.hex).hexdigest()}@{punycode(domain)}>"


def _finish(
    mail: OutgoingMail, rows: QuerySet[OutgoingMail], items: list[Notification], *, is_sent: bool
) -> None:
    with transaction.atomic():
        if is_sent:
            keys = [item.pk for item in items]
            Notification.objects.filter(pk__in=keys).update(mailed_at=timezone.now())
        if mail.kind == Kind.INVITATION:
            invitation = Invitation.objects.filter(digest=digest_of(invitation_key(mail)))
            invitation.update(address=mail.address, mailed_at=timezone.now() if is_sent else None)
        if mail.kind == Kind.RESET:
            rows.update(due_at=None, site_fault="")
        else:
            rows.delete()


@every(timedelta(seconds=1))
def start_sending_mail() -> None:
    if has_mail() and due_mail().exists():
        start_job(None, "mail", {}, user=None)


@every(timedelta(hours=1))
def clear_old_resets() -> None:
    delete_old_resets()


@job_kind("mail", title="Sending mail", level=Level.ADMIN, lane=MAIL_LANE)
def send_mail(job: RunningJob) -> dict[str, Any]:
    # Another worker, which has a mail server, may have asked for this job.
    return {"sent": send_due(lambda: job.report(0, "Sending.")) if has_mail() else 0}
