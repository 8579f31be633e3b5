"""The Bolt app, which routes what Slack sends to our handlers, and the client of Slack's API."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import Context
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.db import connections

from decisions.errors import Refusal, Unavailable
from decisions.ml.client import person_waiting
from irp_site.integrations.slack.blocks import refusal_message
from irp_site.models import SlackConnection

if TYPE_CHECKING:
    from slack_bolt import App, BoltContext, BoltResponse
    from slack_sdk import WebClient

_HANDLER_THREADS = 8
_TIMEOUT_SECONDS = 10
# Slack's last retry of an event comes about six minutes after the first attempt.
_SEEN_EVENTS = {"TIMEOUT": 3600, "OPTIONS": {"MAX_ENTRIES": 10_000}}
_FAILED = "Something went wrong on the decisions site. Try again, or use the site itself."
_log = logging.getLogger(__name__)


def is_installed() -> bool:
    return find_spec("slack_bolt") is not None


def web_client() -> "WebClient | None":
    """None if Slack is not set up. It waits and retries after a 429, so pages must not use it."""
    connection = SlackConnection.objects.first()
    if connection is None or not is_installed():
        return None
    from slack_sdk import WebClient
    from slack_sdk.http_retry import ConnectionErrorRetryHandler, RateLimitErrorRetryHandler

    return WebClient(
        connection.bot_token,
        base_url=settings.SLACK_API_URL,
        timeout=_TIMEOUT_SECONDS,
        retry_handlers=[ConnectionErrorRetryHandler(), RateLimitErrorRetryHandler(2)],
    )


class HandlerPool(ThreadPoolExecutor):
    """Does for each handler what Django and our middleware do for a request."""

    def __init__(self) -> None:
        super().__init__(_HANDLER_THREADS, thread_name_prefix="slack")

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def run() -> Any:
            try:
                with person_waiting(settings.MODELS_TIMEOUT):
                    return fn(*args, **kwargs)
            finally:
                connections.close_all()

        # Bolt passes `Context.run`, which would hide the context variable that is set above.
        if isinstance(getattr(fn, "__self__", None), Context):
            fn, args = args[0], args[1:]
        return super().submit(run)


def build_app(handlers: Executor | None = None) -> "App":
    """`handlers` runs the handlers, in place of a new `HandlerPool`."""
    from slack_bolt import App, BoltResponse

    from irp_site.integrations.slack import direct_messages, reading, recording

    if (client := web_client()) is None:
        raise Unavailable("Slack is not set up: enter its tokens under Integrations.")
    app = App(
        name="irp-web",
        client=client,
        listener_executor=handlers or HandlerPool(),
        request_verification_enabled=False,  # signatures are for HTTP; the socket is authenticated
    )
    seen = LocMemCache("slack events", _SEEN_EVENTS)

    def skip_repeats(body: dict[str, Any], next_: Callable[[], None]) -> BoltResponse | None:
        """Spares repeated work. A handler that writes also uses an idempotency key."""
        if "event_id" in body and not seen.add(body["event_id"], True):
            return BoltResponse(status=200)
        next_()
        return None

    app.use(skip_repeats)
    app.error(_report_error)
    for module in (reading, recording, direct_messages):
        module.register(app)
    return app


def _report_error(error: Exception, context: "BoltContext") -> "BoltResponse | None":
    """Tells the person who asked, and nobody else."""
    from slack_bolt import BoltResponse

    if not isinstance(error, Refusal):
        _log.error("A request from Slack failed.", exc_info=error)
        error = Unavailable(_FAILED)
    if context.response_url and context.respond:
        context.respond(**refusal_message(error))
    return BoltResponse(status=200) if context.ack.response is None else None
