"""Removes a member, and hands their decisions to another through corrections in the ledger."""

import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize
from django.urls import reverse

from decisions.accounts.members import change_member
from decisions.accounts.people import Roster, members_of, signed_name
from decisions.errors import BadInput, Stale, validated
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.corrections import Correction, correction_line
from decisions.ledger.identity import author_entry
from decisions.ledger.lock import locked
from decisions.ledger.lookup import each_at
from decisions.ledger.sign_off import sign_offs_in
from decisions.models import Notification, Project, Record, Webhook
from decisions.notifications.inbox import notify, who
from decisions.notifications.webhooks.outbox import Event, announce, unannounced

_MOST_IDS = 50  # in the notification


def owned_positions(project: Project, member: User) -> list[int]:
    """Their decisions in force and waiting proposals, including those they recorded with no owner.

    An entry that was imported without an id cannot be corrected, and is left out.
    """
    roster = Roster(project, including=member)
    live = (project.records.in_force() | project.records.waiting()).exclude(key="")
    recorded = set(project.entries.filter(user=member).values_list("seq", flat=True))
    people_in = cache(roster.people_in)
    owned, ownerless = [], []
    for seq, first_seq, facets in live.values_list("seq", "first_seq", "facets"):
        _, owner, _, source, _ = json.loads(facets)
        if owner:
            owned += [seq] if member in people_in(owner) else []
        # Only a later version or a verdict's rewording has an author who did not record it.
        elif seq in recorded or first_seq < seq or source == payloads.VERDICT_SOURCE:
            ownerless.append(seq)
    owned += [r.seq for r in each_at(project, ownerless) if author_entry(r).user_id == member.pk]
    return sorted(owned)


class ApprovedDomain(NamedTuple):
    name: str
    others: list[str]  # its other approvers. With none, the admins stand in.


def domains_approved_by(project: Project, member: User) -> list[ApprovedDomain]:
    others = members_of(project).exclude(pk=member.pk).values_list("username", flat=True)
    return [
        ApprovedDomain(project.domain_names[key], list(others.filter(pk__in=accounts)))
        for key, accounts in sorted(project.domain_approvers.items())
        if member.pk in accounts
    ]


def proposals_waiting_for(project: Project, member: User) -> list[Record]:
    live = (each for each in sign_offs_in(project) if each.proposal.is_live)
    return [each.proposal for each in live if each.approver(member.pk) in each.missing]


def remove_member(
    project: Project,
    member: User,
    *,
    by: User | None,
    successor: User | None = None,
    seen_role: str = "",
    seen_decisions: str = "",
    withdraw_shared_links: bool = False,
) -> int:
    """Does all of it or nothing, and returns how many decisions `successor` was given.

    `seen_decisions` is the digest of the `owned_positions` that the page showed.
    """
    with locked(project):
        if not project.memberships.filter(user=member).exists():
            raise Stale(f"{member} is no longer a member.")
        positions = owned_positions(project, member) if successor else []
        if successor and seen_decisions and seen_decisions != payloads.digest(positions):
            raise Stale(
                "Their decisions have changed since you opened this page, so nothing was done. "
                "Look over the list, and send it again."
            )
        if successor and positions:
            _hand_over(project, positions, member, successor, by)
        change_member(project, member.get_username(), None, seen=seen_role)
        if member.email:
            project.invitations.filter(address__iexact=member.email).delete()
        if withdraw_shared_links:
            project.invitations.filter(is_shared=True).delete()
    return len(positions)


def _hand_over(
    project: Project, positions: Sequence[int], member: User, successor: User, by: User | None
) -> None:
    roster = Roster(project, including=member)
    if successor == member or successor not in roster.members:
        raise BadInput("must be another member of this project.", field="successor")
    lines = [_correction(each, roster, member, successor) for each in each_at(project, positions)]
    with unannounced(Webhook.Format.SLACK):
        corrections = append(project, lines, user=by)
    count = f"{len(lines):,} decision{pluralize(len(lines))}"
    url = reverse("decisions", args=[project.slug], query={"owner": successor.get_username()})
    notify(
        [successor],
        project=project,
        kind=Notification.Kind.REPLACED,
        entries=[line["about"] for line in lines[:_MOST_IDS]],
        text=f"{who(by)} handed you {count} of {signed_name(member)}, who has left the project.",
        url=url,
        actor=by,
        topic=f"handover:{corrections[0].seq}",
    )
    text = f"{count} of {member} went to {successor}."
    data = {"count": len(lines), "from": member.get_username(), "to": successor.get_username()}
    announce(project, Event("decision.handed_over", text, url, data, "decision.corrected"))


def _correction(record: Record, roster: Roster, member: User, successor: User) -> payloads.Fields:
    """Co-owners stay as they were written. The text does not change, so it needs no check."""
    names = [] if roster.person_named(record.owner) else record.owner.split(",")
    others = [n.strip() for n in names if roster.person_named(n) not in (member, successor)]
    owner = ", ".join(filter(None, [*others, successor.get_username()]))
    reason = f"Handed over when {member} left the project."
    try:
        correction = validated(Correction, {"owner": owner, "reason": reason})
    except BadInput:
        raise BadInput(
            f"{record.reference} would have too long a list of owners. Correct it first."
        ) from None
    return correction_line(record, correction, source="web")
