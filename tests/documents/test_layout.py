from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from decisions.documents.rendering import render_with_notes

TEXT = """---
tags: a
---
# Title
<!-- a
comment -->

First. The fee is **2%** now. Last.

1. One
2. Two

| Plan | Seats |
|---|---|
| Free | 3 |
| Paid | 9 |

<script>x</script> ![](https://example.com/a.png) [a](javascript:x)
"""


def laid_out(project, *quotes, text=TEXT):
    notes = [SimpleNamespace(line=line, quote=quote) for line, quote in quotes]
    html = "".join(
        "".join(f'<div class="note">{number} {note.quote}</div>' for number, note in part.notes)
        + part.html
        for part in render_with_notes(project, text, notes)
    )
    return BeautifulSoup(html, "lxml")


@pytest.mark.parametrize(
    ("line", "quote", "marked", "around", "note"),
    [
        (8, "The fee is **2%** now.", "The fee is 2% now.", "p", ".note:has(+ p)"),
        (11, "Two", "Two", "ol > li", "li + li > .note"),
        (15, "| Free | 3 |", "Free3", "table td", ".note:has(+ table)"),
    ],
)
def test_a_note_stands_by_its_passage_and_splits_nothing(
    project, line, quote, marked, around, note
):
    page = laid_out(project, (line, quote))
    assert "".join(each.text for each in page.select(f"{around} mark")) == marked
    assert page.select(f"{around} #L{line}") and page.select(f"{around} mark + #passage-1")
    page.select_one(note).decompose()
    assert page.text.split() == laid_out(project).text.split()
    assert len(page.select("ol, table")) == 2


def test_notes_on_one_paragraph_are_numbered_in_reading_order(project):
    text = "One [two](https://example.com) three. Four."
    page = laid_out(project, (1, "Four."), (1, "two"), (1, "One"), (1, "One"), text=text)
    assert [each.text for each in page.select(".note")] == ["1 One", "2 One", "3 two", "4 Four."]
    assert [each["id"][-1] for each in page.select(".marker")] == ["1", "2", "3", "4"]
    assert not page.select("a .marker, mark mark")


@pytest.mark.parametrize(
    "text",
    ["", "```\nGone\n```", "> [!NOTE]\n> Other &#0; words", "|a|\n|-|", "<http://a.example/%00>"],
)
def test_a_note_keeps_its_marker_wherever_its_line_is(project, text):
    page = laid_out(project, (2, "Gone"), (9, ""), text=text)
    assert len(page.select(".note")) == len(page.select(".marker")) == 2


def test_an_empty_header_row_is_hidden(project):
    page = laid_out(project, text="| | |\n|-|-|\n|a|b|")
    assert [row.has_attr("hidden") for row in page.select("tr")] == [True, False]


def test_a_documents_markup_stays_text(project):
    page = laid_out(project)
    assert not page.select("script, img, a[href^=javascript]")
    assert "<script>x</script>" in page.text
    assert "tags" not in page.text
