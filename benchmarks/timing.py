import http.client
import json
import statistics
import time
from typing import NamedTuple


class Timing(NamedTuple):
    """In milliseconds."""

    median: float
    p95: float

    def __str__(self):
        digits = 2 if self.median < 2 else 1
        return f"{self.median:.{digits}f} / {self.p95:.{digits}f} ms"


class Caller:
    """One kept-alive connection to a server on loopback."""

    def __init__(self, url, prefix="", **headers):
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=300)
        self.prefix, self.headers = prefix, {"Content-Type": "application/json"} | headers

    def call(self, path, body=None):
        """`body` is sent as JSON, unless it is text already."""
        data = body if body is None or isinstance(body, str) else json.dumps(body)
        self.connection.request(
            "POST" if data else "GET", self.prefix + path, data and data.encode(), self.headers
        )
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status < 300, (path, reply.status, content[:300])
        return content

    def timed(self, requests):
        """The first request warms the worker, and is not counted."""
        self.connection.close()
        taken = [1000 * seconds(self.call, *request) for request in requests][1:]
        return Timing(statistics.median(taken), sorted(taken)[int(0.95 * len(taken))])


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start
