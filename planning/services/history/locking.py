"""Letting writes in different projects of one organization run side by side, on PostgreSQL.

A write first runs under its project's lock alone. If it turns out to reach further, it is rolled
back and run again under the organization's lock. So no service needs to know which lock it has.
"""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeVar

from django.db import IntegrityError, OperationalError, connection
from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.lib import locks
from accounts.lib.prepared import prepared
from planning.keys import as_task_key
from planning.models import ChangeKind, Link, Project, Task
from planning.services.history.recording import Recorder

Result = TypeVar("Result")

DEADLOCK = "40P01"

# The prefix of the one project that the present write locks, or "" for the whole organization.
locked_prefix: ContextVar[str] = ContextVar("locked_prefix", default="")


class ReachesFurther(Exception):
    pass


def within_one_project(
    actor: Actor, write: Callable[[], Result], *, task_id: str = "", project_slug: str = ""
) -> Result:
    """Run a write that is likely to stay in the project of this task, or else in this project."""
    can_repeat = locks.can_lock_parts() and not connection.in_atomic_block
    if can_repeat and (prefix := likely_prefix(actor, task_id, project_slug)):
        reset_token = locked_prefix.set(prefix)
        try:
            return write()
        except (ReachesFurther, IntegrityError):
            pass
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", "") != DEADLOCK:
                raise
        finally:
            locked_prefix.reset(reset_token)

    return write()


def likely_prefix(actor: Actor, task_id: str, project_slug: str) -> str:
    if task_id:
        return (as_task_key(task_id) or "").partition("-")[0]
    if project_slug:
        with suppress(Project.DoesNotExist):
            return known_project(actor.organization.public_id, project_slug).prefix
    return ""


@lru_cache(1_000)
def known_project(organization_id: str, slug: str) -> Project:
    """Return only a project's primary key and prefix. Those and its slug never change."""
    return Project.objects.only("prefix").get(organization__public_id=organization_id, slug=slug)


def require_whole_organization() -> None:
    if locked_prefix.get():
        raise ReachesFurther


def check_within_lock(changes: list[Recorder]) -> None:
    if not (prefix := locked_prefix.get()):
        return

    moved = set()
    for change in changes:
        task, is_new = change.subject, change.kind == ChangeKind.CREATED
        if not isinstance(task, Task) or not task.key.startswith(f"{prefix}-"):
            raise ReachesFurther

        # A link or a parent could close a cycle through other projects.
        has_new_parent = "parent" in change.values and not is_new
        if has_new_parent or any(part["table"] == "link" for part in change.parts):
            raise ReachesFurther
        if "status" in change.values and not is_new:
            moved.add(task.pk)

    # What waits for a task elsewhere must be looked at by one write at a time.
    if moved and links_to_other_projects(sorted(moved)):
        raise ReachesFurther


@prepared
def links_to_other_projects(task_pks: list[int]) -> QuerySet[Link, tuple[int]]:
    links = Link.objects.filter(Q(source__in=task_pks) | Q(target__in=task_pks))
    return links.exclude(source__project=F("target__project")).values_list("pk")[:1]
