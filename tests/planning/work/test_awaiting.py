"""A submitted task that waits for CI."""

import pytest

from planning.models import Link, Task
from planning.services.projects import projects
from planning.services.tasks import links, tasks
from tests.planning.tracing.reporting import Shop, sha
from tests.planning.work.steps import status_of

PASSING, FAILING = {"MC-001/ac-1": "pass"}, {"MC-001/ac-1": "fail"}


@pytest.fixture
def shop(team, clock):
    return Shop(team, clock)


def submission(shop, commit):
    shop.later()
    shop.worker.call("claim_task")
    shop.later()
    return {"taskId": "MC-001", "summary": "Done", "branch": "mc-1-links", "commit": sha(commit)}


def submit(shop, commit="a"):
    return shop.worker.call("submit_task", **submission(shop, commit))


def test_it_moves_on_when_its_verified_pass_arrives(shop):
    assert "in blocked.\nIt waits for a verified pass of ac-1" in submit(shop)
    assert "waits for a verified pass" in shop.person.get("/tasks/MC-001/").text

    shop.report(PASSING, by=shop.worker)
    assert status_of("MC-001") == "blocked"
    shop.report(PASSING)
    assert status_of("MC-001") == "user-testing"


def test_it_goes_straight_on_if_its_commit_is_proven_but_not_if_only_an_earlier_one_is(shop):
    shop.report(PASSING)
    assert "in user-testing" in submit(shop)

    tasks.set_status(shop.team.as_owner, task_id="MC-001", status="todo")
    assert "in blocked" in submit(shop, "b")
    shop.report(PASSING, commit="b")
    assert status_of("MC-001") == "user-testing"


def test_a_late_pass_of_an_earlier_commit_does_not_move_it(shop):
    shop.report({"other": "pass"}, commit="a")
    written_at = shop.later()
    submit(shop, "c")

    shop.report(PASSING, commit="b", committedAt=written_at.isoformat())
    assert status_of("MC-001") == "blocked"


def test_the_same_failure_on_each_new_commit_sends_it_back_and_then_to_a_person(shop):
    for commit, status in [("a", "todo"), ("b", "todo"), ("c", "backlog")]:
        assert "in blocked" in submit(shop, commit)
        shop.report(FAILING, commit=commit)
        assert Task.objects.values_list("status", "assignee").get() == (status, None)

    assert "expected 10, got 60" in shop.worker.call("get_task_directive", taskId="MC-001")


def test_a_commit_that_is_known_to_fail_is_refused(shop):
    call = submission(shop, "a")
    shop.report(FAILING)
    assert "is failing" in shop.worker.refused("submit_task", **call)
    assert "in blocked" in shop.worker.call("submit_task", **call | {"commit": sha("b")})


def test_a_task_that_a_person_has_moved_no_longer_follows_its_checks(shop):
    submit(shop)
    for status in ("backlog", "blocked"):
        tasks.set_status(shop.team.as_owner, task_id="MC-001", status=status)

    shop.report(PASSING)
    assert status_of("MC-001") == "blocked"


def test_drifted_work_cannot_be_submitted(shop):
    call = submission(shop, "a")
    shop.change_spec()
    assert "has drifted" in shop.worker.refused("submit_task", **call)

    shop.acknowledge()
    assert "submitted" in shop.worker.call("submit_task", **call)


def test_where_evidence_is_optional_only_a_check_holds_it(team, clock):
    shop = Shop(team, clock, policy="optional")
    shop.report({"other": "fail"})

    assert 'waits for the check "tests"' in submit(shop, "b")
    shop.report({"other": "pass"}, commit="b")
    assert status_of("MC-001") == "user-testing"


@pytest.mark.parametrize("late", [PASSING, FAILING])
def test_a_first_report_on_an_earlier_commit_does_not_move_it(shop, late):
    written_at = shop.later()
    submit(shop, "b")

    shop.report(late, commit="a", committedAt=written_at.isoformat())
    assert status_of("MC-001") == "blocked"
    shop.report(PASSING, commit="b")
    assert status_of("MC-001") == "user-testing"


def test_its_last_subtask_does_not_take_it_past_a_check(team, clock):
    shop = Shop(team, clock, policy="optional")
    shop.report(PASSING | {"other": "fail"})
    shop.later()
    shop.worker.call("claim_task")
    subtask = shop.worker.new_task(parentId="MC-001")
    assert "in blocked" in shop.worker.call("submit_task", taskId="MC-001", summary="Done")

    shop.finish(subtask)
    assert status_of("MC-001") == "blocked"
    shop.report(PASSING | {"other": "pass"}, commit="b")
    assert status_of("MC-001") == "user-testing"


def test_if_its_spec_changes_while_it_waits_it_goes_back_to_a_worker(shop):
    submit(shop)
    shop.change_spec()
    shop.report(PASSING)
    assert Task.objects.values_list("status", "assignee", "failures_in_a_row").get() == (
        "todo",
        None,
        0,
    )

    shop.acknowledge()
    assert "in blocked" in submit(shop, "b")
    shop.report(PASSING, commit="b")
    assert status_of("MC-001") == "user-testing"


def test_submitting_an_earlier_commit_does_not_revive_its_pass(shop):
    shop.report(PASSING)
    submit(shop, "b")

    shop.worker.call("claim_task", taskId="MC-001")
    assert f"to {sha('b')[:7]}" in shop.worker.refused("submit_task", **submission(shop, "a"))
    assert "in blocked" in submit(shop, "b")
    shop.report(FAILING, commit="b")
    assert status_of("MC-001") == "todo"


@pytest.mark.parametrize("way", ["finished", "unlinked", "moved out"])
def test_a_subtask_moves_on_when_its_parent_s_blocker_no_longer_holds_it(shop, way):
    owner, parent, blocker = shop.team.as_owner, shop.worker.new_task(), shop.worker.new_task()
    shop.worker.call("update_task", taskId="MC-001", parentId=parent)
    submit(shop)
    shop.worker.call("link_tasks", taskId=blocker, linkedTaskId=parent, linkType="blocks")
    shop.report(PASSING)
    assert status_of("MC-001") == "blocked"

    if way == "finished":
        shop.finish(blocker)
    elif way == "unlinked":
        links.unlink_tasks(owner, task_id=parent, link_id=Link.objects.get().public_id)
    else:
        tasks.update_task(owner, task_id="MC-001", parent_id=None)
    assert status_of("MC-001") == "user-testing"


def test_it_moves_on_when_its_project_no_longer_asks_for_proof(shop):
    assert "in blocked" in submit(shop)
    slug = shop.team.project.slug
    projects.update_project(shop.team.as_owner, project_slug=slug, evidence_policy="optional")
    assert status_of("MC-001") == "user-testing"
