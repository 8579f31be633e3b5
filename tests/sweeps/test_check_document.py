import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from decisions.documents.store import save_document
from decisions.jobs.queue import start_job
from decisions.jobs.tasks import JOBS_KEPT_FOR
from decisions.models import Job
from tests.support.word import paragraph, word_file

CHECK = "/p/acme/check-document/"
DECIDED, SAID = "The free trial lasts 14 days.", "The free trial lasts 30 days."


def parsed(reply):
    return BeautifulSoup(reply.text, "lxml")


def margins(reply):
    """Each highlighted quote, with the decision beside it."""
    page = parsed(reply)
    marks, decisions = page.select(".rendered mark"), page.select(".margin-note .statement")
    return [(mark.text, decision.text) for mark, decision in zip(marks, decisions, strict=True)]


def press(web, url, label):
    button = parsed(web.get(url)).find("button", string=label)
    fields = [*button.find_parent("form").find_all("input"), button]
    return lambda: web.post(url, {f["name"]: f.get("value", "") for f in fields}, follow=True)


@pytest.fixture
def checked(api, web, run_jobs):
    api.ok("POST", "/capture", {"what": DECIDED})
    data = word_file(paragraph("Trials", "Heading1"), paragraph(f"Studios sign up online. {SAID}"))
    url = web.post(CHECK, {"file": SimpleUploadedFile("Trials.docx", data)}).url
    assert "<progress" in web.get(url).text
    run_jobs()
    return url


def test_a_check_shows_the_conflict_and_records_nothing(checked, web, project, run_jobs):
    assert margins(web.get(checked)) == [(SAID, DECIDED)]
    assert (project.documents.count(), project.conflicts.count()) == (0, 0)
    job = Job.objects.get(kind="check_document")
    Job.objects.update(finished_at=job.finished_at - JOBS_KEPT_FOR)
    start_job(None, "clearing", {}, user=None)
    run_jobs()
    assert web.get(checked).status_code == 404


def test_only_its_sender_sees_it(checked, project, member):
    other, job = Client(), Job.objects.get(kind="check_document")
    other.force_login(member(project, "admin"))
    for url in (checked, job.get_absolute_url()):
        assert (other.get(url).status_code, other.post(url).status_code) == (404, 404)
    for url in (CHECK, "/p/acme/jobs/"):
        assert str(job.id) not in other.get(url).text


def test_keeping_it_is_one_click_even_if_clicked_twice(checked, web, project, run_jobs):
    keep = press(web, checked, "Keep this document")
    keep(), keep()
    run_jobs()
    document = project.documents.get()
    assert (document.path, document.current.number) == ("Trials.md", 1)
    assert margins(web.get(document.get_absolute_url())) == [(SAID, DECIDED)]
    assert project.conflicts.count() == 1


def test_keeping_asks_about_a_namesake_and_overwrites_nothing_unseen(checked, web, project):
    save_document(project, "raw/trials.md", "One.", user=None)
    keep = press(web, checked, "Keep as its new revision")
    save_document(project, "raw/trials.md", "Two.", user=None)
    assert "saved revision 2" in keep().text
    assert project.documents.get().current.text == "Two."
    press(web, checked, "Keep as its new revision")()
    assert SAID in project.documents.get().current.text


def test_a_viewer_pastes_plain_text_and_gets_no_all_clear(api, project, member, run_jobs):
    api.ok("POST", "/capture", {"what": DECIDED})
    viewer = Client()
    viewer.force_login(member(project, "viewer"))
    url = viewer.post(CHECK, {"text": "Colours\r\nThe logo is blue.\r\n• Also <b>red</b>"}).url
    run_jobs()
    page = parsed(viewer.get(url))
    blocks = [each.text.strip() for each in page.select(".rendered p, .rendered li")]
    assert blocks == ["Colours", "The logo is blue.", "Also <b>red</b>"]
    assert "The check misses some conflicts" in page.text
    assert viewer.post(url, {"seen": 0}).status_code == 403


def test_it_says_when_it_read_no_statement(checked, web, run_jobs):
    url = web.post(CHECK, {"text": f"# Trials\n\n```\n{SAID}\n```"}).url
    run_jobs()
    assert "Nothing in it was compared" in web.get(url).text


@pytest.mark.parametrize(
    ("name", "data", "problem"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0", "old Word file"),
        ("a.pdf", b"%PDF", "Only Word"),
        ("a.html", b"<img src=a.png>", "no text"),
        ("a.md", b"a\0", "NUL"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_beside_its_field(web, name, data, problem):
    page = parsed(web.post(CHECK, {"file": SimpleUploadedFile(name, data), "text": "Typed."}))
    assert problem in page.find(id="id_file_error").text
    assert "Typed." in page.textarea.text
    assert not Job.objects.filter(kind="check_document").exists()


def test_a_stale_revision_comes_back_with_its_text(web, project):
    for text in ("One.", "A colleague's."):
        save_document(project, "a.md", text, user=None)
    url = "/p/acme/revise-document/a.md"
    page = parsed(web.post(url, {"seen": 1, "file": SimpleUploadedFile("b.html", b"<p>Mine.")}))
    assert project.documents.get().current.text == "A colleague's."
    web.post(url, {"seen": page.find(attrs={"name": "seen"})["value"], "text": page.textarea.text})
    assert project.documents.get().current.text == "Mine.\n"
