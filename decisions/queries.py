"""Queries that are compiled once, for the paths that every request takes.

The ORM takes about ten times as long to build a simple query as SQLite takes to run it.
"""

from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, lru_cache, wraps
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.core.paginator import Page, Paginator
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Func, IntegerField, Model, QuerySet, Value
from django.db.models import query as orm
from django.db.models.base import ModelState
from django.db.models.sql import UpdateQuery

_P = ParamSpec("_P")
_Row = TypeVar("_Row")
_Model = TypeVar("_Model", bound=Model)
_Maker = Callable[[Sequence[Any]], Any]

# A longer list is compiled for each call, so that a query has few statements to keep.
_LONGEST_LIST = 256
_SCALARS = (int, str, date, UUID, float, bytes)
_LISTS = (list, tuple, set, frozenset, range)


def prepared(build: Callable[_P, QuerySet[Any, _Row]]) -> Callable[_P, list[_Row]]:
    """Turns a function that returns a queryset into one that returns its rows.

    `build` runs once, with placeholders for its positional arguments. So it may only hand them to
    the ORM, and must read nothing else that changes, such as the time. An argument is a number,
    text, date, UUID or model instance, or a list of one of these for `__in`. Booleans and None are
    passed as they are, so `build` may test them. `prefetch_related` is not supported.
    """
    return _cached(build, _Select, list)  # type: ignore[no-any-return]


def prepared_update(build: Callable[_P, tuple[QuerySet[Any], dict[str, Any]]]) -> Callable[_P, int]:
    """Like `prepared`, for a queryset of one table and the values to `update` it with."""
    return _cached(build, _Update, int)  # type: ignore[no-any-return]


def count_of(rows: QuerySet[Any]) -> QuerySet[Any, int]:
    """`rows.count()` as a queryset of one row, for `prepared` or a subquery."""
    count = Func(template="COUNT(*)", output_field=IntegerField())
    return rows.order_by().values_list(count, flat=True)


def paginated(build: Callable[..., QuerySet[Any, _Row]], size: int) -> Callable[..., "Page[_Row]"]:
    """Like `prepared`, but the function takes a page's number first, and returns that page.

    The count and the first page are prepared. Later pages are seldom read, and use the ORM.
    """
    count = prepared(lambda *args: count_of(build(*args)))
    first_page = prepared(lambda *args: build(*args)[:size])

    def page_at(number: str | None, *args: Any) -> Any:
        page: Any = Paginator(range(count(*args)[0]), size).get_page(number)
        start, stop = page.object_list.start, page.object_list.stop
        page.object_list = list(build(*args)[start:stop]) if start else first_page(*args)
        return page

    return page_at


def fetch(sql: str, params: Sequence[Any]) -> list[Any]:
    """The rows of a hand-written SELECT."""
    return _fetch(connections[DEFAULT_DB_ALIAS], sql, params)


def _fetch(db: Any, sql: str, params: Sequence[Any]) -> list[Any]:
    """Django's cursor takes longer than a simple read in SQLite, so it is used only when needed."""
    if db.vendor != "sqlite" or db.connection is None or db.needs_rollback or db.queries_logged:
        with db.cursor() as cursor:
            cursor.execute(sql, params)
            return list(cursor.fetchall())
    with db.wrap_database_errors:
        return list(db.connection.execute(_for_sqlite(sql), params))


@lru_cache(maxsize=128)
def _for_sqlite(sql: str) -> str:
    return sql % (("?",) * sql.replace("%%", "").count("%s"))


def insert(row: _Model) -> _Model:
    """Saves a new row, without calling its `save` or sending signals."""
    db = connections[DEFAULT_DB_ALIAS]
    numbered = row.pk is None
    sql, fields = _insert_statement(type(row), numbered, db.vendor)
    values = []
    for field in fields:
        value = field.pre_save(row, True)
        if isinstance(value, Expression):  # a `db_default`
            row.save(force_insert=True)
            return row
        values.append(field.get_db_prep_save(value, db))
    with db.cursor() as cursor:
        cursor.execute(sql, values)
        if numbered:
            row.pk = cursor.lastrowid if db.vendor == "sqlite" else cursor.fetchone()[0]
    row._state.adding, row._state.db = False, db.alias
    return row


@cache
def _insert_statement(model: type[Model], numbered: bool, vendor: str) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if not (numbered and field.primary_key)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    sql = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})'
    return (f'{sql} RETURNING "{meta.pk.column}"' if vendor != "sqlite" else sql), fields


def _cached(build: Any, compiled: type["_Statement"], no_rows: Callable[[], Any]) -> Any:
    statements: dict[object, _Statement] = {}

    @wraps(build)
    def run(*args: Any) -> Any:
        db = connections[DEFAULT_DB_ALIAS]
        try:
            shape, values = _flatten(args)
            if (statement := statements.get((db.vendor, shape))) is None:
                statement = compiled(build(*_placeholders(shape, values)), db)
                statements[db.vendor, shape] = statement
        except (_Unusual, EmptyResultSet):
            keys = [arg.pk if isinstance(arg, Model) else arg for arg in args]  # like placeholders
            try:
                statement, values = compiled(build(*keys), db), []
            except EmptyResultSet:
                return no_rows()
        return statement.run(db, values, args)

    return run


