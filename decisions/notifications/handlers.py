"""Creates and clears notifications for new entries, imports and reviews that are due."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from decisions.ledger.derived_values import ENDINGS, link_values
from decisions.ledger.lock import locked
from decisions.ledger.lookup import batches, each_at, states_of
from decisions.ledger.payloads import key_of, text, texts
from decisions.models import Notification, Project, Record, Status
from decisions.models.derived import RecordQuerySet
from decisions.notifications.inbox import (
    Concerned,
    clear,
    followers_in,
    followers_of,
    notify,
    quoted,
    who,
)
from decisions.queries import prepared

_Kind = Notification.Kind
# If more reviews than this fall due together, as after an import, they share one notification.
_MOST_SEPARATE_REMINDERS = 3

# An import's summary takes the first of these kinds that it holds.
_PHRASES: dict[str, str] = {
    _Kind.REPLACED: "replaced or retired {count:,} of your decisions",
    _Kind.PROPOSAL_SETTLED: "settled {count:,} of your proposals",
    _Kind.DOMAIN: "added {count:,} decision{s} in domains that you follow",
}
_MOST_IDS = 50


def remind_of_reviews(project: Project) -> None:
    """Notifies owners of reviews that are due. Idempotent: each is reminded once per review."""
    # Check without the lock first, since there is rarely anything new.
    if pending := _not_yet_reminded(project, list(_due(project).values_list("seq", flat=True))):
        _remind_of(project, sorted(seq for seqs in pending.values() for seq in seqs))


def _remind_of(project: Project, seqs: Sequence[int]) -> None:
    """Sends reminders for those of the entries at `seqs` that are due for review."""
    with locked(project):
        due = set(_due(project).values_list("seq", flat=True))
        for user, own in _not_yet_reminded(project, [seq for seq in seqs if seq in due]).items():
            groups = [own] if len(own) > _MOST_SEPARATE_REMINDERS else [[seq] for seq in own]
            for group in groups:
                _notify_of_reviews(project, user, group)


@prepared
def _reminders(project: Project) -> QuerySet[Notification]:
    return Notification.objects.filter(project=project, kind=_Kind.REVIEW_DUE)


def clear_reviews(project: Project, *, done: Collection[str] = ()) -> None:
    """Clears reminders that are no longer due, and those for the decision keys in `done`."""
    items = _reminders(project)
    if not items:
        return
    due = set(_due(project).values_list("key", flat=True)).difference(done)
    for item in items:
        left = [id for id in item.entries if key_of(id) in due]
        if not left:
            item.delete()
        elif left != item.entries:
            item.entries, item.text = left, _reviews_due_text(len(left))
            item.save(update_fields=["entries", "text"])


def _due(project: Project) -> RecordQuerySet:
    return project.records.review_due(project.today()).filter(type="decision").exclude(key="")


def _not_yet_reminded(project: Project, seqs: Sequence[int]) -> dict[User, list[int]]:
    if not seqs:
        return {}
    items = project.notifications.filter(kind=_Kind.REVIEW_DUE).values_list("user", "entries")
    notified = {(user, id) for user, ids in items for id in ids}
    concerned, pending = Concerned(project), defaultdict(list)
    for record in each_at(project, sorted(seqs)):
        for user in concerned.by(record):
            if (user.pk, record.id) not in notified:
                pending[user].append(record.seq)
    return pending


def _notify_of_reviews(project: Project, user: User, seqs: Sequence[int]) -> None:
    if len(seqs) == 1:
        [record] = each_at(project, seqs)
        text = f"Your decision {quoted(record)} is due for review."
        url, topic = record.get_absolute_url(), f"review:{record.seq}"
    else:
        text, query = _reviews_due_text(len(seqs)), {"review": "due", "member": user.get_username()}
        url = reverse("decisions", args=[project.slug], query=query)
        topic = f"reviews:{seqs[0]}:{project.today()}"
    ids = [record.id for record in each_at(project, seqs)]
    notify(
        [user],
        project=project,
        kind=_Kind.REVIEW_DUE,
        entries=ids,
        text=text,
        url=url,
        actor=None,
        topic=topic,
    )


def _reviews_due_text(count: int) -> str:
    return f"{count:,} of your decisions {'is' if count == 1 else 'are'} due for review."


def notify_of_entries(project: Project, records: Sequence[Record] | None, **signal: Any) -> None:
    """Receives `ledger_changed`. A rebuild, an import or an undo only clears notifications."""
    if records is None or any(record.is_undo for record in records):
        clear_reviews(project)
        _clear_agent_proposals(project)
        return
    for record in records:
        if _is_restored_copy(record):
            clear_reviews(project)
            continue
        ended = _ended_by(record)
        notified = {user for former in ended for user in _notify_of_ending(former, record)}
        if ended:
            clear_reviews(project)
        if any(former.is_agent_proposal for former in ended):
            _clear_agent_proposals(project)
        if record.is_agent_proposal and record.is_live:
            _notify_of_agent_proposal(record)
        _notify_of_reinstatement(record)
        if record.type == "decision" and record.status == Status.IN_FORCE:
            _notify_followers(record, notified)
            if record.review_state == "due":
                _remind_of(project, [record.seq])
    _update_reminders(project, [record for record in records if record.is_edit])


def _notify_of_agent_proposal(proposal: Record) -> None:
    """The agent used its owner's token, but the owner has not seen what it wrote."""
    notify(
        [proposal.entry.user],
        project=proposal.project,
        kind=_Kind.AGENT_PROPOSAL,
        entries=[proposal.id],
        text=f"Your agent proposed {quoted(proposal)}.",
        url=proposal.get_absolute_url(),
        actor=None,
        topic=_topic("agent", proposal),
    )


