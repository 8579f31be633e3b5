import pytest

from tests.tuning.test_tuning import judged

TUNING, TREND = "/p/acme/tuning/", "/p/acme/tuning/trend/"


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
    assert api.get("/metrics")["since_last_change"]["judged"] == 10
    api.ok("PUT", "/domains/LIBRARY", {"sensitivity": "low"})
    assert api.get("/metrics", domain="library")["since_last_change"]["judged"] == 0


def test_a_rate_belongs_to_its_settings_through_apply_revert_and_apply_again(api, web, noisy):
    def after(**posted):
        page = web.post(TUNING, posted, follow=True)
        [row], overall = page.context["rows"], api.get("/metrics")["since_last_change"]
        assert row.rate.judged == page.context["rate"].judged == overall["judged"]
        return (row.rate.false_positives, row.rate.judged), str(*page.context["messages"])

    def latest_change():
        return api.project.settings_versions.latest("pk").pk

    assert after(domain="Library", add="loans")[0] == (0, 0)
    judged(api, "Fines are 2 euros", "Fines are 3 euros", "confirmed", "Library")
    counts, message = after(revert=latest_change())
    assert counts == (10, 10)
    assert api.project.settings_versions.latest("pk").summary.startswith("Reverted a change of")
    assert "Library had a false-positive rate of 100% (10 of 10)" in message
    assert after(domain="library", add="Loans")[0] == (0, 1)
    history = web.get(f"{TUNING}history/").context["changes"]
    assert [[rate.judged for rate in each.rates] for each in history] == [[10, 1], [1, 10], [10, 1]]
    assert after(domain="Library", remove="loans")[0] == (10, 10)


def test_the_last_known_rate_stays_until_new_settings_have_their_own(api, web, noisy):
    for word in ("zzzz", "yyyy"):
        page = web.post(TUNING, {"add": word}, follow=True)
        assert "100%</strong> of warnings were false alarms before the change" in page.text
        assert "10 of 10 before" in page.text
    judged(api, "Fines are 2 euros", "Fines are 3 euros", "confirmed", "Library")
    assert "Since that change: 0 of 1" in web.get(TUNING).text
    [row] = api.project.conflicts.filter(number=11).values()
    for number in range(12, 21):
        api.project.conflicts.create(**row | {"id": None, "number": number})
    assert "0%</strong> of warnings are false alarms" in web.get(TUNING).text


def test_the_overall_rate_names_a_tuned_domain_that_it_leaves_out(api, web, noisy):
    api.ok("PUT", "/domains/Fleet", {})
    row = api.project.conflicts.values().first()
    for number in range(11, 21):
        fresh = {"id": None, "number": number, "domain": "Fleet"}
        api.project.conflicts.create(**row | fresh | ({"verdict": "real"} if number > 13 else {}))
    assert "not counting" not in web.get(TUNING).text
    page = web.post(TUNING, {"domain": "Library", "add": "loans last days"}, follow=True)
    assert "30%</strong> of warnings are false alarms, not counting Library" in page.text
    assert [row.name for row in page.context["rows"]] == ["Fleet", "Library"]


def test_a_preview_claims_only_what_the_verdicts_show(api, web, history):
    def preview(**query):
        return web.get(TUNING, query).text

    few = preview(add="api", domain="Platform")
    assert "<h3>The only conflict judged real would stay" in few
    api.project.conflicts.filter(verdict="real").update(verdict="")
    assert "cannot tell what would be lost" in preview(add="api", domain="Platform")
    known = preview(add="The", domain="Platform")
    assert "“the” is already a stopword in Platform" in known and "Add stopword" not in known


def test_domains_come_worst_first_and_a_rate_on_few_verdicts_is_not_ranked(api, web, noisy):
    assert [row.name for row in web.get(TUNING).context["rows"]] == ["Library"]
    api.project.conflicts.filter(number__gt=7).update(verdict="real")
    judged(api, "Fines are 2 euros", "Fines are 3 euros", "false_positive", "Fees")
    page = web.get(TUNING)
    assert [row.name for row in page.context["rows"]] == ["Library", "Fees"]
    assert "1 of 1, too few to tell" in page.text


def test_few_verdicts_get_a_sentence_and_no_chart(api, web, noisy):
    page = web.get(TREND).text
    assert "So far 10 warnings have been judged" in page
    assert 'class="chart"' not in page
    [row] = api.project.conflicts.filter(number=1).values()
    for number in range(11, 31):
        api.project.conflicts.create(**row | {"id": None, "number": number})
    assert 'class="chart"' in web.get(TREND).text


def test_a_domain_in_use_is_listed_once_whatever_its_case(api, web):
    judged(api, "Loans last 14 days", "Loans last 30 days", "confirmed", "Économie")
    judged(api, "Fines are 2 euros", "Fines are 3 euros", "false_positive", "éCONOMIE")
    api.decide("Paint the hall", domain="Building")
    [rate] = api.get("/metrics")["domains"]
    assert (rate["domain"], rate["judged"]) == ("Économie", 2)
    assert [each["name"] for each in api.get("/domains")["domains"]] == ["Building", "Économie"]
    for page in (TREND, "/p/acme/conflicts/"):
        [menu] = (each for each in web.get(page).context["menus"] if each.name == "domain")
        assert [name for name, _ in menu.options] == ["Building", "Économie"]
    assert api.get("/conflicts", domain="économie")["count"] == 2
    api.ok("PUT", "/domains/ÉCONOMIE", {})
    assert api.get("/conflicts", domain="économie")["count"] == 2
    assert [rate["domain"] for rate in api.get("/metrics")["domains"]] == ["Économie"]
