"""A real server's pages, as a browser without scripts sees them, and its worker processes."""

import http.client
from contextlib import closing, suppress
from http.cookies import SimpleCookie
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from tests.support.server import PASSWORD, wait_until

MULTIPART = "multipart/form-data; boundary=edge-of-a-part"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


def _role(words):
    if "decisions.ml.server" in words:
        return "models"
    return "jobs" if "worker" in words else "web"


def _children(server, role):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    found = []
    for child in children:
        with suppress(FileNotFoundError, ProcessLookupError):
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            if any(words) and _role(words) == role:
                found.append(int(child))
    return found


def workers_of(server):
    """The ids of its web workers."""
    return wait_until(lambda: _children(server, "web"))


def job_worker_of(server):
    [worker] = wait_until(lambda: _children(server, "jobs"))
    return worker


def model_server_of(server):
    [process] = wait_until(lambda: _children(server, "models"))
    return process


def multipart(files):
    head = '--edge-of-a-part\r\nContent-Disposition: form-data; name="files"; filename="{}"\r\n\r\n'
    parts = (head.format(name).encode() + content + b"\r\n" for name, content in files.items())
    return b"".join(parts) + b"--edge-of-a-part--\r\n"


class Browser:
    def __init__(self, server):
        self.server, self.cookies = server, SimpleCookie({"csrftoken": "x" * 32})

    def send(self, method, path, body=None, headers=None):
        """A body that is an iterator goes in chunks."""
        own = {
            "Cookie": "; ".join(f"{name}={item.value}" for name, item in self.cookies.items()),
            "X-CSRFToken": self.cookies["csrftoken"].value,
        }
        address = urlsplit(self.server.url).netloc
        with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
            # A refusal may come before the whole body has gone.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, path, body, own | (headers or {}))
            reply = connection.getresponse()
            for cookie in reply.headers.get_all("Set-Cookie", []):
                if not cookie.startswith("messages="):
                    self.cookies.load(cookie)
            return Reply(reply.status, reply.headers, reply.read().decode())

    def post(self, path, **fields):
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", path, urlencode(fields), kind)

    def upload(self, path, files):
        return self.send("POST", path, multipart(files), {"Content-Type": MULTIPART})

    def try_to_sign_in(self):
        return self.post("/sign-in/", username="admin", password=PASSWORD)

    def sign_in(self):
        assert self.try_to_sign_in().status == 302
        return self
