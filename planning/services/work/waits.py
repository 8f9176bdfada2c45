"""What a task waits for. `readiness.py` has the same rules as conditions of a query."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import Count, F, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import some_of
from accounts.lib.prepared import prepared
from accounts.lib.prepared.round_trips import reading_together
from accounts.lib.wording import counted, day_or_moment
from planning.models import Link, Task
from planning.models.lineage import WithAncestors
from planning.services.tasks.subtasks import ancestors_of
from planning.services.work import readiness

OWN_FIELDS = ("key", "parent_id", "defer_until", "is_asking", "retry_at")
HIDDEN = "a task that you cannot see"


@dataclass(frozen=True)
class Waits:
    """It is true if anything holds the task back. Ancestors' blockers and deferrals count."""

    blockers: list[str] = field(default_factory=list)  # their keys
    deferred_until: datetime | None = None
    open_subtasks: int = 0
    # The nearest ancestor that holds it back.
    through: str = ""
    is_asking: bool = False
    retry_at: datetime | None = None  # after a failure

    def __bool__(self) -> bool:
        of_a_run = self.is_asking or self.retry_at
        return bool(self.blockers or self.deferred_until or self.open_subtasks or of_a_run)

    def __str__(self) -> str:
        return self.in_words(limit=20)

    @property
    def briefly(self) -> str:
        return self.in_words(limit=2)

    def in_words(self, limit: int) -> str:
        """Return words that follow "waits", such as "for MC-001 and until 2030-01-31"."""
        reasons = [f"for {some_of(self.blockers, limit)}"] if self.blockers else []
        if self.deferred_until:
            reasons.append(f"until {day_or_moment(self.deferred_until)}")
        if self.through:
            reasons[-1] += f" (as part of {self.through})"
        if self.open_subtasks:
            reasons.append(f"for {counted(self.open_subtasks, 'subtask')}")
        if self.is_asking:
            reasons.append("for an answer")
        if self.retry_at:
            reasons.append(f"to be retried at {day_or_moment(self.retry_at)}")
        return " and ".join(reasons)


def waits_of(actor: Actor, task: Task) -> Waits:
    if task.parent_id:
        return waits_by_task(actor, [task.pk])[task.pk]

    pks = [task.pk]
    with reading_together(lambda: [blocks_on.sql(pks), open_subtask_counts.sql(pks)]):
        blockers, counts = blockers_by_task(actor, pks), dict(open_subtask_counts(pks))

    waits = along_lineage(task.pk, {task.pk: task}, blockers, timezone.now())
    return replace(waits, open_subtasks=counts.get(task.pk, 0))


def blockers_of(actor: Actor, task: Task) -> str:
    """List a task's unfinished blockers in words, without naming those the actor cannot see."""
    blockers = blockers_by_task(actor, [task.pk, *(each.pk for each in ancestors_of(task))])
    return some_of(dict.fromkeys(key for keys in blockers.values() for key in keys))


def blockers_by_task(actor: Actor, task_pks: list[int]) -> dict[int, list[str]]:
    # A statement is kept for each length of the list, so only the usual length is prepared.
    query = blocks_on if len(task_pks) == 1 else blocks_on.build
    blockers = defaultdict(list)
    for pk, key, project_pk in query(task_pks):
        blockers[pk].append(key if project_pk in actor.project_ids else HIDDEN)
    return blockers


@prepared
def blocks_on(task_pks: Sequence[int]) -> QuerySet[Link, tuple[int, str, int]]:
    is_unfinished = readiness.is_unfinished_block("target__project_id")
    blocks = Link.objects.filter(is_unfinished, target__in=task_pks).order_by("source_id")
    return blocks.values_list("target", "source__key", "source__project")


@prepared
def open_subtask_counts(task_pks: Sequence[int]) -> QuerySet[Task, tuple[int, int]]:
    subtasks = Task.objects.filter(readiness.is_unfinished(F("project_id")), parent__in=task_pks)
    return subtasks.values_list("parent").annotate(Count("pk"))


def waits_by_task(actor: Actor, task_pks: Sequence[int]) -> dict[int, Waits]:
    """Say what each of up to some hundred tasks waits for, in three queries."""
    if not task_pks:
        return {}

    lineage = WithAncestors(Task.objects.filter(pk__in=task_pks).values("pk"))
    rows = Task.objects.filter(pk__in=lineage).only(*OWN_FIELDS).in_bulk()

    blockers = blockers_by_task(actor, list(rows))

    counts = dict(open_subtask_counts.build(task_pks))

    now = timezone.now()
    return {
        pk: replace(along_lineage(pk, rows, blockers, now), open_subtasks=counts.get(pk, 0))
        for pk in task_pks
    }


def along_lineage(
    task_pk: int, rows: dict[int, Task], blockers: dict[int, list[str]], now: datetime
) -> Waits:
    keys, until, through = [], now, ""
    task = itself = rows.get(task_pk)

    while task:
        own, end = blockers.get(task.pk, []), task.defer_until or now
        if task.pk != task_pk and (own or end > now):
            through = through or task.key
        keys += own
        until = max(until, end)
        task = rows.get(task.parent_id or 0)

    retry_at = itself.retry_at if itself else None
    return Waits(
        list(dict.fromkeys(keys)),
        until if until > now else None,
        through=through,
        is_asking=bool(itself and itself.is_asking),
        retry_at=retry_at if retry_at and retry_at > now else None,
    )
