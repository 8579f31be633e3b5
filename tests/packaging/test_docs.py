"""The links in the docs resolve, and the source paths that they name exist."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *MANUAL]
SOURCE_PATH = re.compile(
    r"`((?:benchmarks|irp_site|decisions|conflicts|templates|static|tests)/[\w./-]*)`"
)
MODULE_COMMAND = re.compile(
    r"-m ((?:benchmarks|irp_site|decisions|conflicts|tests)(?:\.\w+)+)(?![\w.])"
)
# These name a team's own documents, not our source.
USERS_PATHS = {"conflicts/KNOWN.md"}


def missing_paths(text):
    paths = set(SOURCE_PATH.findall(text)) - USERS_PATHS
    missing = [path for path in paths if not (ROOT / path).exists()]
    for module in MODULE_COMMAND.findall(text):
        path = ROOT / module.replace(".", "/")
        if not (path.is_dir() or path.with_suffix(".py").exists() or path.name.isupper()):
            missing.append(module)
    return sorted(missing)


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    targets = [child.attrGet("href") or child.attrGet("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    titles = [text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_and_source_path_exists(page):
    assert broken_links(page) + missing_paths(page.read_text("utf-8")) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# It's here\n\n[1](#its-here) [2](a.md#gone) ![3](gone.png) `[4](code.md)`")
    assert broken_links(page) == ["a.md#gone", "gone.png"]


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links(ROOT / "README.md"))


def test_a_stale_path_is_noticed():
    text = "See `decisions/ledger/` and `decisions/gone.py`, or run `python -m tests.gone`."
    assert missing_paths(text) == ["decisions/gone.py", "tests.gone"]


def test_each_folder_in_the_layout_exists():
    layout = (ROOT / "docs/architecture.md").read_text().split("## Layout")[1].split("```")[1]
    parents, folders = [], []
    for indent, names in re.findall(r"^( *)((?:\w+/ *)+)", layout, re.MULTILINE):
        parents = parents[: len(indent) // 2]
        folders += ["".join(parents) + name for name in names.split()]
        parents.append(names.split()[0])
    assert "decisions/imports/formats/" in folders
    assert [folder for folder in folders if not (ROOT / folder).is_dir()] == []
