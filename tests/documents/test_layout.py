from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from decisions.documents.rendering import stretches_of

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


def laid_out(project, line, quote):
    return stretches_of(project, TEXT, [SimpleNamespace(line=line, quote=quote)])


@pytest.mark.parametrize(
    ("line", "quote", "marked", "around"),
    [
        (8, "The fee is **2%** now.", "The fee is 2% now.", "p"),
        (11, "Two", "Two", 'ol[start="2"] > li'),
        (15, "| Free | 3 |", "Free3", "table td"),
    ],
)
def test_a_note_stands_by_its_own_passage(project, line, quote, marked, around):
    quoted = BeautifulSoup(laid_out(project, line, quote)[1].quoted, "lxml")
    assert "".join(each.text for each in quoted.select(f"{around} mark")) == marked
    assert quoted.find(id=f"L{line}")
    assert not {"One", "Paid"} & set(quoted.text.split())


def test_a_documents_markup_stays_text(project):
    page = BeautifulSoup(stretches_of(project, TEXT, [])[0].rest, "lxml")
    assert not page.select("script, img, a[href^=javascript]")
    assert "<script>x</script>" in page.text
    assert "tags" not in page.text
