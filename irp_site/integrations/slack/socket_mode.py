"""Keeps a Socket Mode connection to Slack open, and records its state for Integrations.

It runs in a process of its own, so that neither a slow Slack nor a heavy job delays the other.
"""

import logging
import threading
import time
from contextlib import closing, suppress

from django.db import Error, connections
from django.utils import timezone

from decisions.errors import Unavailable
from irp_site.integrations.slack.app import HandlerPool, build_app, web_client
from irp_site.models import SlackConnection

_POLL_SECONDS = 0.5
_SECONDS_BETWEEN_REPORTS = 30
_SECONDS_TO_RECONNECT = 5  # Slack replaces a socket every few hours, and the SDK follows
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 60
_UNREACHABLE = "Slack cannot be reached. The site keeps trying."
_log = logging.getLogger(__name__)


class Listener:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._handlers = HandlerPool()
        self._pause = _FIRST_PAUSE
        self._problem = ""

    def run(self) -> None:
        """Returns when `stopping` is set, or the tokens are removed."""
        while not self.stopping.is_set():
            try:
                if (tokens := SlackConnection.objects.first()) is None:
                    break
                self._attempt(tokens)
            except Error as cause:
                _log.warning("Slack waits for the database: %s", cause)
                connections.close_all()
                self.stopping.wait(_FIRST_PAUSE)
        self._handlers.shutdown()

    def _attempt(self, tokens: SlackConnection) -> None:
        try:
            self._listen(tokens)
        except Error:
            raise
        except Exception as error:  # whatever Slack or a proxy answers, we try again
            problem = _explained(error)
            if problem != self._problem:
                _log.warning("%s (%s)", problem, error)
            self._report(tokens, problem)
            retry_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            while time.monotonic() < retry_at:
                if not self._still_wanted(tokens):
                    self._pause = _FIRST_PAUSE
                    break

    def _listen(self, tokens: SlackConnection) -> None:
        """Returns when the tokens change or we must stop, and raises if the connection fails."""
        from slack_bolt.adapter.socket_mode import SocketModeHandler

        if (client := web_client()) is None:
            return
        team = client.auth_test()
        tokens.if_unchanged().update(team_id=team["team_id"], team_name=team["team"])
        with closing(SocketModeHandler(build_app(self._handlers), tokens.app_token)) as socket:
            socket.client.connect()
            if not socket.client.is_connected():
                raise Unavailable("the socket did not open")
            self._pause = _FIRST_PAUSE
            self._report(tokens, "")
            reported = connected = time.monotonic()
            while self._still_wanted(tokens):
                if socket.client.is_connected():
                    connected = time.monotonic()
                elif time.monotonic() - connected > _SECONDS_TO_RECONNECT:
                    raise Unavailable("the socket closed")
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    with suppress(OSError):
                        client.auth_test()  # the socket outlives a revoked bot token
                    self._report(tokens, "")
                    reported = time.monotonic()
            tokens.if_unchanged().update(reported_at=None)

    def _still_wanted(self, tokens: SlackConnection) -> bool:
        return not self.stopping.wait(_POLL_SECONDS) and tokens.if_unchanged().exists()

    def _report(self, tokens: SlackConnection, problem: str) -> None:
        self._problem = problem
        tokens.if_unchanged().update(problem=problem, reported_at=timezone.now())


def _explained(error: Exception) -> str:
    from slack_sdk.errors import SlackApiError

    if not isinstance(error, SlackApiError) or error.response.status_code != 200:
        return _UNREACHABLE
    token = "bot" if error.response.api_url.endswith("auth.test") else "app-level"
    code = error.response.get("error")
    return f"Slack refused the {token} token ({code}). Copy it from the app's settings again."
