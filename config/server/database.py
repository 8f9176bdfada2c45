import select
import threading
import time

from django.db import DEFAULT_DB_ALIAS, connections

JUST_USED_SECONDS = 1


def skip_health_check_if_just_used() -> None:
    """Skip Django's test query if this connection served a request a moment ago.

    If the server has hung up, the socket is readable, and the test query still runs.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor != "postgresql" or connection.connection is None:
        return

    now, before = time.monotonic(), vars(connection).get("last_request_at", 0)
    vars(connection)["last_request_at"] = now

    if now - before < JUST_USED_SECONDS and not connection.connection.closed:
        poller = select.poll()
        poller.register(connection.connection.fileno(), select.POLLIN)
        connection.health_check_done = not poller.poll(0)


def find_connections_by_thread() -> None:
    """Keep the connections in a plain thread-local. Call this before any query.

    Django looks for an event loop each time that it needs a connection, which is dozens of times in
    a request. This server makes queries only in threads that have none.
    """
    vars(connections)["_connections"] = threading.local()
