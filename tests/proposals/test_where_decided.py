import re

import pytest

from tests.proposals.test_carried_fields import OLD, URL, Controls, newest, send
from tests.support.factories import ProjectFactory

ROW, THREAD = (
    "Where it was decided",
    "https://acme.slack.com/archives/C01/p17?thread_ts=1.2&cid=C01",
)


def shown(web, seq):
    page = web.get(f"/p/acme/entries/{seq}/").text
    [row] = re.findall(rf"<dt>{ROW}</dt><dd>(.*?)</dd>", page) or [""]
    return row


def test_the_form_records_it_and_the_page_links_to_it(api, web):
    send(web, "", what=OLD, where_decided=THREAD)
    assert api.get("/entries/1")["context"] == {ROW: THREAD}
    assert f'href="{THREAD.replace("&", "&amp;")}"' in shown(web, 1)


@pytest.mark.parametrize(
    "typed",
    ["javascript:alert(1)", "Tuesday's <b>meeting</b>", "https:///x", "http://[", "ftp://a.b"],
)
def test_anything_but_a_web_address_stays_text(web, typed):
    send(web, "", what=OLD, where_decided=typed)
    assert shown(web, 1)
    assert "<" not in shown(web, 1)


def test_a_link_reads_as_the_host_that_it_leads_to(api, web):
    api.decide(OLD, context={ROW: "Notes (https://slack.com@wiki.example/a)."})
    assert re.sub("<.*?>", "", shown(web, 1)) == "Notes (wiki.example/a)."


def test_a_field_of_the_same_name_stays_the_teams_own(api, web):
    id = api.decide(OLD, type="proposal", where_decided={"room": 4}, link=THREAD)
    assert shown(web, 1) == ""
    send(web, f"?accepts={id}", where_decided=THREAD)
    api.ok("POST", f"/decisions/{newest(api)['id']}/corrections", {"where_decided": "Room 5"})
    entry = newest(api)
    assert (entry["where_decided"], entry["context"]) == ({"room": 4}, {ROW: "Room 5"})


@pytest.mark.parametrize(
    ("link", "typed", "context"),
    [
        ("accepts", {}, {"team": "Growth", ROW: THREAD}),
        ("accepts", {"where_decided": "Room 5"}, {"team": "Growth", ROW: "Room 5"}),
        ("accepts", {"where_decided": ""}, {"team": "Growth"}),
        ("accepts", {"dropped": "context"}, {ROW: THREAD}),
        ("accepts", {"dropped": "context", "where_decided": ""}, None),
        ("supersedes", {}, {"team": "Growth"}),
    ],
)
def test_accepting_keeps_it_and_replacing_does_not(api, web, link, typed, context):
    type = "proposal" if link == "accepts" else "decision"
    id = api.decide(OLD, type=type, context={"team": "Growth", ROW: THREAD})
    assert send(web, f"?{link}={id}", **typed).status_code == 302
    assert newest(api).get("context") == context


def test_a_correction_adds_changes_and_removes_it(api, web, command):
    api.decide(OLD, context="Agreed in passing")
    url = "/p/acme/entries/1/correct/"
    for where in (THREAD, "Room 5", ""):
        form = Controls(web.get(url).text).values
        assert web.post(url, form | {"where_decided": where, "record": "1"}).status_code == 302
        assert newest(api)["context"] == (
            {"Context": "Agreed in passing", ROW: where} if where else "Agreed in passing"
        )
    assert f"{ROW}: <del>Room 5</del> removed" in web.get("/p/acme/entries/1/").text
    command("verify_ledger", "acme")


def test_accepting_shows_a_link_that_a_colleague_added_meanwhile(api, web):
    id = api.decide(OLD, type="proposal")
    form = Controls(web.get(URL, {"accepts": id}).text).values | {"record": "decision"}
    api.ok("POST", f"/decisions/{id}/corrections", {"where_decided": THREAD})
    again = web.post(f"{URL}?accepts={id}", form)
    assert (again.status_code, Controls(again.text).values["where_decided"]) == (409, THREAD)


@pytest.mark.parametrize(
    ("format", "suffix"), [("jsonl",) * 2, ("csv",) * 2, ("xlsx",) * 2, ("adr", "zip")]
)
def test_it_survives_export_and_import(api, command, tmp_path, format, suffix):
    api.ok("POST", f"/decisions/{api.decide(OLD)}/corrections", {"where_decided": THREAD})
    file, other = tmp_path / f"out.{suffix}", ProjectFactory(slug="other")
    command("export_ledger", "acme", "--format", format, "--out", file)
    for slug in ("other", "acme"):
        command("import_ledger", slug, file)
    assert other.records.get(type="decision").fields["context"] == {ROW: THREAD}
    assert api.project.entries.count() == 2
