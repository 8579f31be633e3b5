import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext


def test_markdown_renders_with_ids_as_links_and_nothing_live(api, web):
    first = api.decide("First")
    why = (
        f"**Bold**,\nsee {first} and X-9. ![x](https://example.org/x.png) [go](javascript:alert(1))"
    )
    api.decide("Second", why=why)
    html = web.get("/p/acme/entries/2/").context["why"]
    assert "<strong>Bold</strong>,<br />" in html
    assert '<a href="/p/acme/entries/1/">#1</a> and X-9' in html
    assert "<img" not in html
    assert 'href="javascript' not in html


def test_markup_in_any_field_stays_text(api, web):
    mark = '"><script>alert(1)</script>'
    fields = dict.fromkeys(["why", "body", "owner", "domain", "source", "tags", "context"], mark)
    api.decide(f"Trial {mark}", **fields)
    pages = [web.get(f"/p/acme/{path}") for path in ("", "decisions/", "entries/1/", "propose/")]
    for page in [*pages, web.post("/p/acme/propose/", {"what": f"Trial {mark}"})]:
        assert "alert(1)" in page.text
        assert "<script>alert" not in page.text


def test_the_overview_shows_what_needs_attention(api, web, member):
    api.decide("Waiting idea", type="proposal")
    api.decide("Overdue", review_on="2020-01-01")
    api.decide("Not yet", review_on="2999-01-01")
    assert ["Overdue" in item.text for item in web.get("/p/acme/").context["mine"]] == [True]
    web.force_login(member(api.project, "viewer"))
    shown = web.get("/p/acme/").context
    assert [record.title for record in (*shown["waiting"], *shown["due"])] == [
        "Waiting idea",
        "Overdue",
    ]
    assert shown["months"][-1].decisions == 2


@pytest.mark.parametrize(
    ("type", "action", "status"),
    [
        ("decision", "note", "in_force"),
        ("decision", "retire", "retired"),
        ("proposal", "reject", "rejected"),
    ],
)
def test_a_remark_sent_twice_is_recorded_once(api, web, type, action, status):
    api.decide("Bill monthly", type=type)
    for _ in range(2):
        page = web.post(
            f"/p/acme/entries/1/{action}/", {"what": "My reason", "submission": "s"}, follow=True
        )
    assert "My reason" in page.text
    assert (api.get("/entries/1")["status"], api.get("/entries")["count"]) == (status, 2)


@pytest.mark.parametrize("path", ["", "decisions/", "decisions/?q=item", "entries/1/"])
def test_queries_do_not_grow_with_the_ledger(api, web, path):
    def queries():
        web.get(f"/p/acme/{path}")
        with CaptureQueriesContext(connection) as captured:
            assert web.get(f"/p/acme/{path}").status_code == 200
        return len(captured)

    def grow(count):
        for n in range(count):
            api.decide(f"Item {n}", amends=first, tags=["x"], review_on="2020-01-01")
            api.decide(f"Item {n}", type="proposal")
            api.decide(f"Note {n}", type="note", about=first)

    first = api.decide("First item")
    grow(2)
    few = queries()
    grow(8)
    assert queries() == few <= 23


def test_the_list_serves_a_fragment_only_to_htmx(api, web):
    fragment = web.get("/p/acme/decisions/", headers={"HX-Request": "true"})
    assert "<html" not in fragment.text
    assert "HX-Request" in fragment["Vary"]
    assert "<html" in web.get("/p/acme/decisions/?since=soon&page=99").text


def test_lists_and_notifications_show_numbers_for_long_ids(api, web):
    first = api.decide("First")
    api.decide(
        "Second", why=f"Follows {first}, not https://example.org/{first} or IRP-2001-01-01-001"
    )
    api.ok("POST", f"/decisions/{first}/corrections", {"what": "The first"})
    listed = web.get("/p/acme/decisions/").text
    assert f"Follows #1, not https://example.org/{first} or IRP-2001-01-01-001" in listed
    assert "Corrected #1<" in web.get("/p/acme/decisions/?type=correction").text
    api.project.notifications.create(user=api.user, kind="mentioned", text=f"See #1 ({first}).")
    for page in ("/for-me/", "/p/acme/"):
        assert "See #1.<" in web.get(page).text


def test_a_proposal_that_its_author_rejected_is_shown_as_withdrawn(api, web, admin_client):
    api.decide("Rent vans", type="proposal")
    api.decide("Paint the hall", type="proposal")
    web.post("/p/acme/entries/1/reject/", {"what": "No need"})
    admin_client.post("/p/acme/entries/2/reject/", {"what": "Too dear"})
    badges = re.compile(r'badge rejected">(\w+)')
    listed = web.get("/p/acme/decisions/?status=rejected").text
    assert badges.findall(listed) == ["Rejected", "Withdrawn"]
    assert badges.findall(web.get("/p/acme/entries/1/").text) == ["Withdrawn"]
