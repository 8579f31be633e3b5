"""Missing, damaged and unreadable model files: how they are found, shown and repaired."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from decisions.errors import ModelsUnavailable, Refusal
from decisions.jobs.running import run_job
from decisions.ml import catalogue
from decisions.ml.install import install, known_fault, verify
from decisions.ml.status import how_to_install, site_models
from decisions.models import Job
from tests.support.server import MANAGE

NOBODY = 65534


@pytest.fixture
def folder(settings):
    """Small files with true checksums, where another user can reach them."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = settings.MODELS_DIR = Path(name)
        folder.chmod(0o755)
        prepared = catalogue.prepared_in(folder)
        prepared.mkdir()
        with (prepared / catalogue.CHECKSUMS).open("w") as listing:
            for file in catalogue.PREPARED_FILES:
                (prepared / file).write_text(file)
                print(f"{hashlib.sha256(file.encode()).hexdigest()}  {file}", file=listing)
        yield folder


@pytest.fixture
def weights(folder):
    return catalogue.prepared_in(folder) / "inference.weights"


@contextmanager
def without_root():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def change_one_bit(path):
    """As a failing disk does: the size and the time stay."""
    before, content = path.stat(), path.read_bytes()
    path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut_off(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("name", [*catalogue.PREPARED_FILES, catalogue.CHECKSUMS])
@pytest.mark.parametrize(
    ("harm", "cause"), [(Path.unlink, "missing"), (cut_off, "damaged"), (change_one_bit, "damaged")]
)
def test_harm_to_any_file_is_found(folder, name, harm, cause):
    (catalogue.prepared_in(folder) / ".DS_Store").touch()
    verify(folder)
    harm(catalogue.prepared_in(folder) / name)
    with pytest.raises(ModelsUnavailable, match=cause):
        verify(folder)
    assert cause in known_fault(folder) and catalogue.is_installed(folder)


@pytest.mark.parametrize("mode", [0o777, 0o555], ids=["writable", "read-only"])
def test_pages_hash_the_files_once_for_each_change(folder, weights, mode):
    folder.chmod(mode)
    weights.chmod(0o666)
    with without_root():
        assert known_fault(folder) == ""
    change_one_bit(weights)
    with without_root():
        assert known_fault(folder) == ""
        cut_off(weights)
        assert "damaged" in known_fault(folder)


@pytest.mark.parametrize("saved", ["", "{", "[]", "null", "{}"])
def test_a_broken_saved_result_is_ignored(folder, weights, saved):
    (folder / "verified.json").write_text(saved)
    change_one_bit(weights)
    assert "damaged" in known_fault(folder)


@pytest.mark.parametrize("levels_up", [0, 1, 2])
def test_what_cannot_be_read_names_the_cause(folder, weights, levels_up):
    verify(folder)
    [weights, *weights.parents][levels_up].chmod(0)
    with without_root():
        assert catalogue.is_installed(folder)
        assert "no permission to read" in known_fault(folder)


def test_an_install_in_another_users_folder_names_the_cause(folder):
    pytest.importorskip("filelock")  # while this user can still read it
    folder.chmod(0o555)
    with without_root(), pytest.raises(Refusal, match=r"Permission denied.*as its owner"):
        install(folder, progress=print)


def test_every_page_that_speaks_of_the_models_shows_the_damage(admin_client, project, weights):
    project.check_method = "meaning"
    project.save()
    pages = ["/", "/settings/", f"/p/{project.slug}/settings/", f"/p/{project.slug}/propose/"]
    assert "It is installed" in admin_client.get("/settings/").text
    assert not any("are damaged" in admin_client.get(page).text for page in pages)

    cut_off(weights)
    for page in pages:
        text = admin_client.get(page).text
        assert "are damaged" in text and "repair" in text.lower(), page
        assert "It is installed" not in text and "only English" not in text
    admin_client.post("/settings/")
    assert "Repairing the check" in admin_client.get("/").text
    assert "being repaired" in admin_client.get(pages[-1]).text


@pytest.mark.parametrize("in_process", [True, False])
def test_sound_files_that_cannot_be_opened_show_in_the_settings(
    admin_client, models, folder, settings, tmp_path, monkeypatch, in_process
):
    settings.MODELS_IN_PROCESS, settings.DATA_DIR = in_process, tmp_path
    monkeypatch.setenv("IRP_DATA_DIR", str(tmp_path))
    (folder / "downloads").symlink_to(models / "downloads")
    try:
        with pytest.raises(ModelsUnavailable, match="could not be opened"):
            site_models().vector("Loans last three weeks")
        page = admin_client.get("/settings/").text
        assert "could not be opened" in page and "It is installed" not in page
        if not in_process:
            admin_client.post("/settings/")
            run_job(Job.objects.get().id)
            assert "The files are sound, but" in admin_client.get("/settings/").text
    finally:
        if not in_process:
            site_models().process.kill()
            site_models().process.wait()


@pytest.mark.slow
@pytest.mark.no_repeat
def test_the_button_repairs_damage_without_a_download(
    admin_client, models, folder, weights, monkeypatch, tmp_path
):
    monkeypatch.setenv("IRP_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (folder / "downloads").symlink_to(models / "downloads")
    cut_off(weights)
    assert "Repair it" in admin_client.get("/settings/").text
    admin_client.post("/settings/")
    run_job(Job.objects.get().id)
    assert "It is installed" in admin_client.get("/settings/").text
    with without_root():
        verify(folder)


def test_a_repair_opens_up_private_files_and_keeps_them(models, folder, weights):
    (folder / "downloads").symlink_to(models / "downloads")
    weights.chmod(0o600)
    weights.parent.chmod(0o700)
    assert install(folder, progress=print)
    assert (weights.stat().st_mode & 0o777, weights.parent.stat().st_mode & 0o777) == (0o644, 0o755)
    assert weights.read_text() == weights.name


def test_without_the_runtime_no_page_offers_an_install(admin_client, project, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    page = admin_client.get("/settings/").text
    assert "runtime is not installed" in page and "Install it" not in page
    for text in (admin_client.get(f"/p/{project.slug}/propose/").text, how_to_install()):
        assert "lacks the software" in text and "install_models" not in text


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(("refused", "serves"), [("*meaning*", True), ("*", False)])
def test_make_run_needs_the_site_but_not_the_runtime(tmp_path, refused, serves):
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    scripts = {"python": f'case "$*" in {refused}) exit 1;; esac', "irp-web": "echo Serving"}
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(MANAGE.parent / name, tmp_path)
    said = subprocess.run(["make", "run"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert ("Serving" in said, "without the check by meaning" in said) == (serves, serves)
