"""What a file says of its tasks, and what it said of them last time."""

from collections.abc import Collection, Mapping
from typing import Any

from accounts.actor import Actor
from accounts.errors import quoted
from accounts.lib.prepared import batches_of
from planning.models import Change, ChangeKind, Project, Status, Task
from planning.services.history.facts import facts_of, is_of_kind
from planning.services.transfer.formats.columns import Field
from planning.services.transfer.formats.incoming import Notes
from planning.services.transfer.formats.vocabulary import PRIORITIES, STATUSES, TYPES
from planning.services.transfer.merging import (
    Merge,
    Remembered,
    Said,
    is_equal,
    plan_merge,
    remembered,
)
from planning.services.transfer.sync import finishing
from planning.services.transfer.task_import.drafts import Draft
from planning.services.transfer.task_import.linking import LINKS, Arrangement

# The column that speaks of each field of a task, and the value that it has without one.
FIELDS: dict[str, tuple[Field, Any]] = {
    "title": (Field.TITLE, None),
    "description": (Field.DESCRIPTION, ""),
    "status": (Field.STATUS, STATUSES.default),
    "priority": (Field.PRIORITY, PRIORITIES.default),
    "type": (Field.TYPE, TYPES.default),
    "assignee": (Field.ASSIGNEE, None),
    "labels": (Field.LABELS, []),
    "defer_until": (Field.DEFER_UNTIL, None),
    "due_date": (Field.DUE_DATE, None),
}
IMPORTED_BY_1_0_0 = ("title", "description", "status", "priority", "type", "assignee")
# An origin has the date of a status "deferred" under this name, if that date was still to come.
RUNNING_DEFERRAL = "running_deferral"


def keep_deferral_ended(draft: Draft, base: Remembered) -> None:
    """An export that still says "deferred" after the date does not take the task back."""
    until = remembered("defer_until", draft.task.defer_until)
    if draft.has_dated_deferral and base.get(RUNNING_DEFERRAL) == until:
        draft.task.status = Status.TODO


def running_deferral(draft: Draft) -> Remembered:
    is_running = draft.has_dated_deferral and (draft.task.status == Status.TODO or draft.held_as)
    until = remembered("defer_until", draft.task.defer_until)
    return {RUNNING_DEFERRAL: until if is_running else None}


def first_values(draft: Draft, arrangement: Arrangement) -> Remembered:
    """Return the origin of a new task. It has the defaults too, since nobody chose those."""
    fields = {name: getattr(draft.task, name) for name in FIELDS}
    said = Said(fields | {"parent": arrangement.parents.get(draft)}, draft.criteria)
    links = {LINKS: with_links_of(draft, [], arrangement)}
    return without_empty(said.values | links | running_deferral(draft))


def said_by(draft: Draft, stated: Collection[Field], parents: Mapping[Draft, Task | None]) -> Said:
    """Leave out what the file has no column for, and what could not be read or found."""
    task, incoming = draft.task, draft.incoming
    fields = {
        name: getattr(task, name)
        for name, (column, default) in FIELDS.items()
        if column in stated or getattr(task, name) != default
    }
    is_unsaid = {
        # Further texts alone must not replace a description.
        "description": Field.DESCRIPTION not in stated,
        "status": not incoming.status,
        "assignee": bool(incoming.assignees) and task.assignee is None,
        "defer_until": bool(incoming.defer_until) and task.defer_until is None,
        "due_date": bool(incoming.due_date) and task.due_date is None,
    }
    fields = {name: value for name, value in fields.items() if not is_unsaid.get(name)}

    if draft in parents and Field.PARENT in stated:
        fields["parent"] = parents[draft]
    return Said(fields, draft.criteria if draft.criteria or Field.CRITERIA in stated else None)


