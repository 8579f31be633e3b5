"""A standing project, with its admin's API and signed-in browser."""

import json
from io import StringIO
from pathlib import Path

import pytest


@pytest.fixture
def member(db):
    from tests.support.factories import MembershipFactory, UserFactory

    def make(project, role):
        return MembershipFactory(project=project, role=role).user if role else UserFactory()

    return make


@pytest.fixture
def project(db):
    from tests.support.factories import ProjectFactory

    return ProjectFactory(slug="acme", name="Acme")


@pytest.fixture
def owner(project, member):
    return member(project, "admin")


@pytest.fixture
def api(project, owner):
    from tests.support.api import Api

    return Api(project, owner)


@pytest.fixture
def web(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def command(db):
    """Runs a management command and returns what it printed."""
    from django.core.management import call_command

    def run(*args):
        out = StringIO()
        call_command(*map(str, args), stdout=out, stderr=StringIO())
        return out.getvalue()

    return run


@pytest.fixture
def run_jobs(db):
    """Runs the queued jobs in this process, oldest first, as a worker would."""
    from decisions.jobs.running import run_job
    from decisions.models import Job

    def run():
        while job := Job.objects.filter(status="queued").last():
            run_job(job.id)

    return run


@pytest.fixture
def load(project, command, tmp_path):
    """Imports lines (text, or values to write as JSON) into the standing project."""

    def run(*lines, flags=()):
        text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / "ledger.jsonl").write_bytes(text.encode())
        return command("import_ledger", project.slug, tmp_path / "ledger.jsonl", *flags)

    return run


@pytest.fixture(autouse=True)
def _no_models(settings, tmp_path):
    """So that models in the developer's own data folder change no test."""
    settings.MODELS_DIR = tmp_path / "no models"
    settings.MODELS_IN_PROCESS = True


@pytest.fixture
def models(settings, _no_models):
    """Gives this process the real models. For a server, pass the folder as IRP_MODELS_DIR."""
    from decisions.ml.catalogue import is_installed
    from tests.support.models import FOLDER
    from tests.support.programs import lacking

    if not is_installed(FOLDER):
        lacking("The check by meaning (`make test-models`)")
    settings.MODELS_DIR = FOLDER
    return FOLDER


@pytest.fixture
def language_model(db):
    """A stand-in, set up as in Site settings. A project must still choose it. See `chat_server`."""
    from decisions.ml.language_model import _shared_chat
    from decisions.models import LanguageModelSettings
    from tests.support.chat_stand_in import chat_server

    _shared_chat.cache_clear()
    with chat_server() as server:
        LanguageModelSettings.objects.create(pk=1, url=server.url, model="stand-in")
        yield server


@pytest.fixture
def samples():
    """Invented logs, ledgers and notes, in the shapes of real files."""
    return Path(__file__).parents[1] / "samples"
