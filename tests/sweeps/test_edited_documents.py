import pytest

from irp_site.server.migrate import rebuild_project

PAGE = "/p/acme/conflicts/1/"
SHIPPING = "Shipping is free on orders over ${}."
LAUNCH = "The mobile app launches in {}."
PAYMENTS = "We process card payments with {}."
FAQ = "## Can guests export reports?\n\n{}\n\n## Is there a dark theme?\n\n{}\n"


def put(api, path, text):
    api.ok("PUT", f"/documents/{path}", {"text": text})


def sweep(api):
    return api.ok("POST", "/sweeps", {})["conflicts"]


def disputed(api, one, other):
    put(api, "a.md", one)
    put(api, "b.md", other)
    assert len(sweep(api)) == 1


@pytest.mark.parametrize(
    ("said", "kept", "old", "new", "edit"),
    [
        (LAUNCH, "March", "June", LAUNCH.format("the summer"), "unsure"),
        (LAUNCH, "March", "June", LAUNCH.format("due course"), "unsure"),
        (LAUNCH, "March", "June", "The mobile app now launches in March.", "agree"),
        (PAYMENTS, "Stripe", "Adyen", PAYMENTS.format("a provider"), "unsure"),
        (PAYMENTS, "Stripe", "Adyen", "We process all card payments with Stripe.", "agree"),
    ],
)
def test_agreement_needs_a_sign_of_it(api, said, kept, old, new, edit):
    disputed(api, said.format(kept), said.format(old))
    put(api, "b.md", new)
    assert api.get("/conflicts/1")["edit"] == edit


def test_a_line_that_another_conflict_disputes_is_pointed_out(api, web):
    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    put(api, "b.md", SHIPPING.format(50))
    put(api, "c.md", "Keep 30 memos.")
    put(api, "d.md", "Keep 50 memos.")
    sweep(api)
    other = api.project.conflicts.get(number=2)
    document = api.project.documents.get(path="b.md")
    other.evidence.create(position="A", quote=SHIPPING.format(50), document=document, line=1)
    assert "CONFLICT-002</a>, which is still open" in web.get(PAGE).text


def test_an_edited_side_takes_the_old_ones_place(api, web):
    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    conflict = api.project.conflicts.get()
    before = dict(conflict.evidence.values_list("position", "quote")), conflict.question
    for old, new in (("75", "80"), ("75", "90")):
        put(api, "b.md", SHIPPING.format(new))
        assert sweep(api) == []
        conflict.refresh_from_db()
        assert list(conflict.evidence.values_list("position", "quote")) == [
            (letter, quote.replace(old, new)) for letter, quote in before[0].items()
        ]
        assert conflict.question == before[1].replace(old, new) != before[1]
    put(api, "b.md", SHIPPING.format(50))
    assert web.get(PAGE).text.count("now reads") == 1
    for path in ("a.md", "b.md"):
        page = web.get(api.project.documents.get(path=path).get_absolute_url()).text
        assert "Hold further work" not in page


@pytest.mark.parametrize("other_answer", ["Yes.", "No."])
def test_a_changed_answer_is_the_old_ones_new_wording(api, web, other_answer):
    disputed(api, "Guests cannot export reports.", FAQ.format("Yes.", other_answer))
    put(api, "b.md", FAQ.format("No.", other_answer))
    assert api.get("/conflicts/1")["edit"] in ("agree", "unsure")
    assert '#L3">b.md</a> now reads: “No.”' in web.get(PAGE).text


def test_a_stale_close_is_refused_above_the_conflict(api, web):
    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    page = web.post(PAGE, {"close": "edited", "seen": 0}).text
    assert page.index("has changed since you opened it") < page.index("conflict-sides")
    assert "Back to your verdict" not in page


TRIAL = "The trial lasts {} days. It starts at sign-up."


def closed_because(api):
    conflict = api.get("/conflicts/1")
    assert api.get("/gate")["passed"] == (conflict["status"] != "open")
    return conflict["closed_because"]


