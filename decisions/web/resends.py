"""Stops a form that is sent twice, by a double click, a reload or Back, from writing twice.

Each form carries a token that is new on every page load (see the `csrf_token` tag). A form that
ends in a redirect has been handled, and a resend gets that redirect again. Changed values are never
a resend: they reach the view, which records them or says why it cannot.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.messages.storage.base import BaseStorage
from django.db import OperationalError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from decisions.errors import Refusal
from decisions.ledger.idempotency import Answer, account_locked
from decisions.models import Receipt

TOKEN_FIELD = "submission"
# The fields in which people write prose.
PROSE_FIELDS = ("what", "why", "body", "reason", "rationale", "text", "comment")
# These describe the page load, so they differ when Back reloads the page.
_PAGE_FIELDS = (TOKEN_FIELD, "csrfmiddlewaretoken", "seen", "position")

_RELOAD_WINDOW = timedelta(minutes=10)
_CLAIM_EXPIRY = timedelta(seconds=30)  # for a claim whose process died
_WAIT_SECONDS = 10
_POLL_SECONDS = 0.1

_View = TypeVar("_View", bound=Callable[..., HttpResponseBase])


class StillRunning(Refusal):
    status = 503


class FormReceipt:
    """The stored outcome of one posted form. It has no answer while the view is running."""

    def __init__(self, request: HttpRequest, user: User) -> None:
        self._user = user
        self._values = _digest([request.get_full_path(), _values_in(request)])
        self.key = _digest([user.pk, request.POST.get(TOKEN_FIELD), self._values])
        self._latest_key = _digest([user.pk, "latest form"])
        self._has_prose = any(name in request.POST for name in PROSE_FIELDS)

    def claim(self) -> Answer | None:
        """Returns the first response if this is a resend, and waits for it if need be."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            with account_locked(self._user):
                earlier = _receipts(self.key).first() or self._before_reload()
                if earlier and earlier.answer:
                    return dict(json.loads(earlier.answer))
                if earlier is None or timezone.now() - earlier.created_at > _CLAIM_EXPIRY:
                    self._store(self.key, "")
                    return None
            time.sleep(_POLL_SECONDS)
        raise StillRunning("You have sent this already, and the site is still working on it.")

    def _before_reload(self) -> Receipt | None:
        """The person's latest form, if it said the same.

        Back may reload a page and restore its text. A form without prose is left to its view, since
        pressing "Start a sweep" on a fresh page is deliberate.
        """
        if not self._has_prose:
            return None
        since = timezone.now() - _RELOAD_WINDOW
        return (
            _receipts(self._latest_key).filter(request=self._values, created_at__gt=since).first()
        )

    def settle(self, url: str, warnings: list[str]) -> None:
        """Stores the URL that the view redirected to. Without one, the form may be sent again."""
        # A busy database must not turn a write that succeeded into an error page.
        with suppress(OperationalError), account_locked(self._user):
            if url:
                answer = json.dumps({"url": url, "warnings": warnings})
                self._store(self.key, answer)
                self._store(self._latest_key, answer)
            else:
                _receipts(self.key).delete()

    def _store(self, key: str, answer: str) -> None:
        values = {"request": self._values, "answer": answer, "created_at": timezone.now()}
        if not _receipts(key).update(**values):
            Receipt.objects.create(key=key, **values)


def _receipts(key: str) -> QuerySet[Receipt]:
    return Receipt.objects.filter(project=None, key=key)


def _digest(values: object) -> str:
    """Keyed, because a form may hold a password."""
    return salted_hmac(__name__, json.dumps(values), algorithm="sha256").hexdigest()


def _values_in(request: HttpRequest) -> list[object]:
    values: list[object] = [
        item for item in sorted(request.POST.lists()) if item[0] not in _PAGE_FIELDS
    ]
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            content = hashlib.sha256()
            for chunk in upload.chunks():
                content.update(chunk)
            upload.seek(0)
            values.append([name, upload.name, content.hexdigest()])
    return values


def _warnings_in(request: HttpRequest) -> list[str]:
    storage = cast(BaseStorage, messages.get_messages(request))
    was_used = storage.used
    warnings = [str(each) for each in storage if each.level >= messages.WARNING]
    storage.used = was_used  # reading them must not expire them
    return warnings


def handles_resends(view: _View) -> _View:
    """Marks a view that must see a resend, and has an idempotency key of its own."""
    vars(view)["handles_resends"] = True
    return view


def handle_once(
    request: HttpRequest, user: User, view: partial[HttpResponseBase], *, draft_key: str
) -> HttpResponseBase:
    """Runs the view unless the form is a resend. `draft_key` names the browser's saved draft."""
    receipt = FormReceipt(request, user)
    if not hasattr(view.func, "handles_resends") and (first := receipt.claim()):
        notice = "You had sent that already, so it was not done a second time."
        messages.success(request, notice, extra_tags=draft_key)
        for warning in first["warnings"]:  # a double click discards the first response
            messages.warning(request, warning)
        return HttpResponseRedirect(first["url"])
    response = None
    try:
        response = view()
    finally:
        receipt.settle(response.get("Location", "") if response else "", _warnings_in(request))
    return response
