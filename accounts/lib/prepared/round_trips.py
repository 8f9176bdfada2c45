"""Saving round trips to PostgreSQL, each of which costs more than a small statement does.

Another thread also takes the GIL at each, even while this one holds a write's lock. Nothing here
has any effect on SQLite.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

from accounts.lib.prepared.cursors import (
    check_connection,
    direct_cursor_of,
    send_held,
    send_held_first,
)

# SQL and its parameters, as `prepared.sql` gives them.
Read = tuple[str, list[Any]]

MARK = "starts_a_read"


@contextmanager
def holding_writes() -> Iterator[None]:
    """Send this package's writes along with the next query, or else with the commit.

    This must span all of an atomic block, and commits it if that is the outermost. A write's error
    is raised by the statement that it goes with, so a write inside a further savepoint is not held.
    """
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql":
        yield
        return

    direct = direct_cursor_of(connection)
    depth_before, direct.holds_at_depth = direct.holds_at_depth, len(connection.savepoint_ids)
    connection.execute_wrappers.append(send_held_first)
    try:
        yield

        if connection.needs_rollback:
            return
        if connection.savepoint_ids or not connection.commit_on_exit:
            send_held(connection)
        else:
            # Django's own commit then finds nothing left to do.
            with connection.wrap_database_errors:
                direct.commit()
    finally:
        connection.execute_wrappers.remove(send_held_first)
        direct.holds_at_depth, direct.held, direct.answers = depth_before, [], {}


@contextmanager
def reading_together(reads: Callable[[], list[Read]]) -> Iterator[None]:
    """Make in one round trip the prepared queries that a block is about to make one by one."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql" or len(wanted := reads()) < 2:
        yield
        return

    connection.validate_no_broken_transaction()
    check_connection(connection)
    answers = direct_cursor_of(connection).answers
    read_ahead(wanted)
    try:
        yield
    finally:
        for sql, _ in wanted:
            answers.pop(sql, None)


def read_ahead(reads: list[Read]) -> None:
    """Send what is held and make these reads, in one round trip.

    The next prepared query with the same SQL and values gets the rows as they are now, so nothing
    may change those rows before it.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    direct = direct_cursor_of(connection)
    joined = side_by_side(tuple(sql for sql, _ in reads))
    all_values = [value for _, values in reads for value in values]

    with connection.wrap_database_errors:
        result = direct.send(direct.command(joined.sql, all_values))

    if not joined.marks:
        places = range(result.nfields)
        joined.marks = [*(at for at in places if result.fname(at) == MARK.encode()), len(places)]

    rows = direct.rows_of(result)
    for (sql, values), (mark, end) in zip(reads, pairwise(joined.marks), strict=True):
        direct.answers[sql] = values, [row[mark + 1 : end] for row in rows if row[mark]]


@dataclass
class Joined:
    sql: str
    # Where each query's columns start, and where the last one's end. The first result shows it.
    marks: list[int] = field(default_factory=list)


@lru_cache(200)
def side_by_side(queries: tuple[str, ...]) -> Joined:
    """Join queries so that each row has the columns of one of them, after a mark that says so.

    PostgreSQL can only do such a join by reading each side through, so the rows keep their order.
    """
    sql = "SELECT * FROM (SELECT) AS nothing"
    for number, query in enumerate(queries):
        marked = f"SELECT true AS {MARK}, * FROM ({query}) AS own"
        sql += f" FULL JOIN ({marked}) AS read_{number} ON false"
    return Joined(sql)


@cache
def next_pk_of(model: type[models.Model]) -> Read:
    """Return the read that lets the next `insert` of one such row be held."""
    # This is the name that PostgreSQL gives the sequence. Asking for it would search the catalog.
    return f"SELECT nextval('{model._meta.db_table}_{model._meta.pk.column}_seq')", []


def take_pk_read_ahead(connection: Any, model: type[models.Model]) -> int | None:
    direct = getattr(connection.connection, "direct_cursor", None)
    rows = direct and direct.take_answer(*next_pk_of(model))
    return rows[0][0] if rows else None
