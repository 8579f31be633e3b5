"""A form that was opened before a colleague's change never undoes it unseen."""

import pytest
from django.utils.html import strip_tags

from tests.fuzz.test_forms import Forms
from tests.judging.test_judging import NEW, OLD, clash, judge
from tests.proposals.test_corrections import correct

PAGE = "/p/acme/conflicts/1/"


def boxes(page):
    """The form's values, as a browser would send them back."""
    values = {field.name: field.value() for field in page.context["form"] if field.value()}
    return values | {"submission": Forms(page.text).forms[-1][1]["submission"][0]}


@pytest.mark.parametrize(("link", "type"), [("accepts", "proposal"), ("supersedes", "decision")])
def test_accepting_or_replacing_shows_a_correction_and_asks_again(api, web, project, link, type):
    id = api.decide("Bill mnothly", type=type, owner=api.user.username, why="Cash")
    url = f"/p/acme/propose/?{link}={id}"
    page = web.get(url)
    assert 'name="seen" value="0"' in page.text
    correct(api, id, what="Bill monthly", owner="Grace", review_on="2999-01-01", why="Theirs")
    again = web.post(url, boxes(page) | {"why": "Mine", "record": "decision"})
    assert (again.status_code, project.entries.count()) == (409, 2)
    for said in ("“Bill monthly”", "“Owner” is now “Grace”", "2999-01-01", "“Theirs”"):
        assert said in again.text
    assert web.post(url, boxes(again) | {"record": "decision"}).status_code == 302
    entry = api.get("/entries/3")
    kept = [entry[name] for name in ("what", "owner", "review_on", "why")]
    assert kept == ["Bill monthly", "Grace", "2999-01-01", "Mine"]
    assert "seen" not in entry


def test_still_holds_keeps_a_colleagues_review_date(api, web, project):
    id, url = api.decide(OLD), "/p/acme/entries/1/review/"
    opened = boxes(web.get(url))
    api.ok("POST", f"/decisions/{id}/reviews", {"review_on": "2999-01-01"})
    again = web.post(url, opened | {"reason": "Fine"})
    assert (again.status_code, project.entries.count()) == (409, 2)
    assert "“Review on” is now “2999-01-01”" in again.text
    assert [web.post(url, boxes(again)).status_code for _ in range(2)] == [302, 302]
    assert (project.entries.count(), api.get("/entries/1")["review_on"]) == (3, "2999-01-01")


@pytest.mark.parametrize("outcome", ["abandon", "false_positive", "reconcile"])
def test_a_verdict_waits_until_a_corrected_side_is_seen(api, web, project, outcome):
    _, new = clash(api)
    sent = {
        "outcome": outcome,
        "rationale": "So",
        "seen": 0,
        "what_0": "Pilots vary",
        "what_1": NEW,
    }
    sent["position"] = web.get(PAGE).context["position"]
    correct(api, new, what=(mended := "The free trial lasts 45 days"))
    again = web.post(PAGE, sent)
    assert again.status_code == 409 and f"now reads “{mended}”" in again.text
    assert not project.conflicts.get().judgments.exists()
    wordings = [what for _, _, what, _ in again.context["wordings"]]
    assert wordings == (["Pilots vary", mended] if outcome == "reconcile" else [])
    sent |= {"position": again.context["position"], "what_1": mended}
    assert web.post(PAGE, sent).status_code == 302


def test_the_inbox_does_not_dismiss_a_side_that_it_never_showed(api, web, project):
    _, new = clash(api)
    position = web.get(inbox := "/p/acme/conflicts/").context["position"]
    correct(api, new, what="The free trial lasts 45 days")
    page = web.post(inbox, {"number": 1, "position": position}, follow=True)
    assert "a side has since changed" in page.text
    assert project.conflicts.get().status == "open"


def test_a_refused_verdict_is_explained_above_the_sides(api, web):
    clash(api)
    judge(api, "confirmed")
    text = strip_tags(web.post(PAGE, {"outcome": "false_positive", "seen": 0}).text)
    assert text.index("Nothing was recorded") < text.index("already judged") < text.index(NEW)


def test_saving_the_word_form_keeps_a_stopword_of_several_words(api, web):
    api.ok("PUT", "/domains/Sales", {"stopwords": ["free tier", "plan"]})
    opened = boxes(web.get(url := "/p/acme/tuning/words/?domain=Sales"))
    sent = {"shown": opened["shown"], "stopwords": "free tier, plan, one two", "save": 1}
    assert web.post(url, sent).status_code == 302
    assert boxes(web.get(url))["stopwords"] == "free tier, one, plan, two"
