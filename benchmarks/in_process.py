"""Django in this process, on a scratch data folder."""

import os
import tempfile
from contextlib import contextmanager

import django
from django.core.management import call_command


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"IRP_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "irp_site.settings"}
        os.environ.pop("DATABASE_URL", None)
        django.setup()
        call_command("migrate", verbosity=0)
        from decisions.projects import create_project

        yield create_project(slug="acme")
