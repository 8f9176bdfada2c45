"""Proof under the ways in which teams branch, merge, shard and rerun."""

from datetime import timedelta

import pytest

from accounts.scopes import Scope
from planning.models import Breakage, Task
from planning.services.tasks import tasks
from tests.planning.tracing.reporting import Shop

ONE, TWO = "MC-001/ac-1 expires", "MC-001/ac-1 is used once"
FAILING = "has a failing reference"


@pytest.fixture
def shop(team, clock):
    return Shop(team, clock)


@pytest.fixture
def built(shop):
    shop.report({ONE: "pass"})
    shop.finish()
    on_main(shop, {ONE: "pass"}, "m0")
    return shop


def on_main(shop, tests, commit, **run):
    return shop.report(tests, branch="main", commit=commit, **run)


def deliver(shop, key="MC-001"):
    shop.worker.call("update_task_status", taskId=key, status="user-testing")


def bugs():
    return list(Task.objects.filter(type="bug").values_list("status", "is_failing"))


def test_a_green_trunk_clears_the_red_run_that_named_the_task(shop):
    on_main(shop, {"other": "pass"}, "m0")
    on_main(shop, {ONE: "pass", "other": "fail"}, "m1", taskId="MC-001")
    on_main(shop, {ONE: "pass", "other": "pass"}, "m0")
    on_main(shop, {ONE: "pass", "other": "pass"}, "m2", by=shop.worker)
    assert shop.task()["isFailing"]

    on_main(shop, {ONE: "pass", "other": "pass"}, "m2")
    deliver(shop)


def test_a_green_default_branch_clears_a_branch_s_check_once_the_work_is_accepted(shop):
    shop.report({ONE: "pass", "other": "fail"})
    on_main(shop, {"other": "pass"}, "m0")
    assert shop.task()["isFailing"]

    shop.finish()
    on_main(shop, {ONE: "pass", "other": "pass"}, "squashed")
    assert shop.states()[0] == "built"


def test_naming_the_task_on_the_default_branch_says_that_it_is_merged(shop):
    shop.report({ONE: "fail"})
    on_main(shop, {"other": "pass"}, "squashed", taskId="MC-001", check="lint")
    on_main(shop, {ONE: "pass"}, "m1")
    deliver(shop)


@pytest.mark.parametrize(("name", "proven"), [(ONE, 1), ("MC-R1", 0)])
def test_a_job_of_the_default_branch_alone_proves_squashed_work_by_its_name(shop, name, proven):
    shop.report({"style": "pass"}, check="lint")
    assert on_main(shop, {name: "pass"}, "squashed", check="e2e")["proven"] == proven
    on_main(shop, {name: "fail"}, "m1", check="e2e")
    assert shop.task()["isFailing"] == proven


def test_a_bug_from_a_job_of_the_default_branch_is_delivered_after_a_squash(built):
    on_main(built, {ONE: "fail"}, "m1", check="nightly")
    built.worker.call("claim_task")
    built.report({ONE: "pass"}, branch="mc-2-mend", commit="fix")
    on_main(built, {ONE: "pass"}, "squashed", check="nightly")
    deliver(built, "MC-002")


@pytest.mark.parametrize("first", [{"other shard": "pass"}, {ONE: "skip"}])
def test_a_failure_breaks_after_a_report_that_did_not_run_the_test(built, first):
    on_main(built, first, "m1")
    assert on_main(built, {ONE: "fail"}, "m1")["bugs"] == ["MC-002"]


def test_a_failure_breaks_also_if_the_run_names_the_finished_task(built):
    assert on_main(built, {ONE: "fail"}, "m1", taskId="MC-001")["bugs"] == ["MC-002"]


@pytest.mark.parametrize("outcome", ["pass", "fail"])
def test_only_the_default_branch_ends_a_breakage(built, outcome):
    on_main(built, {ONE: "fail"}, "m1")
    built.report({ONE: outcome}, branch="mc-1-again", commit="fix")
    assert built.states()[0] == "broken"

    on_main(built, {ONE: "pass"}, "m2")
    assert built.states()[0] == "built"


