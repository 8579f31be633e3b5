"""When the models fail, everything answers by rules, and the model reads new entries later."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone

from conflicts.models import PendingCheck
from conflicts.sweeps.finder import findings_in
from conflicts.sweeps.tasks import queue_due_sweeps, request_sweep, run_in_process
from conflicts.tasks import RETRY_AFTER, start_pending_checks
from decisions.documents.store import save_document
from decisions.errors import ModelsUnavailable
from decisions.jobs.queue import start_job
from decisions.ledger.append import append
from decisions.ledger.lock import holds_lock
from decisions.ml.catalogue import prepared_in
from decisions.ml.status import models_fault, site_models
from decisions.models import Job, Notification
from tests.support.api import Api
from tests.support.server import Site, wait_until

NO_FEE = "We do not charge guests a booking fee"
FEE = "Add a €2.50 service charge to each reservation"
BUSY = "the models are busy."
LATER = "will read this later"
CALLERS = (
    "conflicts.methods",
    "conflicts.sweeps.finder",
    "decisions.search.vector_store",
)


class Switch:
    """The real models, with a hook that runs before each call."""

    def __init__(self):
        self.before = lambda name: None

    def __getattr__(self, name):
        def call(*args):
            assert not holds_lock()
            self.before(name)
            return getattr(site_models(), name)(*args)

        return call

    @contextmanager
    def failing(self, *names):
        def fail(name):
            if name in names or not names:
                raise ModelsUnavailable(BUSY)

        self.before = fail
        yield
        self.before = lambda name: None


@pytest.fixture
def switch(models, monkeypatch):
    switch = Switch()
    for module in CALLERS:
        monkeypatch.setattr(f"{module}.site_models", lambda: switch)
    return switch


@pytest.fixture
def api(api, project, switch):
    api.configure(check_method="meaning")
    api.decide("Breakfast is served until ten")
    api.decide(NO_FEE)
    project.refresh_from_db()
    return api


@pytest.fixture
def catch_up(run_jobs):
    def run():
        start_pending_checks()
        run_jobs()

    return run


def conflicts(project):
    return [
        (*(row.quote for row in each.evidence.all()), each.status)
        for each in project.conflicts.order_by("number")
    ]


@pytest.mark.parametrize("failing", ["vectors", "states_of"])
def test_a_check_answers_by_rules_and_says_why(api, web, switch, command, failing):
    api.decide("Loans last three weeks")
    with switch.failing(failing):
        answer = api.check("Loans last 10 days")
        page = web.post("/p/acme/propose/", {"what": FEE, "answer": "full"}, HTTP_HX_REQUEST="true")
        printed = command("check_proposal", "acme", FEE)
    assert (answer["method"], answer["status"]) == ("ranked", "conflict")
    assert all(BUSY in text for text in (answer["notice"], page.text, printed))
    assert not PendingCheck.objects.exists()
    assert api.check(FEE)["status"] == "conflict"


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_what_was_recorded_on_rules_is_read_later(
    api, project, owner, member, switch, catch_up, type
):
    author = member(project, "contributor")
    with switch.failing():
        answer = Api(project, author).capture(FEE, type=type)
    [notice] = answer["notices"]
    assert (answer["conflicts"], BUSY in notice, LATER in notice) == ([], True, True)
    catch_up()
    catch_up()
    assert conflicts(project) == [(NO_FEE, FEE, "open")]
    conflict = project.conflicts.get()
    assert (conflict.basis, conflict.created_by) == ("meaning", author.username)
    told = Notification.objects.filter(kind="contradicted").values_list("user", flat=True)
    assert sorted(told) == [owner.pk, author.pk]
    assert not PendingCheck.objects.exists()


def test_the_form_records_and_says_that_the_model_reads_later(api, web, switch):
    with switch.failing():
        page = web.post("/p/acme/propose/", {"what": FEE, "record": "decision"}, follow=True)
    assert "Recorded as" in page.text and LATER in page.text


def test_it_is_retried_until_the_models_answer(api, project, switch, catch_up):
    with switch.failing():
        api.capture(FEE)
        catch_up()
    catch_up()  # too soon
    failed = Job.objects.get(kind="pending_checks")
    assert (failed.failure_status, BUSY in failed.detail, conflicts(project)) == (503, True, [])
    Job.objects.update(finished_at=timezone.now() - RETRY_AFTER)
    catch_up()
    assert conflicts(project) == [(NO_FEE, FEE, "open")]


def test_it_waits_for_models_that_are_not_installed(api, project, settings, models, catch_up):
    settings.MODELS_DIR = models / "absent"
    api.decide("Dogs are welcome in every room")
    assert LATER in api.capture("Ban pets from the top floor suites")["notices"][0]
    catch_up()
    assert not Job.objects.filter(kind="pending_checks").exists()
    settings.MODELS_DIR = models
    catch_up()
    assert conflicts(project) == [
        ("Dogs are welcome in every room", "Ban pets from the top floor suites", "open")
    ]


def test_nothing_waits_that_the_model_has_read_or_cannot_read(api, switch):
    assert "notices" not in api.capture(FEE)
    with switch.failing():
        assert "notices" not in api.capture("Wir verlangen von den Gästen keine Gebühr dafür")
        api.capture("A remark", type="note")
        api.configure(check_method="ranked")
        api.capture("Towels are changed on request")
    assert not PendingCheck.objects.exists()


def test_a_judged_pair_and_a_side_that_has_left_are_not_raised(api, project, switch, catch_up):
    with switch.failing():
        api.decide("Loans last three weeks")
        [name] = api.capture("Loans last 10 days")["conflicts"]
        api.ok("POST", f"/conflicts/{name}/judgments", {"outcome": "false_positive"})
        api.ok("POST", f"/decisions/{api.decide(FEE)}/retire", {"reason": "Never built"})
        dogs = api.decide("Dogs are welcome in every room")
        api.decide("Ban pets from the top floor suites")
        api.ok("POST", f"/decisions/{dogs}/retire", {"reason": "Allergies"})
    catch_up()
    assert conflicts(project) == [("Loans last three weeks", "Loans last 10 days", "dismissed")]
    assert not PendingCheck.objects.exists()


def test_a_correction_is_read_later(api, project, switch, catch_up):
    id = api.decide("Towels are changed on request")
    with switch.failing():
        answer = api.ok("POST", f"/decisions/{id}/corrections", {"what": FEE})
    assert LATER in answer["notices"][0]
    catch_up()
    assert conflicts(project) == [(NO_FEE, FEE, "open")]


@pytest.mark.parametrize("side", [FEE, NO_FEE])
def test_the_later_reading_closes_what_a_correction_on_rules_mended(
    api, project, switch, catch_up, side
):
    api.capture(FEE)
    id = next(record.id for record in project.records.all() if record.title == side)
    with switch.failing():
        for what in ("Towels are changed on reqest", "Towels are changed on request"):
            api.ok("POST", f"/decisions/{id}/corrections", {"what": what})
    assert project.conflicts.get().status == "open"
    catch_up()
    assert project.conflicts.get().closed_because == "corrected"
    with switch.failing():
        api.ok("POST", f"/decisions/{id}/corrections", {"what": side})
    catch_up()
    assert project.conflicts.get().status == "open"


def test_a_repair_ends_the_wait_for_the_next_try(api, project, switch, catch_up):
    with switch.failing():
        api.capture(FEE)
        catch_up()
    repair = start_job(None, "install_models", {}, user=None)
    Job.objects.filter(pk=repair.pk).update(status="done", finished_at=timezone.now())
    catch_up()
    assert conflicts(project) == [(NO_FEE, FEE, "open")]


def test_failed_readings_do_not_pile_up(api, switch, catch_up):
    with switch.failing():
        api.capture(FEE)
        for _ in range(4):
            catch_up()
            Job.objects.update(finished_at=timezone.now() - RETRY_AFTER)
    assert Job.objects.filter(kind="pending_checks").count() == 2


def test_no_reading_starts_on_damaged_files(api, switch, settings, tmp_path, catch_up):
    with switch.failing():
        api.capture(FEE)
    settings.MODELS_DIR = tmp_path
    prepared_in(tmp_path).mkdir()
    (prepared_in(tmp_path) / "SHA256SUMS").touch()
    catch_up()
    assert "missing" in models_fault()
    assert not Job.objects.filter(kind="pending_checks").exists()


def test_a_correction_on_rules_does_not_close_what_the_model_found(api, project, switch, catch_up):
    id, mended = api.capture(FEE)["id"], FEE.replace("each", "every")
    with switch.failing():
        api.ok("POST", f"/decisions/{id}/corrections", {"what": mended})
    catch_up()
    assert conflicts(project) == [(NO_FEE, FEE, "open")]


@pytest.mark.parametrize(("change", "raised"), [({"what": FEE}, 1), ({"why": "Margins"}, 0)])
def test_a_verdict_does_not_cover_a_corrections_new_words(
    api, project, switch, catch_up, change, raised
):
    answer = api.capture("We charge guests a booking fee")
    api.ok("POST", f"/conflicts/{answer['conflicts'][0]}/judgments", {"outcome": "false_positive"})
    with switch.failing():
        api.ok("POST", f"/decisions/{answer['id']}/corrections", change)
    catch_up()
    assert [status for *_, status in conflicts(project)] == ["dismissed", *["open"] * raised]


def test_a_rewording_that_still_clashes_opens_its_conflict_again(api, project, switch, catch_up):
    answer = api.capture("We charge guests a booking fee")
    rewording = {"id": answer["id"], "what": FEE}
    verdict = {"outcome": "reconcile", "rationale": "Wrong text", "rewordings": [rewording]}
    with switch.failing():
        judged = api.ok("POST", f"/conflicts/{answer['conflicts'][0]}/judgments", verdict)
    assert (judged["status"], LATER in judged["notices"][0]) == ("resolved", True)
    catch_up()
    assert project.conflicts.get().status == "open"


def test_an_acceptance_by_sign_off_is_read_later(api, project, owner, switch, catch_up):
    id = api.capture("Ban pets from the top floor suites", type="proposal")["id"]
    api.ok("PUT", f"/decisions/{id}/approvers", {"users": [owner.username]})
    api.decide("Dogs are welcome in every room")
    with switch.failing():
        answer = api.ok("POST", f"/decisions/{id}/approvals", {"verdict": "approve"})
    assert (answer["conflicts"], LATER in answer["notices"][0]) == ([], True)
    catch_up()
    assert project.conflicts.get().newer_seq == answer["decision"]["seq"]


def test_a_rival_that_lands_while_the_model_reads_is_read_later(api, project, switch, catch_up):
    rivals = [{"type": "decision", "what": "Dogs are welcome in every room"}]

    def land(name):
        if rivals:
            append(project, [rivals.pop()], user=None)

    switch.before = land
    answer = api.capture("Ban pets from the top floor suites")
    assert (answer["conflicts"], LATER in answer["notices"][0]) == ([], True)
    catch_up()
    assert project.conflicts.get().basis == "meaning"


def test_entries_that_lacked_their_vectors_are_read_later(
    api, project, load, monkeypatch, catch_up
):
    monkeypatch.setattr("decisions.search.vector_store._MOST_MADE_AT_ONCE", 0)
    load({"type": "decision", "id": "OLD-1", "what": "Dogs are welcome in every room"})
    assert api.capture("Ban pets from the top floor suites")["conflicts"] == []
    catch_up()
    assert project.conflicts.get().basis == "meaning"


def test_a_text_that_is_corrected_while_the_model_reads_is_read_again(
    api, project, switch, catch_up
):
    with switch.failing():
        id = api.capture(FEE)["id"]

    def correct(name):
        if name == "states_of":
            with switch.failing():
                api.ok("POST", f"/decisions/{id}/corrections", {"what": "Towels are white"})

    switch.before = correct
    catch_up()
    assert (conflicts(project), PendingCheck.objects.count()) == ([], 1)
    catch_up()
    assert (conflicts(project), PendingCheck.objects.count()) == ([], 0)


def test_a_search_goes_by_words(api, web, switch):
    with switch.failing():
        page = web.get("/p/acme/decisions/", {"q": "booking"}).text
        found = api.get("/search", q="booking")
    assert BUSY in page and "guests" in page
    assert (found["count"], BUSY in found["notice"]) == (1, True)


def test_a_document_is_checked_by_rules(api, project, switch):
    api.decide("The trial lasts 14 days")
    with switch.failing("states"):
        found = findings_in(project, "plan.md", "The trial lasts 45 days.")
    assert (len(found), found.method, BUSY in found.notice) == (1, "ranked", True)


def test_a_sweep_keeps_the_models_findings_and_the_next_covers_its_week(
    api, project, owner, switch
):
    save_document(project, "pricing.md", f"We will {FEE.lower()}.", user=owner)
    run_in_process(request_sweep(project, user=owner))
    before = conflicts(project)
    assert project.conflicts.get().basis == "meaning"
    save_document(project, "meals.md", "Breakfast is served all day.", user=owner)
    api.configure(weekly_sweep=True)
    queue_due_sweeps()
    weekly = project.sweeps.get(week__isnull=False)
    with switch.failing():
        run_in_process(weekly)
    assert (weekly.status, BUSY in weekly.coverage["notices"][0]) == ("done", True)
    assert conflicts(project)[:1] == before
    week = timedelta(days=7)
    project.sweeps.filter(pk=weekly.pk).update(
        week=weekly.week - week, started_at=weekly.started_at - week
    )
    queue_due_sweeps()
    assert project.sweeps.latest("pk").since == "15d"


def test_a_preview_by_rules_says_so_and_is_not_kept(api, switch):
    with switch.failing():
        assert BUSY in api.ok("POST", "/tuning/preview", {"add": ["guests"]})["notice"]
    assert "notice" not in api.ok("POST", "/tuning/preview", {"add": ["guests"]})


def test_making_vectors_stops_with_the_reason(api, project, switch, command, run_jobs):
    with switch.failing():
        assert "Rebuilt" in command("rebuild", "acme")
        job = start_job(project, "vectors", {}, user=None)
        run_jobs()
    job.refresh_from_db()
    assert (job.failure_status, BUSY in job.detail) == (503, True)


@pytest.mark.slow
def test_a_real_site_reads_it_after_damaged_models_and_a_restore(site, models, tmp_path):
    damaged = prepared_in(tmp_path / "damaged")
    damaged.mkdir(parents=True)
    for file in prepared_in(models).iterdir():
        with file.open("rb") as whole:
            (damaged / file.name).write_bytes(whole.read(10_000))
    server = site.prepare().serve(IRP_MODELS_DIR=str(damaged.parent))
    assert server.api("PATCH", "/settings", {"check_method": "meaning"})[0] == 200
    for what in (NO_FEE, FEE):
        status, answer = server.api("POST", "/capture", {"what": what})
    assert (status, answer["conflicts"], "damaged" in answer["notices"][0]) == (201, [], True)
    site.run("backup", tmp_path / "site.backup")
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", tmp_path / "site.backup")
        restored.token = site.token
        server = restored.serve(IRP_MODELS_DIR=str(models))
        [conflict] = wait_until(lambda: server.api("GET", "/conflicts")[1]["conflicts"])
    assert [row["quote"] for row in conflict["evidence"]] == [NO_FEE, FEE]


def test_damaged_models_are_mentioned_once(api, web, switch, settings, tmp_path):
    settings.MODELS_DIR = tmp_path
    prepared_in(tmp_path).mkdir()
    (prepared_in(tmp_path) / "SHA256SUMS").touch()
    url, typed, live = "/p/acme/propose/", {"what": FEE, "answer": "full"}, {"HX-Request": "true"}
    with switch.failing():
        page = web.post(url, typed).text
        assert page.count("Only wording is") + page.count("Only the wording") == 1
        assert 'name="fault_shown"' in page
        assert (
            "Only the wording" not in web.post(url, typed | {"fault_shown": 1}, headers=live).text
        )
        # A page that was opened before the damage has no note of its own.
        assert "Only the wording" in web.post(url, typed, headers=live).text
