"""GitHub's alerts, such as `> [!NOTE]`, in a decision's text and in documents."""

import pytest
from bs4 import BeautifulSoup

from conflicts.sweeps.passages import Source, passages_of


def parsed(reply):
    return BeautifulSoup(reply.text, "html.parser")


@pytest.mark.parametrize("kind", ["Note", "Tip", "Important", "Warning", "Caution"])
def test_an_alert_has_a_title_in_place_of_its_marker(api, web, command, tmp_path, kind):
    text = f"# Rent vans\n\n## Decision\n\nWe rent.\n\n> [!{kind.upper()}]\n> Only <b>*red*</b>.\n"
    (tmp_path / "0001-rent-vans.md").write_text(text)
    command("import_ledger", "acme", tmp_path / "0001-rent-vans.md")
    api.ok("PUT", "/documents/vans.md", {"text": text})
    for path in ("entries/1/", "documents/vans.md"):
        alert = parsed(web.get(f"/p/acme/{path}")).select_one(f".markdown-alert-{kind.lower()}")
        assert [p.text for p in alert.select("p")] == [kind, "Only <b>red</b>."]
        assert alert.em.text == "red"


def test_other_quotes_and_code_stay_as_written(api, web):
    text = "> [!OTHER]\n> One.\n\n```\n> [!NOTE]\n```\n\n> [!TIP]\n"
    api.ok("PUT", "/documents/vans.md", {"text": text})
    page = parsed(web.get("/p/acme/documents/vans.md"))
    assert page.blockquote.text.split() == ["[!OTHER]", "One."]
    assert page.select_one("pre code").text == "> [!NOTE]\n"
    assert [alert.text.strip() for alert in page.select(".markdown-alert")] == ["Tip"]


def test_a_sweep_quotes_an_alert_without_its_marker():
    text = "# Trial\n\n> [!WARNING]\n> The trial lasts 9 days.\n"
    passages = passages_of(Source("trial.md", is_target=True), text)
    assert [(each.line, each.text) for each in passages] == [(4, "The trial lasts 9 days.")]
