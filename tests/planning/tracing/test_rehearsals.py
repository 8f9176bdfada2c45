"""A report is worked out before the write lock, and still answers to what is stored under it."""

import itertools

import pytest

from accounts.errors import Busy
from planning.models import Change, Evidence, RequirementCheck, Task
from planning.services.history.preparing import MOST_RETRIES
from planning.services.history.undo import choosing, undoing
from planning.services.tracing.reports import breakages, proving, receiving
from tests.planning.tracing.reporting import Shop
from tests.support.calls import count_calls

TEST = "MC-001/ac-1 expires"


@pytest.fixture
def shop(team, clock):
    return Shop(team, clock)


@pytest.fixture
def meanwhile(monkeypatch):
    """Give it the writes that are to follow the next rehearsals, one for each."""
    rehearse, waiting = receiving.Rehearsal, []

    def rehearse_and_write(*arguments):
        rehearsal = rehearse(*arguments)
        if waiting:
            write, *later = waiting
            waiting.clear()
            write()
            waiting.extend(later)
        return rehearsal

    monkeypatch.setattr(receiving, "Rehearsal", rehearse_and_write)
    return lambda *writes: waiting.extend(writes)


def on_main(shop, tests, commit):
    return shop.report(tests, branch="main", commit=commit)


def test_a_criterion_that_is_reworded_meanwhile_is_not_proven(shop, meanwhile):
    shop.worker.new_task(requirementIds=["MC-R2"])

    def reword():
        shop.later()
        criteria = [{"id": "ac-1", "title": "Something else"}]
        shop.worker.call("update_task", taskId="MC-001", acceptanceCriteriaSections=criteria)

    meanwhile(reword)
    receipt = on_main(shop, {TEST: "pass", "MC-002/ac-1 shows": "pass"}, "m1")

    assert receipt["proven"] == 1
    assert [each.criterion.task.key for each in Evidence.objects.all()] == ["MC-002"]


def test_a_task_that_is_deleted_meanwhile_gets_no_result(shop, meanwhile):
    meanwhile(lambda: shop.worker.call("delete_task", taskId="MC-001"))
    assert on_main(shop, {TEST: "pass"}, "m1")["proven"] == 0
    assert not Evidence.objects.exists()


def test_another_shard_that_arrives_meanwhile_is_added_up(shop, meanwhile):
    meanwhile(lambda: on_main(shop, {"MC-001/ac-1 renews": "fail"}, "m1"))
    on_main(shop, {TEST: "pass"}, "m1")
    assert shop.tests() == {TEST: "passed", "MC-001/ac-1 renews": "failed"}


def test_a_pass_that_is_only_repeated_meanwhile_outdates_an_older_failure(shop, meanwhile):
    on_main(shop, {TEST: "pass"}, "m1")
    on_main(shop, {TEST: "pass"}, "m2")

    meanwhile(lambda: on_main(shop, {TEST: "pass"}, "m2"))
    on_main(shop, {TEST: "fail"}, "m2")
    assert shop.shortfall() in ("", None)


def test_a_report_gets_through_though_every_rehearsal_is_overtaken(shop, meanwhile):
    meanwhile(*[shop.worker.new_initiative] * (MOST_RETRIES + 1))
    assert on_main(shop, {TEST: "pass"}, "m1")["proven"] == 1


def test_many_bugs_are_opened_and_closed_in_several_writes(shop, monkeypatch):
    monkeypatch.setattr(breakages, "IN_ONE_WRITE", 1)
    shop.worker.new_task(requirementIds=["MC-R2"])
    tests = [TEST, "MC-002/ac-1 shows"]
    on_main(shop, dict.fromkeys(tests, "pass"), "m1")
    shop.finish("MC-001")
    shop.finish("MC-002")

    receipt = on_main(shop, dict.fromkeys(tests, "fail"), "m2")
    assert (receipt["broken"], receipt["bugs"]) == (["MC-R1", "MC-R2"], ["MC-003", "MC-004"])
    assert Change.objects.filter(kind="broken").values("change_set").distinct().count() == 2
    assert on_main(shop, dict.fromkeys(tests, "fail"), "m3")["bugs"] == receipt["bugs"]

    assert on_main(shop, dict.fromkeys(tests, "pass"), "m4")["broken"] == []
    assert shop.states() == ["built", "built"]
    assert {bug.status for bug in Task.objects.filter(type="bug")} == {"done"}


