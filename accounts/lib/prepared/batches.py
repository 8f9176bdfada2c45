"""Writing many rows with few statements, and with little work in Python for each value.

`executemany` would be simpler. But SQLite's driver gives up the GIL for every row, and a thread
that holds the write lock would then wait for its turn thousands of times.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from types import NoneType
from typing import Any

import orjson
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, models

from accounts.lib.prepared.cursors import cursor_for

# Far below what either database allows, since SQLite keeps its recent statements in memory.
VALUES_IN_A_STATEMENT = 3_000

# The fields whose values go to the driver as they are, if they have this type.
PLAIN_TYPES = {
    models.CharField: str,
    models.TextField: str,
    models.BooleanField: bool,
    models.BigAutoField: int,
    models.IntegerField: int,
    models.PositiveIntegerField: int,
    models.PositiveSmallIntegerField: int,
}


def insert_many(rows: Sequence[models.Model]) -> None:
    """Store new rows and give them their primary keys. A generated field loads when it is read."""
    connection = connections[DEFAULT_DB_ALIAS]
    options: Any = rows[0]._meta
    fields = [
        field
        for field in options.concrete_fields
        if not (field.generated or field is options.auto_field)
    ]
    quote = connection.ops.quote_name
    into = f"INSERT INTO {quote(options.db_table)} ({', '.join(quote(f.column) for f in fields)})"
    is_sqlite = connection.vendor == "sqlite"
    returning = "" if is_sqlite else f" RETURNING {quote(options.pk.column)}"

    cursor = cursor_for_batches(connection)
    for batch, places, values in statements_for(rows, fields, partial(saved, is_new=True)):
        cursor.execute(f"{into} VALUES {places}{returning}", values)

        if is_sqlite:
            # It has one writer at a time, so the rows of a statement are numbered in a row.
            pks = list(range(cursor.lastrowid - len(batch) + 1, cursor.lastrowid + 1))
        else:
            pks = [pk for (pk,) in cursor.fetchall()]

        for row, pk in zip(batch, pks, strict=True):
            if options.auto_field:
                setattr(row, options.pk.attname, pk)
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update_many(rows: Sequence[models.Model], *names: str) -> None:
    """Store these fields of rows of one table, as `bulk_update` does."""
    rows = list({row.pk: row for row in rows}.values())
    connection = connections[DEFAULT_DB_ALIAS]
    options: Any = rows[0]._meta
    fields: list[Any] = [options.pk, *map(options.get_field, names)]
    quote = connection.ops.quote_name

    def given(field: Any) -> str:
        column = f"given.column{fields.index(field) + 1}"
        if connection.vendor == "sqlite":
            return column
        # A cast to a type with a length would cut a longer text short, and not refuse it.
        return f"{column}::{field.cast_db_type(connection).partition('(')[0]}"

    table = quote(options.db_table)
    assignments = ", ".join(f"{quote(field.column)} = {given(field)}" for field in fields[1:])
    condition = f"{table}.{quote(options.pk.column)} = {given(options.pk)}"

    cursor = cursor_for_batches(connection)
    for batch, places, values in statements_for(rows, fields, partial(saved, is_new=False)):
        source = f"(VALUES {places}) AS given"
        cursor.execute(f"UPDATE {table} SET {assignments} FROM {source} WHERE {condition}", values)
        if cursor.rowcount != len(batch):
            raise DatabaseError(f"Some rows of {options.object_name} are not there to update.")


def cursor_for_batches(connection: Any) -> Any:
    """SQLite's converts a statement's placeholders only once. PostgreSQL's keeps no plan."""
    return cursor_for(connection) if connection.vendor == "sqlite" else connection.cursor()


def statements_for(
    rows: Sequence[Any], fields: list[Any], values_of: Callable[[Sequence[Any], Any], list[Any]]
) -> Iterator[tuple[Sequence[Any], str, list[Any]]]:
    """Give each statement's rows, its placeholders and its parameters."""
    size = VALUES_IN_A_STATEMENT // len(fields)
    one_row = f"({','.join(['%s'] * len(fields))})"

    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        columns = [converted(values_of(batch, field), field) for field in fields]
        yield batch, ",".join([one_row] * len(batch)), list(chain(*zip(*columns, strict=True)))


def saved(rows: Sequence[Any], field: Any, *, is_new: bool) -> list[Any]:
    """Return the value that `save` would take for this field from each model."""
    if sets_itself(field):
        values = [field.pre_save(row, is_new) for row in rows]
    else:
        values = list(map(attrgetter(field.attname), rows))

    if field.is_relation and None in values:
        for place, row in enumerate(rows):
            if values[place] is None and row._state.fields_cache.get(field.name) is not None:
                values[place] = key_of_relative(row, field)
    return values


def key_of_relative(row: Any, field: Any) -> Any:
    """Return the key of a relative that had none when it was assigned. It must be saved by now."""
    row._prepare_related_fields_for_save("save", [field])
    return getattr(row, field.attname)


@cache
def plain_types_of(field: Any) -> set[type | None]:
    """Return the types of the field's values that need no conversion."""
    stored_as = field.target_field if field.is_relation else field
    return {PLAIN_TYPES.get(type(stored_as)), NoneType}


def converted(values: list[Any], field: Any) -> list[Any]:
    if set(map(type, values)) <= plain_types_of(field):
        return values

    # Rows often share a value, such as a moment or a choice.
    convert, distinct = converter_for(field), {id(value): value for value in values}
    results = {key: convert(value) for key, value in distinct.items()}
    return [results[id(value)] for value in values]


def sets_itself(field: Any) -> bool:
    if isinstance(field, models.DateField):
        return bool(field.auto_now or field.auto_now_add)
    return type(field).pre_save is not models.Field.pre_save


def converter_for(field: Any) -> Callable[[Any], Any]:
    """Return Django's conversion, with shortcuts for JSON and for SQLite's moments.

    Django's encoder would keep the GIL for long, since a large import's history has megabytes.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    is_json = isinstance(field, models.JSONField) and field.encoder is None
    is_moment = connection.vendor == "sqlite" and type(field) is models.DateTimeField

    def convert(value: Any) -> Any:
        if is_json and type(value) in (dict, list):
            return compact_json(value)
        if is_moment and type(value) is datetime and value.tzinfo is UTC:
            return str(value).removesuffix("+00:00")
        return stored(value, field, connection)

    return convert


def stored(value: Any, field: Any, connection: Any) -> Any:
    if hasattr(value, "resolve_expression"):
        raise TypeError(
            f"A compiled statement cannot store the expression in {field}, because its SQL is "
            "fixed. Use save()."
        )
    return field.get_db_prep_save(value, connection)


def compact_json(value: Any) -> str:
    """Its text differs from Django's in spaces and escapes, so no query may compare it whole."""
    return orjson.dumps(value, default=as_list, option=orjson.OPT_NON_STR_KEYS).decode()


def as_list(value: Any) -> list[Any]:
    if isinstance(value, tuple):
        return list(value)
    raise TypeError
