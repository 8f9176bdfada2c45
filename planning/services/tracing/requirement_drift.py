"""Applying a plan of requirements, and what that does to their tasks. Call it inside `writing`."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone

from accounts.lib.prepared import update
from planning.keys import requirement_key
from planning.models import ChangeKind, Project, Requirement, RequirementPin, Section, Task
from planning.services.history.batching import batched
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, Values, save_fields
from planning.services.tracing.drift import update_drift_and_notify
from planning.services.tracing.requirement_plans import Placed, RequirementPlan


def apply_plan(
    journal: Journal, plan: RequirementPlan, sections: Sequence[Section], *, is_minor: bool = False
) -> list[Task]:
    """Store the requirements of sections that were just written, in the order of the plan's texts.

    Return the live tasks that this made drift.
    """
    # The latest change of a section, so that all of these rows are reversed before any section.
    change = next((c for c in reversed(journal.changes) if isinstance(c.subject, Section)), None)
    if change is None:
        return []

    reworded = plan.reworded()
    pins = plan.affected_pins(reworded)
    placed = [
        (section, each)
        for section, in_section in zip(sections, plan.placed, strict=True)
        for each in in_section
    ]
    continued = [(section, each) for section, each in placed if each.requirement]
    insert_new(change, [(section, each) for section, each in placed if not each.requirement])
    with batched():
        update_continued(change, continued + plan.elsewhere)
    change.update(plan.removed, deleted_at=timezone.now())
    return update_pins(journal, change, plan, reworded, pins, is_minor=is_minor)


def insert_new(change: Recorder, placed: list[tuple[Section, Placed]]) -> None:
    if not placed:
        return

    project = Project.objects.get(pk=placed[0][0].initiative.project_id)
    rows = [each.new_row for _, each in placed]
    numbers = itertools.count(project.last_requirement_number + 1)
    for row, (section, _), number in zip(rows, placed, numbers, strict=False):
        # Assigning the section would take several times as long.
        row.project_id, row.section_id = project.pk, section.pk
        row._state.fields_cache["section"] = section
        row.key = requirement_key(project.prefix, number)

    project.last_requirement_number += len(rows)
    update(project, "last_requirement_number")
    change.insert(rows)

    for row, (_, each) in zip(rows, placed, strict=True):
        each.requirement = row


def update_continued(change: Recorder, placed: list[tuple[Section, Placed]]) -> None:
    for section, each in placed:
        if requirement := each.requirement:
            moved = {"section": section} if requirement.section_id != section.pk else {}
            if (wanted := each.new_wording | moved) or each.new_derived:
                change.assign(requirement, **wanted)
                vars(requirement).update(each.new_derived)
                save_fields([requirement], *wanted, *each.new_derived)


def update_pins(
    journal: Journal,
    change: Recorder,
    plan: RequirementPlan,
    reworded: dict[Requirement, Placed],
    pins: list[RequirementPin],
    *,
    is_minor: bool,
) -> list[Task]:
    causes: dict[ChangeKind, dict[Task, list[str]]] = defaultdict(lambda: defaultdict(list))

    with batched():
        for pin in pins:
            placed = reworded.get(pin.requirement)
            was_drifted = pin.is_drifted

            if placed and is_minor and not was_drifted:
                edited = move_pin(change, pin, placed)
            else:
                is_drifted = placed is None or plan.would_drift(pin, placed)
                edited = change.assign(pin, is_drifted=is_drifted)

            save_fields([pin], *edited)
            if pin.is_drifted:
                kind = ChangeKind.SPEC_CHANGED if placed else ChangeKind.SPEC_DELETED
                causes[kind][pin.task].append(pin.requirement.key)
            elif was_drifted:
                is_back = placed is not None and placed.old_wording is None
                kind = ChangeKind.SPEC_RESTORED if is_back else ChangeKind.SPEC_CHANGED_BACK
                causes[kind][pin.task].append(pin.requirement.key)

    for kind, keys in causes.items():
        update_drift_and_notify(journal, kind, dict.fromkeys(keys, change), requirements=keys)

    drifted = dict.fromkeys(pin.task for pin in pins if pin.is_drifted)
    return [task for task in drifted if not task.deleted_at]


def move_pin(change: Recorder, pin: RequirementPin, placed: Placed) -> Values:
    text, context = placed.wording
    first = {} if pin.first_text else {"first_text": pin.text, "first_context": pin.context}
    return change.assign(pin, text=text, context=context, **first)
