"""Pauses a webhook whose maker is no longer an admin, since they may still read its messages.

It stays paused until an admin keeps it, even if the maker gets the role back.
"""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.db.models.signals import post_delete, post_save

from decisions.models import Membership, Role, Webhook


def pause_orphaned(webhooks: QuerySet[Webhook]) -> None:
    """Also called before sending and listing, since a bulk update of roles sends no signal."""
    admins: dict[int, set[int]] = {}
    running = webhooks.filter(is_paused=False)
    for webhook in running.only("project", "made_by", "possible_makers"):
        if webhook.project_id not in admins:
            admins[webhook.project_id] = _admin_ids(webhook.project_id)
        makers = {webhook.made_by_id} if webhook.made_by_id else set(webhook.possible_makers)
        if not makers or not makers <= admins[webhook.project_id]:
            # Unless an admin has kept it since it was read.
            running.filter(pk=webhook.pk, made_by=webhook.made_by_id).update(is_paused=True)


def _admin_ids(project_id: int) -> set[int]:
    members = Membership.objects.filter(project=project_id, role=Role.ADMIN).values("user")
    admins = User.objects.filter(Q(is_superuser=True) | Q(pk__in=members), is_active=True)
    return set(admins.values_list("pk", flat=True))


def watch_roles() -> None:
    """By model signals, since roles and accounts also change in the Django admin."""
    for signal in (post_save, post_delete):
        for model in (Membership, User):
            signal.connect(_on_role_change, sender=model)


def _on_role_change(
    created: bool = False, update_fields: frozenset[str] | None = None, **signal: Any
) -> None:
    if not created and update_fields != frozenset({"last_login"}):
        pause_orphaned(Webhook.objects.all())
