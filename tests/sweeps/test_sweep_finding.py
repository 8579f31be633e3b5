"""The sweep on a project: its method, what it keeps, and what it says of itself."""

from datetime import timedelta

import pytest
from django.utils import timezone

from conflicts.models import KeptAnswer
from conflicts.sweeps import finder
from conflicts.sweeps.finder import clear_model_cache, findings_in
from decisions.ledger.append import append
from decisions.ledger.lock import holds_lock
from decisions.ml.catalogue import EMBEDDER_VERSION
from decisions.ml.loaded import Models, models_in
from tests.sweeps.test_sweep import put, sweep

PRD = "# Booking\n\n## Non-goals\n\n- Pets in the hotel\n\n## Rooms\n\nCheck-out is at 11 am.\n"
NOTES = "Add a €2.50 service charge to each reservation.\n\nGuests leave their rooms by 11 am.\n"
NOTES += "\nDogs are welcome to stay overnight.\n"


@pytest.fixture
def model_runs(api, models, monkeypatch):
    """Grows by one each time that a model makes a vector or reads a pair."""
    api.configure(check_method="meaning")
    runs, loaded = [], models_in(models)

    def counted(run):
        def counting(*texts):
            assert not holds_lock()
            runs.append(texts)
            return run(loaded, *texts)

        return counting

    monkeypatch.setattr(loaded, "vector", counted(Models._vector))
    monkeypatch.setattr(loaded, "states", counted(Models._states))
    return runs


def test_meaning_finds_a_paraphrase_and_reads_nothing_twice(api, model_runs):
    put(api, {"PRD.md": PRD, "notes.md": NOTES})
    first = sweep(api)
    conflict = api.project.conflicts.get()
    assert (first["method"], conflict.basis) == ("meaning", "meaning")
    assert {row.source for row in conflict.evidence.all()} == {"PRD.md:5", "notes.md:5"}
    model_runs.clear()
    assert (sweep(api)["seen_again"], model_runs) == (first["conflicts"], [])


def test_a_sweep_out_of_budget_says_so_and_the_next_goes_on(api, model_runs, monkeypatch):
    monkeypatch.setattr(finder, "MAX_READS", 2)
    put(api, {"PRD.md": PRD, "notes.md": NOTES})
    first = sweep(api)
    assert first["compared"]["pairs_unread"]
    assert "likeliest" in first["notices"][0]
    assert sweep(api)["compared"]["pairs_read"] > first["compared"]["pairs_read"]


def test_an_unsaved_text_is_read_by_meaning_and_files_nothing(api, model_runs):
    api.decide("We do not charge guests a booking fee")
    [found] = findings_in(api.project, "notes.md", NOTES)
    assert found[:3] == (1, NOTES.split("\n")[0], 1)
    assert not api.project.conflicts.exists()


def test_without_the_models_it_falls_back_and_says_so(api, project):
    type(project).objects.update(check_method="meaning")
    put(api, {"a.md": "Keep up to 30 memos.", "b.md": "Keep up to 50 memos."})
    result = sweep(api)
    assert (result["method"], len(result["conflicts"])) == ("ranked", 1)
    assert "not installed" in result["notices"][0]


def test_unused_and_outdated_answers_are_cleared(project):
    for key, version, days in (("a", "", 0), ("b", "", 90), ("c", "older", 0)):
        project.kept_answers.create(
            key=key,
            model_version=version or EMBEDDER_VERSION,
            used_at=timezone.now() - timedelta(days=days),
            values=b"",
        )
    clear_model_cache()
    assert [each.key for each in KeptAnswer.objects.all()] == ["a"]


def test_it_finds_the_conflicts_already_in_the_log(api, project):
    for what in ("Use Redis for checkout service a12", "Do not use Redis for checkout service a40"):
        append(project, [{"type": "decision", "what": what}], user=None)
    assert len(sweep(api, since="all")["conflicts"]) == 1
    assert sweep(api, since="all")["conflicts"] == []


def test_a_result_says_what_it_compared_left_out_and_nearly_reported(api, web, command):
    put(
        api,
        {
            "a.md": "Audit logs are kept for 90 days.\n\n## Alternatives\n\nKeep nothing.",
            "email-template.md": "Debug logs are kept for 7 days.",
            "adr-template.md": "Audit logs are kept for 1 day.",
        },
    )
    result = sweep(api)
    assert (result["conflicts"], api.get("/conflicts")["conflicts"]) == ([], [])
    assert (result["compared"]["documents"], result["compared"]["statements"]) == (2, 2)
    assert [(item["count"], item["documents"]) for item in result["left_out"]] == [
        (1, ["adr-template.md"]),
        (1, ["a.md"]),
    ]
    [sides] = result["worth_a_look"]
    assert {side["source"] for side in sides} == {"a.md:1", "email-template.md:1"}
    for shown in (web.get("/p/acme/sweeps/").text, command("sweep", "acme", "--same-tags")):
        assert all(each in shown for each in ("Worth a look", "Debug logs", "weigh an option"))
