"""Finding the projects that an actor names. A missing one and a hidden one look alike."""

from functools import lru_cache
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.text import slugify

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, did_you_mean, quoted, some_of
from accounts.ids import as_public_id
from accounts.lib.prepared import prepared
from accounts.lib.prepared.round_trips import Read
from accounts.models import Member
from accounts.services.members import access_member
from planning.models import Project
from planning.refusals import Code
from planning.services.projects.visibility import (
    MemberVisibility,
    project_audience,
    projects_visible_with,
    visibility_for,
    visible_project_pks,
)

NO_PROJECT_YET = "You can see no project yet."


def reads_of_project_ids(actor: Actor) -> list[Read]:
    """List the query that `actor.project_ids` has yet to make, if any."""
    if "project_ids" in vars(actor):
        return []
    return [visible_project_pks.sql(*visibility_for(actor.member))]


def visible_projects(actor: Actor) -> QuerySet[Project]:
    return Project.objects.filter(pk__in=actor.project_ids)


@prepared
def projects_named(slug: str, public_id: str, *visibility: Any) -> QuerySet[Project]:
    projects = projects_visible_with(MemberVisibility(*visibility))
    return projects.filter(Q(slug=slug) | Q(public_id=public_id)).order_by("pk")


@lru_cache(256)
def slug_and_id_in(reference: str) -> tuple[str, str]:
    return slugify(reference.replace("_", "-")), as_public_id(reference) or ""


def read_of_project(actor: Actor, reference: str) -> Read:
    """Return the query that `access_project` makes, for a write that reads ahead."""
    return projects_named.sql(*slug_and_id_in(reference), *visibility_for(actor.member))


def access_project(actor: Actor, reference: str) -> Project:
    """Find a project by its slug or its id."""
    slug, public_id = slug_and_id_in(reference)

    for project in projects_named(slug, public_id, *visibility_for(actor.member)):
        if actor.sees_all_its_projects or project.pk in actor.project_ids:
            return project

    slugs = list(visible_projects(actor).order_by("slug").values_list("slug", flat=True))
    missing = f"Project {quoted(reference)} not found."
    if not slugs:
        raise NotFound(f"{missing} {NO_PROJECT_YET}", code=Code.NO_PROJECT)

    raise NotFound(
        f"{missing}{did_you_mean(slug, slugs)} Your projects: {some_of(slugs)}.",
        code=Code.PROJECT_NOT_FOUND,
    )


def access_assignee(actor: Actor, project: Project, reference: str) -> Member:
    member = access_member(actor, reference)

    if member != actor.member and not project_audience(project.pk).contains(member):
        raise Invalid(
            f"{quoted(member.name)} cannot see project {project.slug}.",
            code=Code.OUTSIDE_PROJECT,
            slug=project.slug,
        )
    return member
