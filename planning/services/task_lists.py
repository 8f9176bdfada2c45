"""Finding tasks."""

import re
from collections.abc import Callable
from typing import TypedDict, Unpack

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from accounts.actor import Actor
from accounts.ids import as_public_id
from accounts.paging import COUNT_LIMIT, PAGE_SIZE, Page, page_in_creation_order
from accounts.scopes import Scope
from accounts.services.members import access_member
from planning.access import access_initiative, access_project, visible_tasks
from planning.keys import as_task_key
from planning.models import Task
from planning.search.index import ranked_matches
from planning.services.readiness import is_ready_for

# Chooses what to fetch of each task.
Showing = Callable[[QuerySet[Task]], QuerySet[Task]]

ISSUE_NUMBER = re.compile(r"[\w.-]*#[0-9]+")


class TaskFilters(TypedDict, total=False):
    project_slug: str
    initiative_id: str | None  # None: in no initiative
    assignee_id: str | None  # None: unassigned
    status: list[str]
    priority: list[str]
    type: list[str]
    ready: bool


def in_brief(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.only("key", "title", "status", "priority", "is_drifted")


def with_all_facts(tasks: QuerySet[Task]) -> QuerySet[Task]:
    tasks = tasks.select_related("project", "initiative", "assignee", "creator")
    return tasks.defer("description", "project__description", "initiative__description")


def filtered_tasks(actor: Actor, filters: TaskFilters) -> QuerySet[Task]:
    actor.require(Scope.VIEW_TASKS)
    return narrowed_tasks(actor, filters)


def narrowed_tasks(actor: Actor, filters: TaskFilters) -> QuerySet[Task]:
    """For a caller that has checked a scope of its own."""
    tasks = visible_tasks(actor)

    if filters.get("ready"):
        tasks = tasks.filter(is_ready_for(actor))

    if "project_slug" in filters:
        tasks = tasks.filter(project=access_project(actor, filters["project_slug"]))

    if "initiative_id" in filters:
        reference = filters["initiative_id"]
        tasks = tasks.filter(initiative=access_initiative(actor, reference) if reference else None)

    if "assignee_id" in filters:
        reference = filters["assignee_id"]
        tasks = tasks.filter(assignee=access_member(actor, reference) if reference else None)

    for name in ("status", "priority", "type"):
        if values := filters.get(name):
            tasks = tasks.filter(**{f"{name}__in": values})

    return tasks


def list_tasks(
    actor: Actor,
    *,
    after: int = 0,
    limit: int = PAGE_SIZE,
    showing: Showing = in_brief,
    **filters: Unpack[TaskFilters],
) -> Page[Task]:
    return page_in_creation_order(showing(filtered_tasks(actor, filters)), after, limit)


def search_tasks(
    actor: Actor,
    *,
    query: str,
    limit: int,
    skip: int = 0,
    showing: Showing = in_brief,
    **filters: Unpack[TaskFilters],
) -> Page[Task]:
    """Best match first. A task's key or old key finds it, ahead of those that mention it."""
    tasks = filtered_tasks(actor, filters)
    ranked = ranked_matches(query, among=tasks, limit=max(COUNT_LIMIT, skip + limit) + 1)

    named = tasks.filter(is_named_by(actor, query)).order_by(named_first(actor, query), "pk")
    ranked = list(dict.fromkeys([*named.values_list("pk", flat=True), *ranked]))

    shown = ranked[skip : skip + limit]
    found = showing(Task.objects.all()).in_bulk(shown)
    return Page([found[pk] for pk in shown], len(ranked), has_more=len(ranked) > skip + limit)


def is_named_by(actor: Actor, query: str) -> Q:
    return has_old_key(query) | has_key_or_id(actor, query)


def named_first(actor: Actor, query: str) -> Case:
    return Case(
        When(has_old_key(query), then=0), When(has_key_or_id(actor, query), then=1), default=2
    )


def has_old_key(query: str) -> Q:
    """`#12` and `shop#12` also find `acme/shop#12`."""
    key = query.strip()
    if not key:
        return Q(pk__in=[])

    is_same = Q(Exact(Lower("old_key"), Lower(Value(key))))
    if ISSUE_NUMBER.fullmatch(key):
        return is_same | Q(old_key__iendswith=key if key.startswith("#") else f"/{key}")
    return is_same


def has_key_or_id(actor: Actor, query: str) -> Q:
    if key := as_task_key(query):
        return Q(organization=actor.organization, key=key)
    return Q(public_id=query.lower()) if as_public_id(query) else Q(pk__in=[])
