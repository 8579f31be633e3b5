import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from decisions.exports import adr, markdown
from decisions.imports.formats.adr import reader as adr_reader
from decisions.imports.formats.markdown import escaped, unescaped
from decisions.imports.formats.records import Choices, LogRecord

render = MarkdownIt("commonmark").enable("table").render
TRICKS = [r"C:\<img src=x>", r"\\<img src=x> 🙂", "![a](https://example.org/a.png)", r"\![a](b)"]
TRICKS += ["[a](https://example.org)", r"[a\](b) [c\\](d)", "[a]: https://example.org"]
_PIECES = [
    "]",
    "(b)",
    ": b",
    "[a]",
    "\\",
    "<",
    "!",
    "[",
    "img src=x>",
    "a](b)",
    "`",
    "\n",
    " ",
    "<img>",
    "![a](b)",
    "    ",
]


def is_live(markdown):
    """Whether it has an image or a link, or defines one for other text to use."""
    defined = {}
    html = render(markdown, defined)
    return "<img" in html or "<a " in html or bool(defined)


@given(st.lists(st.sampled_from(_PIECES)).map("".join))
def test_escaped_prose_is_harmless_and_reads_back(text):
    assert not is_live(escaped(text))
    assert unescaped(escaped(text)) == text


def logged(text):
    fields = dict.fromkeys(("what", "why", "body", "owner", "domain"), text)
    fields |= {"tags": [text], "alternatives": [text], "timestamp": "2026-01-02"}
    return LogRecord(where="", id="D-1", status="in_force", fields=fields)


@pytest.mark.parametrize("text", TRICKS)
def test_no_export_holds_a_tag_an_image_or_a_link(text):
    records = [logged(text)]
    files = [b"".join(markdown.chunks(text, records)), markdown.digest(text, records)]
    for content in (*files, *dict(adr.each_file(records)).values()):
        assert not is_live(content.decode())


@pytest.mark.parametrize("text", TRICKS)
def test_an_adr_reads_back_the_same_even_when_edited(text):
    record = logged(text)
    [(name, content)] = adr.each_file([record])
    [back] = adr_reader.read_adrs({name: content}, Choices()).records
    assert {key: back.fields[key] for key in record.fields} == record.fields
    [edited] = adr_reader.read_adrs({name: content + b"More.\n"}, Choices()).records
    assert edited.fields["body"] == f"{text}\nMore."


def test_an_older_export_keeps_the_authors_own_backslash():
    [(name, content)] = adr.each_file([logged("Plain")])
    assert b' "links_escaped": true,' in content
    older = content.replace(b' "links_escaped": true,', b"") + rb"[a\](b) \<i>"
    [back] = adr_reader.read_adrs({name: older}, Choices()).records
    assert back.fields["body"] == "Plain\n" + r"[a\](b) <i>"


def test_a_report_shows_a_quote_as_text(api, web):
    for name, count in (("a.md", 30), ("b.md", 50)):
        api.ok("PUT", f"/documents/{name}", {"text": f"Users can keep up to {count} memos."})
    api.ok("POST", "/sweeps", {})
    api.project.conflicts.get().evidence.update(quote=" ".join(TRICKS))
    html = render(web.get("/p/acme/conflicts/1/report/").text)
    assert "<img" not in html and "<a " not in html
    assert r"C:\&lt;img src=x&gt;" in html
