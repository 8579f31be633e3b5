"""Setting up the language model: its form in Site settings, the test, and the usage shown."""

from datetime import date, timedelta
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from django import forms
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.http import QueryDict
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables
from pydantic import BaseModel

from decisions import limits
from decisions.ml.chat_client import INTERACTIVE, SECRET_PARAMETER, Chat, Endpoint, Failure
from decisions.ml.language_model import (
    METHOD,
    LanguageModelFailed,
    Prompt,
    chat_request,
    endpoint,
    environment_endpoint,
    stored_settings,
    validated_reply,
)
from decisions.models import LanguageModelKey, LanguageModelSettings, Project
from decisions.queries import prepared

_USAGE_DAYS = 30
_MAX_DAILY_CALLS = 1_000_000
_MAX_KEY_CHARS = 8_000  # an Entra token takes thousands
_TEST_PROMPT = Prompt("test", 'Reply with the JSON object {"status": "ok"}.', "", "Are you there?")


class _TestReply(BaseModel):
    status: Literal["ok"]


class ConnectionForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=limits.ADDRESS_CHARS,
        help_text="An OpenAI-compatible address. It usually ends in /v1.",
    )
    model = forms.CharField(max_length=limits.NAME_CHARS, help_text="Its name on that server.")
    # With this name, an error page never offers to send the form again with the key in it.
    password = forms.RegexField(
        r"\A[!-~]+\Z",
        label="Key",
        required=False,
        strip=True,
        max_length=_MAX_KEY_CHARS,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="It is never shown again. Your own server may need none.",
        error_messages={"invalid": "A key has no spaces or accented letters. Paste it again."},
    )
    daily_calls = forms.IntegerField(
        label="Calls a day for each project",
        min_value=0,
        max_value=_MAX_DAILY_CALLS,
        help_text="Past this cap, a project uses the local check until midnight UTC.",
    )

    def __init__(self, data: QueryDict | None = None) -> None:
        stored = stored_settings()
        initial = {"url": stored.url, "model": stored.model, "daily_calls": stored.daily_calls}
        super().__init__(data, initial=initial)
        if environment_endpoint():
            self.fields = {"daily_calls": self.fields["daily_calls"]}
        elif LanguageModelKey.objects.filter(url=stored.url).exists():
            hint = "A key is saved. Leave this empty to keep it. A new address needs it again."
            self.fields["password"].help_text = hint

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"].rstrip("/")
        if not _is_web_address(url):
            raise forms.ValidationError("Give a full address, such as https://example.org/v1.")
        parts = urlsplit(url)
        has_secret = any(SECRET_PARAMETER.search(name) for name, _ in parse_qsl(parts.query))
        if has_secret or "@" in parts.netloc:
            raise forms.ValidationError(
                "The address is shown and backed up, so it cannot hold a secret. Put it under Key."
            )
        return url


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_complete = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_complete and url.isprintable() and " " not in url


@sensitive_variables()
@transaction.atomic
def save_connection(*, password: str = "", **values: Any) -> None:
    """Takes the form's values. A saved key is kept only while the address stays the same."""
    stored, _ = LanguageModelSettings.objects.update_or_create(pk=1, defaults=values)
    LanguageModelKey.objects.exclude(url=stored.url).delete()
    if password:
        LanguageModelKey.objects.update_or_create(
            pk=1, defaults={"url": stored.url, "key": password}
        )


def disconnect() -> None:
    save_connection(url="", model="")


def check_connection() -> Endpoint:
    """Asks a fixed question, which holds no project's text. Raises LanguageModelFailed."""
    if not (target := endpoint()):
        raise LanguageModelFailed("no language model is set up.")
    try:
        answer = Chat(target, INTERACTIVE).ask(chat_request(_TEST_PROMPT, _TestReply))
        validated_reply(answer, _TestReply)
    except Failure as failure:
        reason = f" The server said: “{failure.reason}”" if failure.reason else ""
        raise LanguageModelFailed(f"{target.host} {failure}.{reason}") from None
    return target


@prepared
def _usage(project: int | None, today: date, since: date) -> QuerySet[Project]:
    projects = Project.objects.all() if project is None else Project.objects.filter(pk=project)
    is_recent = Q(language_model_usage__day__gt=since)
    totals = {
        name: Sum(f"language_model_usage__{name}", filter=is_recent, default=0)
        for name in ("calls", "input_tokens", "output_tokens")
    }
    is_today = Q(language_model_usage__day=today)
    rows = projects.annotate(
        calls_today=Sum("language_model_usage__calls", filter=is_today, default=0), **totals
    )
    return rows.filter(Q(check_method=METHOD) | Q(calls__gt=0)).order_by("name")


def usage_context(project: Project | None = None) -> dict[str, Any]:
    """For `ml/usage.html`: the project, or each one, if it has chosen or lately used the model."""
    today = timezone.now().date()
    return {
        "usage": _usage(
            project.pk if project else None, today, today - timedelta(days=_USAGE_DAYS)
        ),
        "usage_days": _USAGE_DAYS,
        "daily_calls": stored_settings().daily_calls,
    }
