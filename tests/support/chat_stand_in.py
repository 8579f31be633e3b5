"""A loopback stand-in for an OpenAI-compatible chat endpoint."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def conflict_reply(kind, quote_a, quote_b):
    return {"kind": kind, "quote_a": quote_a, "quote_b": quote_b}


NO_CONFLICT = conflict_reply("none", "", "")


def completion(content):
    """The body of a reply in which the model says `content`."""
    return json.dumps({"choices": [{"message": {"content": content}}]}).encode()


@contextmanager
def stand_in(answer):
    """Yields `.url` and `.requests`, each of which has `.path`, `.headers` and `.body`.

    `answer(a, b)` returns the model's JSON as a dict, an HTTP status, or the raw body: bytes,
    or an iterator of bytes to send piece by piece.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            pair = json.loads(body["messages"][-1]["content"])
            status, reply = 200, answer(pair["a"], pair["b"])
            if isinstance(reply, int):
                status, reply = reply, b"{}"
            elif isinstance(reply, dict):
                reply = completion(json.dumps(reply))
            with suppress(ConnectionError):  # the client may have given up
                self.send_response(status)
                if 300 <= status < 400:
                    self.send_header("Location", "/moved")
                self.end_headers()
                for piece in [reply] if isinstance(reply, bytes) else reply:
                    self.wfile.write(piece)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield SimpleNamespace(url=url, requests=requests)
        finally:
            server.shutdown()
