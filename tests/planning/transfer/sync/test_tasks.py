"""Tasks merge field by field with their files."""

import pytest

from planning.models import Change, Link, Project
from planning.services.tasks import tasks
from tests.planning.transfer.sync.samples import (
    FOLDER,
    SPEC,
    TASKS,
    drifted,
    messages,
    outcomes,
    pinned,
    task,
    titles,
)
from tests.support.planning_data import undo_write

CARD = "backlog/tasks/task-{} - Card.md"


def card(number, title, status="To Do", extra="", criteria=()):
    boxes = "".join(f"- [ ] #{n} {text}\n" for n, text in enumerate(criteria, 1))
    matter = f"id: task-{number}\ntitle: {title}\nstatus: {status}\n{extra}"
    return f"---\n{matter}\n---\n\n## Acceptance Criteria\n\n{boxes}"


def tick(repo, number="2."):
    repo.replace(TASKS, f"- [ ] {number}", f"- [x] {number}")
    return repo.sync()


def test_tasks_survive_renumbering_and_rewording_at_once(synced):
    synced.write(
        TASKS,
        """
        - [ ] 1. Choose a supplier
        - [ ] 2. Build the keypad flow
          - [ ] 2.1 Lock the keypad after wrong codes
            - _Requirements: 1.2_
          - [ ] 2.2 Send the collection code by text message or mail
            - _Requirements: 1.1_
        - [ ] 3. List overdue parcels for the courier
          - _Requirements: 2.1_
        - [x] 4. Order the hardware
        """,
    )
    assert outcomes(synced.sync()) == {"MC-002": "updated", "MC-006": "added"}
    assert titles()["MC-002"].endswith("or mail")
    assert (pinned("MC-002"), pinned("MC-003")) == (["MC-R1"], ["MC-R2"])


def test_a_pin_follows_its_requirement_when_only_the_spec_is_renumbered(synced):
    synced.replace(
        SPEC, "1. WHEN a parcel is stored THEN the locker SHALL send a code of 6 digits\n2.", "1."
    )
    synced.sync()
    assert (pinned("MC-002"), pinned("MC-003"), drifted()) == (["MC-R1"], ["MC-R2"], ["MC-002"])

    tick(synced)
    assert (pinned("MC-002"), pinned("MC-003"), drifted()) == (["MC-R1"], ["MC-R2"], ["MC-002"])

    synced.replace(TASKS, "_Requirements: 1.2_", "_Requirements: 1.1_")
    synced.sync()
    assert pinned("MC-003") == ["MC-R2"]


def test_the_file_changes_its_own_requirements_and_leaves_those_set_here(synced, agent):
    agent.call("update_task", taskId="MC-004", requirementIds=["MC-R3", "MC-R1"])
    synced.replace(TASKS, "_Requirements: 2.1_", "_Requirements: 1.2_")

    assert "requirements" in synced.sync()["tasks"][0]["fields"]
    assert pinned("MC-004") == ["MC-R1", "MC-R2"]
    assert [each.requirement.key for each in task("MC-004").criteria.all()] == ["MC-R2"]


def test_the_side_that_changed_wins_and_a_conflict_is_reported_and_recorded(synced, agent):
    agent.call("update_task", taskId="MC-004", title="Flag overdue parcels", priority="high")
    synced.replace(TASKS, "for the courier", "for the driver")

    report = tick(synced)
    [conflict] = report["conflicts"]
    assert (conflict["key"], conflict["path"], conflict["line"]) == ("MC-004", TASKS, 8)
    merged = task("MC-004")
    assert (merged.title, merged.priority, merged.status) == (
        "Flag overdue parcels",
        "high",
        "done",
    )
    assert "for the driver" in agent.call("get_history", taskId="MC-004")
    assert synced.sync()["conflicts"] == []


def test_a_tick_finishes_a_task_in_review_and_unticking_reopens_it(synced, agent):
    agent.call("claim_task", taskId="MC-004")
    agent.call("update_task_status", taskId="MC-004", status="user-testing")
    assert (tick(synced)["conflicts"], task("MC-004").status) == ([], "done")

    synced.replace(TASKS, "- [x] 2.", "- [ ] 2.")
    synced.sync()
    assert (task("MC-004").status, task("MC-004").assignee) == ("todo", None)


def test_ticking_the_last_subtask_moves_its_parent_on(synced):
    tick(synced, "1.1")
    assert task("MC-001").status == "todo"
    tick(synced, "1.2")
    assert task("MC-001").status == "user-testing"
    assert (tick(synced, "1.")["conflicts"], task("MC-001").status) == ([], "done")


