"""Spreadsheets and ADR folders, from the file to the ledger and out again."""

import io
import json
import re
import zipfile
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from decisions import limits
from decisions.errors import Refusal
from decisions.imports.formats.archives import zipped
from decisions.imports.formats.records import Choices
from decisions.imports.run import run_import
from tests.support.api import Api
from tests.support.factories import ProjectFactory


def adr(title, status="Accepted", text="We will."):
    return f"# {title}\n\nDate: 2025-01-05\n\n## Status\n\n{status}\n\n## Decision\n\n{text}\n"


@pytest.fixture
def bring(project, command, tmp_path):
    def run(files, *flags):
        folder = tmp_path / f"in{len(list(tmp_path.iterdir()))}"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command("import_ledger", "acme", folder, *flags)

    return run


def standings(api):
    entries = api.get("/entries", type="decision,proposal", limit=1000)["entries"]
    return sorted((entry["what"], entry["status"]) for entry in entries)


def test_importing_a_changed_folder_adds_only_the_changes(api, bring):
    files = {
        "0001-vans.md": adr("Rent vans"),
        "0002-bikes.md": adr("Try bikes", "Proposed"),
        "0003-depot.md": adr("Keep the depot"),
        "0004-fax.md": adr("Take orders by fax"),
        "0005-drones.md": adr("Use drones", "Rejected"),
    }
    bring(files)
    assert "Added 0 entries; 5 already there" in bring(files)
    assert "Added 0" in bring(
        {"all.zip": zipped({f"adr/{n}": t.encode() for n, t in files.items()})}
    )
    files |= {
        "0002-bikes.md": adr("Try bikes"),
        "0003-depot.md": adr("Keep the depot", text="Until 2030."),
        "0006-buy.md": adr("Buy vans", "Accepted\n\nSupersedes [1](0001-vans.md)"),
        "deprecated/0004-fax.md": adr("Take orders by fax", "Deprecated"),
    }
    del files["0004-fax.md"]
    assert "Added 4" in bring(files)
    assert "Added 0" in bring(files)
    assert standings(api) == [
        ("Buy vans", "in_force"),
        ("Keep the depot", "in_force"),
        ("Keep the depot", "superseded"),
        ("Rent vans", "superseded"),
        ("Take orders by fax", "retired"),
        ("Try bikes", "accepted"),
        ("Try bikes", "in_force"),
        ("Use drones", "rejected"),
    ]


def test_an_import_does_not_undo_what_people_did_here(api, bring):
    files = {"0001-vans.md": adr("Rent vans")}
    bring(files)
    api.ok("POST", f"/decisions/{api.get('/entries/1')['id']}/retire", {"reason": "Sold"})
    assert "Added 0" in bring(files)


def test_a_link_between_adrs_opens_the_decision(web, bring):
    text = "See [the courier](0002-courier.md) and [the lost one](0009-lost.md). <!-- optional -->"
    bring({"0001-vans.md": adr("Rent vans", text=text), "0002-courier.md": adr("Pick a courier")})
    body = web.get("/p/acme/entries/1/").context["body"]
    assert '<a href="/p/acme/entries/2/">the courier</a> and the lost one.' in body
    assert ("optional" in body, "Rent vans" in body) == (False, False)


def test_a_sheet_with_its_newest_row_first_fills_the_window(api, bring):
    api.configure(window_size=2)
    bring({"log.csv": "Decision,Date\nC,2025-03-02\nB,2025-03-02\nA,2025-03-01\nUndated,\n"})
    assert api.window() == ["B", "C"]
    assert api.get("/entries", q="undated")["entries"][0]["timestamp"] == ""


def test_another_sheet_with_the_same_ids_is_a_clash_not_an_edit(api, bring):
    bring({"a.csv": "ID,Decision\n1,Rent vans\n"})
    other = {"b.csv": "ID,Decision\n1,Paint the hall\n"}
    with pytest.raises(Refusal, match="--rename-clashes"):
        bring(other)
    bring(other, "--rename-clashes")
    assert "Added 0" in bring(other)
    assert api.window() == ["Rent vans", "Paint the hall"]


def test_current_json_is_read_alone_and_ignored_beside_its_ledger(api, bring):
    old = {"type": "decision", "id": "A-1", "what": "Old"}
    new = {"type": "decision", "id": "A-2", "what": "New", "supersedes": "A-1"}
    current = json.dumps({"version": 1, "active": [old]}, indent=2)
    assert "Would add 1" in bring({"current.json": current}, "--dry-run")
    ledger = "\n".join(map(json.dumps, [old, new]))
    assert "Skipped current.json" in bring({"current.json": current, "ledger.jsonl": ledger})
    assert api.window() == ["New"]


