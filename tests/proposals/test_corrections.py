"""A correction or a review changes how an entry reads everywhere, and nothing else."""

import json
from datetime import timedelta

import numpy as np
import pytest
from irp.core.resolver import active_decisions

from conflicts.engine.candidates import _length_factors
from decisions.ledger.derive import rebuild
from decisions.ledger.integrity import BrokenLedger, verify
from decisions.search import index_cache
from decisions.search.index_cache import ledger_view
from decisions.search.vector_store import store_vectors, vectors_of
from decisions.search.vectors import WIDTH
from tests.support.api import Api
from tests.support.factories import ProjectFactory

TRIAL = "The free trial lasts 14 days"


def correct(api, id, **fields):
    return api.ok("POST", f"/decisions/{id}/corrections", fields)


def fetched(api, path):
    return api.client.get(api.base + path).getvalue().decode()


def index_contents(project):
    view = ledger_view(project)
    index = view.index
    postings = {
        (name, term): [part.tolist() for part in each.lookup(term, view.head)]
        for name, each in [("words", index.words), *index.facets.items()]
        for term in each.terms()
    }
    columns = [view.column(name).tolist() for name in ("day", "length", "left_at", "left_day")]
    return postings, columns, index.labels, _length_factors(view, 1).tolist()


@pytest.fixture
def history(api):
    """A replacement that is corrected in every way, while this worker's index is loaded."""
    old = api.decide("Invoices go out weekly", timestamp="2024-01-01")
    new = api.decide(
        "Invoices go out mnothly",
        why="Fewer emials",
        supersedes=old,
        timestamp="2024-06-01",
        owner="Ada",
        domain="billing",
        tags=["finance"],
        ticket="B-1",
    )
    api.decide("Use blue buttons", timestamp="2024-04-01")
    api.found()
    correct(api, new, what="Invoices go out monthly", why=None, reason="Typo")
    correct(api, new, owner="Grace", domain="Billing", tags=["money"], timestamp="2024-03-01")
    api.ok("POST", f"/decisions/{new}/reviews", {"review_on": "2999-01-01"})
    return new


def test_every_reader_gives_the_mended_text(api, history):
    mended = "Invoices go out monthly"
    decision = api.get(f"/decisions/{history}")
    assert (decision["seq"], decision["status"], decision["ticket"]) == (2, "in_force", "B-1")
    assert (decision["what"], decision["why"], decision["review_on"]) == (mended, "", "2999-01-01")
    assert api.window() == [mended, "Use blue buttons"]
    for query in ({"q": "monthly"}, {"owner": "Grace"}, {"tag": "money"}, {"as_of": "2024-03-15"}):
        assert api.found(**query) == [mended], query
    for query in ({"q": "mnothly"}, {"q": "emials"}, {"owner": "Ada"}, {"tag": "finance"}):
        assert api.found(**query) == [], query
    assert api.check("Invoices go out daily")["matches"][0]["what"] == mended
    for format in ("csv", "markdown", "digest", "atom", "current"):
        written = fetched(api, f"/export/{format}")
        assert mended in written and "mnothly" not in written, format
    assert "mnothly" in fetched(api, "/ledger.jsonl")


def test_the_index_is_mended_in_place_and_equals_a_fresh_one(api, project, history):
    before = ledger_view(project)
    index_contents(project)
    correct(api, history, what="Invoices go out yearly by post")
    assert ledger_view(project).index.origin is before.index.origin
    assert before.index.words.count("month", before.head) == 1
    mended = index_contents(project)
    index_cache._cache.clear()
    assert index_contents(project) == mended


def test_rebuilding_and_importing_give_the_same_state(
    api, project, history, member, command, tmp_path
):
    entries = api.get("/entries")
    verify(project)
    rebuild(project)
    verify(project)
    assert api.get("/entries") == entries
    (path := tmp_path / "ledger.jsonl").write_text(fetched(api, "/ledger.jsonl"))
    copy = ProjectFactory()
    command("import_ledger", copy.slug, str(path))
    verify(copy)
    other = Api(copy, member(copy, "admin"))
    assert other.get("/entries") == entries
    assert other.found(as_of="2024-03-15") == ["Invoices go out monthly"]
    project.records.update(mended="")
    with pytest.raises(BrokenLedger):
        verify(project)


def test_a_correction_follows_its_decision_when_an_import_renames_it(
    api, history, member, command, tmp_path
):
    (path := tmp_path / "ledger.jsonl").write_text(fetched(api, "/ledger.jsonl"))
    other = Api(copy := ProjectFactory(), member(copy, "admin"))
    assert [other.decide(what) for what in ("Hire a designer", "Close the office")][1] == history
    command("import_ledger", copy.slug, str(path), "--rename-clashes")
    assert other.get(f"/decisions/{history}")["what"] == "Close the office"
    assert "Invoices go out monthly" in other.window()


def test_a_sheet_from_before_a_correction_does_not_undo_it(api, project, command, tmp_path):
    id = api.decide("Bill mnothly", why="Cash")
    (path := tmp_path / "decisions.csv").write_text(fetched(api, "/export/csv"))
    correct(api, id, what="Bill monthly")
    command("import_ledger", project.slug, str(path))
    assert api.window() == ["Bill monthly"]


def test_irp_capture_agrees_on_what_is_in_force(api, history):
    ledger = list(map(json.loads, fetched(api, "/ledger.jsonl").splitlines()))
    ours = {entry["id"] for entry in api.get("/entries", status="in_force")["entries"]}
    assert {entry["id"] for entry in active_decisions(ledger)[0]} == ours


