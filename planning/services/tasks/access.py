"""Finding the tasks that an actor names. A missing one and a hidden one look alike."""

from typing import Any

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound, quoted
from accounts.ids import as_public_id
from accounts.lib.prepared import prepared
from accounts.lib.prepared.round_trips import reading_together
from planning.keys import as_task_key
from planning.models import Link, Media, Task, TaskQuerySet, not_deleted
from planning.refusals import Code
from planning.services.projects.access import reads_of_project_ids


def tasks_even_deleted(actor: Actor) -> TaskQuerySet:
    return Task.objects.filter(project_id__in=actor.project_ids)


def visible_tasks(actor: Actor) -> QuerySet[Task]:
    return tasks_even_deleted(actor).live()


def visible_links(actor: Actor, task: Task) -> QuerySet[Link]:
    return links_at(task.pk).filter(
        not_deleted("source"),
        not_deleted("target"),
        source__project_id__in=actor.project_ids,
        target__project_id__in=actor.project_ids,
    )


def links_at(task_pk: int) -> QuerySet[Link]:
    links = Link.objects.filter(Q(source_id=task_pk) | Q(target_id=task_pk))
    return links.select_related("source", "target")


def access_media(task: Task, reference: str) -> Media:
    """Find a file on a task that `access_task` has returned."""
    try:
        return task.media.get(public_id=as_public_id(reference) or "")
    except Media.DoesNotExist:
        raise NotFound(
            f"File {quoted(reference)} not found on {task.key}.", code=Code.MEDIA_NOT_FOUND
        ) from None


def tasks_with_relatives() -> QuerySet[Task]:
    return Task.objects.select_related("project", "initiative", "assignee", "creator")


@prepared
def task_with(**lookups: Any) -> QuerySet[Task]:
    return tasks_with_relatives().filter(**lookups)


def access_task(actor: Actor, reference: str, *, even_deleted: bool = False) -> Task:
    """Find a task by its key or its id."""
    lookups = lookups_for(actor, reference)
    with reading_together(lambda: [task_with.sql(**lookups), *reads_of_project_ids(actor)]):
        task = task_with.first(**lookups)
        return require_visible(actor, reference, task, even_deleted=even_deleted)


def lookups_for(actor: Actor, reference: str) -> dict[str, Any]:
    if key := as_task_key(reference):
        return {"organization_id": actor.organization.pk, "key": key}
    return {"public_id": as_public_id(reference) or ""}


def is_visible(actor: Actor, task: Task, *, even_deleted: bool = False) -> bool:
    return task.project_id in actor.project_ids and (even_deleted or not task.deleted_at)


def require_visible(
    actor: Actor, reference: str, task: Task | None, *, even_deleted: bool = False
) -> Task:
    if task and is_visible(actor, task, even_deleted=even_deleted):
        return task
    raise NotFound(f"Task {quoted(reference)} not found.", code=Code.TASK_NOT_FOUND)


def access_link(actor: Actor, task: Task, reference: str) -> Link:
    try:
        return visible_links(actor, task).get(public_id=as_public_id(reference) or "")
    except Link.DoesNotExist:
        raise NotFound(
            f"Link {quoted(reference)} not found on {task.key}.",
            code=Code.LINK_NOT_FOUND,
            key=task.key,
        ) from None
