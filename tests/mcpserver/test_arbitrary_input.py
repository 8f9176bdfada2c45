import json

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpserver.tools import TOOLS
from tests.mcpserver.world import CALLS, filled, furnish
from tests.support.database import everything_stored
from tests.support.mcp import request
from tests.support.seeds import seeded_by_database

AWKWARD = ["", " ", "\x00", "\ud800", "null", "me", "[", "{}", "[[]]", "[null]", "1e999", "%", "'"]
AWKWARD += ['"', "\\", "*", "MC-99999999999999999999", "0001-01-01T00:00+23:00", "x" * 501, "٣"]

texts = st.sampled_from(AWKWARD) | st.text(st.characters(), max_size=20)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.just(10**400) | texts
any_json = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def near(schema):
    """Values of about the schema's shape, which get past the first checks to the deeper ones."""
    if schema["type"] == "object":
        properties = {name: near(inner) for name, inner in schema["properties"].items()}
        required = {name: properties.pop(name) for name in schema.get("required", [])}
        shaped = st.fixed_dictionaries(required, optional=properties)
    elif schema["type"] == "array":
        shaped = st.lists(near(schema["items"]), max_size=3)
    else:
        shaped = st.sampled_from(schema["enum"]) if "enum" in schema else texts

    return st.one_of(shaped, shaped, shaped.map(json.dumps), any_json)


def assert_no_fault(response):
    assert response.status_code in (200, 202, 400, 404)

    body = response.json() if response.content else []
    for answer in body if isinstance(body, list) else [body]:
        assert answer.get("error", {}).get("code") != -32603


meta = st.fixed_dictionaries(
    {
        "io.modelcontextprotocol/protocolVersion": st.just("2026-07-28") | any_json,
        "io.modelcontextprotocol/clientCapabilities": st.just({}) | any_json,
    }
)
params = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from(list(TOOLS)) | any_json,
        "arguments": any_json,
        "protocolVersion": any_json,
        "_meta": meta | any_json,
    },
)
methods = st.sampled_from(["initialize", "ping", "tools/list", "tools/call", "server/discover"])
envelopes = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "method": methods | any_json},
    optional={"id": st.integers() | any_json, "params": params | any_json},
)
headers = st.fixed_dictionaries(
    {},
    optional={
        "MCP-Protocol-Version": st.sampled_from(["2025-03-26", "2026-07-28", "x"]),
        "Mcp-Method": methods,
        "Mcp-Name": st.sampled_from(["get_task", "=?base64?/w==?=", "=?base64?é?="]),
    },
)


def test_arbitrary_envelopes(agent):
    before = everything_stored()

    @seeded_by_database
    @settings(max_examples=200)
    @given(envelopes | st.lists(envelopes, max_size=3) | any_json | st.binary(), headers)
    def check(body, headers):
        assert_no_fault(agent.post(body, headers))

    check()
    assert everything_stored() == before


@pytest.mark.parametrize("tool", TOOLS)
def test_arbitrary_arguments(team, tool):
    working_call = filled(CALLS[tool][-1], furnish(team, team.agent, team.project, "own"))
    properties = TOOLS[tool].definition["inputSchema"]["properties"]
    one_change = st.one_of(
        [st.fixed_dictionaries({name: near(schema)}) for name, schema in properties.items()]
    )
    before = everything_stored()

    @seeded_by_database
    @settings(max_examples=8 * len(properties))
    @given(st.one_of(one_change, one_change, one_change, st.dictionaries(texts, any_json)))
    def check(change):
        with transaction.atomic():
            body = request("tools/call", {"name": tool, "arguments": working_call | change})
            response = team.agent.post(body)

            assert_no_fault(response)
            if "result" not in response.json() or response.json()["result"].get("isError"):
                assert everything_stored() == before
            transaction.set_rollback(True)

    check()
