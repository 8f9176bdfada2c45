"""Changing tasks"""

from accounts.actor import Actor
from accounts.lib.serializers import camel_case
from accounts.scopes import Scope
from mcpserver import markdown
from mcpserver.markdown import url_line
from mcpserver.registry import Call, tool_for
from planning.models import (
    Comment,
    Task,
)
from planning.models.tasks import DELIVERED
from planning.operations.tasks import tasks as operations
from planning.services.projects.readable import may_read, name_for
from planning.services.tasks import subtasks, tasks
from planning.services.work import workflow

USE_ADD_COMMENT = {"comment": "Use the tool add_comment."}


def summary(actor: Actor, task: Task) -> str:
    parts = [
        f"status: {markdown.status_of(task)}",
        f"priority: {task.priority}",
        f"type: {task.type}",
    ]
    if task.assignee:
        parts.append(f"assignee: {task.assignee.name}")
    if task.initiative:
        parts.append(f"initiative: {markdown.inline(name_for(actor, task.initiative))}")
    if actor.can(Scope.VIEW_TASKS):
        parts += [f"{name}: {value}" for name, value in markdown.structure_of(task).items()]
    return ", ".join([*parts, f"version: {task.version}"])


def missing_evidence(actor: Actor, task: Task) -> list[str]:
    is_due = task.status in DELIVERED and actor.can(Scope.VIEW_TASKS)
    missing = workflow.missing(actor, task) if is_due else ""
    return [f"Not proven yet: {markdown.inline(missing)}."] if missing else []


@tool_for(
    operations.update_task_status,
    misplaced=dict.fromkeys(["title", "priority", "assigneeId"], "Use the tool update_task.")
    | USE_ADD_COMMENT,
)
def update_task_status(call: Call, moved: tasks.MovedTask) -> str:
    """Move a task: in-progress when you start; blocked while it waits for automated validation;
    user-testing when that has passed; done only from user-testing, once the user has confirmed."""
    task, old_status = moved
    move = "is already" if old_status == task.status else f"moved from {old_status} to"
    lines = [f"{markdown.key_of(task)} {move} {task.status}.", f"version: {task.version}"]
    if parent := subtasks.current_parent(task):
        lines.append(f"Its parent {parent.key} is {markdown.status_of(parent)}.")
    return "\n".join([*lines, *missing_evidence(call.actor, task)])


@tool_for(operations.add_comment, keyed=True)
def add_comment(call: Call, comment: Comment) -> str:
    """Comment on a task, such as with your plan or progress. @name mails that person."""
    outcome = f"{comment.public_id} is your new comment on {markdown.key_of(comment.task)}."
    return f"{outcome}\n{url_line(call.actor, comment)}"


@tool_for(operations.create_task, keyed=True)
def create_task(call: Call, task: Task) -> str:
    """Create a task and get its key. Defaults: backlog, medium, feature; give status todo when it
    is ready to be worked on. Add acceptance criteria that can be checked."""
    lines = [
        f"{task.key} created: {markdown.inline(task.title)}",
        summary(call.actor, task),
        url_line(call.actor, task),
    ]

    if call.actor.can(Scope.VIEW_TASKS) and (twin := task.twin):
        lines.append(
            f"{twin.key} ({twin.status}) has the same title. If this repeats it, delete one."
        )
    return "\n".join([*lines, *missing_evidence(call.actor, task)])


@tool_for(
    operations.update_task,
    misplaced={
        "status": "Use the tool update_task_status.",
        "blockedBy": "Use the tool link_tasks.",
        **USE_ADD_COMMENT,
    },
)
def update_task(call: Call, updated: tasks.UpdatedTask) -> str:
    """Change only the fields given; for status use update_task_status. The string "null" clears
    an id or a date. A criteria list replaces the list, so send every id to keep: each
    keeps the fields you leave out. For evidence, prefer update_criterion."""
    task, changed = updated
    if not changed:
        outcome = f"{task.key} is unchanged: nothing given differs from what is stored."
        return f"{outcome}\n{summary(call.actor, task)}"

    lines = [
        f"{task.key} updated: {', '.join(map(camel_case, changed))}.",
        summary(call.actor, task),
    ]
    if removed := tasks.removed_criteria(changed):
        lines.append(f"Criteria removed: {markdown.inline(', '.join(sorted(removed)))}.")
    if "labels" in changed and not task.labels and call.actor.can(Scope.VIEW_TASKS):
        lines.append(f"Labels removed: {', '.join(changed['labels'][0])}.")
    if tasks.has_erased_description(changed):
        lines.append(
            "The description was erased. If you did not mean that, call restore with taskId "
            f'"{task.key}" and version {task.version - 1}. To keep a field, leave it out.'
        )
    return "\n".join(lines)


@tool_for(operations.delete_task)
def delete_task(call: Call, task: Task) -> str:
    """Delete a task: it leaves every list, search and link, but its subtasks stay. restore
    brings it back."""
    title = f": {markdown.inline(task.title)}" if may_read(call.actor, task) else "."
    return f"{markdown.key_of(task)} deleted{title}"
