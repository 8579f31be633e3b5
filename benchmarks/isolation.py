"""One project's check while another imports or exports. The target is 10 times its idle p95.

python -m benchmarks.isolation [--postgres] [--lines N] [--decisions N] [--writers N]
"""

import argparse
import statistics
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from benchmarks.ledgers import Writer, write_ledger
from benchmarks.timing import Caller, seconds
from tests.support.postgres import Postgres
from tests.support.server import Site, wait_until
from tests.support.web import Browser

_TARGET = 10
_IDLE_SECONDS = 10
_BETWEEN_CHECKS, _BETWEEN_WRITES, _BETWEEN_POLLS = 0.05, 1, 1
_LONGEST_SECONDS = 900
_FORMATS = ("xlsx", "csv", "markdown", "adr", "digest", "jsonl")


def _checks_during(server, work):
    """Each check's milliseconds, sorted, and what `work` returned."""
    token, writer, taken = f"Bearer {server.site.token}", Writer(seed=2), []
    api = Caller(server.url, "/api/v1/projects/acme", Authorization=token)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not taken or not running.done():
            body = {"proposal": writer.what(), "method": "ranked"}
            taken.append(1000 * seconds(api.call, "/check", body))
            api.connection.close()  # so that the checks reach every worker
            time.sleep(_BETWEEN_CHECKS)
    return sorted(taken), running.result()


def _poll(condition):
    return wait_until(lambda: condition() or time.sleep(_BETWEEN_POLLS), _LONGEST_SECONDS)


def _import(server, browser, content, lines):
    preview = browser.upload("/p/importing/import/", {"in.jsonl": content}).headers["Location"]
    # With `background`, no one request has to last as long as the work does.
    preview = browser.send("GET", f"{preview}?background").headers.get("Location", preview)
    _poll(lambda: "<progress" not in browser.send("GET", preview).text)
    start = time.perf_counter()
    _poll(lambda: browser.post(preview, background=1).status in (200, 302, 303))
    last = f"/decisions/OLD-{lines - 1}"
    _poll(lambda: server.api("GET", last, project="importing")[0] == 200)
    return time.perf_counter() - start


def _import_with_writers(server, browser, content, options):
    done, replies = threading.Event(), []

    def write(seed):
        writer = Writer(seed)
        while not done.wait(_BETWEEN_WRITES):
            start, body = time.perf_counter(), {"what": writer.what()}
            status, _ = server.api("POST", "/capture", body, project="importing")
            replies.append((status, time.perf_counter() - start))

    with ThreadPoolExecutor(options.writers) as pool:
        writers = pool.map(write, range(options.writers))
        try:
            taken = _import(server, browser, content, options.lines)
        finally:
            done.set()
        list(writers)
    statuses = dict(Counter(status for status, _ in replies))
    longest = max((waited for _, waited in replies), default=0)
    return f"imported in {taken:.1f} s; writers got {statuses}, the slowest after {longest:.1f} s"


def _download(url):
    """The file's size, or nothing while the site is busy or is still making it."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            content = reply.read()
    except urllib.error.HTTPError as error:
        if error.code != 503:
            raise
        return None
    return len(content) if reply.headers["Content-Disposition"] else None


def _exports(server, count):
    urls = [f"{server.url}/p/public/export/{name}/" for name in islice(cycle(_FORMATS), count)]
    start = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        size = sum(pool.map(lambda url: _poll(lambda: _download(url)), urls))
    return f"{size / 1e6:.1f} MB in {time.perf_counter() - start:.1f} s"


def _p95(taken):
    return taken[int(0.95 * len(taken))]


def _report(name, taken, idle, remark):
    ratio = _p95(taken) / _p95(idle)
    print(
        f"{name}: {len(taken)} checks, median {statistics.median(taken):.0f} ms, "
        f"p95 {_p95(taken):.0f} ms ({ratio:.1f} times idle), slowest {taken[-1]:.0f} ms. {remark}",
        flush=True,
    )
    return ratio


def _measure(site, options):
    folder = site.folder.parent
    site.prepare().run("import_ledger", "acme", write_ledger(folder / "acme.jsonl", 1_000))
    server = site.serve(options.workers)
    for slug in ("importing", "public"):
        assert server.call("POST", "/api/v1/projects", {"slug": slug, "name": slug})[0] == 201
    assert server.api("PATCH", "/settings", {"public": True}, project="public")[0] == 200
    site.run("import_ledger", "public", write_ledger(folder / "public.jsonl", options.decisions))
    content = write_ledger(folder / "in.jsonl", options.lines).read_bytes()
    browser = Browser(server).sign_in()
    _checks_during(server, lambda: time.sleep(_IDLE_SECONDS / 2))  # warms the workers
    idle, _ = _checks_during(server, lambda: time.sleep(_IDLE_SECONDS))
    _report("Idle", idle, idle, "")
    loads = {
        f"Import of {options.lines:,} lines, {options.writers} writers": lambda: (
            _import_with_writers(server, browser, content, options)
        ),
        f"{options.exports} exports of {options.decisions:,} decisions": lambda: _exports(
            server, options.exports
        ),
    }
    ratios = []
    for name, load in loads.items():
        taken, remark = _checks_during(server, load)
        ratios.append(_report(name, taken, idle, remark))
    return max(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="on a throw-away cluster")
    sizes = {"lines": 100_000, "writers": 10, "decisions": 20_000, "exports": 10, "workers": 2}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).url if options.postgres else None
        worst = _measure(stack.enter_context(Site(folder / "data", database_url=url)), options)
    if worst > _TARGET:
        sys.exit(f"The check's p95 passed {_TARGET} times its idle one.")


if __name__ == "__main__":
    main()
