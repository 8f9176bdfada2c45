"""Which requirements a task implements, and what a person may decide about a requirement."""

from collections import Counter
from datetime import datetime

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils import timezone
from rapidfuzz import fuzz, process

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, quoted
from accounts.lib.names import check_reason_fits, one_line
from accounts.lib.prepared import prepared
from accounts.scopes import Scope
from notifications.models import EventType
from planning.keys import as_requirement_key
from planning.models import (
    ChangeKind,
    Pin,
    Requirement,
    RequirementPin,
    RequirementRole,
    Task,
    not_deleted,
)
from planning.refusals import Code
from planning.richtext.wording import says_the_same
from planning.services.history.journal import Journal, changing, writing
from planning.services.history.recording import Recorder, Values
from planning.services.specs.access import access_requirement, access_requirements
from planning.services.tasks.access import access_task
from planning.services.tracing import drift
from planning.services.tracing.criteria import check_may_alter, is_settled_for
from planning.services.tracing.requirement_plans import wording_of

REQUIREMENTS_LIMIT = 100
SUCCESSORS_OFFERED = 3
COMPARED_LENGTH = 500


def requirement_pins_of(task: Task) -> list[RequirementPin]:
    pins = requirement_pins_in_order(task.pk)
    for pin in pins:
        pin.task = task
    return pins


@prepared
def requirement_pins_in_order(task_pk: int) -> QuerySet[RequirementPin]:
    pins = RequirementPin.objects.filter(task_id=task_pk)
    pins = pins.select_related(
        "requirement__section__tech_spec_section", "requirement__section__initiative"
    )
    return pins.order_by("requirement__section__position", "requirement__line", "pk")


def requirements_in_project(actor: Actor, task: Task, references: list[str]) -> list[Requirement]:
    requirements = access_requirements(actor, references, task.project)
    for requirement in requirements:
        if requirement.project_id != task.project_id:
            raise Invalid(
                f"Requirement {requirement.key} is in another project. "
                f"A task's requirements must be in the same project, {task.project.slug}.",
                code=Code.OTHER_PROJECT,
            )
    return list(dict.fromkeys(requirements))


def set_requirement_pins(actor: Actor, task: Task, references: list[str]) -> Values:
    """Pin exactly these requirements. One that is pinned already keeps its pin."""
    existing = {pin.requirement.key: pin for pin in requirement_pins_of(task)}
    kept = {key for each in references if (key := as_requirement_key(each)) in existing}
    others = [each for each in references if as_requirement_key(each) not in kept]
    chosen = requirements_in_project(actor, task, others)

    kept |= {requirement.key for requirement in chosen}
    dropped = [pin for key, pin in existing.items() if key not in kept]
    added = [requirement for requirement in chosen if requirement.key not in existing]
    if not added and not dropped:
        return {}

    if actor.is_agent and (drifted := [pin for pin in dropped if pin.is_drifted]):
        raise Invalid(
            f"{task.key} has drifted from {drifted[0].requirement.key}, "
            "so an agent cannot unpin it.",
            code=Code.PIN_DRIFTED,
            key=task.key,
        )

    if dropped:
        check_may_alter(actor, task, "unpins a requirement from")

    with changing(actor, task) as change:
        change.insert(later_pins(change, task, added))
        change.remove(dropped)
        if dropped:
            change.update([task], is_drifted=drift.has_drifted_pin(task))

    old = [pin.requirement.key for pin in dropped]
    return {"requirements": [old, [requirement.key for requirement in added]]}


def new_pin(
    task: Task, requirement: Requirement, pinned_at: datetime | None = None
) -> RequirementPin:
    text, context = wording_of(requirement)
    return RequirementPin(
        task=task, requirement=requirement, text=text, context=context, pinned_at=pinned_at
    )


def time_of_pinning(change: Recorder) -> datetime | None:
    return None if change.kind == ChangeKind.CREATED else timezone.now()


def later_pins(
    change: Recorder, task: Task, requirements: list[Requirement]
) -> list[RequirementPin]:
    """Make dated pins. One inside a section that the task pins is as old as that pin."""
    now = time_of_pinning(change)
    whole = task.pins.filter(is_drifted=False).values_list("section", "pinned_at")
    dates = dict(whole) if now and requirements else {}
    return [new_pin(task, each, dates.get(each.section_id, now)) for each in requirements]


def pin_current_wordings(change: Recorder, pins: list[RequirementPin]) -> None:
    for pin in pins:
        if not pin.requirement.deleted_at:
            text, context = wording_of(pin.requirement)
            fresh = {"first_text": "", "first_context": "", "is_drifted": False}
            change.update([pin], text=text, context=context, **fresh)

    change.remove([pin for pin in pins if pin.requirement.deleted_at])


def set_role(actor: Actor, *, requirement_id: str, role: str, reason: str = "") -> Requirement:
    """Say that a requirement is background, out of scope, or to be built after all."""
    actor.require_person("say what needs no task")
    reason = one_line(reason)
    if role not in RequirementRole.values:
        raise Invalid(f"{quoted(role)} is not one of: {', '.join(RequirementRole.values)}.")
    if role == RequirementRole.OUT_OF_SCOPE and not reason:
        raise Invalid("Say why it is out of scope.")
    check_reason_fits(reason)

    with writing(actor) as journal:
        requirement = access_requirement(actor, requirement_id)
        if (requirement.role, requirement.reason) != (role, reason):
            section, said = requirement.section, str(RequirementRole(role).label)
            said += f" (“{reason}”)" if reason else ""
            change = journal.record(
                section, ChangeKind.ROLE_SET, requirement=requirement.key, role=said
            )
            change.update([requirement], role=role, reason=reason)
            journal.announce_initiative(
                section.initiative, "requirement marked", requirementId=requirement.key, role=role
            )

    return requirement


