"""Notifications and webhook events about conflicts."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from conflicts.judging.outcomes import verdict_name
from conflicts.models import Conflict, Evidence, Judgment
from decisions.accounts.people import member_named
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at_positions, batches
from decisions.models import Notification, Project, Record, Status
from decisions.notifications.inbox import Concerned, clear, notify, on_topic, quoted, who
from decisions.notifications.webhooks.outbox import Event, add_topic, announce, listening
from decisions.queries import prepared

_CONTRADICTED, _DEFERRAL_DUE = Notification.Kind.CONTRADICTED, Notification.Kind.DEFERRAL_DUE
_EXCEPTION_ENDED = Notification.Kind.EXCEPTION_ENDED


@requires_lock
def notify_owners(conflict: Conflict, actor: User | None, *, is_reopened: bool = False) -> None:
    """Notify the owners of the decisions in an open conflict, once each. Duplicates are skipped.

    An owner who reopens it gets their to-do back, but no mail about their own act.
    """
    if conflict.status != Conflict.Status.OPEN or conflict.kind == "duplicate":
        return
    sides = _entries_in(conflict)
    decisions = [s for s in sides if s.type == "decision" and s.status == Status.IN_FORCE]
    concerned = Concerned(conflict.project)
    owned = {owner: side for side in reversed(decisions) for owner in concerned.by(side)}
    for owner, side in owned.items():
        if (is_reopened or owner != actor) and not _is_notified(conflict, _CONTRADICTED, owner):
            other = next((quoted(each) for each in sides if each.seq != side.seq), "a document")
            text = f"Your decision {quoted(side)} may be contradicted by {other}."
            _notify(conflict, _CONTRADICTED, owner, sides, text, actor)


@requires_lock
def notify_author(conflict: Conflict, record: Record, author: User | None) -> None:
    """Notify the author of a conflict that was found after they recorded `record`."""
    if author and conflict.status == Conflict.Status.OPEN:
        sides = _entries_in(conflict)
        other = next(side for side in sides if side.seq != record.seq)
        text = f"The model has now read {quoted(record)}. It may conflict with {quoted(other)}."
        _notify(conflict, _CONTRADICTED, author, sides, text)


@requires_lock
def notify_of_verdict(
    conflict: Conflict, actor: User | None, *, was_settled: bool, is_undo: bool
) -> None:
    """Update notifications after a verdict. Deferring clears the actor's own until it is due."""
    if was_settled or is_undo:
        notify_owners(conflict, actor, is_reopened=True)
    if was_settled:
        _notify_overruled(conflict, actor)
    if conflict.status == Conflict.Status.DEFERRED:
        if actor:
            clear(conflict.project, topic=_topic(conflict), kinds=[_CONTRADICTED], users=[actor])
        remind_of_deferral(conflict)
    remind_of_exception(conflict)


def _notify_overruled(conflict: Conflict, actor: User | None) -> None:
    latest, *before = conflict.judgments.order_by("-pk")[:2]
    if not before or before[0].outcome == latest.outcome:
        return
    user = User.objects.filter(username=before[0].judged_by).first()
    if user and user != actor:
        label = verdict_name(conflict, latest.outcome, latest.until)
        act = "undid your verdict" if latest.is_undo else f"changed your verdict to “{label}”"
        text = f"{who(actor)} {act}: {conflict.current_question}"
        _notify(conflict, Notification.Kind.REPLACED, user, _entries_in(conflict), text)


@requires_lock
def remind_of_deferral(conflict: Conflict) -> None:
    """If it is due, notify its owner, or else whoever deferred it. Safe to repeat."""
    project = conflict.project
    if conflict.revisit_on is None or conflict.revisit_on > project.today():
        return
    deferral = conflict.judgments.latest("pk")
    user = member_named(project, deferral.owner) if deferral.owner else None
    user = user or User.objects.filter(username=deferral.judged_by).first()
    if user and not _is_notified(conflict, _DEFERRAL_DUE, user):
        text = f"{conflict.name} was deferred, and is now due: {conflict.current_question}"
        _notify(conflict, _DEFERRAL_DUE, user, _entries_in(conflict), text)


