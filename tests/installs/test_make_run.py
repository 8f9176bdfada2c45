"""The README's first command, in a new clone, on the oldest Python that Driftline supports."""

import asyncio
import os
import re

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.clients.python_sdk import Session
from tests.installs.pythons import find_python, output_of
from tests.support.installation import Installation
from tests.support.needs import need
from tests.support.services import wait_until

pytestmark = pytest.mark.xdist_group("clone")

# How pip reaches its index. Nothing else of the tests' environment may reach the server.
FOR_PIP = re.compile(r"PIP_\w+|XDG_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE|\w+_PROXY", re.IGNORECASE)


@pytest.fixture
def newcomer(tmp_path):
    installation = Installation(tmp_path)
    kept = {name: os.environ[name] for name in ("PATH", "HOME")}
    kept |= {name: value for name, value in os.environ.items() if FOR_PIP.fullmatch(name)}

    # Python then compiles only the modules that are used.
    installation.environment = kept | {"PIP_COMPILE": "false"}
    yield installation
    for process in installation.processes:
        process.kill()


async def daily_loop(call):
    project = {"projectSlug": "mission-control"}
    initiative = {"initiativeId": await call.create("create_initiative", **project, name="Sign-in")}
    section = await call.create("create_prd_section", **initiative, content="# Links\nBy mail.")

    plan = {"specSectionIds": [section], "acceptanceCriteriaSections": [{"id": "ac-1"}]}
    key = await call.create(
        "create_task", **project, **initiative, **plan, title="Mail a link", status="todo"
    )

    assert (await call("claim_task", **project)).startswith(f"{key} claimed")
    assert "By mail." in await call("get_task_directive", taskId=key)

    evidence = [{"type": "ci-check", "ref": "run-7", "status": "pass"}]
    await call(
        "update_criterion", taskId=key, criterionId="ac-1", status="passed", testRefs=evidence
    )
    await call("update_task_status", taskId=key, status="user-testing")

    stored = await call("get_task", taskId=key)
    for part in ("user-testing", "ac-1 [passed]", "run-7"):
        assert part in stored


async def work_with_sdk(url, key):
    async with (
        httpx2.AsyncClient(headers={"x-api-key": key}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        await daily_loop(Session(client))


def test_make_run_serves_the_daily_loop(clone, newcomer):
    python = find_python("3.11")
    need(python, "Python 3.11")

    options = [f"--directory={clone}", f"PYTHON={python}", f"PORT={newcomer.port}"]
    make = newcomer.launch("make", ["make", "run", *options])

    def connection_line():
        assert make.process.poll() is None, make.output
        return re.search(r'driftline (\S+/mcp) --header "x-api-key: (\S+)"', make.output)

    url, key = wait_until(connection_line, "the first start", seconds=600).groups()
    assert url == f"{newcomer.url}/mcp"
    asyncio.run(work_with_sdk(url, key))

    assert output_of(clone / ".venv/bin/python", "-VV") == output_of(python, "-VV")
    assert (clone / "data/driftline.sqlite3").exists()
    assert "Traceback" not in make.output
