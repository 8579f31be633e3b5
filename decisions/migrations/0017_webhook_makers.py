"""Fills in the makers and the health of the webhooks that are stored already."""

from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import Q


def fill_in(apps: Any, schema_editor: Any) -> None:
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    for webhook in apps.get_model("decisions", "Webhook").objects.all():
        _find_maker(webhook, users.filter(date_joined__lte=webhook.created_at))
        _find_health(webhook)
        webhook.save()


def _find_maker(webhook: Any, accounts: Any) -> None:
    """It was not recorded, but must be one of the `accounts` that existed at the time."""
    members = webhook.project.memberships.filter(role="admin").values("user")
    admins = list(accounts.filter(Q(is_superuser=True) | Q(pk__in=members)).order_by("pk"))
    if accounts.count() == 1:
        webhook.made_by = accounts.get()
    else:
        webhook.possible_makers = [admin.pk for admin in admins]
    webhook.is_paused = not admins or not all(admin.is_active for admin in admins)


def _find_health(webhook: Any) -> None:
    tried = webhook.deliveries.filter(attempts__gt=0).order_by("pk")
    if delivered := tried.filter(status="delivered").last():
        webhook.last_delivered_at = delivered.created_at
        tried = tried.filter(pk__gt=delivered.pk)
    if failed := tried.last():
        webhook.last_error, webhook.failing_since = failed.detail, tried.first().created_at


class Migration(migrations.Migration):
    dependencies = [("decisions", "0016_webhook_health")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
