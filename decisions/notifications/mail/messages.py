"""The plain text and the headers of each kind of mail."""

from collections.abc import Sequence
from itertools import groupby
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.text import Truncator

from decisions.accounts.links import reset_link
from decisions.accounts.people import signed_name
from decisions.models import Invitation, Notification
from decisions.notifications.mail.outbox import stop_link

MOST_IN_A_DIGEST = 100
_SUBJECT_CHARS = 150


def _link(path: str) -> str:
    """Never built from the Host header, which an attacker who asks for a reset could set."""
    return settings.MAIL_BASE_URL + _below_root(path)


def _below_root(path: str) -> str:
    """A path has the site's sub-path if a request made it, and lacks it if a job did."""
    return "/" + path.removeprefix(f"{settings.FORCE_SCRIPT_NAME or ''}/").removeprefix("/")


def _one_line(text: str) -> str:
    spaced = "".join(each if each >= " " else " " for each in text)
    return " ".join(spaced.split())


def _message(address: str, subject: str, paragraphs: Sequence[str]) -> EmailMessage:
    # A mail program would decode what follows "=?", line breaks and all.
    subject = Truncator(_one_line(subject).replace("=?", "= ?")).chars(_SUBJECT_CHARS)
    headers = {"Auto-Submitted": "auto-generated"}  # so that no out-of-office reply comes back
    return EmailMessage(subject, "\n\n".join(paragraphs) + "\n", to=[address], headers=headers)


def _with_unsubscribe(user: User, subject: str, paragraphs: Sequence[str]) -> EmailMessage:
    stop = _link(stop_link(user))
    footer = f"-- \nChoose how often: {_link(reverse('mail_choice'))}\nStop these mails: {stop}"
    message = _message(user.email, subject, [*paragraphs, footer])
    message.extra_headers["List-Unsubscribe"] = f"<{stop}>"
    message.extra_headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return message


def item_path(item: Notification) -> str:
    """The link marks the item as read, and still leads to its page once it has cleared."""
    query = urlencode({"open": item.pk, "next": _below_root(item.url)}, safe="/")
    return f"{reverse('for_me')}?{query}"


def _paragraph(item: Notification) -> str:
    return f"{_one_line(item.text)}\n{_link(item_path(item))}"


def item_mail(item: Notification) -> EmailMessage:
    return _with_unsubscribe(item.user, f"[{item.project.name}] {item.text}", [_paragraph(item)])


def digest_mail(items: Sequence[Notification]) -> EmailMessage:
    shown = sorted(items, key=lambda item: not item.is_task)[:MOST_IN_A_DIGEST]
    shown.sort(key=lambda item: item.project_id)
    paragraphs = []
    for project, own in groupby(shown, key=lambda item: item.project):
        paragraphs += [f"In {_one_line(project.name)}:", *map(_paragraph, own)]
    if more := len(items) - len(shown):
        paragraphs.append(f"And {more:,} more, under For me:\n{_link(reverse('for_me'))}")
    subject = f"Your daily mail: {len(items):,} thing{pluralize(len(items))} for you"
    return _with_unsubscribe(items[0].user, subject, paragraphs)


def invitation_mail(invitation: Invitation, *, address: str, key: str) -> EmailMessage:
    maker, project = invitation.made_by, _one_line(invitation.project.name)
    invited = f"{_one_line(signed_name(maker))} invited you" if maker else "You are invited"
    paragraphs = [
        f"{invited} to {project} on irp-web, where the team keeps its decisions. "
        f"Your role there is {invitation.role}.",
        f"Open this link to join:\n{_link(reverse('join', query={'key': key}))}",
        f"It works once, until {invitation.expires_at:%-d %B}.",
    ]
    return _message(address, f"{invited} to {project}", paragraphs)


def reset_mail(accounts: Sequence[User]) -> EmailMessage:
    """Several accounts may share the address."""
    paragraphs = [
        "Someone asked for a new password on irp-web for this address.",
        *(f"Choose one for the account {user}:\n{_link(reset_link(user))}" for user in accounts),
        "A link works once, for three days. If you did not ask, do nothing: your password stays.",
    ]
    return _message(accounts[0].email, "Choose a new password for irp-web", paragraphs)
