"""Asks the site's connected language model, within a project's consent and its daily cap."""

import hashlib
import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError
from django.db.models import F, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from decisions.errors import BadInput, ModelsUnavailable
from decisions.ledger.lock import holds_lock
from decisions.ml.chat_client import (
    BACKGROUND,
    INTERACTIVE,
    MALFORMED,
    TICK_SECONDS,
    Chat,
    ChatRequest,
    Endpoint,
    Failure,
    Postponed,
    strict_schema,
    tokens_in,
)
from decisions.models import (
    LanguageModelKey,
    LanguageModelReply,
    LanguageModelSettings,
    Project,
)
from decisions.queries import prepared

METHOD = "language_model"
REPLIES_KEPT_FOR = timedelta(days=7)
MOST_THREADS_WAITING = 6  # in each web worker, so that the others are free to serve pages

_NOT_AGREED = "the language model has a new host, which an admin must agree to in Settings."

_Reply = TypeVar("_Reply", bound=BaseModel)
_waiter_slots = threading.BoundedSemaphore(MOST_THREADS_WAITING)
_log = logging.getLogger(__name__)


class LanguageModelFailed(ModelsUnavailable):
    """The text is a clause for users, such as "the language model could not be reached."."""


class Prompt(NamedTuple):
    purpose: str  # a short name, such as "check"
    instructions: str
    context: str  # sent first, as providers charge less for an opening that they have seen
    question: str


_stored_settings = prepared(lambda: LanguageModelSettings.objects.order_by("pk")[:1])


def stored_settings() -> LanguageModelSettings:
    return next(iter(_stored_settings()), None) or LanguageModelSettings(pk=1)


def environment_endpoint() -> Endpoint | None:
    if not settings.READER_URL:
        return None
    return Endpoint(settings.READER_URL, settings.READER_MODEL, settings.READER_KEY)


def endpoint() -> Endpoint | None:
    """From the environment, or else from Site settings. The two are never mixed."""
    if found := environment_endpoint():
        return found
    if not (stored := stored_settings()).url:
        return None
    key = LanguageModelKey.objects.filter(url=stored.url).values_list("key", flat=True).first()
    return Endpoint(stored.url, stored.model, key or "")


def is_chosen(project: Project) -> bool:
    """Whether the project's admin chose the method, for the host that is set up now."""
    target = endpoint() if project.check_method == METHOD else None
    return target is not None and target.host == project.language_model_host


def require_chosen(project: Project) -> None:
    if project.check_method != METHOD:
        raise LanguageModelFailed("this project has not chosen the language model.")
    if not (target := endpoint()):
        raise LanguageModelFailed("no language model is set up.")
    if target.host != project.language_model_host:
        raise LanguageModelFailed(_NOT_AGREED)


def require_endpoint(*, field: str) -> Endpoint:
    """For a request that names the method."""
    if target := endpoint():
        return target
    raise BadInput(
        "needs a language model, and none is set up. A site admin can connect one under Site "
        "settings, or set IRP_READER_URL and IRP_READER_MODEL.",
        field=field,
    )


def estimate_tokens(prompt: Prompt) -> int:
    return tokens_in(prompt.instructions + prompt.context + prompt.question)


def calls_left_today(project: Project) -> int:
    usage = project.language_model_usage.filter(day=timezone.now().date()).first()
    return max(0, stored_settings().daily_calls - (usage.calls if usage else 0))


def can_be_called(project: Project) -> bool:
    """False while trying again cannot help: the host is not agreed, or the daily cap is reached."""
    return is_chosen(project) and calls_left_today(project) > 0


def cached_reply(project: Project, prompt: Prompt, reply_type: type[_Reply]) -> _Reply | None:
    """The stored reply to an identical request. It only reads, so it is safe under the lock."""
    target = endpoint()
    return _stored(project, _digest(target, prompt, reply_type), reply_type) if target else None


def ask(
    project: Project,
    prompt: Prompt,
    reply_type: type[_Reply],
    *,
    user: User | None,
    background: bool = False,
    wanted: Callable[[], bool] | None = None,
) -> _Reply:
    """The stored reply to an identical request, or else a new one. Raises LanguageModelFailed.

    `background` is for jobs and commands, which need no user and may wait longer. `wanted` is
    polled during the call, which is cancelled once it returns False.
    """
    if not (target := endpoint()):
        raise LanguageModelFailed("no language model is set up.")
    digest = _digest(target, prompt, reply_type)
    if (stored := _stored(project, digest, reply_type)) is not None:
        return stored
    _require_permission(project, target, user, background)
    request = chat_request(prompt, reply_type)
    tick = _cancellation_check(wanted, None if background else settings.READER_TIMEOUT)
    try:
        with nullcontext() if background else _waiter_slot():
            # Leaving a field and pressing Record send the same request twice. One call serves both.
            while not _claim(project, digest):
                if (stored := _stored(project, digest, reply_type)) is not None:
                    return stored
                tick()
                time.sleep(TICK_SECONDS)
            with _releasing_claim(project, digest):
                chat = _shared_chat(target, prompt.purpose, background)
                reply = validated_reply(counted_call(project, chat, request, tick), reply_type)
                _store(project, digest, reply)
                return reply
    except Failure as failure:
        _log.warning("The language model %s (%s). %s", failure, project.slug, failure.reason)
        raise LanguageModelFailed(f"the language model {failure}.") from failure
    except OperationalError as error:
        raise LanguageModelFailed("the site was too busy to ask the language model.") from error


