"""Telling open pages that something has changed. What changed, they ask for themselves."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from accounts.models import Member
from accounts.sessions import live_session_keys
from notifications.hub import Listener
from notifications.services.publishing import wake_listeners
from notifications.wakeups import for_pages
from planning.models import Change, Project
from planning.services.work.readiness import next_end_of_deferral


def project_topic(project_pk: int) -> str:
    return f"pages of project {project_pk}"


def home_topic(organization_pk: int) -> str:
    return f"pages of organization {organization_pk}"


def wake_pages(organization_pk: int, project_pks: Iterable[int]) -> None:
    topics = {home_topic(organization_pk), *map(project_topic, project_pks)}
    transaction.on_commit(lambda: wake_listeners(topics, for_pages))


def latest_change_of_project() -> Subquery:
    """In a query of projects, give the primary key of each one's latest change."""
    return Subquery(Change.objects.filter(project=OuterRef("pk")).order_by("-pk").values("pk")[:1])


def states_of_pages(listeners: list[Listener]) -> list[object]:
    """Give each page a state that differs after any news for it, or None if its reader is gone.

    The number of queries grows with the projects that are watched, and not with the pages.
    """
    members = Member.objects.active().filter(pk__in={each.actor.member.pk for each in listeners})
    active = set(members.values_list("pk", flat=True))
    sessions = live_session_keys({each.actor.credential.id for each in listeners})

    organization_pks = {each.actor.member.organization_id for each in listeners}
    projects = Project.objects.filter(organization__in=organization_pks).order_by("pk")

    marks: dict[str, dict[int, int | None]] = {each.topic: {} for each in listeners}
    for pk, organization_pk, mark in projects.values_list(
        "pk", "organization", latest_change_of_project()
    ):
        for topic in marks.keys() & {project_topic(pk), home_topic(organization_pk)}:
            marks[topic][pk] = mark

    # Without any write, a deferral may end, and a task may become overdue in the reader's zone.
    now = timezone.now()
    states = {
        topic: (own, next_end_of_deferral(now, list(own)), now.hour) for topic, own in marks.items()
    }
    return [
        states[each.topic]
        if each.actor.member.pk in active and each.actor.credential.id in sessions
        else None
        for each in listeners
    ]
