"""Makes the database itself refuse to change a row of an append-only table."""

from django.apps import apps
from django.db import connections, models

from decisions.models.append_only import AppendOnlyModel

_POSTGRES_REFUSAL = """
CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is append-only';
END $$
"""


def install_triggers(using: str = "default") -> None:
    """Runs after every migration, because SQLite drops triggers when it rebuilds a table."""
    connection = connections[using]
    tables = connection.introspection.table_names()
    statements = _for_sqlite if connection.vendor == "sqlite" else _for_postgres
    with connection.cursor() as cursor:
        for model in apps.get_models():
            if issubclass(model, AppendOnlyModel) and model._meta.db_table in tables:
                for statement in statements(model):
                    cursor.execute(statement)


def _for_sqlite(model: type[models.Model]) -> list[str]:
    table = model._meta.db_table
    columns = {field.name: field.column for field in model._meta.fields}
    keys = [
        ("id",),
        *(c.fields for c in model._meta.constraints if isinstance(c, models.UniqueConstraint)),
    ]
    # INSERT OR REPLACE fires no delete trigger, so a taken key is refused before the insert.
    taken = " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE "
        + " AND ".join(f"{columns[name]} = NEW.{columns[name]}" for name in key)
        + ")"
        for key in keys
    )
    return [
        f"CREATE TRIGGER IF NOT EXISTS {table}_guard_{event} BEFORE {event} ON {table} {when} "
        f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        for event, when in (("update", ""), ("delete", ""), ("insert", f"WHEN {taken}"))
    ]


def _for_postgres(model: type[models.Model]) -> list[str]:
    table = model._meta.db_table
    return [
        _POSTGRES_REFUSAL,
        f"CREATE OR REPLACE TRIGGER {table}_guard BEFORE UPDATE OR DELETE OR TRUNCATE "
        f"ON {table} FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()",
    ]
