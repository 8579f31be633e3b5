"""irp-web and irp-capture's REST server on the same seeded ledgers. `make bench` runs it.

python -m benchmarks.side_by_side [--alone] [--projects N] [SIZE ...]
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.ledgers import Writer, write_ledger
from benchmarks.pages import admin_pages, fragments, member_pages
from benchmarks.timing import Caller, seconds
from irp_site.server.write_queue import THREADS
from tests.support.server import Site, free_port, wait_until
from tests.support.web import workers_of

_REQUESTS = 200
_CALL = "from benchmarks import pages; pages.{}()"
_PROJECTS = """
from django.core.management import call_command
for n in range(1, {count}):
    call_command("create_project", f"p{{n}}")
    call_command("import_ledger", f"p{{n}}", "{ledger}")
"""


def memory_of(pid):
    """Resident memory in MB."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def api_timings(caller, current, count):
    writer = Writer(seed=2)
    checks = [("/check", {"proposal": writer.what()}) for _ in range(count)]
    captures = [("/capture", {"what": writer.what(), "why": writer.why()}) for _ in range(count)]
    return {
        "check": caller.timed(checks),
        "capture": caller.timed(captures),
        "current state": caller.timed([(current,)] * _REQUESTS),
    }


def page_timings(url, session, pages, **headers):
    """`headers` are sent besides those of a signed-in browser."""
    csrf = "0" * 32
    headers |= {
        "Cookie": f"sessionid={session}; csrftoken={csrf}",
        "X-CSRFToken": csrf,
        "Content-Type": "application/x-www-form-urlencoded",
    }
    browser = Caller(url, **headers)
    with closing(browser.connection):
        return {f"{name} page": browser.timed(requests) for name, requests in pages.items()}


def measure_ours(folder, ledger, size, projects):
    with Site(folder / "data") as site:
        site.prepare()
        figures = {"import": f"{seconds(site.run, 'import_ledger', 'acme', ledger):.1f} s"}
        site.run("shell", "-c", _PROJECTS.format(count=projects, ledger=ledger))
        token = site.run("shell", "-v0", "-c", _CALL.format("add_member")).strip()
        started = time.perf_counter()
        server = site.serve(workers=1)
        api = Caller(server.url, "/api/v1/projects/acme", Authorization=f"Bearer {token}")
        api.call("/check", {"proposal": "Keep invoice records for 30 days"})
        figures["start to first check"] = f"{time.perf_counter() - started:.1f} s"
        for n in range(1, projects):  # so that the worker holds every project's index
            other = Caller(server.url, f"/api/v1/projects/p{n}", **api.headers)
            other.call("/check", {"proposal": "Keep invoice records for 30 days"})
            other.connection.close()
        figures |= api_timings(api, "/current.json", _REQUESTS)
        # Only now, so that the calls above meet the same ledger as irp-capture's.
        member, admin, conflicts = site.run("shell", "-v0", "-c", _CALL.format("add_team")).split()
        figures |= page_timings(server.url, member, member_pages(size, int(conflicts)))
        figures |= page_timings(server.url, member, fragments(), **{"HX-Request": "true"})
        figures |= page_timings(server.url, admin, admin_pages())
        [worker] = workers_of(server)
        return figures | {"memory per worker": f"{memory_of(worker):.0f} MB"}


@contextmanager
def other_server(name, port, *arguments, hint=""):
    """Runs a Python module that listens on `port`, or exits with the reason why it did not."""
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as process:

            def listens():
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{name} did not start. {hint}\n{log.read()[-2000:]}")
                with closing(socket.socket()) as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_until(listens)
                yield process, Caller(f"http://127.0.0.1:{port}")
            finally:
                process.terminate()


def peer_server(folder, ledger):
    (folder / ".irp").mkdir()
    shutil.copy(ledger, folder / ".irp/ledger.jsonl")
    port = free_port()
    arguments = ("irp.api.server", "--project-root", folder, "--port", port)
    hint = "Install it with `pip install -e '.[bench]'`, or leave it out with --alone."
    return other_server("irp-capture", port, *arguments, hint=hint)


def measure_peer(folder, ledger, size):
    with peer_server(folder, ledger) as (process, caller):
        figures = api_timings(caller, "/decisions", max(6, min(50, 200_000 // size)))
        return figures | {"memory per worker": f"{memory_of(process.pid):.0f} MB"}


def measure_empty_view():
    """Under the same gunicorn worker as `irp-web serve`."""
    port = free_port()
    worker_class = "--worker-class=irp_site.server.web_worker.WebWorker"
    worker = (worker_class, f"--threads={THREADS}", "--preload", "--no-control-socket")
    arguments = ("gunicorn", "benchmarks.empty_site", f"--bind=127.0.0.1:{port}", *worker)
    with other_server("The empty site", port, *arguments) as (_, caller):
        timing = caller.timed([("/",)] * _REQUESTS)
        caller.connection.close()
        return timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, 10_000, 100_000])
    parser.add_argument("--alone", action="store_true", help="leave irp-capture out")
    parser.add_argument("--projects", type=int, default=1, help="each with a ledger of SIZE")
    args = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            ledger = write_ledger(folder / "ledger.jsonl", size)
            ours = measure_ours(folder, ledger, size, args.projects)
            empty = ours["empty Django view"] = measure_empty_view()
            theirs = {} if args.alone else measure_peer(folder, ledger, size)
        print(f"\n{f'{size:,} decisions':24}{'irp-web (median / p95)':26}{'irp-capture':24}ratio")
        for what, figure in ours.items():
            peer = theirs.get(what, "")
            ratio = f"{peer.median / figure.median:.1f}×" if hasattr(peer, "median") else ""
            if what.endswith(" page"):
                ratio = f"{figure.median / empty.median:.1f}× an empty view"
            print(f"{what:24}{figure!s:26}{peer!s:24}{ratio}", flush=True)


if __name__ == "__main__":
    main()
