from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from decisions import limits
from decisions.access import Access, Level
from decisions.accounts.invitations import open_invitations
from decisions.accounts.links import invitation_link
from decisions.accounts.members import change_member
from decisions.errors import BadInput, Stale
from decisions.ledger.payloads import text
from decisions.mail.invitations import mail_invitation, with_mail_status
from decisions.mail.server import has_mail
from decisions.models import Role
from decisions.views.fields import PlainForm, SubmissionField, row_id
from decisions.views.guards import absolute_url, project_page
from decisions.views.one_time import secret_once
from decisions.views.refusals import on_screen


class InvitationForm(PlainForm):
    invitee = forms.CharField(label="Who is it for?", required=False, max_length=limits.NAME_CHARS)
    email = forms.EmailField(label="Mail it to", required=False, max_length=254)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.CONTRIBUTOR)
    submission = SubmissionField()

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not has_mail():
            del self.fields["email"]


@project_page(Level.ADMIN, methods=("GET", "POST"))
@never_cache
def members(request: HttpRequest, access: Access) -> HttpResponse:
    project, posted = access.project, request.POST
    if "withdraw" in posted:
        if not project.invitations.filter(pk=row_id(posted, "withdraw")).delete()[0]:
            messages.error(request, "That invitation had been used or withdrawn already.")
        return redirect("members", project.slug)
    if "username" in posted:
        return _change_member(request, access)
    form, link = InvitationForm(posted or None), None
    if form.is_valid():
        path = secret_once(request, form, lambda: _invite(access, form.cleaned_data))
        if path is None:
            messages.info(
                request,
                "That invitation is made already, and its link is not shown again. "
                "If you did not copy it, withdraw it and make another.",
            )
            return redirect("members", project.slug)
        if address := form.cleaned_data.get("email"):
            messages.info(request, f"The invitation is waiting to be mailed to {address}.")
        form, link = InvitationForm(), absolute_url(request, path)
    invitations = open_invitations().filter(project=project).select_related("made_by")
    context = {
        "form": form,
        "link": link,
        "roles": Role.choices,
        "paused_webhooks": project.webhooks.filter(is_paused=True).count(),
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": with_mail_status(invitations.order_by("pk")),
    }
    return render(request, "projects/members.html", context)


def _invite(access: Access, typed: dict[str, Any]) -> str:
    wanted = {"role": typed["role"], "invitee": typed["invitee"], "made_by": access.user}
    if address := typed.get("email"):
        return mail_invitation(access.project, address=address, **wanted)
    return invitation_link(access.project, **wanted)


def _change_member(request: HttpRequest, access: Access) -> HttpResponse:
    username = text(request.POST["username"])
    role = None if "remove" in request.POST else request.POST.get("role", "")
    try:
        change_member(access.project, username, role, seen=request.POST.get("seen", ""))
    except (BadInput, Stale) as refusal:
        messages.error(request, on_screen(refusal))
    else:
        messages.success(request, f"{username} is now {f'{role} here' if role else 'removed'}.")
        if username == str(access.user) and role != Role.ADMIN:
            return redirect("home")
    return redirect("members", access.project.slug)
