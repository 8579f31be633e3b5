"""The pages for correcting a decision and for saying that it still holds."""

from datetime import timedelta

import pytest
from django.urls import reverse


@pytest.fixture
def url(project):
    return lambda name, *args: reverse(name, args=[project.slug, *args])


@pytest.fixture
def opened(web, url):
    """The form's values, as a browser would send them back."""

    def open(seq=1):
        form = web.get(url("correct", seq)).context["form"]
        values = {field.name: field.value() for field in form if field.value() is not None}
        return values | {"record": "correction"}

    return open


def test_the_page_shows_what_changed_and_who_changed_it(api, web, url, opened, project, owner):
    api.decide("Bill mnothly", tags=["a, b"], timestamp="2024-03-01T10:00:00Z")
    sent = opened() | {"what": "Bill <b>monthly", "reason": "A slip"}
    assert [
        web.post(url("correct", 1), sent | {"submission": "once"}).status_code for _ in range(2)
    ] == [302, 302]
    assert project.entries.count() == 2
    assert api.get("/entries/2")["changes"] == {"what": "Bill <b>monthly"}
    for seq in (1, 2):
        page = web.get(url("entry", seq)).text
        for shown in ("<mark>mnothly</mark>", "&lt;b&gt;monthly", "A slip", f"by {owner.username}"):
            assert shown in page
    assert "Corrected #1" in web.get(url("decisions"), {"type": "all"}).text


def test_a_form_that_changes_nothing_or_is_wrong_records_nothing(api, web, url, opened, project):
    api.decide("Bill monthly", why="One\nTwo")
    reply = web.post(url("correct", 1), opened() | {"why": "One\r\nTwo"})
    assert reply.status_code == 400 and "changes nothing" in reply.text
    reply = web.post(url("correct", 1), opened() | {"timestamp": "2999-01-01", "owner": "Ada"})
    assert "“Decided on” is in the future" in reply.context["form"].errors["timestamp"][0]
    assert 'value="Ada"' in reply.text
    assert project.entries.count() == 1


def test_a_stale_form_keeps_a_colleagues_correction(api, web, url, opened):
    id = api.decide("Bill mnothly", owner="Ada")
    stale = opened()
    api.ok("POST", f"/decisions/{id}/corrections", {"what": "Bill monthly", "owner": "Grace"})
    assert web.post(url("correct", 1), stale | {"domain": "Billing"}).status_code == 302
    refused = web.post(url("correct", 1), stale | {"owner": "Alan"})
    assert refused.status_code == 409 and "is now “Grace”" in refused.text
    assert api.get(f"/decisions/{id}")["owner"] == "Grace"
    assert web.post(url("correct", 1), refused.context["form"].data.dict()).status_code == 302
    now = api.get(f"/decisions/{id}")
    assert (now["what"], now["domain"], now["owner"]) == ("Bill monthly", "Billing", "Alan")


def test_the_form_checks_the_mended_text(api, web, url, opened):
    api.decide("The free trial lasts 14 days")
    api.decide("Use blue buttons")
    for seq, said in ((1, "Nothing flagged"), (2, "1 possible conflict")):
        typed = opened(seq) | {"what": "The free trial lasts 30 days"}
        assert said in web.post(url("correct", seq), typed, headers={"HX-Request": "true"}).text


def test_an_odd_import_is_mended_alone_among_its_namesakes(api, load, web, url, opened):
    odd = {"type": "decision", "id": "A", "confidence": "certain", "timestamp": "long ago"}
    load(odd | {"what": "First"}, odd | {"what": "Second " * 400})
    assert web.post(url("correct", 2), opened(2) | {"owner": "Ada"}).status_code == 302
    assert [api.get(f"/entries/{seq}").get("owner") for seq in (1, 2)] == [None, "Ada"]
    assert ">Corrected<" not in web.get(url("entry", 1)).text


def test_a_due_review_is_flagged_until_it_is_done(api, web, url, project):
    today = project.today()
    api.decide("Bill monthly", review_on=str(today))
    assert "has been due since" in web.get(url("entry", 1)).text
    assert "Bill monthly" in web.get(url("decisions"), {"review": "due"}).text
    assert "has passed" in web.post(url("review", 1), {"review_on": "2020-01-01"}).text
    sent = {"review_on": today + timedelta(3), "reason": "Churn is flat", "submission": "once"}
    assert [web.post(url("review", 1), sent).status_code for _ in range(2)] == [302, 302]
    assert project.entries.count() == 2
    page = web.get(url("entry", 1)).text
    assert "is due soon" in page and "Churn is flat" in page
    assert "Bill monthly" not in web.get(url("decisions"), {"review": "due"}).text
    assert "Bill monthly" in web.get(url("decisions"), {"review": "soon"}).text
    assert "Review soon" in web.get(url("decisions")).text
