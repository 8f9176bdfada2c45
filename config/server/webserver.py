import ctypes
import gc
import os
import platform
import shutil
import signal
import socket
import tempfile
import threading
import time
from typing import Any

from django.conf import settings
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from uvicorn_worker import UvicornWorker

from config.monitoring.logs import RedactingFormatter
from config.server import cores
from config.server.database import find_connections_by_thread

# The number of this option of glibc's `mallopt`.
M_ARENA_MAX = -8


class RedactingLogger(Logger):  # type: ignore[misc]
    """Redact the logs of gunicorn and uvicorn, which use a handler of their own."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in self.error_log.handlers:
            handler.setFormatter(RedactingFormatter())


class Worker(UvicornWorker):  # type: ignore[misc]
    CONFIG_KWARGS = {
        "loop": "auto",
        "http": "config.server.protocol:GatheringProtocol",
        "h11_max_incomplete_event_size": 64 * 1024,
        "lifespan": "on",
        # Clients send only acknowledgements.
        "ws_max_size": 4096,
        # Paths hold signed secrets, which must stay out of logs.
        "access_log": False,
        "server_header": False,
    }


def exit_when_parent_dies(worker: Worker) -> None:
    """Stop the worker if its parent dies. An orphan would hold the port and block a new server."""

    def watch() -> None:
        while os.getppid() == worker.ppid:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


def share_metrics() -> dict[str, Any]:
    """Keep each worker's metrics in a shared folder, since a scrape reaches only one worker."""
    folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="driftline-metrics-")
    return {"on_exit": lambda server: shutil.rmtree(folder, ignore_errors=True)}


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, though only one runs Python at a time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


class WebServer(BaseApplication):  # type: ignore[misc]
    """Run gunicorn on a socket that is already listening."""

    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "config.server.webserver.Worker",
            # Preloading lets forked workers share memory. A single worker gains nothing from it.
            "preload_app": workers > 1,
            "control_socket_disable": True,
            # Outlast the idle timeouts of clients and proxies, so that they close first.
            "keepalive": 75,
            "logger_class": RedactingLogger,
            "loglevel": "warning",
            "forwarded_allow_ips": ",".join(settings.TRUSTED_PROXIES),
            "post_worker_init": exit_when_parent_dies,
            **cores.hooks_for(workers),
        }
        if settings.METRICS_TOKEN and workers > 1:
            self.options |= share_metrics()
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        share_one_heap()
        find_connections_by_thread()
        from config.asgi import application

        # Import the views now, so that the first request does not wait for them.
        get_resolver().reverse_dict  # noqa: B018

        # Everything loaded so far is permanent. Unless it is frozen, the collector scans it
        # repeatedly, which makes each worker copy the memory that it shares with the others.
        gc.freeze()
        gc.enable()
        return application
