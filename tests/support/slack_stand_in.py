"""A stand-in for Slack on loopback: its Web API, response URLs and Socket Mode.

It enforces the limits that Slack documents, and is not derived from a real workspace.
"""

import json
import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from queue import Empty, Queue
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import pytest

from tests.support.server import wait_until

TEAM, CHANNEL, USER = "T0ACME", "C0PRODUCT", "U0ADA"
BOT_TOKEN, APP_TOKEN = "xoxb-only-for-tests", "xapp-only-for-tests"
SITE = "https://irp.example.org"
PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
ACK_SECONDS = 3  # also the life of a trigger_id
_SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "chat.unfurl": "links:write",
    "conversations.open": "im:write",
    "conversations.info": "channels:read",
    "conversations.replies": "channels:history",
    "users.info": "users:read",
}
# The longest text, or list, under each key: anywhere, and in particular kinds of object.
_LONGEST = {"block_id": 255, "action_id": 255, "callback_id": 255, "url": 3000, "options": 100}
_LONGEST_BY_TYPE = {
    "plain_text": {"text": 3000},
    "mrkdwn": {"text": 3000},
    "header": {"text": 150},
    "section": {"fields": 10},
    "context": {"elements": 10},
    "actions": {"elements": 25},
    "input": {"label": 2000, "hint": 2000},
    "button": {"text": 75, "value": 2000},
    "checkboxes": {"options": 10},
    "radio_buttons": {"options": 10},
    "plain_text_input": {"initial_value": 3000, "placeholder": 150},
    "modal": {"title": 24, "submit": 24, "close": 24, "private_metadata": 3000, "blocks": 100},
    "option": {"text": 75, "description": 75, "value": 150},
}


class Call(NamedTuple):
    method: str  # such as "views.open", or "response_url"
    args: dict
    error: str = ""


class Refused(Exception):
    """Its text is Slack's error code."""


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from objects_in(each)


def broken_limits(surface):
    """The limits of Block Kit that a message or a view breaks."""
    for part in objects_in(surface):
        kind = part.get("type") or ("option" if {"text", "value"} <= part.keys() else "")
        for key, most in (_LONGEST | _LONGEST_BY_TYPE.get(kind, {})).items():
            value = part.get(key) or ""
            if len(value["text"] if isinstance(value, dict) else value) > most:
                yield f"{kind}.{key} is longer than {most}"
        if kind in ("plain_text", "mrkdwn") and not part["text"]:
            yield "a text is empty"
        if part.get("elements") == [] or part.get("options") == []:
            yield f"{kind} is empty"
        ids = Counter(block.get("block_id") for block in part.get("blocks") or [])
        if any(id and uses > 1 for id, uses in ids.items()):
            yield "a block_id is repeated"
    blocks = surface.get("blocks") or []
    if surface.get("type") != "modal":
        if len(blocks) > 50:
            yield "a message has more than 50 blocks"
    elif "submit" not in surface and any(block["type"] == "input" for block in blocks):
        yield "a view with inputs has no submit button"


