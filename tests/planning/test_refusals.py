"""A refusal has a code, and each front end gives advice in its own terms."""

import ast
import re
from string import Formatter

import pytest

from accounts.errors import CommonCode
from mcpserver.hints import HINTS as TOOL_HINTS
from mcpserver.tools import TOOLS
from planning.api.hints import HINTS as ROUTE_HINTS
from planning.api.routes import ROUTES
from planning.refusals import Code
from planning.views.hints import HINTS as PAGE_HINTS
from tests.cast import signed_in
from tests.support.source import SOURCES

A_TOOL = re.compile(rf"\b({'|'.join(name for name in TOOLS if '_' in name)})\b")
REFUSALS = {"Invalid", "Contested", "NotFound", "NotAllowed", "TooOften"}


@pytest.fixture(scope="module")
def raised():
    """Each place outside the MCP server where a refusal is made."""
    return [
        node
        for path in SOURCES
        if "mcpserver" not in path.parts
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in REFUSALS
    ]


def test_only_the_mcp_server_names_tools(raised):
    messages = [
        part.value
        for call in raised
        for part in ast.walk(call)
        if isinstance(part, ast.Constant) and isinstance(part.value, str)
    ]
    assert len(messages) > 100
    texts = [*messages, *PAGE_HINTS.values(), *ROUTE_HINTS.values()]
    assert [text for text in texts if A_TOOL.search(text)] == []


def test_a_hint_uses_only_facts_that_its_refusals_carry(raised):
    codes = {f"{each.__name__}.{code.name}": code for each in (Code, CommonCode) for code in each}
    seen = set()

    for call in raised:
        given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        code = codes.get(given.get("code"))
        seen.add(code)
        for hints in (TOOL_HINTS, ROUTE_HINTS, PAGE_HINTS):
            wanted = {name for _, name, _, _ in Formatter().parse(hints.get(code, "")) if name}
            assert wanted <= given.keys(), code

    assert set(Code) - seen == {Code.EDIT_CONFLICT, Code.INVALID_PLAN}


def test_the_advice_on_routes_names_routes_that_exist():
    def general(path):
        return re.sub(r"<[^>]+>|\{\w+\}(?!-)|\b(ID|KEY)\b", "*", path.replace("{kind}", "prd"))

    advice = [
        *ROUTE_HINTS.values(),
        *(t for each in ROUTES.values() for t in each.misplaced.values()),
    ]
    named = re.findall(r"(GET|POST|PUT|PATCH|DELETE) ([\w/{}-]+)", " ".join(advice))
    existing = {(each.method, general(each.route)) for each in ROUTES.values()}
    assert {(method, general(path)) for method, path in named} - existing == set()


def test_one_refusal_reads_rightly_on_a_tool_a_route_and_a_page(team):
    agent = team.agent
    first = agent.new_task()
    cycle = {
        "taskId": agent.new_task(blockedBy=[first]),
        "linkedTaskId": first,
        "linkType": "blocks",
    }
    cause = "directly or through other tasks, so that would be a cycle. "

    assert f"{cause}Remove a link with unlink_tasks" in agent.refused("link_tasks", **cycle)

    [problem] = agent.rest.send("link_tasks", **cycle).json()["errors"]
    assert problem["code"] == "link_cycle"
    assert f"{cause}Remove a link with DELETE" in problem["msg"]

    form = {"link_type": "blocks", "linked_task_id": first}
    page = signed_in(team.teammate).post(f"/tasks/{cycle['taskId']}/links", form)
    assert f"{cause}Remove one of those links" in page.text


@pytest.mark.parametrize(
    ("name", "arguments", "status", "code"),
    [
        ("get_task", {"taskId": "MC-9"}, 404, "task_not_found"),
        ("update_task", {"taskId": "MC-1", "expectedVersion": 5}, 409, "stale_version"),
        ("update_task", {"taskId": "MC-1", "status": "done"}, 400, "invalid_argument"),
        ("update_task_status", {"taskId": "MC-1", "status": "done"}, 400, "not_tested_yet"),
        ("delete_task", {"taskId": "MC-1"}, 403, "missing_scope"),
        ("list_tasks", {"cursor": "x"}, 400, "invalid_cursor"),
    ],
)
def test_rest_shows_the_code(team, name, arguments, status, code):
    agent = team.add_agent(scopes=["projects.tasks:view", "projects.tasks:edit"])
    agent.new_task()

    response = agent.rest.send(name, **arguments)
    assert (response.status_code, response.json()["errors"][0]["code"]) == (status, code)
    assert not A_TOOL.search(response.text)
