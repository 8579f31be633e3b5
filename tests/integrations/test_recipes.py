"""The scripts on the Integrations page, run as they are copied from it against a real site."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.support.programs import program
from tests.support.server import Site

NEVER = "Never sell customer data to advertisers"
KEEP = "Keep deleted workspaces for 30 days"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program("curl"), program("jq")
    with Site(tmp_path_factory.mktemp("recipes") / "data") as site:
        server = site.prepare().serve(workers=1)
        server.api("PATCH", "/settings", {"public": True, "window_size": 1})
        for what in (NEVER, KEEP):
            server.api("POST", "/capture", {"what": what})
        server.reading_token = site.run("create_token", "admin", "--scope=read").strip()
        yield server


@pytest.fixture
def run(server, tmp_path):
    page = BeautifulSoup(server.call("GET", "/p/acme/integrations/")[1], "html.parser")
    address = f"{server.url}/api/v1/projects/acme"
    given = os.environ | {"IRP_URL": address, "IRP_TOKEN": server.reading_token, "no_proxy": "*"}

    def run(name, **env):
        command = ["sh", "-c", page.select_one(f"#{name} pre").text]
        return subprocess.run(
            command, cwd=tmp_path, env=given | env, capture_output=True, text=True
        )

    return run


def test_the_sample_requests_read_check_and_record(run, server):
    printed = run("requests", IRP_TOKEN=server.site.token).stdout
    assert NEVER in printed
    assert '"command":"check"' in printed
    assert server.api("GET", "/entries?q=invoices")[1]["count"] == 1


def test_irp_capture_reads_the_fetched_files(run, server, tmp_path):
    assert run("fetch_files").returncode == 0
    server.api("POST", "/capture", {"what": "Support answers within a day"})
    assert run("fetch_files").returncode == 0

    command = [Path(sys.executable).with_name("irp"), "inherit", "--json"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "Support answers within a day" in printed
    assert json.loads((tmp_path / ".irp/current.json").read_text())["active"][0]["what"] == NEVER


def test_fetching_loses_nothing_when_it_fails_or_the_folder_has_entries_of_its_own(run, tmp_path):
    def files():
        return {path.name: path.read_text() for path in (tmp_path / ".irp").iterdir()}

    run("fetch_files")
    with (tmp_path / ".irp/ledger.jsonl").open("a") as ledger:
        ledger.write('{"type": "decision", "id": "IRP-1", "what": "Recorded on a laptop"}\n')
    before = files()

    assert run("fetch_files", IRP_TOKEN="wrong").returncode != 0
    assert "lines that the site lacks" in run("fetch_files").stderr
    assert files() == before


def test_a_line_of_a_pull_request_that_conflicts_is_named(run, tmp_path):
    text = (
        'Tidy $(touch ran) `touch ran` "clean-up" \\c\r\n\r\n## Changes\r\n'
        "- [x] Keep deleted workspaces for 90 days\r\n---\r\nEND\r\nRename a job"
    )
    done = run("check_pull_request", PR_TEXT=text)
    [line] = done.stdout.splitlines()
    assert done.returncode == 10
    assert line.startswith('Possible conflict: "Keep deleted workspaces for 90 days" against')
    assert KEEP in line
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    ["", "Fix a typo", "Fix\n<!-- e.g.\nKeep deleted workspaces for 90 days\n-->", "é" * 2500],
)
def test_a_pull_request_with_no_conflict_passes(run, text):
    done = run("check_pull_request", PR_TEXT=text)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Nothing flagged" in done.stdout


def test_a_pull_request_that_could_not_be_checked_does_not_pass(run, server):
    for env in ({"IRP_TOKEN": "wrong"}, {"IRP_URL": f"{server.url}/api/v1/projects/absent"}):
        done = run("check_pull_request", PR_TEXT="Fix a typo", **env)
        assert (done.returncode, done.stdout) == (1, "")
