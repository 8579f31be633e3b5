"""Sends requests to the second reader's endpoint, and explains its failures."""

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

_REASON_CHARS = 300
_SECRET_PARAMETER = re.compile(r"key|token|secret|sig|code|pass", re.I)

_PATH = "/chat/completions"
_REPLY_BYTES = 256 * 1024
_PASSING = {408, 429, 500, 502, 503, 504}
# The waits before the second and the third try, where the server names none.
_BACK_OFF_SECONDS = (0.5, 2.0)
_LONGEST_WAIT_SECONDS = 60
_TICK_SECONDS = 1
_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")


# -- Why a pair got no answer, in words that a sweep's result may show.


class Failure(Exception):
    """Its text ends the sentence "The second reader …". `reason` is the server's own."""

    def __init__(self, what: str, reason: str = "") -> None:
        super().__init__(what)
        self.reason = _fit_to_show(reason)


class Declined(Failure):
    """The server works, but not on this pair."""


class Postponed(Failure):
    """The server wants no more requests for longer than a sweep waits."""


class Complaint(NamedTuple):
    message: str
    parameter: str = ""
    code: str = ""


def complaint_in(reply: Reply) -> Complaint:
    """OpenAI and Azure send an object under `error`; other servers a string, or plain text."""
    text = reply.body.decode("utf-8", "replace").strip()
    try:
        sent = json.loads(text)
    except (ValueError, RecursionError):
        return Complaint("" if text.startswith("<") else text)  # a proxy's page says nothing
    error = (sent.get("error") or sent.get("detail") or sent) if isinstance(sent, dict) else sent
    if not isinstance(error, dict):
        return Complaint(str(error or ""))
    return Complaint(*(str(error.get(name) or "") for name in ("message", "param", "code")))


def failure_of(reply: Reply) -> Failure:
    complaint = complaint_in(reply)
    if complaint.code == "content_filter":
        return Declined("was stopped by a content filter")
    if complaint.code == "insufficient_quota":
        return Postponed("had used up its quota", complaint.message)
    if reply.status == 429:
        return Failure("was over its rate limit (HTTP 429)", complaint.message)
    # The reason for refusing a key may repeat part of it, which could not be found and hidden.
    reason = "" if reply.status in (401, 403) else complaint.message
    return Failure(f"answered HTTP {reply.status}", reason)


def _fit_to_show(reason: str) -> str:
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
    return line if len(line) <= _REASON_CHARS else f"{line[:_REASON_CHARS]}…"


# -- Sends requests to the chat endpoint, and waits when it asks us to.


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
        """Tries again after a fault that may pass."""
        for back_off in (*_BACK_OFF_SECONDS, 0):
            self._wait()
            reply = self._send(body)
            if reply.status not in _PASSING or complaint_in(reply).code == "insufficient_quota":
                break
            wait = back_off if reply.retry_after is None else reply.retry_after
            if wait > _LONGEST_WAIT_SECONDS:
                raise Postponed(
                    f"was told to wait {wait:,.0f} s (HTTP {reply.status})",
                    complaint_in(reply).message,
                )
            self._not_before = time.monotonic() + wait  # this binds the next pair too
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
