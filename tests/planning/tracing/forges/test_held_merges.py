"""A merge that waits for a check, for proof or for other work."""

from datetime import timedelta

import pytest

from planning.models import Link
from planning.services.tasks import links, tasks
from planning.services.work import resuming
from tests.planning.tracing.forges.delivering import (
    PASSING,
    history,
    set_project,
    state_of,
    status,
)
from tests.planning.transfer.importing import load
from tests.support.syncing import Repo


def test_a_failing_check_holds_the_worker_and_the_merge(shop, github):
    github.pull("opened")
    github.check("failure")
    refusal = shop.worker.refused("update_task_status", taskId="MC-001", status="user-testing")
    assert 'its check "build" is failing' in refusal

    github.pull("merged")
    for conclusion in (None, "skipped", "cancelled"):
        github.check(conclusion)
    github.check("success", name="lint")

    hold = 'The merge of #1 has not moved this task on: its check "build" is failing.'
    assert (status(shop), shop.task()["mergeHold"]) == ("in-progress", hold)
    assert hold in shop.worker.call("get_task", taskId="MC-001")
    assert "has not moved this task on" in shop.person.get("/tasks/MC-001/").text
    assert history(shop).count("did not move it on for the merge of #1: its check") == 1


@pytest.mark.parametrize("way", ["rerun", "merge commit", "override"])
def test_a_held_merge_goes_on_once_the_failure_ends(shop, github, way):
    set_project(merge_policy="accepts")
    failure = github.check_event("failure")
    github.send(*failure)
    github.pull("merged")
    assert status(shop) == "in-progress"

    if way == "override":
        shop.override()
    else:
        github.check("success", commit="a" if way == "rerun" else "merge 1")
    github.send(*failure)
    github.pull("edited", base="trunk")

    task = shop.task()
    assert (task["status"], task["isFailing"], task["mergeHold"]) == ("done", False, "")
    assert task["pullRequests"][0]["acceptedBy"] == "maintainer"


def test_the_default_branch_mends_a_report_that_was_failing_at_the_merge(shop, github):
    shop.report({"test_links": "fail"})
    before_the_merge = shop.later().isoformat()
    github.pull("merged")

    shop.report({"test_links": "pass"}, "earlier", "main", committedAt=before_the_merge)
    shop.report({"test_links": "pass"}, "later", "main", by=shop.worker)
    assert status(shop) == "in-progress"

    shop.report({"test_links": "pass"}, "later", "main")
    assert (status(shop), shop.task()["isFailing"]) == ("user-testing", False)


def test_an_overridden_report_does_not_come_back_by_being_sent_again(shop):
    ran_at = shop.later() - timedelta(minutes=1)
    shop.report({"test_links": "fail"}, at=ran_at)
    shop.override()
    shop.report({"test_links": "fail"}, at=ran_at)
    assert not shop.task()["isFailing"]

    shop.report({"test_links": "fail"})
    assert shop.task()["isFailing"]


def test_an_overridden_failure_does_not_come_back_with_other_news(shop, github):
    github.pull("opened", draft=True)
    github.check("failure")
    shop.override()
    github.pull("ready_for_review", draft=False)
    assert state_of(shop.task())[2:4] == (False, {1: "open"})

    github.check("failure")
    assert shop.task()["isFailing"]


@pytest.mark.parametrize(("branch", "commit"), [("mc-1-links", "a"), ("main", "squashed")])
def test_a_merge_waits_for_proof_which_no_check_gives(shop, github, branch, commit):
    set_project(evidence_policy="verified", merge_policy="accepts")
    github.check("success")
    github.pull("merged")
    shop.report(PASSING, commit, branch, by=shop.worker)
    assert "only a claimed pass" in shop.task()["mergeHold"]

    shop.report(PASSING, commit, branch)
    assert (status(shop), shop.states()[0]) == ("done", "built")


