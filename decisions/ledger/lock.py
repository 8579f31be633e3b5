from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from decisions.models import Project


@contextmanager
def locked(project: Project) -> Iterator[None]:
    """A transaction in which nobody else writes to the project. `project` is brought up to date.

    SQLite takes its one write lock at BEGIN; PostgreSQL locks the project's row.
    """
    row_lock = " FOR UPDATE" if connection.features.has_select_for_update else ""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT revision, epoch FROM decisions_project WHERE id = %s{row_lock}",
                [project.pk],
            )
            current = tuple(cursor.fetchone())
        if current != (project.revision, project.epoch):
            project.refresh_from_db()
            vars(project).pop("domain_names", None)
        yield
