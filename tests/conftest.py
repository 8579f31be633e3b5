import os
import subprocess
from collections import Counter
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

pytest_plugins = [
    "tests.support.backups",
    "tests.support.fixtures",
    "tests.support.slack_stand_in",
    "tests.support.smtp",
]


def pytest_addoption(parser):
    parser.addoption(
        "--real-adrs", type=Path, help="other people's ADR folders: see benchmarks/README.md"
    )


@pytest.fixture
def real_adrs(pytestconfig):
    """Data that is not in this repository. Its tests are collected only with `--real-adrs`."""
    return pytestconfig.getoption("real_adrs")


def _uses_the_default_database(test):
    fixtures = set(test.fixturenames)
    if test.get_closest_marker("no_repeat") or "postgres" in fixtures:
        return False
    if "browser" in fixtures:  # these test the pages' scripts, so the quick ones are enough
        return not test.get_closest_marker("slow")
    return bool(
        fixtures & {"db", "transactional_db", "site", "shared_site"}
        or test.get_closest_marker("django_db")
        or hasattr(test.module, "Site")
    )


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Marks the database tests before `-m` selects, and orders the files afterwards."""
    if not config.getoption("real_adrs"):
        items[:] = [item for item in items if "real_adrs" not in item.fixturenames]
    for test in filter(_uses_the_default_database, items):
        test.add_marker("database")
    yield
    # Slow files go first, so that no process is left working alone at the end. Browser tests go
    # last: once Playwright's event loop is running, Django's ORM refuses to share its thread.
    slow_tests = Counter(test.path for test in items if test.get_closest_marker("slow"))
    items.sort(key=lambda test: (test.path.parent.name == "browser", -slow_tests[test.path]))


@pytest.fixture
def site(tmp_path):
    """A data folder and database of its own, for the real command and the real server."""
    with Site(tmp_path / "data") as site:
        yield site


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """A prepared site for all the tests of a file. See `Server.renew_project`."""
    with Site(tmp_path_factory.mktemp("shared") / "data") as site:
        yield site.prepare()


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
