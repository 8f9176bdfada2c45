"""Giving restored sections their task links back. Call this inside `writing`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.utils.dateparse import parse_datetime

from accounts.errors import some_of
from planning.models import Change, ChangeKind, Pin, Revision, Section, Task
from planning.models.tasks import DELIVERED
from planning.services.history import deletions
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, save_fields
from planning.services.tracing import drift
from planning.services.tracing.pins import current_revisions


class Relinked(NamedTuple):
    """What became of the live tasks that implemented the sections when they were deleted."""

    linked: list[Task]
    left_unlinked: list[Task]

    @property
    def drifted(self) -> list[Task]:
        return [task for task in self.linked if task.is_drifted]

    def joined_with(self, later: "Relinked") -> "Relinked":
        """Join two outcomes of one write. Of a task in both, the later has the right drift."""
        linked = [task for task in self.linked if task not in later.linked] + later.linked
        return Relinked(linked, list(dict.fromkeys(self.left_unlinked + later.left_unlinked)))

    def sentences(self) -> list[str]:
        groups = {
            "Linked again": self.linked,
            "Drifted": self.drifted,
            "Not linked again, as they were replanned or delivered since": self.left_unlinked,
        }
        return [
            f"{label}: {some_of(task.key for task in tasks)}."
            for label, tasks in groups.items()
            if tasks
        ]


@dataclass
class FormerPin:
    """A pin as it was just before its section was deleted."""

    task_id: str
    section: Section
    deletion: Change
    was_drifted: bool
    was_blank: bool
    # These are set once the pin's row has been removed.
    version: int | None = None
    pinned_at: datetime | None = None
    is_obsolete: bool = False

    def note_removal(self, before: dict[str, Any]) -> None:
        self.version = before["revision"][1]
        self.pinned_at = parse_datetime(before.get("pinned_at", ""))


def restore_pins(
    journal: Journal,
    changes: Mapping[Section, Recorder],
    *,
    new_pairs: Mapping[Section, Recorder],
) -> Relinked:
    """Put back the pins of restored sections, each as drifted as it was before the deletion.

    A deleted section cannot change, so as a rule no text needs comparing.
    """
    former = former_pins(list(changes))
    without_texts = Task.objects.select_related("project").defer(
        "description", "project__description"
    )
    tasks = without_texts.in_bulk({each.task_id for each in former}, field_name="public_id")

    reattach_waiting_pins(changes, former)
    removed = [each for each in former if each.version]
    insert_removed_pins(changes, [each for each in removed if not each.is_obsolete], tasks)
    compared = compare_after_undo(changes)
    pin_pairs(changes, new_pairs, {(e.task_id, e.section.pk) for e in removed if e.is_obsolete})

    # A task that rested on a blank section was never told of the deletion.
    told = [each for each in former if not each.was_blank]
    causes = {tasks[each.task_id]: changes[each.section] for each in told if not each.is_obsolete}
    causes |= compared
    drift.update_drift_and_notify(journal, ChangeKind.SPEC_RESTORED, causes)

    unlinked = dict.fromkeys(tasks[each.task_id] for each in told if each.is_obsolete)
    return Relinked(
        linked=[task for task in causes if not task.deleted_at],
        left_unlinked=[task for task in unlinked if not task.deleted_at],
    )


def former_pins(sections: list[Section]) -> list[FormerPin]:
    deletion_of = deletions.latest_deletions(sections)
    by_write = defaultdict(list)

    for section in sections:
        deletion = deletion_of[section.public_id]
        for part in (part for part in deletion.parts if part["table"] == "pin"):
            before, was_blank = part["before"], part["after"] is None
            # The deletion recorded `is_drifted` only if it changed it.
            was_drifted = not was_blank and "is_drifted" not in before
            pin = FormerPin(part["key"][0], section, deletion, was_drifted, was_blank)
            if was_blank:
                pin.note_removal(before)
            by_write[deletion.change_set_id].append(pin)

    for pins in by_write.values():
        follow_tasks(pins)
    return [pin for pins in by_write.values() for pin in pins]


def follow_tasks(pins: list[FormerPin]) -> None:
    """Note which pins of one deletion were removed later, and which would now mislead.

    A removed pin would mislead if its task has since been given other sections, or has been
    delivered without this one.
    """
    by_task: dict[str, dict[str, FormerPin]] = defaultdict(dict)
    for pin in pins:
        by_task[pin.task_id][pin.section.public_id] = pin

    for change in deletions.changes_since(pins[0].deletion, by_task.keys()).iterator():
        own = by_task[change.subject_id]
        edits = [part for part in change.parts if part["table"] == "pin"]

        for edit in edits:
            if edit["after"] is None and (removed := own.get(edit["key"][1])):
                removed.note_removal(edit["before"])

        if replans_or_delivers(change):
            for pin in own.values():
                pin.is_obsolete |= pin.version is not None


def replans_or_delivers(change: Change) -> bool:
    edits_pins = any(part["table"] in ("pin", "requirement-pin") for part in change.parts)
    old, new = change.values.get("status", (None, None))
    is_delivered = new in DELIVERED and old not in DELIVERED
    return is_delivered or (edits_pins and change.kind != ChangeKind.ACKNOWLEDGED)


def reattach_waiting_pins(changes: Mapping[Section, Recorder], former: list[FormerPin]) -> None:
    """Reattach the pins of tasks that have not acknowledged the deletion."""
    was_drifted = {(each.task_id, each.section.pk): each.was_drifted for each in former}
    sections: dict[int | None, Section] = {section.pk: section for section in changes}

    waiting = Pin.objects.filter(section=None, revision__section__in=list(changes))
    loaded = waiting.select_related("task", "revision").order_by("pk")
    pins = list(loaded.defer("task__description", "revision__content"))

    for pin in pins:
        section = sections[pin.revision.section_id]
        # The deletion says nothing of a pin that an undo brought back after it.
        is_drifted = was_drifted.get((pin.task.public_id, section.pk), True)
        changes[section].assign(pin, section=section, is_drifted=is_drifted)
    save_fields(pins, "section", "is_drifted")


def insert_removed_pins(
    changes: Mapping[Section, Recorder], removed: list[FormerPin], tasks: Mapping[str, Task]
) -> None:
    revisions = Revision.objects.filter(section__in={each.section for each in removed})
    wanted = revisions.filter(version__in={each.version for each in removed}).defer("content")
    revision_at: dict[tuple[int | None, int | None], Revision] = {
        (each.section_id, each.version): each for each in wanted
    }

    by_section = defaultdict(list)
    for each in removed:
        pin = Pin(
            task=tasks[each.task_id],
            section=each.section,
            revision=revision_at[each.section.pk, each.version],
            is_drifted=each.was_drifted,
            pinned_at=each.pinned_at,
        )
        by_section[each.section].append(pin)

    for section, pins in by_section.items():
        changes[section].insert(pins)


def compare_after_undo(changes: Mapping[Section, Recorder]) -> dict[Task, Recorder]:
    """Compare the pins with their texts if there was an undo, and return the tasks that differ.

    Unlike any other write, an undo can change a deleted section's text and its pins.
    """
    deleted_by = deletions.latest_deletions(changes.keys()).values()
    if not (first := min(deleted_by, key=lambda each: each.pk, default=None)):
        return {}
    since = Change.objects.filter(project=first.project_id, pk__gte=first.pk)
    if not since.filter(details__has_key="undo").exists():
        return {}

    revisions, causes = current_revisions(list(changes)), {}
    for pin in drift.pins_on(changes.keys()):
        assert pin.section is not None
        if pin.is_drifted == drift.accepts(pin, revisions[pin.section_id].meaning):
            causes[pin.task] = change = changes[pin.section]
            change.update([pin], is_drifted=not pin.is_drifted)
    return causes


def pin_pairs(
    changes: Mapping[Section, Recorder],
    new_pairs: Mapping[Section, Recorder],
    obsolete: set[tuple[str, int]],
) -> None:
    """Pin each PRD section's tasks to its Tech Spec pair, if that is newly paired or blank."""
    paired = {each: change for each, change in changes.items() if each.prd_section_id}
    paired |= new_pairs
    revisions = current_revisions(list(paired))

    tasks_on = defaultdict(set)
    ends = [pk for each in paired for pk in (each.pk, each.prd_section_id)]
    pins = Pin.objects.filter(section__in=ends).select_related("task")
    for pin in pins.defer("task__description"):
        tasks_on[pin.section_id].add(pin.task)

    for section, change in paired.items():
        revision = revisions[section.pk]
        lacking = [
            Pin(task=task, section=section, revision=revision)
            for task in tasks_on[section.prd_section_id] - tasks_on[section.pk]
            if not revision.meaning
            or (section in new_pairs and (task.public_id, section.pk) not in obsolete)
        ]
        change.insert(lacking)
