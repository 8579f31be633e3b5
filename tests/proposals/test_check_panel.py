import socket

import pytest
from django.test import RequestFactory

from conflicts.proposals.check_panel import is_client_connected
from decisions.models import Project

URL, SETTINGS = "/p/acme/propose/", "/p/acme/settings/"
LIVE = {"HX-Request": "true"}
NEAR = "Show the booking fee on the receipt"
FORM = {
    "name": "Renamed",
    "timezone": "UTC",
    "language": "en",
    "window_size": 10,
    "check_scope": "all",
    "sensitivity": "normal",
}


@pytest.fixture
def fee(api):
    return api.capture("The booking fee goes to the host", why="Hosts asked", owner="Finance")


@pytest.fixture
def restored(api):
    """Set to `meaning` on a site without the models."""
    Project.objects.filter(pk=api.project.pk).update(check_method="meaning")


def test_a_quiet_check_shows_the_closest_with_reason_and_owner(api, web, fee):
    page = web.post(URL, {"what": NEAR}, headers=LIVE).text
    for words in ("Nothing flagged", "so read them", "Hosts asked", "Finance"):
        assert words in page
    assert "does not rule out a conflict" in api.check(NEAR)["text"]


def test_this_conflicts_counts_as_a_miss_once_recorded(api, web, fee):
    form = {"what": NEAR, "missed": fee["seq"], "submission": "one"}
    web.post(URL, form, headers=LIVE)
    assert api.get("/metrics")["missed"] == 0
    for _ in range(2):
        web.post(URL, form | {"record": "decision"})
    metrics, conflict = api.get("/metrics"), api.project.conflicts.get()
    assert (metrics["missed"], metrics["warnings"]) == (1, 0)
    assert (conflict.origin, conflict.status, conflict.earlier_seq) == ("person", "open", 1)
    assert "Raised by" not in web.get(conflict.get_absolute_url()).text


def test_a_tick_on_what_the_check_then_flags_is_no_miss(api, web):
    api.decide("The free trial lasts 14 days")
    web.post(URL, {"what": "The free trial lasts 30 days", "missed": 1, "record": "decision"})
    conflict = api.project.conflicts.get()
    assert (conflict.origin, conflict.verdict) == ("check", "real")
    assert "Raised by a rule" in web.get(conflict.get_absolute_url()).text


@pytest.mark.parametrize("seq", [0, 2, 99])
def test_a_tick_on_no_decision_records_nothing(api, web, fee, seq):
    assert web.post(URL, {"what": NEAR, "missed": seq, "record": "decision"}).status_code == 400
    assert len(api.window()) == 1


@pytest.mark.parametrize(
    ("outcome", "conflicts", "status"),
    [
        ("", 0, "in_force"),
        ("false_positive", 0, "in_force"),
        ("confirmed", 1, "in_force"),
        ("withdraw", 1, "superseded"),
    ],
)
def test_a_withdrawn_warning_is_recorded_if_judged_real(api, web, fee, outcome, conflicts, status):
    typed = {"what": NEAR, "why": "Fairer", "owner": "Sales", "record": "decision"}
    web.post(URL, typed | {"provisional": 1, "outcome-1": outcome})
    assert api.project.conflicts.filter(origin="person", verdict="real").count() == conflicts
    assert api.project.records.get(seq=1).status == status


def test_a_duplicate_is_called_one_unless_it_is_being_replaced(web, fee):
    same = {"what": fee["entry"]["what"]}
    assert "second copy" in web.post(URL, same).text
    assert "second copy" not in web.post(URL, same | {"supersedes": fee["id"]}).text


def test_a_viewer_cannot_mark_a_miss(api, client, member, fee):
    client.force_login(member(api.project, "viewer"))
    page = client.post(URL, {"what": NEAR}).text
    assert "Hosts asked" in page
    assert "This conflicts" not in page


def test_without_models_the_page_says_so_once(web, fee):
    page = web.post(URL, {"what": NEAR}).text
    assert page.count("Only wording is compared") == page.count("A site admin can add") == 1
    assert "A site admin can add" not in web.post(URL, {"what": NEAR}, headers=LIVE).text


