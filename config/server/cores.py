"""Tell Linux how to run a web worker's threads, which run Python in turns.

With one worker for each core, each keeps to its own, where its threads hand over more cheaply and
share a cache. With fewer workers, the system is better at finding them a free core.
"""

import os
import sys
from contextlib import suppress
from typing import Any

from accounts.lib.threads import CALLS_AT_ONCE


def hooks_for(workers: int) -> dict[str, Any]:
    """Return gunicorn's hooks, or none if the system should run the workers in its usual way."""
    if sys.platform == "linux" and CALLS_AT_ONCE > 1:
        has_core_each = 1 < workers == len(os.sched_getaffinity(0))
        return {"post_fork": set_scheduling} | ({"pre_fork": choose_core} if has_core_each else {})
    return {}


if sys.platform == "linux":

    def choose_core(server: Any, worker: Any) -> None:
        taken = [each.core for each in server.WORKERS.values()]
        worker.core = min(os.sched_getaffinity(0), key=taken.count)

    def set_scheduling(server: Any, worker: Any) -> None:
        # A sandbox may refuse these, and the worker is then only slower.
        with suppress(OSError):
            if hasattr(worker, "core"):
                os.sched_setaffinity(0, {worker.core})
            # With the usual policy, a thread that wakes displaces the one that has the GIL.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
