"""Creates and clears the "For me" notifications of a proposal's sign-off."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.text import Truncator

from decisions.accounts.people import members_of, responsible_for
from decisions.comments.threads import CommentReader
from decisions.formatting import format_day
from decisions.ledger import payloads
from decisions.ledger.correction_entries import changes_to, edited_by
from decisions.ledger.derived_values import ENDINGS
from decisions.ledger.lookup import find
from decisions.ledger.payloads import key_of
from decisions.ledger.protection import protection_notice
from decisions.ledger.sign_off import (
    Approver,
    SignOff,
    proposal_behind,
    resets_approvals,
    sign_off_of,
    sign_offs_in,
)
from decisions.models import Project, Record, Role, Status
from decisions.notifications.inbox import Concerned, clear, notify, who

_TOPIC = "sign-off:"
_TITLE_CHARS = 160
_COMMENT_CHARS = 600


def update_sign_off_notifications(
    project: Project, records: Sequence[Record] | None, **signal: Any
) -> None:
    """`records` were just appended. None means a rebuild or an import, which notifies nobody."""
    if records is None or any(record.is_undo for record in records):
        waiting = [_topic(s.proposal) for s in sign_offs_in(project) if s.proposal.is_live]
        project.notifications.filter(topic__startswith=_TOPIC).exclude(topic__in=waiting).delete()
        return
    for record in records:
        if record.is_sign_off:
            _on_sign_off_entry(record)
            continue
        if record.is_edit and record.type == "correction":
            if record.fields["changes"].keys() == {"owner"}:  # a handover makes many of these
                continue
            _notify_of_rewording(record)
        links = payloads.links_of(record.fields)
        keys = {key_of(id) for kind, id in links if kind in ENDINGS or kind == "corrects"}
        for sign_off in sign_offs_in(project, keys):
            if not sign_off.proposal.is_live:
                clear(project, topic=_topic(sign_off.proposal))
                _notify_of_outcome(sign_off, record)
            elif _rewords(record, sign_off.proposal):
                clear(project, topic=_topic(sign_off.proposal))
                _request_approval(
                    sign_off, sign_off.approvers, record, "is wanted again, as the text changed"
                )


def notify_of_departure(project: Project, user: User, **signal: Any) -> None:
    """Notify the proposers whose proposals wait for a member who has left."""
    for sign_off in sign_offs_in(project):
        proposal = sign_off.proposal
        if proposal.is_live and sign_off.approver(user.pk) in sign_off.missing:
            notify(
                [*User.objects.filter(pk=sign_off.proposer or 0), responsible_for(proposal)],
                project=project,
                kind="approver_left",
                entries=[proposal.id],
                text=f"{_quoted(proposal)} waits for a yes from {who(user)}, who has left the "
                "project. Its approvers need changing.",
                url=proposal.get_absolute_url(),
                actor=None,
                topic=_topic(proposal),
            )


def notify_admins_of_departure(project: Project, user: User, **signal: Any) -> None:
    """Tell the admins when an approver of a protected domain has left."""
    for key, accounts in project.domain_approvers.items():
        if user.pk in accounts:
            domain = project.domain_names[key]
            notify(
                User.objects.filter(memberships__project=project, memberships__role=Role.ADMIN),
                project=project,
                kind="approver_left",
                entries=[],
                text=f"{who(user)} has left the project, and was an approver of {domain}. "
                f"{protection_notice(project, [domain], 'a change there')}",
                url=reverse("domain_approvers", args=[project.slug, domain]),
                actor=None,
                topic=f"domain-approvers:{payloads.digest(key)}",
            )


def _notify_of_outcome(sign_off: SignOff, cause: Record) -> None:
    """Tell the approvers how the proposal ended. Its proposer and owner are told elsewhere."""
    proposal, actor = sign_off.proposal, cause.entry.user
    if proposal.left_at != cause.seq or cause.type == "proposal":  # a revision asks them again
        return
    approvers = User.objects.filter(pk__in=[each.account for each in sign_off.approvers])
    if proposal.status == Status.ACCEPTED:
        said = f"Everyone has approved {_quoted(proposal)}."
    else:
        ended = proposal.get_status_display().lower()
        said = f"{who(actor)} {ended} {_quoted(proposal)}, which you were asked to approve."
    notify(
        set(approvers) - Concerned(proposal.project).by(proposal),
        project=proposal.project,
        kind="proposal_settled",
        entries=[proposal.id],
        text=said,
        url=proposal.get_absolute_url(),
        actor=actor,
        topic=f"ended:{proposal.seq}",
    )


def _notify_of_removal(sign_off: SignOff, line: Record, former: Sequence[int]) -> None:
    proposal, actor, kept = sign_off.proposal, line.entry.user, line.fields["accounts"]
    topic = f"taken-off:{proposal.first_seq}"
    clear(proposal.project, topic=topic, users=User.objects.filter(pk__in=kept))
    notify(
        User.objects.filter(pk__in=former).exclude(pk__in=kept),
        project=proposal.project,
        kind="replaced",
        entries=[proposal.id],
        text=f"{who(actor)} took you off the approvers of {_quoted(proposal)}.",
        url=proposal.get_absolute_url(),
        actor=actor,
        topic=topic,
    )


def _notify_of_answer(sign_off: SignOff, line: Record) -> None:
    """Each person whom an approval or an objection concerns gets one notification."""
    proposal, by = sign_off.proposal, who(line.entry.user)
    comment = " ".join(line.fields["comment"].split())
    quote = f": “{Truncator(comment).chars(_COMMENT_CHARS)}”" if comment else ""
    told: set[User | None] = set()
    if line.fields["verdict"] == "object":
        if _is_repeated(line, sign_off):
            return
        recorders = [sign_off.proposer or 0, proposal.entry.user_id or 0]
        told = {*User.objects.filter(pk__in=recorders), responsible_for(proposal)}
        said = f"{line.entry.recorded_by} objects to {_quoted(proposal)}{quote}"
        _notify(told, "objection", said, proposal, line)
    if not comment:
        return
    mentioned = CommentReader(members_of(proposal.project)).mentioned(comment)
    objectors = set(User.objects.filter(pk__in=sign_off.objectors))
    for users, kind, verb in (
        (mentioned, "mentioned", "mentioned you on"),
        (objectors - mentioned, "answered", "commented on"),
    ):
        notify(
            users - told,
            project=proposal.project,
            kind=kind,
            entries=[proposal.id],
            text=f"{by} {verb} {_quoted(proposal)}{quote}",
            url=proposal.get_absolute_url(),
            actor=line.entry.user,
            topic=f"answer:{line.seq}",
        )


def _notify_of_rewording(correction: Record) -> None:
    """A corrected decision stays in force, so notify the people who approved it."""
    decision = edited_by(correction)
    if not (decision and decision.type == "decision" and (proposal := proposal_behind(decision))):
        return
    approved, actor = sign_off_of(proposal).approved, correction.entry.user
    if approved and _rewords(correction, decision):
        now = f" It now says {_quoted(decision)}." if decision.title != proposal.title else ""
        notify(
            User.objects.filter(pk__in=[each.account for each in approved]),
            project=decision.project,
            kind="replaced",
            entries=[decision.id],
            text=f"{who(actor)} reworded {_quoted(proposal)} after you approved it.{now}",
            url=decision.get_absolute_url(),
            actor=actor,
            topic=f"reworded:{decision.seq}",
        )


def _on_sign_off_entry(line: Record) -> None:
    project = line.project
    if (proposal := find(project, line.fields["about"])) is None or not proposal.is_live:
        return
    sign_off, topic = sign_off_of(proposal), _topic(proposal)
    silent = [each for each in sign_off.approvers if not each.verdict]
    asked = project.notifications.filter(topic=topic, kind="approval_wanted")
    asked.exclude(user__in=[each.account for each in silent]).delete()
    if not any(each.verdict == "object" for each in sign_off.approvers):
        clear(project, topic=topic, kinds=["objection"])
    if line.type == "approvers":
        members = set(members_of(project).values_list("pk", flat=True))
        if all(each.account in members for each in sign_off.missing):
            clear(project, topic=topic, kinds=["approver_left"])
        lists = [each.fields["accounts"] for each in sign_off.lines if each.type == "approvers"]
        known = lists[-2] if len(lists) > 1 and "continues" not in line.fields else []
        _request_approval(
            sign_off, [each for each in silent if each.account not in known], line, "is wanted"
        )
        _notify_of_removal(sign_off, line, lists[-2] if len(lists) > 1 else [])
    else:
        _notify_of_answer(sign_off, line)


def _is_repeated(objection: Record, sign_off: SignOff) -> bool:
    """Whether the objection adds nothing to its approver's previous one."""
    answers = (each for each in sign_off.lines if each.type == "approval")
    own = [each.fields for each in answers if each.entry.user_id == objection.entry.user_id]
    said = objection.fields
    return (
        len(own) > 1
        and (own[-2]["verdict"], own[-2]["wording"]) == ("object", said["wording"])
        and said["comment"] in ("", own[-2]["comment"])
    )


def _rewords(record: Record, proposal: Record) -> bool:
    own = (change for change in changes_to(proposal) if change.edit.seq == record.seq)
    return any(map(resets_approvals, own))


def _request_approval(
    sign_off: SignOff, approvers: Sequence[Approver], cause: Record, wanted: str
) -> None:
    day = sign_off.decide_by
    by = f", to decide by {format_day(day)}" if day else ""
    users = User.objects.filter(pk__in=[each.account for each in approvers])
    said = f"Your approval {wanted}: {_quoted(sign_off.proposal)}{by}"
    _notify(users, "approval_wanted", said, sign_off.proposal, cause)


def _notify(
    users: Iterable[User | None], kind: str, said: str, proposal: Record, cause: Record
) -> None:
    notify(
        users,
        project=proposal.project,
        kind=kind,
        entries=[proposal.id],
        text=said,
        url=proposal.get_absolute_url(),
        actor=cause.entry.user,
        topic=_topic(proposal),
        includes_actor=kind == "approval_wanted",
    )


def _quoted(proposal: Record) -> str:
    return f"“{Truncator(proposal.title).chars(_TITLE_CHARS)}”"


def _topic(proposal: Record) -> str:
    return f"{_TOPIC}{proposal.seq}"