class SlackStandIn:
    def __init__(self):
        from websockets.sync.server import serve

        self.calls = []
        self.views = {}  # by id, as Slack would show them
        self.threads = {}  # (channel, ts): the messages that conversations.replies gives
        self.errors = {}  # method: the error code that it answers with
        self.violations = []  # the limits that the app broke
        self.tokens = {BOT_TOKEN, APP_TOKEN}
        self.is_down = False
        self.sockets = []
        self._acks, self._triggers, self._posted_at = defaultdict(Queue), {}, {}
        self._responses, self._numbers = Counter(), count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.slack = self
        self._ws = serve(self._on_socket, "127.0.0.1", 0, ping_interval=None, close_timeout=0.1)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.api_url = f"{self.url}/api/"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        threading.Thread(target=self._ws.serve_forever, daemon=True).start()

    def close(self):
        self.drop_sockets()
        self._ws.shutdown()
        self._http.shutdown()
        self._http.server_close()

    def drop_sockets(self):
        for socket in list(self.sockets):
            socket.close()

    def _on_socket(self, socket):
        from websockets.exceptions import ConnectionClosed

        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "hello", "num_connections": len(self.sockets)}))
            for ack in map(json.loads, socket):
                self._acks[ack["envelope_id"]].put(ack.get("payload") or {})
        self.sockets.remove(socket)

    def send(self, type, payload, retry_attempt=0):
        """Sends a `slash_commands`, `interactive` or `events_api` envelope.

        Returns the payload of its acknowledgement. It fills in a `trigger_id` and a `response_url`.
        """
        if type != "events_api":
            payload = {"trigger_id": uuid4().hex} | payload
            if not payload.get("type", "").startswith("view_") and "view" not in payload:
                payload.setdefault("response_url", f"{self.url}/respond/{uuid4().hex}")
            self._triggers.setdefault(payload["trigger_id"], time.monotonic() + ACK_SECONDS)
        id = str(uuid4())
        acks = self._acks[id]
        envelope = {"envelope_id": id, "type": type, "payload": payload}
        envelope |= {"accepts_response_payload": type != "events_api"}
        self.sockets[-1].send(json.dumps(envelope | {"retry_attempt": retry_attempt}))
        try:
            ack = acks.get(timeout=ACK_SECONDS)
        except Empty:
            raise AssertionError(f"No acknowledgement within {ACK_SECONDS} seconds.") from None
        assert not list(broken_limits(ack.get("view", ack)))
        if ack.get("response_action") == "update":
            self._show(ack["view"], payload["view"]["id"])
        return ack

    def command(self, command, text="", user=USER, channel=CHANNEL):
        payload = {"command": command, "text": text, "team_id": TEAM}
        return self.send("slash_commands", payload | {"user_id": user, "channel_id": channel})

    def event(self, event, event_id=None, retry_attempt=0):
        payload = {"type": "event_callback", "team_id": TEAM, "event": event}
        return self.send(
            "events_api", payload | {"event_id": event_id or uuid4().hex}, retry_attempt
        )

    def sent(self, method):
        """The arguments of each successful call of this method."""
        return [call.args for call in self.calls if call.method == method and not call.error]

    @property
    def pings(self):
        """The mentions that Slack would act on, in everything that the app has sent."""
        parts = [part for call in self.calls for part in objects_in(call.args)]
        texts = [part.get("text") for part in parts if part.get("type") != "plain_text"]
        mention = r"<[!@][^>]*>|@(?:channel|here|everyone)\b"
        return [m for text in texts if isinstance(text, str) for m in re.findall(mention, text)]

    def answer(self, method, token, args):
        from irp_site.integrations.slack.views import BOT_SCOPES

        if method == "response_url":
            self._responses[token] += 1
            if self._responses[token] > 5:
                raise Refused("used_url")
            return self._checked(args)
        if token not in self.tokens:
            raise Refused("invalid_auth")
        if token.startswith("xapp-") != (method == "apps.connections.open"):
            raise Refused("not_allowed_token_type")
        if method in _SCOPES and _SCOPES[method] not in BOT_SCOPES:
            raise Refused("missing_scope")
        if method in self.errors:
            raise Refused(self.errors[method])
        if not (handler := getattr(self, "_" + method.replace(".", "_").lower(), None)):
            raise Refused("unknown_method")
        return handler(args)

    def _checked(self, surface):
        if broken := list(broken_limits(surface)):
            self.violations += broken
            raise Refused("invalid_blocks")
        return {}

    def _auth_test(self, args):
        return {"team": "Acme", "team_id": TEAM, "user_id": "U0BOT", "bot_id": "B0BOT"}

    def _apps_connections_open(self, args):
        return {"url": f"ws://127.0.0.1:{self._ws.socket.getsockname()[1]}/link?ticket=1"}

    def _users_info(self, args):
        name = args["user"].removeprefix("U0")
        return {"user": {"id": args["user"], "name": name.lower(), "real_name": name.title()}}

    def _conversations_info(self, args):
        return {"channel": {"id": args["channel"], "name": args["channel"][2:].lower()}}

    def _conversations_open(self, args):
        return {"channel": {"id": "D" + args["users"][1:]}}

    def _conversations_replies(self, args):
        if (thread := self.threads.get((args["channel"], args["ts"]))) is None:
            raise Refused("thread_not_found")
        return {"messages": thread, "has_more": False}

    def _chat_getpermalink(self, args):
        path = f"{args['channel']}/p{args['message_ts'].replace('.', '')}"
        return {"permalink": f"https://acme.slack.com/archives/{path}"}

    def _chat_postmessage(self, args):
        channel = re.sub("^U", "D", args["channel"])
        if time.monotonic() - self._posted_at.get(channel, -1) < 1:
            raise Refused("ratelimited")
        self._posted_at[channel] = time.monotonic()
        return self._chat_update(args) | {"channel": channel, "ts": f"1.{next(self._numbers):06}"}

    def _chat_update(self, args):
        if not (args.get("text") or args.get("blocks")):
            raise Refused("no_text")
        return self._checked(args)

    _chat_postephemeral = _chat_update

    def _chat_unfurl(self, args):
        return self._checked(args)

    def _views_open(self, args):
        expires = self._triggers.get(args["trigger_id"])
        if expires is None:
            raise Refused("invalid_trigger_id")
        if expires < time.monotonic():
            raise Refused("expired_trigger_id" if expires else "exchanged_trigger_id")
        self._triggers[args["trigger_id"]] = 0
        return self._show(args["view"], f"V{next(self._numbers)}")

    _views_push = _views_open

    def _views_update(self, args):
        if (shown := self.views.get(args["view_id"])) is None:
            raise Refused("not_found")
        if args.get("hash", shown["hash"]) != shown["hash"]:
            raise Refused("hash_conflict")
        return self._show(args["view"], args["view_id"])

    def _show(self, view, id):
        self._checked(view)
        self.views[id] = view | {"id": id, "hash": uuid4().hex, "team_id": TEAM}
        return {"view": self.views[id]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        slack, url = self.server.slack, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if slack.is_down:
            return self.send_error(503)
        is_json = "json" in self.headers.get("Content-Type", "")
        args = dict(parse_qsl(url.query))
        args |= json.loads(body or "{}") if is_json else dict(parse_qsl(body))
        _, area, method = url.path.split("/")
        token = args.pop("token", self.headers.get("Authorization", "").removeprefix("Bearer "))
        if area == "respond":
            method, token = "response_url", method
        try:
            reply = {"ok": True} | slack.answer(method, token, args)
        except Refused as refusal:
            reply = {"ok": False, "error": str(refusal)}
        slack.calls.append(Call(method, args, reply.get("error", "")))
        content = json.dumps(reply).encode()
        self.send_response(429 if reply.get("error") == "ratelimited" else 200)
        self.send_header("Retry-After", "1")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *args):
        pass


