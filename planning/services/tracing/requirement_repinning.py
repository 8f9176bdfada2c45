"""Giving restored sections their requirements back, with their tasks. Call it inside `writing`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from accounts.errors import Invalid
from planning.models import Change, ChangeKind, Requirement, RequirementPin, Section, Task
from planning.services.history import deletions
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tracing import derived_criteria
from planning.services.tracing.criteria import criteria_of
from planning.services.tracing.repinning import Relinked, replans_or_delivers
from planning.services.tracing.requirement_drift import apply_plan
from planning.services.tracing.requirement_plans import RequirementPlan


@dataclass
class RemovedPin:
    """A pin that was removed after its requirement's section was deleted."""

    task_id: str
    requirement: Requirement
    values: dict[str, Any]
    had_criteria: bool
    is_obsolete: bool = False


def restore_requirements(
    journal: Journal, plan: RequirementPlan, changes: Mapping[Section, Recorder]
) -> Relinked:
    """Apply a plan of restoration. `changes` has its PRD sections, in the plan's order."""
    returning = {each.public_id: each for each in plan.reworded}
    removed = removed_pins(list(changes), returning)
    tasks = Task.objects.select_related("project").in_bulk(
        {each.task_id for each in removed}, field_name="public_id"
    )

    # They go back in as they were, drifted, and the plan then compares them like any other.
    wanted = [each for each in removed if not each.is_obsolete]
    for each in wanted:
        pin = RequirementPin(task=tasks[each.task_id], requirement=each.requirement, **each.values)
        changes[each.requirement.section].insert([pin])

    apply_plan(journal, plan, list(changes))
    for each in wanted:
        if each.had_criteria:
            derive_again(journal, tasks[each.task_id], each.requirement)

    pinning = RequirementPin.objects.filter(requirement__in=returning.values()).values("task")
    linked = Task.objects.live().filter(pk__in=pinning).defer("description").order_by("pk")
    unlinked = dict.fromkeys(tasks[each.task_id] for each in removed if each.is_obsolete)
    return Relinked(list(linked), [task for task in unlinked if not task.deleted_at])


def removed_pins(sections: list[Section], returning: dict[str, Requirement]) -> list[RemovedPin]:
    """Read from history which pins went, and which of them would now mislead."""
    writes = {each.change_set_id: each for each in deletions.latest_deletions(sections).values()}
    removed: dict[str, dict[str, RemovedPin]] = {}

    for deletion in writes.values():
        told = Change.objects.filter(
            change_set=deletion.change_set_id, kind=ChangeKind.SPEC_DELETED
        )
        task_ids = list(told.values_list("subject_id", flat=True))

        for change in deletions.changes_since(deletion, task_ids).iterator():
            own = removed.setdefault(change.subject_id, {})
            for part in change.parts:
                is_removal = part["table"] == "requirement-pin" and part["after"] is None
                if is_removal and (requirement := returning.get(part["key"][1])):
                    had_criteria = removes_criteria_of(change, requirement)
                    pin = RemovedPin(change.subject_id, requirement, part["before"], had_criteria)
                    own[requirement.public_id] = pin

            if replans_or_delivers(change):
                for pin in own.values():
                    pin.is_obsolete = True

    return [pin for own in removed.values() for pin in own.values()]


def removes_criteria_of(change: Change, requirement: Requirement) -> bool:
    removals = (p["before"] for p in change.parts if p["table"] == "criterion" and not p["after"])
    return any(each.get("requirement", {}).get("id") == requirement.public_id for each in removals)


def derive_again(journal: Journal, task: Task, requirement: Requirement) -> None:
    change = journal.record(task, ChangeKind.UPDATED)
    wanted = [(requirement, each) for each in derived_criteria.wanted_for(requirement)]

    # A task that has no room for them must not keep a section from coming back.
    with suppress(Invalid):
        derived_criteria.append(change, task, criteria_of(task), wanted)
        change.save_new_version()