def test_a_run_that_was_under_way_when_the_bug_was_opened_finishes_it(built):
    first, second = built.later(), built.later()
    on_main(built, {ONE: "fail"}, "m1", at=first)
    on_main(built, {ONE: "pass"}, "m2", at=second)
    assert bugs() == [("done", False)]


def test_a_mended_test_with_a_new_name_finishes_the_bug(built):
    on_main(built, {ONE: "fail"}, "m1")
    for commit in ("m2", "m3"):
        on_main(built, {TWO: "pass"}, commit)
        assert (bugs(), built.shortfall("MC-002")) == ([("done", False)], None)


def test_a_finished_bug_leaves_the_guarding_to_its_requirement(built):
    on_main(built, {ONE: "fail"}, "m1")
    on_main(built, {ONE: "pass"}, "m2")
    assert on_main(built, {TWO: "pass"}, "m3")["unprovenCriteria"] == []


def test_the_merged_branch_s_pass_does_not_stand_in_for_a_vanished_test(shop):
    shop.report({ONE: "pass"}, check="pull request")
    shop.finish()
    on_main(shop, {ONE: "pass"}, "m0")
    on_main(shop, {"other": "pass"}, "m1")
    assert shop.states()[0] == "unproven"

    on_main(shop, {ONE: "pass"}, "m1", check="moved here")
    on_main(shop, {"other": "pass"}, "m2")
    assert shop.states()[0] == "built"


@pytest.mark.parametrize("outcome", ["fail", "skip"])
def test_a_second_key_answers_only_for_the_tests_that_it_ran(shop, outcome):
    second = shop.team.add_agent("Second CI", scopes=[Scope.ATTEST])
    shop.report({ONE: outcome})
    shop.report({TWO: "pass"}, by=second)
    assert shop.shortfall()
    assert shop.task()["isFailing"] == (outcome == "fail")

    shop.report({ONE: "pass", TWO: "pass"}, by=second, commit="b")
    deliver(shop)


@pytest.mark.parametrize("tests", [{"other shard": "pass"}, {ONE: "skip"}])
def test_a_shard_that_did_not_run_the_test_does_not_renew_its_proof(built, tests):
    built.later()
    tasks.update_task(built.team.as_owner, task_id="MC-001", requirement_ids=["MC-R1", "MC-R2"])
    on_main(built, tests, "m0")
    assert built.states() == ["built", "unproven"]


@pytest.mark.parametrize(("old", "new"), [("pass", "fail"), ("fail", "pass"), ("pass", "pass")])
def test_a_rerun_of_the_commit_before_does_not_make_the_latest_one_s_run_late(shop, old, new):
    shop.report({ONE: old})
    started_at = shop.later()
    shop.report({ONE: old})
    shop.report({ONE: new}, commit="b", at=started_at)
    assert shop.shortfall() == (FAILING if new == "fail" else None)
    assert [each["status"] for each in shop.task()["checks"]] == [new]


def test_a_late_pass_does_not_take_a_test_off_the_task_s_failing_check(shop):
    started_at = shop.later()
    shop.report({"first": "fail"})
    shop.report({"first": "pass", "second": "fail"}, at=started_at)
    shop.report({"second": "pass"})
    assert shop.task()["isFailing"]


def test_a_report_with_neither_time_nor_branch_stays_outdated(shop):
    run = {"branch": "", "at": False}
    assert shop.report({ONE: "pass"}, **run)["proven"]
    shop.change_spec()
    shop.acknowledge()

    assert not shop.report({ONE: "pass"}, **run)["proven"]
    assert shop.report({ONE: "pass"}, commit="b", **run)["proven"]


