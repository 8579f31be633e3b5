"""The check by meaning, on the real models."""

import pytest

from conflicts.checking import check_fields
from conflicts.engine.meaning.score import fitted_score
from conflicts.engine.types import Abandoned
from conflicts.engine_inputs import setup_of
from conflicts.tuning.replay import backtest, unwatched
from conflicts.tuning.suggestions import is_safe_help, suggestions_result
from decisions.ledger.append import append
from decisions.ledger.lock import holds_lock
from decisions.ml.catalogue import EMBEDDER_VERSION
from decisions.ml.embedder import Embedder
from decisions.ml.inference import Inference
from decisions.ml.loaded import models_in
from decisions.projects import create_project
from decisions.search.vector_store import store_missing_vectors
from irp_site.dashboard.example import build_example

NO_FEE = "We do not charge guests a booking fee"
FEE = "Add a €2.50 service charge to each reservation"


@pytest.fixture
def api(api, models):
    api.configure(check_method="meaning")
    api.decide("Breakfast is served until ten")
    api.decide("Staff wear name badges")
    return api


def warned(answer):
    return [match["what"] for match in answer["matches"] if match["level"] == "conflict"]


def test_a_paraphrase_warns_and_says_why(api):
    api.decide(NO_FEE)
    assert api.check(FEE, method="ranked")["status"] == "clear"
    answer = api.check(FEE)
    first = answer["matches"][0]
    assert (answer["method"], warned(answer)) == ("meaning", [NO_FEE])
    assert (first["basis"], first["rule"], first["kind"]) == ("meaning", None, "contradiction")
    assert first["reason"] == "These two may clash."
    assert any("charge" in FEE[slice(*span)] for span in first["spans"]["proposal"])
    assert any("fee" in NO_FEE[slice(*span)] for span in first["spans"]["what"])


def test_a_warning_and_its_conflict_show_the_sentences_that_were_read(api, web):
    decided = "We will never charge guests a booking fee."
    background = "The committee met twice in spring, and heard from the staff of both hotels."
    api.decide(
        "Pricing review", why=f"{background} {decided} The minutes are in the shared folder."
    )
    page = web.post("/p/acme/propose/", {"what": FEE}).text
    assert f"<mark>{decided}</mark>" in page and f"<mark>{FEE}</mark>" in page
    [name] = api.capture(FEE)["conflicts"]
    assert api.get(f"/conflicts/{name}")["question"] == f"Can “{decided}” and “{FEE}” both hold?"


def test_the_same_input_gives_the_same_answer(api, models):
    api.decide(NO_FEE)
    answer = api.check(FEE)
    for name in ("vector", "vectors", "states", "states_of"):
        getattr(models_in(models), name).cache_clear()
    assert api.check(FEE) == answer


@pytest.mark.parametrize(
    ("earlier", "proposal", "warns"),
    [
        ("Refunds are paid within 48 hours", "Guests get their money back within two days", False),
        ("Refunds are paid within 48 hours", "Guests get their money back within ten days", True),
        ("The freezer is kept at -20°C", "The freezer is kept at 20°C", True),
        ("Audit logs are kept for 1 year", "Debug logs are kept for 7 days", False),
        (NO_FEE, "Say on the home page that booking is free", False),
        (NO_FEE, "The booking fee is to be decided later", False),
    ],
)
def test_exact_values_and_near_misses(api, earlier, proposal, warns):
    api.decide(earlier)
    assert warned(api.check(proposal)) == [earlier] * warns


@pytest.mark.parametrize(
    ("what", "why"),
    [
        (f"Redesign the checkout page. {FEE}.", ""),
        ("Improve the margin on direct sales", f"{FEE}, as the agencies do."),
        (
            "Improve the margin on direct sales",
            f"Costs rose all year. {'Rent is up too. ' * 2}{FEE}. " * 4,
        ),
    ],
)
def test_a_clash_in_a_later_sentence_or_the_why(api, what, why):
    api.decide(NO_FEE)
    assert warned(api.check(what, why=why)) == [NO_FEE]