def test_lines_that_only_look_like_ours_act_on_nothing(api, load):
    look = {"about": "A", "changes": {"what": "Other", "review_on": "2020-01-01"}}
    load(
        {"type": "decision", "id": "A", "what": TRIAL},
        {"type": "correction", "id": "B", **look},
        {"type": "review", "id": "C", **look},
    )
    api.capture("A note", type="note", schema="irp-web/mend/1", **look)
    decision = api.get("/decisions/A")
    assert decision["what"] == TRIAL and "review_on" not in decision


def test_older_field_names_are_mended_too(api, load):
    load({"id": "A", "decision": "Bill mnothly", "reasoning": "Csah"})
    entry = correct(api, "A", what="Bill monthly", why="")["entry"]
    assert (entry["type"], entry["decision"], entry["why"]) == ("decision", "Bill monthly", "")


@pytest.mark.parametrize("method", ["ranked", "keyword"])
def test_a_correction_is_checked_but_never_against_itself(api, method):
    api.configure(check_method=method)
    trial = api.decide(TRIAL)
    assert correct(api, trial, what="The free trial lasts 21 days")["check"]["matches"] == []
    answer = correct(api, api.decide("Use blue buttons"), what="The free trial lasts 30 days")
    assert answer["check"]["match_id"] == trial
    [conflict] = api.get("/conflicts")["conflicts"]
    assert answer["conflicts"] == [conflict["id"]]
    assert "21 days" in conflict["evidence"][0]["quote"]


def test_an_amendment_is_no_conflict_with_the_decision_it_amends(api):
    trial = api.decide(TRIAL)
    api.decide("The free trial lasts 30 days", amends=trial)
    assert correct(api, trial, why="Enough to decide")["conflicts"] == []


def test_a_proposal_can_be_corrected(api):
    id = api.decide("Bill mnothly", type="proposal")
    correct(api, id, what="Bill monthly")
    assert api.found(status="proposed") == ["Bill monthly"]


def test_accepting_and_reinstating_start_from_the_mended_fields(api):
    proposal = api.decide("Bill monthly", type="proposal", owner="Ada")
    correct(api, proposal, owner="Grace")
    decision = api.capture("Bill monthly", accepts=proposal)["entry"]
    correct(api, decision["id"], tags=["money"])
    api.ok("POST", f"/decisions/{decision['id']}/retire", {"reason": "Over"})
    back = api.capture("Bill monthly", reinstates=decision["id"])["entry"]
    assert (back["owner"], back["tags"]) == ("Grace", ["money"])


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("corrections", {}),
        ("corrections", {"what": f" {TRIAL} ", "tags": [], "owner": None, "reason": "None"}),
        ("corrections", {"what": None}),
        ("corrections", {"timestamp": "2999-01-01"}),
        ("corrections", {"timestamp": None}),
        ("corrections", {"supersedes": "B"}),
        ("corrections", {"confidence": "total"}),
        ("reviews", {}),
        ("reviews", {"review_on": "2020-01-01"}),
        ("reviews", {"review_on": "soon"}),
    ],
)
def test_bad_input_is_refused(api, project, route, body):
    assert api.send("POST", f"/decisions/{api.decide(TRIAL)}/{route}", body).status_code == 400
    assert project.entries.count() == 1


@pytest.mark.parametrize("route", ["corrections", "reviews"])
def test_only_a_live_decision_or_proposal_is_mended(api, route):
    old, note = api.decide(TRIAL), api.decide("Hello", type="note")
    api.decide("No trial", supersedes=old)
    body = {"review_on": "2999-01-01"}
    replies = [api.send("POST", f"/decisions/{id}/{route}", body) for id in (old, note, "absent")]
    assert [reply.status_code for reply in replies] == [409, 404, 404]


def test_a_review_takes_a_decision_off_the_due_list(api, project):
    ids = {
        what: api.decide(what, review_on=str(project.today() + timedelta(days)))
        for what, days in (("Due", 0), ("Soon", 14), ("Later", 15))
    }
    assert (api.found(review="due"), api.found(review="soon")) == (["Due"], ["Soon", "Due"])
    api.ok("POST", f"/decisions/{ids['Due']}/reviews", {"review_on": None})
    assert api.found(review="soon") == ["Soon"]
    assert api.window() == ["Due", "Soon", "Later"]


def test_a_verdict_outlasts_a_typo_but_not_new_clashing_words(api):
    api.decide(TRIAL)
    id = api.decide("Teh free trial lasts 21 days")
    api.ok("POST", "/conflicts/1/judgments", {"outcome": "false_positive"})
    assert correct(api, id, what="The free trial lasts 21 days")["conflicts"] == ["CONFLICT-001"]
    assert correct(api, id, what="The free trial lasts 90 days")["conflicts"] == ["CONFLICT-002"]
    assert correct(api, id, owner="Ada")["conflicts"] == ["CONFLICT-002"]


def test_a_stored_vector_goes_with_the_wording_that_it_was_made_from(api, project):
    id = api.decide("Bill mnothly")
    store_vectors([(project.records.get(), np.ones(WIDTH, np.int8))])

    def held():
        view = ledger_view(project)
        return int(vectors_of(project, view, view.in_force())[0].get(1)[0])

    correct(api, id, owner="Ada")
    assert held() == 1
    correct(api, id, what="Bill monthly")
    assert not project.vectors.exists()
    store_vectors([(project.records.get(seq=1), np.full(WIDTH, 2, np.int8))])
    assert held() == 2
