from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper


def cursor_for(connection: Any, *, may_hold: bool = False) -> Any:
    """Return a cursor for a statement that recurs, with Django's logging and errors.

    It is reused, so fetch all of its rows before the next statement. `may_hold` says that the
    statement has no result to read, so that `holding_writes` may send it later.
    """
    check_connection(connection)

    if connection.vendor == "sqlite":
        with connection.wrap_database_errors:
            return wrapped(connection, connection.connection.cursor(SqliteCursor))

    direct = direct_cursor_of(connection)
    is_held = may_hold and direct.holds_at_depth == len(connection.savepoint_ids)
    return wrapped(connection, direct.holding if is_held else direct)


def check_connection(connection: Any) -> None:
    # Inside a transaction the connection has been checked, and could not be replaced.
    if not connection.in_atomic_block or connection.connection is None:
        connection.close_if_health_check_failed()
        if connection.connection is None:
            connection.ensure_connection()


def wrapped(connection: Any, cursor: Any) -> Any:
    wrappers = connection.execute_wrappers
    if connection.queries_logged or any(each is not send_held_first for each in wrappers):
        return connection._prepare_cursor(cursor)
    return UnwatchedCursor(cursor, connection)


class UnwatchedCursor(CursorWrapper):
    """This does what is left of Django's wrapper when nothing logs or watches the statements."""

    def execute(self, sql: Any, params: Any = None) -> None:
        self.db.validate_no_broken_transaction()
        with self.db.wrap_database_errors:
            self.cursor.execute(sql, params)

    def fetchall(self) -> Any:
        with self.db.wrap_database_errors:
            return self.cursor.fetchall()


def send_held_first(execute: Callable[..., Any], *arguments: Any) -> Any:
    """As one of Django's execute wrappers, this lets the ORM's statements see the held writes."""
    context = arguments[-1]
    if not hasattr(context["cursor"].cursor, "takes_held_writes"):
        send_held(context["connection"])
    return execute(*arguments)


def send_held(connection: Any) -> None:
    if (direct := direct_cursor_of(connection)).held:
        with connection.wrap_database_errors:
            direct.send()


def direct_cursor_of(connection: Any) -> Any:
    driver = connection.connection
    if not hasattr(driver, "direct_cursor"):
        # Imported late, so that an installation on SQLite never loads psycopg.
        from accounts.lib.prepared.postgresql import DirectCursor

        driver.direct_cursor = DirectCursor(driver)
    return driver.direct_cursor


class SqliteCursor(SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        return with_question_marks(query)


@lru_cache(500)
def with_question_marks(sql: str) -> str:
    """Convert as Django does for each statement, which needs no cursor."""
    convert: Any = SQLiteCursorWrapper.convert_query
    return str(convert(None, sql))
