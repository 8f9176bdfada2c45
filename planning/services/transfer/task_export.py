"""The tasks of a list, gathered for download."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Unpack

from django.db.models import Max
from django.db.models.functions import Length

from accounts.actor import Actor
from accounts.lib.prepared import batches_of
from planning.models import Link, LinkType, Task
from planning.services.tasks.access import visible_tasks
from planning.services.tasks.boards import found
from planning.services.tasks.selections import TaskFilters
from planning.services.transfer.formats.task_csv import Sheet

ROWS_AT_ONCE = 2_000


def sheet_of(actor: Actor, *, query: str = "", **filters: Unpack[TaskFilters]) -> Sheet:
    tasks = found(actor, query, filters)

    blocks = Link.objects.filter(
        type=LinkType.BLOCKS, target__in=tasks, source__in=visible_tasks(actor)
    )
    blockers = defaultdict(list)
    for task_pk, key in blocks.order_by("source_id").values_list("target_id", "source__key"):
        blockers[task_pk].append(key)

    longest = tasks.aggregate(longest=Max(Length("description"), default=0))["longest"]
    pks = list(tasks.order_by("pk").values_list("pk", flat=True))
    return Sheet(actor.organization, in_batches(actor, pks), blockers, longest)


def in_batches(actor: Actor, pks: list[int]) -> Iterator[Task]:
    """Read a few tasks at a time. A server-side cursor would not survive a connection pooler."""
    rows = visible_tasks(actor).select_related("assignee", "initiative", "parent")
    rows = rows.defer("initiative__description", "parent__description").order_by("pk")

    for batch in batches_of(pks, ROWS_AT_ONCE):
        yield from rows.filter(pk__in=batch)
