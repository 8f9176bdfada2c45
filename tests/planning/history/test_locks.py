"""Who waits for whom, and what a writer is told if that takes too long."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from django.db import connection

from accounts.errors import Busy
from accounts.lib.pragmas import sqlite_pragma
from mcpserver.documents import tasks as documents
from planning.models import ChangeSet, Task
from planning.services.history import receipts
from planning.services.history.journal import open_journal, writing
from planning.services.history.locking import within_one_project
from planning.services.tasks import tasks
from tests.cast import signed_in
from tests.support.events import open_socket
from tests.support.forms import form_on
from tests.support.mcp import keys_in
from tests.support.needs import on_postgresql
from tests.support.planning_data import undo_write
from tests.support.services import wait_until

HOLD_THE_LOCK = """
import time
from accounts.services.members import operator_of
from planning.services.history.journal import writing
with writing(operator_of({organization!r})):
    print("held", flush=True)
    time.sleep(120)
"""


@contextmanager
def unfinished_write(actor, slug):
    """Another thread has made a task in that project, and has not committed."""
    is_written, may_end = threading.Event(), threading.Event()

    def write():
        with writing(actor):
            tasks.create_task(actor, title="Slow", project_slug=slug)
            is_written.set()
            may_end.wait(60)

    def run():
        try:
            within_one_project(actor, write, project_slug=slug)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(run)
        assert is_written.wait(60), writer.exception()
        try:
            yield may_end
        finally:
            may_end.set()
    writer.result()


def test_a_writer_that_gets_no_turn_is_told_to_try_again(committed_team, settings):
    settings.WRITE_WAIT_SECONDS = 1
    agent, new = committed_team.agent, {"title": "New", "projectSlug": "mission-control"}
    agent.call("list_projects")

    with unfinished_write(committed_team.as_owner, "mission-control"):
        assert "Try again" in agent.refused("create_task", **new, idempotencyKey="k")
        response = agent.rest.send("create_task", **new)
        assert (response.status_code, response["Retry-After"]) == (503, "2")
        assert response.json()["errors"][0]["code"] == "busy"

    assert agent.create("create_task", **new, idempotencyKey="k") == "MC-002"


def test_a_form_that_gets_no_turn_is_told_to_try_again(committed_team, settings):
    settings.WRITE_WAIT_SECONDS = 1
    owner = signed_in(committed_team.owner)
    invite = form_on(owner, f"/settings/members?org={committed_team.id}", "Invite")

    with unfinished_write(committed_team.as_owner, "mission-control"):
        with sqlite_pragma("busy_timeout", 100):
            response = invite.send(owner, email="new@example.com")
        assert (response.status_code, response["Retry-After"]) == (503, "2")

    assert invite.send(owner, email="new@example.com").status_code == 302


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite makes a poll wait")
def test_a_poll_that_gets_no_turn_is_told_to_try_again(committed_team):
    agent = committed_team.agent
    agent.events()
    tasks.create_task(committed_team.as_owner, title="News", project_slug="mission-control")

    with (
        unfinished_write(committed_team.as_owner, "mission-control"),
        sqlite_pragma("busy_timeout", 100),
    ):
        assert "Try again" in agent.refused("get_pending_notifications", agentId="me")
    assert agent.events()


def test_an_undo_that_gets_no_turn_is_told_to_try_again(committed_team, settings):
    settings.WRITE_WAIT_SECONDS = 1
    committed_team.agent.new_task()
    owner, write = committed_team.as_owner, ChangeSet.objects.latest("pk")

    with unfinished_write(owner, "mission-control"), pytest.raises(Busy):
        undo_write(owner, write)


@on_postgresql
def test_another_project_goes_on_but_what_reaches_further_waits(committed_team, settings):
    settings.WRITE_WAIT_SECONDS = 1
    team, agent = committed_team, committed_team.agent
    team.add_project("other", "OT")
    blocker = agent.new_task(projectSlug="other", status="todo")
    agent.new_task(blockedBy=[blocker])

    with unfinished_write(team.as_owner, "mission-control"):
        free = agent.new_task(projectSlug="other")
        agent.call("update_task_status", taskId=free, status="user-testing")
        agent.call("add_comment", taskId=blocker, content="Only a remark")

        assert "busy" in agent.refused("update_task_status", taskId=blocker, status="user-testing")
        assert "busy" in agent.refused("update_task", taskId=free, parentId=blocker)

    agent.call("update_task_status", taskId=blocker, status="user-testing")
    assert Task.objects.get(key=blocker).version == 2


@on_postgresql
def test_a_page_does_not_end_past_a_task_that_is_yet_to_commit(committed_team):
    team, agent = committed_team, committed_team.agent
    team.add_project("other", "OT")

    with unfinished_write(team.as_owner, "mission-control") as may_end:
        later = [agent.new_task(projectSlug="other") for _ in range(2)]
        threading.Timer(0.3, may_end.set).start()
        assert keys_in(agent.call("list_tasks")) == ["MC-001", *later]


def test_waiting_writers_leave_threads_to_reads_and_health_checks(installation):
    made = installation.json("bootstrap", "--email", "admin@example.com")
    installation.serve(WEB_THREADS="4", WRITE_WAIT_SECONDS="100")
    agent = installation.caller(made["apiKey"])
    task = agent.new_task()

    script = HOLD_THE_LOCK.format(organization=made["organizationId"])
    holder = installation.start("shell", "-v0", "-c", script)
    wait_until(lambda: "held" in holder.output, "the lock")

    with ThreadPoolExecutor(12) as pool:
        writes = [pool.submit(agent.new_task) for _ in range(12)]
        for _ in range(20):
            assert agent.client.get("/healthz", timeout=30).status_code == 200
            assert task in agent.call("get_task", taskId=task)

        assert not any(each.done() for each in writes)
        holder.kill()
        assert len({each.result() for each in writes}) == 12

    assert " lock_wait_ms=" in installation.logs
    assert " lock_ms=" in installation.logs


def test_acknowledgements_and_directives_leave_threads_to_health_checks(embedded):
    made = embedded.json("bootstrap", "--email", "admin@example.com")
    embedded.serve(WEB_THREADS="4", WRITE_WAIT_SECONDS="100")
    agent = embedded.caller(made["apiKey"])
    section = agent.create("create_prd_section", initiativeId=agent.new_initiative(), content="A")
    drifted = [agent.new_task(specSectionIds=[section]) for _ in range(5)]
    agent.call("edit_spec", sectionId=section, oldText="A", newText="B")

    with ExitStack() as stack, ThreadPoolExecutor(len(drifted)) as pool:
        agent.events()
        sockets = [stack.enter_context(open_socket(embedded.url, agent.key)) for _ in range(5)]
        script = HOLD_THE_LOCK.format(organization=made["organizationId"])
        holder = embedded.start("shell", "-v0", "-c", script)
        wait_until(lambda: "held" in holder.output, "the lock")

        try:
            for socket in sockets:
                socket.send(json.dumps({"ack": "a" * 24}))
            reads = [pool.submit(agent.call, "get_task_directive", taskId=key) for key in drifted]
            wait_until(lambda: sum(not each.done() for each in reads) <= 1, "the directives")
            assert agent.client.get("/healthz", timeout=30).status_code == 200
        finally:
            holder.kill()

    agent.call("edit_spec", sectionId=section, oldText="B", newText="C")
    for key in drifted:
        assert "changed again" in agent.refused("acknowledge_spec_change", taskId=key)


def test_a_keyed_claim_writes_its_directive_outside_the_lock(agent, monkeypatch, clock):
    task, real = agent.new_task(status="todo", description="The details"), documents.paged_directive

    def dying(*arguments):
        assert open_journal.get() is None
        assert "The details" in real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(documents, "paged_directive", dying)
    with pytest.raises(KeyboardInterrupt):
        agent.call("claim_task", idempotencyKey="k")

    clock.shift(receipts.PATIENCE)
    repeated = agent.call("claim_task", idempotencyKey="k")
    assert repeated.startswith(f"{task} claimed")
    assert repeated.endswith("Read it with get_task_directive.")
