"""Protected domains: which ones a change touches, and whose approval it then needs.

`Project.domain_approvers` arrives with the project's row, so none of this runs a query in a
project that protects nothing.
"""

from collections.abc import Collection

from django.contrib.auth.models import User

from decisions.accounts.people import full_name, list_members, members_of
from decisions.errors import Stale
from decisions.formatting import listed
from decisions.ledger.lookup import find_all
from decisions.ledger.payloads import Fields, texts, wording_of
from decisions.ledger.sign_off import Approver, Request, SignOff, approvers_line
from decisions.models import Project, Record, Role

_TARGET_LINKS = ("supersedes", "would_supersede", "reinstates", "amends")


def domains_touched(project: Project, fields: Fields) -> set[str]:
    """The protected domains of a decision or proposal, and of the decisions that it acts on."""
    if not project.domain_approvers or fields["type"] not in ("decision", "proposal"):
        return set()
    targets = find_all(project, [id for link in _TARGET_LINKS for id in texts(fields.get(link))])
    decisions = [each.fields for each in targets.values() if each.type == "decision"]
    return {project.protected_domain(each) for each in (fields, *decisions)} - {""}


def domains_changed(project: Project, before: Fields, after: Fields) -> set[str]:
    """The protected domains in which a correction rewords a decision, or moves it in or out."""
    old, new = project.protected_domain(before), project.protected_domain(after)
    if old == new and (not old or wording_of(before) == wording_of(after)):
        return set()
    return {old, new} - {""}


def domain_approvers(project: Project, domains: Collection[str]) -> list[Approver]:
    return [Approver(user.pk, user.get_username()) for user in _approving_users(project, domains)]


def _approving_users(project: Project, domains: Collection[str]) -> list[User]:
    """Those named who are still members. If all of a domain's have left, the admins stand in."""
    found: dict[int, User] = {}
    members = list_members(project) if domains else []
    for domain in sorted(domains):
        named = project.domain_approvers[domain.casefold()]
        users = (
            [member for member in members if member.pk in named]
            or members_of(project).filter(
                pk__in=project.memberships.filter(role=Role.ADMIN).values("user")
            )
            or User.objects.filter(pk__in=named)  # nobody can approve, so it stays closed
        )
        found |= {user.pk: user for user in users}
    return list(found.values())


def domains_of_proposal(sign_off: SignOff, request: Request | None = None) -> set[str]:
    fields = sign_off.proposal.fields
    if request := request or sign_off.request:
        fields = fields | {"reinstates": request["id"]}  # whatever the act, its target counts
    return domains_touched(sign_off.proposal.project, fields)


def required_approvers(sign_off: SignOff, request: Request | None = None) -> list[Approver]:
    return domain_approvers(sign_off.proposal.project, domains_of_proposal(sign_off, request))


def required_approvers_line(
    sign_off: SignOff, *, request: Request | None = None, without: Collection[int] = ()
) -> Fields | None:
    """The line that adds the domain's approvers to a waiting proposal, if any is missing.

    `without` are accounts to take off, unless they have objected or are still required.
    """
    proposal = sign_off.proposal
    if not proposal.is_live or not proposal.id:
        return None
    approvers = {
        each.account: each
        for each in sign_off.approvers
        if each.account not in without or each.last_verdict == "object"
    } | {each.account: each for each in required_approvers(sign_off, request)}
    if approvers.keys() == {each.account for each in sign_off.approvers} and not request:
        return None
    source = proposal.fields["source"]
    line = approvers_line(proposal, list(approvers.values()), sign_off.decide_by, source=source)
    return line | {"asks": request} if request else line


def protection_notice(
    project: Project,
    domains: Collection[str],
    change: str,
    *,
    for_members: bool = False,
    reader: User | None = None,
) -> str:
    """A sentence such as "Pricing is protected, so retiring this needs a yes from finance.".

    Pages that only members see give full names. JSON and public pages give account names.
    The `reader` is called "you".
    """
    if not domains:
        return ""
    name_of = full_name if for_members else User.get_username
    users = _approving_users(project, domains)
    names = listed(["you" if user == reader else name_of(user) for user in users])
    subject = " and ".join(sorted(domains)) + (" is" if len(domains) == 1 else " are")
    return f"{subject} protected, so {change} needs a yes from {names}."


def may_make_exception(rule: Record, exception: Fields, user: User | None) -> bool:
    """Only its approvers can make an exception to a protected rule.

    An exception in the rule's own domain needs its approvers anyway, as any decision there does.
    """
    project = rule.project
    domain = project.protected_domain(rule.fields) if rule.type == "decision" else ""
    if not domain or project.protected_domain(exception) == domain:
        return True
    return bool(user and user.pk in {each.account for each in domain_approvers(project, [domain])})


def objection_to_exception(rule: Record, exception: Record, user: User | None) -> str:
    """Why this user cannot make an exception to a protected rule, if they cannot."""
    if may_make_exception(rule, exception.fields, user):
        return ""
    domain = rule.project.protected_domain(rule.fields)
    approvers = domain_approvers(rule.project, [domain])
    return (
        f"{domain} is protected, so only {' or '.join(each.name for each in approvers)} can make "
        f"an exception to {rule.reference}. Ask for approval of yours in {domain}."
    )


class NeedsApproval(Stale):
    """A change in a protected domain that its approvers have not approved."""

    def __init__(self, project: Project, domains: Collection[str], id: str, *, ends: bool) -> None:
        """`id` is the decision that would change, or empty for one that would come into force."""
        if not id:
            cause = protection_notice(project, domains, "putting this in force")
            super().__init__(f"{cause} Ask for approval of it as it should stand.")
            return
        cause = protection_notice(project, domains, f"this change to {id}")
        way = "“Retire…” or “Replace…”" if ends else "“Correct…” or “Replace…”"
        super().__init__(
            f"{cause} To ask them, capture a proposal that names it in 'supersedes', "
            f"or choose {way} on its page."
        )
        self.on_pages(f"{cause} To ask them, choose {way} on its page.")
