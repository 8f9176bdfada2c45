"""Start a web process's background work: the event hub and, without Redis, Celery."""

import signal
from typing import Any

from django.conf import settings

from config.celery import run_in_threads
from config.server.bodies import Receive
from config.server.handler import Send
from notifications.hub import hub


async def lifespan(scope: Any, receive: Receive, send: Send) -> None:
    await receive()
    hub.start()
    release_waiting_calls_on_stop()
    if not settings.REDIS_URL:
        run_in_threads()
    await send({"type": "lifespan.startup.complete"})

    await receive()
    await send({"type": "lifespan.shutdown.complete"})


def release_waiting_calls_on_stop() -> None:
    """Answer waiting calls on SIGTERM or SIGINT.

    The ASGI shutdown event is too late for that: it comes only after all requests have ended.
    """
    stop_server = signal.getsignal(signal.SIGTERM)

    def on_signal(*arguments: Any) -> None:
        hub.close()
        if callable(stop_server):
            stop_server(*arguments)

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
