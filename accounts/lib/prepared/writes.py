from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, models
from django.db.models.sql import InsertQuery, UpdateQuery

from accounts.lib.prepared.arguments import Placeholder
from accounts.lib.prepared.batches import (
    converter_for,
    cursor_for_batches,
    insert_many,
    key_of_relative,
    plain_types_of,
    sets_itself,
    statements_for,
    stored,
)
from accounts.lib.prepared.cursors import cursor_for
from accounts.lib.prepared.round_trips import take_pk_read_ahead

Saved = TypeVar("Saved", bound=models.Model)
Item = TypeVar("Item")

# Large writes and lookups take this many rows at a time, which bounds the memory that they need.
BATCH_SIZE = 500
FEW_ROWS = 200


class Column(NamedTuple):
    field: Any
    plain_types: set[type | None]
    sets_itself: bool


class Write(NamedTuple):
    sql: str
    given: list[Column]  # in the order of the parameters
    returned: list[Any]  # the fields that the database fills in


def batches_of(items: list[Item], size: int = BATCH_SIZE) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def columns_of(fields: Iterable[Any]) -> list[Column]:
    return [Column(field, plain_types_of(field), sets_itself(field)) for field in fields]


def execute(connection: Any, write: Write, row: Any, *, is_new: bool) -> Any:
    """Run the statement with the row's values, and return the cursor."""
    values, relatives = [], row._state.fields_cache

    for field, plain_types, is_set_by_itself in write.given:
        value = field.pre_save(row, is_new) if is_set_by_itself else getattr(row, field.attname)
        if value is None and relatives.get(field.name) is not None:
            value = key_of_relative(row, field)
        values.append(value if type(value) in plain_types else stored(value, field, connection))

    cursor = cursor_for(connection, may_hold=not write.returned)
    cursor.execute(write.sql, values)
    return cursor


def insert(rows: Sequence[Saved]) -> None:
    """Store new rows as `bulk_create` does. A single row takes a compiled statement."""
    if not rows:
        return

    row, model, connection = rows[0], type(rows[0]), connections[DEFAULT_DB_ALIAS]
    # Taken even if it is not used, so that no later row gets a lower key than these.
    pk = take_pk_read_ahead(connection, model)

    is_numbered = model._meta.auto_field and any(each.pk is not None for each in rows)
    if is_numbered or not has_fixed_insert(model):
        model._default_manager.bulk_create(rows, BATCH_SIZE)
        return
    if len(rows) > 1:
        insert_many(rows)
        return

    if pk:
        row.pk = pk
    write = insert_statement(model, has_pk=bool(pk))
    cursor = execute(connection, write, row, is_new=True)

    if write.returned:
        for field, value in zip(write.returned, cursor.fetchall()[0], strict=True):
            setattr(row, field.attname, value)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def insert_values(model: type[models.Model], rows: Sequence[dict[str, Any]]) -> None:
    """Store rows that are given as {column: value}, without the cost of making models.

    Every row names the same columns. The others get their defaults, worked out once for all. No
    field's `pre_save` runs.
    """
    if not rows:
        return

    connection, write = connections[DEFAULT_DB_ALIAS], insert_statement(model)
    fields = [column.field for column in write.given]
    into = write.sql.partition(" VALUES ")[0]

    if unknown := rows[0].keys() - {field.attname for field in fields}:
        raise TypeError(f"{model.__name__} has no column {', '.join(sorted(unknown))}.")
    defaults = {each.attname: each.get_default() for each in fields if each.attname not in rows[0]}

    if len(rows) == 1:
        row = defaults | rows[0]
        values = [
            value if type(value := row[field.attname]) in plain else converter_for(field)(value)
            for field, plain, _ in write.given
        ]
        cursor_for(connection, may_hold=True).execute(write.sql.partition(" RETURNING ")[0], values)
        return

    def values_of(batch: Sequence[Any], field: Any) -> list[Any]:
        if field.attname in defaults:
            return [defaults[field.attname]] * len(batch)
        return list(map(itemgetter(field.attname), batch))

    for batch, places, values in statements_for(rows, fields, values_of):
        # PostgreSQL keeps the plans of the small statements, which are the ones that recur.
        is_small = len(batch) <= FEW_ROWS
        cursor = (
            cursor_for(connection, may_hold=True) if is_small else cursor_for_batches(connection)
        )
        cursor.execute(f"{into} VALUES {places}", values)


def update(row: models.Model, *names: str) -> None:
    """Store these fields of the row, as `save(update_fields=names)` does."""
    if not names:
        return

    write = update_statement(type(row), frozenset(names))
    if not execute(connections[DEFAULT_DB_ALIAS], write, row, is_new=False).rowcount:
        raise DatabaseError(f"There is no row of {row!r} to update.")


def holds_integers(field: Any) -> bool:
    if field.is_relation:
        return holds_integers(field.target_field)
    return isinstance(field.output_field if field.generated else field, models.IntegerField)


@cache
def has_fixed_insert(model: type[models.Model]) -> bool:
    """Return True if the database fills in only integers, and none that a row may also give."""
    returned = insert_statement(model).returned
    return all(holds_integers(field) and not field.has_db_default() for field in returned)


@cache
def insert_statement(model: type[models.Model], *, has_pk: bool = False) -> Write:
    """With `has_pk` the statement returns nothing, and a generated field loads when it is read."""
    options: Any = model._meta
    returned = [] if has_pk else options.db_returning_fields
    given = [f for f in options.concrete_fields if f not in returned and not f.generated]

    query = InsertQuery(model)
    query.insert_values(given, [model()])
    compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
    compiler.returning_fields = returned

    [(sql, _)] = compiler.as_sql()
    return Write(sql, columns_of(given), returned)


@cache
def update_statement(model: type[models.Model], names: frozenset[str]) -> Write:
    fields: list[Any] = [model._meta.pk, *map(model._meta.get_field, names)]
    pk, *new_values = (Placeholder(position) for position in range(len(fields)))

    query: Any = model._base_manager.filter(pk=pk).query.chain(UpdateQuery)
    query.add_update_values(dict(zip(names, new_values, strict=True)))

    sql, positions = query.get_compiler(DEFAULT_DB_ALIAS).as_sql()
    return Write(sql, columns_of(fields[position] for position in positions), [])
