from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Generic, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.query import ModelIterable
from django.db.transaction import TransactionManagementError

from accounts.lib.prepared import checks
from accounts.lib.prepared.arguments import CannotPrepare, Position, argument_for, collect_values
from accounts.lib.prepared.cursors import cursor_for
from accounts.lib.prepared.instances import RowLayout

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

# This limit is per function. Each length of a list among its arguments makes another statement.
STATEMENTS_KEPT = 64


def is_plain_json(convert: Any) -> bool:
    field = getattr(convert, "__self__", None)
    return type(field) is models.JSONField and field.decoder is None


def read_json(value: Any, column: Any, connection: Any) -> Any:
    """Convert as Django does, with a shortcut for the value that most such columns have."""
    return [] if value == "[]" else column.output_field.from_db_value(value, column, connection)


class Statement:
    """This holds a queryset's compiled SQL, and runs it with the values of each call."""

    def __init__(self, queryset: models.QuerySet[Any, Any]) -> None:
        checks.check_rows(queryset)
        checks.check_lookups(queryset.query)
        self.compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)

        try:
            self.sql, self.parameters = self.compiler.as_sql()
        except EmptyResultSet:
            self.sql, self.parameters = "", ()
            return

        checks.check_parameters(self.parameters)
        for ordering, _ in self.compiler.get_order_by():
            checks.check_lookups(ordering)

        can_lock = self.compiler.connection.features.has_select_for_update
        self.locks_rows = can_lock and queryset.query.select_for_update

        columns = [column for column, *_ in self.compiler.select]
        self.converters = [
            (place, read_json if is_plain_json(convert) else convert, column)
            for place, (steps, column) in self.compiler.get_converters(columns).items()
            for convert in steps
        ]
        self.make_row: Callable[[Any], Any] = tuple

        if queryset._iterable_class is ModelIterable:
            annotations = self.compiler.annotation_col_map
            self.make_row = RowLayout(self.compiler.klass_info, columns, annotations).instance_from
        elif self.compiler.has_extra_select:
            # distinct() also selects the columns that the rows are ordered by.
            self.make_row = lambda row: tuple(row[: len(columns)])

    def parameters_for(self, values: list[Any]) -> list[Any]:
        adapt_moment = self.compiler.connection.ops.adapt_datetimefield_value
        values = [adapt_moment(each) if isinstance(each, datetime) else each for each in values]
        return [values[each] if type(each) is Position else each for each in self.parameters]

    def fetch(self, values: list[Any]) -> list[Any]:
        if not self.sql:
            return []

        connection = connections[DEFAULT_DB_ALIAS]
        if self.locks_rows and connection.get_autocommit():
            raise TransactionManagementError("select_for_update needs a transaction.")

        cursor = cursor_for(connection)
        cursor.execute(self.sql, self.parameters_for(values))
        rows: list[Any] = cursor.fetchall()
        return rows

    def result_from(self, row: Sequence[Any]) -> Any:
        if self.converters:
            row, connection = list(row), self.compiler.connection
            for place, convert, column in self.converters:
                row[place] = convert(row[place], column, connection)
        return self.make_row(row)


class prepared(Generic[Arguments, Row]):
    """Decorate a function that returns a queryset, so that it is built and compiled only once.

    A call then returns a list of models or, for a `values_list`, of tuples. Arguments are ints,
    strings and datetimes, or collections of one of those. The function may only hand them to the
    ORM, but it may branch on arguments that are None or booleans.

    The first call raises a TypeError if the rows could differ from the ORM's. It cannot notice a
    setting, a global or a random number, nor `type(argument)` or `argument is CONSTANT`, so take
    everything that varies from the arguments.
    """

    def __init__(self, build: Callable[Arguments, models.QuerySet[Any, Row]]) -> None:
        self.build = build
        self.statement_for = lru_cache(STATEMENTS_KEPT)(self.compile)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Row]:
        statement, values = self.bind(args, kwargs)
        return list(map(statement.result_from, statement.fetch(values)))

    def makers(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Callable[[], Row]]:
        """Return a function for each row, which makes a new copy of it whenever it is called."""
        statement, values = self.bind(args, kwargs)
        return [partial(statement.result_from, row) for row in statement.fetch(values)]

    def first(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Row | None:
        """Return the first row or None. Unlike `QuerySet.first`, this adds no order or limit."""
        return next(iter(self(*args, **kwargs)), None)

    def sql(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> tuple[str, list[Any]]:
        """Return the SQL and its parameters. The SQL is empty if no row can match."""
        statement, values = self.bind(args, kwargs)
        return statement.sql, statement.parameters_for(values)

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Statement, list[Any]]:
        values: list[Any] = []
        positional = [collect_values(argument, values) for argument in args]
        named = {name: collect_values(argument, values) for name, argument in kwargs.items()}
        return self.statement_for(*positional, **named), values

    def compile(self, /, *shapes: Any, **named_shapes: Any) -> Statement:
        build: Any = self.build
        try:
            positional = [argument_for(shape) for shape in shapes]
            named = {name: argument_for(shape) for name, shape in named_shapes.items()}

            with checks.refusing_clock_and_queries(build.__module__):
                queryset = build(*positional, **named)
            return Statement(queryset)
        except CannotPrepare as cause:
            name = f"{build.__module__}.{build.__qualname__}"
            raise TypeError(f"{name} cannot be @prepared: {cause}") from cause
