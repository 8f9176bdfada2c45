"""Making the draft's tasks obey the rules of structure, assignment and claims again."""

from collections import defaultdict

from django.db.models import Q

from accounts.lib.prepared import batches_of
from planning.models import Change, Claim, ClaimState, Initiative, Link, LinkType, Status, Task
from planning.search.index import INDEXED_FIELDS, entry_for
from planning.services.history.facts import STANDS
from planning.services.history.undo.plans import Plan
from planning.services.history.undo.reversing import NOT_IMPORTED
from planning.services.projects.visibility import project_audience
from planning.services.tasks import cycles
from planning.services.work.holders import CUT_SHORT
from planning.services.work.workflow import NOT_STARTED


def settle_tasks(plan: Plan) -> None:
    leave_deleted_owners(plan)
    drop_second_links(plan)
    break_cycles(plan)
    check_assignees(plan)
    settle_claims(plan)
    check_import_ids(plan)

    draft = plan.draft
    for task in draft.changed(Task):
        draft.set(
            task,
            has_started=task.has_started or task.status not in NOT_STARTED,
            awaits_checks=task.awaits_checks and task.status == Status.BLOCKED,
        )
    plan.search_entries = [entry_for(task) for task in draft.changed(Task, *INDEXED_FIELDS)]
    plan.unsettled_subtasks = with_siblings_moved_since(plan)


def leave_deleted_owners(plan: Plan) -> None:
    """No task has a deleted parent, or is in a deleted initiative."""
    draft = plan.draft
    draft.load(Task, "parent", draft.dying(Task))
    draft.load(Task, "initiative", draft.dying(Initiative))

    for task in draft.rows(Task):
        parent, passed = task.parent, {task}
        while parent and parent.deleted_at and parent not in passed:
            passed.add(parent)
            parent = parent.parent
        if parent != task.parent:
            draft.set(task, parent=None if parent in passed else parent)
            if not task.deleted_at:
                plan.remark(task, "It is not a subtask of its former parent, which is deleted.")

        if task.initiative and task.initiative.deleted_at:
            draft.set(task, initiative=None)
            if not task.deleted_at:
                plan.remark(task, "It is not in its former initiative, which is deleted.")


def drop_second_links(plan: Plan) -> None:
    """Do not bring back a link that someone has made again."""
    draft = plan.draft
    returning = draft.added(Link)
    draft.load(Link, "source", (end for link in returning for end in (link.source, link.target)))

    def identity(link: Link) -> tuple[object, ...]:
        ends = [link.source.pk, link.target.pk]
        return link.type, *(ends if link.type == LinkType.BLOCKS else sorted(ends))

    taken = {identity(link) for link in draft.rows(Link) if not draft.is_new(link)}
    for link in returning:
        if identity(link) in taken:
            draft.remove(link)
        taken.add(identity(link))


def break_cycles(plan: Plan) -> None:
    """Leave out each returning blocker or parent that would close a cycle with what stays."""
    draft = plan.draft
    revived, dying = set(draft.reviving(Task)), set(draft.dying(Task))
    for lookup in ("source", "target"):
        draft.load(Link, lookup, revived | dying)

    wanted: dict[cycles.Edge, Task | Link] = {}
    gone = {cycles.blocker_edge(e.source, e.target) for e in blocks_among(draft.removed(Link))}

    for task in draft.changed(Task, "parent", "deleted_at"):
        if former := draft.stored(task, "parent"):
            gone.add(cycles.parent_edge(former, task))
        if task.parent and not task.deleted_at:
            wanted[cycles.parent_edge(task.parent, task)] = task

    for link in blocks_among(draft.rows(Link)):
        edge, ends = cycles.blocker_edge(link.source, link.target), {link.source, link.target}
        if ends & dying:
            gone.add(edge)
        elif (draft.is_new(link) or ends & revived) and not any(e.deleted_at for e in ends):
            wanted[edge] = link

    if not wanted:
        return

    project = draft.rows(Task)[0].project
    refused = cycles.refused_edges(project, list(wanted), without=gone)
    for row in (row for edge, row in wanted.items() if edge in refused):
        if isinstance(row, Link):
            draft.remove(row)
            plan.remark(row.target, "A former blocker is left out, as it would now close a cycle.")
        else:
            draft.set(row, parent=None)
            plan.remark(row, "It has no parent, as its former one would now close a cycle.")


