"""Tasks as people look over them: a board, a list, and the home page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Unpack

from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, Prefetch, Q, QuerySet, When

from accounts.actor import Actor, Door
from accounts.lib.paging import COUNT_LIMIT
from accounts.models import ApiKey, Role
from accounts.scopes import Scope
from planning.models import Change, Claim, ClaimState, Project, Status, Task
from planning.search.index import full_text_filter
from planning.search.labels import labels_in
from planning.search.names import identifiers_in
from planning.services.tasks.selections import TaskFilters, filtered_tasks
from planning.services.tasks.subtasks import subtasks_of
from planning.services.work.stuck import SETBACKS_BEFORE_BACKLOG
from planning.services.work.waits import waits_by_task
from planning.services.work.workflow import NOT_STARTED

CARDS_IN_COLUMN = 25
ROWS_IN_LIST = 100
ROWS_AT_HOME = 25
LABELS_OFFERED = 200

SHOWN_FIELDS = ["key", "title", "status", "priority", "type", "is_drifted", "is_failing"]
SHOWN_FIELDS += ["public_id", "assignee__public_id", "assignee__name", "assignee__role"]
SHOWN_FIELDS += ["labels", "due_date", "parent__key", "project__slug"]

MEANINGS = {
    Status.BACKLOG: "Not ready yet",
    Status.TODO: "Ready to be taken, unless it waits",
    Status.IN_PROGRESS: "Being worked on",
    Status.BLOCKED: "Waiting for automated validation",
    Status.USER_TESTING: "Waiting for a person's review",
    Status.DONE: "Accepted",
}

PROGRESS = Case(*(When(status=value, then=rank) for rank, value in enumerate(Status.values)))


@dataclass(frozen=True)
class Group:
    """The first tasks of a column or a list, and how many it has in all."""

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
    return (
        tasks.filter(full_text_filter(query) | identifiers_in(actor, query).matching())
        if query
        else tasks
    )


def best_first(actor: Actor, query: str) -> list[Case]:
    return [identifiers_in(actor, query).best_first()] if query else []


def with_card_fields(tasks: QuerySet[Task]) -> QuerySet[Task]:
    held = Claim.objects.filter(state=ClaimState.HELD).select_related("member")
    tasks = tasks.select_related("assignee", "parent", "project").only(*SHOWN_FIELDS)
    return tasks.prefetch_related(Prefetch("claims", held, to_attr="held_claims"))


def with_waits(actor: Actor, tasks: Iterable[Task]) -> list[Task]:
    """Give each task that has not started the attribute `waits`, which its card shows."""
    cards = list(tasks)
    waits = waits_by_task(actor, [task.pk for task in cards if task.status in NOT_STARTED])
    for task in cards:
        vars(task)["waits"] = waits.get(task.pk)
    return cards


def label_choices(project: Project, chosen: str) -> list[tuple[str, str]]:
    labels = {*labels_in(project, LABELS_OFFERED), chosen} - {""}
    return [(label, label) for label in sorted(labels)]


def board(
    actor: Actor, *, query: str = "", moved: Sequence[str] = (), **filters: Unpack[TaskFilters]
) -> list[Group]:
    """List each column's first tasks. Those whose keys are in `moved` show however long it is."""
    tasks = found(actor, query, filters)
    totals = dict(tasks.values_list("status").annotate(Count("pk")))

    # Sorting only the keys, and then fetching the few that show, keeps a large project quick.
    shown = {}
    for status in Status:
        urgent_first = [] if status == Status.DONE else ["-urgency"]
        column = tasks.filter(status=status).order_by(
            *best_first(actor, query), *urgent_first, "-updated_at", "-pk"
        )
        shown[status] = list(column.values_list("pk", flat=True)[:CARDS_IN_COLUMN])

    for pk, value in tasks.filter(key__in=moved[:ROWS_IN_LIST]).values_list("pk", "status"):
        if pk not in shown[Status(value)]:
            shown[Status(value)].insert(0, pk)

    cards = with_card_fields(Task.objects.all()).in_bulk(
        [pk for pks in shown.values() for pk in pks]
    )
    with_waits(actor, cards.values())
    return [
        Group([cards[pk] for pk in pks], totals.get(status, 0), status)
        for status, pks in shown.items()
    ]