@pytest.fixture
def in_shares(shop, monkeypatch):
    """Three tasks and two requirements, whose results each take a write of their own."""
    monkeypatch.setattr(proving, "IN_ONE_WRITE", 1)
    for _ in range(2):
        shop.worker.new_task(requirementIds=["MC-R2"])
    return ["MC-R1 guards", "MC-R2 guards", TEST, "MC-002/ac-1 shows", "MC-003/ac-1 shows"]


@pytest.fixture
def after_share(monkeypatch):
    """Give it a number, and what is to happen once that many shares are stored."""
    store, calls, planned = receiving.store_early_share, itertools.count(1), {}

    def store_and_act(*arguments):
        is_stored = store(*arguments)
        planned.pop(next(calls), lambda: None)()
        return is_stored

    monkeypatch.setattr(receiving, "store_early_share", store_and_act)
    return planned.__setitem__


def results_stored():
    on_criteria = Evidence.objects.values_list("criterion__task__key", "status")
    return sorted(
        [*on_criteria, *RequirementCheck.objects.values_list("requirement__key", "status")]
    )


def all_of(status):
    return [(key, status) for key in ("MC-001", "MC-002", "MC-003", "MC-R1", "MC-R2")]


def test_a_large_run_is_rehearsed_once_and_stored_in_several_writes(shop, in_shares, monkeypatch):
    rehearsals = count_calls(monkeypatch, receiving, "Rehearsal")

    for commit in ("m1", "m2"):
        assert on_main(shop, dict.fromkeys(in_shares, "pass"), commit)["proven"] == 3
        assert results_stored() == all_of("pass")
    assert Change.objects.filter(kind="reported").values("change_set").distinct().count() == 5

    for key in ("MC-001", "MC-002", "MC-003"):
        shop.finish(key)
    assert shop.states() == ["built", "built"]
    assert on_main(shop, dict.fromkeys(in_shares, "fail"), "m3")["broken"] == ["MC-R1", "MC-R2"]
    assert len(rehearsals) == 3


@pytest.mark.parametrize("shares", [1, 3, 4])
def test_a_large_run_that_is_overtaken_stores_each_result_once(
    shop, in_shares, after_share, shares
):
    after_share(shares, shop.worker.new_initiative)
    assert on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")["proven"] == 3
    assert results_stored() == all_of("pass")
    changes = Change.objects.filter(kind="reported")
    assert changes.count() == changes.values("change_set").distinct().count() == 5


def test_a_large_run_gets_through_though_it_is_always_overtaken(shop, in_shares, meanwhile):
    meanwhile(*[shop.worker.new_initiative] * 10)
    assert on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")["proven"] == 3
    assert results_stored() == all_of("pass")


@pytest.mark.parametrize("key", ["MC-001", "MC-003"])
def test_a_criterion_that_is_reworded_between_shares_is_not_proven(
    shop, in_shares, after_share, key
):
    def reword():
        shop.later()
        criteria = [{"id": "ac-1", "title": "Something else"}]
        shop.worker.call("update_task", taskId=key, acceptanceCriteriaSections=criteria)

    after_share(3, reword)
    assert on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")["proven"] == 2
    assert shop.shortfall(key)


def test_the_next_report_does_the_rest_of_one_that_broke_off(shop, in_shares, after_share):
    def break_off():
        raise Busy

    after_share(3, break_off)
    with pytest.raises(AssertionError, match="busy"):
        on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")
    assert len(results_stored()) == 3

    assert on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")["proven"] == 3
    assert results_stored() == all_of("pass")


def test_all_the_writes_of_a_large_run_are_undone(team, shop, in_shares):
    since = shop.later()
    on_main(shop, dict.fromkeys(in_shares, "pass"), "m1")
    assert results_stored() == all_of("pass")

    reporter = Change.objects.filter(kind="reported").last().member.public_id
    undoing.undo(team.as_owner, choosing.choose(team.as_owner, member_id=reporter, since=since))
    assert results_stored() == []