def _clear_agent_proposals(project: Project) -> None:
    """Clears the notifications of those that no longer wait."""
    items = project.notifications.filter(kind=_Kind.AGENT_PROPOSAL)
    if not (ids := dict(items.values_list("pk", "entries"))):
        return
    waiting = set(project.records.waiting().values_list("key", flat=True))
    for batch in batches([pk for pk, [id] in ids.items() if key_of(id) not in waiting]):
        items.filter(pk__in=batch).delete()


def _kind_for_ending(former: Record) -> str:
    """The notification kind. A proposal that is replaced by a rewording is not settled yet."""
    is_settled = former.type == "proposal" and former.status != Status.SUPERSEDED
    return _Kind.PROPOSAL_SETTLED if is_settled else _Kind.REPLACED


def _is_restored_copy(record: Record) -> bool:
    """Whether this is the copy by which an undo restores a decision. Nobody is notified."""
    return record.fields.get("reinstates") in texts(record.fields.get("supersedes"))


def _ended_by(record: Record) -> list[Record]:
    links = link_values(record.fields, record.key, record.day)
    named = states_of(record.project, {link.target for link in links if link.kind in ENDINGS})
    seqs = [
        each.seq
        for each in named
        if each.left_at == record.seq and each.type in ("decision", "proposal")
    ]
    return list(each_at(record.project, seqs))


def _topic(name: str, record: Record) -> str:
    """The same for all of a decision's entries, so that later news of it replaces the earlier."""
    return f"{name}:{record.first_seq or record.seq}"


def _notify_of_ending(former: Record, cause: Record) -> set[User]:
    actor, users = cause.entry.user, Concerned(former.project).by(former)
    has_successor = cause.type in ("decision", "proposal")
    is_revised = former.status == Status.SUPERSEDED and cause.first_seq == former.first_seq
    verb = "revised" if is_revised else former.get_status_display().lower()
    summary = f"{who(actor)} {verb} your {former.type} {quoted(former)}"
    if has_successor and former.status == Status.SUPERSEDED:
        summary += f" {'to' if is_revised else 'with'} {quoted(cause)}"
    notify(
        users,
        project=former.project,
        kind=_kind_for_ending(former),
        entries=[former.id, cause.id] if has_successor else [former.id],
        text=f"{summary}.",
        url=(cause if has_successor else former).get_absolute_url(),
        actor=actor,
        topic=_topic("ended", former),
    )
    return users


