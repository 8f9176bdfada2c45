"""A task's parent and its subtasks. No task has a deleted parent."""

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.prepared import batches_of
from notifications.models import EventType
from planning.models import Change, ChangeKind, Project, Task
from planning.models.lineage import WithAncestors
from planning.refusals import Code
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tasks import cycles
from planning.services.tasks.access import access_task


def parent_in(actor: Actor, project: Project, reference: str) -> Task:
    parent = access_task(actor, reference)
    check_in_project(parent, project)
    return parent


def check_in_project(parent: Task, project: Project) -> None:
    if parent.project != project:
        raise Invalid(
            f"{parent.key} is in project {parent.project.slug}. "
            f"A task's parent must be in the same project, {project.slug}.",
            code=Code.OTHER_PROJECT,
        )


def check_parent(task: Task, parent: Task) -> None:
    if parent == task:
        raise Invalid(f"{task.key} cannot be its own parent.", code=Code.PARENT_CYCLE)

    if cycles.refused_edges(task.project, [cycles.parent_edge(parent, task)]):
        raise Invalid(
            f"{task.key} cannot be a subtask of {parent.key}: that would be a cycle. One of them "
            "already waits for the other, as a parent or through blockers.",
            code=Code.PARENT_CYCLE,
        )


def ancestors_of(task: Task) -> list[Task]:
    """List the parent first. The other ancestors come without their descriptions."""
    if not task.parent:
        return []

    parent = Task.objects.filter(pk=task.parent.pk).values("pk")
    rows = Task.objects.filter(pk__in=WithAncestors(parent)).defer("description").in_bulk()
    line = [task.parent]
    while ancestor := rows.pop(line[-1].parent_id, None):
        line.append(ancestor)
    return line


def subtasks_of(task: Task) -> QuerySet[Task]:
    return Task.objects.live().filter(parent=task).order_by("pk")


def current_parent(task: Task) -> Task | None:
    """Read the parent again, since a write may have moved it on."""
    return Task.objects.defer("description").get(pk=task.parent_id) if task.parent_id else None


def hand_subtasks_up(journal: Journal, deletion: Recorder, task: Task) -> None:
    """Give a deleted task's subtasks to its parent, and note them for restoring."""
    subtasks = list(task.subtasks.select_related("project", "parent").order_by("pk"))
    for subtask in subtasks:
        set_parent(journal, subtask, task.parent)

    if subtasks:
        deletion.details["subtasks"] = [each.public_id for each in subtasks]


def former_subtasks(task: Task) -> list[Task]:
    """List the subtasks that a deleted task had, unless they have been moved since."""
    deletions = Change.objects.filter(subject_id=task.public_id, kind=ChangeKind.DELETED)
    details = deletions.order_by("pk").values_list("details", flat=True).last() or {}

    unmoved = Task.objects.filter(parent=task.parent).select_related("project", "parent")
    batches = batches_of(details.get("subtasks", []))
    return [each for ids in batches for each in unmoved.filter(public_id__in=ids).order_by("pk")]


def set_parent(journal: Journal, task: Task, parent: Task | None) -> None:
    change = journal.record(task, ChangeKind.UPDATED)
    change.assign(task, parent=parent)
    change.save_new_version()
    if not task.deleted_at:
        journal.announce_task(task, EventType.TASK_UPDATED, fields=["parent"])
