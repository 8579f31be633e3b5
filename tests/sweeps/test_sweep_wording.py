import pytest

from conflicts.sweeps.finder import findings_in
from decisions.imports.formats.conversion import convert_file, html_to_markdown
from tests.support.word import paragraph, word_file
from tests.sweeps.test_edited_documents import PAYMENTS, SHIPPING, disputed, put, sweep

SWEEPS = "/p/acme/sweeps/"
NOTES = "Weekly meeting notes.md"


@pytest.fixture
def shipping(api):
    api.decide(SHIPPING.format(50))
    put(api, NOTES, f"# Monday, week 3\n\n{SHIPPING.format(75)}")
    assert len(sweep(api)) == 1


@pytest.mark.parametrize("name", [NOTES, "weekly meeting notes.docx", "Monday, week 3"])
def test_a_document_goes_by_the_names_that_people_see(shipping, api, web, name):
    for _ in range(2):
        web.post(SWEEPS, {"text": f"Shipping: $50 in the decision, $75 in {name}"})
    assert api.get("/conflicts/1")["closed_because"] == "known"
    assert api.project.known_mismatches.count() == 1
    assert web.post(SWEEPS, {"since": "7d", "paths": name}).status_code == 302


def test_the_sweeps_page_says_what_to_do_in_plain_words(shipping, web):
    web.post(SWEEPS, {"text": "Shipping"})
    page = web.post(SWEEPS, {"since": "7d", "paths": "Absent"}).text
    assert "both of its values" in page and 'If you mean <a href="/p/acme/conflicts/1/"' in page
    assert "No document or folder is called “Absent”" in page
    assert '<option value="Monday, week 3">' in page
    assert "What changed in the last 7 days" in page
    assert "Checked 1 document and 1 new or changed decision<" in page


def test_an_inbox_row_quotes_each_side(api, web):
    for path, name in (
        ("a.md", "Stripe"),
        ("b.md", "Stripe"),
        ("c.md", "Adyen"),
        ("d.md", "Adyen"),
    ):
        put(api, path, PAYMENTS.format(name))
    sweep(api)
    quotes = web.get("/p/acme/conflicts/").text.split('class="title quotes"')[1].split("</div>")[0]
    assert (quotes.count("Stripe"), quotes.count("Adyen")) == (1, 1)


@pytest.mark.parametrize("title", [[paragraph("Checkout PRD", "Heading1")], []])
def test_a_word_files_non_goal_is_found_and_quoted_as_written(api, title):
    api.decide("We will support Apple Pay at checkout")
    item = "Support for Apple Pay at checkout"
    data = word_file(*title, paragraph("Non-goals", "Heading1"), paragraph(item, level=0))
    text = convert_file("PRD.docx", data).text
    [finding] = findings_in(api.project, "PRD.md", text)
    put(api, "PRD.md", text)
    sweep(api)
    question = api.project.conflicts.get().question
    assert f"“{item}” (ruled out)" in question
    assert "not offer" not in finding.reason + question


def test_a_stray_word_is_no_title(api):
    said = "Customers can request a refund within {} days."
    disputed(api, said.format(14), said.format(30))
    assert api.project.conflicts.get().question.count("request a refund") == 2


def test_two_named_columns_keep_their_header():
    table = "<table><tr><td>Plan<td>Price per month<tr><td>Pro<td>$29"
    assert html_to_markdown(table).startswith("| Plan | Price per month |\n| --- |")
