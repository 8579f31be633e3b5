"""Who hears of a comment. Each person gets one item for it."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.utils.text import Truncator

from decisions.accounts.people import members_of, signed_name, without_full_names
from decisions.comments.pieces import CommentReader
from decisions.comments.threads import Thread
from decisions.models import Comment, Notification
from decisions.notifications.telling import clear, notify

Kind = Notification.Kind
_DEEDS = {
    Kind.MENTIONED: "mentioned you on",
    Kind.ANSWERED: "commented on",
    Kind.ASKED: "asks you about",
}
_TITLE_CHARS = 100
_EXCERPT_CHARS = 200


def tell_of_new(thread: Thread, comment: Comment) -> None:
    earlier = list(thread.comments().exclude(pk=comment.pk).defer("text"))
    mentioned = CommentReader(members_of(thread.project)).mentioned(comment.text)
    involved = {*(each.author for each in earlier), *thread.proposers()}
    # Whoever replies has dealt with what was said before.
    topics = [each.topic for each in earlier]
    thread.project.notifications.filter(user=comment.author, topic__in=topics).delete()
    tell(mentioned, Kind.MENTIONED, thread, comment)
    tell(involved - mentioned, Kind.ANSWERED, thread, comment)


def tell_of_edit(thread: Thread, comment: Comment, former_text: str) -> None:
    """Only those who are newly mentioned hear of it. No item goes on quoting the former text."""
    project, reader = thread.project, CommentReader(members_of(thread.project))
    before, now = reader.mentioned(former_text), reader.mentioned(comment.text)
    clear(project, topic=comment.topic, kinds=[Kind.MENTIONED, Kind.ASKED], users=before - now)
    clear(project, topic=comment.topic, users=now - before)
    for kind in _DEEDS:
        items = project.notifications.filter(topic=comment.topic, kind=kind)
        text = _sentence(kind, thread, comment)
        items.update(text=text, api_text=without_full_names(text))
    tell(now - before, Kind.MENTIONED, thread, comment)


def tell(users: Iterable[User | None], kind: Kind, thread: Thread, comment: Comment) -> None:
    notify(
        users,
        project=thread.project,
        kind=kind,
        entries=thread.entry_ids(),
        text=_sentence(kind, thread, comment),
        url=thread.url_of(comment),
        actor=comment.author,
        topic=comment.topic,
    )


def author_name(comment: Comment) -> str:
    return signed_name(comment.author) if comment.author else "A former member"


def _sentence(kind: Kind, thread: Thread, comment: Comment) -> str:
    title = Truncator(thread.title).chars(_TITLE_CHARS)
    excerpt = Truncator(" ".join(comment.text.split())).chars(_EXCERPT_CHARS)
    return f"{author_name(comment)} {_DEEDS[kind]} “{title}”: {excerpt}"
