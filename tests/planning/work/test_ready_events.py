from datetime import timedelta
from functools import partial

import pytest

from planning.models import Question
from planning.services.projects import projects
from planning.services.tasks import tasks
from planning.services.work import brakes, questions
from planning.tasks import reap_expired_claims
from tests.cast import signed_in


@pytest.fixture
def news(team):
    listener = team.add_agent("Listener")

    def take():
        return [each["payload"]["taskId"] for each in listener.events(types="task:ready")]

    assert take() == []
    return take


def test_only_those_who_ask_hear_of_a_ready_task(team, agent, news):
    by_setting, deaf = team.add_agent("By setting"), team.add_agent("Deaf")
    form = {"event_filter": "mine", "hears_of_ready": "on"}
    signed_in(team.owner).post(f"/settings/agents/{by_setting.id}/events", form)

    task = agent.new_task(status="todo")
    agent.new_task(status="todo", assigneeId="me")
    agent.call("update_task", taskId=task, title="Still ready")

    assert news() == [task]
    assert [each["type"] for each in by_setting.events()] == ["task:ready"]
    assert "task:ready" not in {each["type"] for each in deaf.events()}


def test_a_write_that_removes_the_last_obstacle_announces_the_task(team, agent, news):
    first, second = agent.new_task(), agent.new_task()
    parent = agent.new_task(status="todo", blockedBy=[first, second])
    subtask = agent.new_task(status="todo", parentId=parent)

    agent.call("update_task_status", taskId=first, status="user-testing")
    assert news() == []
    agent.call("delete_task", taskId=second)
    assert news() == [subtask]

    agent.call("claim_task")
    agent.call("ask_human", taskId=subtask, question="Why?")
    assert news() == []
    questions.answer(team.as_owner, question_id=Question.objects.get().public_id, answer="So")
    assert news() == [subtask]


def test_time_alone_makes_a_task_ready_once(agent, clock, news):
    deferred = agent.new_task(status="todo", deferUntil="2030-01-01T13:00Z")
    failed = agent.new_task()
    agent.call("claim_task", taskId=failed)
    agent.call("claim_task", taskId=failed, release=True, failed=True)

    for minutes, ready in [(0, []), (1, [failed]), (60, [deferred]), (1, [])]:
        clock.shift(timedelta(minutes=minutes))
        reap_expired_claims()
        assert news() == ready


def test_the_end_of_a_pause_announces_what_is_ready(team, agent, news):
    agent.new_task()
    brakes.pause_project(team.as_owner, project_slug=team.project.slug)
    tasks.set_status(team.as_owner, task_id="MC-001", status="todo")
    assert news() == []

    brakes.resume_project(team.as_owner, project_slug=team.project.slug)
    assert news() == ["MC-001"]


def test_a_milder_blocker_policy_announces_what_it_frees(team, agent, news):
    set_policy = partial(projects.update_project, team.as_owner, project_slug=team.project.slug)
    set_policy(blocker_policy="done")
    blocker = agent.new_task()
    task = agent.new_task(status="todo", blockedBy=[blocker])
    agent.call("update_task_status", taskId=blocker, status="user-testing")
    assert news() == []

    set_policy(blocker_policy="user-testing")
    assert news() == [task]