def chat_request(prompt: Prompt, reply_type: type[BaseModel]) -> ChatRequest:
    # One user message, as some chat templates refuse two in a row.
    message = "\n\n".join(filter(None, [prompt.context, prompt.question]))
    name = re.sub(r"[^A-Za-z0-9_-]", "_", prompt.purpose)
    return ChatRequest(prompt.instructions, message, name, strict_schema(reply_type))


def counted_call(
    project: Project, chat: Chat, request: ChatRequest, tick: Callable[[], None]
) -> Any:
    """Calls the model unless the project is at its daily cap, and records the usage."""
    tick()
    cap = stored_settings().daily_calls
    usage, _ = project.language_model_usage.get_or_create(day=timezone.now().date())
    today = project.language_model_usage.filter(pk=usage.pk)
    # One conditional update, so that concurrent calls cannot pass the cap together.
    if not today.filter(calls__lt=cap).update(calls=F("calls") + 1):
        raise Postponed(f"reached this project's daily cap of {cap:,} call{'s' * (cap != 1)}")

    def count_tokens(sent: int, received: int) -> None:
        with suppress(OperationalError):  # a busy database must not lose a paid reply
            today.update(
                input_tokens=F("input_tokens") + sent, output_tokens=F("output_tokens") + received
            )

    return chat.ask(request, tick, count_tokens)


def _require_permission(
    project: Project, target: Endpoint, user: User | None, background: bool
) -> None:
    require_chosen(project)
    if target.host != project.language_model_host:  # the settings changed during this request
        raise LanguageModelFailed(_NOT_AGREED)
    if not background and not (user and user.is_authenticated):
        raise LanguageModelFailed("the language model is asked only for people who are signed in.")
    if holds_lock():
        raise LanguageModelFailed("the language model has not read this text.")


def _cancellation_check(
    wanted: Callable[[], bool] | None, seconds: int | None
) -> Callable[[], None]:
    began = time.monotonic()

    def tick() -> None:
        if wanted and not wanted():
            raise LanguageModelFailed("the language model's answer was no longer needed.")
        if seconds and time.monotonic() - began > seconds:
            raise Failure(f"timed out after {seconds} s")

    return tick


@contextmanager
def _waiter_slot() -> Iterator[None]:
    if not _waiter_slots.acquire(blocking=False):
        raise LanguageModelFailed("the language model is busy.")
    try:
        yield
    finally:
        _waiter_slots.release()


@lru_cache(maxsize=32)
def _shared_chat(target: Endpoint, purpose: str, background: bool) -> Chat:
    """One for each purpose, as a server may accept one schema and refuse another."""
    return Chat(target, BACKGROUND if background else INTERACTIVE)


def validated_reply(answer: Any, reply_type: type[_Reply]) -> _Reply:
    try:
        text = json.dumps(answer, ensure_ascii=False)
        if "\\u0000" in text.replace("\\\\", ""):
            raise ValueError("PostgreSQL cannot store a NUL")
        return reply_type.model_validate_json(text.encode())  # refuses a lone surrogate too
    except (ValueError, RecursionError):
        raise Failure(MALFORMED) from None


@cache
def _schema_of(reply_type: type[BaseModel]) -> dict[str, Any]:
    return reply_type.model_json_schema()


def _digest(target: Endpoint, prompt: Prompt, reply_type: type[BaseModel]) -> str:
    request = [target.url, target.model, *prompt, _schema_of(reply_type)]
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()


def _replies(project: Project, digest: str) -> QuerySet[LanguageModelReply]:
    return LanguageModelReply.objects.filter(project=project, digest=digest)


def _stored(project: Project, digest: str, reply_type: type[_Reply]) -> _Reply | None:
    row = _replies(project, digest).filter(expires_at__gt=timezone.now()).first()
    return reply_type.model_validate_json(row.text) if row and row.text else None


def _claim(project: Project, digest: str) -> bool:
    """Whether this thread should make the call. The claim of a killed process expires."""
    now = timezone.now()
    claim = {"text": "", "expires_at": now + timedelta(seconds=settings.READER_TIMEOUT)}
    row, created = LanguageModelReply.objects.get_or_create(
        project=project, digest=digest, defaults=claim
    )
    if created or row.expires_at > now:
        return created
    return bool(_replies(project, digest).filter(expires_at__lte=now).update(**claim))


@contextmanager
def _releasing_claim(project: Project, digest: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OperationalError):
            _replies(project, digest).filter(text="").delete()
        raise


def _store(project: Project, digest: str, reply: BaseModel) -> None:
    text, expires_at = reply.model_dump_json(by_alias=True), timezone.now() + REPLIES_KEPT_FOR
    with suppress(OperationalError):
        LanguageModelReply.objects.update_or_create(
            project=project, digest=digest, defaults={"text": text, "expires_at": expires_at}
        )
