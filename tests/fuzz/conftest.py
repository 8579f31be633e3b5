"""Short seeded runs. IRP_TEST_FUZZ=N makes them N times as long."""

import os
import random

import pytest

from irp_site.dashboard.example import build_example


@pytest.fixture
def effort():
    return int(os.environ.get("IRP_TEST_FUZZ", "1"))


@pytest.fixture
def chance(request):
    return random.Random(request.node.name)


@pytest.fixture
def example(admin_user):
    return build_example(admin_user)
