"""Writes that a read makes on the side, such as noting when a key was last used.

A read must still be answered when the disk is full, or while another write holds SQLite's lock.
"""

import logging
import threading
from collections.abc import Callable

from django.db import DatabaseError, OperationalError, transaction

from accounts.lib.pragmas import sqlite_pragma
from accounts.lib.turns import free_cursor_of, is_timeout

logger = logging.getLogger(__name__)

LOCK_WAIT_MS = 100

# Few threads are kept for reads, so only one of them may wait for the lock.
right_to_wait = threading.Lock()


def write_on_the_side(what: str, write: Callable[[], object], *, waits: bool = False) -> bool:
    """Make the write if the database can take it, and tell whether it did.

    With `waits`, wait for the lock as usual, unless another such write is waiting already.
    """
    may_wait = waits and right_to_wait.acquire(blocking=False)
    try:
        if not may_wait:
            return write_unless_busy(write)
        with transaction.atomic():
            write()
    except DatabaseError as error:
        free_cursor_of(error)
        logger.warning("Could not store %s: %s", what, error)
        return False
    finally:
        if may_wait:
            right_to_wait.release()
    return True


def write_unless_busy(write: Callable[[], object]) -> bool:
    try:
        # SQLite has one write lock, whereas PostgreSQL locks only the rows written.
        with sqlite_pragma("busy_timeout", LOCK_WAIT_MS), transaction.atomic():
            write()
    except OperationalError as error:
        if not is_timeout(error):
            raise
        free_cursor_of(error)
        return False
    return True
