import base64

import pytest

from config.version import __version__
from tests.mcpserver.modern import CAPABILITIES, META, VERSION, modern
from tests.support.mcp import request

SERVER_INFO = {"name": "driftless", "title": "Driftline", "version": __version__}


def failure(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("2025-11-25", "2025-11-25"),
        ("2026-07-28", "2025-11-25"),
        ({}, "2025-11-25"),
    ],
)
def test_initialize(agent, asked, given):
    result = agent.post(request("initialize", {"protocolVersion": asked})).json()["result"]

    assert result["protocolVersion"] == given
    assert result["serverInfo"] == SERVER_INFO
    assert "user-testing" in result["instructions"]


@pytest.mark.parametrize(
    ("version", "status"),
    [("2024-11-05", 200), ("2025-03-26", 200), ("2025-06-18", 400), ("2026-07-28", 400)],
)
def test_batches_end_after_march_2025(agent, version, status):
    assert agent.post([request("ping")], {"MCP-Protocol-Version": version}).status_code == status


@pytest.mark.parametrize(
    "method",
    ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"],
)
def test_modern_listings_are_cacheable(agent, method):
    result = modern(agent, method).json()["result"]

    assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
    assert result["ttlMs"] > 0
    assert result["_meta"] == {"io.modelcontextprotocol/serverInfo": SERVER_INFO}


def test_modern_call_with_an_encoded_name(agent):
    name = f"=?base64?{base64.b64encode(b'list_projects').decode()}?="
    result = modern(agent, "tools/call", {"name": "list_projects"}, Mcp_Name=name).json()["result"]

    assert result["resultType"] == "complete"
    assert "mission-control" in result["content"][0]["text"]


@pytest.mark.parametrize("meta", [{}, {VERSION: "2026-07-28"}, {CAPABILITIES: {}}])
def test_incomplete_meta_comes_before_a_missing_header(agent, meta):
    assert failure(modern(agent, "tools/list", meta=meta, Mcp_Method=None)) == (400, -32602)


@pytest.mark.parametrize("header", ["MCP_Protocol_Version", "Mcp_Method", "Mcp_Name"])
@pytest.mark.parametrize("value", [None, "other", "=?base64?!!?="])
def test_header_unlike_the_body(agent, header, value):
    response = modern(agent, "tools/call", {"name": "list_projects"}, **{header: value})
    assert failure(response) == (400, -32020)


def test_unsupported_version_comes_before_an_unknown_method(agent):
    response = modern(agent, "nothing", meta=META | {VERSION: "2099-01-01"})

    assert failure(response) == (400, -32022)
    assert response.json()["error"]["data"]["requested"] == "2099-01-01"
    assert "2026-07-28" in response.json()["error"]["data"]["supported"]


@pytest.mark.parametrize("params", [None, {"_meta": {"progressToken": 1}}])
def test_an_unknown_version_in_the_header_alone(agent, params):
    response = agent.post(request("tools/list", params), {"MCP-Protocol-Version": "2099-01-01"})

    assert failure(response) == (400, -32022)
    assert response.json()["error"]["data"]["requested"] == "2099-01-01"


@pytest.mark.parametrize("method", ["initialize", "ping", "resources/subscribe"])
def test_methods_that_the_modern_revision_lacks(agent, method):
    assert failure(modern(agent, method)) == (404, -32601)
