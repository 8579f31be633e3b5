"""How an imported record is named, found and shown."""

import pytest

ADR = """# Knead by hand

Status: Accepted

## Context

The [mixer](https://example.com/mixer) is **too loud** at night.

## Considered Options

* Knead by hand
* Buy a quieter machine

## Decision

We knead every loaf ourselves.
"""


@pytest.fixture
def adrs(api, command, tmp_path):
    (tmp_path / "adr").mkdir()
    (tmp_path / "adr/0012-kneading.md").write_text(ADR)
    (tmp_path / "adr/2025-03-04-soup.md").write_text("# Sell soup\n\nStatus: Accepted\n")
    command("import_ledger", "acme", tmp_path / "adr")
    return f"/p/acme/entries/{api.get('/entries', q='knead')['entries'][0]['seq']}/"


def test_an_adr_is_shown_and_found_by_its_number(api, web, adrs):
    for query in ("0012", "ADR-12", "adr 12", "adr-0012"):
        assert api.found(q=query) == ["Knead by hand"]
    listed = web.get("/p/acme/decisions/").text
    assert ">ADR-12<" in listed and ">ADR-12<" in web.get(adrs).text
    assert "ADR-2025" not in listed


def test_an_adrs_page_says_each_thing_once_until_its_reason_is_corrected(api, web, adrs):
    shown = web.get(adrs).text.partition("As stored in the ledger")[0]
    assert [shown.count(said) for said in ("too loud", "every loaf", "quieter")] == [1, 1, 1]
    id = api.get("/entries", q="knead")["entries"][0]["id"]
    api.ok("post", f"/decisions/{id}/corrections", {"why": "The neighbours complained"})
    assert "neighbours complained" in web.get(adrs).text.partition("Full text")[0]


def test_a_reference_to_a_shared_id_is_marked_and_names_each_holder(web, load):
    load(
        {"type": "decision", "id": "K-1", "what": "Rent vans"},
        {"type": "decision", "id": "K-1", "what": "Sell soup"},
        {"type": "decision", "id": "K-2", "what": "Deliver lunch", "rests_on": "K-1"},
        {"type": "decision", "id": "K-3", "what": "Print menus", "rests_on": "K-2"},
    )
    page = web.get("/p/acme/entries/3/").text
    assert all(said in page for said in ("Ambiguous", "Rent vans", "Sell soup"))
    assert "Ambiguous" not in web.get("/p/acme/entries/4/").text
