"""Idempotency keys: a write that is sent twice, from the API or a form, runs once."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.drafts import Draft
from decisions.ledger.lock import locked
from decisions.ledger.lookup import each_at
from decisions.ledger.payloads import Fields, texts
from decisions.models import Project, Receipt, Record
from decisions.queries import insert, prepared

Answer = dict[str, Any]

_RECENT = timedelta(hours=1)
_LATEST_ENTRIES = 50


@contextmanager
def account_locked(user: User | None) -> Iterator[None]:
    """Serialises a user's writes that belong to no project."""
    with transaction.atomic():
        if user:
            User.objects.select_for_update(no_key=True).filter(pk=user.pk).first()
        yield


def _scoped(user: User | None, key: str) -> str:
    """The key as stored, so that two users' keys cannot collide."""
    return payloads.digest([user.pk if user else None, key])


@prepared
def _receipts(project: Project | None, scoped_key: str) -> QuerySet[Receipt]:
    return Receipt.objects.filter(project=project, key=scoped_key)


def stored_response(project: Project, *, user: User | None, key: str) -> Answer | None:
    receipts = _receipts(project, _scoped(user, key))
    return dict(json.loads(receipts[0].answer)) if receipts else None


def once(
    project: Project | None,
    *,
    user: User | None,
    key: str,
    request: Any,
    write: Callable[[], Answer],
) -> Answer:
    """Runs `write`, or returns the stored response if this user has sent this key before."""
    if not key:
        return write()
    scoped = _scoped(user, key)
    fingerprint = payloads.digest(request)
    with locked(project, savepoint=False) if project else account_locked(user):
        for receipt in _receipts(project, scoped):
            if receipt.request != fingerprint:
                raise Stale("'Idempotency-Key' was used for another request: send a new key.")
            return dict(json.loads(receipt.answer))
        response = write()
        answer = json.dumps(response)
        insert(Receipt(project=project, key=scoped, request=fingerprint, answer=answer))
        return response


def just_recorded(project: Project, draft: Draft, user: User | None) -> Record | None:
    """The user's recent, live entry that matches this draft, if any.

    It catches a form sent again after Back, which has a new key if the browser reloaded it.
    """
    latest = project.entries.order_by("-seq").values_list("seq", "user", "recorded_at")
    since, account, submitted = timezone.now() - _RECENT, user and user.pk, draft.written()
    own = [seq for seq, by, at in latest[:_LATEST_ENTRIES] if by == account and at >= since]
    return next(
        (r for r in each_at(project, own) if r.is_live and _matches(r.fields, submitted)), None
    )


def _matches(stored: Fields, submitted: Fields) -> bool:
    """The entry may have more fields than its draft: a date, and what a verdict added."""
    replaced = {*texts(stored.get("supersedes")), *texts(stored.get("would_supersede"))}
    return all(
        replaced.issuperset(value) if name == "supersedes" else stored.get(name) == value
        for name, value in submitted.items()
        if value
    )
