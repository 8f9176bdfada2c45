"""How far each task is proven, as coverage counts it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from graphlib import TopologicalSorter

from django.db.models import QuerySet

from planning.models import Evidence, Task
from planning.services.tracing import proof
from planning.services.work.readiness import has_subtasks


@dataclass(frozen=True)
class Work:
    task: Task
    is_parent: bool
    criteria: int
    proven: int
    lacking: list[str]
    # The failures on the default branch that ended its proof, and whether it lacks nothing else.
    regressions: list[Evidence]
    was_proven: bool
    # The time of the oldest run that its proof rests on.
    proven_at: datetime | None

    def for_pin(self, pinned_at: datetime | None) -> "Work":
        """Return this work as it counts for something that the task pinned at that time."""
        # A parent's subtasks may be older than it is, and so than the pins that it was made with.
        pinned_at = pinned_at or (self.task.created_at if self.is_parent else None)
        if not (pinned_at and self.proven_at and self.proven_at < pinned_at):
            return self
        lacking = [*self.lacking, "it was proven before it pinned this"]
        return replace(self, proven=0, lacking=lacking, was_proven=False)

    def with_subtasks(self, subtasks: list["Work"]) -> "Work":
        parts = [self, *subtasks]
        unproven = [f"its subtask {e.task.key} is not proven" for e in subtasks if e.lacking]
        return replace(
            self,
            lacking=[*self.lacking, *unproven],
            regressions=[failure for each in parts for failure in each.regressions],
            was_proven=all(each.was_proven for each in parts),
            proven_at=min((each.proven_at for each in parts if each.proven_at), default=None),
        )


def work_on(task: Task, *, is_parent: bool) -> Work:
    criteria = list(task.criteria.all())
    unproven = [each for each in criteria if proof.shortfall(task, each)]
    of_checks = proof.failing_checks(task.checks.all())
    regressions = {each: proof.regressions(each) for each in unproven}
    # The run that ended a proof has failed its task's check too, if it named the task.
    is_held = bool(of_checks) and not any(regressions.values())
    times = (
        proof.last_passed_at(task, each) if regressions.get(each) else proof.proven_at(task, each)
        for each in criteria
    )

    return Work(
        task,
        is_parent,
        criteria=len(criteria),
        proven=len(criteria) - len(unproven),
        lacking=proof.shortfalls(task, criteria, is_parent=is_parent) + of_checks,
        regressions=[failure for own in regressions.values() for failure in own],
        was_proven=bool(criteria or is_parent) and all(regressions.values()) and not is_held,
        proven_at=min(filter(None, times), default=None),
    )


def work_by_pk(tasks: QuerySet[Task]) -> dict[int, Work]:
    """Sum up each task's proof. A parent's includes that of its subtasks, at any depth."""
    own = own_work_by_pk(tasks)
    wanted, subtasks = list(own), defaultdict(list)

    parent_pks = [pk for pk, each in own.items() if each.is_parent]
    while parent_pks:
        level = own_work_by_pk(Task.objects.live().filter(parent__in=parent_pks))
        for pk, each in level.items():
            subtasks[each.task.parent_id].append(pk)
        parent_pks = [pk for pk, each in level.items() if each.is_parent and pk not in own]
        own |= level

    graph = {pk: subtasks[pk] for pk in own}
    for pk in TopologicalSorter(graph).static_order():
        if graph[pk]:
            own[pk] = own[pk].with_subtasks([own[each] for each in graph[pk]])
    return {pk: own[pk] for pk in wanted}


def own_work_by_pk(tasks: QuerySet[Task]) -> dict[int, Work]:
    rows = tasks.defer("description").order_by("pk").annotate(is_parent=has_subtasks())
    return {
        task.pk: work_on(task, is_parent=task.is_parent)
        for task in rows.prefetch_related("project", "criteria__evidence", "checks")
    }
