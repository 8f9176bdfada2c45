"""Moving a task's head commit back, or forth again, and dating its results by it."""

from collections import defaultdict
from typing import Any

from django.utils.dateparse import parse_datetime

from planning.models import (
    Change,
    ChangeKind,
    Commit,
    Evidence,
    EvidenceStatus,
    Result,
    Task,
    TaskCheck,
)
from planning.services.history.undo.plans import Plan
from planning.services.tracing import commits

MOVES_OF_HEAD = (ChangeKind.NEW_COMMIT, ChangeKind.BRANCH_DROPPED)
# Commits are not among history's rows, so an undo names in its details the head that it moved.
DROPPED_HEAD, RETURNED_HEAD = "droppedHead", "returnedHead"


def settle_heads(plan: Plan, firsts: dict[str | int, Change]) -> None:
    """`firsts` has, for each task, the first chosen change that touched its proof."""
    draft = plan.draft
    reported, returning = moves_to_reverse(plan)
    concerned = firsts.keys() | reported.keys() | returning.keys()
    tasks = [task for task in draft.rows(Task) if task.public_id in concerned]

    heads = {}
    for commit in draft.load(Commit, "task", tasks):
        assert commit.task is not None
        if commits.short(commit.sha) in reported.get(commit.task.public_id, ()):
            plan.dropped_commits.append(commit)
        elif commit.is_head:
            heads[commit.task] = commit.sha

    plan.returning_heads = [
        head_from(task, returning[task.public_id]) for task in tasks if task.public_id in returning
    ]
    date_returning_results(plan, firsts, heads)
    end_passes_off_the_head(plan)


def moves_to_reverse(plan: Plan) -> tuple[dict[str, list[str]], dict[str, dict[str, Any]]]:
    """Return by task the commits to forget, and the head to bring back.

    Neither happens where someone else has moved the branch on since.
    """
    reported: dict[str, list[str]] = defaultdict(list)
    returning: dict[str, dict[str, Any]] = {}

    for change in reversed(plan.changes):
        task_id, details = change.subject_id, change.details
        is_new_commit = change.kind == ChangeKind.NEW_COMMIT
        sha = details["commit"] if is_new_commit else details.get(RETURNED_HEAD)
        is_move = sha or DROPPED_HEAD in details
        if not is_move or plan.later.of_subject(task_id, *MOVES_OF_HEAD, after=change):
            continue

        # A move and its own undo cancel out, in either order.
        if not sha:
            dropped = commits.short(details[DROPPED_HEAD]["sha"])
            if dropped in reported[task_id]:
                reported[task_id].remove(dropped)
            else:
                returning[task_id] = details[DROPPED_HEAD]
        elif task_id in returning and commits.is_same(returning[task_id]["sha"], sha):
            del returning[task_id]
        elif not change.is_undone:
            reported[task_id].append(sha)
    return reported, returning


def details_of(head: Commit) -> dict[str, Any]:
    return {
        "sha": head.sha,
        "branch": head.branch,
        "seenAt": head.seen_at.isoformat(),
        "committedAt": head.committed_at.isoformat() if head.committed_at else "",
        "isMerged": head.is_merged,
    }


def head_from(task: Task, details: dict[str, Any]) -> Commit:
    seen_at = parse_datetime(details["seenAt"])
    assert seen_at is not None
    return Commit(
        project=task.project,
        task=task,
        sha=details["sha"],
        branch=details["branch"],
        seen_at=seen_at,
        committed_at=parse_datetime(details["committedAt"]),
        is_head=True,
        is_merged=details["isMerged"],
    )


def with_tasks(references: list[Evidence], checks: list[TaskCheck]) -> list[tuple[Task, Result]]:
    return [
        *((each.criterion.task, each) for each in references),
        *((each.task, each) for each in checks),
    ]


def date_returning_results(
    plan: Plan, firsts: dict[str | int, Change], heads: dict[Task, str]
) -> None:
    """Where the branch has moved on, a result that comes back counts only if it is on the head."""
    draft, flag = plan.draft, "is_on_old_commit"

    for task, result in with_tasks(draft.changed(Evidence, flag), draft.changed(TaskCheck, flag)):
        first = firsts[task.public_id]
        if result.commit and plan.later.of_subject(task.public_id, *MOVES_OF_HEAD, after=first):
            is_on_head = commits.is_same(result.last_commit, heads.get(task, ""))
            draft.set(result, is_on_old_commit=not is_on_head)


def end_passes_off_the_head(plan: Plan) -> None:
    """Others may have run the tests on the commit that the head leaves, and their results stay."""
    draft, dropped = plan.draft, defaultdict(list)
    for commit in plan.dropped_commits:
        dropped[commit.task].append(commit)
    new_heads = {commit.task: commit.sha for commit in plan.returning_heads}

    def is_left(task: Task, sha: str) -> bool:
        if task in new_heads:
            return not commits.is_same(new_heads[task], sha)
        return bool(commits.find(dropped.get(task, []), sha))

    draft.load(Evidence, "criterion__task", [*dropped, *new_heads])
    draft.load(TaskCheck, "task", [*dropped, *new_heads])
    for task, result in with_tasks(draft.rows(Evidence), draft.rows(TaskCheck)):
        if result.commit and not result.is_on_old_commit and is_left(task, result.last_commit):
            draft.set(result, is_on_old_commit=True)
            if result.status == EvidenceStatus.PASS:
                plan.remark(task, "A run no longer proves it, as its commit is not the head.")
