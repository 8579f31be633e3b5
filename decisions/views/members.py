from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from decisions import limits
from decisions.access import Access, Level
from decisions.accounts.links import invitation_link
from decisions.accounts.members import set_role
from decisions.errors import BadInput
from decisions.ledger.payloads import text
from decisions.models import Role
from decisions.views.fields import PlainForm, row_id
from decisions.views.guards import absolute_url, project_page


class InvitationForm(PlainForm):
    invitee = forms.CharField(label="Who is it for?", required=False, max_length=limits.NAME_CHARS)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.CONTRIBUTOR)


@project_page(Level.ADMIN, methods=("GET", "POST"))
def members(request: HttpRequest, access: Access) -> HttpResponse:
    project, posted = access.project, request.POST
    if "withdraw" in posted:
        project.invitations.filter(pk=row_id(posted, "withdraw")).delete()
        return redirect("members", project.slug)
    if "username" in posted:
        return _change_member(request, access)
    form, link = InvitationForm(posted or None), None
    if form.is_valid():
        link = absolute_url(request, invitation_link(project, **form.cleaned_data))
        form = InvitationForm()
    context = {
        "form": form,
        "link": link,
        "roles": Role.choices,
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": project.invitations.filter(expires_at__gt=timezone.now()).order_by("pk"),
    }
    return render(request, "projects/members.html", context)


def _change_member(request: HttpRequest, access: Access) -> HttpResponse:
    username = text(request.POST["username"])
    role = None if "remove" in request.POST else request.POST.get("role", "")
    try:
        set_role(access.project, username, role)
    except BadInput as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, f"{username} is now {f'{role} here' if role else 'removed'}.")
        if username == str(access.user) and role != Role.ADMIN:
            return redirect("home")
    return redirect("members", access.project.slug)
