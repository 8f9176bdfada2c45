"""Finding tasks."""

from typing import Any, Unpack

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.lib.paging import COUNT_LIMIT, PAGE_SIZE, Page, page_in_creation_order
from accounts.lib.prepared import prepared
from accounts.scopes import Scope
from planning.models import Task
from planning.search.index import matched_task_filter, ranked_matches
from planning.search.names import TaskIdentifiers, identifiers_in
from planning.services.tasks.selections import (
    TaskFilters,
    filtered_tasks,
    selected_tasks,
    selection_for_a_list,
)

BRIEF_FIELDS = ["key", "title", "status", "priority", "is_drifted", "is_failing"]
BRIEF_FIELDS += ["parent__key", "labels", "defer_until", "due_date"]


def for_listing(tasks: QuerySet[Task], is_brief: bool) -> QuerySet[Task]:
    if is_brief:
        return tasks.select_related("parent").only(*BRIEF_FIELDS)

    tasks = tasks.select_related("project", "initiative", "assignee", "creator", "parent")
    return tasks.defer(
        "description", "project__description", "initiative__description", "parent__description"
    )


def list_tasks(
    actor: Actor,
    *,
    after: int = 0,
    limit: int = PAGE_SIZE,
    is_brief: bool = True,
    **filters: Unpack[TaskFilters],
) -> Page[Task]:
    tasks = for_listing(filtered_tasks(actor, filters), is_brief)
    return page_in_creation_order(tasks, after, limit)


def search_tasks(
    actor: Actor,
    *,
    query: str,
    limit: int,
    skip: int = 0,
    is_brief: bool = True,
    **filters: Unpack[TaskFilters],
) -> Page[Task]:
    """Find tasks, best match first. A task named by its key comes before those that mention it."""
    actor.require(Scope.VIEW_TASKS)
    selection = selection_for_a_list(actor, filters)

    named = [pk for (pk,) in named_tasks(*identifiers_in(actor, query), **selection)]
    mentioning = ranked_matches(
        query, allowed=selected_match.sql(**selection), limit=max(COUNT_LIMIT, skip + limit) + 1
    )
    ranked = list(dict.fromkeys([*named, *mentioning]))

    shown = ranked[skip : skip + limit]
    found = {task.pk: task for task in listed_tasks(shown, is_brief)}
    rows = [found[pk] for pk in shown]
    return Page(rows, len(ranked), has_more=len(ranked) > skip + limit, ranked_ahead=skip)


@prepared
def named_tasks(*parts: Any, **selection: Any) -> QuerySet[Task, tuple[int]]:
    names = TaskIdentifiers(*parts)
    tasks = selected_tasks(**selection).filter(names.matching())
    return tasks.order_by(names.best_first(), "pk").values_list("pk")


@prepared
def selected_match(**selection: Any) -> QuerySet[Task, tuple[int]]:
    return selected_tasks(**selection).filter(matched_task_filter()).values_list("pk")


@prepared
def listed_tasks(pks: list[int], is_brief: bool) -> QuerySet[Task]:
    return for_listing(Task.objects.filter(pk__in=pks), is_brief)