def _linked(rows: list[Any], args: Sequence[Any]) -> list[Any]:
    """As with a related manager, a row that points at an argument gets that very instance."""
    if rows and isinstance(rows[0], Model):
        for key in _foreign_keys(type(rows[0])):
            for arg in args:
                if isinstance(arg, key.related_model):
                    pk = arg.pk
                    for row in rows:
                        if vars(row).get(key.attname) == pk:
                            key.set_cached_value(row, arg)
    return rows


@cache
def _foreign_keys(model: type[Model]) -> list[Any]:
    return [key for key in model._meta.fields if key.many_to_one]


class _Unusual(Exception):
    """These arguments get no statement of their own."""


def _flatten(args: Sequence[Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """What decides the SQL of a call, and the values to bind to it."""
    shape: list[Any] = []
    values: list[Any] = []
    for arg in args:
        if arg is None or isinstance(arg, bool):
            shape.append(arg)
        elif isinstance(arg, _LISTS):
            if not 0 < len(arg) <= _LONGEST_LIST:
                raise _Unusual
            # Repeating a value up to a power of two lets many lengths share a statement.
            size = 1 << (len(arg) - 1).bit_length()
            values += map(_plain, arg)
            values += values[-1:] * (size - len(arg))
            shape.append((type(values[-1]), size))
        else:
            values.append(_plain(arg))
            shape.append(type(values[-1]))
    return tuple(shape), values


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        value = value.pk
    # SQLite cannot bind a number of more than 64 bits.
    if not isinstance(value, _SCALARS) or (isinstance(value, int) and value.bit_length() > 63):
        raise _Unusual
    return value


def _placeholders(shape: tuple[Any, ...], values: list[Any]) -> list[Any]:
    params = (_Param(index, Value(value).output_field) for index, value in enumerate(values))
    args: list[Any] = []
    for kind in shape:
        if isinstance(kind, tuple):
            args.append([next(params) for _ in range(kind[1])])
        else:
            args.append(next(params) if isinstance(kind, type) else kind)
    return args


class _Param(Expression):
    def __init__(self, index: int, output_field: Any) -> None:
        super().__init__(output_field)
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def get_group_by_cols(self) -> list[Any]:
        return []

    def bind(self, values: list[Any], db: Any) -> Any:
        value = values[self.index]
        return value if type(value) in (int, str) else self.field.get_db_prep_value(value, db)


class _Statement:
    def __init__(self, query: Any, db: Any) -> None:
        self.compiler = query.get_compiler(connection=db)
        self.sql, self.params = self.compiler.as_sql()

    def bound(self, db: Any, values: list[Any]) -> list[Any]:
        return [each.bind(values, db) if type(each) is _Param else each for each in self.params]

    def run(self, db: Any, values: list[Any], args: Sequence[Any]) -> Any:
        raise NotImplementedError


class _Update(_Statement):
    def __init__(self, made: tuple[QuerySet[Any], dict[str, Any]], db: Any) -> None:
        query: Any = made[0].query.chain(UpdateQuery)
        query.add_update_values(made[1])
        query.clear_ordering(force=True)
        super().__init__(query, db)

    def run(self, db: Any, values: list[Any], args: Sequence[Any]) -> int:
        with db.cursor() as cursor:
            cursor.execute(self.sql, self.bound(db, values))
            return int(cursor.rowcount)


class _Select(_Statement):
    def __init__(self, queryset: Any, db: Any) -> None:
        super().__init__(queryset.query, db)
        compiler = self.compiler
        columns = [column for column, *_ in compiler.select]
        self.converters = list(compiler.get_converters(columns).items())
        self.make_row: _Maker
        if queryset._iterable_class is orm.ModelIterable:
            self.make_row = _instance_maker(
                compiler.select, compiler.klass_info, compiler.annotation_col_map
            )
        elif queryset._iterable_class is orm.FlatValuesListIterable:
            self.make_row = itemgetter(0)
        elif queryset._iterable_class is orm.ValuesListIterable:
            self.make_row = lambda row: tuple(row[: len(columns)])
        else:
            raise TypeError("A prepared query returns model instances or a values_list.")

    def run(self, db: Any, values: list[Any], args: Sequence[Any]) -> list[Any]:
        rows = _fetch(db, self.sql, self.bound(db, values))
        if self.converters:
            rows = [self.converted(list(row), db) for row in rows]
        return _linked(list(map(self.make_row, rows)), args)

    def converted(self, row: list[Any], db: Any) -> list[Any]:
        for position, (converters, column) in self.converters:
            for convert in converters:
                row[position] = convert(row[position], column, db)
        return row


def _instance_maker(select: list[Any], info: dict[str, Any], annotations: dict[str, int]) -> _Maker:
    """Makes an instance, and those of `select_related`, from a row.

    It fills in the attributes directly, in a third of the time that `Model.__init__` takes.
    """
    model = info["model"]
    own = {select[position][0].target.attname: position for position in info["select_fields"]}
    columns, key = list((own | annotations).items()), own[model._meta.pk.attname]
    related = [
        (_instance_maker(select, each, {}), each["local_setter"], each["remote_setter"])
        for each in info.get("related_klass_infos", ())
    ]

    def make(row: Sequence[Any]) -> Any:
        if row[key] is None:  # an outer join found nothing
            return None
        instance = model.__new__(model)
        instance.__dict__ = {name: row[position] for name, position in columns}
        state = instance._state = ModelState()
        state.adding, state.db, state.fields_cache = False, DEFAULT_DB_ALIAS, {}
        for make_other, set_other, set_back in related:
            set_other(instance, other := make_other(row))
            if other is not None:
                set_back(other, instance)
        return instance

    return make
