"""Tells admins that mail is held up."""

from typing import Any

from django import template

from decisions.models import OutgoingMail
from decisions.notifications.mail.smtp import has_mail

register = template.Library()


@register.inclusion_tag("notifications/trouble.html", takes_context=True)
def mail_trouble(context: template.Context) -> dict[str, Any]:
    """Only a site admin gets the cause, which is about the operator's settings."""
    held = OutgoingMail.objects.exclude(site_fault="")
    if not (has_mail() and (latest := held.order_by("due_at").last())):
        return {}
    cause = latest.site_fault if context["user"].is_superuser else ""
    return {"waiting": held.count(), "cause": cause}
