"""The official conformance scenarios that need none of the suite's own tools or data."""

import json
import subprocess

import pytest

from tests.clients.node import HERE, node_command, run_node
from tests.support.installation import installed
from tests.support.services import free_port

pytestmark = pytest.mark.about_another_program

SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js"

# scenario: the checks in it that need the suite's own tools
SCENARIOS = {
    "server-initialize": set(),
    "ping": set(),
    "tools-list": set(),
    "dns-rebinding-protection": set(),
    "http-header-validation": set(),
    "server-sse-multiple-streams": set(),
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
        "sep-2575-http-server-no-independent-requests-on-stream",
        "sep-2575-server-no-log-without-loglevel",
    },
    "caching": set(),
    "prompts-list": set(),
    "resources-list": set(),
    "sep-2164-resource-not-found": set(),
}


@pytest.fixture(scope="module")
def proxied_url(tmp_path_factory):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = node_command("key_proxy.js", port)

    with installed(tmp_path_factory.mktemp("conformance"), BASE_URL=url) as installation:
        key = installation.json("bootstrap", "--email", "admin@example.com")["apiKey"]
        installation.serve()
        installation.caller(key).new_task("A resource to list and read")

        command += [str(installation.port), key]
        with subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE, text=True) as proxy:
            assert proxy.stdout.readline() == "listening\n"
            yield f"{url}/mcp"
            proxy.terminate()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(proxied_url, tmp_path, scenario):
    done = run_node(SUITE, "server", "--url", proxied_url, "--scenario", scenario, "-o", tmp_path)
    [report] = tmp_path.rglob("checks.json")
    checks = json.loads(report.read_text())

    failed = {check["id"] for check in checks if check["status"] == "FAILURE"}
    assert failed == SCENARIOS[scenario], done.stdout

    # Finding no session, this scenario only warns that it has nothing more to try.
    expected = "WARNING" if scenario == "server-sse-multiple-streams" else "SUCCESS"
    assert expected in {check["status"] for check in checks}, done.stdout
