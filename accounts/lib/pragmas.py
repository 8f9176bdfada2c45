from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def sqlite_pragma(name: str, value: int) -> Iterator[None]:
    """Change a setting of this thread's connection during a block. On PostgreSQL, do nothing."""
    if connection.vendor != "sqlite":
        yield
        return

    connection.ensure_connection()
    driver = connection.connection
    [usual] = driver.execute(f"PRAGMA {name}").fetchone()
    driver.execute(f"PRAGMA {name} = {value}").close()
    try:
        yield
    finally:
        # Another block may have set it first, and the connection may have been closed since.
        if usual != value and connection.connection is driver:
            driver.execute(f"PRAGMA {name} = {usual}").close()
