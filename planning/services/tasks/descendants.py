from collections.abc import Iterable

from accounts.lib.prepared import batches_of
from planning.models import Task


def with_descendants(task_pks: Iterable[int]) -> set[int]:
    """Return these primary keys, and those of the live subtasks below them at any depth."""
    found = level = set(task_pks)
    while level:
        below = (Task.objects.live().filter(parent__in=pks) for pks in batches_of(list(level)))
        level = {pk for tasks in below for pk in tasks.values_list("pk", flat=True)} - found
        found = found | level
    return found
