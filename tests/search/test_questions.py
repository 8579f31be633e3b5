import re
from datetime import UTC, datetime

import pytest

from decisions.search import ranking
from decisions.search.questions import excerpt
from tests.support.api import Api
from tests.support.factories import ProjectFactory

_LIST = "/p/acme/decisions/"
_LOG = {
    "price": {"what": "Charge per seat", "why": "Buyers compare seats.", "domain": "Pricing"},
    "trial": {"what": "The free trial lasts 14 days", "owner": "Zoë Müller"},
    "apart": {"what": "Shipping is free", "why": "Trial orders doubled, as Rene showed."},
    "support": {
        "what": "Support answers within a day",
        "owner": "Søren",
        "why": "Paid\nplans expect it",
    },
    "test": {"what": "Run an A/B test of the $40 café plan in C++"},
    "us": {"what": "Launch in the US first", "why": "It suits us."},
    "chinese": {"what": "会员退款期限为七天"},
    "greek": {"what": "Η τιμολόγηση γίνεται μηνιαία"},
    "thai": {"what": "คืนเงินภายในเจ็ดวัน"},
}


def _found(api, question, **filters):
    return [entry["id"] for entry in api.get("/search", q=question, **filters)["entries"]]


def test_a_question_finds_what_it_asks_about(api, load):
    load(*({"type": "decision", "id": f"D-{n}", **f} for n, f in enumerate(_LOG.values())))
    ids = {name: f"D-{n}" for n, name in enumerate(_LOG)}
    expected = {
        "what did we decide about pricing and why?": ["price"],
        "How long is the free trial?": ["trial", "apart"],
        "trial,": ["trial", "apart"],
        '"free trial"': ["trial"],
        "why a “Free-Trial”?": ["trial"],
        '"free tri': ["trial", "apart"],
        '"trial free"': [],
        '"paid plans"': ["support"],
        "zoe": ["trial"],
        "what did Zoë's team decide?": ["trial"],
        "MULLER": ["trial"],
        "soren": ["support"],
        "René": ["apart"],
        '"cafe plan"': ["test"],
        "cafes": ["test"],
        "what about support?": ["support"],
        "what did we decide about the US?": ["us"],
        "(a/b)": ["test"],
        "is it $40?": ["test"],
        "$14": [],
        "c++?": ["test"],
        "shipp": ["apart"],
        "我们关于退款决定了什么？": ["chinese"],
        "款": ["chinese"],
        "ΤΙΜΟΛΟΓΗΣΗ": ["greek"],
        "เจ็ดวัน": ["thai"],
        "d-3": ["support"],
        "zebra": [],
        '"(*\\ ["': [],
    }
    found = {question: _found(api, question) for question in expected}
    assert found == {q: [ids[name] for name in names] for q, names in expected.items()}
    assert api.found(q="trial,") == []


def test_question_words_follow_the_projects_language(api, web):
    api.configure(language="de")
    wanted = api.decide("Die Preise gelten pro Nutzer")
    api.decide("Wir haben entschieden, was ins Büro kommt")
    assert _found(api, "Was haben wir über den Preis entschieden?") == [wanted]


def test_decisions_in_force_come_first_and_then_the_best_match(api):
    titled = api.decide("Refunds take a week")
    reasoned = api.decide("Keep receipts", why="They prove a refund.")
    retired = api.decide("Refund every refund request")
    api.ok("POST", f"/decisions/{retired}/retire", {"reason": "Costly"})
    assert _found(api, "refunds") == [titled, reasoned, retired]
    assert _found(api, "refunds", limit=1, offset=1) == [reasoned]
    assert _found(api, "refunds", status="retired") == [retired]
    assert _found(api, f"what is {retired}?")[0] == retired
    assert _found(api, titled[4:]) == [titled]
    assert _found(api, "what did we decide?")[:2] == [reasoned, titled]


def test_a_replaced_match_brings_what_holds_today(api, web):
    old = api.decide("Host on Heroku")
    latest = api.decide("Move to Fly", supersedes=api.decide("Move to AWS", supersedes=old))
    found = api.get("/search", q="heroku")["entries"]
    assert [(e["id"], e["found_by"]) for e in found] == [(latest, "replacement"), (old, "words")]
    assert "Took the place of a match" in web.get(_LIST, {"q": "heroku"}).text
    assert _found(api, '"on heroku"') == [old]