def test_a_zip_cannot_escape_or_expand_without_limit(api, bring, monkeypatch):
    with pytest.raises(Refusal, match="outside its folder"):
        bring({"a.zip": zipped({"../0001-x.md": b"# X"})})
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 2**20)
    with pytest.raises(Refusal, match="more than 1 MB"):
        bring({"a.zip": zipped({"0001-x.md": b" " * 2**21})})


def test_an_import_that_stops_early_leaves_nothing(api):
    files = {"log.csv": b"Decision\n" + b"".join(b"Item %d\n" % n for n in range(2001))}
    steps = run_import(api.project, files, Choices(), user=None)
    assert [next(steps)[1], next(steps)[1]] == [0, 2000]
    steps.close()
    assert api.get("/entries")["count"] == 0


@pytest.fixture
def lived_in(api):
    a = api.decide("=SUM(A1) | <script>\nplan A", why="- One\n\n## Two", tags=["x, y"], owner="Ops")
    b = api.decide("Plan B", supersedes=a, timestamp="2025-02-01", domain="R&D")
    c = api.decide("Plan C", supersedes=b)
    api.ok("POST", f"/decisions/{api.decide('Plan D', amends=c)}/retire", {"reason": "Moot"})
    api.decide("Plan E", type="proposal", supersedes=c)
    api.decide("No", type="note", rejects=api.decide("Plan F", type="proposal"))


@pytest.mark.parametrize("format", ["csv", "xlsx", "adr"])
def test_our_exports_import_again_the_same(api, lived_in, command, member, tmp_path, format):
    def summary(api):
        names = ("id", "what", "why", "status", "tags", "timestamp", "owner", "domain")
        names += ("supersedes", "would_supersede", "amends")
        entries = api.get("/entries", type="decision,proposal")["entries"]
        return sorted([entry.get(name) for name in names] for entry in entries)

    other = ProjectFactory()
    command("export_ledger", "acme", "--format", format, "--out", tmp_path / "out")
    command("import_ledger", other.slug, tmp_path / "out")
    assert summary(Api(other, member(other, "admin"))) == summary(api)
    assert "Added 0" in command("import_ledger", "acme", tmp_path / "out")


def test_markdown_the_digest_and_the_feed_mark_what_is_replaced(lived_in, web):
    def fetch(path):
        return b"".join(web.get(f"/p/acme/export/{path}").streaming_content)

    html = MarkdownIt().enable("strikethrough").render(fetch("markdown/").decode())
    assert ("<s>Plan B</s>" in html, "<script>" in html) == (True, False)
    assert re.findall(rb"[Pp]lan \w", fetch("digest/")) == [b"Plan C"]
    titles = [
        each.text for each in ElementTree.fromstring(fetch("atom/")).findall("{*}entry/{*}title")
    ]
    assert "[Replaced] Plan B" in titles
    assert len(zipfile.ZipFile(io.BytesIO(fetch("adr/?status=in_force"))).namelist()) == 1


def test_as_of_goes_by_the_days_decided(api):
    old = api.decide("Old", timestamp="2025-01-10")
    api.decide("New", timestamp="2025-03-01", supersedes=old)
    for day, held in (("2025-01-09", []), ("2025-02-28", ["Old"]), ("2025-03-01", ["New"])):
        assert [d["what"] for d in api.get("/current.json", as_of=day)["active"]] == held
        assert api.found(as_of=day) == held
    assert api.send("GET", "/current.json?as_of=soon").status_code == 400


@pytest.mark.parametrize(
    "folder", ["dependency-track", "dogma", "emblem", "hhs-opre-ops", "jabref"]
)
def test_each_real_folder_imports_whole_and_once(api, web, command, real_adrs, folder):
    expected = json.loads((real_adrs / "expected.json").read_text())["folders"][folder]
    command("import_ledger", "acme", real_adrs / folder / "adr")
    assert len(standings(api)) == expected["record_count"]
    assert "Added 0" in command("import_ledger", "acme", real_adrs / folder / "adr")
    pages = ["conflicts/existing/", *(f"entries/{n + 1}/" for n in range(expected["record_count"]))]
    assert {web.get(f"/p/acme/{page}").status_code for page in pages} == {200}
