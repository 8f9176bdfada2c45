import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from config.schema import create_schema, is_database_empty

# With any of these, the caller wants something other than the latest schema.
SPECIAL_OPTIONS = ("app_label", "fake", "plan", "check_unapplied", "prune")
# The value is arbitrary, but every version must use the same one.
LOCK_ID = int.from_bytes(b"drftline")
RETRY_SECONDS = 0.25


class Command(migrate.Command):
    """Django's `migrate`, with a short cut for an empty database.

    On PostgreSQL it takes a lock, so that one process migrates at a time.
    """

    def handle(self, *args: Any, **options: Any) -> None:
        with self.migration_lock() if connection.vendor == "postgresql" else nullcontext():
            if not any(options[name] for name in SPECIAL_OPTIONS) and is_database_empty():
                create_schema()
            super().handle(*args, **options)

    @contextmanager
    def migration_lock(self) -> Iterator[None]:
        if not try_lock():
            self.stderr.write("Waiting for another process to finish migrating.")

            # Poll for the lock. A blocking statement would deadlock with the other process's CREATE
            # INDEX CONCURRENTLY.
            while not try_lock():
                time.sleep(RETRY_SECONDS)

        try:
            yield
        finally:
            if connection.is_usable():
                with connection.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK_ID])


def try_lock() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [LOCK_ID])
        return bool(cursor.fetchone()[0])
