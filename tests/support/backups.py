"""Backs up the test's database and restores it into another, all in this process."""

import shutil
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import connections
from django.db.utils import ConnectionHandler


@contextmanager
def using_sqlite(path):
    """Makes this file the default database."""
    usual = connections["default"]
    other = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}})
    connections["default"] = other["default"]
    try:
        yield
    finally:
        other.close_all()
        connections["default"] = usual
        apps.get_model("contenttypes.ContentType").objects.clear_cache()


def every_row():
    """Of each table that a backup holds or a restore rebuilds."""
    from irp_site.backups.file import is_left_out

    rebuilt = {"decisions.record", "decisions.link", "decisions.idcounter"}
    found = {}
    for model in apps.get_models(include_auto_created=True):
        label, rows = model._meta.label_lower, model._base_manager.order_by("pk").values()
        if label in rebuilt:  # under new primary keys
            found[label] = sorted((row | {"id": None} for row in rows), key=repr)
        elif not is_left_out(model):
            found[label] = list(rows)
    for project in found["decisions.project"]:
        del project["epoch"], project["derived_version"]  # a rebuild sets these
    return found


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    """Its path. The first test to need it migrates it."""
    return tmp_path_factory.mktemp("empty") / "irp.sqlite3"


@pytest.fixture
def restored_whole(command, settings, tmp_path, _empty_database):
    """Backs up, restores and compares everything. Returns the restored rows, by model."""
    settings.DATA_DIR = tmp_path / "data"
    file, database = tmp_path / "whole.backup", tmp_path / "restored.sqlite3"
    if not _empty_database.exists():
        with using_sqlite(_empty_database):
            command("migrate")

    def check():
        before = every_row()
        command("backup", file)
        with using_sqlite(shutil.copy(_empty_database, database)):
            command("restore", file)
            after = every_row()
        for label, rows in before.items():
            assert after[label] == rows, label
        return after

    return check
