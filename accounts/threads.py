"""The fixed pool of threads in which a web process does everything synchronous."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from django.db import close_old_connections

Result = TypeVar("Result")


def pool(name: str, threads: int) -> ThreadPoolExecutor:
    # One for each process, since a fork does not inherit its parent's threads.
    return pool_of_process(name, threads, os.getpid())


@cache
def pool_of_process(name: str, threads: int, process_id: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=name)


async def in_pool(function: Callable[..., Result], *arguments: Any) -> Result:
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(pool("web", settings.WEB_THREADS), function, *arguments)


async def with_database(function: Callable[..., Result], *arguments: Any) -> Result:
    """For queries outside a request: a broken connection is dropped, as a request's start does."""

    def run() -> Result:
        close_old_connections()
        return function(*arguments)

    return await in_pool(run)
