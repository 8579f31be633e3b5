"""Input past a limit is refused, with its cause, by a worker whose memory is capped."""

import io
import json
import resource
import zipfile
from itertools import repeat
from pathlib import Path

import openpyxl
import pytest

from decisions import limits
from decisions.imports.formats.archives import zipped
from irp_site.server.request_limits import RateLimited, RateLimiter
from tests.support.server import Site
from tests.support.web import MULTIPART, Browser, job_worker_of, workers_of

MEMORY_CAP = 2**30
MB = 2**20
CAPTURE = "/api/v1/projects/acme/capture"


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if not Path("/proc/self").exists():
        pytest.skip("needs /proc and prlimit")
    with Site(tmp_path_factory.mktemp("limits") / "data") as site:
        server = site.prepare().serve(workers=1)
        workers = [job_worker_of(server), *workers_of(server)]
        for worker in workers:
            resource.prlimit(worker, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield Browser(server).sign_in()
        assert [job_worker_of(server), *workers_of(server)] == workers, server.output


def posted(browser, body, **headers):
    headers["Authorization"] = f"Bearer {browser.server.site.token}"
    reply = browser.send("POST", CAPTURE, body, headers)
    return reply.status, json.loads(reply.text)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"what": "x" * (limits.WHAT_CHARS + 1)}, "'what'"),
        ({"why": "x" * (limits.WHY_CHARS + 1)}, "'why'"),
        ({"body": "x" * (limits.BODY_CHARS + 1)}, "'body'"),
        ({"owner": "x" * (limits.NAME_CHARS + 1)}, "'owner'"),
        ({"tags": [str(n) for n in range(limits.LIST_ITEMS + 1)]}, "'tags'"),
        ({"context": "x" * limits.OPEN_FIELD_CHARS}, "'context'"),
        ({f"own{n}": n for n in range(limits.UNKNOWN_FIELDS + 1)}, "fields of your own"),
        ({"own": json.loads("[" * limits.JSON_DEPTH + "]" * limits.JSON_DEPTH)}, "nested"),
    ],
)
def test_a_field_past_its_limit(capped, fields, cause):
    status, answer = posted(capped, json.dumps({"what": "Fine"} | fields))
    assert status in (400, 413)
    assert cause in answer["detail"]


def test_a_body_past_the_limit_is_refused_unread(capped):
    refusal = (413, {"detail": "Send at most 2,621,440 bytes of body."})
    assert posted(capped, b"", **{"Content-Length": str(10**12)}) == refusal
    assert posted(capped, repeat(b" " * MB, 2000)) == refusal
    assert "nested" in posted(capped, b"[" * MB)[1]["detail"]


def test_a_chunked_body_within_the_limit_is_read(capped):
    assert posted(capped, iter([b'{"what": ', b'"In two parts"}']))[0] == 201


def test_an_upload_past_the_limit_or_from_a_stranger_is_refused_unread(capped):
    def announced(browser, size):
        headers = {"Content-Type": MULTIPART, "Content-Length": str(size)}
        return browser.send("POST", "/p/acme/import/", b"", headers)

    reply = announced(capped, limits.UPLOAD_BYTES + 1)
    assert (reply.status, "at most 100 MB" in reply.text) == (413, True)
    assert announced(Browser(capped.server), limits.UPLOAD_BYTES).status == 401


def workbook(rows, shared=""):
    plain = io.BytesIO()
    openpyxl.Workbook().save(plain)
    with zipfile.ZipFile(plain) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{shared}</t></si></sst>"
    return zipped(parts)


SMALL_BUT_HUGE = {
    "expands.zip": (lambda: zipped({"a.md": bytes(201 * MB)}), "more than 200 MB"),
    "files.zip": (lambda: zipped({f"{n}.md": b"" for n in range(10_001)}), "10,000 files"),
    "rows.zip": (lambda: zipped({"a.csv": b"Decision" + b"\n" * 45 * MB}), "2,000,000 lines"),
    "cells.zip": (lambda: zipped({"a.csv": b"ID,Decision\n" + b"," * 45 * MB}), "000 cells"),
    "lines.zip": (lambda: zipped({"a.jsonl": b"{}\n" * 30 * MB}), "2,000,000 lines"),
    "values.zip": (lambda: zipped({"a.json": b"[" + b"{}," * 15 * MB + b"{}]"}), "000 values"),
    "text.zip": (lambda: zipped({"a.csv": b"Decision\n" + b"x" * 51 * MB}), "50 MB of text"),
    "corner.xlsx": (
        lambda: workbook('<row><c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c></row>'),
        "5,000,000 cells",
    ),
    "copies.xlsx": (
        lambda: workbook('<row><c t="s"><v>0</v></c></row>' * 5000, "x" * MB),
        "more than 200 MB",
    ),
}


@pytest.mark.parametrize("name", SMALL_BUT_HUGE)
def test_a_small_file_that_would_fill_the_memory(capped, name):
    make, cause = SMALL_BUT_HUGE[name]
    preview = capped.upload("/p/acme/import/", {name: make()}).headers["Location"]
    assert cause in capped.send("GET", preview).text


@pytest.mark.slow
def test_a_long_ledger_takes_no_more_memory_than_a_short_one(site, tmp_path):
    def peak_mb(lines):
        (tmp_path / "a.jsonl").write_bytes(b"{}\n" * lines)
        script = (
            "from django.core.management import call_command\n"
            f"call_command('import_ledger', 'acme', {str(tmp_path / 'a.jsonl')!r})\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(site.run("shell", "-c", script).split()[-1]) / 1024

    if not Path("/proc/self").exists():
        pytest.skip("needs /proc")
    site.prepare()
    short = peak_mb(5_000)
    assert peak_mb(80_000) - short < 20


def test_each_user_has_a_rate_and_site_admins_have_none(site):
    member = "from django.contrib.auth.models import User; User.objects.create_user('member')"
    site.prepare().run("shell", "-c", member)
    as_member = {"Authorization": f"Bearer {site.run('create_token', 'member').strip()}"}
    server = site.serve(workers=1, IRP_RATE_LIMIT="3")
    replies = [server.call("GET", "/api/v1/projects", **as_member) for _ in range(4)]
    assert [status for status, _ in replies] == [200, 200, 200, 429]
    assert "at most 3 requests a minute" in replies[-1][1]["detail"]
    assert 0 < int(server.last_headers["Retry-After"]) <= 60
    assert {server.call("GET", "/api/v1/projects")[0] for _ in range(5)} == {200}
    stranger = Browser(server)
    assert [stranger.send("GET", "/sign-in/").status for _ in range(4)][-2:] == [200, 429]


def test_a_callers_count_starts_again_after_a_minute():
    tally = RateLimiter()
    tally.count("caller", 1, now=0)
    with pytest.raises(RateLimited, match="in 15 s"):
        tally.count("caller", 1, now=45)
    tally.count("caller", 1, now=60)
