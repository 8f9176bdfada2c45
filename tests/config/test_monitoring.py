"""Logs, readiness and metrics, on running servers."""

import asyncio
import json
import logging
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus

from config.monitoring.logs import GatheringHandler, RedactingFormatter, request_logger
from tests.cast import PNG
from tests.support.events import arrived, open_socket
from tests.support.installation import installed
from tests.support.mcp import tool_call
from tests.support.needs import need, on_postgresql
from tests.support.services import Postgres, Redis, free_port, postgres_programs, wait_until

TOKEN = "a-token-for-prometheus"


def line_of(server, response):
    pattern = rf"request={response.headers['X-Request-Id']} method=.*"
    line = wait_until(lambda: re.search(pattern, server.logs), "the request's line")[0]
    return dict(fact.split("=") for fact in line.split())


def test_a_calls_line_has_its_id_tool_actor_and_duration(server, live):
    agent = server.caller(live["apiKey"])
    facts = line_of(server, agent.post(tool_call("get_task", taskId="MC-404")))

    assert (facts["tool"], facts["outcome"], facts["status"]) == ("get_task", "refused", "200")
    assert (facts["actor"], facts["org"]) == (live["agentId"], live["organizationId"])
    assert float(facts["ms"]) > 0

    by_api = httpx2.get(f"{server.url}/api/v1/projects", headers={"x-api-key": live["apiKey"]})
    assert line_of(server, by_api).items() >= {"tool": "list_projects", "outcome": "ok"}.items()

    waiting = agent.post(tool_call("get_pending_notifications", agentId="me", waitSeconds=1))
    assert "waited_ms" in line_of(server, waiting)


def test_requests_that_reach_no_tool_have_their_lines(server, live):
    agent = server.caller(live["apiKey"])

    assert line_of(server, agent.post(tool_call("CONFIDENTIAL")))["tool"] == "unknown"
    too_large = line_of(server, agent.send("/mcp", bytes(5 * 2**20), {}))
    assert (too_large["route"], too_large["status"]) == ("mcp", "413")

    with open_socket(server.url, live["apiKey"]):
        pass
    wait_until(lambda: f"route=ws actor={live['agentId']} close=1000" in server.logs, "its line")


def test_a_waiting_call_is_logged_once_with_its_last_outcome(server, live):
    agent, headers = server.caller(live["apiKey"]), {"x-api-key": live["apiKey"]}
    revoke = (
        "from django.utils import timezone; "
        f"ApiKey.objects.filter(member__public_id={live['agentId']!r})"
        ".update(revoked_at=timezone.now())"
    )

    def claim():
        return agent.send("/api/v1/claims", json.dumps({"waitSeconds": 50}), headers)

    with ThreadPoolExecutor() as pool:
        [waiting] = arrived(agent, lambda: [pool.submit(claim)])
        assert server.run("shell", "-c", revoke).returncode == 0

    facts = line_of(server, waiting.result())
    assert (facts["status"], facts["outcome"]) == ("401", "refused")
    assert "waited_ms" in facts


@pytest.mark.parametrize("prefix", ["drift_", "rift_", "mc_"])
def test_a_credential_in_a_message_is_cut_out(prefix):
    record = logging.makeLogRecord({"msg": f"Refused {prefix}{'x' * 32} today"})
    assert RedactingFormatter().format(record).endswith(f"Refused {prefix}… today")