def test_a_fallback_shows_its_notice_and_waits_for_no_model(web, fee, restored):
    reply = web.post(URL, {"what": NEAR}, headers=LIVE)
    assert "A site admin can add" not in reply.text
    assert web.get(URL).text.count("A site admin can add") == 1
    assert "The model is reading" not in reply.text
    assert web.post(URL, {"what": NEAR}).text.count("A site admin can add") == 1


def test_meaning_cannot_be_chosen_without_models(api, web):
    page = web.post(SETTINGS, FORM | {"check_method": "meaning"})
    assert "in Site settings" in str(page.context["form"].errors) and "`" not in page.text
    assert "Check by meaning" not in page.text
    assert web.post(SETTINGS, {"use_meaning": 1}).status_code == 400
    assert api.get("/settings")["check_method"] == "ranked"


def test_a_restored_project_still_saves_its_other_settings(api, web, restored):
    assert web.post(SETTINGS, FORM | {"check_method": "meaning"}).status_code == 302
    api.project.refresh_from_db()
    assert (api.project.name, api.project.check_method) == ("Renamed", "meaning")


def test_a_backtest_says_when_it_fell_back(web, fee):
    page = web.get("/p/acme/tuning/backtest/", {"check_method": "meaning"})
    assert page.status_code == 200
    assert "in Site settings" in page.text and "`" not in page.text


def test_a_browser_that_hung_up_is_not_waiting():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        request = RequestFactory().post(URL, **{"gunicorn.socket": ours})
        assert is_client_connected(request)
        theirs.send(b"G")
        assert is_client_connected(request)
        assert ours.recv(1) == b"G"
        theirs.close()
        assert not is_client_connected(request)
    assert is_client_connected(RequestFactory().post(URL))


TRIAL = "The free trial lasts 30 days"
PICKED = {"checked_what": TRIAL, "judged_what": TRIAL, "outcome-1": "withdraw"}


@pytest.mark.parametrize(
    "form",
    [
        {"what": "Paint the office", "outcome-1": "withdraw"},
        {"what": "Paint the office", "outcome-1": "abandon", "rationale-1": "It stands"},
        PICKED | {"what": "Paint the office", "provisional": 1, "missed": 1},
        PICKED | {"what": "We will never offer a free trial to anyone"},
    ],
)
def test_a_verdict_on_other_text_is_not_applied(api, web, form):
    api.decide("The free trial lasts 14 days")
    web.post(URL, form | {"record": "decision"})
    assert api.window() == ["The free trial lasts 14 days", form["what"]]
    assert not api.project.conflicts.filter(verdict="real").exists()


def test_an_edit_since_the_check_is_shown_before_its_verdict_applies(api, web):
    api.decide("The free trial lasts 14 days")
    form = PICKED | {"what": "The free trial lasts 60 days", "record": "decision"}
    page = web.post(URL, form)
    assert page.status_code == 409
    assert 'value="withdraw" checked' in page.text
    web.post(URL, form | {"checked_what": page.context["check"]["checked_what"]})
    assert api.window() == [form["what"]]


def test_the_plan_is_not_counted_among_the_decisions_checked(api, web, fee):
    assert "1 decision checked" in web.post(URL, {"what": NEAR}, headers=LIVE).text
    api.capture("Shoppers can pay", type="requirement", priority="must")
    assert "1 decision and the plan checked" in web.post(URL, {"what": NEAR}, headers=LIVE).text


@pytest.mark.parametrize(
    ("verdict", "error"),
    [
        ({"outcome-1": "document"}, "Give a reason for your choice."),
        ({"outcome-1": "defer", "rationale-1": "Busy"}, "“Come back on” is required"),
    ],
)
def test_an_incomplete_verdict_is_refused_beside_its_warning(api, web, verdict, error):
    api.decide("The free trial lasts 14 days")
    form = {"what": TRIAL, "why": "Asked for"} | verdict
    assert error not in web.post(URL, form).text
    page = web.post(URL, form | {"record": "decision"}).text
    above, _, below = page.partition('name="rationale-1"')
    assert f"In your verdict beside a warning: {error}" in above
    assert error in below
    assert api.project.entries.count() == 1
