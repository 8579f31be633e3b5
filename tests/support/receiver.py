"""A real receiver of webhooks, on loopback, and what their tests share."""

import json
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from decisions.models import Job

PAGE = "/p/acme/webhooks/"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.targets.append(self.path)
        self.server.received.append((dict(self.headers), body))
        status, headers, *text = self.server.answers.pop(0) if self.server.answers else (204, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write("".join(text).encode())

    def do_CONNECT(self):
        """As a proxy, it leads every tunnel to the receiver in `tunnel_to`, or refuses."""
        self.server.targets.append(self.path)
        self.send_response(200 if self.server.tunnel_to else 403)
        self.end_headers()
        if self.server.tunnel_to:
            with socket.socket() as far, suppress(OSError):
                far.connect(self.server.tunnel_to.server_address)
                other = {far: self.connection, self.connection: far}
                while ready := select.select(list(other), [], [], 5)[0]:
                    if not (data := ready[0].recv(65536)):
                        break
                    other[ready[0]].sendall(data)

    def log_message(self, *line):
        pass


class Receiver(HTTPServer):
    """Each of `answers` (status, headers, optional body) answers one message in place of 204."""

    def __init__(self, host="127.0.0.1"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.received, self.answers, self.targets, self.tunnel_to = [], [], [], None
        self.url = f"http://{host}:{self.server_port}/hidden-path"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def types(self):
        return [json.loads(body)["type"] for _, body in self.received]


def shown(api):
    [webhook] = api.get("/webhooks")["webhooks"]
    return webhook


def queued():
    return Job.objects.filter(kind="webhook", status="queued")
