"""Changing tasks."""

from typing import Any, TypedDict, Unpack

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, quoted
from accounts.models import Member
from accounts.scopes import Scope
from notifications.models import EventType
from planning.access import access_assignee, access_initiative, access_project, access_task
from planning.conflicts import BasedOn, check_unchanged
from planning.journal import Journal, Values, assign, initial_values, save_changed, writing
from planning.keys import task_key
from planning.models import Initiative, Project, Status, Task
from planning.search.index import index_task
from planning.services import workflow
from planning.services.criteria import CriterionInput, replace_criteria


class TaskDetails(TypedDict, total=False):
    description: str
    priority: str
    type: str
    initiative_id: str | None
    assignee_id: str | None
    criteria: list[CriterionInput]


class TaskEdits(TaskDetails, total=False):
    title: str


def create_task(
    actor: Actor,
    *,
    title: str,
    project_slug: str,
    status: str = Status.BACKLOG,
    **details: Unpack[TaskDetails],
) -> Task:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        project = access_project(actor, project_slug)
        workflow.check_first_status(actor, project, status)
        fields = resolve(actor, project, details)

        project.last_task_number += 1
        project.save(update_fields=["last_task_number"])

        task = Task.objects.create(
            organization=actor.organization,
            project=project,
            key=task_key(project.prefix, project.last_task_number),
            title=title,
            status=status,
            creator=actor.member,
            **fields,
        )
        index_task(task)

        values = initial_values(
            task, "title", "description", "status", "priority", "type", "initiative", "assignee"
        )
        if details.get("criteria"):
            values |= replace_criteria(actor, task, details["criteria"])

        journal.record(task, "created", values)
        journal.announce_task(task, EventType.TASK_CREATED)
        if task.assignee:
            announce_assignee(journal, task, former_assignee_pk=None)

    return task


def update_task(
    actor: Actor, *, task_id: str, based_on: BasedOn | None = None, **edits: Unpack[TaskEdits]
) -> tuple[Task, Values]:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        check_unchanged(task, based_on)
        former_assignee_pk = task.assignee_id

        values = assign(task, resolve(actor, task.project, edits))
        columns = list(values)
        if "criteria" in edits:
            values |= replace_criteria(actor, task, edits["criteria"])

        if not values:
            return task, values

        save_changed(task, *columns)
        if "title" in values or "description" in values:
            index_task(task)

        journal.record(task, "updated", values)
        if other_fields := [name for name in values if name != "assignee"]:
            journal.announce_task(task, EventType.TASK_UPDATED, fields=other_fields)
        if "assignee" in values:
            announce_assignee(journal, task, former_assignee_pk)

    return task, values


def set_status(actor: Actor, *, task_id: str, status: str) -> tuple[Task, str]:
    """Returns the task and the status that it had."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        old_status = task.status

        if status != old_status:
            workflow.check_move(actor, task, status)
            journal.record(task, "updated", assign(task, {"status": status}))
            save_changed(task, "status")
            journal.announce_task(
                task, EventType.TASK_STATUS_CHANGED, oldStatus=old_status, newStatus=status
            )

    return task, old_status


def delete_task(actor: Actor, *, task_id: str) -> Task:
    actor.require(Scope.DELETE_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        task.deleted_at = timezone.now()
        save_changed(task, "deleted_at")

        journal.record(task, "deleted")
        journal.announce_task(task, EventType.TASK_UPDATED, action="deleted")

    return task


def release_member(actor: Actor, member: Member) -> None:
    """When a member leaves, their open tasks are unassigned."""
    with writing(actor) as journal:
        open_tasks = member.assigned_tasks.exclude(status=Status.DONE)

        for task in open_tasks.select_related("project"):
            journal.record(task, "unassigned on leaving", assign(task, {"assignee": None}))
            save_changed(task, "assignee")
            if task.deleted_at is None:
                announce_assignee(journal, task, former_assignee_pk=None)

        # A person who is invited back starts without their old closed projects.
        if not member.is_agent and not member.is_active:
            member.project_memberships.all().delete()


def resolve(actor: Actor, project: Project, edits: TaskDetails) -> dict[str, Any]:
    """The caller's edits as values for the task's own fields."""
    fields: dict[str, Any] = dict(edits)
    fields.pop("criteria", None)

    if "initiative_id" in fields:
        reference = fields.pop("initiative_id")
        fields["initiative"] = initiative_in(actor, project, reference) if reference else None

    if "assignee_id" in fields:
        reference = fields.pop("assignee_id")
        fields["assignee"] = access_assignee(actor, project, reference) if reference else None

    return fields


def initiative_in(actor: Actor, project: Project, reference: str) -> Initiative:
    initiative = access_initiative(actor, reference)

    if initiative.project != project:
        raise Invalid(
            f"Initiative {quoted(initiative.name)} is in project {initiative.project.slug}. "
            f"A task's initiative must be in the same project, {project.slug}."
        )
    return initiative


def announce_assignee(journal: Journal, task: Task, former_assignee_pk: int | None) -> None:
    assignee = {"assignedTo": task.assignee.public_id} if task.assignee else {}
    journal.announce_task(
        task, EventType.TASK_ASSIGNED, also_involved=former_assignee_pk, **assignee
    )
