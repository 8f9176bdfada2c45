"""Writes that a read makes on the side, such as noting when a key was last used.

A read must still be answered when the disk is full, or while another write holds SQLite's lock.
"""

import logging
from collections.abc import Callable

from django.db import DatabaseError, OperationalError, transaction

from accounts.lib.pragmas import sqlite_pragma
from accounts.lib.turns import free_cursor_of, is_timeout

logger = logging.getLogger(__name__)

LOCK_WAIT_MS = 100


def write_on_the_side(what: str, write: Callable[[], object], *, waits: bool = False) -> None:
    """Make the write if the database can take it. With `waits`, wait for the lock as usual."""
    try:
        if waits:
            with transaction.atomic():
                write()
        else:
            write_unless_busy(write)
    except DatabaseError as error:
        free_cursor_of(error)
        logger.warning("Could not store %s: %s", what, error)


def write_unless_busy(write: Callable[[], object]) -> None:
    try:
        # SQLite has one write lock, whereas PostgreSQL locks only the rows written.
        with sqlite_pragma("busy_timeout", LOCK_WAIT_MS), transaction.atomic():
            write()
    except OperationalError as error:
        if not is_timeout(error):
            raise
        free_cursor_of(error)
