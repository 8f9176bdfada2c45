"""Waiting for a write's turn, and timing that and the write."""

import sqlite3
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import OperationalError, connection, transaction

from accounts.errors import Busy
from accounts.lib.locks import can_lock_parts, lock
from accounts.lib.prepared.round_trips import Read, holding_writes
from accounts.lib.tracing import note_lock

LARGE_WRITE_SECONDS = 0.1

# SQLite lets a waiting writer sleep and ask again. Within a process this hands over at once.
sqlite_turn = threading.Lock()
# Whoever waits for the turn holds this, so that a writer cannot take two turns in a row.
next_in_line = threading.Lock()


@contextmanager
def locked_transaction(
    organization_pk: int, part: str = "", reads: Callable[[], list[Read]] = list
) -> Iterator[None]:
    """Run a block in a transaction that holds the lock. Raise Busy if it is not free in time.

    `reads` lists prepared queries that the block is likely to make, as `read_ahead` takes them.
    """
    asked_at, held_since = time.perf_counter(), 0.0
    try:
        with (
            busy_on_timeout(),
            ExitStack() as afterwards,
            turn_in_this_process(),
            transaction.atomic(),
            holding_writes(),
        ):
            lock(organization_pk, part, reads)
            held_since = time.perf_counter()
            yield

            if time.perf_counter() - held_since >= LARGE_WRITE_SECONDS:
                afterwards.enter_context(checkpoint_put_off())
    finally:
        now = time.perf_counter()
        note_lock(waited=(held_since or now) - asked_at, held=now - (held_since or now))


@contextmanager
def busy_on_timeout() -> Iterator[None]:
    """Raise Busy if a statement of the block gives up waiting for a lock."""
    try:
        yield
    except OperationalError as error:
        if is_timeout(error):
            free_cursor_of(error)
            raise Busy from error
        raise


@contextmanager
def turn_in_this_process() -> Iterator[None]:
    # A thread that is in a transaction has SQLite's lock already, and must not wait for another.
    if can_lock_parts() or connection.in_atomic_block:
        yield
        return

    deadline = time.monotonic() + settings.WRITE_WAIT_SECONDS
    acquire_by(deadline, next_in_line)
    try:
        acquire_by(deadline, sqlite_turn)
    finally:
        next_in_line.release()

    try:
        yield
    finally:
        sqlite_turn.release()


def acquire_by(deadline: float, wanted: "threading.Lock") -> None:
    if not wanted.acquire(timeout=max(deadline - time.monotonic(), 0)):
        raise Busy


@contextmanager
def checkpoint_put_off() -> Iterator[None]:
    """Copy SQLite's log into the database after the block, and not as a part of the commit.

    After a large write that takes long, and others can write meanwhile.
    """
    if can_lock_parts() or connection.savepoint_ids:
        yield
        return

    database = connection.connection
    [pages] = database.execute("PRAGMA wal_autocheckpoint").fetchone()
    database.execute("PRAGMA wal_autocheckpoint = 0").close()
    try:
        yield
    finally:
        # As with SQLite's own checkpoints, a failure leaves the log for the next one.
        with suppress(sqlite3.Error):
            database.execute(f"PRAGMA wal_autocheckpoint = {pages}").close()
            database.execute("PRAGMA wal_checkpoint(PASSIVE)").close()


def is_timeout(error: Exception) -> bool:
    cause = error.__cause__
    is_of_sqlite = getattr(cause, "sqlite_errorname", "") == "SQLITE_BUSY"
    return is_of_sqlite or getattr(cause, "sqlstate", "") == "55P03"


def free_cursor_of(error: Exception) -> None:
    """Free a failed statement's cursor now, which the garbage collector would do in any thread.

    On SQLite that thread would have to wait while the cursor's connection waits for the write
    lock. If it holds that lock, neither could go on.
    """
    traceback.clear_frames(error.__traceback__)
