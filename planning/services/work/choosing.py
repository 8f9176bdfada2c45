"""Which task a worker gets, or why there is none."""

from collections.abc import Collection, Set
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, Value, When
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.prepared import prepared
from accounts.models import Member
from notifications.lines import Line, Prospects
from planning.models import Project, Status, Task
from planning.models.lookups import has_key_among
from planning.services.tasks.selections import Selection, selected_tasks
from planning.services.work import readiness
from planning.services.work.leases import claims_overdue_at


@dataclass(frozen=True)
class NothingReady:
    """Counts of the open tasks, which explain why none is ready."""

    blocked: int
    assigned_to_others: int
    in_progress: int
    backlog: int
    deferred: int = 0
    with_open_subtasks: int = 0
    asking: int = 0
    paused: int = 0
    retrying: int = 0
    # Where to wait for one.
    line: Line | None = field(default=None, compare=False)


@prepared
def most_urgent(project_id__in: Collection[int], **selection: Any) -> QuerySet[Task]:
    """Select the most urgent task. Half-finished work comes before new work of its priority.

    An index finds each project's most urgent one, whereas a single sort would read every task.
    """
    urgent_first = ("-urgency", "-has_started", "pk")
    in_project = selected_tasks(project_id=OuterRef("pk"), **selection).order_by(*urgent_first)
    projects = Project.objects.filter(pk__in=project_id__in, paused_at=None)
    best_of_each = projects.annotate(best=Subquery(in_project.values("pk")[:1])).values("best")

    tasks = Task.objects.filter(has_key_among(best_of_each)).select_related("project", "assignee")
    return tasks.order_by(*urgent_first)[:1]


def line_for(organization_pk: int, selection: Selection) -> Line:
    """Return the line in which the callers with this selection wait."""
    key = [
        (name, frozenset(e) if isinstance(e, Set | list) else e) for name, e in selection.items()
    ]
    return Line(frozenset(key), partial(prospects_in, organization_pk, selection))


def prospects_in(organization_pk: int, selection: Selection) -> Prospects:
    now = timezone.now()
    # Without Celery, only a claim ends the leases that have run out.
    projects = selection["project_id__in"]
    if unassigned_ready(now, **selection) or claims_overdue_at(now, task__project_id__in=projects):
        return Prospects(is_for_anyone=True)

    # A paused agent's call is to be refused, even if it has missed the pause's own wake-up.
    to_wake = assignees_of_ready(now, **selection) + paused_members(organization_pk, now)
    return Prospects(
        member_pks=frozenset(pk for (pk,) in to_wake),
        look_again_at=readiness.next_end_of_deferral(now, projects),
    )


@prepared
def paused_members(organization_pk: int, moment: datetime) -> QuerySet[Member, tuple[int]]:
    is_paused = Q(paused_at__isnull=False) | Q(organization__paused_until__gt=moment)
    return Member.objects.filter(is_paused, organization_id=organization_pk).values_list("pk")


@prepared
def unassigned_ready(moment: datetime, **selection: Any) -> QuerySet[Task, tuple[int]]:
    ready = selected_tasks(**selection).filter(readiness.is_ready(moment))
    return ready.filter(assignee=None).values_list("pk")[:1]


@prepared
def assignees_of_ready(moment: datetime, **selection: Any) -> QuerySet[Task, tuple[int]]:
    ready = selected_tasks(**selection).filter(readiness.is_ready(moment))
    return ready.filter(assignee__isnull=False).values_list("assignee_id").distinct()


def why_nothing(actor: Actor, selection: Selection) -> NothingReady:
    counts = dict(open_tasks_by_obstacle(actor.member.pk, timezone.now(), **selection))
    return NothingReady(
        **{name: counts.get(name, 0) for name in OBSTACLES},
        line=line_for(actor.organization.pk, selection),
    )


OBSTACLES = (
    *("backlog", "in_progress", "assigned_to_others"),
    *("with_open_subtasks", "blocked", "deferred", "asking", "paused", "retrying"),
)


@prepared
def open_tasks_by_obstacle(
    member_pk: int, moment: datetime, **selection: Any
) -> QuerySet[Task, tuple[str, int]]:
    """Count each open task once, under the first obstacle that it has."""
    conditions = (
        Q(status=Status.BACKLOG),
        Q(status=Status.IN_PROGRESS),
        ~readiness.is_free_for(member_pk),
        readiness.has_open_subtasks(),
        readiness.itself_or_an_ancestor(readiness.is_blocked()),
        readiness.itself_or_an_ancestor(readiness.is_deferred(moment)),
        Q(is_asking=True),
        readiness.is_paused(),
        readiness.is_backing_off(moment),
    )
    cases = (When(each, then=Value(name)) for name, each in zip(OBSTACLES, conditions, strict=True))

    open_statuses = [Status.BACKLOG, Status.TODO, Status.IN_PROGRESS]
    tasks = selected_tasks(**selection).filter(status__in=open_statuses)
    return tasks.annotate(obstacle=Case(*cases)).values_list("obstacle").annotate(Count("pk"))
