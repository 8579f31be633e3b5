"""Sends one mail through the operator's SMTP server, and classifies any failure."""

import re
import smtplib
import ssl
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage, get_connection

from decisions.errors import NotFound
from decisions.models import OutgoingMail

_FIRST_PERMANENT_CODE = 500
_CLOSING = 421
_SIGN_IN_CODES = (530, 534, 535, 538)
# Servers agree on few codes, so these also read the enhanced status code (RFC 3463) and the words.
_ADDRESS = re.compile(r"\S*@\S*")
_ABOUT_THIS_MAIL = re.compile(r"^[45]\.(1\.[1-6]|1\.10|2\.[12]|3\.4|6\.\d)\b|virus|content", re.I)
_ABOUT_THE_SITE = re.compile(
    r"\b5\.7\.\d|^5\.1\.[78]\b|relay|authenticat|starttls|sender|sending|to send|from address"
    r"|not verified",
    re.I,
)


class NotSent(Exception):
    """Its message is safe for logs and pages. The server's reply is not: it may quote a link."""


class SiteFault(NotSent):
    """The operator must fix this, and the mail waits until then. Other mail may still be sent."""


class ServerUnavailable(SiteFault):
    """No mail can be sent at present."""


class Deferred(NotSent):
    """A temporary failure of this mail."""


class Rejected(NotSent):
    """A permanent failure of this mail."""


def has_mail() -> bool:
    return bool(settings.EMAIL_HOST)


def require_mail() -> None:
    if not has_mail():
        raise NotFound("This site sends no mail.")


def send_message(message: EmailMessage) -> None:
    connection = get_connection()
    try:
        try:
            connection.open()
        except OSError as error:
            raise ServerUnavailable(_why_not_connected(error)) from None
        try:
            connection.send_messages([message])
        except OSError as error:
            raise _classify(error) from None
        except ValueError:
            raise Rejected("an address is malformed") from None
    finally:
        with suppress(OSError):  # an accepted mail is sent, even if QUIT fails
            connection.close()


def _why_not_connected(error: OSError) -> str:
    cause = _cause(error)
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return f"The mail server refuses the user or password in IRP_EMAIL_URL ({cause})."
    if isinstance(error, ssl.SSLError | smtplib.SMTPNotSupportedError):
        return f"The mail server cannot be used securely as IRP_EMAIL_URL asks ({cause})."
    return f"The mail server in IRP_EMAIL_URL cannot be reached ({cause})."


def _classify(error: OSError) -> NotSent:
    (code, words), cause = _reply(error), _cause(error)
    if code in _SIGN_IN_CODES:
        advice = "Check the user, the password and the use of TLS in IRP_EMAIL_URL."
        return ServerUnavailable(f"The mail server wants the site to sign in ({cause}). {advice}")
    if code == _CLOSING:
        return ServerUnavailable(f"The mail server is not taking mail ({cause}).")
    if not _ABOUT_THIS_MAIL.search(words):
        if isinstance(error, smtplib.SMTPSenderRefused):
            return ServerUnavailable(
                f"The mail server refuses the sender in IRP_EMAIL_FROM ({cause})."
            )
        if _ABOUT_THE_SITE.search(words):
            advice = "Check that it lets the user in IRP_EMAIL_URL send as IRP_EMAIL_FROM."
            return SiteFault(
                f"The mail server will not pass on the site's mail ({cause}). {advice}"
            )
    if not code:  # the connection broke, perhaps over this one mail
        return SiteFault(f"The mail server stopped answering ({cause}).")
    return Rejected(cause) if code >= _FIRST_PERMANENT_CODE else Deferred(cause)


def _reply(error: OSError) -> tuple[int, str]:
    """The server's code and words, without the addresses that it quotes. 0 if it gave none."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, reply = min(error.recipients.values())
        return code, _words(reply)
    if isinstance(error, smtplib.SMTPResponseException):
        return max(error.smtp_code, 0), _words(error.smtp_error)
    return 0, ""


def _words(reply: bytes | str) -> str:
    return _ADDRESS.sub("", reply.decode(errors="replace") if isinstance(reply, bytes) else reply)


def _cause(error: OSError) -> str:
    code, words = _reply(error)
    status = re.match(r"[45]\.\d{1,3}\.\d{1,3}\b", words)
    if code:
        return f"it answered {code} {status[0] if status else ''}".strip()
    return f"{type(error).__name__}: {error}"


def mail_trouble(user: User | None) -> dict[str, Any]:
    """For `notifications/trouble.html`. Only a site admin gets the cause, which names settings."""
    if not has_mail():
        return {}
    held = OutgoingMail.objects.exclude(site_fault="")
    if not (latest := held.order_by("due_at").last()):
        return {}
    return {
        "waiting": held.count(),
        "cause": latest.site_fault if user and user.is_superuser else "",
    }
