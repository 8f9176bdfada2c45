import pytest

from planning.models import ChangeSet
from tests.cast import signed_in


@pytest.fixture
def person(team):
    return signed_in(team.teammate)


def shown(agent, key, *names):
    task = agent.rest.accepted("get_task", taskId=key)
    return [task[name] for name in names]


def test_only_the_chosen_fields_change_and_in_one_write(team, agent, person):
    initiative = agent.new_initiative()
    keys = [agent.new_task(labels=["Old", own], type="bug") for own in ("a", "b")]
    edits = {"priority": "high", "assignee_id": agent.id, "initiative_id": initiative}
    labels = {"added_labels": "new, A", "removed_labels": "old"}
    writes = ChangeSet.objects.count()

    person.post("/tasks/move", {"action": "edit", "task": keys, "status": "done"} | edits | labels)

    assert ChangeSet.objects.count() == writes + 1
    for key, expected in zip(keys, (["a", "new"], ["b", "new", "A"]), strict=True):
        names = "labels", "priority", "initiativeId", "type", "status"
        assert shown(agent, key, *names) == [expected, "high", initiative, "bug", "backlog"]

    person.post("/tasks/move", {"action": "edit", "task": keys[:1], "assignee_id": "none"})
    assert [bool(*shown(agent, key, "assignee")) for key in keys] == [False, True]


def test_one_task_that_cannot_be_changed_stops_all(team, agent, person):
    team.add_project("other", "OT")
    keys = [agent.new_task(), agent.new_task(projectSlug="other")]
    edit = {"action": "edit", "task": keys}

    refused = person.post("/tasks/move", edit | {"initiative_id": agent.new_initiative()})
    assert "Nothing was changed. OT-001" in refused.text
    assert shown(agent, keys[0], "initiativeId") == [None]
    assert "Choose what to change" in person.post("/tasks/move", edit).text


def test_a_refusal_keeps_its_advice(team, agent, person):
    team.add_project("other", "OT")
    outsider = team.add_agent(only_in=[team.project.slug])
    edit = {"action": "edit", "task": [agent.new_task(projectSlug="other")]}

    refused = person.post("/tasks/move", edit | {"assignee_id": outsider.id})
    assert "can add them in the project" in refused.text


def test_deleted_tasks_can_be_restored(agent, person):
    keys = [agent.new_task() for _ in range(3)]
    person.post("/tasks/move", {"action": "delete", "task": keys[:2]})
    agent.call("restore", taskId=keys[0])

    listed = agent.rest.accepted("list_tasks")["results"]
    assert [task["key"] for task in listed] == [keys[0], keys[2]]