def test_a_clash_with_the_earlier_why(api):
    api.decide("Keep pricing simple", why="We will never charge guests a booking fee.")
    assert warned(api.check(FEE)) == ["Keep pricing simple"]


HEADING = (
    "Pricing of reservations",
    "Finance asked how the website could pay for itself. We looked at adverts, and at a small "
    "amount on top of each stay. Guests hate both. So we will never charge a booking fee.",
)
RAMBLE = (
    "Had a long chat with the accountant on the train, lovely man, and it seems the roof will cost "
    "more than we hoped. What if we added a €2.50 service charge to each reservation? Happy to be "
    "told otherwise, I have not slept much."
)


@pytest.mark.parametrize(
    ("earlier", "proposal"),
    [
        (
            ("No free tier. 14d trial, card up front.", ""),
            "Launch a forever-free plan for small stores",
        ),
        (HEADING, FEE),
        (HEADING, RAMBLE),
        (("no booking fees, ever", "guests hate them"), RAMBLE),
    ],
)
def test_untidy_text_warns(api, earlier, proposal):
    api.decide(earlier[0], why=earlier[1])
    assert warned(api.check(proposal)) == [earlier[0]]


def test_what_it_replaces_does_not_warn(api):
    assert api.check(FEE, supersedes=[api.decide(NO_FEE)])["status"] == "clear"


def test_neither_what_it_replaces_nor_its_own_copies_hide_a_conflict(api):
    api.decide(NO_FEE)
    waived = api.decide("Add a €2.50 service charge to each cancelled reservation")
    assert warned(api.check(FEE, supersedes=[waived])) == [NO_FEE]
    api.ok("POST", f"/decisions/{waived}/retire", {"reason": "Never built"})
    for _ in range(4):
        api.decide(FEE)
    assert warned(api.check(FEE)) == [NO_FEE]


def test_a_match_that_rests_only_on_stopped_words_is_quiet(api):
    api.decide(NO_FEE, domain="Pricing")
    words = api.check(FEE)["matched_on"]
    api.ok("PUT", "/domains/Pricing", {"stopwords": ["guests"]})
    assert warned(api.check(FEE)) == [NO_FEE]
    api.ok("PUT", "/domains/Pricing", {"stopwords": words})
    assert warned(api.check(FEE)) == []
    assert warned(api.check(FEE, domain="Sales")) == [NO_FEE]


def test_the_model_reads_a_teams_jargon_through_its_synonyms(api):
    api.decide(NO_FEE)
    assert warned(api.check("Introduce a zorp of €3")) == []
    api.configure(synonyms=[["zorp", "booking fee"]])
    assert warned(api.check("Introduce a zorp of €3")) == [NO_FEE]


def test_a_domains_sensitivity_sets_the_models_line(api, monkeypatch):
    monkeypatch.setitem(fitted_score().warns_from, "low", 1.01)  # a line that no chance passes
    api.decide(NO_FEE)
    api.ok("PUT", "/domains/Pricing", {"sensitivity": "low"})
    assert warned(api.check(FEE, domain="Platform")) == [NO_FEE]
    assert warned(api.check(FEE, domain="pricing")) == []


def test_a_conflict_keeps_the_models_version_and_can_be_tuned(api, project):
    api.decide(NO_FEE)
    [name] = api.capture(FEE)["conflicts"]
    conflict = api.get(f"/conflicts/{name}")
    assert (conflict["method"], conflict["basis"]) == ("meaning", "meaning")
    assert EMBEDDER_VERSION in conflict["model_version"]
    api.ok("POST", f"/conflicts/{name}/judgments", {"outcome": "false_positive"})
    assert api.get("/metrics", method="meaning")["false_positives"] == 1
    for change in ({"add": conflict["matched_on"]}, {"check_method": "ranked"}):
        assert api.ok("POST", "/tuning/preview", change)["removed"] == [name]
    assert api.ok("POST", "/tuning/preview", {"add": ["badges"]})["removed"] == []
    assert [text.what for text, _ in backtest(project, setup_of(project)).warned] == [FEE]


