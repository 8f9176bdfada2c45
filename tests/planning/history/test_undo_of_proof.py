"""An undo proves nothing that is not proven, and hides no failure."""

import pytest
from django.utils import timezone

from planning.models import ChangeSet, Task
from planning.services.tasks import tasks
from planning.services.tracing import acknowledging, proof
from tests.planning.history.night import FAIL, PASS, RULES, criterion, stored
from tests.planning.tracing.reporting import junit, sha
from tests.support.planning_data import undo_write

EASY = [{"id": "ac-1", "title": "Anything"}, {"id": "ac-2"}]
WEAKER = RULES.replace("Pay by card", "Pay somehow")


def report(agent, key, number, tests=None, at=None):
    file = junit(tests or {f"{key}_ac_1".replace("-", "_"): "pass"}, at)
    run = {"file": file, "commit": sha(number), "branch": key}
    agent.rest.accepted("report_tests", projectSlug="mission-control", **run)


def is_proven(key):
    return not proof.shortfall(stored(key), criterion(key))


def head_of(key):
    return stored(key).commits.get(is_head=True).sha


def test_a_verified_failure_stays(night):
    night.ci.call("update_criterion", taskId=night.one, **FAIL)
    night.ci.call("update_task", taskId=night.one, title="Spoilt")

    assert "an undo never removes a verified failure" in night.undo(night.ci.id)[0]
    task = stored(night.one)
    assert (task.title, task.is_failing, criterion(night.one).status) == ("Task 0", True, "failed")


def test_a_criterion_stays_with_anothers_failure_on_it(night):
    listed = [{"id": key} for key in ("ac-1", "ac-2", "ac-3")]
    night.rogue.call("update_task", taskId=night.one, acceptanceCriteriaSections=listed)
    night.ci.call(
        "update_criterion", taskId=night.one, **FAIL | {"criterionId": "ac-3", "status": ""}
    )

    assert night.undo() == ["MC-001: Criterion ac-3 stays, as a reference on it stays."]
    assert stored(night.one).is_failing


@pytest.mark.parametrize("criteria", [[{"id": "ac-2"}], [{"id": "ac-1", "title": "Anything"}]])
def test_proof_that_a_persons_change_outdated_is_not_revived(night, criteria):
    night.rogue.call("update_task", taskId=night.one, acceptanceCriteriaSections=criteria)
    night.rewrite(night.agent, RULES + "\n- FR-3 Take cash")
    acknowledging.acknowledge(night.person, task_id=night.one)

    night.undo()
    assert criterion(night.one).title == "Works"
    assert [each.is_outdated for each in criterion(night.one).test_refs] == [True]


def test_a_run_for_the_undone_wording_proves_nothing(night):
    night.rogue.call("update_task", taskId=night.three, acceptanceCriteriaSections=EASY)
    night.ci.call("update_criterion", taskId=night.three, **PASS)

    assert "it ran for the wording that is undone" in night.undo()[0]
    assert criterion(night.three).test_refs[0].is_outdated


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_proof_of_an_older_commit_comes_back_only_if_the_branch_has_not_moved(night, has_moved_on):
    report(night.ci, night.three, 1)
    report(night.rogue, night.three, 2, {"other": "pass"})
    if has_moved_on:
        report(night.agent, night.three, 3, {"other": "pass"})

    night.undo()
    assert criterion(night.three).test_refs[0].is_on_old_commit == has_moved_on
    assert head_of(night.three) == sha(3 if has_moved_on else 1)


def test_a_task_that_acknowledged_the_undone_text_drifts_and_the_others_do_not(night):
    night.rewrite(night.rogue, "## Paying\n- FR-1 Pay in gold\n- FR-2 Send a receipt")
    for key in (night.one, night.two):
        acknowledging.acknowledge(night.person, task_id=key)

    night.undo()
    assert [task.key for task in Task.objects.filter(is_drifted=True).order_by("pk")] == [
        night.one,
        night.two,
    ]
    assert criterion(night.one).test_refs[0].is_outdated
    assert "gold" in night.agent.call("get_task_directive", taskId=night.two)


@pytest.mark.parametrize("then", ["pushes", "removes it"])
def test_a_run_for_the_undone_wording_stays_void_whatever_else_is_undone(night, then):
    night.rogue.call("update_task", taskId=night.three, acceptanceCriteriaSections=EASY)
    report(night.ci, night.three, 1)
    assert is_proven(night.three)

    if then == "pushes":
        report(night.rogue, night.three, 2, {"other": "pass"})
    else:
        night.rogue.call("update_task", taskId=night.three, acceptanceCriteriaSections=EASY[1:])

    night.undo()
    assert [each.is_outdated for each in criterion(night.three).test_refs] == [True]


