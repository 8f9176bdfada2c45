"""How a parent's status follows its subtasks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.db.models import Q

from accounts.lib.prepared import batches_of
from planning.models import ChangeKind, EvidenceStatus, Status, Task
from planning.models.tasks import DELIVERED
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tracing import proof, results
from planning.services.tracing.checks import checks_of
from planning.services.tracing.criteria import criteria_of
from planning.services.work import leases, readiness


def move_parents_on(journal: Journal) -> list[Task]:
    """Move the parents, and then their parents, that the journal's changes so far concern.

    Call this last in any write that may finish, reopen, make, delete, restore or re-parent a
    task. It reads what happened from the recorded changes, and returns the tasks that it moved.
    """
    moved: list[Task] = []
    given_a_status = {each.subject.public_id for each in journal.changes if "status" in each.values}
    read = 0

    while changes := journal.changes[read:]:
        read = len(journal.changes)
        relieved, burdened = parents_concerned(changes)

        for parent in tasks_with_ids(burdened - given_a_status, readiness.has_open_subtasks):
            if parent.status == Status.USER_TESTING:
                moved.append(move(journal, parent, Status.TODO, "reopened"))

        for parent in tasks_with_ids(relieved, readiness.has_only_finished_subtasks):
            if (status := status_after_subtasks(parent)) != parent.status:
                moved.append(move(journal, parent, status, "finished"))

    return moved


def parents_concerned(changes: Iterable[Recorder]) -> tuple[set[str], set[str]]:
    """Return the ids of the parents that lost an unfinished subtask, and that gained one."""
    earlier: dict[Task, dict[str, Any]] = defaultdict(dict)
    latest: dict[Task, Task] = {}

    for change in changes:
        names = change.values.keys() & {"status", "parent", "deleted_at"}
        if names and isinstance(task := change.subject, Task):
            latest[task] = task
            earlier[task] = {name: change.values[name][0] for name in names} | earlier[task]

    relieved, burdened = set(), set()
    for task in latest.values():
        now = {
            "status": task.status,
            "parent": task.parent and {"id": task.parent.public_id},
            "deleted_at": task.deleted_at,
        }
        before, after = (parent_kept_waiting(task, each) for each in (now | earlier[task], now))
        if before != after:
            relieved.add(before)
            burdened.add(after)

    return relieved - {""}, burdened - {""}


def parent_kept_waiting(task: Task, state: dict[str, Any]) -> str:
    """Return the id of the parent that waits for a task in this state, or "" if none does."""
    if not (state["parent"] and state["status"]) or state["deleted_at"]:
        return ""
    is_finished = state["status"] in readiness.finished_statuses(task.project)
    return "" if is_finished else str(state["parent"]["id"])


def tasks_with_ids(public_ids: set[str], condition: Callable[[], Q]) -> Iterator[Task]:
    """Most writes concern no parent, so the condition is built only when it is needed."""
    for batch in batches_of(sorted(public_ids)):
        tasks = Task.objects.live().filter(condition(), public_id__in=batch).order_by("pk")
        yield from tasks.select_related("project", "assignee", "parent")


def status_after_subtasks(parent: Task) -> str:
    if parent.status in DELIVERED or leases.held_claim(parent):
        return parent.status

    is_unproven = any(proof.shortfall(parent, each) for each in criteria_of(parent))
    if parent.is_drifted or is_unproven or is_held_by_a_check(parent):
        # In blocked, its own work is handed in already, and waits for validation.
        return parent.status if parent.status == Status.BLOCKED else Status.TODO
    return Status.USER_TESTING


def is_held_by_a_check(parent: Task) -> bool:
    statuses = {each.status for each in results.counting(checks_of(parent))}
    is_pending = parent.awaits_checks and EvidenceStatus.PENDING in statuses
    return is_pending or EvidenceStatus.FAIL in statuses


def move(journal: Journal, parent: Task, status: str, subtasks: str) -> Task:
    change = journal.record(parent, ChangeKind.UPDATED, subtasks=subtasks)
    if status == Status.TODO and (claim := leases.claim_behind_assignee(parent)):
        leases.give_back(journal, change, parent, claim)
        return parent

    old_status = parent.status
    has_started = parent.has_started or status in DELIVERED
    change.assign(parent, status=status, has_started=has_started, **leases.NOT_WAITING)
    change.save_new_version()
    journal.announce_move(parent, old_status, reason=f"subtasks {subtasks}")
    return parent
