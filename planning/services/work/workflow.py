"""Which moves between statuses an agent may make. A person may make any."""

from typing import NamedTuple

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Invalid, some_of
from accounts.lib.prepared import prepared
from accounts.lib.wording import counted
from planning.models import DonePolicy, Status, Task
from planning.models.tasks import DELIVERED
from planning.refusals import Code
from planning.services.tracing import proof
from planning.services.tracing.criteria import criteria_of
from planning.services.work.waits import blockers_of, open_subtask_counts

NOT_STARTED = (Status.BACKLOG, Status.TODO)


def check_move(actor: Actor, task: Task, status: str) -> None:
    check_arrival(actor, task, status)

    if (
        status == Status.DONE
        and actor.is_agent
        and task.project.done_policy == DonePolicy.AFTER_TESTING
        and task.status != Status.USER_TESTING
    ):
        raise Invalid(
            f"{task.key} is {task.status}, and an agent may set done only from user-testing. "
            "Set user-testing once validation has passed, then done once the user has confirmed.",
            code=Code.NOT_TESTED_YET,
        )


def check_arrival(actor: Actor, task: Task, status: str) -> None:
    """Check the rules for being in a status, whether the task is created in it or moved to it."""
    if not actor.is_agent or status not in DELIVERED:
        return

    project = task.project

    if status == Status.DONE and project.done_policy == DonePolicy.PEOPLE:
        raise Invalid(
            f"In project {project.slug} only a person sets done. "
            "Set user-testing, and a person will accept the work.",
            code=Code.DONE_IS_FOR_PEOPLE,
        )

    if status == Status.DONE:
        check_not_drifted(task)

    if failing := failing_checks(actor, task):
        raise Invalid(
            f"{task.key} cannot be {status} while {some_of(failing)}.",
            code=Code.CHECK_FAILING,
            key=task.key,
        )

    if project.requires_evidence and (lacking := missing(actor, task)):
        raise Invalid(
            f"Project {project.slug} requires evidence before {status}, "
            f"and for this task {lacking}.",
            code=Code.EVIDENCE_REQUIRED,
            key=task.key,
        )


def missing(actor: Actor, task: Task) -> str:
    """Say what the task still needs in order to be proven, or return "" if nothing."""
    is_parent = bool(first_subtask(task.pk))
    lacking = proof.shortfalls(task, criteria_of(task), is_parent=is_parent, reader=actor)
    return some_of([*unfinished_work(actor, task), *lacking])


@prepared
def first_subtask(task_pk: int) -> QuerySet[Task, tuple[int]]:
    return Task.objects.live().filter(parent_id=task_pk).values_list("pk")[:1]


def unfinished_work(actor: Actor, task: Task) -> list[str]:
    reasons = [f"it is blocked by {keys}"] if (keys := blockers_of(actor, task)) else []
    if count := dict(open_subtask_counts([task.pk])).get(task.pk):
        reasons.append(f"it waits for {counted(count, 'subtask')}")
    return reasons


def failing_checks(actor: Actor, task: Task) -> list[str]:
    return proof.failing_checks(task.checks.all(), actor) if task.is_failing else []


class Allowed(NamedTuple):
    status: str
    reason: str = ""  # why the task goes no further


def furthest_allowed(actor: Actor, task: Task, wanted: str, *, is_drifted: bool) -> Allowed:
    """Say how far news of finished work, such as a ticked box or a merge, moves a task."""
    project = task.project
    if wanted not in DELIVERED or task.status == Status.DONE:
        return Allowed(wanted)

    if failing := proof.failing_checks(task.checks.all()):
        return Allowed(task.status, some_of(failing))
    if project.requires_evidence and (lack := missing(actor, task)):
        return Allowed(task.status, f"the project requires evidence, and {lack}")

    if wanted == Status.DONE and is_drifted:
        return Allowed(Status.USER_TESTING, "its spec has changed since it was pinned")
    if wanted == Status.DONE and project.done_policy == DonePolicy.PEOPLE:
        return Allowed(Status.USER_TESTING, "in this project only a person sets done")
    return Allowed(wanted)


def check_not_drifted(task: Task) -> None:
    if task.is_drifted:
        raise Invalid(
            f"{task.key} has drifted: its spec changed after it was pinned.",
            code=Code.TASK_DRIFTED,
            key=task.key,
        )
