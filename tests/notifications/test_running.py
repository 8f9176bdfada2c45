"""Delivery by real processes: the embedded one, or the stack on PostgreSQL and Redis."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.browser import expect, press
from tests.support.events import WAITING, Receiver, held_calls, next_event, open_socket
from tests.support.forms import submit
from tests.support.installation import ROOT
from tests.support.mcp import tool_call
from tests.support.needs import on_postgresql
from tests.support.services import free_port, wait_until


@pytest.fixture
def writer(server, live):
    return server.caller(live["apiKey"])


@pytest.fixture
def listener(server, live):
    return server.caller(server.add_agent(live["organizationId"])["apiKey"])


def titles(events):
    return [event["payload"]["title"] for event in events]


def events_in(response):
    return json.loads(response.json()["result"]["content"][0]["text"])["events"]


def test_socket_sends_the_backlog_then_live_events_and_repeats_the_unacknowledged(
    server, writer, listener
):
    backlog = [f"Old {number}" for number in range(120)]
    for title in backlog:
        writer.new_task(title)

    with open_socket(server.url, listener.key) as socket:
        assert titles(next_event(socket) for _ in backlog) == backlog

        writer.new_task("Live")
        unacknowledged = next_event(socket, ack=False)

        socket.send("nonsense")
        assert "ack" in next_event(socket, ack=False)["error"]

    with open_socket(server.url, listener.key) as socket:
        assert next_event(socket) == unacknowledged


def test_socket_needs_a_credential(server):
    with pytest.raises(InvalidStatus) as refusal, open_socket(server.url, "drift_unknown"):
        pass

    assert refusal.value.response.status_code == 401
    assert "resource_metadata" in refusal.value.response.headers["WWW-Authenticate"]


def test_revoking_closes_the_socket_and_ends_the_wait(server, live, writer, browsers):
    page = browsers.signed_in(server, live["email"])
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{server.url}/settings/agents/{live['agentId']}")

    with open_socket(server.url, writer.key) as socket, ThreadPoolExecutor() as pool:
        [waiting] = held_calls(writer, pool)
        press(page, "Revoke")

        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(timeout=60)
        assert waiting.result().status_code == 401


def test_more_waiting_calls_than_threads_leave_the_server_free(writer, listener):
    with ThreadPoolExecutor(40) as pool:
        waiting = held_calls(listener, pool, 40, **WAITING, manualAck=True, types="comment:added")
        writer.call("add_comment", taskId=writer.new_task(), content="Wake up")

        for future in waiting:
            assert [event["type"] for event in events_in(future.result())] == ["comment:added"]


def test_wait_ends_empty_and_does_not_happen_in_a_batch(listener):
    assert listener.events(waitSeconds=1) == []

    # Were they to wait, these would outlast the client's patience.
    batch = [tool_call("get_pending_notifications", **WAITING)] * 3
    assert len(listener.post(batch).json()) == 3


def test_a_caller_who_hangs_up_loses_no_event(server, writer, listener):
    body = tool_call("get_pending_notifications", **WAITING)
    with pytest.raises(httpx2.ReadTimeout):
        httpx2.post(f"{server.url}/mcp", json=body, headers={"x-api-key": listener.key}, timeout=1)

    listener.call("list_projects")
    writer.new_task("Kept")
    writer.call("list_projects")
    assert titles(listener.events()) == ["Kept"]


def test_stopping_answers_the_calls_that_wait(installation):
    caller = installation.caller(
        installation.json("bootstrap", "--email", "a@example.com")["apiKey"]
    )
    server = installation.serve()

    with ThreadPoolExecutor() as pool:
        [waiting] = held_calls(caller, pool)
        server.stop()
        assert events_in(waiting.result()) == []


@on_postgresql
@pytest.mark.parametrize("redis_is_up", [True, False])
def test_a_change_through_one_process_reaches_another(installation, redis_is_up):
    made = installation.json("bootstrap", "--email", "a@example.com")
    by_socket, by_poll = (installation.add_agent(made["organizationId"])["apiKey"] for _ in "ab")

    installation.serve()
    installation.serve(port=(other_port := free_port()))
    writer = installation.caller(made["apiKey"], other_port)

    with open_socket(installation.url, by_socket) as socket, ThreadPoolExecutor() as pool:
        [waiting] = held_calls(installation.caller(by_poll), pool)
        if not redis_is_up:
            installation.redis.stop()

        writer.new_task("Across")
        assert titles([next_event(socket), *events_in(waiting.result())]) == ["Across"] * 2

    if redis_is_up:
        assert installation.redis.run("INFO", "commandstats")["cmdstat_publish"]["calls"] >= 1


def test_receivers_that_hang_or_fail_delay_no_other_and_no_mail(server, live, writer, mailbox):
    with ExitStack() as stack:
        receivers = [stack.enter_context(Receiver(status)) for status in (204, 500, 204)]
        hanging, failing, healthy = receivers
        hanging.may_answer.clear()

        for receiver in receivers:
            made = server.add_agent(live["organizationId"], "--webhook", receiver.url)
            receiver.secret = made["webhookSecret"]

        sent = [f"Task {number}" for number in range(10)]
        for title in sent:
            writer.new_task(title)

        with httpx2.Client() as client:
            submit(client, f"{server.url}/signin", email=live["email"])

        assert titles(healthy.wait_for(10)) == sent
        assert mailbox.link_for(live["email"])
        # Each of its posts takes ten seconds, so nobody can have queued behind them.
        assert len(hanging.posts) < 5

        assert titles(failing.wait_for(11))[:11] == [*sent, sent[0]]
        for receiver in (hanging, failing):
            receiver.status = 410
            receiver.may_answer.set()


def test_webhook_takes_over_from_a_socket_that_does_not_acknowledge(server, live, writer):
    with Receiver() as receiver:
        made = server.add_agent(live["organizationId"], "--webhook", receiver.url)
        receiver.secret = made["webhookSecret"]

        with open_socket(server.url, made["apiKey"]) as socket:
            writer.new_task("Acknowledged")
            next_event(socket)
            writer.new_task("Ignored")

            assert titles(receiver.wait_for(1)) == ["Ignored"]


def test_test_button_shows_its_result(server, live, browsers):
    page = browsers.signed_in(server, live["email"])
    page.goto(f"{server.url}/settings/agents/{live['agentId']}/events")

    with Receiver(202) as receiver:
        page.get_by_label("Webhook URL").fill(receiver.url)
        press(page, "Save")
        press(page, "Send a test event")

        expect(page.locator("#attempts .badge")).to_have_text("202")
        receiver.secret = page.text_content("#secret")
        assert len(receiver.events()) == 1


def test_the_examples_in_the_docs(server, live, writer, listener):
    listen, receive = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/events.md").read_text(), re.S
    )
    port = free_port()
    hooked = server.add_agent(live["organizationId"], "--webhook", f"http://127.0.0.1:{port}")

    socket_url = server.url.replace("http", "ws") + "/ws"
    examples = [
        server.launch("example", [sys.executable, "-c", listen, socket_url, listener.key]),
        server.launch(
            "example", [sys.executable, "-c", receive, str(port), hooked["webhookSecret"]]
        ),
    ]
    writer.new_task("From the docs")

    for example in examples:
        wait_until(lambda example=example: "From the docs" in example.output, "the example")
    wait_until(lambda: listener.events(manualAck=True) == [], "the acknowledgement")

    for example in examples:
        example.stop()
