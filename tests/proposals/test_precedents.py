"""Close proposals, and pairs that were dismissed before."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from conflicts.checking import check_fields

URL, LIVE = "/p/acme/propose/", {"HX-Request": "true"}
FREE = "Launch a free plan for small stores"
KEPT = "Keep deleted workspaces for 30 days"
LONGER = "Keep deleted workspaces of trial users for 90 days"


@pytest.fixture
def rejected(api):
    id = api.decide(FREE, type="proposal", timestamp="2026-05-01")
    api.capture("Support <b>cannot</b> carry it", type="note", rejects=id, timestamp="2026-05-03")
    return id


@pytest.mark.parametrize("method", ["ranked", "keyword"])
def test_a_rejected_proposal_is_named_and_does_not_warn(api, rejected, method):
    answer = api.check("Let's launch a free plan for the small stores", method=method)
    [found] = answer["proposals"]
    assert (found["id"], found["what"], found["status"]) == (rejected, FREE, "rejected")
    assert (found["reason"], answer["status"]) == ("Support <b>cannot</b> carry it", "clear")
    assert "Rejected on 3 May 2026, because: “Support" in answer["text"]
    assert api.check("Launch the mobile app in Spain", method=method)["proposals"] == []


def test_the_panel_and_a_capture_name_it(api, web, rejected):
    page = web.post(URL, {"what": FREE}, headers=LIVE).text
    assert "Rejected on 3 May 2026" in page and "&lt;b&gt;cannot" in page
    assert "Nothing flagged" not in page
    captured = api.capture(FREE)
    assert (captured["check"]["proposals"][0]["id"], captured["conflicts"]) == (rejected, [])


def test_only_pages_give_a_proposers_full_name(api, web):
    api.user.first_name = "Zoe Adler"
    api.user.save()
    assert api.capture(FREE, type="proposal")["check"]["proposals"] == []
    answer = api.check(FREE)
    assert f"Already proposed by {api.user.username}" in answer["text"]
    assert "Adler" not in str(answer)
    assert "Already proposed by Zoe Adler" in web.post(URL, {"what": FREE}, headers=LIVE).text


def test_a_proposal_is_not_named_while_or_after_it_is_accepted(api):
    id = api.decide(FREE, type="proposal")
    assert api.capture(FREE, accepts=id)["check"]["proposals"] == []
    assert api.check(FREE)["proposals"] == []


def test_meaning_finds_it_in_other_words(api, models, rejected):
    api.configure(check_method="meaning")
    reworded = "Offer little shops a no-cost tier"
    assert api.check(reworded, method="ranked")["proposals"] == []
    assert api.check("Close the Leeds office")["proposals"] == []
    assert [each["id"] for each in api.capture(reworded)["check"]["proposals"]] == [rejected]


def test_a_project_without_proposals_pays_no_query_for_them(api, project):
    api.decide(KEPT)
    check_fields(project, {"what": FREE})
    with CaptureQueriesContext(connection) as queries:
        check_fields(project, {"what": FREE})
    assert len(queries) == 1  # the ledger's head


@pytest.fixture
def dismissed(api):
    api.decide(KEPT)
    [name] = api.capture(LONGER, type="proposal")["conflicts"]
    verdict = {"outcome": "false_positive", "rationale": "Trials are apart"}
    api.ok("POST", f"/conflicts/{name}/judgments", verdict)
    return name


@pytest.mark.parametrize(
    ("what", "is_quiet"),
    [
        (LONGER, True),
        ("We will keep the deleted workspaces of trial users for 90 days.", True),
        (f"{LONGER} now", True),
        (LONGER.replace("90", "60"), False),
        (LONGER.replace("trial", "paying"), False),
        (LONGER.replace("for", "for only"), False),
        (LONGER.replace("trial ", ""), False),
    ],
)
def test_a_dismissed_pair_comes_back_quietly(api, dismissed, what, is_quiet):
    answer = api.capture(what)
    match = answer["check"]["matches"][0]
    expected = ("related", dismissed, 0) if is_quiet else ("conflict", None, 1)
    assert (match["level"], match["dismissed"], len(answer["conflicts"])) == expected


def test_it_warns_again_once_someone_reports_it(api, web, dismissed):
    page = web.post(URL, {"what": LONGER}, headers=LIVE).text
    assert "Dismissed before" in page and "Trials are apart" in page
    web.post(URL, {"what": LONGER, "missed": 1, "submission": "one", "record": "proposal"})
    assert api.check(LONGER)["status"] == "conflict"


def test_it_warns_again_once_the_verdict_is_corrected(api, dismissed):
    api.ok("POST", f"/conflicts/{dismissed}/judgments", {"outcome": "confirmed"})
    assert api.check(LONGER)["status"] == "conflict"
