"""A large export is a job, whose file is kept in the database."""

import io
import zipfile

import pytest
from django.test import Client

from decisions.errors import NotFound
from decisions.exports import tasks as exports_tasks
from decisions.exports.files import export
from decisions.jobs import running
from decisions.jobs.queue import cancel_job
from decisions.ledger import lookup
from decisions.models import ExportPiece, Job
from decisions.search.filters import Filters
from decisions.web import streaming
from tests.support.factories import ProjectFactory


@pytest.fixture(autouse=True)
def _large(load, monkeypatch):
    load(*({"type": "decision", "id": f"D-{n}", "what": f"Rule {n}"} for n in range(12)))
    monkeypatch.setattr(exports_tasks, "MOST_IN_A_REQUEST", 10)
    monkeypatch.setattr(streaming, "CHUNK_BYTES", 200)


@pytest.fixture
def visitor(project):
    project.public = True
    project.save()
    return Client()


def ask(browser, format="csv", **filters):
    reply = browser.get(f"/p/acme/export/{format}/", filters | {"progress": 1})
    assert reply.status_code == 302
    return Job.objects.get(pk=reply["Location"].split("/")[-2])


def contents(data):
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


@pytest.mark.parametrize("format", ["csv", "xlsx", "adr", "markdown", "digest"])
def test_the_released_addresses_answer_with_the_file(project, web, api, format):
    expected = contents(b"".join(export(project, format, Filters())))
    for reply in (web.get(f"/p/acme/export/{format}/"), api.send("GET", f"/export/{format}")):
        data = reply.getvalue()
        assert (contents(data), int(reply["Content-Length"])) == (expected, len(data))
    assert {job.status for job in project.jobs.all()} == {"done"}


def test_the_page_shows_progress_and_then_the_download(web, run_jobs):
    assert "/p/acme/export/csv/?progress=1" in web.get("/p/acme/decisions/").text
    job = ask(web)
    assert "Waiting for its turn" in web.get(job.get_absolute_url()).text
    file = f"/p/acme/exports/{job.id}/file/"
    assert web.get(file).status_code == 404
    run_jobs()
    assert file in web.get(job.get_absolute_url(), follow=True).text
    assert web.get(file).getvalue().count(b"Rule") == 12
    assert job.export_pieces.count() > 1


def test_a_small_export_needs_no_job_unless_its_entries_are_long(web, monkeypatch):
    monkeypatch.setattr(exports_tasks, "MOST_IN_A_REQUEST", 12)
    assert b"Rule 3" in web.get("/p/acme/export/csv/?progress=1").getvalue()
    assert not Job.objects.exists()
    monkeypatch.setattr(lookup, "BATCH_BYTES", 100)
    assert ask(web).status == "queued"


def test_a_job_keeps_to_its_filters(web, api, monkeypatch):
    monkeypatch.setattr(exports_tasks, "MOST_IN_A_REQUEST", 0)
    api.decide("Dated", timestamp="2020-02-02")
    data = web.get("/p/acme/export/csv/?since=2020-01-01&until=2020-12-31").getvalue()
    assert (b"Dated" in data, b"Rule" in data, Job.objects.count()) == (True, False, 1)


def test_asking_again_gives_the_same_job_until_the_project_changes(web, api, run_jobs):
    first = ask(web)
    assert ask(web) == first
    run_jobs()
    assert ask(web) == first
    api.decide("Newer")
    second = ask(web)
    api.configure(name="Renamed")
    assert len({first, second, ask(web)}) == 3


@pytest.mark.parametrize("format", ["csv", "xlsx", "adr"])
def test_cancelling_part_of_the_way_leaves_no_pieces(web, run_jobs, monkeypatch, format):
    job, create = ask(web, format), ExportPiece.objects.create
    monkeypatch.setattr(running, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(ExportPiece.objects, "create", lambda **p: (create(**p), cancel_job(job)))
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.cancelled, ExportPiece.objects.count()) == ("failed", True, 0)
    assert ask(web, format) != job


def test_a_run_replaces_the_pieces_of_a_killed_one(web, run_jobs):
    job = ask(web)
    for number in (0, 99):
        job.export_pieces.create(number=number, content=b"stale")
    run_jobs()
    assert b"stale" not in web.get(f"/p/acme/exports/{job.id}/file/").getvalue()


def test_the_file_goes_with_its_job_and_a_download_then_fails(web, run_jobs):
    job = ask(web)
    run_jobs()
    reading = exports_tasks.stored_file(job)
    next(reading)
    Job.objects.all().delete()
    assert not ExportPiece.objects.exists()
    with pytest.raises(NotFound):
        next(reading)


def test_the_file_is_sealed_in_its_project(project, visitor, run_jobs):
    job = ask(visitor)
    run_jobs()
    other = ProjectFactory(public=True)
    assert visitor.get(f"/p/{other.slug}/exports/{job.id}/file/").status_code == 404
    project.public = False
    project.save()
    assert visitor.get(f"/p/acme/exports/{job.id}/file/")["Location"].startswith("/sign-in/")


def test_visitors_pile_up_neither_work_nor_files(project, visitor, web, run_jobs):
    def statuses(turn):
        queries = ({"type": f"decision,{turn}-{n}", "progress": 1} for n in range(7))
        return [visitor.get("/p/acme/export/csv/", query).status_code for query in queries]

    assert statuses(0) == [302] * exports_tasks.MOST_UNDER_WAY + [503] * 2
    assert visitor.get("/api/v1/projects/acme/export/adr")["Retry-After"]
    members = ask(web)
    assert visitor.post(members.get_absolute_url()).status_code == 403
    for turn in range(1, 5):
        run_jobs()
        statuses(turn)
    assert (
        project.jobs.filter(user=None).count()
        == exports_tasks.MOST_KEPT + exports_tasks.MOST_UNDER_WAY
    )
    assert web.get(f"/p/acme/exports/{members.id}/file/").status_code == 200
