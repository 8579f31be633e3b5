"""The page on which an admin manages a project's webhooks."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput
from decisions.models import Delivery, Webhook
from decisions.notifications.webhooks.outbox import TOPICS
from decisions.notifications.webhooks.subscriptions import (
    URL_CHARS,
    add_webhook,
    check_url,
    remove_webhook,
    rename_webhook,
    resume_webhook,
    send_test,
    webhooks_of,
)
from decisions.web.forms import PlainForm, row_id
from decisions.web.guards import absolute_url, project_page, secret_once

_DELIVERIES_SHOWN = 30
_POLLED_FOR = timedelta(minutes=2)  # so that the page stops asking if no worker runs


class LabelForm(PlainForm):
    label = forms.CharField(
        label="Label",
        max_length=limits.NAME_CHARS,
        required=False,
        help_text="Optional, such as “#product in Slack”.",
    )


class WebhookForm(LabelForm):
    url = forms.CharField(
        label="Address",
        max_length=URL_CHARS,
        widget=forms.URLInput,
        help_text="For Slack, paste an incoming webhook's address.",
    )
    format = forms.ChoiceField(label="Send as", choices=Webhook.Format.choices, initial="slack")

    def __init__(self, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.fields["events"] = forms.MultipleChoiceField(
            label="Tell it about",
            choices=[(topic, topic.capitalize()) for topic in sorted(TOPICS)],
            initial=list(TOPICS),
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Tick at least one."},
        )

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            check_url(url)
        except BadInput as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return url


def site_address(request: HttpRequest) -> str:
    return absolute_url(request, reverse("home")).rstrip("/")


@project_page(Level.ADMIN, ("GET", "POST"))
@never_cache
def webhooks(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    back = redirect("webhooks", project.slug)
    if "remove" in request.POST:
        remove_webhook(project, row_id(request.POST, "remove"))
        messages.success(request, "The webhook is removed.")
        return back
    if "resume" in request.POST:
        resume_webhook(project, row_id(request.POST, "resume"), by=access.user)
        messages.success(request, "The webhook is on. Send a test to try it.")
        return back
    if "rename" in request.POST:
        renaming = LabelForm(request.POST)
        if renaming.is_valid():
            rename_webhook(project, row_id(request.POST, "rename"), renaming.cleaned_data["label"])
            messages.success(request, "The label is saved.")
        else:
            messages.error(request, f"The label was not saved. {renaming.errors['label'][0]}")
        return back
    if "test" in request.POST:
        send_test(project, row_id(request.POST, "test"))
        messages.success(
            request, "A test is on its way. Its result appears under Recent deliveries."
        )
        return back
    form, secret = WebhookForm(request.POST or None), None
    if form.is_valid():
        with form.catching_refusals():
            secret = secret_once(request, lambda: _add(request, access, form))
            if secret is None:
                messages.info(request, "That webhook is added already.")
                return back
            if form.cleaned_data["format"] == Webhook.Format.SLACK:  # which checks no signature
                messages.success(request, "The webhook is added.")
                return back
            form = WebhookForm()
    deliveries = Delivery.objects.filter(webhook__project=project).select_related("webhook")
    recent = list(deliveries.defer("body").order_by("-pk")[:_DELIVERIES_SHOWN])
    context = {
        "form": form,
        "secret": secret,
        "webhooks": webhooks_of(project),
        "label_chars": limits.NAME_CHARS,
        "deliveries": recent,
        "polls": any(map(_is_being_sent, recent)),
    }
    return render(request, "notifications/webhooks.html", context)


def _is_being_sent(delivery: Delivery) -> bool:
    is_untried = delivery.status == Delivery.Status.WAITING and not delivery.attempts
    return is_untried and timezone.now() - delivery.created_at < _POLLED_FOR


def _add(request: HttpRequest, access: Access, form: WebhookForm) -> str:
    given = form.cleaned_data
    return add_webhook(
        access.project,
        url=given["url"],
        format=given["format"],
        events=[] if set(given["events"]) == set(TOPICS) else given["events"],
        label=given["label"],
        site=site_address(request),
        by=access.user,
    ).secret