def possible_successors(pin: RequirementPin) -> list[Requirement]:
    """List the requirements that a removed one most resembles, for a person to choose from."""
    live = Requirement.objects.filter(section__initiative_id=pin.requirement.section.initiative_id)
    texts = dict(live.values_list("pk", Left("text", COMPARED_LENGTH)))
    nearest = process.extract(
        pin.text[:COMPARED_LENGTH], texts, scorer=fuzz.token_sort_ratio, limit=SUCCESSORS_OFFERED
    )
    found = live.in_bulk([pk for _, _, pk in nearest])
    return [found[pk] for _, _, pk in nearest if pk in found]


def relink(actor: Actor, *, task_id: str, removed_key: str, requirement_id: str) -> None:
    """Say that a removed requirement lives on as another, for every task that pins it.

    The pins keep their wording, so the tasks stay drifted and show how the two differ.
    """
    actor.require_person("relink a requirement")

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        [successor] = requirements_in_project(actor, task, [requirement_id])
        pins = RequirementPin.objects.filter(
            ~not_deleted("requirement"), task__project=task.project, requirement__key=removed_key
        )
        if not pins.filter(task=task).exists():
            raise NotFound(
                f"{task.key} pins no removed requirement {quoted(removed_key)}.",
                code=Code.REQUIREMENT_NOT_FOUND,
            )

        for old in pins.select_related("task__project", "requirement"):
            replace_pin(journal, old, successor)


def replace_pin(journal: Journal, old: RequirementPin, successor: Requirement | None) -> None:
    """Move a pin, with its wording and its criteria, to another requirement. None drops it."""
    task = old.task
    if successor:
        change = journal.record(
            task, ChangeKind.RELINKED, old=old.requirement.key, new=successor.key
        )
        move_to(change, old, successor)
    else:
        change = journal.record(task, ChangeKind.UPDATED)
        change.remove([old])

    change.assign(task, is_drifted=drift.has_drifted_pin(task))
    change.save_new_version()
    if not task.deleted_at:
        journal.announce_task(task, EventType.TASK_UPDATED, fields=["requirements"])


def move_to(change: Recorder, old: RequirementPin, successor: Requirement) -> None:
    task, is_same = old.task, says_the_same((old.text, old.context), wording_of(successor))
    change.remove([old, *task.requirement_pins.filter(requirement=successor)])
    change.insert(
        [
            RequirementPin(
                task=task,
                requirement=successor,
                text=old.text,
                context=old.context,
                is_drifted=not is_same,
                pinned_at=old.pinned_at,
            )
        ]
    )
    change.update(task.criteria.filter(requirement=old.requirement), requirement=successor)


def link_requirement(
    actor: Actor, *, task_id: str, requirement_id: str, is_linked: bool = True
) -> None:
    """Add or drop one requirement of a task, and leave its others alone."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        keys = [pin.requirement.key for pin in requirement_pins_of(task)]
        keys = (
            [*keys, requirement_id] if is_linked else [key for key in keys if key != requirement_id]
        )
        if len(keys) > REQUIREMENTS_LIMIT:
            raise Invalid(f"A task can have at most {REQUIREMENTS_LIMIT} requirements.")

        change = journal.record(task, ChangeKind.UPDATED)
        if changed := set_requirement_pins(actor, task, keys) | narrow_section_pins(actor, task):
            change.save_new_version()
            journal.announce_task(task, EventType.TASK_UPDATED, fields=list(changed))


def narrow_section_pins(actor: Actor, task: Task) -> Values:
    """Unpin the whole sections, with their pairs, of which the task now pins requirements.

    A pin that has drifted stays, so that narrowing hides no change.
    """
    if is_settled_for(actor, task):
        return {}

    whole = task.pins.select_related("revision", "section").defer(
        "revision__content", "section__content"
    )
    narrowed = set(task.requirement_pins.values_list("requirement__section_id", flat=True))
    dropped = [
        pin
        for pin in whole.filter(is_drifted=False)
        if pin.section and narrowed & {pin.section.pk, pin.section.prd_section_id}
    ]
    with changing(actor, task) as change:
        change.remove(dropped)

    return (
        {"sections": [[pin.revision.section_public_id for pin in dropped], []]} if dropped else {}
    )


def then_and_now(pin: RequirementPin) -> tuple[str, str]:
    """Return the two texts for a drifted pin's diff. The context is there only if it changed."""
    if pin.requirement.deleted_at:
        return pin.text, ""

    text, context = wording_of(pin.requirement)
    if context == pin.context:
        return pin.text, text
    return f"{pin.context}\n\n{pin.text}".strip(), f"{context}\n\n{text}".strip()


def requirements_to_narrow_to(pins: list[Pin]) -> list[Requirement]:
    """List the requirements of those pinned sections that have several, and have not drifted."""
    sections = [pin.section for pin in pins if pin.section and not pin.is_drifted]
    rows = Requirement.objects.filter(section__in=sections, role=RequirementRole.REQUIRED)
    found = list(
        rows.only("key", "label", "title", "section").order_by("section__position", "line")
    )
    counts = Counter(each.section_id for each in found)
    return [each for each in found if counts[each.section_id] > 1][:REQUIREMENTS_LIMIT]