def task_list(
    actor: Actor, *, page: str = "", query: str = "", **filters: Unpack[TaskFilters]
) -> Page[Task]:
    tasks = found(actor, query, filters)
    tasks = tasks.order_by(*best_first(actor, query), PROGRESS, "-urgency", "-pk")
    shown = Paginator(with_card_fields(tasks), ROWS_IN_LIST).get_page(page)
    shown.object_list = with_waits(actor, shown)
    return shown


def first_rows_of(actor: Actor, tasks: QuerySet[Task], limit: int = ROWS_AT_HOME) -> Group:
    return Group(with_waits(actor, with_card_fields(tasks)[:limit]), tasks.count())


def subtask_rows(actor: Actor, task: Task) -> Group:
    actor.require(Scope.VIEW_TASKS)
    return first_rows_of(actor, subtasks_of(task), ROWS_IN_LIST)


def waiting_for_review(
    actor: Actor, *, limit: int = ROWS_AT_HOME, **filters: Unpack[TaskFilters]
) -> Group:
    in_order = ("-urgency", "updated_at", "pk")
    waiting = filtered_tasks(actor, filters).filter(status=Status.USER_TESTING).order_by(*in_order)
    total = waiting.count()

    # The index has this order only within a project, so a long queue takes each one's first.
    if total > COUNT_LIMIT and not filters:
        queue = Task.objects.live().filter(status=Status.USER_TESTING).order_by(*in_order)
        firsts = (queue.filter(project=pk).values_list("pk")[:limit] for pk in actor.project_ids)
        waiting = Task.objects.filter(pk__in=[pk for rows in firsts for (pk,) in rows])

    return Group(with_waits(actor, with_card_fields(waiting.order_by(*in_order))[:limit]), total)


def my_open_tasks(actor: Actor, *, count_limit: int | None = None) -> Group:
    """List the furthest tasks first. With `count_limit`, counting stops at that number."""
    statuses = [each for each in reversed(Status.values) if each != Status.DONE]
    mine = filtered_tasks(actor, {"assignee_id": "me"})
    total = mine.filter(status__in=statuses).values("pk")[:count_limit].count()

    # One status at a time, so that few tasks are sorted.
    pks: list[int] = []
    while statuses and len(pks) < min(total, ROWS_AT_HOME):
        column = mine.filter(status=statuses.pop(0)).order_by("-urgency", "pk")
        pks += column.values_list("pk", flat=True)[: ROWS_AT_HOME - len(pks)]

    first = Task.objects.filter(pk__in=pks).order_by(PROGRESS.desc(), "-urgency", "pk")
    return Group(with_waits(actor, with_card_fields(first)), total)


def drifted_tasks(
    actor: Actor, *, limit: int = ROWS_AT_HOME, **filters: Unpack[TaskFilters]
) -> Group:
    drifted = filtered_tasks(actor, filters).filter(is_drifted=True)
    return first_rows_of(actor, drifted.order_by(PROGRESS.desc(), "pk"), limit)


def stalled_tasks(actor: Actor) -> Group:
    """List the actor's tasks whose claims keep expiring, and those of agents, who have no Home.

    Scripts written for 1.0.0 may call this. Home shows these among the stuck tasks.
    """
    stalled = filtered_tasks(actor, {"status": [Status.BACKLOG]}).filter(
        Q(creator=actor.member) | Q(creator__role=Role.AGENT),
        expiries_in_a_row__gte=SETBACKS_BEFORE_BACKLOG,
    )
    return first_rows_of(actor, stalled.order_by("pk"))


def has_seen_an_agent(actor: Actor) -> bool:
    keys = ApiKey.objects.filter(member__organization=actor.organization)
    by_token = Change.objects.filter(project_id__in=actor.project_ids, door=Door.TOKEN)
    return keys.exclude(last_used_at=None).exists() or by_token.exists()