@pytest.fixture
def trial(api):
    decision = api.decide("The free trial lasts 14 days")
    put(api, "PRD.md", TRIAL.format(30))
    assert len(sweep(api)) == 1
    return decision


def test_only_the_sentence_that_clashes_is_evidence(trial, api):
    quotes = {row["quote"] for row in api.get("/conflicts/1")["evidence"]}
    assert quotes == {"The free trial lasts 14 days", "The trial lasts 30 days."}


@pytest.mark.parametrize("returns_as", [30, 21])
def test_it_closes_without_a_verdict_while_the_sides_agree(trial, api, returns_as):
    put(api, "PRD.md", TRIAL.format(14))
    assert (closed_because(api), sweep(api)) == ("agreed", [])
    assert api.project.conflicts.get().verdict == ""
    assert api.get("/conflicts/1")["judgments"] == []
    api.project.conflicts.update(status="open", closed_because="", edited_away="")
    rebuild_project(api.project)
    assert closed_because(api) == "agreed"
    put(api, "PRD.md", "Nothing about trials yet.")
    rebuild_project(api.project)
    assert closed_because(api) == "agreed"
    put(api, "PRD.md", TRIAL.format(returns_as))
    assert closed_because(api) is None


def test_it_closes_with_its_document_and_returns_in_another(trial, api, web):
    api.ok("DELETE", "/documents/PRD.md")
    assert closed_because(api) == "removed"
    assert "was removed" in web.get(PAGE).text
    put(api, "PRD.md", TRIAL.format(30))
    assert closed_because(api) is None
    api.ok("DELETE", "/documents/PRD.md")
    put(api, "renamed.md", TRIAL.format(30))
    assert (sweep(api), closed_because(api)) == (["CONFLICT-001"], None)


def test_correcting_the_decision_closes_and_reopens_it(trial, api):
    for days, reason in ((30, "agreed"), (14, None)):
        correction = {"what": f"The free trial lasts {days} days", "reason": "A typo"}
        api.ok("POST", f"/decisions/{trial}/corrections", correction)
        assert closed_because(api) == reason


def test_a_following_sentence_that_an_older_version_filed_holds_nothing_open(trial, api):
    row = api.project.conflicts.get().evidence.exclude(document=None).get()
    row.pk, row.quote, row.spans = None, "It starts at sign-up.", []
    row.save()
    put(api, "PRD.md", TRIAL.format(14))
    assert closed_because(api) == "agreed"


def test_quotes_are_shown_without_their_markdown(api, web):
    disputed(api, "**Keep** up to **30** memos.", "Keep _up to_ [50](http://x.test) `memos`.")
    assert "**30**" in api.get("/conflicts/1")["evidence"][0]["quote"]
    for url in (PAGE, "/p/acme/conflicts/", "/p/acme/documents/b.md"):
        page = web.get(url).text
        assert "**" not in page and "_up" not in page and "`memos" not in page
    assert "Keep <mark>up to 30</mark> memos." in web.get(PAGE).text


@pytest.mark.parametrize(
    ("outcome", "losing"), [("abandon", "B"), ("withdraw", "A"), ("reconcile", "AB")]
)
def test_an_edit_is_owed_from_the_verdict_until_it_is_made(api, web, outcome, losing):
    def owing():
        rows = web.get("/p/acme/documents/").context["rows"]
        return [row["document"].path for row in rows if row["edits"]]

    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    quotes = api.project.conflicts.get().evidence.filter(position__in=list(losing))
    paths = sorted(quote.document.path for quote in quotes)
    api.ok("POST", "/conflicts/1/judgments", {"outcome": outcome, "rationale": "Finance says so"})
    assert owing() == paths
    assert "still needs an edit" in web.get("/p/acme/conflicts/").text
    assert len(web.get("/p/acme/conflicts/?status=edit_owed").context["page"]) == 1
    assert f"Revise {paths[0]}" in web.get(PAGE).text
    assert "Edit owed" in web.get(f"/p/acme/documents/{paths[0]}").text
    put(api, paths[0], "Ask finance about shipping.")
    assert owing() == []
