"""The written answer to a question in search. A stand-in plays the language model."""

import json

import pytest
from django.test import Client

from decisions.search import cited_answer
from decisions.search.cited_answer import is_question
from tests.support.api import Api
from tests.support.chat_stand_in import FAILURES
from tests.support.factories import MembershipFactory

URL, QUESTION = "/p/acme/answer/", "How long is the trial?"


@pytest.fixture
def model(language_model, api, load):
    load(
        {"type": "decision", "id": "D-1", "what": "The trial lasts 14 days", "owner": "Zoe Park"},
        {"type": "decision", "id": "D-2", "what": "The trial lasts 30 days", "supersedes": "D-1"},
        {"type": "proposal", "id": "P-1", "what": "The trial never ends"},
        {"type": "decision", "id": "D-3", "what": "Invoices are in euros"},
    )
    api.configure(check_method="language_model")
    language_model.reply = replying(sentence("It lasts 30 days.", (2, "30 days")))
    return language_model


def sentence(text, *cited):
    return {"text": text, "citations": [{"number": n, "quote": quote} for n, quote in cited]}


def replying(*sentences):
    return lambda request: {"sentences": list(sentences)}


def asked(web, question=QUESTION):
    return web.post(URL, {"q": question}, headers={"HX-Request": "true"})


@pytest.mark.parametrize("text", [QUESTION, "UK launch?", "can we ship there", "试用期多久\uff1f"])
def test_a_question_is_recognised(text):
    assert is_question(text)


@pytest.mark.parametrize("text", ["", "?", "pricing?", "free trial", "May launch", '"why us?"'])
def test_words_to_look_for_are_no_question(text):
    assert not is_question(text)


def test_an_answer_links_its_decisions_and_marks_a_replaced_one(web, model):
    model.reply = replying(
        sentence("<b>30</b> days.", (2, "30 days")), sentence("It was 14.", (1, "14 days"))
    )
    page = asked(web).text
    assert '&lt;b&gt;30&lt;/b&gt; days. <a href="/p/acme/entries/2/"' in page
    assert ">[1]</a>" in page
    assert ">[2, no longer in force]</a>" in page
    assert "Zoe Park" in page
    assert "It was 14." in web.post(URL, {"q": QUESTION}).text  # without JavaScript
    [request] = model.requests
    sent = json.loads(request.context)["decisions"]
    assert [each["status"] for each in sent] == ["replaced", "in force", "in force"]
    assert sent[0]["replaced_by"] == 2
    assert "Zoe" not in request.text


def test_an_id_or_a_period_in_the_question_is_explained(web, model):
    asked(web, "What did we decide in 2025 besides D-3?")
    question = json.loads(model.requests[0].question)
    assert (question["ids"], question["period"]) == ({"D-3": 3}, ["2025-01-01", "2025-12-31"])


def test_it_says_when_nothing_was_decided(web, model):
    model.reply = replying()
    assert "Nothing was decided about this" in asked(web).text


@pytest.mark.parametrize("cited", [[], [(0, "euros")], [(4, "trial")], [(2, "60")], [(2, " ")]])
def test_an_answer_with_an_unsupported_sentence_is_not_shown(web, model, cited):
    model.reply = replying(sentence("Yes.", (2, "30 days")), sentence("Made up.", *cited))
    page = asked(web).text
    assert "did not match the decisions" in page
    assert "Made up" not in page


def test_a_failure_is_not_taken_for_nothing_decided(web, model):
    model.reply = lambda request: FAILURES["wrong key"]
    assert "There is no written answer: the language model" in asked(web).text


def test_beyond_the_budget_the_search_results_are_sent(web, model, monkeypatch):
    monkeypatch.setattr(cited_answer, "BUDGET_CHARS", 130)
    assert "read 2 of the project's 3 decisions" in asked(web).text
    assert "euros" not in model.requests[0].text


def test_only_a_members_post_of_a_question_calls_the_model(web, owner, project, member, model):
    type(project).objects.update(public=True)
    visitor, outsider, forged = Client(), Client(), Client(enforce_csrf_checks=True)
    outsider.force_login(member(project, None))
    forged.force_login(owner)
    for url in ("/p/acme/decisions/", "/search/"):
        assert "Answer this question" in web.get(url, {"q": QUESTION}).text
        assert "Answer this question" not in web.get(url, {"q": "trial"}).text
    for client in (visitor, outsider):
        assert "Answer this" not in client.get("/p/acme/decisions/", {"q": QUESTION}).text
    assert [asked(each).status_code for each in (visitor, outsider, forged)] == [401, 403, 403]
    assert web.get(URL, {"q": QUESTION}).status_code == 302
    assert [asked(web, text).status_code for text in ("trial", "why " * 99)] == [400, 413]
    type(project).objects.update(check_method="ranked")
    assert asked(web).status_code == 400
    assert model.requests == []


def test_each_project_is_asked_apart(web, owner, model):
    other = MembershipFactory(user=owner, role="admin").project
    Api(other, owner).decide("The trial is secret")
    assert web.get("/search/", {"q": QUESTION}).text.count("Answer this question") == 1
    Api(other, owner).configure(check_method="language_model")
    assert web.get("/search/", {"q": QUESTION}).text.count("Answer this question") == 2
    asked(web)
    web.post(f"/p/{other.slug}/answer/", {"q": QUESTION})
    held = [("30 days" in each.text, "secret" in each.text) for each in model.requests]
    assert held == [(True, False), (False, True)]
