"""Words that only operators and programmers know stay off the pages of everyone else."""

import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from irp_site.dashboard.example import build_example
from tests.server.test_every_url import PAGES, filled

TEMPLATES = Path(__file__).resolve().parents[2] / "templates"
TEMPLATE_CODE = re.compile(r"{%.*?%}|{{.*?}}|{#.*?#}|<[^<>]*>", re.DOTALL)
# Tuning lists the changes to the settings.
ABOUT_SETTINGS_OR_PLUGINS = {"settings/", "tuning/", "integrations/", "integrations/slack/"}
HASH_OR_COMMAND = re.compile(r"\b[0-9a-f]{64}\b|\bcurl -")


def templates_that_say(words):
    texts = {path: TEMPLATE_CODE.sub(" ", path.read_text()) for path in TEMPLATES.rglob("*.html")}
    found = (path for path, text in texts.items() if re.search(words, text, re.IGNORECASE))
    return {path.relative_to(TEMPLATES).as_posix() for path in found}


def test_only_settings_and_plugin_templates_speak_of_the_window():
    others = templates_that_say(r"\bwindow\b") - {"integrations/integrations.html"}
    assert others == {"dashboard/project_settings.html"}


def test_no_template_speaks_of_the_gate():
    assert templates_that_say(r"\bgate\b") <= {"integrations/integrations.html"}


@pytest.fixture
def pages(admin_user, admin_client):
    """The example's pages, by their route."""
    example = build_example(admin_user)
    urls = {path: f"/p/{example.slug}/{filled(path, example, admin_user)}" for path in PAGES}
    replies = {path: admin_client.get(url, follow=True) for path, url in urls.items()}
    return {
        path: BeautifulSoup(reply.text, "html.parser")
        for path, reply in replies.items()
        if reply["Content-Type"].startswith("text/html") and not reply.streaming
    }


def test_pages_keep_the_window_hashes_and_commands_out_of_the_way(pages):
    with_window = {path for path, page in pages.items() if "the window" in page.text.lower()}
    assert "settings/" in with_window
    assert with_window <= ABOUT_SETTINGS_OR_PLUGINS
    found = [
        (path, text)
        for path, page in pages.items()
        for text in page.find_all(string=HASH_OR_COMMAND)
    ]
    assert found
    assert [path for path, text in found if not text.find_parent("details", open=False)] == []
