"""The fixed pool of threads in which a web process runs all synchronous code."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from django.conf import settings
from django.db import close_old_connections

from accounts.errors import Busy

Result = TypeVar("Result")

# Many busy threads waste time contending for the GIL, so only a few calls run at once. A slow call
# frees its slot for the next one and keeps running. SQLite has no round trips to overlap.
CALLS_AT_ONCE = 2 if settings.DATABASE_URL else 1
# On PostgreSQL an ordinary write also waits for the lock of its project, and must not seem slow.
SLOW_CALL_SECONDS = 0.05 if settings.DATABASE_URL else 0.02
# While calls wait, results are handed back this often. Work of one kind at a time is quicker.
GATHER_SECONDS = SLOW_CALL_SECONDS

# A call that may write can wait long for a lock. Such calls leave this many threads to the others,
# and those of one lane, which is an organization, leave some to the other lanes.
THREADS_FOR_READS = 2
WRITERS_IN_A_LANE = 3


def thread_named(name: str) -> ThreadPoolExecutor:
    # Threads are cached per process, since a fork does not inherit its parent's threads.
    return thread_of_process(name, os.getpid())


@cache
def thread_of_process(name: str, process_id: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix=name)


@dataclass(eq=False)
class Call:
    function: Callable[[], Any]
    future: asyncio.Future[Any]
    lane: Hashable  # None if it only reads
    # When it began to wait, and then when it began to run.
    since: float = field(default_factory=time.monotonic)
    result: Any = None
    error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = self.function()
        except BaseException as error:
            self.error = error

    def settle(self) -> None:
        if self.future.cancelled():
            return
        if self.error:
            self.future.set_exception(self.error)
        else:
            self.future.set_result(self.result)


class Lanes:
    """The calls that wait or run. The lanes take turns, and each keeps its own order."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.waiting: dict[Hashable, deque[Call]] = {}
        self.running: list[Call] = []
        self.most_writers = max(settings.WEB_THREADS - THREADS_FOR_READS, 1)

    def add(self, call: Call) -> None:
        with self.lock:
            self.waiting.setdefault(call.lane, deque()).append(call)

    def has_waiting(self) -> bool:
        with self.lock:
            return bool(self.waiting)

    def start_next(self, after: Call | None = None) -> Call | None:
        """Note that a call has ended, if one is given. Return the next call that may start now."""
        with self.lock:
            if after:
                self.running.remove(after)

            now = time.monotonic()
            if sum(now - each.since < SLOW_CALL_SECONDS for each in self.running) >= CALLS_AT_ONCE:
                return None

            while (call := self.take_next()) and call.future.cancelled():
                pass
            if call:
                call.since = now
                self.running.append(call)
            return call

    def take_next(self) -> Call | None:
        writers = [each.lane for each in self.running if each.lane is not None]

        for lane, calls in self.waiting.items():
            if lane is None or (
                len(writers) < self.most_writers and writers.count(lane) < WRITERS_IN_A_LANE
            ):
                call = calls.popleft()
                del self.waiting[lane]
                if calls:
                    self.waiting[lane] = calls
                return call
        return None

    def take_overdue(self) -> list[Call]:
        """Remove and return the writers that have waited as long as a writer may."""
        overdue, cutoff = [], time.monotonic() - settings.WRITE_WAIT_SECONDS
        with self.lock:
            for lane, calls in list(self.waiting.items()):
                while lane is not None and calls and calls[0].since < cutoff:
                    overdue.append(calls.popleft())
                if not calls:
                    del self.waiting[lane]
        return overdue


class WebThreads:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop, self.lanes = loop, Lanes()
        self.timer: asyncio.TimerHandle | None = None
        self.finished: deque[Call] = deque()

        # The thread that finished last goes next, since its connection's caches are warm.
        self.idle = [thread_named(f"web-{number}") for number in range(settings.WEB_THREADS)]

    def submit(self, function: Callable[[], Any], lane: Hashable) -> asyncio.Future[Any]:
        call = Call(function, self.loop.create_future(), lane)
        self.lanes.add(call)
        self.dispatch()
        return call.future

    def dispatch(self) -> None:
        """Hand back the results so far, and give waiting calls the threads that they may have."""
        while self.finished:
            self.finished.popleft().settle()

        while self.idle and (call := self.lanes.start_next()):
            thread = self.idle.pop()
            thread.submit(self.work, thread, call)

        # A thread that has just taken the last waiting call has left a result behind.
        if self.lanes.has_waiting() or self.finished:
            self.timer = self.timer or self.loop.call_later(GATHER_SECONDS, self.dispatch_on_time)

    def dispatch_on_time(self) -> None:
        self.timer = None
        for call in self.lanes.take_overdue():
            call.error = Busy()
            call.settle()
        self.dispatch()

    def work(self, thread: ThreadPoolExecutor, call: Call | None) -> None:
        """Run calls one after another, without waking the event loop for each."""
        while call:
            call.run()
            self.finished.append(call)
            call = self.lanes.start_next(after=call)
        self.loop.call_soon_threadsafe(self.retire, thread)

    def retire(self, thread: ThreadPoolExecutor) -> None:
        self.idle.append(thread)
        self.dispatch()


@lru_cache(1)
def web_threads_of(loop: asyncio.AbstractEventLoop) -> WebThreads:
    return WebThreads(loop)


async def run_in_pool(
    function: Callable[..., Result], *arguments: Any, lane: Hashable = None
) -> Result:
    """Run a function in a web thread.

    One that may write must name its lane. It raises Busy if it gets no thread in time.
    """
    threads = web_threads_of(asyncio.get_running_loop())
    result: Result = await threads.submit(partial(function, *arguments), lane)
    return result


async def run_with_database(
    function: Callable[..., Result], *arguments: Any, lane: Hashable = None
) -> Result:
    """Run queries in the pool outside a request, first dropping a broken database connection."""

    def run() -> Result:
        close_old_connections()
        return function(*arguments)

    return await run_in_pool(run, lane=lane)
