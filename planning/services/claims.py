"""Taking work."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Unpack

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Contested, Invalid, quoted
from accounts.scopes import Scope
from planning.access import access_task
from planning.journal import Journal, assign, save_changed, writing
from planning.models import Claim, ClaimState, Status, Task
from planning.services import leases, readiness
from planning.services.task_lists import TaskFilters, narrowed_tasks

DEFAULT_LEASE = timedelta(minutes=30)


@dataclass(frozen=True)
class NothingReady:
    """Why, in counts."""

    blocked: int
    assigned_to_others: int
    in_progress: int
    backlog: int


def claim_next(
    actor: Actor, *, worker: str = "", lease_seconds: int = 0, **filters: Unpack[TaskFilters]
) -> Claim | NothingReady:
    actor.require(Scope.EDIT_TASKS)

    tasks = narrowed_tasks(actor, filters)
    ready = tasks.filter(readiness.is_ready_for(actor)).order_by(readiness.URGENCY.desc(), "pk")
    overdue = overdue_claims().filter(task__organization=actor.organization)

    # Idle workers ask often, and must not queue for the lock only to find nothing.
    if ready.exists() or overdue.exists():
        with writing(actor) as journal:
            for claim in overdue:
                leases.expire(journal, claim.task, claim)

            if task := ready.select_related("project", "assignee").first():
                return take(journal, task, worker, lease_seconds)

    is_todo, is_free = Q(status=Status.TODO), readiness.is_free_for(actor)
    counts = tasks.aggregate(
        blocked=Count("pk", filter=is_todo & is_free & readiness.is_blocked()),
        assigned_to_others=Count("pk", filter=is_todo & ~is_free),
        in_progress=Count("pk", filter=Q(status=Status.IN_PROGRESS)),
        backlog=Count("pk", filter=Q(status=Status.BACKLOG)),
    )
    return NothingReady(**counts)


def claim_task(
    actor: Actor,
    *,
    task_id: str,
    worker: str = "",
    lease_seconds: int = 0,
    **filters: Unpack[TaskFilters],
) -> Claim:
    """Claiming a task that one holds renews the lease."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        if filters and not narrowed_tasks(actor, filters).contains(task):
            raise Invalid(f"{task.key} is not in that project or initiative. Give only taskId.")

        if claim := leases.settle(journal, task):
            require_holder(actor, task, claim, worker)
            claim.lease = timedelta(seconds=lease_seconds) or claim.lease
            claim.expires_at = timezone.now() + claim.lease
            claim.save(update_fields=["lease", "expires_at"])

            return claim

        check_claimable(actor, task)
        return take(journal, task, worker, lease_seconds)


def release(actor: Actor, *, task_id: str, worker: str = "") -> Task:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        claim = leases.settle(journal, task)
        if claim is None:
            raise Invalid(f"{task.key} is not claimed, so there is nothing to release.")

        require_holder(actor, task, claim, worker)
        leases.end(task, claim)
        leases.give_back(journal, task, claim, "claim released")

    return task


def require_holder(actor: Actor, task: Task, claim: Claim, worker: str) -> None:
    if (claim.member, claim.worker) != (actor.member, worker):
        advice = (
            "give that label as worker" if claim.member == actor.member else "take another task"
        )
        raise Contested(f"{task.key} is claimed by {claim}. To go on, {advice}.")


def check_claimable(actor: Actor, task: Task) -> None:
    if task.status in (Status.USER_TESTING, Status.DONE):
        raise Invalid(f"{task.key} is {task.status}. To work on it again, set it to todo first.")

    if task.assignee and task.assignee != actor.member:
        raise Contested(
            f"{task.key} is assigned to {quoted(task.assignee.name)}. "
            "Call claim_task without taskId to get a task that is free."
        )

    if blockers := readiness.blockers_of(actor, task):
        raise Invalid(f"{task.key} is blocked by {blockers}, which must be finished first.")


def take(journal: Journal, task: Task, worker: str, lease_seconds: int) -> Claim:
    member, lease = journal.actor.member, timedelta(seconds=lease_seconds) or DEFAULT_LEASE
    old_status, old_assignee_pk = task.status, task.assignee_id

    # After a spell in blocked, the assignee is this holder only because of its last claim.
    earlier = leases.claim_behind_assignee(task)

    claim = Claim.objects.create(
        task=task,
        member=member,
        worker=worker,
        former_assignee_id=earlier.former_assignee_id if earlier else old_assignee_pk,
        lease=lease,
        expires_at=timezone.now() + lease,
    )

    values = assign(task, {"status": Status.IN_PROGRESS, "assignee": member})
    task.has_started = True
    save_changed(task, "has_started", *values)
    journal.record(task, f"claimed by worker {worker}" if worker else "claimed", values)

    if "status" in values:
        journal.announce_move(task, old_status, reason="claimed")
    if "assignee" in values:
        journal.announce_assignee(task, old_assignee_pk)
    return claim


def overdue_claims() -> QuerySet[Claim]:
    overdue = Claim.objects.filter(state=ClaimState.HELD, expires_at__lte=timezone.now())
    return overdue.select_related("member__organization", "task__project", "task__assignee")


def reap_expired() -> None:
    for seen in overdue_claims():
        with writing(leases.in_the_name_of(seen.member)) as journal:
            if claim := overdue_claims().filter(pk=seen.pk).first():
                leases.expire(journal, claim.task, claim)
