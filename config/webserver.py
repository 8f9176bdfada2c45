import socket
from typing import Any

from django.conf import settings
from gunicorn.app.base import BaseApplication
from uvicorn_worker import UvicornWorker

from config.celery import run_in_threads


class Worker(UvicornWorker):  # type: ignore[misc]
    CONFIG_KWARGS = {
        "loop": "auto",
        "http": "auto",
        "lifespan": "off",
        # Paths hold signed secrets, which must stay out of logs.
        "access_log": False,
        "server_header": False,
    }


class WebServer(BaseApplication):  # type: ignore[misc]
    """gunicorn, on a socket that is already listening."""

    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "config.webserver.Worker",
            "preload_app": True,
            "control_socket_disable": True,
            # Longer than clients and proxies keep an idle connection, so that they close first.
            "keepalive": 75,
            "loglevel": "warning",
            "forwarded_allow_ips": ",".join(settings.TRUSTED_PROXIES),
        }
        if not settings.REDIS_URL:
            self.options["post_worker_init"] = lambda worker: run_in_threads()
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from config.asgi import application

        return application
