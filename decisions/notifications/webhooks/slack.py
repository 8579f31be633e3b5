"""Slack's rate limit, and the errors that it documents for incoming webhooks.

See https://docs.slack.dev/messaging/sending-messages-using-incoming-webhooks
"""

from datetime import timedelta

from decisions.models import Webhook

TIME_BETWEEN_MESSAGES = timedelta(seconds=1)
_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_REPLACE = "Make a new incoming webhook in Slack, add it here, and remove this one."
_RECOPY = "Copy the whole address from Slack, add it here, and remove this one."
_REFORMAT = "Check that the address is an incoming webhook, and is added here as “Slack message”."

# No later message would get through either, so these turn the webhook off.
WEBHOOK_ERRORS = {
    "action_prohibited": (
        "A Slack admin has restricted this webhook. Ask them to allow it, then turn it on again."
    ),
    "channel_is_archived": (
        "Its Slack channel is archived. Unarchive the channel, then turn the webhook on again."
    ),
    "channel_not_found": f"Its Slack channel no longer exists. {_REPLACE}",
    "invalid_token": f"Slack says that this address has expired or is wrong. {_REPLACE}",
    "no_active_hooks": "This webhook is disabled in Slack. Enable it there, then turn it on again.",
    "no_service": f"This webhook has been removed or disabled in Slack. {_REPLACE}",
    "no_service_id": f"Slack does not know this address. {_RECOPY}",
    "no_team": f"Slack does not know the workspace in this address. {_RECOPY}",
    "posting_to_general_channel_denied": (
        "Whoever made this webhook in Slack may not post in #general. "
        "Ask a Slack admin to allow it, then turn it on again."
    ),
    "team_disabled": f"Its Slack workspace is no longer active. {_REPLACE}",
    "user_not_found": f"The Slack user that it writes to no longer exists. {_REPLACE}",
}
# These affect one message only, which is not retried.
MESSAGE_ERRORS = {
    "invalid_payload": f"Slack could not read the message. {_REFORMAT}",
    "no_text": f"Slack found no text in the message. {_REFORMAT}",
    "too_many_attachments": f"Slack found too many attachments in the message. {_REFORMAT}",
}


def is_slack(webhook: Webhook) -> bool:
    """Also true for a Slack address that was added as JSON by mistake."""
    return webhook.format == Webhook.Format.SLACK or webhook.host.lower() in _HOSTS
