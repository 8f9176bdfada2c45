"""Give each web worker a core of its own, when there is one worker for each core.

A worker's threads run Python in turns. On one core they hand over more cheaply, and share its
cache. With fewer workers, the system is better at finding them a free core.
"""

import os
import sys
from contextlib import suppress
from typing import Any


def hooks_for(workers: int) -> dict[str, Any]:
    """Return gunicorn's hooks, or none if the workers should run wherever the system puts them."""
    if sys.platform == "linux" and 1 < workers == len(os.sched_getaffinity(0)):
        return {"pre_fork": choose_core, "post_fork": move_to_core}
    return {}


if sys.platform == "linux":

    def choose_core(server: Any, worker: Any) -> None:
        taken = [each.core for each in server.WORKERS.values()]
        worker.core = min(os.sched_getaffinity(0), key=taken.count)

    def move_to_core(server: Any, worker: Any) -> None:
        # A sandbox may refuse these, and the worker is then only slower.
        with suppress(OSError):
            os.sched_setaffinity(0, {worker.core})
            # With the usual policy, a thread that wakes displaces the one that has the GIL.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