def _notify_of_reinstatement(record: Record) -> None:
    """Replaces the notification that a decision ended with one that it is reinstated."""
    project, actor = record.project, record.entry.user
    if record.type != "decision" or not (id := text(record.fields.get("reinstates"))):
        return
    # Not `seq__lt`, with which SQLite would read every earlier record.
    for former in project.records.holders().filter(key=key_of(id)).exclude(seq__gte=record.seq):
        clear(project, topic=_topic("ended", former), kinds=[_Kind.REPLACED])
        notify(
            Concerned(project).by(former),
            project=project,
            kind=_Kind.REPLACED,
            entries=[former.id, record.id],
            text=f"{who(actor)} reinstated your decision {quoted(record)}.",
            url=record.get_absolute_url(),
            actor=actor,
            topic=_topic("ended", former),
        )


def _notify_followers(record: Record, notified: set[User]) -> None:
    if record.domain and (users := followers_of(record.project, record.domain.casefold())):
        verb = "reinstated" if record.fields.get("reinstates") else "recorded"
        notify(
            set(users) - notified,
            project=record.project,
            kind=_Kind.DOMAIN,
            entries=[record.id],
            text=f"{who(record.entry.user)} {verb} {quoted(record)} in {record.domain}.",
            url=record.get_absolute_url(),
            actor=record.entry.user,
            topic=_topic("decided", record),
        )


def _update_reminders(project: Project, edits: Sequence[Record]) -> None:
    """A review clears its reminder. A correction may change the review date or the owner.

    The edits of one write are handled together, so that many reminders become one.
    """
    done, corrected = set(), set()
    for edit in edits:
        key, changed = key_of(text(edit.fields["about"])), edit.fields["changes"].keys()
        if edit.type == "review" or "owner" in changed:
            done.add(key)
        if edit.type != "review" and changed & {"owner", "review_on"}:
            corrected.add(key)
    if done or corrected:
        clear_reviews(project, done=done)
    if corrected:
        due = _due(project).values_list("key", "seq")
        _remind_of(project, [seq for key, seq in due if key in corrected])


def notify_of_import(project: Project, after: int, actor: User | None, **signal: Any) -> None:
    """One summary for each person concerned. `after` is the ledger's head before the import."""
    by_user: dict[User, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for user, kind, seq in (*_endings(project, after), *_followed(project, after)):
        by_user[user][kind].append(seq)
    for user, own in by_user.items():
        counts = {kind: len(own[kind]) for kind in _PHRASES if kind in own}
        summary = [_PHRASES[kind].format(count=n, s=pluralize(n)) for kind, n in counts.items()]
        seqs = [seq for kind in counts for seq in own[kind]][:_MOST_IDS]
        page = ("entry", [project.slug, *seqs]) if len(seqs) == 1 else ("decisions", [project.slug])
        notify(
            [user],
            project=project,
            kind=next(iter(counts)),
            entries=[record.id for record in each_at(project, seqs) if record.id],
            text=f"An import {', and '.join(summary)}.",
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
            yield user, _kind_for_ending(record), record.seq


def _followed(project: Project, after: int) -> Iterator[tuple[User, str, int]]:
    if not (followers := followers_in(project)):
        return
    # Use the facets, since an import may have too many entries to parse again.
    for seq, facets in (
        project.records.in_force().filter(seq__gt=after).values_list("seq", "facets")
    ):
        domain, *_, tags = json.loads(facets)
        for user in followers.get(project.domain_of(domain, tags).casefold(), ()):
            yield user, _Kind.DOMAIN, seq
