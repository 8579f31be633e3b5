"""Reads that span several batches give what one batch would, and hard texts still show."""

import gc
import io
import json
import weakref
import zipfile

import pytest
from django.db import connection

from conflicts.engine_inputs import load_texts
from decisions.exports.files import export
from decisions.exports.selection import Selection
from decisions.ledger import derive, derived_values, lookup
from decisions.ledger.integrity import verify
from decisions.ledger.lookup import each_at
from decisions.search.filters import Filters
from decisions.web import markdown
from decisions.web.markdown import Prose

API = "/api/v1/projects/acme"


@pytest.fixture
def ledger(load):
    lines = [
        {"type": "decision", "id": f"D-{n}", "what": f"Rule {n} é", "body": "word " * 40 * n}
        for n in range(1, 25)
    ]
    load(*lines, {"type": "decision", "id": "D-25", "what": "Last", "supersedes": "D-1"})


def test_a_batch_ends_at_its_bytes_and_a_huge_entry_goes_alone():
    half, huge = lookup.BATCH_BYTES // 2, lookup.BATCH_BYTES * 2
    sized = [(1, huge), (2, half), (3, half), (4, 1), (5, huge)]
    assert list(lookup.batch_by_size(sized)) == [[1], [2, 3], [4], [5]]


@pytest.mark.parametrize(
    "path", ["entries?limit=1000", "decisions", "current.json", "current.json?as_of=2999-01-01"]
)
def test_a_streamed_list_is_the_same_json(ledger, project, web, monkeypatch, path):
    whole = web.get(f"{API}/{path}").json()
    monkeypatch.setattr(lookup, "BATCH_BYTES", 2000)
    derive.drop_indexes(project)
    reply = web.get(f"{API}/{path}")
    assert json.loads(reply.getvalue()) == whole
    assert reply.streaming or not whole.get("active", True)


def test_a_streamed_window_has_an_etag_that_follows_it(ledger, api, web, monkeypatch):
    monkeypatch.setattr(lookup, "BATCH_BYTES", 2000)
    seen = {"If-None-Match": web.get(f"{API}/current.json")["ETag"]}
    assert web.get(f"{API}/current.json", headers=seen).status_code == 304
    api.decide("Another")
    assert web.get(f"{API}/current.json", headers=seen).status_code == 200


def test_small_batches_change_no_result(ledger, project, monkeypatch):
    def results():
        formats = ("jsonl", "csv", "markdown", "digest", "atom", "adr")
        files = {name: b"".join(export(project, name, Filters())) for name in formats}
        with zipfile.ZipFile(io.BytesIO(files.pop("adr"))) as folder:
            files |= {name: folder.read(name) for name in folder.namelist()}
        return files, verify(project), load_texts(project, [*range(25, 0, -1)] * 3)

    before = results()
    monkeypatch.setattr(lookup, "BATCH_BYTES", 100)
    monkeypatch.setattr(lookup, "BATCH_ROWS", 10)
    assert derive.rebuild(project) == 25
    assert results() == before


def test_an_entry_that_has_been_read_is_freed_without_the_collector(ledger, project):
    gc.disable()
    try:
        read = [weakref.ref(record.entry) for record in each_at(project, [1, 2])]
        derived = weakref.ref(derived_values.record_of(project, project.entries.get(seq=1)))
        assert [each() for each in (*read, derived)] == [None] * 3
    finally:
        gc.enable()


def test_both_passes_of_an_export_agree_whatever_is_written_between(ledger, project, api):
    selection = Selection(project, Filters())
    first = list(selection)
    api.decide("Newer", supersedes="D-2")
    assert list(selection) == first


def test_a_half_read_reply_holds_no_transaction(ledger, api, web, monkeypatch):
    monkeypatch.setattr(lookup, "BATCH_BYTES", 2000)
    around_the_test = list(connection.atomic_blocks)
    pieces = iter(web.get(f"{API}/ledger.jsonl").streaming_content)
    first = next(pieces)
    assert connection.atomic_blocks == around_the_test
    api.decide("Written meanwhile")
    assert first.count(b"\n") < len((first + b"".join(pieces)).splitlines()) == 25


@pytest.mark.parametrize("unit", ["[", "*a_", "> ", "|", "a\r", "<b>"])
def test_a_body_with_too_many_marks_shows_as_written(api, web, unit):
    api.decide("Odd", why="Still **bold**", body=f"Start{unit * (400_000 // len(unit))}End")
    page = web.get("/p/acme/entries/1/").text
    shown = page.split('<pre class="as-written">')[1].split("</pre>")[0]
    assert (shown[:5], shown[-3:], "<b>" in shown) == ("Start", "End", False)
    assert "<strong>bold</strong>" in page


def test_a_text_that_outlasts_the_page_shows_as_written(project, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_SECONDS", -1)
    assert '<pre class="as-written">*One*</pre>' in Prose(project, []).render("*One*")


def test_references_to_one_long_address_do_not_fill_the_page(project):
    text = f"[a]: http://example.org/{'x' * 50_000}\n\n{'[a] ' * 2000}"
    assert len(Prose(project, [text]).render(text)) < 2**21


def test_a_document_of_very_many_lines_shows_all_its_words_in_few_rows(api, web):
    text = "First" + "\n" * 1_000_000 + "Middle\n" + "word\n" * 100_000 + "Last"
    assert api.send("PUT", "/documents/long.md", {"text": text}).status_code == 201
    page = web.get("/p/acme/documents/long.md").text
    source = page[page.index('<div id="L1"') : page.index("</main>")]
    assert source.count('<div id="L') < 6000
    assert (source.count("word"), "Middle" in source, "Last" in source) == (100_000, True, True)


def test_a_quoted_line_far_down_keeps_its_own_row(api, web):
    text = "Trials last 14 days.\n" + "word\n" * 7000 + "Trials last 30 days.\n" + "word\n" * 9
    api.ok("PUT", "/documents/long.md", {"text": text})
    evidence = [{"quote": f"Trials last {n} days.", "source": "long.md"} for n in (14, 30)]
    api.ok("POST", "/conflicts", {"kind": "rival", "question": "Which?", "evidence": evidence})
    assert 'id="L7002"' in web.get("/p/acme/documents/long.md").text
    page = web.get("/p/acme/documents/long.md?view=lines").text
    row = page.split('<div id="L7002" class="disputed">')[1]
    assert "<span>Trials last 30 days.</span>" in row.split("</div>")[0]
