"""Tasks with the blockers and parents between them, for a page to draw."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db import models
from django.db.models import Case, F, Q, QuerySet, When

from accounts.actor import Actor
from accounts.scopes import Scope
from planning.models import Initiative, Link, LinkType, Status, Task, not_deleted
from planning.models.lineage import WithAncestors
from planning.models.lookups import is_referred_to_by
from planning.services.tasks.cycles import Edge
from planning.services.work import readiness
from planning.services.work.waits import Waits, waits_by_task
from planning.services.work.workflow import NOT_STARTED

TASKS_OF_INITIATIVE = 250
TASKS_AROUND = 60
STEPS_AROUND = 4

DONE_LAST = (Case(When(status=Status.DONE, then=1), default=0), "pk")


class State(models.TextChoices):
    READY = "ready"
    RUNNING = "running"
    WAITING = "waiting"
    FINISHED = "finished"


@dataclass(frozen=True)
class Node:
    task: Task
    waits: Waits

    @property
    def state(self) -> State:
        if self.task.status in readiness.finished_statuses(self.task.project):
            return State.FINISHED
        if self.task.status not in NOT_STARTED:
            return State.RUNNING
        return State.READY if self.task.status == Status.TODO and not self.waits else State.WAITING


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, Node]  # by public id, oldest first
    edges: list[Edge]
    is_cut: bool


def is_live_block() -> Q:
    return not_deleted("source") & not_deleted("target") & Q(type=LinkType.BLOCKS)


def blocks() -> QuerySet[Link]:
    return Link.objects.filter(is_live_block())


def graph_of_initiative(actor: Actor, initiative: Initiative) -> Graph:
    """Gather its tasks that have an edge, and the blockers and parents that they have elsewhere."""
    actor.require(Scope.VIEW_TASKS)

    has_edge = Q(parent__isnull=False) | readiness.has_subtasks()
    for end in ("source_id", "target_id"):
        has_edge |= is_referred_to_by(Link, end, is_live_block())

    own = first_pks(actor, Q(initiative=initiative) & has_edge, TASKS_OF_INITIATIVE)
    others = first_pks(actor, ~Q(pk__in=own) & (blocking(own) | above(own)), TASKS_OF_INITIATIVE)
    return graph_of(actor, [*own, *others], TASKS_OF_INITIATIVE)


def graph_around(actor: Actor, task: Task) -> Graph:
    """Gather what a task waits for and what waits for it, nearest first."""
    actor.require(Scope.VIEW_TASKS)
    found, before, after = [task.pk], [task.pk], [task.pk]

    for _ in range(STEPS_AROUND):
        if before:
            awaited = blocking(before) | Q(parent__in=before)
            before = first_pks(actor, ~Q(pk__in=found) & awaited, TASKS_AROUND)
        if after:
            waiting = Q(pk__in=blocks().filter(source__in=after).values("target")) | above(after)
            after = first_pks(actor, ~Q(pk__in=found) & waiting, TASKS_AROUND)

        found = list(dict.fromkeys([*found, *before, *after]))
        if len(found) > TASKS_AROUND:
            break

    return graph_of(actor, found, TASKS_AROUND)


def blocking(pks: list[int]) -> Q:
    """Select the blockers of these tasks and of their ancestors."""
    lineage = WithAncestors(Task.objects.filter(pk__in=pks).values("pk"))
    return Q(pk__in=blocks().filter(target__in=lineage).values("source"))


def above(pks: list[int]) -> Q:
    return Q(pk__in=Task.objects.filter(pk__in=pks, parent__isnull=False).values("parent"))


def first_pks(actor: Actor, condition: Q, limit: int) -> list[int]:
    """List one more than the limit, which shows that it cuts."""
    # The sum keeps SQLite from the project's index, through which it would read every task.
    tasks = Task.objects.live().alias(project_pk=F("project_id") + 0)
    tasks = tasks.filter(condition, project_pk__in=actor.project_ids).order_by(*DONE_LAST)
    return list(tasks.values_list("pk", flat=True)[: limit + 1])


def graph_of(actor: Actor, pks: list[int], limit: int) -> Graph:
    shown = pks[:limit]
    rows = Task.objects.filter(pk__in=shown).select_related("project").order_by("pk")
    fields = ("public_id", "key", "title", "status", "parent_id", "project__blocker_policy")
    tasks = {task.pk: task for task in rows.only(*fields)}

    def edges(pairs: Iterable[tuple[int | None, int]], *, is_parent: bool) -> list[Edge]:
        return [
            Edge(tasks[source].public_id, tasks[target].public_id, is_parent)
            for source, target in pairs
            if source in tasks and target in tasks
        ]

    links = blocks().filter(target__in=shown).order_by("pk").values_list("source", "target")
    parents = ((task.parent_id, task.pk) for task in tasks.values())
    waits = waits_by_task(actor, [pk for pk, task in tasks.items() if task.status in NOT_STARTED])

    return Graph(
        nodes={task.public_id: Node(task, waits.get(pk, Waits())) for pk, task in tasks.items()},
        edges=edges(links, is_parent=False) + edges(parents, is_parent=True),
        is_cut=len(pks) > limit,
    )
