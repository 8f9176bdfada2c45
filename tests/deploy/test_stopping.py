"""SIGTERM finishes the requests in flight."""

import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.events import held_calls, open_socket
from tests.support.installation import installed
from tests.support.mcp import tool_call
from tests.support.needs import on_postgresql
from tests.support.services import wait_until


def begin_call(connection, key, body):
    """Returns once the server is reading the body, of which it has half."""
    head = [
        "POST /mcp HTTP/1.1",
        "Host: 127.0.0.1",
        "Content-Type: application/json",
        f"Content-Length: {len(body)}",
        "Expect: 100-continue",
        f"x-api-key: {key}",
    ]
    connection.sendall("\r\n".join([*head, "", ""]).encode())

    assert connection.recv(1024).startswith(b"HTTP/1.1 100")
    connection.sendall(body[: len(body) // 2])


def finish_call(connection, body):
    connection.sendall(body[len(body) // 2 :])

    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return json.load(response)["result"]["content"][0]["text"]


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize(
    ("command", "workers"),
    [
        ("serve", 1),
        pytest.param("serve", 2, marks=on_postgresql),
        pytest.param("stack", 2, marks=on_postgresql),
    ],
)
def test_sigterm_finishes_a_call_that_is_arriving_and_one_that_waits(tmp_path, command, workers):
    body = json.dumps(tool_call("create_task", projectSlug="mission-control", title="Late"))

    with installed(tmp_path, embedded=workers == 1) as installation:
        key = installation.json("bootstrap", "--email", "a@example.com")["apiKey"]
        server = installation.serve("--workers", workers, command=command)

        with (
            socket.create_connection(("127.0.0.1", installation.port), timeout=60) as arriving,
            open_socket(installation.url, key) as events,
            ThreadPoolExecutor() as pool,
        ):
            [waiting] = held_calls(installation.caller(key), pool)
            begin_call(arriving, key, body.encode())

            server.process.terminate()
            wait_until(lambda: refuses_connections(installation.port), "the port to close")

            assert (
                json.loads(waiting.result().json()["result"]["content"][0]["text"])["events"] == []
            )
            with pytest.raises(ConnectionClosed, match="1012"):
                events.recv(timeout=60)

            # A supervisor may well say it twice.
            server.process.terminate()
            assert finish_call(arriving, body.encode()).startswith("MC-001")

        assert server.process.wait(60) == 0
        assert "Traceback" not in server.output

        installation.serve()
        assert "Late" in installation.caller(key).call("get_task", taskId="MC-001")
