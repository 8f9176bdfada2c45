import asyncio
import os
import re
import statistics
import time
from contextlib import ExitStack, closing
from unittest.mock import patch

import httpx2
from websockets.asyncio.client import connect

from benchmarks.data import seed
from benchmarks.memory import cpu_seconds
from benchmarks.timing import Results, time_calls_ms
from tests.support.browser import Browsers, Chromium, chromium_path
from tests.support.installation import Installation, Process
from tests.support.mcp import HttpCaller
from tests.support.pages import page_socket, session_on
from tests.support.proxy import Proxy

ADMIN = "admin@example.com"
BOARD = "/projects/mission-control/"
IDLE_SECONDS = 40
# Notes when each new card comes into the page.
WATCH_CARDS = """() => {
    window.shownAt = {};
    new MutationObserver(() => {
        for (const card of document.querySelectorAll(".task"))
            shownAt[card.dataset.key] ??= Date.now();
    }).observe(document.body, { childList: true, subtree: true });
}"""


def large_board(installation: Installation) -> Results:
    seed(installation, 10_000)
    installation.serve()

    with closing(session_on(installation, ADMIN)) as client:
        board = client.get(BOARD).text
        assert sum(map(int, re.findall(r'class="count">(\d+)', board))) == 10_000

        taken = time_calls_ms(lambda: client.get(BOARD), 50)

    yield "The board of a project with 10,000 tasks", f"median {statistics.median(taken):.0f} ms"


def live_pages(installation: Installation) -> Results:
    """Scaled out, three web workers stand behind Caddy."""
    key = seed(installation, 1_000)["apiKey"]

    with ExitStack() as stack:
        url, workers = installation.url, 1
        if installation.redis:
            proxy = stack.enter_context(Proxy())
            stack.enter_context(patch.dict(os.environ, SSL_CERT_FILE=str(proxy.authority)))
            url, workers, installation.port = proxy.url, 3, proxy.upstream_port

        installation.environment["BASE_URL"] = url
        server = installation.serve("--workers", workers)
        delays = delays_to_board(installation, url, HttpCaller(url, key))
        median, slowest = statistics.median(delays), max(delays)
        yield "From sending a write to its card", f"median {median:.0f} ms, most {slowest:.0f} ms"

        servers = [server, proxy] if installation.redis else [server]
        alone = share_of_a_core(servers)
        client = stack.enter_context(closing(session_on(installation, ADMIN, url)))
        with_pages = asyncio.run(share_with_open_pages(client, servers))
        yield "100 idle pages", f"{with_pages:.1%} of a core; with no page, {alone:.1%}"


def delays_to_board(installation: Installation, url: str, writer: HttpCaller) -> list[float]:
    chromium = Chromium(chromium_path())
    with closing(chromium), chromium.in_use(), Browsers(chromium.browser) as browsers:
        page = browsers.signed_in(installation, ADMIN, ignore_https_errors=True)
        page.goto(url + BOARD)
        page.evaluate(WATCH_CARDS)

        delays = []
        for _ in range(30):
            time.sleep(1)
            sent_at = time.time() * 1000
            task = writer.new_task(priority="critical")
            time.sleep(0.5)
            page.locator(f"#task-{task}").wait_for()
            delays.append(page.evaluate("key => shownAt[key]", task) - sent_at)
    return delays


async def share_with_open_pages(client: httpx2.Client, servers: list[Process | Proxy]) -> float:
    # Over TLS, the client that uses threads now and then hangs in a handshake.
    sockets = [await page_socket(client, connect=connect) for _ in range(100)]
    await asyncio.sleep(5)
    share = await asyncio.to_thread(share_of_a_core, servers)

    assert all(each.state.name == "OPEN" for each in sockets)
    await asyncio.gather(*(each.close() for each in sockets))
    return share


def share_of_a_core(servers: list[Process | Proxy]) -> float:
    before = sum(map(cpu_seconds, servers))
    time.sleep(IDLE_SECONDS)
    return (sum(map(cpu_seconds, servers)) - before) / IDLE_SECONDS
