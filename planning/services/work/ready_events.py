"""The event task:ready, which only the members who have asked for it get."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.prepared import batches_of
from accounts.models import Member
from accounts.scopes import Scope
from notifications.models import EventType
from notifications.services.publishing import Announcement, announce
from planning.models import ChangeKind, Link, LinkType, Project, Status, Task
from planning.services.history.recording import Recorder
from planning.services.tasks.descendants import with_descendants
from planning.services.work import readiness

# A change of one of these may remove an obstacle from a task and its subtasks.
OWN_OBSTACLES = {"defer_until", "parent", "deleted_at"}


def for_changes(changes: list[Recorder]) -> list[Announcement]:
    """Announce the tasks that are ready, among those from which a write has removed an obstacle."""
    alone: set[int] = set()
    with_subtasks: set[int] = set()
    finished: list[Task] = []
    parent_ids: set[str] = set()

    for change in changes:
        if isinstance(project := change.subject, Project) and "blocker_policy" in change.values:
            alone |= waiting_for_acceptance_in(project)
        if not isinstance(task := change.subject, Task):
            continue
        values, tables = change.values, {part["table"] for part in change.parts}

        if values.keys() & {"status", "assignee"} or "question" in tables:
            alone.add(task.pk)
        if values.keys() & OWN_OBSTACLES or loses_blocker(change):
            with_subtasks.add(task.pk)
        if has_just_finished(task, change):
            finished.append(task)
        if former_parent := values.get("parent", [None])[0]:
            parent_ids.add(former_parent["id"])

    alone |= {task.parent_id for task in finished if task.parent_id}
    alone |= set(Task.objects.filter(public_id__in=parent_ids).values_list("pk", flat=True))
    for batch in batches_of(finished):
        blocks = Link.objects.filter(source__in=batch, type=LinkType.BLOCKS)
        with_subtasks |= set(blocks.values_list("target", flat=True))

    return for_those_ready(alone | with_descendants(with_subtasks))


def loses_blocker(change: Recorder) -> bool:
    return change.kind == ChangeKind.UNLINKED and change.details["type"] == LinkType.BLOCKED_BY


def has_just_finished(task: Task, change: Recorder) -> bool:
    finished = readiness.finished_statuses(task.project)
    old_status = change.values.get("status", [task.status])[0]
    is_gone = "deleted_at" in change.values and task.deleted_at is not None
    return old_status not in finished and (is_gone or task.status in finished)


def waiting_for_acceptance_in(project: Project) -> set[int]:
    """Return the project's tasks that have a blocker or a subtask in user-testing."""
    unaccepted = Task.objects.live().filter(status=Status.USER_TESTING)
    blocks = Link.objects.filter(source__in=unaccepted, target__project=project)
    blocked = blocks.filter(type=LinkType.BLOCKS).values_list("target", flat=True)
    parents = unaccepted.filter(parent__project=project).values_list("parent", flat=True)
    return with_descendants(blocked) | set(parents)


def announce_all_in(actor: Actor, project: Project) -> None:
    """Announce every task of a project that is ready, as its pause has ended."""
    if listeners().filter(organization=actor.organization).exists():
        to_do = project.tasks.live().filter(status=Status.TODO)
        announce(actor, for_those_ready(to_do.values_list("pk", flat=True)))


def for_those_ready(task_pks: Iterable[int]) -> list[Announcement]:
    ready = Task.objects.live().filter(readiness.is_ready(timezone.now()))
    ready = ready.select_related("project").defer("description").order_by("pk")
    tasks = [task for pks in batches_of(sorted(task_pks)) for task in ready.filter(pk__in=pks)]
    if not tasks:
        return []

    pks = frozenset(
        listeners().filter(organization=tasks[0].organization_id).values_list("pk", flat=True)
    )
    return [
        Announcement(
            EventType.TASK_READY,
            task.project,
            Scope.VIEW_TASKS,
            {"taskId": task.key, "title": task.title, "status": task.status, "labels": task.labels},
            involved=pks & {task.assignee_id} if task.assignee_id else pks,
            is_personal=True,
        )
        for task in tasks
    ]


def listeners() -> QuerySet[Member]:
    return Member.objects.active().filter(ready_events_from__isnull=False)


def announce_ended_waits() -> None:
    """Announce the tasks that time alone has made ready, as a deferral or a retry's wait ended."""
    for organization_pk, since in (
        listeners().values_list("organization").annotate(Min("ready_events_from"))
    ):
        if waits_ended(organization_pk, since, timezone.now()).exists():
            announce_in(listeners().filter(organization=organization_pk))


@transaction.atomic
def announce_in(members: QuerySet[Member]) -> None:
    if not (first := members.select_related("organization").first()):
        return
    first.organization.lock()

    now, since = timezone.now(), members.aggregate(since=Min("ready_events_from"))["since"]
    ended = waits_ended(first.organization_id, since, now).values_list("pk", flat=True)
    announce(Actor.of_the_server(first), for_those_ready(with_descendants(ended)))
    members.update(ready_events_from=now)


def waits_ended(organization_pk: int, since: datetime, until: datetime) -> QuerySet[Task]:
    tasks = Task.objects.live().filter(project__organization=organization_pk)
    return tasks.filter(
        Q(defer_until__gt=since, defer_until__lte=until)
        | Q(retry_at__gt=since, retry_at__lte=until, status=Status.TODO)
    )
