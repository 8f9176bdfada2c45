import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook
from websockets.sync.client import connect

from tests.support.mcp import tool_call
from tests.support.services import wait_until

WAITING = {"agentId": "me", "waitSeconds": 50}
SECONDS_TO_ARRIVE = 10


def open_socket(url, key):
    return connect(url.replace("http", "ws", 1) + "/ws", additional_headers={"x-api-key": key})


def next_event(socket, ack=True):
    event = json.loads(socket.recv(timeout=60))
    if ack:
        socket.send(json.dumps({"ack": event["id"]}))
    return event


def arrived(caller, start_calls):
    """The futures that `start_calls` makes, returned once the server has all their calls."""

    def allowance():
        headers = caller.post(tool_call("list_projects")).headers
        return int(headers["RateLimit-Remaining"]), int(headers["RateLimit-Reset"])

    # The rate limit counts the calls, and forgets them when its window ends.
    wait_until(lambda: allowance()[1] > SECONDS_TO_ARRIVE, "a new window")
    before, probes = allowance()[0], itertools.count(1)
    futures = start_calls()

    wait_until(lambda: before - allowance()[0] - next(probes) >= len(futures), "the calls")
    return futures


def held_calls(caller, pool, count=1, tool="get_pending_notifications", **arguments):
    body = tool_call(tool, **arguments or WAITING)
    return arrived(caller, lambda: [pool.submit(caller.post, body) for _ in range(count)])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((body, dict(self.headers)))
        self.server.may_answer.wait(120)

        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """A webhook receiver on loopback. Clear `may_answer` to make it hang."""

    def __init__(self, status=204):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status, self.posts, self.secret = status, [], None
        self.may_answer = threading.Event()
        self.may_answer.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        """A sender that has given up is no fault of the test."""

    def events(self):
        """Checked by the standardwebhooks package, which raises on a bad signature."""
        return [Webhook(self.secret).verify(body, headers) for body, headers in list(self.posts)]

    def wait_for(self, count):
        wait_until(lambda: len(self.posts) >= count, f"{count} posts")
        return self.events()