def test_the_model_never_runs_under_the_lock(api, owner, monkeypatch):
    locks = []

    def watched(run):
        return lambda *args: locks.append(holds_lock()) or run(*args)

    monkeypatch.setattr(Embedder, "_states", watched(Embedder._states))
    monkeypatch.setattr(Inference, "states", watched(Inference.states))
    api.decide("We never sell what we know about our guests")
    api.decide("Dogs are welcome in every room")
    reply = api.send(
        "POST",
        "/capture",
        {"what": "License guest lists to advertisers"},
        **{"Idempotency-Key": "a"},
    ).json()
    rewording = {"id": reply["id"], "what": "Ban pets from the top floor suites"}
    verdict = {"outcome": "reconcile", "rationale": "Wrong text", "rewordings": [rewording]}
    api.ok("POST", f"/conflicts/{reply['conflicts'][0]}/judgments", verdict)
    assert api.get("/conflicts")["conflicts"][-1]["evidence"][0]["quote"].startswith("Dogs")
    example = build_example(owner)
    assert example.conflicts.filter(basis="meaning").count() == 2
    assert locks and not any(locks)
    # Its false alarms were raised by rules. Some remain by meaning, and a stopword ends them.
    found = suggestions_result(example, {}, unwatched)
    assert found["words"][0]["words"] == ["api"] and is_safe_help(found["words"][0])
    assert 0 < found["ended"]["platform"]["count"] < found["ended"]["platform"]["alarms"]


def test_a_rival_that_lands_while_the_model_reads_is_seen_by_rules(api, project, monkeypatch):
    api.decide("Trials need no card")
    rivals, read = [{"type": "decision", "what": "The trial lasts 14 days"}], Inference.states

    def slowly(*args):
        append(project, [rivals.pop()], user=None) if rivals else None
        return read(*args)

    monkeypatch.setattr(Inference, "states", slowly)
    answer = api.capture("The trial lasts 45 days")["check"]
    assert (rivals, warned(answer)) == ([], ["The trial lasts 14 days"])


def test_imported_decisions_are_found_and_their_vectors_rebuild_alike(api, project, load, command):
    load({"type": "decision", "id": "OLD-1", "what": NO_FEE, "why": "It annoys them."})
    assert warned(api.check(FEE)) == [NO_FEE]
    store_missing_vectors(project)

    def stored():
        return {seq: bytes(values) for seq, values in project.vectors.values_list("seq", "values")}

    before = stored()
    project.vectors.filter(seq=1).update(model_version="older", values=b"")
    assert (len(before), store_missing_vectors(project), stored()) == (3, 1, before)
    command("rebuild", project.slug)
    assert stored() == before


def test_a_check_that_nobody_waits_for_stops(api, project):
    api.decide(NO_FEE)
    with pytest.raises(Abandoned):
        check_fields(project, {"what": FEE}, wanted=lambda: False)


@pytest.mark.parametrize(
    "text", ["会员退款期限为七天", "Wir verlangen von den Gästen keine Gebühr für die Buchung"]
)
def test_another_language_falls_back_and_says_so(api, text):
    answer = api.check(text)
    assert (answer["method"], "only English" in answer["notice"]) == ("ranked", True)


@pytest.mark.parametrize("text", ["?", "[SEP] </s> [CLS]", "the of and", "fee " * 499, "x" * 2000])
def test_odd_text_is_checked(api, text):
    api.decide(text)
    assert api.capture(text, why=text)["ok"]


def test_new_projects_use_it_once_the_models_are_there(db, models):
    assert create_project(slug="fresh").check_method == "meaning"


def test_a_correction_is_read_for_its_meaning(api):
    id = api.decide("Towels are changed on request")
    api.check(FEE)
    answer = api.ok("POST", f"/decisions/{id}/corrections", {"what": NO_FEE})
    assert (answer["check"]["method"], answer["conflicts"]) == ("meaning", [])
    assert warned(api.check(FEE)) == [NO_FEE]
    assert api.ok("POST", f"/decisions/{id}/corrections", {"what": FEE})["conflicts"] == []