def test_the_answer_says_why_a_green_run_proved_nothing(shop):
    local_time = (shop.later() - timedelta(hours=8)).replace(tzinfo=None)
    assert "1 criterion changed after" in shop.report({ONE: "pass"}, at=local_time)["notes"][0]
    assert 'default branch, "main"' in shop.report({ONE: "pass"}, branch="master")["notes"][0]


def parent_of(shop, subtask):
    parent = shop.worker.new_task(requirementIds=["MC-R2"])
    tasks.update_task(shop.team.as_owner, task_id=parent, criteria=[])
    shop.worker.call("update_task", taskId=subtask, parentId=parent)
    return parent


@pytest.fixture
def parent(shop):
    """A task that has built MC-R2 through its subtask MC-001."""
    parent = parent_of(shop, "MC-001")
    shop.report({ONE: "pass"})
    shop.finish()
    shop.finish(parent)
    assert shop.states() == ["built", "built"]
    return parent


@pytest.mark.parametrize("is_away", [False, True])
def test_a_parent_s_acknowledgement_needs_its_subtasks_to_pass_again(shop, parent, is_away):
    shop.change_spec("the tax", "the total")
    if is_away:
        tasks.update_task(shop.team.as_owner, task_id="MC-001", parent_id=None)
    shop.acknowledge(parent)
    tasks.update_task(shop.team.as_owner, task_id="MC-001", parent_id=parent)
    shop.finish(parent)
    assert shop.states() == ["built", "unproven"]

    on_main(shop, {ONE: "pass"}, "m0")
    assert shop.states() == ["built", "built"]


def test_a_new_parent_builds_nothing_by_adopting_proven_work(built):
    built.later()
    built.finish(parent_of(built, "MC-001"))
    assert built.states() == ["built", "unproven"]


def test_what_a_subtask_breaks_gets_a_bug_and_its_worker_cannot_take_it_away(shop, parent):
    on_main(shop, {ONE: "pass"}, "m0")
    on_main(shop, {ONE: "fail"}, "m1")
    assert sorted(Breakage.objects.values_list("requirement__key", flat=True)) == ["MC-R1", "MC-R2"]

    assert "only a person" in shop.worker.refused("update_task", taskId="MC-001", parentId="null")
    Task.objects.filter(key=parent).update(has_started=False)
    for key in ("MC-001", parent):
        assert "only a person" in shop.worker.refused("delete_task", taskId=key)


def test_a_requirement_that_was_pinned_after_the_proof_does_not_break_with_it(built):
    built.later()
    built.worker.call("update_task", taskId="MC-001", requirementIds=["MC-R1", "MC-R2"])
    on_main(built, {ONE: "fail"}, "m1")

    assert list(Breakage.objects.values_list("requirement__key", flat=True)) == ["MC-R1"]


@pytest.mark.parametrize("key", ["MC-001", "MC-002"], ids=["task", "parent"])
def test_an_acknowledgement_mends_no_breakage(shop, parent, key):
    on_main(shop, {ONE: "pass"}, "m0")
    on_main(shop, {ONE: "fail"}, "m1")
    shop.change_spec(*(("the tax", "the total") if key == parent else ()))
    shop.acknowledge(key)
    on_main(shop, {ONE: "fail"}, "m2")

    assert list(Breakage.objects.values_list("is_mended", flat=True)) == [False, False]


def test_a_later_branch_of_accepted_work_does_not_hide_a_regression(built):
    built.report({"style": "pass"}, branch="mc-1-again", commit="b", check="lint")
    assert on_main(built, {ONE: "fail"}, "m1")["broken"] == ["MC-R1"]


@pytest.mark.parametrize(
    ("old", "new", "state"), [("pass", "fail", "broken"), ("fail", "pass", "built")]
)
def test_a_rerun_of_an_older_commit_does_not_outrank_the_newest_on_main(built, old, new, state):
    first, second, started = (built.later() for _ in range(3))
    on_main(built, {ONE: old}, "m1", committedAt=first.isoformat())
    on_main(built, {ONE: new}, "m2", at=started, committedAt=second.isoformat())
    assert built.states()[0] == state
