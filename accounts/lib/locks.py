"""The locks under which writes take turns.

On PostgreSQL a write locks its organization, or shares that lock and locks one part of it. SQLite
has one writer for the whole database.
"""

import time
import zlib
from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections

from accounts.lib.prepared.cursors import cursor_for
from accounts.lib.prepared.round_trips import Read, read_ahead

POLL_SECONDS = 0.002

# These are the first keys of PostgreSQL's advisory locks.
ORGANIZATIONS, PARTS = 1, 2
WITH_TIMEOUT = "SELECT set_config('lock_timeout', %s, true)"
LOCK_WHOLE = f"{WITH_TIMEOUT}, pg_advisory_xact_lock({ORGANIZATIONS}, %s)"
LOCK_PART = (
    f"{WITH_TIMEOUT}, pg_advisory_xact_lock_shared({ORGANIZATIONS}, %s), "
    f"pg_advisory_xact_lock({PARTS}, %s)"
)
HOLDERS_OF_PARTS = f"""
    SELECT virtualtransaction FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {PARTS} AND granted AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


@cache
def can_lock_parts() -> bool:
    return connection.vendor == "postgresql"


def lock(organization_pk: int, part: str = "", reads: Callable[[], list[Read]] = list) -> None:
    """Lock until the end of the transaction, and read ahead in the same round trip.

    On SQLite, beginning the transaction has taken the lock.
    """
    if can_lock_parts():
        sql = LOCK_PART if part else LOCK_WHOLE
        values = [f"{settings.WRITE_WAIT_SECONDS}s", organization_pk % 2**31]
        values += [zlib.crc32(f"{organization_pk} {part}".encode()) % 2**31] if part else []
        cursor_for(connections[DEFAULT_DB_ALIAS], may_hold=True).execute(sql, values)
        read_ahead(reads())


def wait_for_writers_of_parts() -> None:
    """Return once those who now hold the lock of a part have ended. This holds nobody up."""
    deadline = time.monotonic() + settings.WRITE_WAIT_SECONDS
    holders = holders_of_parts()

    while holders and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        holders &= holders_of_parts()


def holders_of_parts() -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(HOLDERS_OF_PARTS)
        return {holder for (holder,) in cursor.fetchall()}
