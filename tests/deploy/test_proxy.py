"""Behind a real TLS proxy, configured by deploy/Caddyfile."""

import json
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.cast import PNG
from tests.clients.oauth import sdk_client
from tests.support.browser import ask_for_link, heading, press
from tests.support.events import WAITING, held_calls, next_event, open_socket
from tests.support.forms import submit
from tests.support.installation import installed
from tests.support.mcp import HttpCaller
from tests.support.needs import need
from tests.support.proxy import Proxy, caddy_version

ADMIN = "proxied@example.com"
UPLOAD_LIMIT = 100 * 2**20


@pytest.fixture(scope="module")
def proxy():
    need(shutil.which("caddy"), "Caddy")

    with Proxy() as proxy, pytest.MonkeyPatch.context() as patch:
        # Python's clients verify the certificate, against this authority.
        patch.setenv("SSL_CERT_FILE", str(proxy.authority))
        yield proxy


@pytest.fixture(scope="module")
def behind(proxy, mailbox, tmp_path_factory):
    settings = {"BASE_URL": proxy.url, "EMAIL_URL": mailbox.url, "MAIL_RATE_PER_CLIENT": "3/1000d"}

    with installed(tmp_path_factory.mktemp("behind"), **settings) as installation:
        installation.port = proxy.upstream_port
        installation.made = installation.json("bootstrap", "--email", ADMIN)
        installation.serve_with_background_work()
        yield installation


@pytest.fixture
def writer(proxy, behind):
    return HttpCaller(proxy.url, behind.made["apiKey"])


def test_oauth_from_discovery_to_a_tool_call(proxy, behind, mailbox, browsers):
    # Chromium would take an authority only from a trust store.
    page = browsers.new(ignore_https_errors=True)

    with sdk_client(f"{proxy.url}/mcp") as client:
        answer = client.call("list_projects")
        ask_for_link(page, client.page_to_open(), ADMIN)

        link = mailbox.link_for(ADMIN)
        assert link.startswith(f"{proxy.url}/")

        second_tab = page.context.new_page()
        second_tab.goto(link)
        press(second_tab, "Continue")

        heading(page, "Back in the client")
        assert "mission-control" in answer.result(60)

    assert {cookie["secure"] for cookie in page.context.cookies()} == {True}


def test_an_event_reaches_a_socket_and_a_waiting_call(proxy, behind, writer):
    by_socket, by_poll = behind.add_agents(behind.made["organizationId"], 2)

    with open_socket(proxy.url, by_socket) as socket, ThreadPoolExecutor() as pool:
        [waiting] = held_calls(HttpCaller(proxy.url, by_poll), pool)
        writer.new_task("Through TLS")

        assert next_event(socket)["payload"]["title"] == "Through TLS"
        assert "Through TLS" in waiting.result().text


def test_an_upload_at_the_limit_comes_back_whole_and_by_range(proxy, writer):
    content = PNG + random.Random(0).randbytes(UPLOAD_LIMIT - len(PNG))
    task = writer.new_task()

    url = writer.call("attach_media", taskId=task, fileName="a.png").split()[-1]
    assert url.startswith(proxy.url)
    assert writer.client.put(url, content=content).status_code == 201

    url = json.loads(writer.call("get_task_media", taskId=task))[0]["url"]
    is_whole = writer.client.get(url).content == content
    assert is_whole
    assert writer.client.get(url, headers={"Range": "bytes=-9"}).content == content[-9:]


def test_plain_http_is_redirected(proxy):
    answer = httpx2.get(f"http://localhost:{proxy.plain_port}/signin")

    assert answer.status_code == 308
    assert answer.headers["Location"].startswith("https://localhost")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_limits_count_each_client_and_not_what_it_claims(proxy, behind):
    def status(address, number):
        with httpx2.Client(transport=httpx2.HTTPTransport(local_address=address)) as client:
            headers = {"X-Forwarded-For": f"192.0.2.{number}", "Origin": proxy.url}
            email = f"{number}@example.com"
            return submit(client, f"{proxy.url}/signin", headers, email=email).status_code

    assert [status("127.0.0.2", number) for number in range(4)] == [200, 200, 200, 429]
    assert status("127.0.0.3", 4) == 200


def test_a_failure_logs_no_secret(proxy, behind, writer):
    with ThreadPoolExecutor() as pool:
        [cut_off] = held_calls(writer, pool, **WAITING, types="comment:added")
        for process in behind.processes:
            process.kill()
        assert cut_off.result().status_code == 502

    behind.serve_with_background_work()

    assert '"status":502' in proxy.log
    assert writer.key not in proxy.log
    assert '"uri"' not in proxy.log


def test_a_call_during_a_restart_waits_for_the_server(behind, writer):
    need(caddy_version() >= (2, 11, 2), "Caddy 2.11.2, before which a retry loses its body")
    behind.stop()

    with ThreadPoolExecutor() as pool:
        during = pool.submit(writer.call, "list_projects")
        behind.serve_with_background_work()

        assert "mission-control" in during.result()
