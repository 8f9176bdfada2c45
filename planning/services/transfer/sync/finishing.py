"""How far a task moves when its file says that it is finished.

Whoever runs the sync, an agent may have ticked the box, so the rules for agents apply.
"""

from accounts.actor import Actor
from planning.models import Change, ChangeKind, Status, Task
from planning.models.tasks import DELIVERED
from planning.services.history.facts import STANDS
from planning.services.transfer.merging import Merge, Remembered, Said, plan_merge
from planning.services.work import workflow

ON_ITS_WAY = (Status.TODO, Status.IN_PROGRESS, Status.USER_TESTING)


def plan_synced_merge(task: Task, base: Remembered, said: Said) -> Merge:
    """Plan a merge in which work on a task, here and in its file, is no conflict."""
    before, wanted = base["status"], said.fields["status"]
    is_ticked = wanted == Status.DONE != before and task.status in ON_ITS_WAY
    # The tick that is taken back may have been held in user-testing.
    is_in_review = task.status == Status.USER_TESTING
    is_unticked = before == Status.DONE != wanted and is_in_review and not was_reopened(task)
    is_shelved = task.status in DELIVERED and {before, wanted} <= {*workflow.NOT_STARTED}

    # `--write` may have ticked the box before the task was reopened.
    is_overruled = is_ticked and was_reopened(task)

    assumed = task.status if is_ticked or is_unticked else before
    assumed = wanted if is_shelved or is_overruled else assumed
    merge = plan_merge(task, base | {"status": assumed}, said)
    if merge.values["status"] != wanted:
        merge.values["status"] = before
    if is_overruled:
        message = f"Its file says done, but it was reopened in Driftline, and stays {task.status}."
        merge.conflicts.append(message)
    return merge


def was_reopened(task: Task) -> bool:
    """Tell whether the task has left `done` since its file last said something new of it."""
    history = Change.objects.filter(subject_id=task.public_id).order_by("-pk")
    history = history.filter(STANDS)
    for kind, values in history.values_list("kind", "values"):
        if kind == ChangeKind.MERGED:
            break
        if values.get("status", [""])[0] == Status.DONE:
            return True
    return False


def hold_back(actor: Actor, merge: Merge, *, is_drifted: bool) -> None:
    """Lower the status that a merge sets to the furthest that the project allows, and say why."""
    task, wanted = merge.task, merge.edits.get("status", "")
    allowed, reason = workflow.furthest_allowed(actor, task, wanted, is_drifted=is_drifted)
    if not reason:
        return

    merge.edits["status"] = allowed
    if allowed == task.status:
        del merge.edits["status"]
    merge.notes.append(f"Its file says {wanted}, but it is {allowed}: {reason}.")
