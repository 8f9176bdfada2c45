"""Changing tasks"""

from typing import Any

from accounts.actor import Actor
from accounts.scopes import Scope
from mcpserver import markdown
from mcpserver.markdown import url_line
from mcpserver.registry import Effect, tool
from planning.models import Task
from planning.serializers.tasks import NewComment, NewTask, OneTask, StatusUpdate, TaskUpdate
from planning.services import comments, tasks


def summary(task: Task) -> str:
    parts = [f"status: {task.status}", f"priority: {task.priority}", f"type: {task.type}"]
    if task.assignee:
        parts.append(f"assignee: {task.assignee.name}")
    if task.initiative:
        parts.append(f"initiative: {markdown.inline(task.initiative.name)}")
    return ", ".join(parts)


@tool(StatusUpdate, Scope.EDIT_TASKS, Effect.ADDS_ONCE)
def update_task_status(actor: Actor, task_id: str, status: str) -> str:
    """Move a task: in-progress when you start; blocked while it waits for automated validation;
    user-testing when that has passed; done only from user-testing, once the user has confirmed.
    Also add_comment at the start, on progress and at the end."""
    task, old_status = tasks.set_status(actor, task_id=task_id, status=status)

    if old_status == status:
        return f"{task.key} is already {status}."
    return f"{task.key} moved from {old_status} to {status}."


@tool(NewComment, Scope.EDIT_TASKS, Effect.ADDS)
def add_comment(actor: Actor, task_id: str, content: str) -> str:
    """Comment on a task as yourself: your plan at the start, progress and questions on the way,
    and at the end what changed and how to verify it."""
    comment = comments.add_comment(actor, task_id=task_id, content=content)
    outcome = f"{comment.public_id} is your new comment on {comment.task.key}."
    return f"{outcome}\n{url_line(actor, comment)}"


@tool(NewTask, Scope.EDIT_TASKS, Effect.ADDS)
def create_task(actor: Actor, **arguments: Any) -> str:
    """Create a task and get its key. Defaults: backlog, medium, feature; give status todo when it
    is ready to be worked on. Add acceptance criteria that can be checked."""
    task = tasks.create_task(actor, **arguments)
    outcome = f"{task.key} created: {markdown.inline(task.title)}"
    return "\n".join([outcome, summary(task), url_line(actor, task)])


@tool(TaskUpdate, Scope.EDIT_TASKS, Effect.OVERWRITES)
def update_task(actor: Actor, **arguments: Any) -> str:
    """Change only the fields given; for status use update_task_status. The string "null" clears
    initiativeId or assigneeId. A criteria list replaces the list, so send every id to keep: each
    keeps the fields you leave out. Record evidence in testRefs."""
    task, changed = tasks.update_task(actor, **arguments)

    if not changed:
        return f"{task.key} is unchanged: nothing given differs from what is stored."

    lines = [f"{task.key} updated: {', '.join(changed)}.", summary(task)]
    if "criteria" in changed:
        old, new = ({criterion["id"] for criterion in side} for side in changed["criteria"])
        if removed := old - new:
            lines.append(f"Criteria removed: {markdown.inline(', '.join(sorted(removed)))}.")
    return "\n".join(lines)


@tool(OneTask, Scope.DELETE_TASKS, Effect.OVERWRITES)
def delete_task(actor: Actor, task_id: str) -> str:
    """Delete a task: it leaves every list, search and link. Its key is never reused."""
    task = tasks.delete_task(actor, task_id=task_id)
    return f"{task.key} deleted: {markdown.inline(task.title)}"
