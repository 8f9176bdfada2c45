from functools import lru_cache
from typing import Any

CURSORS_KEPT = 64


def cursor_for(connection: Any, sql: str) -> Any:
    """One of Django's, with its logging and its errors. Fetch all of its rows."""
    if connection.vendor != "postgresql":
        return connection.cursor()

    connection.close_if_health_check_failed()
    connection.ensure_connection()

    driver = connection.connection
    if not hasattr(driver, "cursor_by_sql"):
        # Imported late, so that an installation on SQLite never loads psycopg.
        from django.db.backends.postgresql import base

        cursor_class: Any = base.ServerBindingCursor

        # Django's own cursor sends a new text each time. This kind lets PostgreSQL keep the plan,
        # and by staying with one statement it keeps its own converters too.
        driver.cursor_by_sql = lru_cache(CURSORS_KEPT)(lambda sql: cursor_class(driver))

    return connection._prepare_cursor(driver.cursor_by_sql(sql))
