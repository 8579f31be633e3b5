"""Creating, listing and clearing the notifications in "For me", and choosing who gets them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils.text import Truncator

from decisions.accounts.people import Roster, signed_name, without_full_names
from decisions.errors import Forbidden
from decisions.ledger.identity import author_entry
from decisions.ledger.lock import locked
from decisions.models import FollowedDomain, Notification, Project, Record
from decisions.queries import insert, prepared

# Sent in the transaction that made them, with `notifications`.
notified = Signal()

_OPEN = Q(read=False) | Q(kind__in=Notification.TASKS)

_TITLE_CHARS = 120


@prepared
def _members_among(project: Project, pks: Collection[int]) -> QuerySet[User]:
    return User.objects.filter(pk__in=pks, is_active=True, memberships__project=project)


@prepared
def on_topic(project: Project, topic: str) -> QuerySet[Notification, tuple[str, int]]:
    """The kind and the user's id of each notification on a topic."""
    return Notification.objects.filter(project=project, topic=topic).values_list("kind", "user")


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
    includes_actor: bool = False,
) -> list[Notification]:
    """Notifies those of `users` who are members, except the actor.

    It writes in the caller's transaction, and replaces a person's earlier notification of the same
    kind and topic. `url` is a path on this site. `includes_actor` is for a task that the actor may
    have set themselves: it is listed for them too, but not mailed.
    """
    wanted = {user.pk for user in users if user and (includes_actor or user != actor)}
    if not wanted:
        return []
    members = _members_among(project, wanted)
    if not members:
        return []
    item = {"kind": kind, "topic": topic, "entries": list(entries), "text": text, "url": url}
    if (api_text := without_full_names(text)) != text:
        item["api_text"] = api_text
    with transaction.atomic(savepoint=False):
        clear(project, topic=topic, kinds=[kind], users=members)
        created = [insert(Notification(user=user, project=project, **item)) for user in members]
        notified.send(Notification, notifications=[n for n in created if n.user != actor])
    return created


def clear(
    project: Project,
    *,
    topic: str,
    kinds: Iterable[str] | None = None,
    users: Iterable[User] | None = None,
) -> None:
    """Deletes the notifications on a topic, optionally only some kinds or for some users."""
    if not on_topic(project, topic):  # as is usual, and far cheaper to find out than to delete
        return
    items = project.notifications.filter(topic=topic)
    if kinds is not None:
        items = items.filter(kind__in=list(kinds))
    if users is not None:
        items = items.filter(user__in=list(users))
    items.delete()


def _notifications_of(user: User, project: Project | None = None) -> QuerySet[Notification]:
    """Newest first, and only from the projects that they belong to now."""
    items = Notification.objects.filter(user=user, project__memberships__user=user).order_by("-pk")
    return items.filter(project=project) if project else items


def open_items(user: User, project: Project | None = None) -> QuerySet[Notification]:
    """Open tasks, and unread notifications."""
    return _notifications_of(user, project).filter(_OPEN)


def tasks_first(items: QuerySet[Notification]) -> QuerySet[Notification]:
    return items.alias(is_news=~Q(kind__in=Notification.TASKS)).order_by("is_news", "-pk")


def read_news(user: User, project: Project | None = None) -> QuerySet[Notification]:
    return _notifications_of(user, project).exclude(_OPEN)


def mark_read(user: User, *, key: int) -> Notification | None:
    """None if the item has cleared, or is not theirs."""
    item = _notifications_of(user).filter(pk=key).first()
    if item and not item.read:
        Notification.objects.filter(pk=key).update(read=True)
    return item


def mark_all_read(user: User, *, newest: int, project: Project | None = None) -> None:
    """`newest` is the id of the newest one on their page, so that later ones stay unread."""
    unread = Notification.objects.filter(user=user, read=False, pk__lte=newest)
    (unread.filter(project=project) if project else unread).update(read=True)


def quoted(record: Record) -> str:
    return f"“{Truncator(' '.join(record.title.split())).chars(_TITLE_CHARS)}”"


def who(actor: User | None) -> str:
    return signed_name(actor) if actor else "Someone"


class Concerned:
    """Finds the members whom an entry concerns. The roster is loaded once, on first use."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _roster(self) -> Roster:
        return Roster(self._project)

    def by(self, record: Record) -> set[User]:
        """Its owners, plus its author and its proposer if it has no owner or is a proposal."""
        owners = self._roster.people_in(record.owner)
        recorders = (
            [author_entry(record).user_id] if not owners or record.type == "proposal" else []
        )
        if recorders and record.first_seq not in (0, record.seq):
            first = self._project.entries.filter(seq=record.first_seq)
            recorders += first.values_list("user", flat=True)
        return {user for user in self._roster.members if user in owners or user.pk in recorders}


def follow_only(project: Project, user: User, domains: Iterable[str]) -> None:
    """These become the domains that the person follows in the project."""
    with locked(project):
        if not project.memberships.filter(user=user).exists():
            raise Forbidden("Only members are told what is decided: join this project first.")
        project.followed_domains.filter(user=user).delete()
        FollowedDomain.objects.bulk_create(
            FollowedDomain(project=project, user=user, key=key)
            for key in {domain.casefold() for domain in domains}
        )


@prepared
def followed_by(project: Project, user: User) -> QuerySet[FollowedDomain, str]:
    """Case-folded, like every key of a domain."""
    return FollowedDomain.objects.filter(project=project, user=user).values_list("key", flat=True)


@prepared
def followers_of(project: Project, key: str) -> QuerySet[User]:
    following = FollowedDomain.objects.filter(project=project, key=key)
    return User.objects.filter(pk__in=following.values("user"))


def followers_in(project: Project) -> dict[str, list[User]]:
    """By the domain's case-folded name."""
    followers = defaultdict(list)
    for following in project.followed_domains.select_related("user"):
        followers[following.key].append(following.user)
    return dict(followers)
