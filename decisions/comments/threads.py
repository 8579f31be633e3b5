"""Comment threads: posting, editing and deleting, with mentions and notifications."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from linkify_it import LinkifyIt

from decisions import limits
from decisions.accounts.people import (
    full_name,
    members_of,
    responsible_for,
    signed_name,
    without_full_names,
)
from decisions.errors import BadInput, Forbidden, NotFound, TooLarge
from decisions.formatting import url_for
from decisions.ledger import payloads
from decisions.ledger.identity import author_entry, seqs_of
from decisions.ledger.ids import NUMBER_MENTION
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at_positions
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Comment, Notification, Project, Record
from decisions.notifications.inbox import clear, notify
from decisions.queries import prepared

_URL_PREFIXES = ("http://", "https://", "www.")  # so that "README.md" is no link

Kind = Notification.Kind
_VERBS = {
    Kind.MENTIONED: "mentioned you on",
    Kind.ANSWERED: "commented on",
    Kind.ASKED: "asks you about",
}
_TITLE_CHARS = 100
_EXCERPT_CHARS = 200


@prepared
def comments_on(project: Project, subjects: Sequence[str]) -> QuerySet[Comment]:
    comments = Comment.objects.filter(project=project, subject__in=subjects)
    return comments.select_related("author")


@dataclass(frozen=True)
class Thread:
    project: Project
    subjects: list[str]  # new comments are written on the first
    title: str
    url: str  # of the page that shows it
    form_url: str
    positions: list[int]  # of the entries that it is about
    proposed: list[int]  # of the entries whose proposers are notified of each comment

    def comments(self) -> QuerySet[Comment]:
        return self.project.comments.filter(subject__in=self.subjects).select_related("author")

    def url_of(self, comment: Comment) -> str:
        return f"{self.url}#{comment.anchor}"

    def entry_ids(self) -> list[str]:
        return [record.id for record in at_positions(self.project, self.positions) if record.id]

    def proposers(self) -> list[User | None]:
        """Who made each proposal, and who is responsible for each entry."""
        records = at_positions(self.project, self.proposed)
        makers = [author_entry(record).user for record in records if record.type == "proposal"]
        return [*makers, *map(responsible_for, records)]

    def objectors(self) -> Iterable[User]:
        """The approvers who object to a proposal here that still waits."""
        waiting = (r for r in at_positions(self.project, self.proposed) if r.status == "proposed")
        accounts = [account for each in waiting for account in sign_off_of(each).objectors]
        return User.objects.filter(pk__in=accounts)


def thread_of_entry(record: Record, versions: Iterable[Record] = ()) -> Thread:
    """All the entries of a decision share one thread. Pass `versions` if they are loaded."""
    project = record.project
    positions = [version.seq for version in versions] or seqs_of(record)
    return Thread(
        project=project,
        subjects=[f"entry:{seq}" for seq in positions],
        title=record.title,
        url=record.get_absolute_url(),
        form_url=url_for("entry_comments", project.slug, record.seq),
        positions=positions,
        proposed=positions,
    )


class Segment(NamedTuple):
    """Part of a comment: plain text, a URL or an @mention."""

    text: str
    url: str = ""
    member: User | None = None


class CommentReader:
    """A member is mentioned by account name, or by a full or first name that nobody else has."""

    def __init__(self, members: Iterable[User]) -> None:
        self._accounts = {member.get_username(): member for member in members}
        self._named: dict[str, set[User]] = defaultdict(set)
        for account, member in self._accounts.items():
            self._named[account.lower()].add(member)
        accounts = set(self._named)
        for member in self._accounts.values():
            name = full_name(member).lower()
            for each in {name, *name.split()[:1]} - accounts:
                self._named[each].add(member)
        # The longest first, and never a part of a longer name: "@ada.king" is not "@ada".
        names = sorted({*self._named, *self._accounts}, key=len, reverse=True)
        either = "|".join(map(re.escape, names))
        self._mention = re.compile(rf"(?<!\w)@({either})(?![.@+-]?\w)", re.IGNORECASE)

    def mentioned(self, text: str) -> set[User]:
        return {segment.member for segment in self.segments(text) if segment.member}

    def segments(self, text: str) -> Iterator[Segment]:
        start = 0
        for begin, end, url in _urls(text):
            yield from self._with_mentions(text[start:begin])
            yield Segment(text[begin:end], url=url)
            start = end
        yield from self._with_mentions(text[start:])

    def _with_mentions(self, text: str) -> Iterator[Segment]:
        start = 0
        for found in self._mention.finditer(text):
            if member := self._member(found[1]):
                yield Segment(text[start : found.start()])
                yield Segment(found[0], member=member)
                start = found.end()
        yield Segment(text[start:])

    def _member(self, name: str) -> User | None:
        named = self._named.get(name.lower(), set())
        return self._accounts.get(name) or (next(iter(named)) if len(named) == 1 else None)


def with_numbers_linked(segments: Iterable[Segment], urls: Mapping[str, str]) -> Iterator[Segment]:
    """`urls` maps mentions of decisions, such as "#51", to their addresses."""
    for segment in segments:
        start, is_plain = 0, not (segment.url or segment.member)
        for found in NUMBER_MENTION.finditer(segment.text):
            if is_plain and found[0] in urls:
                yield Segment(segment.text[start : found.start()])
                yield Segment(found[0], url=urls[found[0]])
                start = found.end()
        yield segment._replace(text=segment.text[start:])


def _urls(text: str) -> Iterator[tuple[int, int, str]]:
    if not any(start in text.lower() for start in _URL_PREFIXES):
        return
    # A new one each time: it keeps state between calls, so it is not thread-safe.
    for found in LinkifyIt(options={"fuzzy_email": False}).match(text) or ():
        if found.raw.lower().startswith(_URL_PREFIXES):
            yield found.index, found.last_index, found.url


def _notify_of_comment(thread: Thread, comment: Comment) -> None:
    """Each person who is mentioned or involved gets one notification."""
    earlier = list(thread.comments().exclude(pk=comment.pk).defer("text"))
    mentioned = CommentReader(members_of(thread.project)).mentioned(comment.text)
    involved = {*(each.author for each in earlier), *thread.proposers(), *thread.objectors()}
    # Whoever replies has dealt with what was said before.
    topics = [each.topic for each in earlier]
    thread.project.notifications.filter(user=comment.author, topic__in=topics).delete()
    _notify(mentioned, Kind.MENTIONED, thread, comment)
    _notify(involved - mentioned, Kind.ANSWERED, thread, comment)


def _notify_of_edit(thread: Thread, comment: Comment, former_text: str) -> None:
    """Notifies only the newly mentioned, and updates notifications that quote the old text."""
    project, reader = thread.project, CommentReader(members_of(thread.project))
    before, now = reader.mentioned(former_text), reader.mentioned(comment.text)
    clear(project, topic=comment.topic, kinds=[Kind.MENTIONED, Kind.ASKED], users=before - now)
    clear(project, topic=comment.topic, users=now - before)
    for kind in _VERBS:
        items = project.notifications.filter(topic=comment.topic, kind=kind)
        text = _notification_text(kind, thread, comment)
        items.update(text=text, api_text=without_full_names(text))
    _notify(now - before, Kind.MENTIONED, thread, comment)


def _notify(users: Iterable[User | None], kind: Kind, thread: Thread, comment: Comment) -> None:
    notify(
        users,
        project=thread.project,
        kind=kind,
        entries=thread.entry_ids(),
        text=_notification_text(kind, thread, comment),
        url=thread.url_of(comment),
        actor=comment.author,
        topic=comment.topic,
    )


def author_name(comment: Comment) -> str:
    return signed_name(comment.author) if comment.author else "A former member"


def _notification_text(kind: Kind, thread: Thread, comment: Comment) -> str:
    title = Truncator(thread.title).chars(_TITLE_CHARS)
    excerpt = Truncator(" ".join(comment.text.split())).chars(_EXCERPT_CHARS)
    return f"{author_name(comment)} {_VERBS[kind]} “{title}”: {excerpt}"


def post_comment(thread: Thread, text: str, *, author: User) -> Comment:
    with locked(thread.project):
        comment = _add(thread, _clean_text(text), author)
        _notify_of_comment(thread, comment)
    return comment


def post_question(thread: Thread, text: str, *, author: User, asked: User | None) -> None:
    """Posts a comment addressed to one person, unless the author has already posted it."""
    text = _clean_text(text)
    with locked(thread.project):
        if not thread.comments().filter(author=author, text=text).exists():
            _notify([asked], Kind.ASKED, thread, _add(thread, text, author))


def edit_comment(thread: Thread, number: int, text: str, *, author: User) -> Comment:
    with locked(thread.project):
        if (comment := _own_comment(thread, number, author)) is None:
            raise NotFound("That comment has been deleted. You can post your text as a new one.")
        former, comment.text = comment.text, _clean_text(text)
        if comment.text != former:
            comment.edited_at = timezone.now()
            comment.save(update_fields=["text", "edited_at"])
            _notify_of_edit(thread, comment, former)
    return comment


def delete_comment(thread: Thread, number: int, *, author: User) -> None:
    """Deleting one that is gone already is no error."""
    with locked(thread.project):
        if comment := _own_comment(thread, number, author):
            clear(thread.project, topic=comment.topic)
            comment.delete()


def _add(thread: Thread, text: str, author: User) -> Comment:
    return thread.project.comments.create(subject=thread.subjects[0], author=author, text=text)


def _own_comment(thread: Thread, number: int, author: User) -> Comment | None:
    comment = thread.comments().filter(pk=number).first()
    if comment and comment.author != author:
        raise Forbidden("Only its author can edit or delete a comment.")
    return comment


def _clean_text(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not text:
        raise BadInput("A comment needs some text.")
    if len(text) > limits.COMMENT_CHARS:
        raise TooLarge(
            f"A comment takes at most {limits.COMMENT_CHARS:,} characters, "
            f"and this has {len(text):,}."
        )
    if payloads.text(text) != text:
        raise BadInput("The text holds a character that cannot be stored, such as NUL: remove it.")
    return text
