"""The pages on which an admin invites, manages and removes members, and matches their names."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.cache import never_cache

from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.accounts.invitations import Invitee, invite_all, read_addresses
from decisions.accounts.links import INVITATION_LIFE, invitation_link, open_invitations
from decisions.accounts.members import add_alias, change_member, remove_alias, require_another_admin
from decisions.accounts.people import Roster, members_of, signed_name
from decisions.accounts.removal import (
    domains_approved_by,
    owned_positions,
    proposals_waiting_for,
    remove_member,
)
from decisions.errors import BadInput, Stale
from decisions.ledger.lock import locked
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import digest, text
from decisions.models import Invitation, Membership, Project, Role, Webhook
from decisions.notifications.mail.outbox import with_mail_status
from decisions.notifications.mail.smtp import mail_trouble
from decisions.queries import count_of, prepared
from decisions.search.filters import unmatched_owners
from decisions.search.index_cache import ledger_view
from decisions.web.forms import MemberField, PlainForm, TextArea, on_screen, row_id
from decisions.web.guards import absolute_url, project_page, secret_once

_LINK_DAYS = (1, INVITATION_LIFE.days, 30)
_DECISIONS_SHOWN = 20


@project_page(Level.ADMIN, methods=("GET", "POST"))
@never_cache
def members(request: HttpRequest, access: Access) -> HttpResponse:
    project, posted = access.project, request.POST
    if "withdraw" in posted:
        with locked(project):
            if not project.invitations.filter(pk=row_id(posted, "withdraw")).delete()[0]:
                messages.error(request, "That invitation had been used or withdrawn already.")
        return redirect("members", project.slug)
    if "username" in posted:
        return _change_role(request, access)
    context = {
        "mail_trouble": mail_trouble(access.user),
        "roles": Role.choices,
        "paused_webhooks": _paused_webhooks(project)[0],
        "memberships": _memberships(project),
        "invitations": with_mail_status(_invitations(project, timezone.now())),
    }
    return render(request, "accounts/members.html", context)


@prepared
def _memberships(project: Project) -> QuerySet[Membership]:
    memberships = Membership.objects.filter(project=project).select_related("user")
    return memberships.order_by("user__username")


@prepared
def _invitations(project: Project, now: datetime) -> QuerySet[Invitation]:
    invitations = open_invitations(now).filter(project=project).select_related("made_by")
    return invitations.order_by("-is_shared", "pk")


@prepared
def _paused_webhooks(project: Project) -> QuerySet[Webhook, int]:
    return count_of(Webhook.objects.filter(project=project, is_paused=True))


def _change_role(request: HttpRequest, access: Access) -> HttpResponse:
    username, role = text(request.POST["username"]), request.POST.get("role", "")
    try:
        change_member(access.project, username, role, seen=request.POST.get("seen", ""))
    except (BadInput, Stale) as refusal:
        messages.error(request, on_screen(refusal))
    else:
        messages.success(request, f"{username} is now {role} here.")
        if username == str(access.user) and role != Role.ADMIN:
            return redirect("home")
    return redirect("members", access.project.slug)


class AddressListForm(PlainForm):
    addresses = TextArea(
        label="E-mail addresses",
        rows=3,
        max_length=limits.INVITATION_LIST_CHARS,
        placeholder="ana@example.org, Bo Chen <bo@example.org>",
        help_text=f"Up to {limits.INVITATIONS}. Paste them from a mail or a spreadsheet, "
        "or put commas or new lines between them.",
    )
    role = forms.ChoiceField(
        choices=Role.choices,
        initial=Role.CONTRIBUTOR,
        help_text="Viewers read, contributors record, and admins manage.",
    )

    def clean_addresses(self) -> list[Invitee]:
        try:
            return read_addresses(self.cleaned_data["addresses"])
        except BadInput as refusal:
            raise forms.ValidationError(str(refusal)) from None


class LinkForm(PlainForm):
    audience = forms.ChoiceField(
        label="Who can use it?",
        choices=[("anyone", "Anyone who has the link"), ("one", "One person, once")],
        required=False,
    )
    role = forms.ChoiceField(label="They join as", choices=Role.choices, initial=Role.CONTRIBUTOR)
    days = forms.TypedChoiceField(
        label="It works for",
        choices=[(days, f"{days} day{pluralize(days)}") for days in _LINK_DAYS],
        coerce=int,
        initial=INVITATION_LIFE.days,
        required=False,
    )
    invitee = forms.CharField(
        label="Who is it for?",
        required=False,
        max_length=limits.NAME_CHARS,
        widget=forms.TextInput({"placeholder": "Optional, such as Design team"}),
    )


@project_page(Level.ADMIN, methods=("GET", "POST"))
@never_cache
def invite(request: HttpRequest, access: Access) -> HttpResponse:
    is_list = "addresses" in request.POST
    list_form = AddressListForm(request.POST if is_list else None)
    link_form = LinkForm(None if is_list else request.POST or None, auto_id="link_%s")
    form, make = (list_form, _invite_list) if is_list else (link_form, _make_link)
    if form.is_valid():
        with form.catching_refusals():
            if made := secret_once(request, lambda: make(request, access, form.cleaned_data)):
                return render(request, "accounts/invited.html", made)
            messages.info(
                request,
                "That invitation is made already, and its link is not shown again. "
                "If you need the link and did not copy it, withdraw it and make another.",
            )
            return redirect("members", access.project.slug)
    context = {
        "list_form": list_form,
        "link_form": link_form,
        "mail_trouble": mail_trouble(access.user),
    }
    return render(request, "accounts/invite.html", context)


def _invite_list(request: HttpRequest, access: Access, typed: dict[str, Any]) -> dict[str, Any]:
    result = invite_all(access.project, typed["addresses"], role=typed["role"], made_by=access.user)
    links = {address: absolute_url(request, path) for address, path in result.links.items()}
    table = "\n".join(f"{address}\t{link}" for address, link in links.items())
    return {"result": result, "role": typed["role"], "links": links, "table": table}


def _make_link(request: HttpRequest, access: Access, typed: dict[str, Any]) -> dict[str, Any]:
    is_shared, days = typed["audience"] == "anyone", typed["days"] or INVITATION_LIFE.days
    path = invitation_link(
        access.project,
        role=typed["role"],
        invitee=typed["invitee"],
        made_by=access.user,
        is_shared=is_shared,
        life=timedelta(days=days),
    )
    link = absolute_url(request, path)
    return {"link": link, "role": typed["role"], "days": days, "is_shared": is_shared}


class RemovalForm(PlainForm):
    def __init__(self, project: Project, member: User, data: QueryDict | None) -> None:
        super().__init__(data)
        successor = MemberField(
            project,
            label="Hand their decisions to",
            help_text="Each gets a correction of its owner. Other owners stay.",
            required=False,
            empty_label="Nobody: leave them as they are",
        )
        successor.queryset = members_of(project).exclude(pk=member.pk)
        self.fields["successor"] = successor
        self.fields["withdraw_links"] = forms.BooleanField(
            label="Withdraw the links that anyone can use",
            help_text="Otherwise they can join again with one of them.",
            required=False,
            initial=True,
        )


@project_page(Level.ADMIN, methods=("GET", "POST"))
@never_cache
def remove(request: HttpRequest, access: Access) -> HttpResponse:
    project, username = access.project, text(request.GET.get("member", ""))
    membership = project.memberships.filter(user__username=username).first()
    try:
        if membership is None:
            raise Stale("That person is no longer a member.")
        require_another_admin(project, member := membership.user)
    except (BadInput, Stale) as refusal:
        messages.error(request, on_screen(refusal))
        return redirect("members", project.slug)
    form = RemovalForm(project, member, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with form.catching_refusals():
            successor = form.cleaned_data["successor"]
            count = remove_member(
                project,
                member,
                by=access.user,
                successor=successor,
                seen_role=request.POST.get("seen", ""),
                seen_decisions=request.POST.get("decisions", ""),
                withdraw_shared_links=form.cleaned_data["withdraw_links"],
            )
            handed = f" {count:,} decision{pluralize(count)} went to {successor}." if count else ""
            messages.success(request, f"{member} is now removed.{handed}")
            if waiting := proposals_waiting_for(project, member):
                numbers = ", ".join(each.short_name for each in waiting[:_DECISIONS_SHOWN])
                more = " and more" if len(waiting) > _DECISIONS_SHOWN else ""
                advice = f"Change the approvers of what still waits for {member}: {numbers}{more}."
                messages.warning(request, advice)
            return redirect("home") if member == access.user else redirect("members", project.slug)
    positions = owned_positions(project, member)
    waiting = proposals_waiting_for(project, member)
    context = {
        "approved_domains": domains_approved_by(project, member),
        "waiting": waiting[:_DECISIONS_SHOWN],
        "waiting_count": len(waiting),
        "form": form,
        "membership": membership,
        "count": len(positions),
        "records": briefs_at(project, positions[::-1][:_DECISIONS_SHOWN]),
        "digest": digest(positions),
        "has_shared_links": open_invitations().filter(project=project, is_shared=True).exists(),
    }
    return render(request, "accounts/remove_member.html", context)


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
