"""What a change stores, so that it can be shown and undone."""

import json

from planning.models import (
    Change,
    ChangeSet,
    Media,
)
from planning.services.tasks import media
from tests.cast import PNG
from tests.support.planning_data import undo_write


def test_a_new_result_stores_itself_and_not_the_list(agent):
    task = agent.new_task(acceptanceCriteriaSections=[{"id": "ac-1"}, {"id": "ac-2"}])
    for run in range(10, 40):
        result = {"type": "ci-check", "ref": str(run)}
        agent.call("update_criterion", taskId=task, criterionId="ac-1", testRefs=[result])

    _, *updates = Change.objects.order_by("pk")
    assert [[part["after"]["ref"] for part in change.parts] for change in updates] == [
        [str(run)] for run in range(10, 40)
    ]
    assert max(len(json.dumps([each.values, each.parts, each.details])) for each in updates) < 300


def test_a_creation_holds_its_defaults_too(agent):
    agent.new_task("T")
    values = Change.objects.get(subject_label="MC-001").values
    assert (values["status"], values["priority"]) == ([None, "backlog"], [None, "medium"])


def test_a_removed_file_is_hidden_and_kept(team):
    task = team.agent.new_task()
    file = team.attach(task)
    address = media.download_url(file)
    media.remove_media(team.as_owner, task_id=task, media_id=file.public_id)

    assert team.agent.call("get_task_media", taskId=task) == "[]"
    assert "Media" not in team.agent.call("get_task", taskId=task)
    assert team.agent.client.get(address).status_code == 404

    undo_write(team.as_owner, ChangeSet.objects.latest("pk"))
    assert media.content_of(Media.objects.get()) == PNG
