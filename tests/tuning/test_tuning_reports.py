"""What suggestions, previews and the backtest say is what they found."""

import pytest

from conflicts.tuning.replay import unwatched
from conflicts.tuning.results import suggestions_result
from tests.tuning.test_tuning import judged


@pytest.fixture
def tuning_page(web, run_jobs):
    def read():
        web.get("/p/acme/tuning/")
        run_jobs()
        return web.get("/p/acme/tuning/").text

    return read


@pytest.mark.usefixtures("history")
def test_two_dismissals_suggest_nothing(api):
    assert suggestions_result(api.project, {"domain": ""}, unwatched)["suggestions"] == []


@pytest.mark.usefixtures("third_dismissal")
def test_a_suggestion_says_what_was_tried_and_what_leans_on_the_word(api, tuning_page):
    api.decide("Partners get a sandbox", supersedes=api.decide("The API is in beta"))
    page = tuning_page()
    assert "Stop “api” in Platform" in page
    assert "Tried on 4 judged warnings" in page
    assert "None that was judged real uses the word" in page
    assert "4 decisions in force lean on this word" in page
    assert ("API is free" in page, "in beta" in page) == (True, False)


@pytest.mark.usefixtures("third_dismissal")
def test_a_word_that_would_hide_a_real_conflict_is_listed_as_tried(api, tuning_page):
    real = judged(api, "API stays open", "Close the API", "confirmed", "Platform")
    page = tuning_page()
    assert "Stop “api”" not in page
    assert real in page.partition("Also tried")[2]


def test_a_preview_shows_the_warnings_that_would_appear_and_go(api, web):
    earlier = api.decide("Invoices are final")
    newer = api.decide("Export invoices as PDF")
    api.decide("Loans last 30 days", supersedes=api.decide("Loans last 14 days"))
    recent = api.ok("POST", "/tuning/preview", {"check_method": "keyword"})["recent"]
    assert (recent["replayed"], recent["warned_before"], recent["warned_after"]) == (4, 0, 1)
    [added] = recent["added"]
    assert (added["proposal"]["id"], added["earlier"]["id"]) == (newer, earlier)

    form = web.get("/p/acme/settings/").context["form"]
    typed = {field.name: field.value() for field in form} | {"check_method": "keyword"}
    page = web.post("/p/acme/settings/", typed | {"preview": 1}).text
    assert "Export invoices as PDF" in page.partition("1 warning would appear")[2]

    api.configure(check_method="keyword")
    answer = api.ok("POST", "/tuning/preview", {"add": ["invoices"]})
    assert (answer["removed"], answer["recent"]["removed"]) == ([], [added])


@pytest.mark.parametrize("method", ["ranked", "keyword"])
def test_the_backtest_leaves_rewordings_out(api, web, method):
    api.decide("Loans last 14 days")
    newer = api.capture("Loans last 30 days")
    rewordings = [{"id": newer["entry"]["id"], "what": "Teachers may keep atlases all term"}]
    verdict = {"outcome": "reconcile", "rationale": "Only teachers", "rewordings": rewordings}
    api.ok("POST", f"/conflicts/{newer['conflicts'][0]}/judgments", verdict)
    api.decide("Holds expire after two days", supersedes=api.decide("Holds expire after 48 hours"))
    [name] = api.capture("Loans last 21 days", type="proposal")["conflicts"]
    api.ok("POST", f"/conflicts/{name}/judgments", {"outcome": "withdraw", "rationale": "Longer"})
    result = web.get("/p/acme/tuning/backtest/", {"check_method": method}).context["result"]
    assert (result["rewordings"], result["replacements"]) == (2, 1)
    [(counted, _)] = result["caught"] + result["missed"]
    assert counted["what"] == "Loans last 21 days"
