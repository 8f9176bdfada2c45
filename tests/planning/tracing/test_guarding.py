"""Tests go on guarding a requirement on the default branch."""

import pytest

from planning.models import Project, Task
from planning.services.tasks import tasks
from tests.planning.tracing.reporting import Shop, sha

TEST = "MC-001/ac-1 expires"


@pytest.fixture
def shop(team, clock):
    shop = Shop(team, clock)
    shop.report({TEST: "pass"})
    shop.finish()
    on_main(shop, "pass", "m0")
    assert shop.states() == ["built", "no-task"]
    return shop


def on_main(shop, outcome, commit, name=TEST, **run):
    return shop.report({name: outcome}, branch="main", commit=commit, **run)


def bugs():
    return list(Task.objects.filter(type="bug").order_by("pk").values_list("key", "status"))


def test_a_failure_breaks_the_requirement_and_the_next_pass_restores_it(shop):
    receipt = on_main(shop, "fail", "m1")
    assert (receipt["broken"], receipt["bugs"]) == (["MC-R1"], ["MC-002"])

    on_main(shop, "fail", "m2")
    broken = shop.requirements()[0]
    assert (broken["state"], broken["firstBadCommit"]) == ("broken", sha("m1"))
    assert f"broken since commit {sha('m1')[:7]}" in shop.worker.call("list_requirements")
    assert bugs() == [("MC-002", "todo")]

    on_main(shop, "pass", "m3")
    assert (shop.states()[0], bugs()) == ("built", [("MC-002", "done")])

    on_main(shop, "fail", "m4")
    assert bugs() == [("MC-002", "done"), ("MC-003", "todo")]


def test_an_agent_claims_the_bug_with_the_failure_and_mends_it(shop):
    on_main(shop, "fail", "m1")
    directive = shop.worker.call("claim_task")
    for fact in ("MC-002", "expected 10, got 60", sha("m1")[:7], "A link lasts 10 minutes"):
        assert fact in directive

    shop.report({TEST: "pass"}, branch="mc-2-mend", commit="fix")
    on_main(shop, "fail", "m2")
    shop.worker.call("update_task_status", taskId="MC-002", status="user-testing")
    assert shop.states()[0] == "broken"

    on_main(shop, "pass", "m3")
    assert (shop.states()[0], bugs()) == ("built", [("MC-002", "user-testing")])


def test_a_flapping_test_opens_no_second_bug_while_the_first_is_worked_on(shop):
    on_main(shop, "fail", "m1")
    shop.worker.call("claim_task")
    on_main(shop, "pass", "m2")
    assert on_main(shop, "fail", "m3")["bugs"] == ["MC-002"]
    assert bugs() == [("MC-002", "in-progress")]


def test_a_requirements_own_test_guards_it_whatever_the_criteria_say(shop):
    criteria = [{"id": "ac-1", "title": "In other words"}]
    key = shop.worker.new_task(requirementIds=["MC-R2"], acceptanceCriteriaSections=criteria)
    tests = {TEST: "pass", f"{key}/ac-1": "pass", "test_MC_R2": "fail"}
    assert shop.report(tests, branch="main", commit="m1")["broken"] == []

    shop.finish(key)
    assert shop.states() == ["built", "broken"]
    assert shop.report(tests, branch="main", commit="m2")["bugs"] == ["MC-003"]

    shop.override(page="/requirements/MC-R2/")
    assert shop.states() == ["built", "built"]


def test_requirements_that_one_test_breaks_share_a_bug(shop):
    tasks.update_task(shop.team.as_owner, task_id="MC-001", requirement_ids=["MC-R1", "MC-R2"])
    on_main(shop, "pass", "m1")
    receipt = on_main(shop, "fail", "m2")
    assert (receipt["broken"], receipt["bugs"]) == (["MC-R1", "MC-R2"], ["MC-002"])


def test_a_late_run_or_a_rerun_of_an_old_commit_neither_breaks_nor_restores(shop):
    before = shop.later()
    on_main(shop, "pass", "m2")
    on_main(shop, "fail", "m1", at=before)
    assert shop.states()[0] == "built"

    on_main(shop, "fail", "m3")
    on_main(shop, "pass", "m2")
    assert shop.states()[0] == "broken"


def test_work_that_was_never_proven_is_not_broken(shop):
    key = shop.worker.new_task(requirementIds=["MC-R2"])
    shop.finish(key)
    shop.report({TEST: "pass", f"{key}/ac-1": "fail"}, branch="main", commit="m1")
    assert (shop.states(), bugs()) == (["built", "unproven"], [])


def test_a_test_that_leaves_the_default_branch_leaves_it_unproven(shop):
    on_main(shop, "pass", "m1", name="other")
    assert (shop.states()[0], shop.tests()) == ("unproven", {TEST: "missing"})


def test_a_worker_neither_breaks_nor_restores_in_a_verified_project(shop):
    assert on_main(shop, "fail", "m1", by=shop.worker)["broken"] == []
    on_main(shop, "fail", "m2")
    on_main(shop, "pass", "m3", by=shop.worker)
    assert shop.states()[0] == "broken"


def test_a_project_chooses_its_default_branch_and_whether_bugs_are_opened(shop):
    Project.objects.update(default_branch="trunk", bug_policy="none")
    assert on_main(shop, "fail", "m1")["broken"] == []

    assert shop.report({TEST: "fail"}, branch="trunk", commit="t1")["broken"] == ["MC-R1"]
    assert bugs() == []


def test_a_bug_for_more_tests_than_a_criterion_can_name_passes_on_its_branch(shop):
    names = [TEST, *(f"MC-001/ac-1 case {number}" for number in range(60))]
    shop.report(dict.fromkeys(names, "fail"), branch="main", commit="m1")
    shop.report(dict.fromkeys(names, "pass"), branch="mc-2-mend", commit="b")
    assert shop.shortfall("MC-002") is None
