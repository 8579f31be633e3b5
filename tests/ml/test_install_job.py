import pytest

from decisions.accounts.links import first_admin_link
from decisions.jobs.queue import cancel_job
from decisions.jobs.running import run_job
from decisions.ml import catalogue
from decisions.models import Job
from decisions.projects import create_project
from tests.support.api import Api
from tests.support.factories import PASSWORD
from tests.support.server import free_port

ACCOUNT = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture(autouse=True)
def _own_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("IRP_DATA_DIR", str(tmp_path))


def test_the_first_page_offers_the_models_and_takes_no_for_an_answer(db, client):
    link = first_admin_link()
    offer = client.get(link).context["form"]["meaning"]
    assert offer.value() and "1.3 GB" in offer.label
    client.post(link, ACCOUNT)
    assert not Job.objects.exists() and create_project(slug="plain").check_method == "ranked"


def test_a_failed_download_leaves_a_working_site_and_a_retry(client, run_jobs, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # fails at once, without 23 seconds of retries
    home = client.post(first_admin_link(), ACCOUNT | {"meaning": "on"}, follow=True)
    assert "Installing the check by meaning" in home.text
    project = create_project(slug="early", owner=home.context["user"])
    api = Api(project, home.context["user"])
    api.decide("Loans last three weeks")
    assert "being installed" in api.capture("Loans last 10 days")["check"]["notice"]

    run_jobs()
    assert "try again" in client.get("/").text
    assert "Could not download" in client.get("/settings/").text
    assert api.capture("Loans last 12 days")["conflicts"]
    for _ in range(2):
        client.post("/settings/")
    cancel_job(Job.objects.get(status="queued"))
    assert "Try again" in client.get("/settings/").text


def test_once_they_are_there_waiting_projects_get_their_vectors(
    admin_client, models, run_jobs, project, load
):
    load({"type": "decision", "what": "Loans last three weeks"})
    admin_client.post("/settings/")
    early = create_project(slug="early")
    run_job(Job.objects.get().id)
    assert catalogue.is_installed(models)
    assert list(Job.objects.filter(kind="vectors").values_list("project")) == [(early.pk,)]
    assert f"/p/{project.slug}/settings/" in admin_client.get("/settings/").text
