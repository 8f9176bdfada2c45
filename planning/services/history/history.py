"""Reading history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from django.db.models import Case, F, QuerySet, When
from django.utils import timezone

from accounts.actor import Actor, Door
from accounts.errors import Invalid
from accounts.lib.paging import Page
from accounts.models import Member
from accounts.scopes import Scope
from accounts.services import members
from planning.models import Change, Comment, Initiative, Project, Run, Section, Task
from planning.services.history.facts import facts_of
from planning.services.history.news import latest_change_of_project
from planning.services.history.wording import describe
from planning.services.projects.access import access_project, visible_projects
from planning.services.specs.access import (
    access_initiative,
    access_section_even_deleted,
    visible_initiatives,
    visible_sections,
)
from planning.services.tasks.access import access_task
from planning.services.work.readiness import next_end_of_deferral
from planning.services.work.runs import access_run

RECENT_CHANGES = 15
PAGE_SIZE = 25
FILTERED_PAGE_SIZE = 100
SCOPE_FOR_SUBJECT = {
    "task": Scope.VIEW_TASKS,
    "initiative": Scope.VIEW_INITIATIVES,
    "section": Scope.VIEW_INITIATIVES,
    "project": Scope.VIEW_PROJECTS,
}


@dataclass(frozen=True)
class Entry:
    change: Change
    phrase: str
    comment: Comment | None = None
    subject_title: str = ""  # as it is now; empty if the subject is gone


class SubjectHistory(NamedTuple):
    subject: Task | Section | Initiative
    page: Page[Change]


def changes_visible_to(actor: Actor) -> QuerySet[Change]:
    changes = Change.objects.filter(project_id__in=actor.project_ids)
    return changes.select_related("member").order_by("-pk")


@dataclass(frozen=True)
class HistoryFilter:
    member: Member | None = None
    run: Run | None = None
    project: Project | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def of(
        cls,
        actor: Actor,
        *,
        member_id: str = "",
        run_id: str = "",
        project_slug: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Self:
        if since and until and since > until:
            raise Invalid("since is later than until, so nothing could match.")
        return cls(
            access_author(actor, member_id) if member_id else None,
            access_run(actor, run_id) if run_id else None,
            access_project(actor, project_slug) if project_slug else None,
            since,
            until,
        )

    def changes(self, actor: Actor) -> QuerySet[Change]:
        wanted = {
            "member": self.member,
            "run": self.run,
            "project": self.project,
            "created_at__gte": self.since,
            "created_at__lt": self.until,
        }
        readable = [name for name, scope in SCOPE_FOR_SUBJECT.items() if actor.can(scope)]
        changes = changes_visible_to(actor).filter(
            subject_type__in=readable, **{name: value for name, value in wanted.items() if value}
        )
        # A forge writes in the name of whoever connected it, but is not that person.
        return changes.exclude(door=Door.FORGE) if self.member else changes


def authors(actor: Actor) -> list[Member]:
    """List who can have made a change. One who has been removed is still in history."""
    return list(actor.organization.members.select_related("user").order_by("name", "pk"))


def access_author(actor: Actor, reference: str) -> Member:
    return members.only(members.matching(actor, authors(actor), reference), reference)


class FilteredHistory(NamedTuple):
    entries: list[Entry]  # newest first
    next_position: int | None  # to give as `before`, if there are more


def filtered_history(actor: Actor, chosen: HistoryFilter, *, before: int = 0) -> FilteredHistory:
    changes = chosen.changes(actor).select_related("project", "change_set")
    seen_run = When(run__project__in=actor.project_ids, then=F("run__public_id"))
    changes = changes.annotate(run_public_id=Case(seen_run))
    found = list((changes.filter(pk__lt=before) if before else changes)[: FILTERED_PAGE_SIZE + 1])

    shown = found[:FILTERED_PAGE_SIZE]
    return FilteredHistory(entries_for(actor, shown), shown[-1].pk if found != shown else None)


def visible_prefixes(actor: Actor) -> set[str]:
    return set(visible_projects(actor).values_list("prefix", flat=True))


def latest_change(actor: Actor, project: Project | None = None) -> str:
    """Return a mark that differs after any change in the project, or in any visible one.

    It also differs once a deferral has ended, and on a new day, when tasks become overdue.
    """
    projects = visible_projects(actor).filter(pk=project.pk) if project else visible_projects(actor)

    marks = projects.annotate(latest=latest_change_of_project()).values_list("latest", flat=True)
    now = timezone.now()
    end = next_end_of_deferral(now, [project.pk] if project else actor.project_ids)
    return f"{sum(filter(None, marks))}.{timezone.localdate():%j}.{end.timestamp() if end else 0}"


def timeline(actor: Actor, task: Task, *, limit: int | None) -> tuple[list[Entry], int]:
    """Return a task's latest comments and changes, oldest first, and the count of earlier ones."""
    changes = changes_visible_to(actor).filter(subject_id=task.public_id)
    shown = list(changes[:limit])
    return entries_with_comments(actor, shown[::-1]), changes.count() - len(shown)


