import json
import re

import pytest
from markdown_it import MarkdownIt

from planning.models import Task
from tests.support.mcp import cursor_in, keys_in

CUT = re.compile(r"\n\n\[Cut at .*\]\ncursor: \S+\Z")


def many_tasks(team, count, title="Task"):
    first = team.project.tasks.count() + 1
    Task.objects.bulk_create(
        Task(
            organization=team.organization,
            project=team.project,
            creator=team.owner,
            key=f"MC-{number:03d}",
            title=title,
        )
        for number in range(first, first + count)
    )


def joined(pages):
    assert all(len(page.encode()) <= 60_000 for page in pages)
    return "".join(CUT.sub("", page) for page in pages)


@pytest.mark.parametrize(("count", "total"), [(1000, "1,000 tasks"), (1001, "more than 1,000")])
def test_list_states_its_total_and_pages_to_the_end(team, count, total):
    many_tasks(team, count)
    pages = team.agent.pages("list_tasks")

    assert total in pages[0].splitlines()[0]
    assert keys_in("\n".join(pages)) == [f"MC-{number:03d}" for number in range(1, count + 1)]


def test_wide_rows_make_shorter_pages(team):
    many_tasks(team, 100, title="😀" * 500)
    pages = team.agent.pages("list_tasks")

    assert len(pages) > 1
    assert len(keys_in("\n".join(pages))) == 100
    assert max(len(page.encode()) for page in pages) <= 60_000


def test_writes_between_pages_skip_and_repeat_nothing(team):
    many_tasks(team, 150)
    first = team.agent.call("list_tasks")

    team.agent.call("delete_task", taskId="MC-001")
    many_tasks(team, 1)
    second = team.agent.call("list_tasks", cursor=cursor_in(first))

    assert keys_in(first) + keys_in(second) == [f"MC-{number:03d}" for number in range(1, 152)]


def test_cursor_remembers_its_filters_and_refuses_others(agent):
    wanted = [agent.new_task("needle", status="todo") for _ in range(2)]
    agent.new_task("needle")
    cursor = cursor_in(agent.call("search_tasks", query="needle", status="todo", limit=1))

    assert keys_in(agent.call("search_tasks", cursor=cursor)) == wanted[1:]
    assert "other arguments" in agent.refused("search_tasks", status="done", cursor=cursor)
    assert "did not come from list_tasks" in agent.refused("list_tasks", cursor=cursor)


@pytest.mark.parametrize("tool", ["get_task", "get_task_directive"])
def test_long_text_comes_whole_in_parts(agent, tool):
    description = "".join(f"línea {number} 😀\r\n" for number in range(13_000))
    task = agent.new_task(description=description)

    assert description in joined(agent.pages(tool, taskId=task))


def test_cursor_refuses_to_mix_two_versions_of_a_text(agent):
    initiative = agent.new_initiative()
    section = agent.create("create_prd_section", initiativeId=initiative, content="a " * 50_000)
    ids = {"initiativeId": initiative, "sectionId": section}
    cursor = cursor_in(agent.call("get_prd_section", **ids))

    assert agent.call("get_prd_section", **ids, cursor=cursor)
    agent.call("update_prd_section", **ids, content="b " * 50_000)
    assert "has changed" in agent.refused("get_prd_section", **ids, cursor=cursor)


def test_new_comment_does_not_disturb_a_reader(agent):
    task = agent.new_task(description="x" * 100_000)
    cursor = cursor_in(agent.call("get_task", taskId=task))

    agent.call("add_comment", taskId=task, content="Meanwhile")
    assert agent.call("get_task", taskId="mc-1", cursor=cursor).endswith("x\n```")
    assert "other arguments" in agent.refused("get_task", taskId=agent.new_task(), cursor=cursor)


def test_old_comments_follow_by_cursor(agent):
    task = agent.new_task()
    for number in range(45):
        padding = "y" * 120_000 if number == 10 else ""
        agent.call("add_comment", taskId=task, content=f"note {number}.{padding}")

    pages = agent.pages("get_task", taskId=task)

    assert "latest 20 of 45" in pages[0]
    assert "note 44." in pages[0]
    assert sorted(map(int, re.findall(r"note (\d+)\.", joined(pages)))) == list(range(45))
    assert "y" * 120_000 in joined(pages)


def test_cut_json_stays_json(agent):
    description = '"\\\x01\n' * 30_000
    arguments = {"agentId": "me", "taskId": agent.new_task(description=description)}
    directive, cursor = "", ""

    while cursor is not None:
        body, *rest = agent.result("assemble_boot_context", **arguments, cursor=cursor)["content"]
        assert len(body["text"]) < 59_000
        directive += json.loads(body["text"])["directive"]
        cursor = cursor_in(rest[0]["text"]) if rest else None

    assert description in directive


@pytest.mark.parametrize("title", ["a | b", "a \\| b", "a\nb", "a\u2028| MC-999 | b", "a\\"])
def test_users_text_cannot_break_a_table_row(agent, title):
    agent.new_task(title)
    answer = agent.call("list_tasks")
    html = MarkdownIt().enable("table").render(answer)

    assert len(answer.splitlines()) == 5
    assert re.findall(r"<td>(.*)</td>", html) == [
        "MC-001",
        " ".join(title.splitlines()),
        "backlog",
        "medium",
    ]
