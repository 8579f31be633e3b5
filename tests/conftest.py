import os

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.postgres import Postgres, available
from tests.support.programs import lacking
from tests.support.server import Site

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

pytest_plugins = ["tests.support.fixtures"]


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
