"""A steady writer, and a recipient on each path, all of which carry on through faults."""

import itertools
import json
import threading
import time
from contextlib import suppress

import httpx2
from websockets.exceptions import WebSocketException

from tests.support.events import open_socket
from tests.support.mcp import first_word, tool_call

MOST_WRITES = 5_000
PAUSE_SECONDS = 0.1


class Traffic:
    def __init__(self, installation, receiver):
        self.installation, self.receiver = installation, receiver
        made = installation.json("bootstrap", "--email", "admin@example.com")
        self.writer = installation.caller(made["apiKey"])

        organization = made["organizationId"]
        self.socket_key = installation.add_agent(organization)["apiKey"]
        self.poller = installation.caller(installation.add_agent(organization)["apiKey"])
        installation.add_agent(organization, "--webhook", receiver.url)

        self.acknowledged = {}  # title: key
        self.failed_writes = 0
        self.by_socket, self.by_polling = set(), set()
        self.may_write, self.is_over = threading.Event(), threading.Event()

    def __enter__(self):
        self.may_write.set()
        for job in (self.write, self.listen, self.poll):
            threading.Thread(target=job, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.may_write.clear()
        self.is_over.set()

    def text_of(self, caller, tool, **arguments):
        """None if the server gave no good answer."""
        with suppress(httpx2.TransportError, KeyError, ValueError):
            result = caller.post(tool_call(tool, **arguments)).json()["result"]
            return None if result.get("isError") else result["content"][0]["text"]
        return None

    def write(self):
        for number in itertools.takewhile(lambda _: self.may_write.is_set(), range(MOST_WRITES)):
            title = f"Write {number}"
            new = {"title": title, "projectSlug": "mission-control"}

            if answer := self.text_of(self.writer, "create_task", **new):
                self.acknowledged[title] = first_word(answer)
            else:
                self.failed_writes += 1
            time.sleep(PAUSE_SECONDS)

    def listen(self):
        while not self.is_over.wait(PAUSE_SECONDS):
            with (
                suppress(OSError, EOFError, WebSocketException),
                open_socket(self.installation.url, self.socket_key) as socket,
            ):
                for event in map(json.loads, socket):
                    self.by_socket.add(event["payload"]["title"])
                    socket.send(json.dumps({"ack": event["id"]}))

    def poll(self):
        asking = {"agentId": "me", "manualAck": True, "waitSeconds": 5}
        handled = []

        while not self.is_over.wait(PAUSE_SECONDS):
            if answer := self.text_of(
                self.poller, "get_pending_notifications", **asking, ack=handled
            ):
                events = json.loads(answer)["events"]
                self.by_polling.update(event["payload"]["title"] for event in events)
                handled = [event["id"] for event in events]

    @property
    def by_webhook(self):
        titles = set()
        for body, _ in list(self.receiver.posts):
            # A sender that is killed may leave half a body.
            with suppress(ValueError):
                titles.add(json.loads(body)["payload"]["title"])
        return titles

    def undelivered(self, titles):
        paths = {"socket": self.by_socket, "webhook": self.by_webhook, "polling": self.by_polling}
        return {path: missing for path, seen in paths.items() if (missing := titles - seen)}
