"""Making many tasks in one call, all or nothing. Within the call, a task is known by its ref."""

from dataclasses import dataclass

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.long_work import long_work
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import ChangeKind, Initiative, Link, LinkType, Project, Requirement, Task
from planning.models.tasks import DELIVERED
from planning.services.history.journal import Journal, writing
from planning.services.projects.access import access_project
from planning.services.tasks import batches
from planning.services.tasks.chains import chain_lengths
from planning.services.tasks.plans.drafts import Draft, Drafter, PlannedTask
from planning.services.tasks.plans.ordering import connect, edges_of
from planning.services.tasks.tasks import initiative_in
from planning.services.tracing import coverage
from planning.services.work import parents, readiness, workflow

TASKS_LIMIT = 200


@dataclass(frozen=True)
class Plan:
    # By ref. After a dry run they are not stored, and have the keys that they would have got.
    tasks: dict[str, Task]
    ready: list[Task]
    longest_chain: int
    # None if the plan has no initiative, or the actor may not read coverage.
    requirements_without_task: list[Requirement] | None
    is_dry_run: bool


@long_work()
def create_plan(
    actor: Actor,
    *,
    project_slug: str,
    tasks: list[PlannedTask],
    initiative_id: str = "",
    dry_run: bool = False,
) -> Plan:
    actor.require(Scope.EDIT_TASKS)
    if not 0 < len(tasks) <= TASKS_LIMIT:
        raise Invalid(f"A plan has from 1 to {TASKS_LIMIT} tasks, not {len(tasks):,}.")

    # Worked out before other writers have to wait.
    drafter = Drafter(actor, access_project(actor, project_slug), tasks)
    initiatives = drafter.initiatives_of_requirements()
    if initiative_id:
        initiatives = [initiative_in(actor, drafter.project, initiative_id)]
    unplanned = requirements_without_task(actor, initiatives)

    # A dry run is the real write, rolled back, so that both follow the same rules.
    try:
        with writing(actor) as journal:
            project = access_project(actor, project_slug)
            initiative = initiative_in(actor, project, initiative_id) if initiative_id else None

            drafts = drafter.drafts(initiative)
            connect(drafter, drafts)
            store(journal, project, drafts)

            for draft in drafts:
                with drafter.noting(draft.ref):
                    workflow.check_arrival(actor, draft.task, draft.task.status)
            drafter.refuse_if_problems()

            plan = summary(drafts, unplanned, dry_run)
            if dry_run:
                raise DryRunOver
    except DryRunOver:
        pass

    return plan


class DryRunOver(Exception):
    """Leaving the write by this exception rolls it back."""


def store(journal: Journal, project: Project, drafts: list[Draft]) -> None:
    batch = [draft.new for draft in drafts]
    creations = batches.insert_tasks(journal, project, batch, ChangeKind.CREATED)
    links = [
        Link(source=blocker, target=draft.task, type=LinkType.BLOCKS)
        for draft in drafts
        for blocker in draft.blockers.values()
    ]
    batches.insert_links(journal, links, creations)

    for task in (draft.task for draft in drafts):
        journal.announce_task(task, EventType.TASK_CREATED)
        if task.assignee:
            journal.announce_assignee(task, former_assignee_pk=None)

    for blocker in dict.fromkeys(link.source for link in links if link.source.key not in creations):
        journal.announce_task(blocker, EventType.TASK_UPDATED, action="linked", fields=["links"])
    parents.move_parents_on(journal)


def requirements_without_task(
    actor: Actor, initiatives: list[Initiative]
) -> list[Requirement] | None:
    if not (initiatives and actor.can(Scope.VIEW_INITIATIVES) and actor.can(Scope.VIEW_TASKS)):
        return None

    return [
        each.requirement
        for initiative in initiatives
        for each in coverage.coverage_of(actor, initiative).counted_requirements
        if not each.work
    ]


def summary(drafts: list[Draft], unplanned: list[Requirement] | None, is_dry_run: bool) -> Plan:
    stored = Task.objects.filter(pk__in=[draft.task.pk for draft in drafts])
    ready_pks = set(stored.filter(readiness.is_ready(timezone.now())).values_list("pk", flat=True))

    # A parent is a step of a chain only if it has work of its own.
    parent_ids = {draft.new.parent.public_id for draft in drafts if draft.new.parent}
    weights = {
        draft.task.public_id: int(
            draft.task.status not in DELIVERED
            and (draft.task.public_id not in parent_ids or bool(draft.new.criteria))
        )
        for draft in drafts
    }

    pinned = {requirement.pk for draft in drafts for requirement in draft.new.requirements}
    sections = {pin.section_id for draft in drafts for pin in draft.new.pins}
    if unplanned is not None:
        unplanned = [r for r in unplanned if r.pk not in pinned and r.section_id not in sections]

    return Plan(
        tasks={draft.ref: draft.task for draft in drafts},
        ready=[draft.task for draft in drafts if draft.task.pk in ready_pks],
        longest_chain=max(chain_lengths(weights, edges_of(drafts)).values()),
        requirements_without_task=unplanned,
        is_dry_run=is_dry_run,
    )
