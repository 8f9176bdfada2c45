"""Moving a task on for a merge, at once or when what held it is out of the way."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import some_of
from accounts.lib.prepared import prepared
from planning.models import (
    Change,
    ChangeKind,
    Commit,
    DonePolicy,
    MergePolicy,
    PullRequest,
    PullRequestLink,
    Status,
    Task,
    not_deleted,
)
from planning.models.tasks import DELIVERED
from planning.services.history.facts import STANDS
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tracing import commits
from planning.services.tracing.forges.links import (
    announce_pull_request,
    carriers,
    links_of,
)
from planning.services.work import delivering, workflow

# The trace knows an acceptance by this reason.
ACCEPTED_BY = "accepted by "


def apply_merges(journal: Journal, task: Task, *, landed: PullRequest | None = None) -> None:
    """Act on a merge that has just landed, and on the task's earlier ones that still wait."""
    links = links_of(task)
    waiting = still_waiting(task, links)
    merged = [e for e in links if e in waiting or e.pull_request == landed]
    if task.status == Status.DONE:
        merged = []

    if lapsed := [each for each in links if each.held_since and each not in merged]:
        record(journal, task, ChangeKind.MERGE_SETTLED, lapsed).update(lapsed, held_since=None)
    if not merged:
        return

    if reason := why_held(journal.actor, task, links):
        if new := [each for each in merged if not each.held_since]:
            change = record(journal, task, ChangeKind.MERGE_HELD, new, reason=reason)
            change.update(new, held_since=timezone.now())
            announce_pull_request(journal, task, new[0].pull_request, "merge held", reason=reason)
        return

    # The task has been reopened since these, so their acceptance is of other work.
    if earlier := [each for each in links if each.accepted_by]:
        change = record(journal, task, ChangeKind.MERGE_SETTLED, earlier, acceptedBy="")
        change.update(earlier, accepted_by="")
    move_on(journal, task, merged)


def move_on(journal: Journal, task: Task, merged: list[PullRequestLink]) -> None:
    project, pulls = task.project, [each.pull_request for each in merged]
    is_by_people = all(each.is_merged_by_person for each in pulls)
    is_accepted = project.merge_policy == MergePolicy.ACCEPTS and is_by_people
    is_for_done = is_accepted or project.done_policy == DonePolicy.ANYWHERE

    if is_accepted and not task.is_drifted:
        mergers = some_of(dict.fromkeys(each.merged_by for each in pulls))
        change = record(journal, task, ChangeKind.MERGE_SETTLED, merged, acceptedBy=mergers)
        for link in merged:
            change.update([link], held_since=None, accepted_by=link.pull_request.merged_by)
        delivering.deliver(journal, task, Status.DONE, reason=ACCEPTED_BY + mergers)
        return

    if held := [each for each in merged if each.held_since]:
        record(journal, task, ChangeKind.MERGE_SETTLED, held).update(held, held_since=None)
    wanted = Status.DONE if is_for_done else Status.USER_TESTING
    delivering.move_on(journal, task, wanted, reason=f"merged {names_of(merged)}")


def record(
    journal: Journal, task: Task, kind: ChangeKind, links: list[PullRequestLink], **details: str
) -> Recorder:
    return journal.record(task, kind, by=None, pull=names_of(links), **details)


def names_of(links: list[PullRequestLink]) -> str:
    return some_of(str(each.pull_request) for each in links)


def why_held(actor: Actor, task: Task, links: list[PullRequestLink]) -> str:
    """Say what keeps a merge from moving the task on, or return "" if nothing does."""
    head = commits.head_of(task)
    if still_open := [str(each) for each in carriers(task, head, links) if each.is_open]:
        return f"it waits for {some_of(still_open)}"
    if head and not head.is_merged:
        return f"its newer commit {commits.short(head.sha)} is not on the default branch"

    status = Status.USER_TESTING
    return workflow.furthest_allowed(actor, task, status, is_drifted=task.is_drifted).reason


def tasks_merged_after(commit: Commit) -> set[int]:
    """Return the tasks whose merged work a commit of the default branch is too early to have."""
    later = PullRequestLink.objects.filter(
        pull_request__project=commit.project_id,
        pull_request__has_landed=True,
        pull_request__merged_at__gt=commit.committed_at or commit.seen_at,
    )
    merges = later.values_list("task", "pull_request__merge_commit", "pull_request__head")
    return {pk for pk, *own in merges if not any(commits.is_same(commit.sha, e) for e in own)}


def still_waiting(task: Task, links: list[PullRequestLink]) -> list[PullRequestLink]:
    """List the held merges. One lapses once the task is done, or has been sent back."""
    if task.status == Status.DONE:
        return []
    return [e for e in links if e.held_since and not was_sent_back(task, since=e.held_since)]


def was_sent_back(task: Task, *, since: datetime) -> bool:
    changes = Change.objects.filter(subject_id=task.public_id, created_at__gt=since)
    changes = changes.filter(STANDS)
    moves = (
        each["status"] for each in changes.values_list("values", flat=True) if "status" in each
    )
    return any(old in DELIVERED and new not in DELIVERED for old, new in moves)


def explain_hold(actor: Actor, task: Task, links: list[PullRequestLink]) -> str:
    """Say in a sentence why a merge has not moved the task on yet, if one waits."""
    waiting = still_waiting(task, links)
    if reason := waiting and why_held(actor, task, links):
        return f"The merge of {names_of(waiting)} has not moved this task on: {reason}."
    return ""


@prepared
def held_links(organization_pk: int) -> QuerySet[PullRequestLink, tuple[int, str]]:
    links = PullRequestLink.objects.filter(not_deleted("task"), held_since__isnull=False)
    own = links.filter(task__organization_id=organization_pk)
    return own.values_list("task_id", "pull_request__forge")
