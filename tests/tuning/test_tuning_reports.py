"""What suggestions, previews and the backtest say is what they found."""

import pytest

from conflicts.tuning.replay import unwatched
from conflicts.tuning.suggestions import suggestions_result
from tests.tuning.test_tuning import judged

TUNING = "/p/acme/tuning/"


@pytest.fixture
def tuning_page(web, run_jobs):
    def read():
        web.get(TUNING)
        run_jobs()
        return web.get(TUNING).text

    return read


@pytest.mark.usefixtures("history")
def test_two_dismissals_suggest_nothing(api):
    assert suggestions_result(api.project, {}, unwatched)["words"] == []


@pytest.mark.usefixtures("third_dismissal")
def test_a_word_is_counted_at_once_then_tried_and_its_preview_names_its_uses(api, web, tuning_page):
    api.decide("Partners get a sandbox", supersedes=api.decide("The API is in beta"))
    assert "In 3 recent false alarms" in web.get(TUNING).text
    assert "would end 3 and keep the only conflict judged real" in tuning_page()
    page = web.get(TUNING, {"domain": "platform", "add": "API"}).text
    assert "No conflict judged real uses the word" in page
    assert "4 decisions in force use “api”" in page
    uses = page.partition("4 decisions in force")[2].partition("</details>")[0]
    assert ("API is free" in uses, "in beta" in uses) == (True, False)


@pytest.mark.usefixtures("third_dismissal")
def test_where_a_word_would_lose_a_real_conflict_another_remedy_is_named(api, web, tuning_page):
    judged(api, "API stays open", "Close the API", "confirmed", "Platform")
    page = tuning_page()
    assert "would end 3 and lose 1 real conflict" in page
    assert "The method Ranked</a> would end 3 of 3" in page
    preview = web.get(TUNING, {"domain": "Platform", "add": "api"}).text
    assert "Close the API" in preview.partition("1 real conflict would be lost")[2]
    assert "Add stopword anyway" in preview


def test_words_that_only_help_together_are_suggested_together(api, web, tuning_page):
    api.configure(check_method="keyword", window_size=1)
    for old, new in (("Spring", "Welcome"), ("Summer", "Loyalty"), ("Winter", "Referral")):
        judged(api, f"{old} email campaign", f"{new} email campaign", "false_positive", "Ads")
    [found] = suggestions_result(api.project, {}, unwatched)["words"]
    assert (sorted(found["words"]), found["ends"]) == (["campaign", "email"], 3)
    web.post(TUNING, {"domain": "Ads", "add": "email campaign"})
    page = tuning_page()
    assert "would end" not in page and "would no longer raise these 3 false alarms" in page
    removal = {"domain": "Ads", "remove": "email"}
    assert "3 false alarms would come back" in web.get(TUNING, removal).text
    web.post(TUNING, removal)
    assert api.get("/domains")["domains"][0]["stopwords"] == ["campaign"]


@pytest.mark.parametrize("typed", [" , ", "x" * 300, " ".join(f"w{n}" for n in range(21))])
def test_an_unusable_word_is_refused_and_kept_in_its_field(api, web, typed):
    page = web.get(TUNING, {"add": typed}).text
    assert f'value="{typed}" aria-invalid' in page
    assert web.post(TUNING, {"add": typed, "domain": "Ads"}).status_code == 400
    assert api.get("/domains")["count"] == 0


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
