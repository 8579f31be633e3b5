"""HTTP client for the second reader's chat endpoint, with retries and readable errors."""

import json
import re
import time
from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from django.conf import settings

from decisions import http_client
from decisions.http_client import Reply

_MAX_REASON_CHARS = 300
_SECRET_PARAMETER = re.compile(r"key|token|secret|sig|code|pass", re.I)

_PATH = "/chat/completions"
_REPLY_BYTES = 256 * 1024
_RETRYABLE_STATUSES = {408, 429, 500, 502, 503, 504}
# The waits before the second and the third try, where the server names none.
_BACK_OFF_SECONDS = (0.5, 2.0)
_MAX_WAIT_SECONDS = 60
_TICK_SECONDS = 1
_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")


class Failure(Exception):
    """Its message completes "The second reader …". `reason` is the server's explanation."""

    def __init__(self, what: str, reason: str = "") -> None:
        super().__init__(what)
        self.reason = _redacted(reason)


class Declined(Failure):
    """The server works, but not on this pair."""


class Postponed(Failure):
    """The server asks for a longer pause than a sweep will wait."""


class ServerError(NamedTuple):
    message: str
    parameter: str = ""
    code: str = ""


def parse_error(reply: Reply) -> ServerError:
    """OpenAI and Azure send an object under `error`; other servers a string, or plain text."""
    text = reply.body.decode("utf-8", "replace").strip()
    try:
        sent = json.loads(text)
    except (ValueError, RecursionError):
        return ServerError("" if text.startswith("<") else text)  # skip a proxy's HTML page
    error = (sent.get("error") or sent.get("detail") or sent) if isinstance(sent, dict) else sent
    if not isinstance(error, dict):
        return ServerError(str(error or ""))
    return ServerError(*(str(error.get(name) or "") for name in ("message", "param", "code")))


def failure_of(reply: Reply) -> Failure:
    error = parse_error(reply)
    if error.code == "content_filter":
        return Declined("was stopped by a content filter")
    if error.code == "insufficient_quota":
        return Postponed("had used up its quota", error.message)
    if reply.status == 429:
        return Failure("was over its rate limit (HTTP 429)", error.message)
    # An authentication error may quote part of the key, which we could not redact.
    reason = "" if reply.status in (401, 403) else error.message
    return Failure(f"answered HTTP {reply.status}", reason)


def _redacted(reason: str) -> str:
    """One printable line, with the configured credentials hidden."""
    url = urlsplit(settings.READER_URL)
    login = unquote(f"{url.username}:{url.password or ''}") if url.username else ""
    secrets = [
        settings.READER_KEY,
        unquote(url.password or url.username or ""),
        b64encode(login.encode()).decode(),
        *(value for name, value in parse_qsl(url.query) if _SECRET_PARAMETER.search(name)),
    ]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        reason = reason.replace(secret, "[hidden]")
    line = "".join(filter(str.isprintable, " ".join(reason.split())))
    return line if len(line) <= _MAX_REASON_CHARS else f"{line[:_MAX_REASON_CHARS]}…"


class Endpoint:
    """`tick` is called before each request and during a wait, and may raise to stop."""

    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick = tick
        self._not_before = 0.0
        url = urlsplit(settings.READER_URL)
        self._headers = {"Content-Type": "application/json"}
        if key := settings.READER_KEY:
            url = url._replace(netloc=url.netloc.rpartition("@")[2])
            self._headers["Authorization"] = f"Bearer {key}"
            is_azure = (url.hostname or "").endswith(_AZURE_HOSTS) or "/deployments/" in url.path
            # Azure reads a key from its own header, and only an Entra token (a JWT) as a bearer.
            if is_azure and not key.startswith("eyJ"):
                self._headers["api-key"] = key
        self._url = url._replace(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()

    def post(self, body: bytes) -> http_client.Reply:
        """Retries temporary errors, and honours Retry-After."""
        for back_off in (*_BACK_OFF_SECONDS, 0):
            self._wait()
            reply = self._send(body)
            if (
                reply.status not in _RETRYABLE_STATUSES
                or parse_error(reply).code == "insufficient_quota"
            ):
                break
            wait = back_off if reply.retry_after is None else reply.retry_after
            if wait > _MAX_WAIT_SECONDS:
                raise Postponed(
                    f"was told to wait {wait:,.0f} s (HTTP {reply.status})",
                    parse_error(reply).message,
                )
            self._not_before = time.monotonic() + wait  # also delays the next pair
        return reply

    def _wait(self) -> None:
        self._tick()
        while (left := self._not_before - time.monotonic()) > 0:
            time.sleep(min(left, _TICK_SECONDS))
            self._tick()

    def _send(self, body: bytes) -> http_client.Reply:
        try:
            return http_client.send(
                "POST",
                self._url,
                headers=self._headers,
                body=body,
                seconds=settings.READER_TIMEOUT,
                most_bytes=_REPLY_BYTES,
            )
        except http_client.TimedOut:
            raise Failure(f"timed out after {settings.READER_TIMEOUT} s") from None
        except http_client.Oversized:
            raise Failure("sent an oversized reply") from None
        except http_client.NoReply:
            raise Failure("could not be reached") from None
