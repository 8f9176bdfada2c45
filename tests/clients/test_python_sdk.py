"""The official Python SDK, unmodified, against a running server."""

import asyncio
import json
import re

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import PromptReference

from tests.clients.python_sdk import Session
from tests.mcpserver.world import CALLS
from tests.support.installation import ROOT

# A later tool needs no line here, since the table in world.py gives it its tests.
FIRST_TOOLS = {
    name.removeprefix("tool ")
    for name in json.loads((ROOT / "tests/upgrades/releases/1.0.0/interface.json").read_text())
    if name.startswith("tool ")
}


async def plan(call, slug):
    assert slug in await call("list_projects")
    assert "prefix: MC" in await call("get_project", projectSlug=slug)

    initiative = {
        "initiativeId": await call.create("create_initiative", name="Go", projectSlug=slug)
    }
    await call("update_initiative", **initiative, status="active")
    assert "| Go | active |" in await call("list_initiatives")

    answer = await call("create_prd_section", **initiative, content="<h2>Draft</h2>")
    prd, tech_spec = re.findall(r"^[0-9a-f]{24}", answer, re.MULTILINE)
    await call("create_tech_spec_section", **initiative, prdSectionId=prd, content="# Draft")

    for kind, section, title in [("prd", prd, "Sign-in"), ("tech_spec", tech_spec, "Tokens")]:
        await call(f"update_{kind}_section", **initiative, sectionId=section, content=f"# {title}")
        assert title in await call(f"list_{kind}_sections", **initiative)
        assert f"# {title}" in await call(f"get_{kind}_section", **initiative, sectionId=section)

    assert "Sign-in" in await call("get_initiative", name="go")
    assert "Tokens" in await call("get_initiative_content", **initiative)
    return initiative, prd, tech_spec


async def work(call, slug, initiative):
    new = {"projectSlug": slug, "status": "todo", "assigneeId": "me"} | initiative
    task = {"taskId": await call.create("create_task", title="Build sign-in", **new)}
    other = await call.create("create_task", title="Announce", **new)

    link = await call.create("link_tasks", **task, linkedTaskId=other, linkType="blocks")
    assert link in await call("list_task_links", **task)
    await call("unlink_tasks", **task, linkId=link)
    await call("delete_task", taskId=other)

    assert "MC-001" in await call("get_assigned_tasks")
    assert "Tokens" in await call("get_task_directive", **task)
    assert json.loads(await call("get_task_media", **task)) == []
    assert "MC-001" in json.loads(await call("assemble_boot_context", agentId="me", **task))["goal"]

    await call("add_comment", **task, content="Starting")
    await call("update_task", **task, acceptanceCriteriaSections=[{"id": "a", "status": "passed"}])
    for status in ["in-progress", "blocked", "user-testing", "done"]:
        await call("update_task_status", **task, status=status)

    assert "a [passed]" in await call("get_task", **task)
    assert "1 task." in await call("list_tasks", status="done")
    assert "MC-001" in await call("search_tasks", query="building")


async def close_the_loop(call, initiative):
    slug = await call.create("create_project", name="Loop")
    task = {"taskId": await call.create("create_task", title="Loop", projectSlug=slug)}
    await call("update_task", **task, acceptanceCriteriaSections=[{"id": "a"}])

    assert "LOO-001 claimed" in await call("claim_task", **task)
    assert "a is passed" in await call("update_criterion", **task, criterionId="a", status="passed")
    assert "curl" in await call("attach_media", **task, fileName="shot.png")
    assert "not drifted" in await call("acknowledge_spec_change", **task)
    assert "0 of 2" in await call("get_coverage", **initiative)

    await call("delete_task", **task)
    await call("restore", **task)
    assert "restored it" in await call("get_history", **task)


async def talk(call, live):
    assert "(you)" in await call("list_org_members")
    assert live["email"] in await call("get_user", userId=live["userId"])

    event = await call.create(
        "push_notification",
        type="run:status_changed",
        organizationId=live["organizationId"],
        targetAgents=[live["agentId"]],
    )
    assert event in await call("get_pending_notifications", agentId=live["agentId"])


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28", "auto"])
def test_every_tool(server, live, mode):
    async def session():
        http = httpx2.AsyncClient(headers={"x-api-key": live["apiKey"]}, timeout=60)
        transport = streamable_http_client(f"{server.url}/mcp", http_client=http)

        async with http, Client(transport, mode=mode) as client:
            call = Session(client)
            initiative, prd, tech_spec = await plan(call, live["projectSlug"])
            await work(call, live["projectSlug"], initiative)
            await close_the_loop(call, initiative)
            await talk(call, live)

            await call("delete_prd_section", **initiative, sectionId=prd)
            await call("delete_tech_spec_section", **initiative, sectionId=tech_spec)
            assert "1 task detached" in await call("delete_initiative", **initiative)

            assert (await client.call_tool("get_task", {"taskId": "MC-404"})).is_error
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            assert {tool.name for tool in (await client.list_tools()).tools} == CALLS.keys()
            assert call.called >= FIRST_TOOLS

    asyncio.run(session())


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_prompts_and_resources(server, live, mode):
    task = server.caller(live["apiKey"]).new_task("Build sign-in")

    async def session():
        http = httpx2.AsyncClient(headers={"x-api-key": live["apiKey"]}, timeout=60)
        transport = streamable_http_client(f"{server.url}/mcp", http_client=http)

        async with http, Client(transport, mode=mode) as client:
            assert "review" in [prompt.name for prompt in (await client.list_prompts()).prompts]
            prompt = await client.get_prompt("review", {"task": task})
            assert task in prompt.messages[0].content.text

            reference = PromptReference(name="review")
            suggested = await client.complete(reference, {"name": "task", "value": "sign"})
            assert suggested.completion.values == [task]

            assert len((await client.list_resource_templates()).resource_templates) == 2
            [resource] = (await client.list_resources()).resources
            assert "Build sign-in" in (await client.read_resource(resource.uri)).contents[0].text
            with pytest.raises(MCPError, match="not found"):
                await client.read_resource("driftline://tasks/MC-404")

    asyncio.run(session())
