"""The pages on which an admin manages a project's members and their names."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.accounts.links import invitation_link, open_invitations
from decisions.accounts.members import add_alias, change_member, remove_alias
from decisions.accounts.people import Roster, signed_name
from decisions.errors import BadInput, Stale
from decisions.ledger.payloads import text
from decisions.models import Project, Role
from decisions.notifications.mail.outbox import mail_invitation, with_mail_status
from decisions.notifications.mail.smtp import has_mail, mail_trouble
from decisions.search.filters import unmatched_owners
from decisions.search.index_cache import ledger_view
from decisions.web.forms import MemberField, PlainForm, on_screen, row_id
from decisions.web.guards import absolute_url, project_page, secret_once


class InvitationForm(PlainForm):
    invitee = forms.CharField(label="Who is it for?", required=False, max_length=limits.NAME_CHARS)
    email = forms.EmailField(label="Mail it to", required=False, max_length=254)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.CONTRIBUTOR)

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
        path = secret_once(request, lambda: _invite(access, form.cleaned_data))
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
        "mail_trouble": mail_trouble(access.user),
        "roles": Role.choices,
        "paused_webhooks": project.webhooks.filter(is_paused=True).count(),
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": with_mail_status(invitations.order_by("pk")),
    }
    return render(request, "accounts/members.html", context)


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


class AliasForm(PlainForm):
    name = forms.CharField(
        label="The name, as written",
        max_length=limits.NAME_CHARS,
        widget=forms.TextInput({"list": "unmatched"}),
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(data)
        self.fields["member"] = MemberField(project, label="Means")


@project_page(Level.ADMIN, methods=("GET", "POST"))
def aliases(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    if "remove" in request.POST:
        remove_alias(project, row_id(request.POST, "remove"))
        messages.success(request, "That name stands for itself again.")
        return redirect("aliases", project.slug)
    form = AliasForm(project, request.POST or None)
    if form.is_valid():
        name, member = form.cleaned_data["name"], form.cleaned_data["member"]
        with form.catching_refusals():
            add_alias(project, name, member)
            messages.success(request, f"“{name}” now means {signed_name(member)}.")
            return redirect("aliases", project.slug)
    context = {
        "form": form,
        "aliases": project.aliases.select_related("user").order_by("key"),
        "unmatched": unmatched_owners(ledger_view(project), Roster(project)),
    }
    return render(request, "accounts/aliases.html", context)
