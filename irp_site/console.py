"""The `irp-web` command: Django's manage.py, with errors as one sentence."""

import io
import os
import sys


def main() -> None:
    if sys.platform == "win32":  # gunicorn and our file locks need a Unix
        sys.exit("irp-web does not run on Windows itself: install WSL, and run it there.")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # whatever the locale
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "irp_site.settings")
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import DatabaseError

    from decisions.errors import Refusal

    try:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        execute_from_command_line(["irp-web", *sys.argv[1:]])
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe early.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Refusal, ImproperlyConfigured) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.")
    except DatabaseError as error:
        sys.exit(_database_advice(str(error)))


def _database_advice(cause: str) -> str:
    if cause.startswith(("no such table", "no such column", "relation ", "column ")):
        return "The database is not set up for this version: run `irp-web migrate` first."
    return f"The database refused: {' '.join(cause.split())}"
