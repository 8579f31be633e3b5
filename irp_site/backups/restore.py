"""Loads a backup into an empty site, all or nothing.

Rows go into the tables as they stood when the backup was made, and are then migrated. So an old
file stays readable for as long as every migration can be reversed on an empty site.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from decisions.errors import BadInput
from decisions.ledger.chain import head_of
from decisions.ledger.integrity import BrokenLedger, verify_chain
from decisions.models import Entry, Project
from irp_site.backups import file
from irp_site.backups.backup import describe_damage
from irp_site.backups.file import ENTRIES, Salvage
from irp_site.server.migrate import migrate, migration_lock

_BATCH_SIZE = 50  # an entry or a document may hold megabytes


def restore(path: Path, *, salvage: Salvage | None = None) -> file.Header:
    """With `salvage`, damaged entries are left out, and it tells afterwards which they were."""
    header = file.checked_header(path)
    recorded = _known_migrations(path, header)
    with migration_lock():
        _require_empty()  # before migrating, so that a site in use is left as it is
        migrate()
        with _transaction():
            _require_empty()
            _migrate_back_to(recorded)
            skip_damaged, salvage = salvage is not None, salvage or Salvage()
            _load(path, header, file.backed_up_models(MigrationLoader(None), recorded), salvage)
            # Before the rebuild, which expects every entry to be there and to be readable.
            if salvage.notes and not skip_damaged:
                raise BrokenLedger(
                    f"Nothing was restored. {' '.join(describe_damage(salvage.inspector.found))} "
                    "Add --skip-damaged to load the entries that are sound."
                )
            Entry.objects.bulk_create(salvage.notes)
            connection.check_constraints()
            _migrate_forward()
            for project in Project.objects.filter(pk__in=salvage.rechained):
                header.heads[project.slug] = head_of(project)
            _verify(path, header)
    return header


def _known_migrations(path: Path, header: file.Header) -> set[tuple[str, str]]:
    loader = MigrationLoader(None)
    recorded = {key for key in header.migrations if key[0] in loader.migrated_apps}
    if not recorded <= set(loader.graph.nodes):
        raise file.too_new(path)
    for table in header.tables:
        app = table.model.partition(".")[0]
        if table.rows and app not in loader.migrated_apps:
            raise file.not_installed(str(path), app)
    return recorded


def _present_models() -> dict[str, type[Model]]:
    loader = MigrationLoader(connection)
    return file.backed_up_models(loader, file.applied(loader))


def _require_empty() -> None:
    for label, model in _present_models().items():
        if label not in file.MADE_BY_MIGRATE and model._base_manager.exists():
            raise BadInput("This site already has data: restore into a new folder or database.")


def _quoted(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


@contextmanager
def _transaction() -> Iterator[None]:
    """A transaction that excludes other writers, and in which migrations can run."""
    # SQLite alters tables only with foreign keys off, so `check_constraints` looks at them.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor != "sqlite":
            names = ", ".join(map(_quoted, _present_models().values()))
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL statement_timeout = 0")
                cursor.execute(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        yield


def _executor() -> MigrationExecutor:
    def check_constraints(action: str, *details: Any) -> None:
        # PostgreSQL alters no table while checks of its rows are still deferred.
        if action.endswith("apply_success"):
            connection.check_constraints()

    return MigrationExecutor(connection, check_constraints)


def _migrate_back_to(recorded: set[tuple[str, str]]) -> None:
    executor = _executor()
    graph, apps = executor.loader.graph, {app for app, _ in recorded}
    later = [key for key in graph.nodes if key[0] in apps and key not in recorded]
    undone = {key for start in later for key in graph.backwards_plan(start)}
    if undone:
        steps = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
        plan = [(step, True) for step, _ in steps if (step.app_label, step.name) in undone]
        executor.migrate([], plan=plan[::-1])


def _migrate_forward() -> None:
    executor = _executor()
    executor.migrate(executor.loader.graph.leaf_nodes())
    ContentType.objects.clear_cache()
    Project.objects.update(derived_version=0)  # a backup holds no derived state
    migrate()  # for what follows every migration: triggers, permissions and the rebuild


def _load(
    path: Path, header: file.Header, models: dict[str, type[Model]], salvage: Salvage
) -> None:
    rows = file.rows_of(path)
    with connection.cursor() as cursor:
        try:
            for label in file.MADE_BY_MIGRATE:
                cursor.execute(f"DELETE FROM {_quoted(models[label])}")
            for table in header.tables:
                own: Iterator[list[Any]] = islice(rows, table.rows)
                if table.model == ENTRIES:
                    own = salvage.sound_rows(table.fields, own)
                if table.rows:
                    _insert(models[table.model], table.fields, own)
        except (FieldDoesNotExist, KeyError, TypeError, ValueError, ValidationError):
            raise file.damaged(path) from None
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _insert(model: type[Model], names: list[str], rows: Iterator[list[Any]]) -> None:
    """In SQL, because `bulk_create` would overwrite `auto_now_add` fields."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    columns = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    sql = f"INSERT INTO {_quoted(model)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    database = transaction.get_connection()

    def prepared(row: list[Any]) -> list[Any]:
        return [
            None if value is None else field.get_db_prep_save(field.to_python(value), database)
            for field, value in zip(fields, row, strict=True)
        ]

    with connection.cursor() as cursor:
        while batch := [prepared(row) for row in islice(rows, _BATCH_SIZE)]:
            cursor.executemany(sql, batch)


def _verify(path: Path, header: file.Header) -> None:
    """Only the entries: the derived state has just been rebuilt from them."""
    heads = {project.slug: tuple(verify_chain(project)) for project in Project.objects.all()}
    if heads != header.heads:
        raise file.damaged(path)
