import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.postgres import Postgres, available
from tests.support.programs import lacking, program
from tests.support.server import Site, free_port, wait_until

# So that no test writes a key into the developer's own data folder.
os.environ["IRP_SECRET_KEY"] = "only for tests " * 4

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

pytest_plugins = ["tests.support.backups", "tests.support.fixtures", "tests.support.smtp"]


def pytest_addoption(parser):
    parser.addoption("--real-adrs", type=Path, help="other people's ADR folders: see docs/adr.md")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("real_adrs"):
        items[:] = [item for item in items if "real_adrs" not in item.fixturenames]


@pytest.fixture
def real_adrs(pytestconfig):
    """Data that is not in this repository. Its tests are collected only with `--real-adrs`."""
    return pytestconfig.getoption("real_adrs")


@pytest.fixture
def site(tmp_path):
    """A data folder and database of its own, for the real command and the real server."""
    with Site(tmp_path / "data") as site:
        yield site


@pytest.fixture(scope="session")
def postgres():
    """A throw-away cluster. A test that stops it must start it again."""
    if not available():
        lacking("PostgreSQL")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def pooled_url(postgres):
    """An empty database behind PgBouncer, which pools by transaction."""
    port, folder = free_port(), postgres.folder
    (folder / "pooler.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=irp\n"
        f"[pgbouncer]\nlisten_addr=127.0.0.1\nlisten_port={port}\nunix_socket_dir=\n"
        "auth_type=any\npool_mode=transaction\nserver_round_robin=1\n"
    )
    owner = ["-u", "postgres"] if os.geteuid() == 0 else []
    log = folder / "pooler.log"
    with log.open("w") as output:
        pooler = subprocess.Popen(
            [program("pgbouncer"), *owner, folder / "pooler.ini"], stderr=output
        )
    wait_until(lambda: "process up" in log.read_text())
    yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
    pooler.kill()
    pooler.wait()