def test_the_web_servers_own_lines_pass_through_the_same_formatter(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(b"This is not HTTP\r\n\r\n")
        assert b" 400 " in connection.recv(1000)

    wait_until(lambda: " WARNING uvicorn.error Invalid HTTP request" in server.logs, "its line")


def test_no_secret_and_no_text_of_users_is_logged(server, live):
    agent = server.caller(live["apiKey"])
    task = agent.new_task("CONFIDENTIAL")

    upload_url = agent.call("attach_media", taskId=task, fileName="a.png").split()[-1]
    httpx2.put(upload_url, content=PNG)
    media_url = json.loads(agent.call("get_task_media", taskId=task))[0]["url"]
    link = server.run("signin_link", live["email"]).stdout.strip()

    visited = [media_url, f"{link}/wrong", f"{server.url}/mcp?key={live['apiKey']}", link]
    routes = [line_of(server, httpx2.get(url))["route"] for url in visited]
    assert routes == ["media/<token>/<file_name>", "-", "mcp", "link/<token>"]

    secrets = [url.split("/")[4] for url in (upload_url, media_url, link)]
    for secret in [*secrets, live["apiKey"], "CONFIDENTIAL"]:
        assert secret not in server.logs


@pytest.mark.same_on_both_databases
def test_a_fault_is_logged_with_its_requests_id(embedded):
    agent = embedded.caller(embedded.json("bootstrap", "--email", "a@example.com")["apiKey"])
    script = "from django.db import connection as c; c.cursor().execute('DROP TABLE planning_pin')"
    embedded.run("shell", "-c", script)
    embedded.serve()

    response = agent.post(tool_call("get_task", taskId=agent.new_task()))
    assert line_of(embedded, response)["outcome"] == "failed"
    assert f"request={response.headers['X-Request-Id']} Fault in tools/call" in embedded.logs


@on_postgresql
def test_readiness_names_the_part_that_is_away(tmp_path):
    need(postgres_programs() and shutil.which("redis-server"), "PostgreSQL and Redis")

    with Postgres() as database, Redis() as redis:
        settings = {"DATABASE_URL": database.url, "REDIS_URL": redis.url}

        with installed(tmp_path, embedded=True, **settings) as installation:
            installation.serve()

            def readiness():
                answer = httpx2.get(f"{installation.url}/readyz", timeout=30)
                return answer.status_code, answer.json()["database"], answer.json()["redis"]

            assert readiness() == (200, "ok", "ok")
            redis.stop()
            assert readiness() == (503, "ok", "unavailable")
            redis.start()
            database.stop()
            assert readiness() == (503, "unavailable", "ok")
            with pytest.raises(InvalidStatus, match="503"), open_socket(installation.url, "drift_"):
                pass
            assert httpx2.get(f"{installation.url}/healthz").status_code == 200
            database.start()
            assert readiness() == (200, "ok", "ok")


@on_postgresql
def test_a_connection_that_the_database_has_closed_fails_no_call(installation):
    agent = installation.caller(
        installation.json("bootstrap", "--email", "a@example.com")["apiKey"]
    )
    installation.serve(WEB_THREADS="1")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

    with psycopg.connect(installation.environment["DATABASE_URL"], autocommit=True) as database:
        for number in range(1, 4):
            assert agent.new_task() == f"MC-00{number}"
            agent.call("list_projects")
            database.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}")


def test_without_a_token_there_are_no_metrics(server):
    assert httpx2.get(f"{server.url}/metrics").status_code == 404
    assert httpx2.get(f"{server.url}/readyz").json()["database"] == "ok"


def test_metrics_count_every_workers_calls_and_tell_of_backlogs(installation):
    made = installation.json("bootstrap", "--email", "a@example.com")
    workers = 2 if installation.redis else 1
    # Nothing listens there, so mail stays unsent.
    installation.environment["EMAIL_URL"] = f"smtp://127.0.0.1:{free_port()}"
    installation.serve("--workers", workers, METRICS_TOKEN=TOKEN)

    def scrape(token=TOKEN):
        return httpx2.get(
            f"{installation.url}/metrics", headers={"authorization": f"Bearer {token}"}
        )

    def value(name, **labels):
        families = text_string_to_metric_families(scrape().text)
        samples = (sample for family in families for sample in family.samples)
        return next(each.value for each in samples if (each.name, each.labels) == (name, labels))

    assert scrape("wrong").status_code == scrape(made["apiKey"]).status_code == 401
    assert value("driftline_oldest_mail_age_seconds") == 0
    assert value("driftline_oldest_event_age_seconds", recipient="any") == 0

    installation.add_agent(made["organizationId"])
    for _ in range(12):
        installation.caller(made["apiKey"]).new_task()
    installation.run("invite", "new@example.com")

    tool = {"via": "mcp", "tool": "create_task"}
    assert value("driftline_calls_total", **tool, outcome="ok") == 12
    assert value("driftline_call_seconds_count", **tool) == 12
    assert value("driftline_request_seconds_sum", route="mcp") > 0
    assert value("driftline_lock_seconds_count", phase="held") >= 12
    assert value("driftline_oldest_mail_age_seconds") > 0
    assert value("driftline_oldest_event_age_seconds", recipient="any") > 0
    assert value("driftline_oldest_event_age_seconds", recipient="webhook") == 0

    hook = f"http://127.0.0.1:{free_port()}/"
    installation.add_agent(made["organizationId"], "--webhook", hook)
    installation.caller(made["apiKey"]).new_task()
    assert value("driftline_oldest_event_age_seconds", recipient="webhook") > 0


@pytest.mark.same_on_both_databases
def test_request_lines_can_be_turned_off(embedded):
    assert "debug, info or warning" in embedded.run("serve", REQUEST_LOG_LEVEL="loud").stderr

    server = embedded.serve(REQUEST_LOG_LEVEL="warning")
    httpx2.get(f"{embedded.url}/signin")
    server.stop()
    assert "request=" not in server.output


def test_the_lines_of_one_turn_are_written_together_and_in_order():
    handler, writes = GatheringHandler(), []
    handler.setStream(SimpleNamespace(write=writes.append, flush=lambda: None))

    def log(name, text):
        handler.handle(logging.makeLogRecord({"name": name, "msg": text}))

    async def answer_requests():
        log(request_logger.name, "first")
        log(request_logger.name, "second")
        await asyncio.sleep(0)
        log(request_logger.name, "third")
        log("django", "an error")

    asyncio.run(answer_requests())
    log(request_logger.name, "in a thread")
    assert writes == ["first\nsecond\n", "third\nan error\n", "in a thread\n"]