class _TestHandlers(ThreadPoolExecutor):
    """Runs handlers in the test's own database transaction, one at a time."""

    def __init__(self):
        from django.db import connections

        self.database, self.futures = connections["default"], []
        self.database.inc_thread_sharing()
        super().__init__(
            1, initializer=connections.__setitem__, initargs=("default", self.database)
        )

    def submit(self, *args, **kwargs):
        self.futures.append(future := super().submit(*args, **kwargs))
        return future


class ConnectedSlack(SlackStandIn):
    """With the site's app in this process. `send` returns once the handlers have finished."""

    def __init__(self):
        super().__init__()
        self._handlers, self._app_socket = _TestHandlers(), None

    def tie(self, user=None, project=None, slack_user=USER, channel=CHANNEL):
        from irp_site.models import SlackChannel, SlackIdentity

        if user:
            SlackIdentity.objects.create(team_id=TEAM, slack_user_id=slack_user, user=user)
        if project:
            SlackChannel.objects.create(team_id=TEAM, channel_id=channel, project=project)

    def send(self, *args, **kwargs):
        from slack_bolt.adapter.socket_mode import SocketModeHandler

        from irp_site.integrations.slack.app import build_app

        if self._app_socket is None:
            self._app_socket = SocketModeHandler(build_app(self._handlers), APP_TOKEN)
            self._app_socket.connect()
            wait_until(lambda: self.sockets, 10)
        try:
            return super().send(*args, **kwargs)
        finally:
            assert not wait(self._handlers.futures, 30).not_done

    def close(self):
        if self._app_socket:
            self._app_socket.client.auto_reconnect_enabled = False
            # The SDK takes a second to stop its threads.
            threading.Thread(target=self._app_socket.close, daemon=True).start()
        super().close()
        self._handlers.shutdown()
        self._handlers.database.dec_thread_sharing()


@pytest.fixture
def slack(db, settings, monkeypatch):
    """The site, set up with a stand-in. The test fails if the app breaks one of Slack's limits."""
    from irp_site.models import SlackConnection

    for name in PROXY_VARIABLES:  # the SDK ignores NO_PROXY
        monkeypatch.delenv(name, raising=False)
    stand_in = ConnectedSlack()
    settings.SLACK_API_URL = stand_in.api_url
    SlackConnection.objects.create(
        pk=1, bot_token=BOT_TOKEN, app_token=APP_TOKEN, site=SITE, team_id=TEAM, team_name="Acme"
    )
    yield stand_in
    stand_in.close()
    assert stand_in.violations == []
