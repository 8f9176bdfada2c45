"""Clients that cut long answers get shorter pages, and scripts get the long ones."""

import json
import re

import pytest

from tests.cast import Team
from tests.mcpserver.modern import META
from tests.oauthdoor.flow import Flow
from tests.support.mcp import cursor_in, keys_in, request, tool_call

pytestmark = pytest.mark.django_db

SHORT = "/mcp?pages=short"
# Three bytes a letter, and letters that JSON escapes.
LONG_TEXT = '語"\\ ' * 15_000


@pytest.fixture(scope="module")
def team(module_db):
    return Team()


@pytest.fixture(scope="module")
def spec(team):
    initiative = team.agent.new_initiative()
    team.agent.call("create_prd_section", initiativeId=initiative, content=LONG_TEXT)
    return {"initiativeId": initiative}


def texts_of(response):
    result = response.json()["result"]
    assert not result.get("isError"), result
    return [block["text"] for block in result["content"]]


def size_of(texts):
    return len("".join(texts).encode())


def short_pages(agent, tool, **arguments):
    pages = [texts_of(agent.post(tool_call(tool, **arguments), path=SHORT))]
    while cursor := cursor_in(pages[-1][-1]):
        pages.append(texts_of(agent.post(tool_call(tool, **arguments, cursor=cursor), path=SHORT)))

    assert len(pages) > 1
    assert max(map(size_of, pages)) <= 36_000
    return [page[0] for page in pages]


@pytest.mark.parametrize(
    ("path", "user_agent", "is_short"),
    [
        ("/mcp", "claude-code/2.1.358 (sdk-cli)", True),
        ("/mcp", "codex-mcp-client/0.177.3", True),
        ("/mcp", "opencode/1.19.5", True),
        ("/mcp?tools=worker&pages=short", "node", True),
        ("/mcp?pages=long", "claude-code/2.1.358", False),
        ("/mcp", "node", False),
        ("/mcp", "my-script-for-codex/1", False),
    ],
)
def test_who_gets_short_pages(agent, spec, path, user_agent, is_short):
    call = tool_call("get_initiative_content", **spec)
    size = size_of(texts_of(agent.post(call, {"User-Agent": user_agent}, path)))

    assert 30_000 < size <= 36_000 if is_short else 52_000 < size < 53_000


def test_a_client_is_known_by_its_info_or_its_token(team, agent, spec):
    tool = "get_initiative_content"
    meta = META | {"io.modelcontextprotocol/clientInfo": {"name": "claude-code", "version": "2"}}
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": tool}
    call = request("tools/call", {"name": tool, "arguments": spec, "_meta": meta})
    assert size_of(texts_of(agent.post(call, headers))) <= 36_000

    flow = Flow(client_name="Gemini CLI MCP Client")
    assert size_of([flow.caller(flow.code_for(team.owner)).call(tool, **spec)]) <= 36_000

    # A script that shares the key is not taken for that client.
    assert size_of([agent.call(tool, **spec)]) > 52_000


def test_an_unknown_size_is_explained(agent):
    error = agent.post(tool_call("list_projects"), path="/mcp?pages=tiny").json()["error"]
    assert error["message"] == 'The URL\'s pages="tiny" is not one of: short, long.'


def test_short_parts_add_up_to_the_text(agent, spec):
    parts = short_pages(agent, "get_initiative_content", **spec)
    assert LONG_TEXT in "".join(re.sub(r"\n\n\[Cut at .*\ncursor: \S+$", "", p) for p in parts)


@pytest.mark.parametrize(
    ("tool", "more"),
    [
        ("get_task", {}),
        ("get_task_directive", {}),
        ("claim_task", {"worker": "語" * 50}),
        ("assemble_boot_context", {"agentId": "me"}),
    ],
)
def test_a_long_task(agent, tool, more):
    task = agent.new_task("語" * 500, description=LONG_TEXT, status="todo")
    agent.call("add_comment", taskId=task, content=LONG_TEXT)
    agent.call("add_comment", taskId=task, content="The latest")

    assert "The latest" in "".join(short_pages(agent, tool, taskId=task, **more))


def test_the_next_directive_in_a_submissions_answer(agent):
    agent.new_task(status="todo")
    agent.new_task(description=LONG_TEXT, status="todo")
    task = agent.create("claim_task")

    call = tool_call("submit_task", taskId=task, summary="Done", claimNext=True)
    [text] = texts_of(agent.post(call, path=SHORT))
    assert 30_000 < size_of([text]) <= 36_000
    assert agent.call("get_task_directive", taskId="MC-002", cursor=cursor_in(text))


def test_a_list_of_long_rows(agent):
    plan = [{"ref": str(number), "title": "語" * 500} for number in range(60)]
    agent.call("create_plan", projectSlug="mission-control", tasks=plan)

    assert len(set(keys_in("\n".join(short_pages(agent, "list_tasks"))))) == 60


def test_a_history_of_long_changes(agent):
    task = agent.new_task()
    for letter in "語文字本":
        agent.call("update_task", taskId=task, description=letter * 5_000)

    assert "".join(short_pages(agent, "get_history", taskId=task)).count("- version ") == 5


def test_large_events_come_in_smaller_batches(team, agent):
    event = {"type": "task:updated", "organizationId": team.id, "targetAgents": ["me"]}
    for _ in range(3):
        agent.call("push_notification", **event, payload={"text": "x" * 15_000})

    [text] = texts_of(agent.post(tool_call("get_pending_notifications", agentId="me"), path=SHORT))
    assert (len(json.loads(text)["events"]), json.loads(text)["more"]) == (2, True)
    assert len(agent.events()) == 1
