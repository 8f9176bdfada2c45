"""Stored states save work, and never give another answer than working them out would."""

import pytest

from planning.models import Requirement, StateMark, StoredState
from planning.services.projects import projects
from planning.services.tracing import stored_states
from planning.services.work import overview
from planning.services.work.overview import count_requirements
from tests.planning.tracing.reporting import Shop, states

TEST = "MC-001/ac-1"


@pytest.fixture
def shop(team, clock):
    return Shop(team, clock)


@pytest.fixture
def examined(monkeypatch):
    """The requirements whose state has been worked out from their tasks."""
    pks, work_out = [], stored_states.worked_out
    monkeypatch.setattr(
        stored_states, "worked_out", lambda each: pks.extend(each) or work_out(each)
    )
    return pks


def test_states_follow_proof_and_the_spec(shop):
    assert states() == ["under-way", "no-task"]
    shop.finish()
    assert states()[0] == "unproven"
    shop.report({TEST: "pass"}, branch="main")
    assert states()[0] == "built"
    shop.report({TEST: "pass", "MC-R1 holds": "fail"}, commit="b", branch="main")
    assert states()[0] == "broken"
    shop.change_spec()
    assert states()[0] == "drifted"
    shop.worker.call("delete_initiative", initiativeId=shop.initiative)
    assert states() == []


def test_states_follow_pins_subtasks_and_the_policy(shop):
    worker = shop.worker
    shop.report({TEST: "pass"}, by=worker)
    shop.finish()
    assert states()[0] == "unproven"
    projects.update_project(
        shop.team.as_owner, project_slug="mission-control", evidence_policy="optional"
    )
    assert states()[0] == "built"

    subtask = worker.new_task()
    shop.finish(subtask)
    worker.call("update_task", taskId=subtask, parentId="MC-001")
    assert states()[0] == "unproven"
    worker.call("update_task", taskId=subtask, parentId="null")
    assert states()[0] == "built"

    worker.call("update_task", taskId=subtask, requirementIds=["MC-R2"])
    assert states()[1] == "unproven"
    worker.call("update_task", taskId=subtask, requirementIds=[])
    assert states()[1] == "no-task"
    worker.call("delete_task", taskId="MC-001")
    assert states()[0] == "no-task"


def test_a_repeated_run_counts_though_it_leaves_no_history(shop):
    shop.report({TEST: "pass"}, branch="main")
    shop.later()
    shop.worker.call(
        "update_task",
        taskId="MC-001",
        initiativeId=shop.initiative,
        specSectionIds=[shop.section],
    )
    shop.finish()
    assert states()[1] == "unproven"

    shop.report({TEST: "pass"}, branch="main")
    assert states()[1] == "built"


def test_a_reader_works_out_only_what_has_been_touched(shop, examined):
    stored_states.refresh_all()
    examined.clear()
    assert count_requirements(shop.team.project).under_way == 1
    assert examined == []

    shop.finish()
    [listed] = shop.worker.rest.accepted("list_requirements", state="unproven")["results"]
    assert examined == [Requirement.objects.get(key=listed["id"]).pk]


def test_a_projects_status_counts_no_further_than_the_limit(agent, monkeypatch):
    monkeypatch.setattr(overview, "TASKS_IN_GROUP", 2)
    monkeypatch.setattr(overview, "COUNT_LIMIT", 2)
    agent.new_task(status="todo")
    for status, priority in [("in-progress", "low"), ("blocked", "high")] * 2:
        agent.new_task(status=status, priority=priority)

    answer = agent.rest.accepted("get_project_status", projectSlug="mission-control")
    assert (answer["ready"]["total"], answer["running"]["total"]) == (1, 3)
    assert [each["key"] for each in answer["running"]["tasks"]] == ["MC-003", "MC-005"]


def test_the_job_goes_on_where_it_stopped_and_starts_again_for_new_rules(
    shop, examined, monkeypatch
):
    monkeypatch.setattr(stored_states, "STATES_AT_ONCE", 1)
    assert [stored_states.refresh(shop.team.project.pk) for _ in range(2)] == [False, True]
    stored_states.refresh_all()
    assert len(examined) == 2

    StoredState.objects.update(state="built")
    StateMark.objects.update(rules="older")
    assert count_requirements(shop.team.project).built == 0
    stored_states.refresh_all()
    assert not StoredState.objects.filter(state="built").exists()


def test_a_slow_job_does_not_overwrite_a_later_one(shop, monkeypatch):
    work_out = stored_states.worked_out

    def overtaken(pks):
        found = work_out(pks)
        monkeypatch.undo()
        shop.finish()
        stored_states.refresh(shop.team.project.pk)
        return found

    monkeypatch.setattr(stored_states, "worked_out", overtaken)
    assert not stored_states.refresh(shop.team.project.pk)
    assert states()[0] == "unproven"
