"""Which sections a task implements."""

from typing import Any

from django.db.models import F, QuerySet

from accounts.actor import Actor
from accounts.errors import Invalid, quoted
from accounts.lib.prepared import prepared
from planning.models import (
    Pin,
    Revision,
    Section,
    Task,
)
from planning.refusals import Code
from planning.services.history.journal import changing
from planning.services.history.recording import Values
from planning.services.projects.readable import may_read
from planning.services.specs.access import access_any_sections
from planning.services.tracing import criteria, drift
from planning.services.tracing.requirement_pins import (
    time_of_pinning,
)

SECTIONS_LIMIT = 100


def pins_of(task: Task) -> list[Pin]:
    pins = pins_in_reading_order(task.pk)
    for pin in pins:
        pin.task = task
    return pins


@prepared
def pins_in_reading_order(task_pk: int) -> QuerySet[Pin]:
    pins = Pin.objects.filter(task_id=task_pk).select_related(
        "revision", "section__prd_section", "section__tech_spec_section"
    )
    return pins.order_by("revision__kind", F("section__position").asc(nulls_last=True), "pk")


def current_revisions(sections: list[Section] | QuerySet[Any, Any]) -> dict[int | None, Revision]:
    current = Revision.objects.filter(section__in=sections, version=F("section__version"))
    return {revision.section_id: revision for revision in current.defer("content")}


def sections_in_project(actor: Actor, task: Task, references: list[str]) -> list[Section]:
    sections = access_any_sections(actor, references)

    for section in sections:
        if section.initiative.project_id != task.project_id:
            raise Invalid(
                f"Section {section.public_id} is in project {section.initiative.project.slug}. "
                f"A task's sections must be in the same project, {task.project.slug}.",
                code=Code.OTHER_PROJECT,
            )
    return sections


def set_pins(actor: Actor, task: Task, references: list[str]) -> Values:
    """Pin exactly these sections and their pairs. One that is pinned already keeps its pin."""
    existing = {pin.revision.section_public_id: pin for pin in pins_of(task)}
    given = {reference.lower() for reference in references}
    deleted = {public_id for public_id, pin in existing.items() if pin.section is None}

    chosen = sections_in_project(actor, task, [r for r in references if r.lower() not in deleted])
    wanted = {
        each.public_id: each for section in chosen for each in (section, section.pair) if each
    }
    dropped = [pin for key, pin in existing.items() if key not in wanted and key not in given]

    if actor.is_agent and (drifted := [pin for pin in dropped if pin.is_drifted]):
        revision = drifted[0].revision
        title = f" ({quoted(revision.title)})" if may_read(actor, revision) else ""
        raise Invalid(
            f"{task.key} has drifted from section {revision.section_public_id}{title}, "
            "so an agent cannot unpin it.",
            code=Code.PIN_DRIFTED,
            key=task.key,
        )

    added = [section for key, section in wanted.items() if key not in existing]
    if not added and not dropped:
        return {}

    if dropped:
        criteria.check_may_alter(actor, task, "unpins a section from")

    revisions = current_revisions(added)
    with changing(actor, task) as change:
        pinned_at = time_of_pinning(change)
        change.insert(
            [
                Pin(task=task, section=each, revision=revisions[each.pk], pinned_at=pinned_at)
                for each in added
            ]
        )
        change.remove(dropped)
        if dropped:
            change.update([task], is_drifted=drift.has_drifted_pin(task))

    old = [pin.revision.section_public_id for pin in dropped]
    return {"sections": [old, [section.public_id for section in added]]}
