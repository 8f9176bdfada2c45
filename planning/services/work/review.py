"""A person's decisions: moving tasks, accepting work, sending it back, and settling drift."""

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.scopes import Scope
from planning.models import ChangeKind, Status
from planning.services.history.journal import writing
from planning.services.tasks import comments, tasks
from planning.services.tasks.access import access_task
from planning.services.tasks.bulk import MOST_AT_ONCE, check_count
from planning.services.tracing import pins
from planning.services.tracing.acknowledging import acknowledge
from planning.services.work import leases, parents


def move_tasks(actor: Actor, *, task_ids: list[str], status: str) -> None:
    """Move all of these tasks, or none if one of them cannot be moved."""
    check_count(task_ids)

    with writing(actor):
        for task_id in task_ids:
            tasks.set_status(actor, task_id=task_id, status=status)


def accept(actor: Actor, *, task_ids: list[str], comment: str = "") -> None:
    with writing(actor):
        for task_id in task_ids[:MOST_AT_ONCE]:
            require_waiting(actor, task_id)
            if comment.strip():
                comments.add_comment(actor, task_id=task_id, content=comment)

        move_tasks(actor, task_ids=task_ids, status=Status.DONE)


def accept_unless_failing(actor: Actor, *, task_ids: list[str]) -> list[str]:
    """Accept many tasks at once. Leave out those with a failing check, and return their keys."""
    check_count(task_ids)

    with writing(actor):
        chosen = [access_task(actor, each) for each in task_ids]
        if sound := [task.key for task in chosen if not task.is_failing]:
            accept(actor, task_ids=sound)

    return [task.key for task in chosen if task.is_failing]


def send_back(actor: Actor, *, task_id: str, comment: str) -> None:
    if not comment.strip():
        raise Invalid("Say what is missing, so that whoever takes the task up knows.")

    with writing(actor) as journal:
        require_waiting(actor, task_id)
        task = comments.add_comment(actor, task_id=task_id, content=comment).task
        change = journal.record(task, ChangeKind.SENT_BACK)
        leases.give_back(journal, change, task, leases.claim_behind_assignee(task))
        parents.move_parents_on(journal)


def change_sections(actor: Actor, *, task_id: str, added: set[str], removed: set[str]) -> None:
    """Apply only what the person ticked or unticked, so that a pin made meanwhile stays."""
    with writing(actor):
        kept = {
            pin.revision.section_public_id
            for pin in pins.pins_of(access_task(actor, task_id))
            if not (pin.section and pin.section.pair and pin.section.pair.public_id in removed)
        }
        tasks.update_task(actor, task_id=task_id, spec_section_ids=sorted(kept - removed | added))


def acknowledge_as_shown(
    actor: Actor, *, task_id: str, mark: str, still_passing: list[str]
) -> None:
    acknowledge(actor, task_id=task_id, still_passing=still_passing, spec_version=mark)


def acknowledge_all(actor: Actor, *, task_ids: list[str]) -> int:
    """Acknowledge the drift of these tasks, and return how many had drifted."""
    check_count(task_ids)

    with writing(actor):
        outcomes = [acknowledge(actor, task_id=each) for each in task_ids]

    return sum(outcome.to_prove_again is not None for outcome in outcomes)


def require_waiting(actor: Actor, task_id: str) -> None:
    """Refuse if the task has left user-testing since the page was loaded."""
    actor.require(Scope.EDIT_TASKS)
    task = access_task(actor, task_id)

    if task.status != Status.USER_TESTING:
        raise Invalid(f"{task.key} is {task.status}, not user-testing. Nothing was changed.")
