"""An exception: both sides stand, the rule lists it, and its owners hear when it runs out."""

import pytest

from tests.judging.test_choices import PAGE, soup
from tests.judging.test_judging import NEW, OLD, clash, judge
from tests.notifications.test_for_me import day, days_pass, kinds, mate  # noqa: F401


def listed(web, seq=1):
    page = soup(web.get(f"/p/acme/entries/{seq}/", follow=True))
    return [" ".join(row.text.split()) for row in page.select("#exceptions li")]


@pytest.mark.parametrize("where", ["api", "page", "form"])
def test_both_stand_and_each_page_names_the_other(api, web, where):
    api.decide(OLD)
    if where == "form":
        verdict = {"outcome-1": "exception", "rationale-1": "A pilot", "until-1": "2999-06-01"}
        web.post("/p/acme/propose/", {"what": NEW, "record": "decision"} | verdict)
    elif api.decide(NEW) and where == "page":
        verdict = {"outcome": "exception", "rationale": "A pilot", "until": "2999-06-01"}
        assert web.post(PAGE, verdict | {"seen": 0}).status_code == 302
    else:
        judge(api, "document", until="2999-06-01")
    [judgment] = api.get("/conflicts/1")["judgments"]
    assert (judgment["outcome"], judgment["until"]) == ("document", "2999-06-01")
    assert (api.window(), api.get("/gate")["passed"]) == ([OLD, NEW], True)
    assert listed(web)[0].startswith(f"#2 {NEW} Until 1 Jun 2999")
    assert listed(web, 2)[0].startswith(f"This is an exception to #1 {OLD}")
    assert api.get("/entries", type="note")["entries"][0]["until"] == "2999-06-01"


def test_a_wrong_or_missing_day_records_nothing(api, web):
    clash(api)
    for outcome, until in (
        ("document", "2020-01-01"),
        ("document", "June"),
        ("abandon", "2999-01-01"),
    ):
        assert "until" in judge(api, outcome, expect=400, until=until)["detail"]
    page = web.post(PAGE, {"outcome": "exception", "rationale": "A long reason", "seen": 0})
    assert page.status_code == 400 and "needs the day" in page.text and "A long reason" in page.text
    assert api.get("/conflicts/1")["judgments"] == []


@pytest.mark.parametrize("then", ["extend", "keep for good", "end", "retire the rule"])
def test_owners_are_told_once_until_someone_acts(api, web, project, mate, days_pass, then):  # noqa: F811
    rule = mate.decide(OLD)
    api.decide(NEW)
    judge(api, "document", until=day(project, 5))
    days_pass(4)
    assert kinds(api) == kinds(mate) == []
    days_pass(5)
    days_pass(6)
    assert kinds(api) == kinds(mate) == ["exception_ended"]
    assert "Ran out" in listed(web)[0] and "This exception ran out" in web.get(PAGE).text
    {
        "extend": lambda: judge(api, "document", until=day(project, 30)),
        "keep for good": lambda: judge(api, "document"),
        "end": lambda: judge(api, "abandon"),
        "retire the rule": lambda: mate.ok("POST", f"/decisions/{rule}/retire", {"reason": "Over"}),
    }[then]()
    days_pass(7)
    assert kinds(api) == kinds(mate) == []
    assert len(listed(web)) == (then == "extend")
