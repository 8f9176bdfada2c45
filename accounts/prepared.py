"""Querysets that are built and compiled once, for the calls that agents make all day.

Building and compiling a queryset takes several times as long as running it. A function under
`@prepared` is an ordinary one that returns a queryset, but it is called only once, with a stand-in
for each value. Later calls send the same SQL with their own values.

This leans on the inside of Django's compiler. tests/accounts/test_prepared.py compares it with
the ORM's own results.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Generic, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.query import ModelIterable, get_related_populators
from django.db.models.sql import InsertQuery

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Saved = TypeVar("Saved", bound=models.Model)

# Of one function. Each length of a list among its arguments makes another statement.
STATEMENTS_KEPT = 64

# Rows in one insert, which bounds the memory that a large import takes.
BATCH_SIZE = 500

FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    datetime: models.DateTimeField(),
}


class StandIn(models.Expression):
    """For the values from `start` on in a call: one, or a list of them."""

    def __init__(self, start: int, kind: type, count: int | None) -> None:
        super().__init__(FIELDS[kind])
        self.positions = [Position(start + each) for each in range(1 if count is None else count)]

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if not self.positions:
            raise EmptyResultSet
        return ", ".join(["%s"] * len(self.positions)), self.positions


class Position(int):
    """Among a statement's parameters, tells the caller's values from the query's constants."""


def as_value(argument: Any) -> models.Expression:
    """For a database function, which would take a plain string for a field's name."""
    return argument if isinstance(argument, StandIn) else models.Value(argument)


def take_values(argument: Any, values: list[Any]) -> Any:
    """Returns what decides the SQL: None and booleans themselves, and of the rest their types."""
    if argument is None or isinstance(argument, bool):
        return argument

    is_list = isinstance(argument, Collection) and not isinstance(argument, str)
    start = len(values)
    values += argument if is_list else [argument]

    sample = values[start] if len(values) > start else 0
    kind = next(each for each in FIELDS if isinstance(sample, each))
    return start, kind, len(argument) if is_list else None


class Statement:
    def __init__(self, queryset: models.QuerySet[Any, Any]) -> None:
        self.compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.makes_models = queryset._iterable_class is ModelIterable

        try:
            self.sql, self.parameters = self.compiler.as_sql()
        except EmptyResultSet:
            self.sql, self.parameters = "", ()
            return

        select, described = self.compiler.select, self.compiler.klass_info
        self.converters = self.compiler.get_converters(column for column, *_ in select)

        if self.makes_models:
            self.own_columns = described["select_fields"]
            self.names = [select[index][0].target.attname for index in self.own_columns]
            self.relatives = get_related_populators(described, select, DEFAULT_DB_ALIAS)

    def filled_with(self, values: list[Any]) -> list[Any]:
        adapt_moment = self.compiler.connection.ops.adapt_datetimefield_value
        values = [adapt_moment(each) if isinstance(each, datetime) else each for each in values]
        return [values[each] if type(each) is Position else each for each in self.parameters]

    def rows(self, values: list[Any]) -> list[Any]:
        if not self.sql:
            return []

        with preparing_cursor(connections[DEFAULT_DB_ALIAS]) as cursor:
            cursor.execute(self.sql, self.filled_with(values))
            fetched = cursor.fetchall()

        rows = self.compiler.apply_converters(fetched, self.converters)
        return list(map(self.model_from if self.makes_models else tuple, rows))

    def model_from(self, row: list[Any]) -> models.Model:
        own = row[self.own_columns[0] : self.own_columns[-1] + 1]
        instance: models.Model = self.compiler.query.model.from_db(
            DEFAULT_DB_ALIAS, self.names, own
        )

        for relative in self.relatives:
            relative.populate(row, instance)
        for name, index in self.compiler.annotation_col_map.items():
            setattr(instance, name, row[index])
        return instance


class prepared(Generic[Arguments, Row]):
    """Calling it gives a list of models or, for a `values_list`, of tuples.

    Arguments are primary keys, strings and moments, or collections of one of those. The function
    can branch only on None and booleans, and must take all that varies from its arguments.
    """

    def __init__(self, build: Callable[Arguments, models.QuerySet[Any, Row]]) -> None:
        self.build = build
        self.statement_for = lru_cache(STATEMENTS_KEPT)(self.compile)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Row]:
        statement, values = self.bind(args, kwargs)
        return statement.rows(values)

    def first(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Row | None:
        return next(iter(self(*args, **kwargs)), None)

    def sql(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> tuple[str, list[Any]]:
        """With its parameters. Empty if no row can match."""
        statement, values = self.bind(args, kwargs)
        return statement.sql, statement.filled_with(values)

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Statement, list[Any]]:
        values: list[Any] = []
        positional = [take_values(argument, values) for argument in args]
        named = {name: take_values(argument, values) for name, argument in kwargs.items()}
        return self.statement_for(*positional, **named), values

    def compile(self, *positional: Any, **named: Any) -> Statement:
        def stand_in(form: Any) -> Any:
            return StandIn(*form) if isinstance(form, tuple) else form

        build: Any = self.build
        by_name = {name: stand_in(form) for name, form in named.items()}
        return Statement(build(*map(stand_in, positional), **by_name))


@contextmanager
def preparing_cursor(connection: BaseDatabaseWrapper) -> Iterator[Any]:
    """Lets PostgreSQL keep a statement's plan. Django's own cursor sends a new text each time."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.cursor = binding_cursor_class()(connection.connection)
        yield cursor


@cache
def binding_cursor_class() -> Any:
    # Imported late, so that an installation on SQLite never loads psycopg.
    from django.db.backends.postgresql import base

    return base.ServerBindingCursor


def insert(rows: Sequence[Saved]) -> None:
    """As `bulk_create`. For one row, which is the usual case, the statement is compiled once."""
    if len(rows) != 1:
        if rows:
            type(rows[0])._default_manager.bulk_create(rows, BATCH_SIZE)
        return

    [row] = rows
    connection = connections[DEFAULT_DB_ALIAS]
    sql, given, returned = insert_statement(type(row))
    values = [field.get_db_prep_save(field.pre_save(row, True), connection) for field in given]

    with preparing_cursor(connection) as cursor:
        cursor.execute(sql, values)
        for field, value in zip(returned, cursor.fetchall()[0] if returned else [], strict=True):
            setattr(row, field.attname, value)

    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def insert_statement(model: type[models.Model]) -> tuple[str, list[Any], list[Any]]:
    """The SQL, the fields that it takes, and those that the database fills in."""
    options: Any = model._meta
    returned = options.db_returning_fields
    given = [field for field in options.concrete_fields if field not in returned]

    query = InsertQuery(model)
    query.insert_values(given, [model()])
    compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
    compiler.returning_fields = returned

    [(sql, _)] = compiler.as_sql()
    return sql, given, returned
