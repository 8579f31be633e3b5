import pytest
from bs4 import BeautifulSoup

from conflicts.tuning import tasks as tuning_tasks
from tests.tuning.test_tuning import judged

PAGE = "/p/acme/tuning/sensitivity/"
LOCKERS, DEPOSIT = "Museum lockers cost 2 euros", "Raise the locker deposit to 5 euros"


def warns(api, **fields):
    """A warning that a dismissal has silenced counts too."""
    matches = api.check(DEPOSIT, **fields)["matches"]
    return any(match["level"] == "conflict" or match["dismissed"] for match in matches)


def test_a_domains_sensitivity_wins_there_only_and_can_be_reverted(api, web):
    api.configure(sensitivity="low")
    api.decide(LOCKERS, domain="Visits")
    assert not warns(api)
    assert api.ok("PUT", "/domains/visits", {"sensitivity": "high"})["sensitivity"] == "high"
    version = api.project.settings_versions.latest("pk")
    assert "sensitivity in Visits from the project's to high" in version.summary
    assert [warns(api), warns(api, domain="VISITS"), warns(api, domain="Shop")] == [1, 1, 0]
    assert api.ok("PUT", "/domains/visits", {"stopwords": ["hall"]})["sensitivity"] == "high"
    web.post("/p/acme/tuning/", {"revert": version.pk})
    [domain] = api.get("/domains")["domains"]
    assert (domain["sensitivity"], domain["stopwords"], warns(api)) == (None, ["hall"], False)
    assert api.ok("PUT", "/domains/visits", domain) == domain


def test_an_unknown_level_is_refused_and_creates_nothing(api, web):
    assert api.send("PUT", "/domains/Visits", {"sensitivity": "loud"}).status_code == 400
    assert web.post(f"{PAGE}?domain=Visits", {"sensitivity": "loud"}).status_code == 400
    assert web.post(PAGE, {"sensitivity": ""}).status_code == 400
    assert api.get("/domains")["count"] == 0


@pytest.fixture
def verdicts(api):
    api.configure(sensitivity="high")
    judged(api, "Backups are kept 7 days", "Backups are kept 30 days", "confirmed", "visits")
    judged(api, "Loans last 14 days", "Loans last 30 days", "confirmed", "Library")
    return judged(api, LOCKERS, DEPOSIT, "false_positive", "Visits")


def test_the_page_compares_the_levels_previews_one_and_saves_it(api, web, verdicts):
    page = web.get(PAGE, {"domain": "VISITS"})
    assert "Low keeps 1 of 1 real conflict, and still raises 0 of 1 false" in page.text
    assert "High keeps 1 of 1 real conflict, and still raises 1 of 1 false" in page.text
    assert 'class="share"' not in page.text
    preview = web.post(f"{PAGE}?domain=visits", {"sensitivity": "low", "preview": 1}).context
    assert (preview["result"]["removed"], preview["chosen"]) == ([verdicts], "low")
    assert warns(api)
    web.post(f"{PAGE}?domain=visits", {"sensitivity": "low"})
    assert not warns(api)
    assert web.get(PAGE).context["result"]["judged"] == 1
    web.post(f"{PAGE}?domain=visits", {"sensitivity": ""})
    assert warns(api)


def test_many_verdicts_are_replayed_by_a_job_and_drawn(api, web, verdicts, run_jobs, monkeypatch):
    monkeypatch.setattr(tuning_tasks, "MOST_CHECKS_AT_ONCE", 1)
    [row] = api.project.conflicts.filter(verdict="false").values()
    for number in range(10, 19):
        api.project.conflicts.create(**row | {"id": None, "number": number})
    job = web.get(PAGE, {"domain": "visits"}).context["job"]
    run_jobs()
    page = web.get(job.get_absolute_url(), follow=True)
    assert page.text.count('class="share"') == 6
    assert "0 still raised, 10 avoided" in BeautifulSoup(page.text, "html.parser").text
    assert "Sensitivity in visits" in page.text
