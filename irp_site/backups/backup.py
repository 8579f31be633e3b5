"""Writes a consistent snapshot of the site, which may be in use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import IntegrityError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from decisions.errors import BadInput
from decisions.ledger.chain import head_of
from decisions.ledger.integrity import BrokenLedger
from decisions.ledger.lock import snapshot
from decisions.models import Project
from irp_site.backups import file
from irp_site.backups.file import ENTRIES, Damage, Header, Inspector, entry_from

_MOST_NAMED = 20

_BATCH_SIZE = 50  # an entry or a document may hold megabytes


def heads_of(header: Header) -> list[str]:
    """One line per project. `backup` and `restore` both print them, so they can be compared."""
    return [
        f"{slug}: {seq} entries. Head: {hash}" for slug, (seq, hash) in sorted(header.heads.items())
    ]


def describe_damage(damage: Sequence[Damage]) -> list[str]:
    slugs = dict(Project.objects.values_list("pk", "slug"))
    named = [
        f"Entry {each.seq} of {slugs.get(each.project, 'an unknown project')} {each.cause}."
        for each in damage[:_MOST_NAMED]
    ]
    more = len(damage) - len(named)
    return named + [f"{more:,} more entries are damaged."] * bool(more)


def back_up(path: Path) -> file.Header:
    """Raises if the site is damaged. `path` is then left alone, and the copy is put beside it."""
    path = path.resolve()
    damaged_path = path.with_name(f"{path.name}.damaged")
    _require_replaceable(path)
    with _snapshot():
        # The tables as they are, not as this version would have them: it works before an upgrade.
        loader = MigrationLoader(connection)
        migrations = file.applied(loader)
        _require_known(loader)
        _require_installed(loader)
        models = file.backed_up_models(loader, migrations)
        header = file.Header(
            migrations=migrations,
            heads={project.slug: head_of(project) for project in Project.objects.only("slug")},
            tables=[_table_of(model) for model in models.values()],
        )
        inspector = Inspector()
        rows = (
            row for table in header.tables for row in _rows(models[table.model], table, inspector)
        )
        with file.temporary_backup(path, header, rows) as draft:
            problems = [*describe_damage(inspector.found), *_broken_references()]
            file.put_in_place(draft, damaged_path if problems else path)
    if problems:
        raise BrokenLedger(
            f"The site is damaged. {' '.join(problems)} {path} was left as it was, and this copy "
            f"is in {damaged_path}. `restore --skip-damaged` loads the entries that are sound."
        )
    return header


def _rows(model: type[Model], table: file.Table, inspector: Inspector) -> Iterator[Sequence[Any]]:
    order = ("project_id", "seq") if table.model == ENTRIES else ("pk",)
    stored = model._base_manager.order_by(*order).values_list(*table.fields)
    for row in stored.iterator(chunk_size=_BATCH_SIZE):
        if table.model == ENTRIES:
            inspector.inspect(entry_from(table.fields, row))
        yield row


def _broken_references() -> list[str]:
    """SQLite can hold a dangling foreign key, and `restore` would refuse it."""
    try:
        if connection.vendor == "sqlite":
            connection.check_constraints()
    except IntegrityError as error:
        return [str(error)]
    return []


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


def _require_installed(loader: MigrationLoader) -> None:
    """An app that was uninstalled leaves its tables behind, and their rows must not be dropped."""
    absent = {app for app, _ in loader.applied_migrations} - loader.migrated_apps
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if (app := table.partition("_")[0]) in absent:
                cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
                if cursor.fetchone():
                    raise file.not_installed("This site", app)


def _table_of(model: type[Model]) -> file.Table:
    return file.Table(
        model=model._meta.label_lower,
        fields=[field.attname for field in model._meta.fields],
        rows=model._base_manager.count(),
    )


@contextmanager
def _snapshot() -> Iterator[None]:
    with snapshot():
        if connection.vendor != "sqlite":
            yield
            return
        # A damaged byte may not be UTF-8. Its entry must be named, not stop the copy.
        connection.connection.text_factory = lambda stored: stored.decode(errors="replace")
        try:
            yield
        finally:
            connection.connection.text_factory = str
