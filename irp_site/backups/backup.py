"""Copies the site as it stood at one moment, while others go on writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.db.transaction import atomic

from decisions.errors import BadInput
from decisions.ledger.chain import head_of
from decisions.models import Project
from irp_site.backups import file, tables


def back_up(path: Path) -> file.Header:
    path = path.resolve()
    _require_replaceable(path)
    with _snapshot():
        # The tables as they are, not as this version would have them: it works before an upgrade.
        loader = MigrationLoader(connection)
        migrations = tables.applied(loader)
        _require_known(loader)
        models = tables.kept_models(loader, migrations)
        header = file.Header(
            migrations=migrations,
            heads={project.slug: head_of(project) for project in Project.objects.only("slug")},
            tables=[_table_of(model) for model in models.values()],
        )
        rows = (
            row
            for table in header.tables
            for row in models[table.model]
            ._base_manager.order_by("pk")
            .values_list(*table.fields)
            .iterator(chunk_size=200)
        )
        file.write(path, header, rows)
    return header


def _require_replaceable(path: Path) -> None:
    database = Path(connection.settings_dict["NAME"]).resolve()
    in_use = {f"{database}{ending}" for ending in ("", "-wal", "-shm")}
    if connection.vendor == "sqlite" and str(path) in in_use:
        raise BadInput(f"{path} is the site's own database: name another file.")
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a plain file: name the file to write.")


def _require_known(loader: MigrationLoader) -> None:
    unknown = set(loader.applied_migrations) - set(loader.graph.nodes)
    if any(app in ("irp_site", "conflicts", "decisions") for app, _ in unknown):
        raise BadInput("A newer irp-web has migrated this database: back it up with that one.")


def _table_of(model: type[Model]) -> file.Table:
    return file.Table(
        model=model._meta.label_lower,
        fields=[field.attname for field in model._meta.fields],
        rows=model._base_manager.count(),
    )


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the one write lock
            try:
                yield
            finally:
                connection.rollback()
        else:
            with atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute("SET LOCAL statement_timeout = 0")
                yield
