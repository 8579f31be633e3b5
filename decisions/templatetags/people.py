"""Names on pages. Only a project's members see full names."""

from django import template
from django.utils.text import Truncator

from decisions.accounts.people import Roster, full_name, signed_name
from decisions.models import Entry, Record

register = template.Library()


def _roster(context: template.Context, project_id: int) -> Roster | None:
    access = context.get("access")
    if not (access and access.is_member and access.project.pk == project_id):
        return None
    kept = vars(access)  # for as long as the request, so that a list reads the members once
    if "_roster" not in kept:
        kept["_roster"] = Roster(access.project)
    roster: Roster = kept["_roster"]
    return roster


@register.simple_tag(takes_context=True)
def owner_name(
    context: template.Context, record: Record, longest: int = 0, is_signed: bool = False
) -> str:
    """Who was typed as the owner. `longest` cuts an outsider's name, and never a member's.

    An account is named only for its own act: it recorded the entry, or the owners all signed it.
    """
    roster = _roster(context, record.project_id) if record.owner else None
    people = roster.people_in(record.owner) if roster else [record.owner]
    return ", ".join(
        Truncator(each).chars(longest or len(each) + 1)
        if isinstance(each, str)
        else (signed_name if is_signed or each.pk == record.entry.user_id else full_name)(each)
        for each in people
    )


@register.simple_tag(takes_context=True)
def recorder_name(context: template.Context, entry: Entry) -> str:
    """The account that really wrote the entry."""
    roster = _roster(context, entry.project_id)
    for member in roster.members if roster else ():
        if (member.pk, member.get_username()) == (entry.user_id, entry.recorded_by):
            return signed_name(member)
    return entry.recorded_by


@register.inclusion_tag("web/member_list.html", takes_context=True)
def member_list(context: template.Context) -> dict[str, object]:
    """What an `OwnerField` offers."""
    roster = _roster(context, context["project"].pk)
    return {"members": roster.members if roster else []}


register.filter(signed_name)
