"""Acknowledging a change of spec, which covers only what the caller has seen."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.secrets import digest_of
from accounts.lib.side_writes import write_on_the_side
from accounts.models import Member
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import (
    ChangeKind,
    Criterion,
    CriterionStatus,
    Pin,
    RequirementPin,
    ShownDiff,
    Task,
)
from planning.refusals import Code
from planning.services.history.journal import writing
from planning.services.history.recording import Recorder, save_fields
from planning.services.tasks.access import access_task
from planning.services.tracing import criteria, evidence, proof
from planning.services.tracing.derived_criteria import follow_requirements, parse_ahead
from planning.services.tracing.pins import current_revisions, pins_of
from planning.services.tracing.requirement_pins import pin_current_wordings, requirement_pins_of
from planning.services.tracing.requirement_plans import wording_of

VERSION_LENGTH = 8

# The diffs that were shown while the database took no write, by member and task.
unsaved_notes: dict[tuple[str, str], str] = {}


class Acknowledged(NamedTuple):
    task: Task
    to_prove_again: list[Criterion] | None  # None if the task had not drifted


def spec_version_of(pins: Sequence[Pin], of_requirements: Sequence[RequirementPin]) -> str:
    """Name the texts that a task has drifted to. The name changes whenever the diff would."""
    texts = [
        (pin.revision.section_public_id, pin.section.content if pin.section else "")
        for pin in pins
        if pin.is_drifted
    ]
    texts += [
        (each.public_id, "" if each.deleted_at else "\0".join(wording_of(each)))
        for each in (pin.requirement for pin in of_requirements if pin.is_drifted)
    ]
    return "v" + digest_of(repr(sorted(texts)))[:VERSION_LENGTH]


def note_shown(member: Member, task: Task, spec_version: str) -> None:
    """Remember which diff a member was shown. A failure to do so must not fail their read."""
    shown = ShownDiff(task=task, member=member, spec_version=spec_version)
    if last_shown(member, task) == spec_version:
        return

    def store() -> None:
        ShownDiff.objects.bulk_create(
            [shown],
            update_conflicts=True,
            unique_fields=["task", "member"],
            update_fields=["spec_version"],
        )

    # An acknowledgement may depend on this note.
    if write_on_the_side(f"that the diff of {task.key} was shown", store, waits=True):
        unsaved_notes.pop((member.public_id, task.public_id), None)
    else:
        unsaved_notes[member.public_id, task.public_id] = spec_version


def last_shown(member: Member, task: Task) -> str | None:
    if unsaved := unsaved_notes.get((member.public_id, task.public_id)):
        return unsaved
    shown = ShownDiff.objects.filter(task=task, member=member)
    return shown.values_list("spec_version", flat=True).first()


def check_seen(actor: Actor, task: Task, given: str, current: str) -> None:
    seen = given or last_shown(actor.member, task)
    if seen is None and task.project.requires_verified:
        problem = f"You have not been shown how the spec of {task.key} changed."
    elif seen not in (None, current):
        problem = f"The spec of {task.key} has changed again since you saw its diff."
    else:
        return
    raise Invalid(
        f"{problem} Read the diff, then acknowledge.", code=Code.DIFF_NOT_SEEN, key=task.key
    )


def acknowledge(
    actor: Actor,
    *,
    task_id: str,
    note: str = "",
    still_passing: list[str] | None = None,
    spec_version: str = "",
) -> Acknowledged:
    """Pin the current revisions, and reset the criteria that were proven on the old ones."""
    actor.require(Scope.EDIT_TASKS)
    parse_ahead([pin.requirement for pin in requirement_pins_of(access_task(actor, task_id))])

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        known = criteria.criteria_of(task)
        spared = [criteria.find(task, known, each) for each in still_passing or []]

        if not task.is_drifted:
            return Acknowledged(task, None)
        if spared and task.project.requires_verified:
            actor.require_person(f"say that a criterion still passes in {task.project.slug}")

        pins, of_requirements = pins_of(task), requirement_pins_of(task)
        check_seen(actor, task, spec_version, spec_version_of(pins, of_requirements))
        stale = [each for each in known if proof.is_stale(task, each) and each not in spared]

        change = journal.record(
            task,
            ChangeKind.ACKNOWLEDGED,
            note=note,
            reset=[each.key for each in stale],
            stillPassing=[each.key for each in spared],
        )
        change.update(stale, status=CriterionStatus.READY_TO_TEST)

        # Even if it has no subtasks now, since one may be moved or restored to it.
        if not spared:
            outdate_proof_of_subtasks(change, pins, of_requirements)
        pin_current_revisions(change, pins)
        reworded = [pin for pin in of_requirements if pin.is_drifted]
        removed = follow_requirements(change, task, known, reworded)
        pin_current_wordings(change, of_requirements)

        # A pass from before the change proves nothing, whatever its criterion's status is now.
        kept = criteria.criteria_of(task)
        evidence.outdate_proof(change, [each for each in kept if each not in spared])

        change.assign(task, is_drifted=False)
        change.save_new_version()
        journal.announce_task(task, EventType.TASK_UPDATED, action="acknowledged", drifted=False)

    return Acknowledged(task, [each for each in stale if each not in removed])


def outdate_proof_of_subtasks(
    change: Recorder, pins: list[Pin], of_requirements: list[RequirementPin]
) -> None:
    """Date the drifted pins anew. The subtasks' passes still count for what has not changed."""
    now = timezone.now()
    change.update([pin for pin in pins if pin.is_drifted and pin.section], pinned_at=now)
    reworded = [pin for pin in of_requirements if pin.is_drifted and not pin.requirement.deleted_at]
    change.update(reworded, pinned_at=now)


def pin_current_revisions(change: Recorder, pins: list[Pin]) -> None:
    revisions = current_revisions([pin.section for pin in pins if pin.section])
    moved = [
        pin
        for pin in pins
        if pin.section
        and change.assign(
            pin, revision=revisions[pin.section_id], first_revision=None, is_drifted=False
        )
    ]
    save_fields(moved, "revision", "first_revision", "is_drifted")
    change.remove([pin for pin in pins if pin.section is None])
