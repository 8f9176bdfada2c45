"""Run work after a commit, such as notifying Redis, without slowing or failing the request."""

import logging
import threading
from collections.abc import Callable

from django.db import transaction

from accounts.lib.threads import thread_named

logger = logging.getLogger(__name__)

queued: set[Callable[[], object]] = set()
queued_lock = threading.Lock()


def nudge(callback: Callable[[], object]) -> None:
    """Run the callback in another thread after the commit. A periodic sweep covers a lost call."""
    transaction.on_commit(lambda: enqueue(callback))


def enqueue(callback: Callable[[], object], thread: str = "nudge") -> None:
    # Each callback is queued at most once, so the queue stays short while Redis hangs.
    with queued_lock:
        if callback not in queued:
            queued.add(callback)
            thread_named(thread).submit(run_queued, callback)


def run_queued(callback: Callable[[], object]) -> None:
    with queued_lock:
        queued.discard(callback)

    try:
        callback()
    except Exception as error:
        logger.warning("A nudge was lost, and the next sweep will make up for it: %s", error)
