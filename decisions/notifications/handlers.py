"""The notifications that new entries, imports and due reviews cause."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize
from django.urls import reverse

from decisions.ledger.derived_values import ENDINGS, link_values
from decisions.ledger.lock import locked
from decisions.ledger.lookup import batches, each_at
from decisions.ledger.payloads import key_of, text, texts
from decisions.models import Notification, Project, Record, Status
from decisions.models.derived import RecordQuerySet
from decisions.notifications.inbox import Concerned, clear, followers_in, notify, quoted, who

_KIND = Notification.Kind.REVIEW_DUE
# More that fall due together, as after an import, make one item.
_MOST_TOLD_SINGLY = 3

_Kind = Notification.Kind

# A summary takes the first of these kinds that it holds.
_PHRASES: dict[str, str] = {
    Notification.Kind.REPLACED: "replaced or retired {count:,} of your decisions",
    Notification.Kind.PROPOSAL_SETTLED: "settled {count:,} of your proposals",
    Notification.Kind.DOMAIN: "added {count:,} decision{s} in domains that you follow",
}
_MOST_IDS = 50


# -- Tells people that a decision of theirs is due for review, until it no longer is.


def remind_of_reviews(project: Project) -> None:
    """Safe to repeat: nobody hears twice of one review."""
    # Looked for without the lock, since nearly every look finds nothing new.
    if untold := _untold(project, list(_due(project).values_list("seq", flat=True))):
        remind_of(project, sorted(seq for seqs in untold.values() for seq in seqs))


def remind_of(project: Project, seqs: Sequence[int]) -> None:
    """Of those at these positions that are due."""
    with locked(project):
        due = set(_due(project).values_list("seq", flat=True))
        for user, own in _untold(project, [seq for seq in seqs if seq in due]).items():
            groups = [own] if len(own) > _MOST_TOLD_SINGLY else [[seq] for seq in own]
            for group in groups:
                _tell(project, user, group)


def clear_reviews(project: Project, *, done: Collection[str] = ()) -> None:
    """Drop what is no longer due, and the decisions whose keys are `done`."""
    items = list(project.notifications.filter(kind=_KIND))
    if not items:
        return
    due = set(_due(project).values_list("key", flat=True)).difference(done)
    for item in items:
        left = [id for id in item.entries if key_of(id) in due]
        if not left:
            item.delete()
        elif left != item.entries:
            item.entries, item.text = left, _counted(len(left))
            item.save(update_fields=["entries", "text"])


def _due(project: Project) -> RecordQuerySet:
    return project.records.review_due(project.today()).filter(type="decision").exclude(key="")


def _untold(project: Project, seqs: Sequence[int]) -> dict[User, list[int]]:
    if not seqs:
        return {}
    items = project.notifications.filter(kind=_KIND).values_list("user", "entries")
    told = {(user, id) for user, ids in items for id in ids}
    concerned, untold = Concerned(project), defaultdict(list)
    for record in each_at(project, sorted(seqs)):
        for user in concerned.by(record):
            if (user.pk, record.id) not in told:
                untold[user].append(record.seq)
    return untold


def _tell(project: Project, user: User, seqs: Sequence[int]) -> None:
    if len(seqs) == 1:
        [record] = each_at(project, seqs)
        text = f"Your decision {quoted(record)} is due for review."
        url, topic = record.get_absolute_url(), f"review:{record.seq}"
    else:
        text, url = _counted(len(seqs)), reverse("decisions", args=[project.slug]) + "?review=due"
        topic = f"reviews:{seqs[0]}:{project.today()}"
    ids = [record.id for record in each_at(project, seqs)]
    notify(
        [user],
        project=project,
        kind=_KIND,
        entries=ids,
        text=text,
        url=url,
        actor=None,
        topic=topic,
    )


def _counted(count: int) -> str:
    return f"{count:,} of your decisions {'is' if count == 1 else 'are'} due for review."


# -- The word that new entries give, however they were written.


def tell_of_entries(project: Project, records: Sequence[Record] | None, **signal: Any) -> None:
    """A rebuild, an import or an undo only clears. An import has its own summary."""
    if records is None or any(record.is_undo for record in records):
        clear_reviews(project)
        return
    for record in records:
        if _is_put_back(record):
            clear_reviews(project)
            continue
        ended = _ended_by(record)
        told = {user for former in ended for user in _tell_of_ending(former, record)}
        if ended:
            clear_reviews(project)
        _tell_of_return(record)
        if record.is_edit:
            _follow_mend(record)
        elif record.type == "decision" and record.status == Status.IN_FORCE:
            _tell_followers(record, told)
            if record.review_state == "due":
                remind_of(project, [record.seq])


def kind_for_ending(former: Record) -> str:
    """A proposal that gives way to a new wording is not settled yet."""
    is_settled = former.type == "proposal" and former.status != Status.SUPERSEDED
    return _Kind.PROPOSAL_SETTLED if is_settled else _Kind.REPLACED


def _is_put_back(record: Record) -> bool:
    """An undo restores a decision by a copy that takes its place, which is no news."""
    return record.fields.get("reinstates") in texts(record.fields.get("supersedes"))


def _ended_by(record: Record) -> list[Record]:
    links = link_values(record.fields, record.key, record.day)
    keys = sorted({link.target for link in links if link.kind in ENDINGS})
    if not keys:
        return []
    rows = record.project.records.values_list("seq", "left_at", "type")
    # Picked out here, so that SQLite looks the keys up.
    seqs = [
        seq
        for batch in batches(keys)
        for seq, left_at, type in rows.filter(key__in=batch)
        if left_at == record.seq and type in ("decision", "proposal")
    ]
    return list(each_at(record.project, seqs))


def _tell_of_ending(former: Record, cause: Record) -> set[User]:
    actor, users = cause.entry.user, Concerned(former.project).by(former)
    has_successor = cause.type in ("decision", "proposal")
    said = f"{who(actor)} {former.get_status_display().lower()} your {former.type} {quoted(former)}"
    if has_successor and former.status == Status.SUPERSEDED:
        said += f" with {quoted(cause)}"
    notify(
        users,
        project=former.project,
        kind=kind_for_ending(former),
        entries=[former.id, cause.id] if has_successor else [former.id],
        text=f"{said}.",
        url=(cause if has_successor else former).get_absolute_url(),
        actor=actor,
        topic=f"ended:{former.seq}",
    )
    return users


def _tell_of_return(record: Record) -> None:
    """Word that a decision is back takes the place of the word that it had ended."""
    project, actor = record.project, record.entry.user
    if record.type != "decision" or not (id := text(record.fields.get("reinstates"))):
        return
    for former in project.records.holders().filter(key=key_of(id), seq__lt=record.seq):
        clear(project, topic=f"ended:{former.seq}")
        notify(
            Concerned(project).by(former),
            project=project,
            kind=_Kind.REPLACED,
            entries=[former.id, record.id],
            text=f"{who(actor)} reinstated your decision {quoted(record)}.",
            url=record.get_absolute_url(),
            actor=actor,
            topic=f"ended:{former.seq}",
        )


def _tell_followers(record: Record, told: set[User]) -> None:
    followers = followers_in(record.project)
    if followers and (users := followers.get(record.domain.casefold())):
        notify(
            set(users) - told,
            project=record.project,
            kind=_Kind.DOMAIN,
            entries=[record.id],
            text=f"{who(record.entry.user)} recorded {quoted(record)} in {record.domain}.",
            url=record.get_absolute_url(),
            actor=record.entry.user,
            topic=f"decided:{record.seq}",
        )


def _follow_mend(mend: Record) -> None:
    """A review is done with; a correction may move its day, or hand it to a new owner."""
    project, key = mend.project, key_of(text(mend.fields["about"]))
    changed = mend.fields["changes"].keys()
    if mend.type == "review":
        clear_reviews(project, done=[key])
    elif changed & {"owner", "review_on"}:
        clear_reviews(project, done=[key] if "owner" in changed else [])
        remind_of(project, list(project.records.filter(key=key).values_list("seq", flat=True)))


# -- One summary for each person whom an import concerns, however much it holds.


def tell_of_import(project: Project, after: int, actor: User | None, **signal: Any) -> None:
    """`after` is where the ledger stood before it."""
    news: dict[User, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for user, kind, seq in (*_endings(project, after), *_followed(project, after)):
        news[user][kind].append(seq)
    for user, own in news.items():
        counts = {kind: len(own[kind]) for kind in _PHRASES if kind in own}
        said = [_PHRASES[kind].format(count=n, s=pluralize(n)) for kind, n in counts.items()]
        seqs = [seq for kind in counts for seq in own[kind]][:_MOST_IDS]
        page = ("entry", [project.slug, *seqs]) if len(seqs) == 1 else ("decisions", [project.slug])
        notify(
            [user],
            project=project,
            kind=next(iter(counts)),
            entries=[record.id for record in each_at(project, seqs) if record.id],
            text=f"An import {', and '.join(said)}.",
            url=reverse(page[0], args=page[1]),
            actor=actor,
            topic=f"import:{after}",
        )


def _endings(project: Project, after: int) -> Iterator[tuple[User, str, int]]:
    ended = project.records.filter(changed_at__gt=after, seq__lte=after, left_at__gt=after)
    seqs = (
        ended.filter(type__in=["decision", "proposal"]).not_undone().values_list("seq", flat=True)
    )
    concerned = Concerned(project)
    for record in each_at(project, sorted(seqs)):
        for user in concerned.by(record):
            yield user, kind_for_ending(record), record.seq


def _followed(project: Project, after: int) -> Iterator[tuple[User, str, int]]:
    if not (followers := followers_in(project)):
        return
    # The facets say enough, and an import's entries may be too many to read again.
    for seq, facets in (
        project.records.in_force().filter(seq__gt=after).values_list("seq", "facets")
    ):
        domain, *_, tags = json.loads(facets)
        for user in followers.get(project.domain_of(domain, tags).casefold(), ()):
            yield user, Notification.Kind.DOMAIN, seq
