import json

import pytest


@pytest.mark.parametrize(
    ("earlier", "tags", "proposal", "word"),
    [
        (
            "Use React for the core UI",
            ["frontend"],
            "We should use Vue for the frontend",
            "frontend",
        ),
        (
            "API design: use REST principles",
            [],
            "API versioning: keep v1 backward compatible",
            "api",
        ),
    ],
)
def test_keyword_matches_on_a_shared_word(api, earlier, tags, proposal, word):
    id = api.decide(earlier, tags=tags)
    answer = api.check(proposal, method="keyword")
    assert (answer["verdict"], answer["match_id"], answer["matched_on"]) == ("warn", id, [word])


def test_keyword_takes_the_newest_in_the_window_and_obeys_stopwords(api):
    api.configure(check_method="keyword", window_size=2)
    ids = [api.decide(what) for what in ("Invoices are final", "Export invoices", "Export weekly")]
    assert [match["id"] for match in api.check("Export invoices")["matches"]] == [ids[2]]
    assert api.check("Final offer")["status"] == "clear"
    api.configure(stopwords=["Export"])
    assert api.check("Export invoices")["match_id"] == ids[1]


def test_ranked_looks_past_the_window_unless_told_not_to(api):
    api.configure(window_size=1)
    old = api.decide("Keep deleted workspaces for 30 days")
    api.decide("Ship on Tuesdays")
    answer = api.check("Keep deleted workspaces for 90 days")
    assert (answer["match_id"], answer["matches"][0]["in_window"]) == (old, False)
    assert {"deleted", "workspaces"} <= set(answer["matched_on"])
    api.configure(check_scope="window")
    assert api.check("Keep deleted workspaces for 90 days")["matches"] == []


def test_a_clear_answer_has_no_verdict_and_counts_what_it_read(api):
    api.decide("Bill yearly", supersedes=api.decide("Bill monthly"))
    answer = api.check("Paint the office")
    assert (answer["status"], answer["checked"], answer["superseded"]) == ("clear", 1, 1)
    assert not {"verdict", "match_id", "matched_on", "score"} & answer.keys()


def test_ranked_does_not_warn_on_a_tag_alone(api):
    api.decide("Lock the stockroom at six", tags=["policy"])
    assert api.check("Reimburse train fares", tags=["policy"])["status"] == "clear"


@pytest.mark.parametrize("method", ["ranked", "keyword"])
@pytest.mark.parametrize("link", ["supersedes", "amends"])
def test_what_a_proposal_replaces_or_amends_is_no_warning(api, method, link):
    id = api.decide("The free trial lasts 14 days")
    assert api.check("The free trial lasts 30 days", method=method)["status"] == "conflict"
    answer = api.check("The free trial lasts 30 days", method=method, **{link: id})
    assert answer["status"] == "clear"


def test_the_form_the_api_and_the_command_agree(api, web, command):
    api.decide("The free trial lasts 14 days")
    text = "The free trial lasts 30 days"
    answer = api.check(text)
    assert json.loads(command("check_proposal", "acme", text, "--json")) == answer
    [card] = web.post("/p/acme/propose/", {"what": text}).context["check"]["warnings"]
    first = answer["matches"][0]
    assert (card.match.kind, card.match.reason) == (first["kind"], first["reason"])
    with pytest.raises(SystemExit, match="10"):
        command("check_proposal", "acme", text, "--strict")
    assert api.get("/entries")["count"] == 1