def entries_with_comments(actor: Actor, changes: list[Change]) -> list[Entry]:
    """Word each change, and give it the comment that it added, if any."""
    comment_ids = {
        change.pk: part["key"][0]
        for change in changes
        for part in facts_of(change).parts_in("comment")
        if part["before"] is None
    }
    comments = Comment.objects.in_bulk(comment_ids.values(), field_name="public_id")
    prefixes = visible_prefixes(actor)

    return [
        Entry(each, describe(each, prefixes), comments.get(comment_ids.get(each.pk)))
        for each in changes
    ]


def history_of(
    actor: Actor,
    *,
    task_id: str = "",
    section_id: str = "",
    initiative_id: str = "",
    before: int = 0,
) -> SubjectHistory:
    """Return the subject and a page of its changes, newest first.

    A deleted task or section counts too.
    """
    if sum(map(bool, (task_id, section_id, initiative_id))) != 1:
        raise Invalid("Give either taskId or sectionId or initiativeId.")

    actor.require(Scope.VIEW_TASKS if task_id else Scope.VIEW_INITIATIVES)
    subject: Task | Section | Initiative
    if task_id:
        subject = access_task(actor, task_id, even_deleted=True)
    elif section_id:
        subject = access_section_even_deleted(actor, section_id)
    else:
        subject = access_initiative(actor, initiative_id)

    changes = changes_visible_to(actor).filter(subject_id=subject.public_id)
    found = list((changes.filter(pk__lt=before) if before else changes)[: PAGE_SIZE + 1])
    page = Page(found[:PAGE_SIZE], changes.count(), has_more=len(found) > PAGE_SIZE)
    return SubjectHistory(subject, page)


def recent_activity(actor: Actor) -> list[Entry]:
    changes = changes_visible_to(actor).filter(subject_type__in=["task", "initiative", "section"])
    # Only keys are sorted. With a join, SQLite would read all the history of several projects.
    latest = list(changes.values_list("pk", flat=True)[:RECENT_CHANGES])
    shown = Change.objects.filter(pk__in=latest).select_related("member").order_by("-pk")
    return entries_for(actor, list(shown))


def entries_for(actor: Actor, shown: Sequence[Change]) -> list[Entry]:
    subject_ids = [change.subject_id for change in shown]

    # A visible change's task is visible. Given the projects, SQLite would read all their tasks.
    tasks = Task.objects.live().filter(public_id__in=subject_ids)
    initiatives = visible_initiatives(actor).filter(public_id__in=subject_ids)
    sections = visible_sections(actor).filter(public_id__in=subject_ids)
    titles = {
        **dict(tasks.values_list("public_id", "title")),
        **dict(initiatives.values_list("public_id", "name")),
        **dict(sections.values_list("public_id", "title")),
    }

    prefixes = visible_prefixes(actor)
    return [
        Entry(each, describe(each, prefixes), subject_title=titles.get(each.subject_id, ""))
        for each in shown
    ]
