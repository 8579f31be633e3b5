"""A loopback stand-in for an OpenAI-compatible chat endpoint."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def conflict_reply(kind, quote_a, quote_b):
    return {"kind": kind, "quote_a": quote_a, "quote_b": quote_b}


NO_CONFLICT = conflict_reply("none", "", "")


def completion(content, finish_reason="stop", **message):
    """The body of a reply in which the model says `content`."""
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]}).encode()


def refusal(status, message="", headers=None, **error):
    """An error in the form that OpenAI and Azure send."""
    body = json.dumps({"error": {"message": message, **error}}).encode()
    return SimpleNamespace(status=status, headers=headers or {}, body=body)


SILENCE, HANG_UP = object(), object()
# Every way in which a server can fail. For "slow", shorten `settings.READER_TIMEOUT`.
FAILURES = {
    "slow": SILENCE,
    "hung up": HANG_UP,
    "server error": refusal(503, "Overloaded."),
    "wrong key": refusal(401, "Incorrect API key."),
    "rate limit": refusal(429, headers={"Retry-After": "3600"}),
    "no quota": refusal(429, code="insufficient_quota"),
    "redirect": 307,
    "filtered": refusal(400, "The prompt was filtered.", code="content_filter"),
    "declined": completion(None, refusal="I cannot help."),
    "cut off": completion("{", "length"),
    "prose": completion("They conflict."),
    "wrong shape": completion("[1]"),
    "not JSON": b"<html>",
    "oversized": b" " * 300_000,
}


def _request(handler):
    body = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
    context, _, question = body["messages"][-1]["content"].rpartition("\n\n")
    return SimpleNamespace(
        path=handler.path,
        headers=handler.headers,
        body=body,
        purpose=body.get("response_format", {}).get("json_schema", {}).get("name", ""),
        instructions=body["messages"][0]["content"],
        context=context,
        question=question,
        text="\n".join(message["content"] for message in body["messages"]),
    )


def _respond(handler, reply):
    status, headers = 200, {}
    if isinstance(reply, SimpleNamespace):
        status, headers, reply = reply.status, reply.headers, reply.body
    elif isinstance(reply, int):
        status, reply = reply, b"{}"
    elif isinstance(reply, dict):
        reply = completion(json.dumps(reply))
    handler.send_response(status)
    if 300 <= status < 400:
        handler.send_header("Location", "/moved")
    for name, value in headers.items():
        handler.send_header(name, value)
    handler.end_headers()
    for piece in [reply] if isinstance(reply, bytes) else reply:
        handler.wfile.write(piece)


@contextmanager
def chat_server(reply=lambda request: 404):
    """Yields `.url`, `.requests` and `.reply`, which a test may replace.

    `reply(request)` returns the model's JSON as a dict, an HTTP status, a `refusal`, one of
    `FAILURES`, or the raw body: bytes, or an iterator of bytes to send piece by piece.
    """
    state, closing = SimpleNamespace(reply=reply, requests=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.requests.append(request := _request(self))
            answer = state.reply(request)
            if answer is SILENCE:
                closing.wait()
            elif answer is not HANG_UP:
                with suppress(ConnectionError):  # the client may have given up
                    _respond(self, answer)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield state
        finally:
            closing.set()
            server.shutdown()


def stand_in(answer):
    """A server for the second reader. `answer(a, b)` returns the reply for a pair."""
    return chat_server(lambda request: answer(**json.loads(request.question)))
