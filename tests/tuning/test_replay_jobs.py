import re
from html import unescape

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from conflicts.models import Conflict
from conflicts.tuning import tasks as tuning_tasks
from decisions.jobs.running import run_job
from decisions.models import Job

pytestmark = pytest.mark.usefixtures("third_dismissal")
TUNING, WORDS = "/p/acme/tuning/", "/p/acme/tuning/words/"
BACKTEST, EXISTING = "/p/acme/tuning/backtest/", "/p/acme/conflicts/existing/"


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(tuning_tasks, "MOST_CHECKS_AT_ONCE", 1)


def link(page, words):
    return unescape(re.search(f'href="([^"]+)">{words}', page.text)[1])


def test_the_tuning_page_replays_nothing_and_keeps_to_a_budget_of_queries(project, web):
    def queries():
        with CaptureQueriesContext(connection) as made:
            page = web.get(TUNING)
        assert not [query for query in made if '"checked"' in query["sql"]]
        return len(made), page.context["rate"].judged

    def add_verdicts(numbers):
        [row] = project.conflicts.filter(number=1).values()
        Conflict.objects.bulk_create(
            Conflict(**row | {"id": None, "number": n, "matched_on": [f"word{n}"]}) for n in numbers
        )

    add_verdicts(range(100, 126))
    web.get(TUNING)
    few, _ = queries()
    add_verdicts(range(126, 3496))
    assert queries() == (few, 3401)
    assert few <= 28


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (TUNING, "would end 3"),
        (BACKTEST, "Other decisions warned about"),
        (EXISTING, "keys rotate"),
        (f"{TUNING}?domain=Platform&add=api", "3 false alarms would go"),
    ],
)
def test_asking_again_gives_one_job_whose_result_is_kept(large, web, run_jobs, address, shown):
    for _ in range(2):
        page = web.get(address)
        assert "<progress" in page.text
        assert shown not in page.text
    run_jobs()
    assert shown in web.get(address).text
    assert shown in web.get(Job.objects.get().get_absolute_url(), follow=True).text
    assert Job.objects.count() == 1


def test_the_figures_still_show_when_the_job_cannot_be_queued(web):
    def refuse_writes(execute, sql, *rest):
        if sql.startswith("INSERT"):
            raise OperationalError("database is locked")
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse_writes):
        page = web.get(TUNING)
    assert "3 of the 5 judged" in page.text
    assert "The site is busy" in page.text


def test_a_small_replay_needs_no_job(web):
    assert "keys rotate" in web.get(EXISTING).text
    assert "3 false alarms would go" in web.get(f"{TUNING}?domain=Platform&add=api").text
    assert not Job.objects.exists()


def test_a_new_entry_verdict_or_setting_outdates_a_result(api, web, run_jobs):
    def starts_a_job():
        job = web.get(TUNING).context["job"]
        run_jobs()
        return not job.is_finished

    assert [starts_a_job(), starts_a_job()] == [True, False]
    for change in (
        lambda: api.decide("Paint the hall"),
        lambda: api.ok("POST", "/conflicts/CONFLICT-004/judgments", {"outcome": "false_positive"}),
        lambda: api.configure(window_size=2),
    ):
        change()
        assert [starts_a_job(), starts_a_job()] == [True, False]


def test_a_finished_replay_leaves_the_list_of_background_work(large, web, run_jobs):
    web.get("/p/acme/tuning/backtest/")
    assert "Trial on past decisions" in web.get("/p/acme/jobs/").text
    run_jobs()
    assert "Trial on past decisions" not in web.get("/p/acme/jobs/").text


def test_a_ledger_that_keeps_growing_still_gets_its_result(large, api, web, run_jobs):
    waiting = web.get(EXISTING)
    api.decide("Paint the hall")
    assert web.get(EXISTING).context["job"] == waiting.context["job"]
    run_jobs()
    page = web.get(link(waiting, "See whether it is ready"))
    assert "keys rotate" in page.text
    assert web.get(link(page, "Work it out again")).context["job"].status == "queued"


def test_a_cancelled_replay_stays_cancelled_until_someone_tries_again(large, web, run_jobs):
    web.post(web.get(BACKTEST).context["job"].get_absolute_url())
    page = web.get(BACKTEST)
    assert "This was cancelled" in page.text
    web.get(link(page, "Try again"))
    run_jobs()
    assert web.get(BACKTEST).context["result"]["replayed"] == 5


@pytest.mark.parametrize("address", [TUNING, BACKTEST, EXISTING, f"{TUNING}?add=api"])
def test_a_replay_stops_once_it_is_cancelled(large, web, address):
    job = web.get(address).context["job"]
    Job.objects.update(cancelled=True)
    run_job(job.id)
    assert Job.objects.values_list("status", "result").get() == ("failed", None)


def test_a_preview_brings_back_what_was_typed_and_saves_nothing(large, api, web, run_jobs):
    before = api.get("/settings")
    form = web.get("/p/acme/settings/").context["form"]
    typed = {field.name: field.value() for field in form} | {"check_method": "ranked"}
    jobs = [
        web.post("/p/acme/settings/", typed | {"preview": 1}).context["job"],
        web.post(f"{WORDS}?domain=Platform", {"stopwords": "api", "preview": 1}).context["job"],
    ]
    run_jobs()
    settings, words = (web.get(job.get_absolute_url(), follow=True) for job in jobs)
    assert settings.context["form"]["check_method"].value() == "ranked"
    assert (words.context["domain"], words.context["form"]["stopwords"].value()) == (
        "Platform",
        "api",
    )
    assert all("3 false alarms would go" in page.text for page in (settings, words))
    assert api.get("/settings") == before


def test_the_api_answers_the_same_through_a_job(api, monkeypatch):
    at_once = api.ok("POST", "/tuning/preview", {"add": ["api"]})
    monkeypatch.setattr(tuning_tasks, "MOST_CHECKS_AT_ONCE", 1)
    assert [api.ok("POST", "/tuning/preview", {"add": ["api"]}) for _ in range(2)] == [at_once] * 2
    assert Job.objects.get().status == "done"


def test_the_address_cannot_name_a_job_of_another_page(large, web, run_jobs):
    backtest = web.get(BACKTEST).context["job"]
    run_jobs()
    for id in (backtest.id, "nonsense"):
        assert web.get(EXISTING, {"job": id}).context["job"].kind == "existing_conflicts"
