"""Installs the project away from the checkout, as users do."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.models import FOLDER
from tests.support.server import Site

pytestmark = [pytest.mark.slow, pytest.mark.no_repeat]

ROOT = Path(__file__).resolve().parents[2]


def run(*command):
    subprocess.run([str(part) for part in command], check=True, timeout=900)


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize(
    "source", [wheel, lambda folder: f"git+file://{ROOT}"], ids=["wheel", "git"]
)
def test_an_install_serves_with_all_its_files(tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    bin = tmp_path / "venv/bin"
    run(
        bin / "pip",
        "install",
        "-q",
        "--no-compile",
        "-c",
        ROOT / "constraints.txt",
        source(tmp_path),
    )
    [packages] = (tmp_path / "venv/lib").glob("python*/site-packages")
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).split()
    for name in tracked:
        if name.startswith(("templates/", "static/")):
            assert (packages / "irp_site" / name).is_file()
        elif name.startswith(("irp_site/", "decisions/", "conflicts/")):
            assert (packages / name).is_file() == ("/training/" not in name)

    with Site(tmp_path / "data", command=[bin / "irp-web"]) as site:
        server = site.prepare().serve()
        status, page = server.call("GET", "/sign-in/")
        assets = re.findall(r'"(/static/[^"]+)"', page.decode())
        assert (status, len(assets) > 3) == (200, True)
        assert {server.call("GET", asset)[0] for asset in assets} == {200}
        server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
        answer = server.api("POST", "/check", {"proposal": "The free trial lasts 30 days"})[1]
        assert answer["status"] == "conflict"


def test_the_lowest_versions_that_we_name_work(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = ("mcp", "meaning", "oidc", "postgres", "slack")
    named = project["dependencies"] + [
        r for e in extras for r in project["optional-dependencies"][e]
    ]
    floors = [re.sub(r">=([\d.]+).*", r"==\1", requirement) for requirement in named]
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    bin = tmp_path / "venv/bin"
    run(bin / "pip", "install", "-q", "--no-compile", ROOT, *floors)

    with Site(tmp_path / "data", command=[bin / "irp-web"]) as site:
        site.env |= {
            "IRP_MODELS_DIR": str(FOLDER),
            "IRP_OIDC_ISSUER": "https://login.example",
            "IRP_OIDC_CLIENT_ID": "irp",
            "IRP_OIDC_CLIENT_SECRET": "secret",
        }
        server = site.prepare().serve(workers=1)
        assert server.call("GET", "/sign-in/")[0] == 200
        assert server.call("GET", "/api/v1/openapi.json")[0] == 200
        assert server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})[0] == 201
        answer = server.api("POST", "/check", {"proposal": "The free trial lasts 30 days"})[1]
        assert answer["status"] == "conflict"
        server.api("PUT", "/documents/faq.md", {"text": "You can try it free for a month."})
        assert server.api("POST", "/sweeps", {})[0] == 201
        (tmp_path / "log.html").write_text(
            "<h1>Decisions</h1><ul><li>2024-03-01: Ship it</li></ul>"
        )
        (tmp_path / "0001-van.rst").write_text("Rent a van\n==========\n\n:Status: Accepted\n")
        site.run("create_project", "pages")
        for name in ("log.html", "0001-van.rst"):
            assert "Added 1 " in site.run("import_ledger", "pages", tmp_path / name)
        site.run("export_ledger", "acme", "--format", "xlsx", "--out", tmp_path / "log.xlsx")
        site.run("create_project", "copy")
        site.run("import_ledger", "copy", tmp_path / "log.xlsx")
        assert "lasts 14 days" in site.run("export_ledger", "copy")
