"""Taking a task, and handing it back."""

from datetime import timedelta
from typing import Unpack

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Contested, Invalid, quoted, some_of
from accounts.ids import as_public_id
from accounts.models import Member
from accounts.scopes import Scope
from planning.models import ChangeKind, Claim, Run, RunOutcome, Status, Task
from planning.models.tasks import DELIVERED
from planning.refusals import Code
from planning.services.history.journal import Journal, writing
from planning.services.tasks.access import access_task
from planning.services.tasks.selections import (
    TaskFilters,
    ready_for,
    selected_tasks,
    selection_of,
)
from planning.services.work import runs
from planning.services.work.choosing import NothingReady, most_urgent, why_nothing
from planning.services.work.guards import refuse_run_key
from planning.services.work.holders import (
    check_run_is_open,
    check_worker_is_clear,
    require_holder,
    require_own_claim,
)
from planning.services.work.leases import (
    NOT_WAITING,
    claim_behind_assignee,
    claims_overdue_at,
    end_claim,
    expire,
    expire_or_get_claim,
    give_back_as_failed,
    keep_until,
    release_claim,
)
from planning.services.work.runs import RunReport
from planning.services.work.waits import waits_of

DEFAULT_LEASE = timedelta(minutes=30)


def claim_task_or_next(
    actor: Actor,
    *,
    task_id: str,
    worker: str = "",
    lease_seconds: int = 0,
    **filters: Unpack[TaskFilters],
) -> Claim | NothingReady:
    if task_id:
        return claim_task(
            actor, task_id=task_id, worker=worker, lease_seconds=lease_seconds, **filters
        )
    return claim_next(actor, worker=worker, lease_seconds=lease_seconds, **filters)


def claim_next(
    actor: Actor, *, worker: str = "", lease_seconds: int = 0, **filters: Unpack[TaskFilters]
) -> Claim | NothingReady:
    require_claimant(actor)

    selection = selection_of(actor, filters)

    def best_ready() -> Task | None:
        return most_urgent.first(**selection | ready_for(actor))

    def overdue() -> list[Claim]:
        return claims_overdue_at(timezone.now(), task__project_id__in=selection["project_id__in"])

    # Idle workers ask often, and must not queue for the lock only to find nothing.
    if best_ready() or overdue():
        with writing(actor) as journal:
            for claim in overdue():
                expire(journal, claim.task, claim)

            if task := best_ready():
                return start_claim(journal, task, worker, lease_seconds, filters)

    return why_nothing(actor, selection)


def claim_task(
    actor: Actor,
    *,
    task_id: str,
    worker: str = "",
    lease_seconds: int = 0,
    **filters: Unpack[TaskFilters],
) -> Claim:
    """Claim a given task, or renew the lease if the caller holds it already."""
    require_claimant(actor)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        if filters and not selected_tasks(**selection_of(actor, filters)).contains(task):
            raise Invalid(
                f"{task.key} is not in that project or initiative, or lacks a label. "
                "Give only taskId.",
                code=Code.OTHER_PROJECT,
            )

        claim = expire_or_get_claim(journal, task)
        check_run_is_open(task, worker)
        if claim:
            require_holder(actor, task, claim, worker)
            if lease_seconds not in (0, claim.lease.total_seconds()):
                claim.lease = timedelta(seconds=lease_seconds)
                claim.expires_at = timezone.now() + claim.lease
                claim.save(update_fields=["lease", "expires_at"])
            keep_until(claim, timezone.now() + claim.lease)
            runs.run_of(claim)

            return claim

        check_claimable(actor, task)
        # A worker that names its task works in that project's repository.
        filters.setdefault("project_slug", task.project.slug)
        return start_claim(journal, task, worker, lease_seconds, filters)


def require_claimant(actor: Actor) -> None:
    actor.require(Scope.EDIT_TASKS)
    actor.require_unpaused()
    refuse_run_key(actor)


def release(
    actor: Actor,
    *,
    task_id: str,
    worker: str = "",
    failed: bool = False,
    **report: Unpack[RunReport],
) -> Task:
    return hand_back(actor, task_id=task_id, worker=worker, failed=failed, **report).task


def hand_back(
    actor: Actor,
    *,
    task_id: str,
    worker: str = "",
    failed: bool = False,
    **report: Unpack[RunReport],
) -> Run:
    """End the caller's run unfinished. Its summary is the note for whoever goes on."""
    actor.require(Scope.EDIT_TASKS)
    refuse_run_key(actor)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        claim = require_own_claim(journal, task, worker, action="release")
        # A bare release stays as 1.0.0 had it, whose workers know no run's id.
        if failed or report:
            check_worker_is_clear(actor, task, claim, worker)
        run = runs.run_of(claim)
        runs.store_report(actor, run, report)

        if failed:
            change = journal.record(task, ChangeKind.FAILED)
            end_claim(change, task, claim, RunOutcome.FAILED)
            give_back_as_failed(journal, change, task, claim)
        else:
            release_claim(journal, task, claim, outcome=RunOutcome.HANDED_OVER)

    return run


def check_claimable(actor: Actor, task: Task) -> None:
    if task.status in DELIVERED:
        raise Invalid(
            f"{task.key} is {task.status}. To work on it again, set it to todo first.",
            code=Code.TASK_DELIVERED,
        )

    if task.assignee and task.assignee != actor.member:
        raise Contested(
            f"{task.key} is assigned to {quoted(task.assignee.name)}.",
            code=Code.ASSIGNED_TO_ANOTHER,
        )

    waits = waits_of(actor, task)
    if waits.blockers:
        through = f", as part of {waits.through}" if waits.through else ""
        raise Invalid(
            f"{task.key} is blocked by {some_of(waits.blockers)}, "
            f"which must be finished first{through}.",
            code=Code.TASK_BLOCKED,
        )
    if waits.deferred_until:
        raise Invalid(f"{task.key} waits {waits}.", code=Code.TASK_DEFERRED)
    if waits.open_subtasks:
        raise Invalid(f"{task.key} waits {waits}.", code=Code.OPEN_SUBTASKS, key=task.key)
    if waits.is_asking:
        raise Invalid(f"{task.key} waits for a person's answer.", code=Code.TASK_ASKING)


def start_claim(
    journal: Journal, task: Task, worker: str, lease_seconds: int, filters: TaskFilters
) -> Claim:
    member, lease = journal.actor.member, timedelta(seconds=lease_seconds) or DEFAULT_LEASE
    old_status, old_assignee_pk = task.status, task.assignee_id

    # After a spell in blocked, the assignee is this holder only because of its last claim.
    earlier = claim_behind_assignee(task)

    claim = Claim(
        task=task,
        member=member,
        worker=label_behind(worker, member),
        former_assignee=earlier.former_assignee if earlier else task.assignee,
        lease=lease,
        expires_at=timezone.now() + lease,
    )
    change = journal.record(task, ChangeKind.CLAIMED, worker=claim.worker)
    change.run_pk = runs.start_run(claim, dict(filters)).pk
    change.insert([claim])
    values = change.assign(
        task, status=Status.IN_PROGRESS, assignee=member, has_started=True, **NOT_WAITING
    )
    change.save_new_version()

    if "status" in values:
        journal.announce_move(task, old_status, reason="claimed")
    if "assignee" in values:
        journal.announce_assignee(task, old_assignee_pk)
    return claim


def label_behind(worker: str, member: Member) -> str:
    """A worker may give its last run's id as its label. It then keeps the label that it had."""
    earlier = member.runs.filter(public_id=run_id) if (run_id := as_public_id(worker)) else []
    return next((run.worker for run in earlier), worker)
