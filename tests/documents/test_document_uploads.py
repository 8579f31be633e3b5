import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from decisions.documents.store import save_document
from decisions.imports.formats.archives import zipped
from tests.support.word import paragraph, word_file

URL = "/p/acme/documents/"


def texts(project):
    return {each.path: each.current.text for each in project.documents.all()}


def upload(web, name, data):
    return web.post(URL, {"files": SimpleUploadedFile(name, data)})


def test_word_and_html_are_kept_as_markdown(web, project):
    files = {"a.docx": word_file(paragraph("Word")), "a.md": b"Own", "b.htm": b"<h1>B</h1>"}
    upload(web, "all.zip", zipped(files))
    assert texts(project) == {"a.md": "Own", "a (2).md": "Word\n", "b.md": "# B\n"}


@pytest.mark.parametrize(
    ("there", "answer", "after"),
    [
        ("PRD.md", "revision", {"PRD.md": "New\n"}),
        ("raw/prd.md", "revision", {"raw/prd.md": "New\n"}),
        ("PRD.md", "other", {"PRD.md": "Old", "PRD (2).md": "New\n"}),
        ("PRD.md", "skip", {"PRD.md": "Old"}),
    ],
)
def test_a_same_named_file_waits_for_an_answer(web, project, there, answer, after):
    save_document(project, there, "Old", user=None)
    held = upload(web, "PRD.docx", word_file(paragraph("New"))).context["held"]
    assert texts(project) == {there: "Old"}
    for _ in range(2):
        assert web.post(URL, {"held": held, "is-0": answer}).status_code == 302
    assert texts(project) == after


@pytest.mark.parametrize(
    "name", ["PRD v2", "PRD_v2.1", "PRDv3", "PRD (1)", "PRD - final", "Copy of PRD", "prd v2 FINAL"]
)
def test_a_later_version_is_offered_as_a_revision(web, project, name):
    save_document(project, "raw/PRD.md", "Old", user=None)
    held = upload(web, f"{name}.docx", word_file(paragraph("New"))).context["held"]
    web.post(URL, {"held": held, "is-0": "revision"})
    assert texts(project) == {"raw/PRD.md": "New\n"}


@pytest.mark.parametrize("name", ["PRD 2.md", "PRD mobile.md", "PRD 2027-01-02.md", "v2.md"])
def test_another_name_is_another_document(web, project, name):
    save_document(project, "PRD.md", "Old", user=None)
    upload(web, name, b"New")
    assert texts(project) == {"PRD.md": "Old", name: "New"}


def test_it_asks_again_if_the_document_changed_meanwhile(web, project):
    save_document(project, "a.md", "Old", user=None)
    held = upload(web, "a.md", b"Mine").context["held"]
    save_document(project, "a.md", "Theirs", user=None)
    held = web.post(URL, {"held": held, "is-0": "revision"}).context["held"]
    assert "no longer waiting" in web.post(URL, {"held": f"x{held}", "is-0": "revision"}).text
    assert texts(project) == {"a.md": "Theirs"}
    web.post(URL, {"held": held, "is-0": "revision"})
    assert texts(project) == {"a.md": "Mine"}


def test_a_guessed_encoding_is_named_and_another_can_be_chosen(web, project):
    data = "café à midi".encode("mac-roman")
    assert "encoding was guessed" in upload(web, "guessed.txt", data).text
    files = [SimpleUploadedFile("named.txt", data), SimpleUploadedFile("own.md", "thé".encode())]
    web.post(URL, {"files": files, "encoding": "mac-roman"})
    assert (texts(project)["named.txt"], texts(project)["own.md"]) == ("café à midi", "thé")


def test_a_sync_names_its_guess_and_takes_another_encoding(command, project, tmp_path):
    (tmp_path / "menu.md").write_bytes("café à midi".encode("mac-roman"))
    assert "Unsure of menu.md" in command("sync_documents", "acme", tmp_path)
    assert "Unsure" not in command("sync_documents", "acme", tmp_path, "--encoding", "mac-roman")
    assert texts(project) == {"menu.md": "café à midi"}


def test_a_check_and_a_revision_keep_saying_what_was_left_out(web, project):
    data = word_file(paragraph("Trials last 30 days."), "<w:p><w:r><w:drawing/></w:r></w:p>")
    document, _ = save_document(project, "PRD.md", "Old", user=None)
    revise = reverse("revise_document", args=["acme", document.path])
    for url in ("/p/acme/check-document/", revise):
        shown = web.post(url, {"file": SimpleUploadedFile("PRD.docx", data), "seen": 1}).url
        assert all("Pictures, charts" in web.get(shown).text for _ in range(2))


def test_a_revision_is_preselected_only_for_a_like_text(web, project):
    knees = "# Kneebridge\n## Problem and goals\nPatients do their exercises at home."
    meals = "# Supperloop\n## Problem and goals\nHouseholds plan five meals for the week ahead."
    save_document(project, "a/PRD.md", knees, user=None)
    save_document(project, "b/PRD.md", meals, user=None)
    for text, titles, answer in (
        (meals.replace("five", "six"), "Supperloop a new revision of Supperloop", "revision"),
        (
            "# Ledgerlane\n## Problem and goals\nInvoices wait.",
            "Ledgerlane a new revision of Kneebridge",
            "other",
        ),
    ):
        asked = upload(web, "PRD.md", text.encode())
        form = BeautifulSoup(asked.text, "html.parser").select_one(".namesakes")
        assert titles in form.legend.text
        assert [each["value"] for each in form.select("[checked]")] == [answer]
    saved = web.post(URL, {"held": asked.context["held"], "is-0": "other"}, follow=True)
    assert "Saved 1 document. Uploads are not checked" in saved.text
