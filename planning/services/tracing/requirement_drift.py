"""Applying a plan of requirements, and what that does to their tasks. Call it inside `writing`."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone

from accounts.lib.prepared import update
from planning.keys import requirement_key
from planning.models import ChangeKind, Project, RequirementPin, Section, Task
from planning.services.history import batching
from planning.services.history.batching import batched
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, Values, save_fields
from planning.services.history.rows import add_field, as_json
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

    pins = plan.affected_pins()
    in_sections = list(zip(sections, plan.placed, strict=True))
    continued = [(section, [e for e in own if e.requirement]) for section, own in in_sections]
    new = [(section, [e for e in own if not e.requirement]) for section, own in in_sections]

    insert_new(change, new)
    update_continued(change, continued + [(section, [each]) for section, each in plan.elsewhere])
    change.update(plan.removed, deleted_at=timezone.now())
    return update_pins(journal, change, plan, pins, is_minor=is_minor)


def insert_new(change: Recorder, in_sections: list[tuple[Section, list[Placed]]]) -> None:
    rows = [each.new_row for _, own in in_sections for each in own]
    if not rows:
        return

    project = Project.objects.get(pk=in_sections[0][0].initiative.project_id)
    numbers = itertools.count(project.last_requirement_number + 1)
    project.last_requirement_number += len(rows)
    update(project, "last_requirement_number")

    for section, own in in_sections:
        noted_section = as_json(section)
        for each in own:
            row, key = each.new_row, requirement_key(project.prefix, next(numbers))
            change.parts.append(each.creation)
            add_field(each.creation, "section", None, noted_section)
            add_field(each.creation, "key", None, key)

            # Assigning these would take several times as long.
            vars(row).update(project_id=project.pk, section_id=section.pk, key=key)
            row._state.fields_cache = {"section": section}
            each.requirement = row

    batching.insert(rows)


def update_continued(change: Recorder, in_sections: list[tuple[Section, list[Placed]]]) -> None:
    by_fields = defaultdict(list)
    for section, own in in_sections:
        for each in own:
            row, edit, names = each.requirement, each.update, tuple(each.new_fields)
            assert row
            vars(row).update(each.new_fields)

            if row.section_id != section.pk:
                add_field(edit, "section", as_json(row.section), as_json(section))
                row.section, names = section, (*names, "section")
            if edit["after"]:
                change.parts.append(edit)
            if names:
                by_fields[names].append(row)

    for names, rows in by_fields.items():
        save_fields(rows, *names)


def update_pins(
    journal: Journal,
    change: Recorder,
    plan: RequirementPlan,
    pins: list[RequirementPin],
    *,
    is_minor: bool,
) -> list[Task]:
    causes: dict[ChangeKind, dict[Task, list[str]]] = defaultdict(lambda: defaultdict(list))

    with batched():
        for pin in pins:
            placed = plan.reworded.get(pin.requirement)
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