@requires_lock
def remind_of_exception(conflict: Conflict) -> None:
    """If it has run out, notify both sides' owners, or else whoever made it. Safe to repeat."""
    if not conflict.has_run_out:
        return
    sides, concerned = _entries_in(conflict), Concerned(conflict.project)
    owners = {owner for side in sides for owner in concerned.by(side)}
    makers = User.objects.filter(username=conflict.judgments.latest("pk").judged_by)
    if conflict.pair:
        text = f"The exception {quoted(sides[1])} to {quoted(sides[0])} has run out."
    else:
        text = f"An exception has run out: {conflict.current_question}"
    for user in owners or makers:
        if not _is_notified(conflict, _EXCEPTION_ENDED, user):
            _notify(conflict, _EXCEPTION_ENDED, user, sides, text)


@requires_lock
def clear_finished(project: Project, changed: Iterable[Conflict]) -> None:
    """Delete the outdated notifications of conflicts whose status or dates have changed."""
    is_settled = {_topic(conflict): conflict.is_settled for conflict in changed}
    for topics in batches(list(is_settled)):
        if done := [
            pk
            for pk, topic, kind in _on_topics(project, topics)
            if kind in (_DEFERRAL_DUE, _EXCEPTION_ENDED)
            or (kind == _CONTRADICTED and is_settled[topic])
        ]:
            Notification.objects.filter(pk__in=done).delete()


@prepared
def _on_topics(project: Project, topics: Sequence[str]) -> QuerySet[Notification, Any]:
    items = Notification.objects.filter(project=project, topic__in=topics)
    return items.values_list("pk", "topic", "kind")


def _topic(conflict: Conflict) -> str:
    return f"conflict:{conflict.number}"


def _entries_in(conflict: Conflict) -> list[Record]:
    seqs = conflict.pair or conflict.evidence.values_list("seq", flat=True)
    return at_positions(conflict.project, [seq for seq in dict.fromkeys(seqs) if seq])


def _is_notified(conflict: Conflict, kind: str, user: User) -> bool:
    return (kind, user.pk) in on_topic(conflict.project, _topic(conflict))


def _notify(
    conflict: Conflict,
    kind: str,
    user: User,
    sides: Sequence[Record],
    text: str,
    actor: User | None = None,
) -> None:
    notify(
        [user],
        project=conflict.project,
        kind=kind,
        entries=[side.id for side in sides if side.id],
        text=text,
        url=conflict.get_absolute_url(),
        actor=actor,
        topic=_topic(conflict),
        includes_actor=True,
    )


add_topic("conflicts", "conflict.opened", "conflict.judged", "sweep.finished")


@requires_lock
def announce_conflict(project: Project, conflict: Conflict, evidence: Sequence[Evidence]) -> None:
    if listening(project):
        quotes = [{"quote": row.quote, "source": row.source} for row in evidence]
        text = f"Possible conflict: {conflict.question} ({conflict.name})"
        data = _described(conflict) | {"evidence": quotes}
        announce(project, Event("conflict.opened", text, conflict.get_absolute_url(), data))


@requires_lock
def announce_sweep(project: Project, opened: Sequence[int]) -> None:
    """`opened` holds the numbers of the conflicts that it found. With none, nothing is sent."""
    if opened and listening(project):
        count, first = len(opened), project.conflicts.get(number=opened[0])
        text = f"A sweep found {count:,} possible conflict{pluralize(count)}"
        text += f"{pluralize(count, ':,. The first:')} {first.current_question} ({first.name})"
        path = reverse("sweeps", args=[project.slug])
        announce(project, Event("sweep.finished", text, path, {"count": count}, "conflict.opened"))


@requires_lock
def announce_judgment(project: Project, conflict: Conflict, judgment: Judgment) -> None:
    if listening(project):
        verdict = verdict_name(conflict, judgment.outcome, judgment.until)
        news = "is open again" if judgment.is_undo else f"was judged “{verdict}”"
        text = f"{conflict.name} {news}: {conflict.current_question}"
        data = _described(conflict) | {
            "outcome": judgment.outcome,
            "rationale": judgment.rationale,
            "judged_by": judgment.judged_by,
        }
        announce(project, Event("conflict.judged", text, conflict.get_absolute_url(), data))


def _described(conflict: Conflict) -> dict[str, Any]:
    return {
        "id": conflict.name,
        "kind": conflict.kind,
        "severity": conflict.severity,
        "question": conflict.current_question,
    }
