import pytest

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


def test_a_line_that_another_conflict_disputes_is_not_agreed(api, web):
    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    put(api, "b.md", SHIPPING.format(50))
    put(api, "c.md", "Keep 30 memos.")
    put(api, "d.md", "Keep 50 memos.")
    sweep(api)
    other = api.project.conflicts.get(number=2)
    document = api.project.documents.get(path="b.md")
    other.evidence.create(position="A", quote=SHIPPING.format(50), document=document, line=1)
    assert api.get("/conflicts/1")["edit"] == "unsure"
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
        assert "now agree" in page and "Hold further work" not in page


@pytest.mark.parametrize("other_answer", ["Yes.", "No."])
def test_a_changed_answer_is_the_old_ones_new_wording(api, web, other_answer):
    disputed(api, "Guests cannot export reports.", FAQ.format("Yes.", other_answer))
    put(api, "b.md", FAQ.format("No.", other_answer))
    assert api.get("/conflicts/1")["edit"] in ("agree", "unsure")
    assert '#L3">b.md</a> now reads: “No.”' in web.get(PAGE).text


def test_a_stale_close_is_refused_above_the_conflict(api, web):
    disputed(api, SHIPPING.format(50), SHIPPING.format(75))
    page = web.post(PAGE, {"close": "edited", "seen": 0}).text
    assert page.index("has changed since you opened it") < page.index("<h1")
    assert "Back to your verdict" not in page
