"""Which account a Slack user is, and which project a channel belongs to.

Both ties start in Slack, which shows one person a signed link, and are confirmed on the site by
someone who is signed in. Nothing that a person types, such as a mail address, makes a tie.
"""

from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core import signing
from django.db import IntegrityError, transaction
from django.urls import reverse

from decisions.accounts.access import Access, Caller, Level, access_to
from decisions.errors import BadInput, Forbidden, NotFound, Stale
from decisions.models import Project
from irp_site.integrations.slack.blocks import site_url
from irp_site.models import SlackChannel, SlackIdentity


class SlackId(NamedTuple):
    team_id: str
    id: str  # a user's or a channel's


class TieLink(NamedTuple):
    route: str  # also the salt, so that one kind of key cannot pass for the other
    life: timedelta

    def url_for(self, subject: SlackId) -> str:
        key = signing.dumps(subject, salt=self.route)
        return site_url(reverse(self.route, query={"key": key}))

    def read(self, key: str) -> SlackId:
        try:
            return SlackId(*signing.loads(key, salt=self.route, max_age=self.life))
        except signing.BadSignature:
            raise NotFound(
                "This link has expired or is incomplete. For a new one, type /decided in Slack."
            ) from None


ACCOUNT_LINK = TieLink("slack_account", timedelta(minutes=30))
CHANNEL_LINK = TieLink("slack_channel", timedelta(days=3))  # it may be passed on to an admin


def user_for(team_id: str, slack_user_id: str) -> User | None:
    tied = SlackIdentity.objects.filter(team_id=team_id, slack_user_id=slack_user_id)
    identity = tied.filter(user__is_active=True).select_related("user").first()
    return identity.user if identity else None


def project_for(team_id: str, channel_id: str) -> Project | None:
    tied = SlackChannel.objects.filter(team_id=team_id, channel_id=channel_id)
    channel = tied.select_related("project").first()
    return channel.project if channel else None


def access_for(team_id: str, slack_user_id: str, channel_id: str) -> Access:
    """A member's access to the channel's project.

    A refusal may hold a link that is for this person only: never show it to the channel.
    """
    if (user := user_for(team_id, slack_user_id)) is None:
        if SlackIdentity.objects.filter(team_id=team_id, slack_user_id=slack_user_id).exists():
            raise Forbidden("Your account on the decisions site is switched off.")
        url = ACCOUNT_LINK.url_for(SlackId(team_id, slack_user_id))
        raise Forbidden(
            "First link your account: open this address, sign in and confirm. Then try again. "
            f"It is for you alone, so do not pass it on.\n{url}",
            code="account_not_tied",
        )
    if (project := project_for(team_id, channel_id)) is None:
        if channel_id.startswith("D"):
            raise BadInput("A direct message belongs to no project. Use a project's channel.")
        url = CHANNEL_LINK.url_for(SlackId(team_id, channel_id))
        raise Forbidden(
            f"This channel is not tied to a project yet. A project's admin can tie it here:\n{url}",
            code="channel_not_tied",
        )
    return access_to(project.slug, Caller(user), Level.VIEW)


def tie_account(user: User, slack_user: SlackId, *, name: str) -> None:
    if user_for(*slack_user) == user:
        return
    try:
        with transaction.atomic():
            user.slack_identities.create(
                team_id=slack_user.team_id, slack_user_id=slack_user.id, name=name
            )
    except IntegrityError:
        raise Stale(
            "That Slack user or your account is already linked to another. Unlink it first."
        ) from None


def tie_channel(access: Access, channel: SlackId, *, name: str) -> None:
    access.require(Level.ADMIN)
    tie, _ = SlackChannel.objects.get_or_create(
        team_id=channel.team_id,
        channel_id=channel.id,
        defaults={"project": access.project, "name": name, "tied_by": access.user},
    )
    if tie.project_id != access.project.pk:
        raise Stale("This channel is tied to another project, whose admin must untie it first.")
