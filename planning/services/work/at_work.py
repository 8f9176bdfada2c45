"""Who is working on what, and the story of one run."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import F, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.models import Member
from accounts.scopes import Scope
from accounts.services.members import colleagues
from planning.models import Question, Run
from planning.services.history.history import (
    Entry,
    access_author,
    changes_visible_to,
    entries_with_comments,
)
from planning.services.work.digest.gathering import DEFAULT_PERIOD
from planning.services.work.digest.listings import Listing, listing_of
from planning.services.work.digest.spending import Usage, spending_since
from planning.services.work.runs import visible_runs

OPEN_RUNS_SHOWN = 200
RUNS_ON_PAGE = 25
CHANGES_SHOWN = 200
ATTEMPTS_SHOWN = 20
QUESTIONS_SHOWN = 20


class Worker(NamedTuple):
    member: Member
    open_runs: int
    usage: Usage  # in the last 24 hours


class AtWork(NamedTuple):
    open_runs: Listing[Run]
    workers: list[Worker]
    # The people who have no recent run and no pause. Their tokens can be paused all the same.
    others: list[Worker]
    usage: Usage  # in the last 24 hours


class Story(NamedTuple):
    timeline: Listing[Entry]
    questions: list[Question]
    attempts: list[Run]  # the latest runs on the same task, newest first


def rows_of_runs(actor: Actor) -> QuerySet[Run]:
    actor.require(Scope.VIEW_TASKS)
    runs = visible_runs(actor).select_related(None).select_related("task", "member")
    return runs.defer("log", "files", "task__description")


def at_work(actor: Actor) -> AtWork:
    """List the runs under way, and everyone whose agent may be at work."""
    now = timezone.now()
    spending = spending_since(actor.project_ids, now - DEFAULT_PERIOD, now, with_initiatives=False)
    usages = {share.id: share.usage for share in spending.by_agent}

    running = rows_of_runs(actor).filter(ended_at=None)
    held = Counter(running.values_list("member", flat=True))
    workers: list[Worker] = []
    others: list[Worker] = []
    for member in colleagues(actor).order_by("name", "pk"):
        worker = Worker(member, held[member.pk], usages.get(member.public_id, Usage()))
        is_listed = member.is_agent or member.paused_at or worker.usage.runs
        (workers if is_listed else others).append(worker)

    running = running.annotate(expires_at=F("claim__expires_at")).order_by("pk")
    return AtWork(listing_of(running, OPEN_RUNS_SHOWN), workers, others, spending.total)


def ended_runs(
    actor: Actor, *, since: datetime, outcome: str = "", member_id: str = "", page: str = ""
) -> Page[Run]:
    runs = rows_of_runs(actor).filter(ended_at__gte=since)
    if outcome:
        runs = runs.filter(outcome=outcome)
    if member_id:
        runs = runs.filter(member=access_author(actor, member_id))
    return Paginator(runs.order_by("-ended_at", "-pk"), RUNS_ON_PAGE).get_page(page)


def story_of(actor: Actor, run: Run) -> Story:
    """Gather what a run did, given one that `access_run` has returned."""
    changes = listing_of(changes_visible_to(actor).filter(run=run).order_by("pk"), CHANGES_SHOWN)
    return Story(
        Listing(entries_with_comments(actor, changes.items), changes.total),
        list(run.questions.select_related("answered_by").order_by("pk")[:QUESTIONS_SHOWN]),
        list(rows_of_runs(actor).filter(task=run.task).order_by("-pk")[:ATTEMPTS_SHOWN]),
    )
