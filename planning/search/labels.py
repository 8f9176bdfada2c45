"""Finding tasks by label. Case is folded in Python, since SQLite does that only for ASCII."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q

from accounts.lib.names import one_line
from accounts.lib.prepared import batches_of, insert
from planning.models import LabelEntry, Project, Task


def fold_label(label: str) -> str:
    return one_line(label).casefold()


def index_labels(tasks: list[Task]) -> None:
    """Replace these tasks' entries. A deleted task has none."""
    for batch in batches_of(tasks):
        LabelEntry.objects.filter(task__in=batch).delete()
        insert(list(entries_for(batch)))


def entries_for(tasks: list[Task]) -> Iterable[LabelEntry]:
    for task in (each for each in tasks if not each.deleted_at):
        for folded in dict.fromkeys(map(fold_label, task.labels)):
            yield LabelEntry(task_id=task.pk, project_id=task.project_id, folded=folded)


def has_label(folded: str) -> Q:
    return Q(Exists(LabelEntry.objects.filter(task=OuterRef("pk"), folded=folded)))


def labels_in(project: Project, limit: int) -> list[str]:
    entries = LabelEntry.objects.filter(project=project).order_by("folded")
    return list(entries.values_list("folded", flat=True).distinct()[:limit])
