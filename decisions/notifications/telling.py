"""Adds to people's "For me", and clears from it, in the caller's transaction."""

from collections.abc import Iterable, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.dispatch import Signal

from decisions.accounts.people import without_full_names
from decisions.models import Notification, Project

# Sent in the transaction that made them, with `notifications`.
notified = Signal()


def notify(
    users: Iterable[User | None],
    *,
    project: Project,
    kind: str,
    entries: Sequence[str],
    text: str,
    url: str,
    actor: User | None,
    topic: str,
) -> list[Notification]:
    """Tell those who are members, but not the actor. `url` is a path on this site.

    The new item takes the place of a person's earlier one of this kind and topic.
    """
    wanted = {user.pk for user in users if user and user != actor}
    if not wanted:
        return []
    members = list(User.objects.filter(pk__in=wanted, is_active=True, memberships__project=project))
    if not members:
        return []
    item = {"kind": kind, "topic": topic, "entries": list(entries), "text": text, "url": url}
    if (api_text := without_full_names(text)) != text:
        item["api_text"] = api_text
    with transaction.atomic(savepoint=False):
        clear(project, topic=topic, kinds=[kind], users=members)
        made = Notification.objects.bulk_create(
            Notification(user=user, project=project, **item) for user in members
        )
        notified.send(Notification, notifications=made)
    return made


def clear(
    project: Project,
    *,
    topic: str,
    kinds: Iterable[str] | None = None,
    users: Iterable[User] | None = None,
) -> None:
    """Remove the items on a topic that is done: of any kind and for everyone, unless told."""
    items = project.notifications.filter(topic=topic)
    if kinds is not None:
        items = items.filter(kind__in=list(kinds))
    if users is not None:
        items = items.filter(user__in=list(users))
    items.delete()
