import pytest
from bs4 import BeautifulSoup

from decisions.models import LanguageModelSettings
from tests.support.chat_stand_in import FAILURES

TUNING, BACKTEST = "/p/acme/tuning/", "/p/acme/tuning/backtest/"
FINDING = {
    "decision": 1,
    "decision_quote": "US + Canada only",
    "proposal_quote": "UK brands",
    "reason": "The UK is neither.",
    "kind": "contradiction",
    "confidence": "likely",
}


def finds_the_uk(request):
    return {"findings": [FINDING] * ("UK brands" in request.question)}


@pytest.fixture
def model(api, language_model):
    first = api.ok("POST", "/capture", {"what": "US + Canada only"})["entry"]["id"]
    api.ok("POST", "/capture", {"what": "Invoices go out monthly"})
    api.ok("POST", "/capture", {"what": "Open up to UK brands", "supersedes": [first]})
    api.configure(check_method="language_model")
    language_model.reply = finds_the_uk
    return language_model


@pytest.fixture
def settled(web, run_jobs):
    """The page, once the job that it starts has ended."""

    def get(url):
        web.get(url)
        run_jobs()
        return BeautifulSoup(web.get(url).text, "lxml")

    return get


def test_a_backtest_shows_its_cost_and_spends_only_when_approved(model, web, settled):
    for url in (TUNING, f"{TUNING}sensitivity/", "/p/acme/conflicts/existing/"):
        settled(url)
    page = settled(BACKTEST)
    assert "2 calls" in page.select_one("#cost").text
    assert "Replacements caught" not in page.text
    assert model.requests == []
    url, _ = (web.post(page.select_one("#cost")["action"]).url for _ in range(2))
    for address in (url, BACKTEST, f"{BACKTEST}?sensitivity=high"):
        page = settled(address)
        assert (page.select_one(".figures b").text, page.select("#cost")) == ("1 of 1", [])
    assert len(model.requests) == 2


def test_a_failed_replay_keeps_its_replies_and_prices_the_rest(model, web, settled):
    model.reply = lambda r: FAILURES["prose"] if "UK" in r.question else finds_the_uk(r)
    url = web.post(settled(BACKTEST).select_one("#cost")["action"]).url
    assert "has not read 1 of these checks" in settled(url).text
    sent, model.reply = len(model.requests), finds_the_uk
    cost = settled(f"{url}&again=1").select_one("#cost")
    assert len(model.requests) == sent
    assert "1 of 1" in settled(web.post(cost["action"]).url).text
    assert len(model.requests) == sent + 1


def test_a_preview_over_the_api_keeps_to_max_calls(model, api):
    def preview(**body):
        return api.ok("POST", "/tuning/preview", {"check_method": "ranked", **body})

    assert (preview()["cost"]["calls"], len(model.requests)) == (2, 0)
    assert (preview(max_calls=1)["cost"]["calls"], len(model.requests)) == (1, 1)
    assert "cost" not in preview(max_calls=5)
    assert ("cost" in preview(), len(model.requests)) == (False, 2)


def test_a_project_that_has_not_chosen_it_sends_nothing(model, api, settled):
    api.configure(check_method="ranked")
    body = {"check_method": "language_model", "max_calls": 100}
    assert "Nothing is sent" in api.ok("POST", "/tuning/preview", body)["notice"]
    assert "Nothing is sent" in settled(f"{BACKTEST}?check_method=language_model").text
    assert model.requests == []


def test_its_warnings_have_a_rate_and_are_replayed(model, api, project, settled):
    api.ok("POST", "/capture", {"what": "Sell in the US + Canada only"})
    model.reply = lambda request: {"findings": [FINDING | {"decision": 3}]}
    api.ok("POST", "/capture", {"what": "Court UK brands at fairs"})
    name = project.conflicts.get(basis="language_model").name
    api.ok("POST", f"/conflicts/{name}/judgments", {"outcome": "false_positive"})
    assert api.ok("GET", "/metrics?method=language_model")["false_positive_rate"] == 1
    assert "reads no stopwords" in settled(TUNING).text
    preview = api.ok("POST", "/tuning/preview", {"sensitivity": "low"})
    assert preview["removed"] == [name]


def test_no_calls_are_offered_beyond_those_left_today(model, settled):
    LanguageModelSettings.objects.update(daily_calls=0)
    cost = settled(BACKTEST).select_one("#cost")
    assert "Come back tomorrow" in cost.text and not cost.button
