import pytest

from tests.tuning.test_tuning import judged

TUNING = "/p/acme/tuning/"


@pytest.fixture
def noisy(api):
    judged(api, "Loans last 14 days", "Loans last 30 days", "false_positive", "Library")
    [row] = api.project.conflicts.values()
    for number in range(2, 11):
        api.project.conflicts.create(**row | {"id": None, "number": number})


def test_needs_tuning_on_pages_follows_the_rate_since_the_last_change(api, web, noisy):
    def pages_say_so():
        return ["needs tuning" in web.get(page).text.lower() for page in (TUNING, "/p/acme/")]

    api.configure(name="Renamed", timezone="Europe/Berlin", window_size=20)
    assert pages_say_so() == [True, True]
    assert api.get("/metrics")["since_last_change"]["changed_at"] is None
    api.decide("Fines are 2 euros")
    [earlier] = api.capture("Fines are 3 euros")["conflicts"]
    api.configure(sensitivity="low")
    api.ok("POST", f"/conflicts/{earlier}/judgments", {"outcome": "false_positive"})
    judged(api, "Backups are kept 7 days", "Backups are kept 30 days", "confirmed", "Platform")
    assert pages_say_so() == [False, False]
    metrics = api.get("/metrics")
    since = metrics["since_last_change"]
    assert (metrics["judged"], metrics["needs_tuning"]) == (12, True)
    assert (since["judged"], since["false_positive_rate"], since["needs_tuning"]) == (1, 0, False)


def test_a_change_to_one_domain_does_not_restart_anothers_rate(api, noisy):
    api.ok("PUT", "/domains/Platform", {"stopwords": ["api"]})
    assert api.get("/metrics", domain="library")["since_last_change"]["judged"] == 10
    api.ok("PUT", "/domains/LIBRARY", {"sensitivity": "low"})
    assert api.get("/metrics", domain="library")["since_last_change"]["judged"] == 0


def test_few_verdicts_get_a_sentence_and_no_chart(api, web, noisy):
    page = web.get(TUNING).text
    assert "So far 10 warnings have been judged" in page
    assert 'class="chart"' not in page
    [row] = api.project.conflicts.filter(number=1).values()
    for number in range(11, 31):
        api.project.conflicts.create(**row | {"id": None, "number": number})
    assert 'class="chart"' in web.get(TUNING).text


def test_a_domain_in_use_is_listed_once_whatever_its_case(api, web):
    judged(api, "Loans last 14 days", "Loans last 30 days", "confirmed", "Économie")
    judged(api, "Fines are 2 euros", "Fines are 3 euros", "false_positive", "éCONOMIE")
    api.decide("Paint the hall", domain="Building")
    [rate] = api.get("/metrics")["domains"]
    assert (rate["domain"], rate["judged"]) == ("Économie", 2)
    assert [each["name"] for each in api.get("/domains")["domains"]] == ["Building", "Économie"]
    for page in (TUNING, "/p/acme/conflicts/"):
        [menu] = (each for each in web.get(page).context["menus"] if each["name"] == "domain")
        assert [name for name, _ in menu["options"]] == ["Building", "Économie"]
    assert api.get("/conflicts", domain="économie")["count"] == 2
    api.ok("PUT", "/domains/ÉCONOMIE", {})
    assert api.get("/conflicts", domain="économie")["count"] == 2
    assert [rate["domain"] for rate in api.get("/metrics")["domains"]] == ["ÉCONOMIE"]
