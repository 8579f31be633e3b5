"""The deployment page as written, with only its paths, ports and host moved to loopback."""

import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.programs import program
from tests.support.server import PASSWORD, free_port, wait_until

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).resolve().parents[2] / "docs/deploy.md").read_text()


def block(language, moves):
    text = re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]
    for old, new in moves.items():
        text = text.replace(old, str(new))
    return text


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def browser_context_args():
    return {"ignore_https_errors": True}


@pytest.fixture
def deployed(site, tmp_path):
    """Yields the public address, and the address of the server behind nginx."""
    nginx, openssl = program("nginx"), program("openssl")
    port, tls = free_port(), free_port()
    moves = {
        "127.0.0.1:8000": f"127.0.0.1:{port}",
        "https://example.org": f"https://localhost:{tls}",
        "example.org": "localhost",
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{tls}",
        "/var/lib/irp-web": site.folder,
        "/var/log/nginx": tmp_path,
        "/etc/ssl": tmp_path,
    }
    unit = block("ini", moves)
    site.env |= dict(re.findall(r"^Environment=(\w+)=(.*)", unit, re.MULTILINE))
    serve = [*site.command, *shlex.split(re.search(r"ExecStart=(.*)", unit)[1])[1:]]
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout irp-web.key"
    subprocess.run([openssl, *certificate.split(), "-out", "irp-web.crt"], cwd=tmp_path, check=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {scratch}\n{block('nginx', moves)} }}"
    )
    with ExitStack() as running, (tmp_path / "server.log").open("w") as log:
        for command in (serve, [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]):
            process = subprocess.Popen(command, env=site.env, stdout=log, stderr=log)
            running.enter_context(process)
            running.callback(process.terminate)
        wait_until(lambda: "key=" in (tmp_path / "server.log").read_text() and listens(tls))
        yield site.env["IRP_BASE_URL"], f"http://127.0.0.1:{port}"


def test_recording_a_decision_through_nginx(deployed, site, page, sign_in, tmp_path):
    base, behind = deployed
    link = re.search(r"https\S+key=(\w+)", (tmp_path / "server.log").read_text())
    assert "max-age=31536000" in page.goto(link[0]).headers["strict-transport-security"]
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_label("Check by meaning too").uncheck()
    page.get_by_role("button", name="Create my account").click()
    page.wait_for_url(f"{base}/")
    page.context.clear_cookies()
    sign_in(page, base)
    assert {(c["secure"], c["path"]) for c in page.context.cookies()} == {(True, "/ledger/")}

    site.run("create_project", "acme")
    page.goto(f"{base}/p/acme/propose/")
    page.get_by_label("What is decided?").fill("Invoices go out monthly")
    page.get_by_role("button", name="Record decision").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Invoices go out monthly")

    # Over nginx's default limit on a body.
    (tmp_path / "log.jsonl").write_text('{"what": "Ship weekly"}' + " " * 2**20 + "\n")
    page.goto(f"{base}/p/acme/import/")
    page.locator("[type=file]").first.set_input_files(tmp_path / "log.jsonl")
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_role("button", name="Import 1").click()
    expect(page.get_by_role("link", name="Browse the decisions")).to_be_visible()

    assert page.request.get(f"{behind}/health", max_redirects=0).status == 200
    assert "no issues" in site.run("check", "--deploy", "--fail-level=WARNING")
    for log in ("irp-web.log", "irp-web-error.log"):
        assert link[1] not in (tmp_path / log).read_text()
    assert "/ledger/welcome/" in (tmp_path / "irp-web.log").read_text()
    assert PASSWORD not in (tmp_path / "server.log").read_text()


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "irp-web.service"
    unit.write_text(block("ini", {"/opt/irp-web/bin/irp-web": sys.executable}))
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"irp-web.service" not in done.stderr
