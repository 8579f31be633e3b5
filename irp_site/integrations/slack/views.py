"""Setting Slack up: its section of Integrations, and the pages that confirm a tie."""

import json
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from decisions.accounts.access import Access, Level, access_to, projects_of
from decisions.errors import Forbidden
from decisions.models import Role
from decisions.notifications.webhooks.views import site_address
from decisions.web.forms import PlainForm, row_id
from decisions.web.guards import caller_from, project_page, signed_in, user_of
from irp_site.integrations.slack.app import is_installed, web_client
from irp_site.integrations.slack.identity import (
    ACCOUNT_LINK,
    CHANNEL_LINK,
    SlackId,
    tie_account,
    tie_channel,
    user_for,
)
from irp_site.models import SlackConnection

BOT_SCOPES = (
    "commands",
    "chat:write",
    "im:write",
    "links:read",
    "links:write",
    "users:read",
    "channels:read",
    "groups:read",
    "channels:history",
    "groups:history",
)
_LOOKUP_SECONDS = 2


def manifest(site: str) -> dict[str, Any]:
    """Each site makes its own Slack app from this."""
    features: dict[str, Any] = {
        "bot_user": {"display_name": "decisions", "always_online": False},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
        "slash_commands": [
            {
                "command": "/decide",
                "description": "Record a decision",
                "usage_hint": "what was decided",
            },
            {
                "command": "/decided",
                "description": "Find the decisions in force",
                "usage_hint": "pricing?",
            },
        ],
        "shortcuts": [
            {
                "name": "Record a decision",
                "type": "message",
                "callback_id": "record_decision",
                "description": "Record what this message or thread decided",
            }
        ],
    }
    options: dict[str, Any] = {"socket_mode_enabled": True, "interactivity": {"is_enabled": True}}
    if domain := _unfurl_domain(site):
        features["unfurl_domains"] = [domain]
        options["event_subscriptions"] = {"bot_events": ["link_shared"]}
    return {
        "display_information": {"name": "Decisions", "description": "Your team's decisions"},
        "features": features,
        "oauth_config": {"scopes": {"bot": list(BOT_SCOPES)}},
        "settings": options,
    }


def _unfurl_domain(site: str) -> str:
    """Slack previews links only for a name with a dot in it, and never for an IP address."""
    host = urlsplit(site).hostname or ""
    try:
        ip_address(host)
    except ValueError:
        return host if "." in host else ""
    return ""


def _token_field(label: str, prefix: str, help_text: str) -> forms.RegexField:
    return forms.RegexField(
        rf"\A{prefix}[A-Za-z0-9-]{{8,250}}\Z",
        strip=True,
        label=label,
        help_text=help_text,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        error_messages={"invalid": f"Copy the whole token, which starts with {prefix}"},
    )


class TokensForm(PlainForm):
    bot_token = _token_field("Bot token", "xoxb-", "Under Install App, once it is installed.")
    app_token = _token_field(
        "App-level token",
        "xapp-",
        "Generate one under Basic Information, with the scope connections:write.",
    )


def slack_section(request: HttpRequest, access: Access) -> dict[str, Any]:
    """What Integrations shows about Slack. It never calls Slack."""
    site = site_address(request)
    return {
        "is_installed": is_installed(),
        "connection": SlackConnection.objects.defer("bot_token", "app_token").first(),
        "channels": access.project.slack_channels.select_related("tied_by").order_by("name"),
        "manifest": json.dumps(manifest(site), indent=2),
        "can_unfurl": bool(_unfurl_domain(site)),
        "form": TokensForm(),
    }


