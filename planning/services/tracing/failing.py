"""Keeping `Task.is_failing` in step with the results, so that a list needs no join."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from accounts.lib.prepared import batches_of
from planning.models import Evidence, EvidenceStatus, Task, TaskCheck
from planning.services.tracing import results

COMPARED_FIELDS = (
    *("type", "ref", "check_name", "status", "timestamp", "repeated_at", "added_at"),
    *("added_by_id", "overridden_by_id", "is_verified", "is_outdated", "tests"),
)


def failing_by_criteria(evidence: QuerySet[Any]) -> set[int]:
    """Return the primary keys of the failing tasks. A migration may pass its own table."""
    failed = evidence.filter(status=EvidenceStatus.FAIL).values("criterion")
    rows = evidence.filter(criterion__in=failed)

    by_criterion = defaultdict(list)
    for row in rows.values("criterion__task", "criterion", *COMPARED_FIELDS):
        owner = row.pop("criterion__task"), row.pop("criterion")
        by_criterion[owner].append(Evidence(**row))
    return {task_pk for (task_pk, _), own in by_criterion.items() if results.failures(own)}


def failing_by_checks(task_pks: list[int]) -> set[int]:
    by_task = defaultdict(list)
    for check in TaskCheck.objects.filter(task__in=task_pks).defer("message"):
        by_task[check.task_id].append(check)
    return {task_pk for task_pk, own in by_task.items() if results.failures(own)}


def flag_failing(tasks: Collection[Task]) -> None:
    """Set the flag of these tasks, among which one row may come several times."""
    failing: set[int] = set()
    for pks in batches_of(list({task.pk for task in tasks})):
        failing |= failing_by_criteria(Evidence.objects.filter(criterion__task__in=pks))
        failing |= failing_by_checks(pks)

    changed = [task for task in tasks if task.is_failing != (task.pk in failing)]
    for task in changed:
        task.is_failing = task.pk in failing
    for flag in (True, False):
        for pks in batches_of([task.pk for task in changed if task.is_failing == flag]):
            Task.objects.filter(pk__in=pks).update(is_failing=flag)


def flag_first_failures(tasks: QuerySet[Any], evidence: QuerySet[Any]) -> None:
    """Flag the failing ones of tasks that were stored before there was a flag."""
    for pks in batches_of(list(failing_by_criteria(evidence.filter(criterion__task__in=tasks)))):
        tasks.filter(pk__in=pks).update(is_failing=True)
