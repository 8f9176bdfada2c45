import json

import pytest

from planning.models import Task
from tests.support.mcp import keys_in, request

NEW = {"title": "T", "projectSlug": "mission-control"}


@pytest.mark.parametrize("spelling", ["In Progress", "IN_PROGRESS", " in-progress ", "inProgress"])
def test_enum_spellings(agent, spelling):
    agent.new_task(status=spelling)
    assert Task.objects.get().status == "in-progress"


@pytest.mark.parametrize("spelling", ["mc-1", "MC_001", " mc 1 ", "#MC-0001"])
def test_key_spellings(agent, spelling):
    agent.new_task()
    assert agent.call("get_task", taskId=spelling).startswith("# MC-001:")


def test_values_sent_as_strings(agent):
    criteria = [{"id": 1, "testRefs": json.dumps([{"type": "CI check", "ref": 42}])}]
    task = agent.new_task(title=2026, acceptanceCriteriaSections=json.dumps(criteria))
    agent.new_task()

    assert "- 1 [not-started]\n  - ci-check (pending): 42" in agent.call("get_task", taskId=task)
    assert keys_in(agent.call("search_tasks", limit="1")) == [task]
    assert agent.call("get_task_media", taskId=task, inline="False") == "[]"


def test_arguments_sent_as_a_string(agent):
    body = request("tools/call", {"name": "create_task", "arguments": json.dumps(NEW)})
    assert "MC-001 created" in agent.post(body).json()["result"]["content"][0]["text"]


@pytest.mark.parametrize("nothing", [None, ""])
def test_null_and_empty_mean_absent(agent, nothing):
    task = agent.new_task(assigneeId="me", priority="high")
    agent.call("update_task", taskId=task, assigneeId=nothing, priority=nothing, description=None)

    assert Task.objects.values_list("assignee", "priority").get() == (agent.member.pk, "high")
    assert keys_in(agent.call("list_tasks", status=nothing, projectSlug=nothing)) == [task]


@pytest.mark.parametrize("statuses", ["todo, Done", ["todo", "done"], '["todo","done"]'])
def test_filter_as_list_or_text(agent, statuses):
    todo, _, done = (agent.new_task(status=each) for each in ["todo", "blocked", "done"])
    assert keys_in(agent.call("list_tasks", status=statuses)) == [todo, done]


@pytest.mark.parametrize("reference", ["ACME.teammate@example.com", "acme teammate"])
def test_member_by_email_or_name(team, reference):
    team.agent.new_task(assigneeId=reference)
    assert Task.objects.get().assignee == team.teammate


def test_ambiguous_name_lists_the_candidates(team):
    twins = team.add_agent("Twin"), team.add_agent("Twin")
    answer = team.agent.refused("create_task", **NEW, assigneeId="twin")

    assert all(twin.id in answer for twin in twins)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("update_task", {"taskId": "MC-1", "status": "done"}, "update_task_status"),
        ("get_task", {"task_id": "MC-1"}, "Did you mean taskId?"),
        ("list_tasks", {"project": "x"}, "Did you mean projectSlug?"),
        ("get_task", {}, "taskId is required"),
        ("update_task_status", {"taskId": "MC-1"}, "one of backlog, todo"),
        ("create_task", NEW | {"priority": "urgent"}, "low, medium, high, critical"),
        ("create_task", NEW | {"projectSlug": "mision-control"}, 'mean "mission-control"'),
        ("create_task", NEW | {"title": " "}, "title is empty"),
        ("create_task", NEW | {"title": ["a"]}, "title must be a string"),
        ("create_task", NEW | {"title": "a\x00"}, "title contains a NUL"),
        ("create_task", NEW | {"description": "\ud83d"}, "description contains a lone surrogate"),
        ("search_tasks", {"limit": 0}, "whole number from 1 to 100"),
        (
            "create_task",
            NEW | {"acceptanceCriteriaSections": [{"id": "a"}, {"titel": "x"}]},
            "acceptanceCriteriaSections[1].id is required",
        ),
        (
            "create_task",
            NEW | {"acceptanceCriteriaSections": [{"id": "a"}, {"id": "a"}]},
            '"a" is given 2 times',
        ),
    ],
)
def test_refusal_names_the_cause_and_the_way(agent, tool, arguments, advice):
    assert advice in agent.refused(tool, **arguments)
    assert not Task.objects.exists()


def criteria(count, references=0):
    evidence = [{"type": "pr", "ref": str(number)} for number in range(references)]
    listed = [{"id": str(number), "testRefs": evidence} for number in range(count)]
    return {"acceptanceCriteriaSections": listed}


@pytest.mark.parametrize(
    ("limit", "arguments"),
    [
        (500, lambda size: {"title": "x" * size}),
        (200_000, lambda size: {"description": "x" * size}),
        (200, criteria),
        (100, lambda size: criteria(1, size)),
    ],
)
def test_limits_at_their_edge(agent, limit, arguments):
    assert f"limit of {limit:,}" in agent.refused("create_task", **NEW | arguments(limit + 1))
    assert agent.create("create_task", **NEW | arguments(limit)) == "MC-001"
