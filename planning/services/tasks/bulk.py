"""Changing many tasks at once. If one of them cannot be changed, none is."""

from typing import Unpack

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.long_work import long_work
from planning.search.labels import fold_label
from planning.services.history.journal import writing
from planning.services.tasks import tasks
from planning.services.tasks.access import access_task

MOST_AT_ONCE = 500


def check_count(task_ids: list[str]) -> None:
    if not 0 < len(task_ids) <= MOST_AT_ONCE:
        raise Invalid(f"Select from 1 to {MOST_AT_ONCE} tasks.")


@long_work()
def edit_tasks(
    actor: Actor,
    *,
    task_ids: list[str],
    added_labels: list[str],
    removed_labels: list[str],
    **fields: Unpack[tasks.TaskFields],
) -> None:
    """Give the tasks these fields. Each keeps those of its labels that are not named."""
    check_count(task_ids)
    if not (fields or added_labels or removed_labels):
        raise Invalid("Choose what to change.")

    unwanted = set(map(fold_label, removed_labels))
    with writing(actor):
        for task in [access_task(actor, each) for each in task_ids]:
            kept = [label for label in task.labels if fold_label(label) not in unwanted]
            fields["labels"] = [*kept, *added_labels]
            try:
                tasks.update_task(actor, task_id=task.key, **fields)
            except Invalid as refusal:
                message = f"Nothing was changed. {task.key}: {refusal}"
                raise Invalid(message, code=refusal.code, **refusal.facts) from refusal


@long_work()
def delete_tasks(actor: Actor, *, task_ids: list[str]) -> None:
    check_count(task_ids)

    with writing(actor):
        for task_id in task_ids:
            tasks.delete_task(actor, task_id=task_id)
