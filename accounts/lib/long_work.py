"""Keeping a process quick to answer while one of its threads works for seconds."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db.models.signals import post_init

from accounts.lib import tracing
from accounts.lib.made_rows import freeing_rows, made_rows, note_made
from accounts.lib.pragmas import sqlite_pragma

# A request gives up the GIL at every query, and would wait Python's own 5 ms each time.
SWITCH_SECONDS = 0.0005
# A full collection walks all that the work has built, and no other thread runs meanwhile. With
# this it comes only after millions of new objects.
YOUNG_COLLECTIONS_BEFORE_A_FULL_ONE = 1_000
# With the usual small cache, a large write would write the same pages again and again.
SQLITE_CACHE_KB = 16_000


@contextmanager
def long_work() -> Iterator[None]:
    """In a request this lasts until the answer is made, when all that was built can be freed."""
    if (trace := tracing.current.get()) is None:
        with process_settings.changed(), sqlite_pragma("cache_size", -SQLITE_CACHE_KB):
            yield
        return

    if made_rows.get() is None:
        trace.until_answered.enter_context(process_settings.changed())
        trace.until_answered.enter_context(sqlite_pragma("cache_size", -SQLITE_CACHE_KB))
        trace.until_answered.enter_context(freeing_rows())
    yield


class ProcessSettings:
    """The first thread to need them changes them, and the last resets them."""

    def __init__(self) -> None:
        self.lock, self.threads, self.resets = threading.Lock(), 0, ExitStack()

    @contextmanager
    def changed(self) -> Iterator[None]:
        with self.lock:
            self.threads += 1
            if self.threads == 1:
                self.change()
        try:
            yield
        finally:
            with self.lock:
                self.threads -= 1
                if not self.threads:
                    self.resets.close()

    def change(self) -> None:
        self.resets.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_SECONDS)

        youngest, middle, oldest = gc.get_threshold()
        self.resets.callback(gc.set_threshold, youngest, middle, oldest)
        gc.set_threshold(youngest, middle, YOUNG_COLLECTIONS_BEFORE_A_FULL_ONE)

        self.resets.callback(post_init.disconnect, note_made)
        post_init.connect(note_made)


process_settings = ProcessSettings()