def blocks_among(links: list[Link]) -> list[Link]:
    return [link for link in links if link.type == LinkType.BLOCKS]


def check_assignees(plan: Plan) -> None:
    by_project = defaultdict(list)
    for task in plan.draft.changed(Task, "assignee"):
        if task.assignee and task.status != Status.DONE:
            by_project[task.project_id].append(task)

    for project_pk, tasks in by_project.items():
        audience = set(project_audience(project_pk).values_list("pk", flat=True))
        for task in (each for each in tasks if each.assignee_id not in audience):
            plan.remark(task, f"It is unassigned, as {task.assignee} can no longer see it.")
            plan.draft.set(task, assignee=None)


def settle_claims(plan: Plan) -> None:
    """End the claims whose tasks have moved away from them, and revive none: its run is over."""
    draft = plan.draft
    moved = draft.changed(Task, "status", "assignee", "deleted_at")

    for claim in dict.fromkeys([*draft.load(Claim, "task", moved), *draft.changed(Claim)]):
        task, state = claim.task, state_after(plan, claim)
        if claim.state == ClaimState.HELD and state == ClaimState.ENDED and is_under_way(claim):
            plan.remark(
                task,
                f"It is in progress with no claim, as the run of {claim.holder} has ended. "
                "Move it to todo to have it handed out.",
            )
        draft.set(claim, state=state)


def is_under_way(claim: Claim) -> bool:
    task = claim.task
    return (
        task.status == Status.IN_PROGRESS and task.assignee == claim.member and not task.deleted_at
    )


def state_after(plan: Plan, claim: Claim) -> str:
    task, stored = claim.task, plan.draft.stored(claim, "state")
    if stored == ClaimState.HELD:
        return stored if claim.state == stored and is_under_way(claim) else ClaimState.STOPPED

    is_behind_assignee = task.assignee == claim.member and task.status not in NOT_STARTED
    if claim.state in (ClaimState.HELD, ClaimState.ENDED) and is_behind_assignee:
        return ClaimState.ENDED

    # A worker that was cut short may still be at work, and has to be known.
    return next((each for each in (claim.state, stored) if each in CUT_SHORT), ClaimState.UNDONE)


def check_import_ids(plan: Plan) -> None:
    """A task does not count as imported again if the same issue has been imported anew."""
    draft = plan.draft
    returning = [task for task in draft.changed(Task, "import_source") if task.import_source]
    draft.load(Task, "import_id", (task.import_id for task in returning))

    others = (task for task in draft.rows(Task) if not draft.has_changed(task, "import_source"))
    taken = {(task.project_id, task.import_source, task.import_id) for task in others}
    for task in returning:
        if (task.project_id, task.import_source, task.import_id) in taken:
            draft.set(task, **NOT_IMPORTED)


def with_siblings_moved_since(plan: Plan) -> list[Task]:
    """List the moved subtasks whose parents' former statuses may no longer be the right ones."""
    draft = plan.draft
    moved = {
        task: {task.parent, draft.stored(task, "parent")} - {None}
        for task in draft.changed(Task, "status", "parent", "deleted_at")
    }
    parents = {parent for own in moved.values() for parent in own}
    family = {task.public_id: task.parent for task in draft.load(Task, "parent", parents)}

    chosen = {change.pk for change in plan.changes}
    moves = Change.objects.filter(
        STANDS,
        Q(values__has_key="status") | Q(values__has_key="parent") | Q(values__has_key="deleted_at"),
        pk__gt=plan.changes[0].pk,
    )
    moved_since = {
        subject_id
        for batch in batches_of(list(family))
        for pk, subject_id in moves.filter(subject_id__in=batch).values_list("pk", "subject_id")
        if pk not in chosen
    }
    unsettled = {family[each] for each in moved_since}
    return [task for task, own in moved.items() if own & unsettled]