def test_new_and_corrected_words_are_found_at_once(api):
    id = api.decide("Open a café")
    assert _found(api, "cafe") == [id]
    api.ok("POST", f"/decisions/{id}/corrections", {"what": "Open a crêperie"})
    assert _found(api, "creperie", type="decision") == [id]
    assert _found(api, "cafe", type="decision") == []


def test_only_members_find_an_owner_by_full_name(api, owner, client):
    owner.first_name, owner.last_name = "Inés", "Okafor"
    owner.save()
    api.configure(public=True)
    id = api.decide("Bill monthly", owner=owner.username)
    assert _found(api, "what did ines decide?") == [id]
    assert client.get(f"{api.base}/search", {"q": "okafor"}).json() == {"count": 0, "entries": []}


def test_projects_are_sealed(api, member):
    other = ProjectFactory()
    id = Api(other, member(other, "admin")).decide("The free trial lasts 14 days")
    assert _found(api, "trial") == _found(api, '"free trial"') == _found(api, id) == []


@pytest.mark.parametrize("path", [_LIST, "/search/"])
def test_results_show_the_reason_with_matches_marked(api, web, path):
    api.decide("Invoices <b>go</b> out monthly", why="**Finance** reads each invoice.", owner="Zoë")
    page = web.get(path, {"q": "zoe's quarterly invoices?"}).text
    assert "<mark>Invoices</mark> &lt;b&gt;go" in page
    assert "Finance reads each <mark>invoice</mark>." in page
    assert "<mark>Zoë</mark>" in page
    assert "Nothing here says “quarterly”" in page


def test_a_late_match_is_brought_into_view(api, web):
    api.decide("Bill monthly", why="Many words. " * 40 + "Auditors asked.", body="See the annex.")
    assert "<mark>Auditors</mark> asked." in web.get(_LIST, {"q": "auditor"}).text
    assert "Auditors" not in web.get(_LIST).text
    assert "Found in its details" in web.get(_LIST, {"q": "annex"}).text


def test_a_reason_is_shown_as_one_line_of_plain_text():
    assert (
        excerpt("## Why\n\n- [Costs](https://example.org) of `x`\n- more") == "Why Costs of x more"
    )
    assert excerpt("word " * 100).endswith("word…")