@pytest.mark.parametrize(
    ("policy", "status", "reason"),
    [
        ({"done_policy": "people"}, "user-testing", "only a person sets done"),
        ({"evidence_policy": "required"}, "todo", "requires evidence, and ac-1 is not-started"),
    ],
)
def test_a_tick_moves_a_task_only_as_far_as_the_policy_allows(synced, policy, status, reason):
    Project.objects.update(**policy)
    assert reason in messages(tick(synced), "notes")
    assert task("MC-004").status == status


def test_a_tick_does_not_finish_a_task_that_drifts_in_the_same_sync(synced):
    synced.replace(SPEC, "7 days", "4 days")
    synced.replace(TASKS, "- [ ] 2.", "- [x] 2.")

    for report in (synced.sync(dryRun=True), synced.sync()):
        assert "its spec has changed" in messages(report, "notes")
    assert task("MC-004").status == "user-testing"


def test_a_held_task_stays_with_its_agent_until_the_claim_ends(synced, agent):
    agent.call("claim_task", taskId="MC-004")
    agent.call("claim_task", taskId="MC-003")
    synced.replace(
        TASKS, "  - [ ] 1.2 Lock the keypad after wrong codes\n    - _Requirements: 1.2_\n", ""
    )

    assert {each["key"] for each in tick(synced)["notes"]} == {"MC-003", "MC-004"}
    for key in ("MC-003", "MC-004"):
        assert (task(key).status, task(key).assignee) == ("in-progress", agent.member)
        agent.rest.accepted("release_claim", taskId=key)

    assert outcomes(synced.sync()) == {"MC-003": "set-aside", "MC-004": "updated"}
    assert [task(key).status for key in ("MC-003", "MC-004")] == ["backlog", "done"]


def test_a_task_deleted_here_is_not_brought_back(synced, agent):
    agent.call("delete_task", taskId="MC-004")
    assert tick(synced)["tasks"] == []
    assert len(titles()) == 4


def test_a_task_finished_here_gets_an_edit_that_ticks_its_box(synced, team):
    tasks.set_status(team.as_owner, task_id="MC-004", status="done")

    [edit] = synced.sync()["writes"]
    assert [edit[name] for name in ("path", "line", "old", "new")] == [TASKS, 8, "[ ]", "[x]"]
    assert synced.sync(dryRun=True)["writes"] == [edit]

    synced.replace(TASKS, "- [ ] 1. Build", "\n- [ ] 1. Build")
    [foreseen] = synced.sync(dryRun=True)["writes"]
    assert (foreseen["line"], synced.sync()["writes"]) == (9, [foreseen])

    report = tick(synced)
    assert (report["writes"], report["conflicts"], report["changed"]) == ([], [], False)


def test_blockers_follow_the_file_and_never_close_a_cycle(repo, agent):
    for number, name in enumerate(["Dig", "Pour", "Build"], 1):
        repo.write(CARD.format(number), card(number, name))
    repo.write(CARD.format(2), card(2, "Pour", extra="dependencies: [task-1]"))
    repo.sync()
    agent.call("link_tasks", taskId="MC-002", linkedTaskId="MC-003", linkType="blocks")

    repo.write(CARD.format(2), card(2, "Pour", extra="dependencies: [task-3]"))
    assert "cycle" in messages(repo.sync(), "notes")
    assert list(Link.objects.values_list("source__key", "target__key")) == [("MC-002", "MC-003")]


def test_criteria_keep_their_evidence_when_renumbered_and_labels_merge(repo, agent):
    repo.write(CARD.format(1), card(1, "Dig", extra="labels: [a, b]", criteria=["Deep", "Dry"]))
    repo.sync()
    agent.call("update_criterion", taskId="MC-001", criterionId="ac-2", status="passed")
    tasks_with_label = task("MC-001")
    tasks_with_label.labels.append("ours")
    tasks_with_label.save()

    repo.write(
        CARD.format(1), card(1, "Excavate", extra="labels: [b, c]", criteria=["Dry", "Level"])
    )
    assert repo.sync()["conflicts"] == []

    merged = task("MC-001")
    assert (merged.title, merged.labels) == ("Excavate", ["b", "ours", "c"])
    assert [(each.title, each.status) for each in merged.criteria.all()] == [
        ("Dry", "passed"),
        ("Level", "not-started"),
    ]


