"""Making, changing and deleting tasks."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple, TypedDict, Unpack

from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, Refusal, quoted
from accounts.lib.prepared import as_value, insert, new_row, prepared, update
from accounts.lib.prepared.round_trips import Read, next_pk_of
from accounts.models import Member
from accounts.scopes import Scope
from notifications.models import Event, EventType
from notifications.services.publishing import audience_of
from planning.keys import task_key
from planning.models import ChangeKind, Claim, Initiative, Project, RunOutcome, Status, Task
from planning.models.tasks import DELIVERED
from planning.refusals import Code
from planning.search.index import entry_of_texts, index_edit, terms_of_description
from planning.services.history.conflicts import BasedOn, check_unchanged, check_version
from planning.services.history.journal import writing
from planning.services.history.locking import known_project, locked_prefix
from planning.services.history.recording import Recorder, Values
from planning.services.projects import projects
from planning.services.projects.access import access_assignee, access_project, read_of_project
from planning.services.projects.readable import name_for
from planning.services.specs.access import access_initiative, access_requirements
from planning.services.tasks import links, subtasks
from planning.services.tasks.access import access_task
from planning.services.tasks.labels import clean_labels
from planning.services.tracing import pins, requirement_pins
from planning.services.tracing.criteria import CriterionInput, check_may_alter, replace_criteria
from planning.services.tracing.derived_criteria import derive_criteria, parse_ahead
from planning.services.work import holders, leases, parents, workflow
from planning.services.work.resuming import resume


class TaskFields(TypedDict, total=False):
    description: str
    priority: str
    type: str
    initiative_id: str | None
    assignee_id: str | None
    spec_section_ids: list[str]
    requirement_ids: list[str]
    parent_id: str | None
    labels: list[str]
    defer_until: datetime | None
    due_date: date | None


class TaskDetails(TaskFields, total=False):
    criteria: list[CriterionInput]


class TaskEdits(TaskDetails, total=False):
    title: str


class UpdatedTask(NamedTuple):
    task: Task
    changed: Values


class MovedTask(NamedTuple):
    task: Task
    old_status: str


def create_task(
    actor: Actor,
    *,
    title: str,
    project_slug: str,
    status: str = Status.BACKLOG,
    blocked_by: list[str] | None = None,
    **details: Unpack[TaskDetails],
) -> Task:
    actor.require(Scope.EDIT_TASKS)

    # Worked out before other writers have to wait.
    entry = entry_of_texts(title, details.get("description", ""), details.get("labels", []))
    if requirement_ids := details.get("requirement_ids", []):
        parse_ahead(
            access_requirements(actor, requirement_ids, access_project(actor, project_slug))
        )

    with writing(actor, lambda: reads_of_new_task(actor, project_slug, title)) as journal:
        project = access_project(actor, project_slug)
        # Looked up first, so that the new task cannot be named as its own blocker.
        blockers = {access_task(actor, reference) for reference in blocked_by or []}

        project.last_task_number += 1
        update(project, "last_task_number")

        task = new_row(
            Task,
            organization=actor.organization,
            project=project,
            key=task_key(project.prefix, project.last_task_number),
            title=title,
            status=status,
            has_started=status not in workflow.NOT_STARTED,
            creator=actor.member,
            **resolve(actor, project, details),
        )
        task.twin = open_task_titled.first(project.pk, title)
        if "initiative_id" not in details and task.parent:
            task.initiative = task.parent.initiative
        if "initiative_id" not in details and (section_ids := details.get("spec_section_ids")):
            task.initiative = pins.sections_in_project(actor, task, section_ids)[0].initiative

        requirements = requirement_pins.requirements_in_project(actor, task, requirement_ids)
        if requirements and "initiative_id" not in details:
            task.initiative = requirements[0].section.initiative

        change = journal.record(task, ChangeKind.CREATED)
        change.insert([task])
        set_parts(actor, task, details)
        if requirements and not details.get("criteria"):
            derive_criteria(change, task, requirements)

        entry.task = task
        insert([entry])

        journal.announce_task(task, EventType.TASK_CREATED)
        if task.assignee:
            journal.announce_assignee(task, former_assignee_pk=None)

        links.block_new_task(journal, task, blockers)
        workflow.check_arrival(actor, task, status)
        parents.move_parents_on(journal)

    return task


def reads_of_new_task(actor: Actor, project_slug: str, title: str) -> list[Read]:
    """List all that a plain new task needs from the database before its rows are written."""
    reads = [read_of_project(actor, project_slug), next_pk_of(Task), next_pk_of(Event)]
    if locked_prefix.get():
        project_pk = known_project(actor.organization.public_id, project_slug).pk
        reads += [audience_of.sql(project_pk), open_task_titled.sql(project_pk, title)]
    return reads


@prepared
def open_task_titled(project_pk: int, title: str) -> QuerySet[Task]:
    tasks = Task.objects.live().filter(project_id=project_pk).exclude(status=Status.DONE)
    alike = tasks.alias(folded=Lower("title")).filter(folded=Lower(as_value(title)))
    return alike.only("key", "status").order_by("pk")[:1]


def update_task(
    actor: Actor,
    *,
    task_id: str,
    based_on: BasedOn | None = None,
    expected_version: int | None = None,
    **edits: Unpack[TaskEdits],
) -> UpdatedTask:
    actor.require(Scope.EDIT_TASKS)

    # Worked out before other writers have to wait. The write itself refuses what is wrong.
    if "description" in edits:
        terms_of_description(edits["description"])
    if requirement_ids := edits.get("requirement_ids"):
        with suppress(Refusal):
            project = access_task(actor, task_id).project
            parse_ahead(access_requirements(actor, requirement_ids, project))

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        claim = leases.expire_or_get_claim(journal, task)
        check_version(actor, task, expected_version)
        check_unchanged(task, based_on)
        former_assignee_pk = task.assignee_id

        fields = resolve(actor, task.project, edits)
        if (parent := fields.get("parent")) and parent.pk != task.parent_id:
            subtasks.check_parent(task, parent)
        if task.parent_id and "parent" in fields and (not parent or parent.pk != task.parent_id):
            check_may_alter(actor, task, "changes the parent of")

        change = journal.record(task, ChangeKind.UPDATED)
        values = change.assign(task, **fields)
        values |= set_parts(actor, task, edits, is_guarded=expected_version is not None)

        if not values:
            return UpdatedTask(task, values)

        if "assignee" in values:
            holders.check_holder(actor, task, claim)
            if claim:
                end_run_for(change, task, claim, RunOutcome.HANDED_OVER, "reassigned")
                # In in-progress it would never be handed to its new assignee.
                change.assign(task, status=Status.TODO)
                journal.announce_move(task, Status.IN_PROGRESS, reason="reassigned")
            leases.forget_claims(change, task)

        change.save_new_version()
        index_edit(task, values)

        if other_fields := [name for name in values if name != "assignee"]:
            journal.announce_task(task, EventType.TASK_UPDATED, fields=other_fields)
        if "assignee" in values:
            journal.announce_assignee(task, former_assignee_pk)
        parents.move_parents_on(journal)
        resume(journal)
        if any(each.subject == task and each.subject is not task for each in journal.changes):
            task = access_task(actor, task.key)

    return UpdatedTask(task, values)


def set_parts(
    actor: Actor, task: Task, details: TaskDetails, *, is_guarded: bool = False
) -> Values:
    values: Values = {}

    if "spec_section_ids" in details:
        values |= pins.set_pins(actor, task, details["spec_section_ids"])
    if "requirement_ids" in details:
        values |= requirement_pins.set_requirement_pins(actor, task, details["requirement_ids"])
        if details["requirement_ids"] and "spec_section_ids" not in details:
            values |= requirement_pins.narrow_section_pins(actor, task)

    # After the pins, so that evidence which comes with them counts for them.
    if "criteria" in details:
        return replace_criteria(actor, task, details["criteria"], is_guarded=is_guarded) | values
    return values


def removed_criteria(values: Values) -> set[str]:
    old, new = ({each["id"] for each in side} for side in values.get("criteria", [[], []]))
    return old - new


def has_erased_description(values: Values) -> bool:
    old, new = values.get("description", ["", ""])
    return bool(old.strip()) and not new.strip()


def set_status(
    actor: Actor,
    *,
    task_id: str,
    status: str,
    worker: str | None = None,
    expected_version: int | None = None,
) -> MovedTask:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        claim = leases.expire_or_get_claim(journal, task)
        holders.check_holder(actor, task, claim, worker)
        holders.check_not_expired(actor, task, worker)
        check_version(actor, task, expected_version)

        old_status = task.status
        if status == old_status:
            journal.renew_claim_on(task)
            return MovedTask(task, old_status)

        workflow.check_move(actor, task, status)
        # A task that goes back leaves its last holder, or it would be ready for nobody else.
        goes_back = status in workflow.NOT_STARTED
        last_claim = (claim or leases.claim_behind_assignee(task)) if goes_back else None

        change = journal.record(task, ChangeKind.RELEASED if last_claim else ChangeKind.UPDATED)
        if claim:
            outcome = RunOutcome.HANDED_OVER if goes_back else RunOutcome.SUBMITTED
            end_run_for(change, task, claim, outcome, f"moved to {status}")
        # A worker that gives a task back must not wipe out its failures.
        if not (claim and actor.is_agent) or status in DELIVERED:
            change.assign(task, failures_in_a_row=0)
        if last_claim:
            leases.give_back(journal, change, task, last_claim, status)
        else:
            has_started = task.has_started or not goes_back
            change.assign(
                task,
                status=status,
                has_started=has_started,
                expiries_in_a_row=0,
                **leases.NOT_WAITING,
            )
            change.save_new_version()
            journal.announce_move(task, old_status)

        parents.move_parents_on(journal)
        resume(journal)

    return MovedTask(task, old_status)


def end_run_for(
    change: Recorder, task: Task, claim: Claim, outcome: RunOutcome, action: str
) -> None:
    """End a claim with this outcome if its worker acts, and as stopped if a person steps in."""
    if change.actor.is_agent:
        leases.end_claim(change, task, claim, outcome)
    else:
        reason = f"The task was {action} by {change.actor.name}."
        leases.end_claim(change, task, claim, RunOutcome.STOPPED, reason=reason)


def delete_task(actor: Actor, *, task_id: str) -> Task:
    actor.require(Scope.DELETE_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        check_may_alter(actor, task, "deletes")
        if actor.is_agent and task.project.requires_verified:
            for started in task.subtasks.live().filter(has_started=True)[:1]:
                check_may_alter(actor, started, "deletes the parent of")

        if claim := leases.expire_or_get_claim(journal, task):
            holders.check_holder(actor, task, claim)
            leases.release_claim(journal, task, claim, reason="The task was deleted.")

        change = journal.record(task, ChangeKind.DELETED)
        change.assign(task, deleted_at=timezone.now())
        change.save_new_version()
        journal.announce_task(task, EventType.TASK_UPDATED, action="deleted")

        subtasks.hand_subtasks_up(journal, change, task)
        parents.move_parents_on(journal)
        resume(journal)

    return task


def release_member(actor: Actor, member: Member) -> None:
    """Release the claims of a member who has left, and unassign their open tasks."""
    with writing(actor) as journal:
        open_tasks = member.assigned_tasks.exclude(status=Status.DONE)

        for task in open_tasks.select_related("project"):
            if claim := leases.held_claim(task):
                kind, reason = ChangeKind.RELEASED_ON_LEAVING, f"{member.name} has left."
                leases.release_claim(journal, task, claim, kind, reason=reason)
                continue

            change = journal.record(task, ChangeKind.UNASSIGNED_ON_LEAVING)
            leases.forget_claims(change, task)
            change.assign(task, assignee=None)
            change.save_new_version()
            if task.deleted_at is None:
                journal.announce_assignee(task, former_assignee_pk=None)

        # A person who is invited back starts without their old closed projects.
        if not member.is_agent and not member.is_active:
            projects.remove_memberships(journal, member.project_memberships.all())


def resolve(actor: Actor, project: Project, edits: TaskDetails) -> dict[str, Any]:
    """Turn the caller's edits into values for the task's own fields, by looking up their ids."""
    fields: dict[str, Any] = dict(edits)
    fields.pop("criteria", None)
    fields.pop("spec_section_ids", None)
    fields.pop("requirement_ids", None)

    if "initiative_id" in fields:
        reference = fields.pop("initiative_id")
        fields["initiative"] = initiative_in(actor, project, reference) if reference else None

    if "assignee_id" in fields:
        reference = fields.pop("assignee_id")
        fields["assignee"] = access_assignee(actor, project, reference) if reference else None

    if "parent_id" in fields:
        reference = fields.pop("parent_id")
        fields["parent"] = subtasks.parent_in(actor, project, reference) if reference else None

    if "labels" in fields:
        fields["labels"] = clean_labels(fields["labels"])

    return fields


def initiative_in(actor: Actor, project: Project, reference: str) -> Initiative:
    initiative = access_initiative(actor, reference)

    if initiative.project != project:
        name = quoted(name_for(actor, initiative))
        raise Invalid(
            f"Initiative {name} is in project {initiative.project.slug}. "
            f"A task's initiative must be in the same project, {project.slug}.",
            code=Code.OTHER_PROJECT,
        )
    return initiative