class Updater:
    """Decides what becomes of the tasks that are here already, and reports it."""

    def __init__(
        self, actor: Actor, stated: Collection[Field], arrangement: Arrangement, notes: Notes
    ) -> None:
        self.stated, self.arrangement, self.notes = stated, arrangement, notes
        self.actor = actor
        self.merges: list[Merge] = []
        self.outdated = 0

    def update(self, draft: Draft, task: Task, base: Remembered) -> None:
        merge = plan_merge(task, base, said_by(draft, self.stated, self.arrangement.parents))
        finishing.hold_back(self.actor, merge, is_drifted=task.is_drifted)
        unstated = [link for link in base.get(LINKS, []) if link[0] not in self.stated]
        merge.values[LINKS] = with_links_of(draft, unstated, self.arrangement)

        name = f"{draft} is {task.key}"
        if fields := merge.changed_fields:
            self.notes.add(
                "Updated from the file", f"{name}: {', '.join(fields).replace('_', ' ')}"
            )
        for conflict in merge.conflicts:
            self.notes.add("Conflicts, in which Driftline's value stays", f"{name}. {conflict}")
        for note in merge.notes:
            self.notes.add("Changes that could not be made in full", f"{name}. {note}")

        merge.values = without_empty(merge.values | running_deferral(draft))
        if fields or merge.values != without_empty(base):
            self.merges.append(merge)

    def leave(self, draft: Draft, task: Task, base: Remembered) -> None:
        said = said_by(draft, self.stated, self.arrangement.parents)
        if differing := changed_in_file(task, base, said):
            self.outdated += 1
            self.notes.add(
                "Here already and left as they are, though the file differs. "
                "If these are other tasks, give the file a source name",
                f"{draft} {quoted(draft.task.title)} is {task.key}: {', '.join(differing)}",
            )

        # New links are made in any case, and a later update must know that they are the file's.
        links = with_links_of(draft, base.get(LINKS, []), self.arrangement)
        if hasattr(task, "origin") and links != base.get(LINKS, []):
            self.merges.append(Merge(task, base | {LINKS: links}))

    def compare_download(self, draft: Draft, task: Task) -> None:
        """A download has no origin to compare with, so it cannot tell which side has changed."""
        said = said_by(draft, self.stated, self.arrangement.parents)
        if not task.deleted_at and (differing := changed_in_file(task, {}, said)):
            self.notes.add(
                "Left as they are, though the file differs, as it was downloaded from here",
                f"{draft} {quoted(draft.task.title)} is {task.key}: {', '.join(differing)}",
            )


def with_links_of(
    draft: Draft, links: list[list[str]], arrangement: Arrangement
) -> list[list[str]]:
    pairs = map(tuple, [*links, *arrangement.links_by_row.get(draft, [])])
    return list(map(list, sorted(set(pairs))))


def without_empty(values: Remembered) -> Remembered:
    return {name: value for name, value in values.items() if value}


def changed_in_file(task: Task, base: Remembered, said: Said) -> list[str]:
    """Name the fields in which the file differs both from last time and from the task."""
    return [
        name.replace("_", " ")
        for name, value in said.values.items()
        if not is_equal(value, base.get(name))
        and (name == "criteria" or not is_equal(value, remembered(name, getattr(task, name))))
    ]


def bases_of(project: Project, tasks: Collection[Task]) -> dict[Task, Remembered]:
    """Find what each task's file said last time."""
    bases = {task: task.origin.values for task in tasks if hasattr(task, "origin")}
    return bases | as_imported(project, [task for task in tasks if task not in bases])


def as_imported(project: Project, tasks: list[Task]) -> dict[Task, Remembered]:
    """Release 1.0.0 kept no origin, so undo in memory every edit that history has."""
    bases = {
        task.public_id: {name: remembered(name, getattr(task, name)) for name in IMPORTED_BY_1_0_0}
        for task in tasks
    }
    edits = Change.objects.filter(project=project).exclude(is_of_kind(ChangeKind.IMPORTED))

    for public_ids in batches_of(list(bases)):
        for change in edits.filter(subject_id__in=public_ids).order_by("-pk"):
            for name, (old, _) in facts_of(change).values.items():
                if name in IMPORTED_BY_1_0_0:
                    value = old["id"] if isinstance(old, dict) else remembered(name, old or "")
                    bases[change.subject_id][name] = value

    return {task: bases[task.public_id] for task in tasks}
