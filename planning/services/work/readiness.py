"""Which tasks can be started.

The conditions take the moment as an argument, so that a prepared query can use them.
"""

from collections.abc import Collection
from datetime import datetime

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import In

from accounts.lib.prepared import prepared
from planning.models import BlockerPolicy, Link, LinkType, Project, Status, Task, not_deleted
from planning.models.lineage import HasAncestorAmong
from planning.models.lookups import hidden_from_indexes, is_referred_to_by, refers_to
from planning.models.tasks import DELIVERED


def finished_statuses(project: Project) -> tuple[str, ...]:
    """Return the statuses in which a blocker or a subtask keeps no task of the project waiting.

    By default that includes user-testing, so that no worker waits for a person.
    """
    if project.blocker_policy == BlockerPolicy.USER_TESTING:
        return DELIVERED
    return (Status.DONE,)


def is_unfinished(project: F) -> Q:
    """Select the tasks that keep a task of this project waiting, by `finished_statuses`."""
    lenient = Project.objects.filter(blocker_policy=BlockerPolicy.USER_TESTING)
    is_enough = Q(status=Status.USER_TESTING) & Q(In(project, Subquery(lenient.values("pk"))))
    return not_deleted() & ~(Q(status=Status.DONE) | is_enough)


def is_unfinished_block(project_of_target: str | OuterRef) -> Q:
    has_unfinished_source = refers_to(Task, "source_id", is_unfinished(OuterRef(project_of_target)))
    return Q(type=LinkType.BLOCKS) & has_unfinished_source


def has_open_subtasks() -> Q:
    return is_referred_to_by(Task, "parent_id", is_unfinished(F("project_id")))


def has_subtasks() -> Q:
    return is_referred_to_by(Task, "parent_id", not_deleted())


def has_only_finished_subtasks() -> Q:
    return has_subtasks() & ~has_open_subtasks()


def is_blocked() -> Q:
    return is_referred_to_by(Link, "target_id", is_unfinished_block(OuterRef("project_id")))


def is_deferred(moment: datetime) -> Q:
    return Q(defer_until__gt=moment)


def is_backing_off(moment: datetime) -> Q:
    return Q(retry_at__gt=moment)


def is_paused() -> Q:
    return Q(project__in=Project.objects.filter(paused_at__isnull=False))


def has_ancestor_that(condition: Q) -> Q:
    tasks = Task.objects.filter(hidden_from_indexes(not_deleted() & condition))
    return Q(parent__isnull=False) & Q(HasAncestorAmong(tasks))


def itself_or_an_ancestor(condition: Q) -> Q:
    return condition | has_ancestor_that(condition)


def is_free_for(member_pk: int) -> Q:
    return Q(assignee=None) | Q(assignee_id=member_pk)


def is_ready(moment: datetime) -> Q:
    is_clear = ~is_deferred(moment) & ~is_blocked() & ~has_open_subtasks()
    is_held_from_above = has_ancestor_that(is_deferred(moment) | is_blocked())
    is_wanted = Q(is_asking=False) & ~is_backing_off(moment) & ~is_paused()
    return Q(status=Status.TODO) & is_wanted & is_clear & ~is_held_from_above


def is_ready_for(member_pk: int, moment: datetime) -> Q:
    return is_free_for(member_pk) & is_ready(moment)


@prepared
def deferrals_after(
    moment: datetime, project_pks: Collection[int]
) -> QuerySet[Task, tuple[datetime | None]]:
    deferred = Task.objects.filter(is_deferred(moment), project_id__in=project_pks)
    return deferred.order_by("defer_until").values_list("defer_until")[:1]


@prepared
def retries_after(
    moment: datetime, project_pks: Collection[int]
) -> QuerySet[Task, tuple[datetime | None]]:
    waiting = Task.objects.filter(is_backing_off(moment), project_id__in=project_pks)
    return waiting.order_by("retry_at").values_list("retry_at")[:1]


def next_end_of_deferral(moment: datetime, project_pks: Collection[int]) -> datetime | None:
    """Return when readiness may next change without any write."""
    ends = deferrals_after(moment, project_pks) + retries_after(moment, project_pks)
    return min((end for (end,) in ends if end), default=None)