def test_a_dry_run_sees_the_drift_from_a_requirement_that_leaves_both_files(synced):
    synced.replace(
        SPEC, "2. WHEN a code is wrong 3 times THEN the locker SHALL lock its keypad", ""
    )
    synced.replace(TASKS, "_Requirements: 1.2_", "_Requirements: 1.1_")

    for report in (synced.sync(dryRun=True), synced.sync()):
        assert [each["key"] for each in report["drifted"]] == ["MC-003"]
    assert drifted() == ["MC-003"]


def test_a_dry_run_sees_that_a_task_can_finish_once_its_spec_is_changed_back(synced):
    synced.replace(SPEC, "7 days", "4 days")
    synced.sync()
    synced.replace(SPEC, "4 days", "7 days")
    synced.replace(TASKS, "- [ ] 2.", "- [x] 2.")

    assert synced.sync(dryRun=True)["notes"] == synced.sync()["notes"] == []
    assert task("MC-004").status == "done"


def test_a_tick_that_was_written_before_a_task_was_reopened_does_not_finish_it(synced, team):
    for status in ("done", "todo"):
        tasks.set_status(team.as_owner, task_id="MC-004", status=status)
    assert "it was reopened" in messages(tick(synced), "conflicts")
    assert task("MC-004").status == "todo"

    synced.replace(TASKS, "- [x] 2.", "- [ ] 2.")
    synced.sync()
    assert (tick(synced)["conflicts"], task("MC-004").status) == ([], "done")


OVERDUE = "- [ ] 2. List overdue parcels for the courier\n  - _Requirements: 2.1_\n"
MOVED = ".kiro/specs/pickup"


def test_the_number_of_a_deleted_task_that_has_left_its_list_is_free(synced, agent):
    agent.call("delete_task", taskId="MC-004")
    synced.replace(TASKS, OVERDUE, "")
    synced.sync()

    synced.replace(TASKS, "- [x] 3.", "- [ ] 2. Paint the doors\n- [x] 3.")
    synced.sync()
    assert titles()["MC-006"] == "Paint the doors"


def test_deleted_and_set_aside_tasks_move_with_their_list(synced, agent):
    agent.call("delete_task", taskId="MC-005")
    synced.replace(TASKS, OVERDUE, "")
    synced.sync()
    synced.move(FOLDER, MOVED)
    synced.sync()

    synced.replace(f"{MOVED}/tasks.md", "- [x] 3.", f"{OVERDUE}- [x] 3.")
    synced.sync()
    assert sorted(titles()) == ["MC-001", "MC-002", "MC-003", "MC-004"]
    assert task("MC-004").status == "todo"


def test_a_tick_beside_a_renumbering_moves_no_pin(synced):
    first = "1. WHEN a parcel is stored THEN the locker SHALL send a code of 6 digits\n2."
    synced.replace(SPEC, first, "1.")
    tick(synced)
    assert (pinned("MC-002"), pinned("MC-003")) == (["MC-R1"], ["MC-R2"])


def test_a_rename_after_a_renumbering_moves_no_pin(synced):
    synced.replace(SPEC, "2. WHEN a code", "3. WHEN a code")
    synced.replace(
        SPEC, "1. WHEN a parcel is", "1. IF it is full THEN it SHALL say so\n2. WHEN a parcel is"
    )
    synced.sync()

    synced.move(FOLDER, MOVED)
    synced.sync()
    assert (pinned("MC-002"), pinned("MC-003")) == (["MC-R1"], ["MC-R2"])


def test_unticking_reopens_a_task_that_the_tick_left_in_review(synced):
    Project.objects.update(done_policy="people")
    tick(synced)
    synced.replace(TASKS, "- [x] 2.", "- [ ] 2.")

    assert synced.sync()["conflicts"] == []
    assert task("MC-004").status == "todo"


def test_a_task_that_left_its_list_while_it_was_deleted_is_set_aside_once_back(synced, team, agent):
    agent.call("delete_task", taskId="MC-004")
    deletion = Change.objects.latest("pk").change_set
    synced.replace(TASKS, OVERDUE, "")
    synced.sync()

    undo_write(team.as_owner, deletion)
    tick(synced, "1.1")
    assert task("MC-004").status == "backlog"


def test_a_late_untick_leaves_the_work_that_followed_a_reopening(synced, team):
    tick(synced)
    for status in ("todo", "user-testing"):
        tasks.set_status(team.as_owner, task_id="MC-004", status=status)

    synced.replace(TASKS, "- [x] 2.", "- [ ] 2.")
    synced.sync()
    assert task("MC-004").status == "user-testing"