def test_a_merge_goes_on_with_posted_evidence_and_with_its_blocker(shop, github):
    set_project(evidence_policy="required")
    shop.worker.new_task("Next", requirementIds=["MC-R2"], status="todo")
    shop.worker.call("link_tasks", taskId="MC-001", linkedTaskId="MC-002", linkType="blocks")
    github.pull("merged", 2, branch="mc-2", commit="b")
    shop.post(shop.worker, "pass", "run/2", task="MC-002")
    assert "it is blocked by MC-001" in shop.task("MC-002")["mergeHold"]

    github.pull("merged")
    shop.post(shop.worker, "pass", "run/1")
    assert [status(shop), status(shop, "MC-002")] == ["user-testing"] * 2


@pytest.mark.parametrize("way", ["deleted", "unlinked", "synced", "imported"])
def test_a_held_merge_goes_on_however_its_blocker_goes(team, shop, github, way):
    repo, path = Repo(shop.worker.rest), "specs/001-links/tasks.md"
    if way == "imported":
        load(team, "ID,Title,Status\n1,First,todo")
    else:
        repo.write("specs/001-links/spec.md", "# Links\n\n## Rules\n- **FR-001**: It MUST expire")
        repo.write(path, "# Tasks\n\n## Phase 1: Setup\n- [ ] T001 First")
        repo.sync()
    shop.worker.call("link_tasks", taskId="MC-002", linkedTaskId="MC-001", linkType="blocks")
    shop.worker.rest.accepted("add_criterion", taskId="MC-002", title="It expires")
    shop.post(shop.worker, "pass", "run/2", task="MC-002")

    set_project(evidence_policy="required")
    github.pull("merged")
    shop.post(shop.worker, "pass", "run/1")
    assert "it is blocked by MC-002" in shop.task()["mergeHold"]

    if way == "deleted":
        shop.worker.call("delete_task", taskId="MC-002")
    elif way == "unlinked":
        links.unlink_tasks(team.as_owner, task_id="MC-001", link_id=Link.objects.get().public_id)
    elif way == "imported":
        load(team, "ID,Title,Status\n1,First,done", update=True)
    else:
        repo.replace(path, "[ ]", "[x]")
        repo.sync()
    assert status(shop) == "user-testing"


@pytest.mark.parametrize("way", ["removed", "left out"])
def test_a_held_merge_goes_on_without_its_unproven_criterion(team, shop, github, way):
    shop.worker.rest.accepted("add_criterion", taskId="MC-001", title="One more")
    set_project(evidence_policy="required")
    github.pull("merged")
    shop.post(shop.worker, "pass", "run/1")
    assert "ac-2" in shop.task()["mergeHold"]

    if way == "removed":
        resuming.remove_criterion(team.as_owner, task_id="MC-001", criterion_id="ac-2")
    else:
        task, _ = tasks.update_task(team.as_owner, task_id="MC-001", criteria=[{"id": "ac-1"}])
        assert (task.status, task.version) == ("user-testing", shop.task()["version"])
    assert status(shop) == "user-testing"


def test_a_held_merge_goes_on_when_its_subtask_is_taken_away(team, shop, github):
    set_project(evidence_policy="required")
    subtask = shop.worker.new_task(parentId="MC-001")
    github.pull("merged")
    shop.post(shop.worker, "pass", "run/1")
    assert "1 subtask" in shop.task()["mergeHold"]

    tasks.update_task(team.as_owner, task_id=subtask, parent_id=None)
    assert status(shop) == "user-testing"


def test_a_held_merge_lapses_when_the_task_is_sent_back(team, shop, github):
    github.check("failure")
    github.pull("merged")
    for moved_to in ("user-testing", "todo"):
        shop.later()
        tasks.set_status(team.as_owner, task_id="MC-001", status=moved_to)

    assert shop.task()["mergeHold"] == ""
    github.check("success")
    assert status(shop) == "todo"
