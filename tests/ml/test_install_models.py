import subprocess

import pytest

from decisions.ml import catalogue
from tests.support.server import free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.no_repeat]


def test_an_install_from_a_folder_survives_a_kill_and_mends_damage(site, models):
    folder = site.folder / "models"
    with subprocess.Popen(
        [*site.command, "install_models", "--from", models], env=site.env, stdout=subprocess.DEVNULL
    ) as cut_short:
        wait_until((folder / "unfinished" / "prepared").exists, seconds=300)
        cut_short.kill()
    assert not catalogue.is_installed(folder)

    catalogue.EMBEDDER_CONFIG.path_in(folder).write_text("damaged")
    assert "are installed" in site.run("install_models", "--from", models)
    assert catalogue.is_installed(folder) and not (folder / "unfinished").exists()
    assert "already installed" in site.run("install_models")
    assert not (site.folder / "irp.sqlite3").exists()
    for large in folder.rglob("*.*"):
        large.unlink() if large.is_file() else None


def test_a_folder_with_the_wrong_files_is_refused(site, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/config.json").write_bytes(b" " * catalogue.EMBEDDER_CONFIG.size)
    refusal = site.run("install_models", "--from", tmp_path / "theirs", expect=1)
    assert "no sound copy of config.json" in refusal
    assert not catalogue.is_installed(site.folder / "models")


def test_a_hub_out_of_reach_gives_one_sentence(site):
    refusal = site.run("install_models", expect=1, HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert "--from" in refusal and "Traceback" not in refusal
