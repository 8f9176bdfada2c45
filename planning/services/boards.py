"""Tasks as people look over them: a board, a list, and the home page."""

from dataclasses import dataclass
from typing import Unpack

from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, QuerySet, When

from accounts.actor import Actor
from accounts.models import ApiKey
from planning.models import Change, Priority, Status, Task
from planning.search.index import matching
from planning.services.task_lists import TaskFilters, filtered_tasks, is_named_by

CARDS_IN_COLUMN = 40
ROWS_IN_LIST = 100
ROWS_AT_HOME = 25

MEANINGS = {
    Status.BACKLOG: "Not ready yet",
    Status.TODO: "Ready to be taken",
    Status.IN_PROGRESS: "Being worked on",
    Status.BLOCKED: "Waiting for automated validation",
    Status.USER_TESTING: "Waiting for a person's review",
    Status.DONE: "Accepted",
}

URGENCY = Case(*(When(priority=value, then=rank) for rank, value in enumerate(Priority.values)))
PROGRESS = Case(*(When(status=value, then=rank) for rank, value in enumerate(Status.values)))


@dataclass(frozen=True)
class Group:
    """The first few of some tasks."""

    tasks: list[Task]
    total: int
    status: Status | None = None

    @property
    def meaning(self) -> str:
        return MEANINGS[self.status] if self.status else ""

    @property
    def rest(self) -> int:
        return self.total - len(self.tasks)


def found(actor: Actor, query: str, filters: TaskFilters) -> QuerySet[Task]:
    tasks = filtered_tasks(actor, filters)
    return tasks.filter(matching(query) | is_named_by(actor, query)) if query else tasks


def for_showing(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.select_related("assignee").defer("description")


def board(actor: Actor, *, query: str = "", **filters: Unpack[TaskFilters]) -> list[Group]:
    tasks = found(actor, query, filters)
    totals = dict(tasks.values_list("status").annotate(Count("pk")))

    columns = []
    for status in Status:
        urgent_first = [] if status == Status.DONE else [URGENCY.desc()]
        column = tasks.filter(status=status).order_by(*urgent_first, "-updated_at", "-pk")
        cards = list(for_showing(column)[:CARDS_IN_COLUMN])
        columns.append(Group(cards, totals.get(status, 0), status))
    return columns


def task_list(
    actor: Actor, *, page: str = "", query: str = "", **filters: Unpack[TaskFilters]
) -> Page[Task]:
    tasks = found(actor, query, filters).order_by(PROGRESS, URGENCY.desc(), "-pk")
    return Paginator(for_showing(tasks), ROWS_IN_LIST).get_page(page)


def first_few(tasks: QuerySet[Task]) -> Group:
    return Group(list(for_showing(tasks)[:ROWS_AT_HOME]), tasks.count())


def waiting_for_review(actor: Actor) -> Group:
    waiting = filtered_tasks(actor, {"status": [Status.USER_TESTING]})
    return first_few(waiting.order_by(URGENCY.desc(), "updated_at"))


def my_open_tasks(actor: Actor) -> Group:
    mine = filtered_tasks(actor, {"assignee_id": "me"}).exclude(status=Status.DONE)
    return first_few(mine.order_by(PROGRESS.desc(), URGENCY.desc(), "pk"))


def has_seen_an_agent(actor: Actor) -> bool:
    keys = ApiKey.objects.filter(member__organization=actor.organization)
    by_token = Change.objects.filter(project_id__in=actor.project_ids, door="token")
    return keys.exclude(last_used_at=None).exists() or by_token.exists()