def test_it_says_when_a_phrase_was_not_looked_for_everywhere(api, web, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_READ_FOR_A_PHRASE", 1)
    titled = api.decide("The free trial is short")
    api.decide("Bill monthly", why="After the free trial")
    assert _found(api, '"free trial"') == [titled]
    assert "only the likeliest" in web.get(_LIST, {"q": '"free trial"'}).text


def test_an_accepted_proposal_is_shown_as_its_decision(api, web):
    proposal = api.decide("Bill fortnightly", type="proposal")
    decision = api.decide("Bill every two weeks", accepts=proposal)

    def listed(**query):
        return [record.id for record in web.get(_LIST, query).context["records"]]

    assert listed() == listed(q="bill") == listed(q="fortnightly") == [decision]
    assert listed(status="accepted") == listed(type="proposal") == [proposal]
    assert listed(type="all") == [decision, proposal]


def test_members_see_which_rows_are_in_an_open_conflict(api, web):
    first = api.decide("The free trial lasts 14 days")
    api.decide("The free trial lasts 30 days")
    api.decide("Bill monthly")
    mark = 'href="/p/acme/conflicts/1/">Open conflict'
    assert web.get(_LIST).text.count(mark) == 2
    assert web.get("/search/", {"q": "trial"}).text.count(mark) == 2
    api.configure(public=True)
    assert "Open conflict" not in type(web)().get(_LIST).text
    api.ok("POST", f"/decisions/{first}/retire", {"reason": "Too short"})
    assert "Open conflict" not in web.get(_LIST).text


def test_the_other_filters_are_folded_until_one_is_in_use(api, web):
    api.decide("Bill monthly", tags=["money"], owner="Finance", domain="Billing")
    in_view, folded = web.get(_LIST, {"owner": "Finance"}).text.split('class="more-filters">')
    assert re.findall(r'<select[^>]* name="(\w+)"', in_view) == ["status", "domain", "owner"]
    assert 'name="tag"' in folded
    for query in ({"tag": "money"}, {"as_of": "2024-01-01"}):
        assert 'class="more-filters" open>' in web.get(_LIST, query).text
    assert 'class="notice error">“In force on” is not' in web.get(_LIST, {"as_of": "soon"}).text


@pytest.mark.parametrize("most_in_a_request", [500, 0])
def test_export_these_exports_what_was_found(api, web, run_jobs, monkeypatch, most_in_a_request):
    monkeypatch.setattr("decisions.exports.tasks.MOST_IN_A_REQUEST", most_in_a_request)
    api.decide("Refunds take a week")
    api.decide("Bill monthly")
    page = web.get(_LIST, {"q": "what about refunds?", "since": "2020-01-01"}).text
    link = re.search(r'href="([^"]*export/csv[^"]*)"', page)[1].replace("&amp;", "&")
    if not most_in_a_request:
        web.get(link)
        run_jobs()
    exported = b"".join(web.get(link.replace("&progress=1", "")).streaming_content).decode()
    assert "Refunds take a week" in exported
    assert "Bill monthly" not in exported


def test_with_the_models_it_also_finds_by_meaning(api, web, load, models):
    load(
        {"type": "decision", "id": "D-1", "what": "Refunds are given within 30 days of purchase"},
        {"type": "decision", "id": "D-2", "what": "The mobile app is written in Kotlin"},
    )
    question = "can customers get their money back?"
    assert _found(api, question) == []
    api.configure(check_method="meaning")
    [found] = api.get("/search", q=question)["entries"]
    assert (found["id"], found["found_by"]) == ("D-1", "meaning")
    assert "Found by meaning" in web.get(_LIST, {"q": question}).text
    assert _found(api, "where do zebras sleep?") == _found(api, '"money back"') == []


def test_a_question_in_other_words_finds_a_terse_decision_first(api, load, models):
    api.configure(check_method="meaning")
    texts = ("AEs can discount max 15%", "Give each customer a named contact", "no deploys on fri")
    load(*({"type": "decision", "id": f"D-{n}", "what": what} for n, what in enumerate(texts)))
    assert api.get("/search", q="Can I give a customer 20% off?")["entries"][0]["id"] == "D-0"


def test_a_question_about_a_period_finds_what_was_decided_in_it(api, load, web, monkeypatch):
    now = datetime(2025, 3, 12, 12, tzinfo=UTC)
    monkeypatch.setattr("decisions.models.projects.now", lambda: now)
    log = {
        "old": ("Payroll runs in the last week of March", "2024-11-05"),
        "trial": ("The trial lasts 30 days", "2025-03-04"),
        "fax": ("Drop the fax line", "2025-03-09"),
        "new": ("Trials need no card", "2025-03-11"),
    }
    load(*({"type": "decision", "id": id, "what": w, "timestamp": t} for id, (w, t) in log.items()))
    expected = {
        "what did we decide last week?": ["fax", "trial"],
        "Last week": ["fax", "trial"],
        "what did we decide about trials this week?": ["new"],
        "decisions from yesterday": ["new"],
        "what did we agree in November?": ["old"],
        "what was decided in March 2024": [],
        "what did we decide in 2024?": ["old"],
        "what did we decide about payroll in March?": ["old"],
        "does payroll run in the last week?": ["old"],
        'what did we decide about "last week"?': ["old"],
    }
    assert {question: _found(api, question) for question in expected} == expected
    for url in (_LIST, "/search/"):
        page = web.get(url, {"q": "what did we decide last week?"}).text
        assert "/p/acme/summary/?since=2025-03-03&amp;until=2025-03-09" in page


def test_initials_find_an_acronym_and_not_an_ordinary_word(api):
    short = api.decide("SSO is for the Enterprise plan")
    spelt = api.decide("Staff use single sign-on")
    api.decide("Discounts cap at 30%")
    for question in ("single sign-on", "What about single sign on?"):
        assert _found(api, question) == [spelt, short]
    assert _found(api, '"single sign-on"') == [spelt]
    assert _found(api, "customer advisory panel") == []