@sensitive_post_parameters()
@project_page(Level.ADMIN, ("GET", "POST"))
def slack_settings(request: HttpRequest, access: Access) -> HttpResponse:
    """Takes the forms of the section. The listener tries new tokens, so this waits for nothing."""
    back = redirect(reverse("integrations", args=[access.project.slug], fragment="slack"))
    if request.method != "POST":
        return back
    if "untie" in request.POST:
        access.project.slack_channels.filter(pk=row_id(request.POST, "untie")).delete()
        messages.success(request, "The channel is untied.")
        return back
    access.caller.require_superuser()
    if "disconnect" in request.POST:
        SlackConnection.objects.all().delete()
        messages.success(request, "Slack is disconnected, and its tokens are deleted.")
        return back
    form = TokensForm(request.POST)
    if not form.is_valid():
        context = {"form": form, "heading": "Slack's tokens", "button": "Save tokens"}
        return render(request, "accounts/form.html", context)
    SlackConnection(pk=1, site=site_address(request), **form.cleaned_data).save()
    messages.success(request, "The tokens are saved. Reload in a moment to see if they work.")
    return back


@signed_in
@never_cache
def slack_account(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if "untie" in request.POST:
        user.slack_identities.filter(pk=row_id(request.POST, "untie")).delete()
        messages.success(request, "Your account is unlinked from Slack.")
        return redirect("slack_account")
    if "messages_for" in request.POST:
        identity = user.slack_identities.filter(pk=row_id(request.POST, "messages_for"))
        identity.update(wants_direct_messages="wanted" in request.POST)
        messages.success(request, "Your choice is saved.")
        return redirect("slack_account")
    context: dict[str, Any] = {"identities": user.slack_identities.all()}
    if "key" in request.GET:
        slack_user = ACCOUNT_LINK.read(request.GET["key"])
        if user_for(*slack_user) == user:
            messages.info(request, "Your account is linked already.")
            return redirect("slack_account")
        context["name"] = name = _user_name(slack_user)
        if request.method == "POST":
            tie_account(user, slack_user, name=name)
            messages.success(request, "Your account is linked. Go back to Slack and try again.")
            return redirect("slack_account")
    return render(request, "integrations/slack/account.html", context)


class ChannelForm(PlainForm):
    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(data)
        own = projects_of(user)
        if not user.is_superuser:
            own = own.filter(pk__in=user.memberships.filter(role=Role.ADMIN).values("project"))
        if not own.exists():
            raise Forbidden("Only a project's admin can tie a channel. Send this link to one.")
        self.fields["project"] = forms.ModelChoiceField(
            own.order_by("name"), label="Project", initial=own[0] if own.count() == 1 else None
        )


@signed_in
@never_cache
def slack_channel(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    channel = CHANNEL_LINK.read(request.GET.get("key", ""))
    form = ChannelForm(user, request.POST or None)
    name = _channel_name(channel)
    if form.is_valid():
        with form.catching_refusals():
            access = access_to(form.cleaned_data["project"].slug, caller_from(request), Level.ADMIN)
            tie_channel(access, channel, name=name)
            messages.success(request, f"{name} is tied to {access.project.name}.")
            return redirect(reverse("integrations", args=[access.project.slug], fragment="slack"))
    context = {
        "form": form,
        "heading": f"Tie {name} to a project",
        "lead": "The project's members can then record and find decisions in this Slack channel. "
        "Everyone in the channel, including guests, sees the decisions that they share there.",
        "button": "Tie the channel",
    }
    return render(request, "accounts/form.html", context)


def _user_name(slack_user: SlackId) -> str:
    found = _looked_up("users.info", "user", slack_user.id)
    if not found.get("name"):
        return f"member {slack_user.id}"
    return f"{found.get('real_name', '')} (@{found['name']})".strip()


def _channel_name(channel: SlackId) -> str:
    name = _looked_up("conversations.info", "channel", channel.id).get("name")
    return f"#{name}" if name else f"channel {channel.id}"


def _looked_up(method: str, kind: str, id: str) -> dict[str, Any]:
    """Empty if Slack does not answer at once, or hides it, as it does a private channel."""
    if (client := web_client()) is None:
        return {}
    from slack_sdk.errors import SlackClientError

    client.timeout, client.retry_handlers = _LOOKUP_SECONDS, []
    try:
        return dict(client.api_call(method, params={kind: id})[kind])
    except (SlackClientError, OSError):
        return {}
