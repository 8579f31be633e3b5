"""Importing in the browser, where the preview and the import are jobs."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from decisions import limits
from decisions.imports.formats.archives import zipped
from decisions.jobs import running
from decisions.ledger.append import BulkAppend
from decisions.models import Job

BACKGROUND = {"background": "1"}
SHEET = b"Decision,Date,Remark\nRent vans,03/04/2025,Cheap\n"


def ledger(count):
    lines = ({"type": "decision", "id": f"A-{n}", "what": f"Item {n}"} for n in range(count))
    return "\n".join(map(json.dumps, lines)).encode()


def upload(web, name, content, **fields):
    return web.post("/p/acme/import/", {"files": SimpleUploadedFile(name, content), **fields}).url


def test_a_script_gets_each_answer_when_it_is_done(api, web):
    preview = upload(web, "log.csv", SHEET)
    assert "3 April" in web.get(preview).text
    settled = f"{preview}?date_order=day-first&header=Remark&field=why"
    assert "Import 1 entry" in web.get(settled).text
    assert api.window() == []
    assert "Added 1 entry" in web.post(settled).text
    entry = api.get("/entries/1")
    assert (entry["timestamp"], entry["why"]) == ("2025-04-03", "Cheap")
    assert web.post(settled).status_code == 404


def test_the_pages_follow_the_jobs_and_import_what_was_shown(api, web, run_jobs):
    first = upload(web, "log.csv", SHEET, **BACKGROUND)
    assert "Cancel" in web.get(first).text
    assert first in web.get("/p/acme/import/").text
    run_jobs()
    assert "3 April" in web.get(first).text
    assert "nothing is imported yet" in web.get("/p/acme/import/").text
    preview = web.get(first.partition("?")[0], {"date_order": "month-first"} | BACKGROUND).url
    run_jobs()
    api.decide("Meanwhile")
    assert "Import 1 entry" in web.get(preview).text
    importing = web.post(preview, BACKGROUND).url
    assert web.post(preview, BACKGROUND).url == importing
    assert api.window() == ["Meanwhile"]
    run_jobs()
    assert "Added 1 entry" in web.get(importing).text
    assert web.post(preview, BACKGROUND).url == web.get(preview).url == importing
    assert api.get("/entries/2")["timestamp"] == "2025-03-04"
    assert (api.get("/entries")["count"], api.project.uploads.count()) == (2, 0)


@pytest.mark.parametrize("step", ["add", "_write_derived"])
def test_a_cancelled_import_leaves_nothing_and_can_be_tried_again(
    api, web, run_jobs, monkeypatch, step
):
    importing = web.post(upload(web, "a.jsonl", ledger(2001)), BACKGROUND).url
    real = getattr(BulkAppend, step)

    def cancelling(*args):
        monkeypatch.setattr(BulkAppend, step, real)
        web.post(Job.objects.get().get_absolute_url())
        return real(*args)

    monkeypatch.setattr(running, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(BulkAppend, step, cancelling)
    run_jobs()
    assert "Nothing was imported.</strong> It was cancelled." in web.get(importing).text
    assert not api.project.entries.exists()
    assert "Added 2,001 entries" in web.post(importing).text


def test_a_job_stopped_after_its_commit_runs_again_and_adds_nothing(api, web, monkeypatch):
    def interrupt(project):
        raise running.Interrupted

    importing = web.post(upload(web, "a.jsonl", ledger(3)), BACKGROUND).url
    with monkeypatch.context() as patch:
        patch.setattr("decisions.imports.tasks.store_vectors_later", interrupt)
        running.run_job(Job.objects.get().id)
    assert (Job.objects.get().status, api.project.entries.count()) == ("queued", 3)
    running.run_job(Job.objects.get().id)
    assert "Added 3 entries" in web.get(importing).text
    assert api.project.entries.count() == 3


def test_a_clash_that_arose_since_the_preview_is_the_reason_given(web, load):
    preview = upload(web, "a.jsonl", ledger(2))
    assert "Import 2 entries" in web.get(preview).text
    load({"type": "decision", "id": "A-1", "what": "Another"})
    assert "Nothing was imported.</strong> The id A-1 in line 2" in web.post(preview).text
    assert "Give a fresh id" in web.get(preview).text


def test_a_preview_lists_a_few_problems_and_counts_the_rest(web):
    odd = [json.dumps({"type": f"kind {n}\0", "amends": "x" * 5000}) for n in range(1500)]
    page = web.get(upload(web, "a.jsonl", "\n".join(odd + ["7"] * 2500).encode())).text
    assert ("And 2,400 more." in page, "And 2,900 more." in page) == (True, True)
    assert "1,470 other" in page
    assert len(page) < 100_000


def test_the_command_lists_every_problem_only_when_asked(load):
    assert "And 5 more" in load(*["{}"] * 1005, flags=["--dry-run"])
    assert "line 1005" in load(*["{}"] * 1005, flags=["--dry-run", "--verbosity", "2"])


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("SHEET_ROWS", "a.csv", b"Decision\nOne\nTwo\nThree\n"),
        ("SHEET_COLUMNS", "a.csv", b"Decision,Why,Note\nOne,Two,Three\n"),
        ("WHOLE_VALUES", "a.csv", b"Decision,Why\nOne,Two\nThree,\n"),
        ("WHOLE_VALUES", "a.json", b'[{"what": "One"}, {"what": "Two"}]'),
        ("ADR_LINES", "a.zip", zipped({"0001-a.md": b"# One\n\nWe will.\n"})),
    ],
)
def test_the_command_takes_what_is_too_much_for_a_worker(
    web, command, tmp_path, monkeypatch, limit, name, content
):
    monkeypatch.setattr(limits, limit, 2)
    assert "use the import_ledger command" in web.get(upload(web, name, content)).text
    (tmp_path / name).write_bytes(content)
    assert "Added 0" not in command("import_ledger", "acme", tmp_path / name)
