"""An export holds what its list showed, or says what it leaves out."""

import html
import io
import re
import zipfile

import numpy as np
import pytest

from decisions.exports import selection, tasks
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices
from decisions.search.ranking import Answer

LIST = "/p/acme/decisions/"


@pytest.fixture
def lived_in(api):
    vans = api.decide("Rent vans", timestamp="2025-01-10", tags=["fleet"], owner="Ops")
    api.decide("Vans are dear", type="note", about=vans)
    api.decide("Buy vans", supersedes=vans, timestamp="2025-03-01", domain="Fleet")
    api.decide("Rent vans", reinstates=vans)
    first = api.decide("Wash vans", type="proposal")
    api.decide("Wash vans weekly", type="proposal", supersedes=first)
    api.decide("Insure vans", accepts=api.decide("Insure vans", type="proposal"))
    api.decide("Find a garage for vans", type="task")
    api.decide("Sell soup", confidence="high", review_on="2025-01-01")


def link_in(page, format):
    return html.unescape(re.search(rf'href="([^"]*export/{format}/[^"]*)"', page.text)[1])


def rows_in(data, format):
    if format == "markdown":
        return data.count(b"\n## ")
    if format == "adr":
        return len(zipfile.ZipFile(io.BytesIO(data)).namelist())
    if format == "csv":
        return data.count(b"\r\n") - 1
    return zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").count(b"<row") - 1


@pytest.mark.parametrize("most_in_a_request", [500, 0])
def test_each_entry_of_a_list_is_exported_or_counted(lived_in, web, monkeypatch, most_in_a_request):
    monkeypatch.setattr(tasks, "MOST_IN_A_REQUEST", most_in_a_request)
    queries = ["", "q=what+about+vans?", "q=+", "type=all", "type=note", "type=task"]
    if most_in_a_request:
        queries += ["type=proposal", "status=accepted", "status=superseded", "as_of=2025-02-01"]
        queries += ["domain=Fleet", "tag=fleet", "owner=Ops", "confidence=high", "review=due"]
        queries += ["until=2025-06-01", "q=vans+in+March+2025", "q=%231", "q=vans&type=all"]
    for query in queries:
        if not (page := web.get(f"{LIST}?{query}")).context["records"]:
            assert query == "status=superseded"
            continue
        for format in ("csv", "xlsx", "markdown", "adr"):
            reply = web.get(link_in(page, format).replace("progress=1", ""))
            data, left_out = reply.getvalue(), reply.get("Left-Out", "")
            counted = sum(map(int, re.findall(r"\d+", left_out)))
            assert rows_in(data, format) + counted == len(page.context["records"]), (query, format)
            assert left_out == page.context["left_out"]["adr" if format == "adr" else "csv"]
            assert f"leaves out {left_out}." in page.text or not left_out
            assert format != "markdown" or (b"leaves out" in data) == bool(left_out)


def test_a_search_exports_its_tasks_and_names_its_notes(lived_in, web, api):
    page = web.get(LIST, {"q": "what about vans?"})
    assert "list leaves out 1 note. The MADR folder leaves out 1 task and 1 note." in page.text
    reply = api.send("GET", "/export/csv?question=true&q=what+about+vans")
    assert reply["Left-Out"] == "1 note"
    data = reply.getvalue()
    assert data == web.get(link_in(page, "csv")).getvalue()
    titles = [r.fields["what"] for r in read_files({"a.csv": data}, Choices()).records]
    assert "Find a garage for vans" in titles and titles.count("Rent vans") == 1
    assert "leaves out" not in web.get(LIST).text


@pytest.mark.parametrize("query", ["", "type=all", "as_of=2025-02-01", "type=proposal"])
def test_a_lists_export_imports_again_with_no_change(lived_in, web, command, tmp_path, query):
    data = web.get(link_in(web.get(f"{LIST}?{query}"), "csv")).getvalue()
    (tmp_path / "list.csv").write_bytes(data)
    assert "Added 0" in command("import_ledger", "acme", tmp_path / "list.csv")


def test_a_finished_export_is_not_reused_once_its_search_finds_more(lived_in, web, monkeypatch):
    monkeypatch.setattr(tasks, "MOST_IN_A_REQUEST", 0)
    for seqs in ([3], [3, 4]):  # as when the vectors arrive, with the ledger unchanged
        monkeypatch.setattr(selection, "listed", lambda *_, s=seqs, **__: Answer(np.array(s)))
        data = web.get("/p/acme/export/csv/?q=transport&question=1").getvalue()
        assert rows_in(data, "csv") == len(seqs)
