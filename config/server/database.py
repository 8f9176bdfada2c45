import threading
import time
from typing import Any

from django.core.cache import caches
from django.db import DEFAULT_DB_ALIAS, connections

JUST_USED_SECONDS = 1


def skip_health_check_if_just_used() -> None:
    """Skip Django's test query if this connection served a request a moment ago.

    If the server has hung up, the test query still runs.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql" or connection.connection is None:
        return

    now, before = time.monotonic(), vars(connection).get("last_request_at", 0)
    vars(connection)["last_request_at"] = now

    if now - before < JUST_USED_SECONDS:
        connection.health_check_done = not has_hung_up(connection)


def has_hung_up(connection: Any) -> bool:
    """Read the socket through libpq, which neither waits nor gives up the GIL."""
    try:
        # A server's last message comes before the end of its stream.
        for _ in range(2):
            connection.connection.pgconn.consume_input()
    except connection.Database.OperationalError:
        return True
    return False


def find_connections_by_thread() -> None:
    """Keep the databases' and caches' connections in plain thread-locals, before any query.

    Django looks for an event loop each time that it needs a connection, which is dozens of times in
    a request. This server makes queries only in threads that have none.
    """
    for handler in (connections, caches):
        vars(handler)["_connections"] = threading.local()