def test_a_run_for_a_wording_that_its_author_undid_stays_void_when_both_are_undone(night):
    tasks.update_task(night.person, task_id=night.three, criteria=EASY)
    rewording = ChangeSet.objects.latest("pk")
    report(night.ci, night.three, 1)
    undo_write(night.person, rewording)

    night.undo(night.team.teammate.public_id)
    assert (criterion(night.three).title, is_proven(night.three)) == ("Works", False)


def test_a_run_for_an_undone_spec_proves_nothing(night):
    night.rewrite(night.rogue, WEAKER)
    night.rogue.call("acknowledge_spec_change", taskId=night.three)
    report(night.ci, night.three, 1)
    assert is_proven(night.three)

    night.undo()
    assert (stored(night.three).is_drifted, is_proven(night.three)) == (False, False)

    undo_write(night.admin, night.outcome.change_set)
    assert is_proven(night.three)


@pytest.mark.parametrize("door", ["report", "reference"])
def test_a_run_that_was_under_way_during_the_undo_proves_nothing(night, door):
    def send(number, at):
        if door == "report":
            report(night.ci, night.three, number, at=at)
        else:
            run = PASS["testRefs"][0] | {"ref": f"run/{number}", "timestamp": at.isoformat()}
            night.ci.call("update_criterion", taskId=night.three, **PASS | {"testRefs": [run]})

    night.rogue.call("update_task", taskId=night.three, acceptanceCriteriaSections=EASY)
    started = timezone.now()
    night.undo()

    send(1, started)
    assert not is_proven(night.three)
    send(2, timezone.now())
    assert is_proven(night.three)


@pytest.mark.parametrize("is_the_rogues_edit", [False, True])
@pytest.mark.parametrize("key", ["MC-001", "MC-002"], ids=["section", "requirement"])
def test_an_undone_acknowledgement_revives_no_proof_without_the_drift(
    night, key, is_the_rogues_edit
):
    report(night.ci, key, 1)
    night.rewrite(night.agent, WEAKER)
    night.rogue.call("acknowledge_spec_change", taskId=key)
    editor = night.rogue if is_the_rogues_edit else night.agent
    night.rewrite(editor, WEAKER.replace("somehow", "anyhow"), minor=True)

    kept = night.undo()
    assert (stored(key).is_drifted, is_proven(key)) == (is_the_rogues_edit, False)
    assert any("acknowledgement is kept" in each for each in kept) != is_the_rogues_edit


def test_anothers_pass_on_an_undone_commit_proves_nothing_until_that_undo_is_undone(night):
    report(night.ci, night.three, 1, {"MC_003_ac_1": "fail"})
    report(night.rogue, night.three, 2, {"other": "pass"})
    report(night.ci, night.three, 2)

    assert "its commit is not the head" in night.undo()[-1]
    assert (head_of(night.three), is_proven(night.three)) == (sha(1), False)

    redo = undo_write(night.admin, night.outcome.change_set).change_set
    assert (head_of(night.three), is_proven(night.three)) == (sha(2), True)

    undo_write(night.admin, redo)
    assert (head_of(night.three), is_proven(night.three)) == (sha(1), False)


def test_an_undo_and_its_redo_cancel_out_when_both_are_undone(night):
    report(night.ci, night.three, 1)
    report(night.rogue, night.three, 2, {"other": "pass"})
    report(night.ci, night.three, 2)
    night.undo()
    undo_write(night.admin, night.outcome.change_set)

    night.undo(night.team.owner.public_id)
    assert (head_of(night.three), is_proven(night.three)) == (sha(2), True)


def test_a_head_that_returns_ends_the_passes_on_the_commit_before(night):
    for agent, number in ((night.ci, 1), (night.rogue, 2)):
        report(agent, night.three, number, {"other": "pass"})
    night.undo()
    report(night.ci, night.three, 1)
    assert is_proven(night.three)

    undo_write(night.admin, night.outcome.change_set)
    assert (head_of(night.three), is_proven(night.three)) == (sha(2), False)


def test_a_pass_on_an_undone_commit_does_not_count_when_its_criterion_returns(night):
    for agent, number in ((night.ci, 1), (night.rogue, 2)):
        report(agent, night.three, number, {"other": "pass"})
    report(night.ci, night.three, 2)
    night.rogue.call("update_task", taskId=night.three, acceptanceCriteriaSections=EASY[1:])

    night.undo()
    assert (head_of(night.three), is_proven(night.three)) == (sha(1), False)
