"""Turning a caller's filters into a query for tasks."""

from datetime import datetime
from typing import Any, TypedDict

from django.db.models import QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.scopes import Scope
from accounts.services.members import access_member
from planning.models import Task
from planning.search.labels import fold_label, has_label
from planning.services.projects.access import access_project
from planning.services.specs.access import access_initiative
from planning.services.tasks.access import access_task
from planning.services.work.readiness import is_ready_for

# The arguments of `selected`. They are plain values, so that a prepared query can take them.
Selection = dict[str, Any]
# Each label is an argument of its own, as a prepared query cannot loop over a list.
LABEL = "label_"


class TaskFilters(TypedDict, total=False):
    project_slug: str
    initiative_id: str | None  # None: in no initiative
    assignee_id: str | None  # None: unassigned
    status: list[str]
    priority: list[str]
    type: list[str]
    labels: list[str]  # a task must have all of them
    parent_id: str | None  # None: no subtask
    ready: bool


def selection_of(actor: Actor, filters: TaskFilters) -> Selection:
    """Resolve the filters' ids. This checks no scope, so the caller must."""
    selection: Selection = {"project_id__in": actor.project_ids}

    if filters.get("ready"):
        selection |= ready_for(actor)

    if "project_slug" in filters:
        selection["project_id__in"] = [access_project(actor, filters["project_slug"]).pk]

    if "initiative_id" in filters:
        reference = filters["initiative_id"]
        selection["initiative_id"] = access_initiative(actor, reference).pk if reference else None

    if "assignee_id" in filters:
        reference = filters["assignee_id"]
        selection["assignee_id"] = access_member(actor, reference).pk if reference else None

    if "parent_id" in filters:
        reference = filters["parent_id"]
        selection["parent_id"] = access_task(actor, reference).pk if reference else None

    labels = sorted(set(map(fold_label, filters.get("labels", []))) - {""})
    selection |= {f"{LABEL}{index}": label for index, label in enumerate(labels)}

    for name in ("status", "priority", "type"):
        if values := filters.get(name):
            selection[f"{name}__in"] = values

    return selection


def selection_for_a_list(actor: Actor, filters: TaskFilters) -> Selection:
    """An initiative's tasks are all in its project. Told both, SQLite would read the project."""
    selection = selection_of(actor, filters)
    if selection.get("initiative_id") and "project_slug" not in filters:
        del selection["project_id__in"]
    return selection


def ready_for(actor: Actor) -> Selection:
    return {"ready_for": actor.member.pk, "ready_at": timezone.now()}


def selected_tasks(
    *, ready_for: int | None = None, ready_at: datetime | None = None, **lookups: Any
) -> QuerySet[Task]:
    labels = [lookups.pop(name) for name in list(lookups) if name.startswith(LABEL)]
    tasks = Task.objects.live().filter(*map(has_label, labels), **lookups)

    if ready_for is None or ready_at is None:
        return tasks
    return tasks.filter(is_ready_for(ready_for, ready_at))


def filtered_tasks(actor: Actor, filters: TaskFilters) -> QuerySet[Task]:
    actor.require(Scope.VIEW_TASKS)
    return selected_tasks(**selection_for_a_list(actor, filters))
