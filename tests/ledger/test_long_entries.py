"""400 decisions with the longest bodies are read in every way by processes capped at 1 GB."""

import io
import json
import re
import shutil
import zipfile

import pytest

from decisions import limits
from tests.support.server import Site
from tests.support.web import Browser

pytestmark = pytest.mark.slow

DECISIONS = 400
BODY = ("reconciliation" * 70 + " ") * (limits.BODY_CHARS // 981)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("prlimit"):
        pytest.skip("needs prlimit")
    folder = tmp_path_factory.mktemp("long")
    with Site(folder / "data") as site:
        site.prepare()
        for start in range(0, DECISIONS, DECISIONS // 2):
            with (folder / "ledger.jsonl").open("w") as file:
                for n in range(start, start + DECISIONS // 2):
                    line = {"type": "decision", "id": f"D-{n}", "what": f"Rule {n}", "body": BODY}
                    line |= {"timestamp": f"{2020 + n % 5}-{1 + n % 12:02}-01", "rests_on": "D-0"}
                    print(json.dumps(line | {"domain": f"Area {n % 13}"}), file=file)
            site.run("import_ledger", "acme", folder / "ledger.jsonl")
        site.command[:0] = ["prlimit", f"--data={2**30}"]
        server = site.serve(workers=1)
        assert server.api("PATCH", "/settings", {"window_size": DECISIONS})[0] == 200
        yield server
    shutil.rmtree(folder)


def fetched(server, path):
    status, body = server.api("GET", path)
    assert status == 200, server.output
    return body


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/entries?limit=1000", "entries"),
        ("/decisions", "decisions"),
        ("/current.json", "active"),
        ("/current.json?all=true", "active"),
    ],
)
def test_the_lists(server, path, key):
    assert [entry["body"] == BODY for entry in fetched(server, path)[key]] == [True] * DECISIONS


@pytest.mark.parametrize(
    "path", ["/ledger.jsonl", "/export/csv", "/export/markdown", "/export/digest"]
)
def test_the_text_exports(server, path):
    assert fetched(server, path).count(b"Rule ") == DECISIONS


def test_the_zips_and_the_feed(server):
    assert len(zipfile.ZipFile(io.BytesIO(fetched(server, "/export/adr"))).namelist()) == DECISIONS
    book = zipfile.ZipFile(io.BytesIO(fetched(server, "/export/xlsx")))
    assert book.read("xl/worksheets/sheet1.xml").count(b"Rule ") == DECISIONS
    assert fetched(server, "/export/atom").count(b"<entry>") == 50


def test_the_pages(server):
    browser = Browser(server).sign_in()
    for page in ("", "decisions/?q=reconciliation", "timeline/", "entries/1/"):
        assert "Rule " in browser.send("GET", f"/p/acme/{page}").text, page


def test_the_commands(server):
    site, backup = server.site, server.site.folder.parent / "site.backup"
    page = Browser(server).sign_in().send("GET", "/p/acme/integrations/").text
    head = re.findall(r"\b[0-9a-f]{64}\b", page)[-1]
    site.run("rebuild", "acme")
    site.run("backup", backup)
    with Site(site.folder.parent / "copy", site.command) as copy:
        copy.run("restore", backup)
        assert head in copy.run("verify_ledger", "acme")
