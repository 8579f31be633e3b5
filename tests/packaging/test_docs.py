"""The source paths that the docs name exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_named_source_path_exists(page):
    assert missing_paths(page.read_text()) == []


def test_a_stale_path_is_noticed():
    text = "See `decisions/ledger/` and `decisions/gone.py`, or run `python -m tests.gone`."
    assert missing_paths(text) == ["decisions/gone.py", "tests.gone"]


def test_each_folder_in_the_layout_exists():
    layout = (ROOT / "docs/architecture.md").read_text().split("```")[1]
    parents, folders = [], []
    for indent, names in re.findall(r"^( *)((?:\w+/ *)+)", layout, re.MULTILINE):
        parents = parents[: len(indent) // 2]
        folders += ["".join(parents) + name for name in names.split()]
        parents.append(names.split()[0])
    assert "decisions/imports/formats/" in folders
    assert [folder for folder in folders if not (ROOT / folder).is_dir()] == []
