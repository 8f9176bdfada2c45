"""The order of commits, and what a task's new commit does to its proof.

Call these inside `writing`.
"""

from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from notifications.models import EventType
from planning.models import ChangeKind, Commit, Project, Result, RunOutcome, Task
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tracing.criteria import criteria_of

COMMITS_KEPT = 100
SHORT_LENGTH = 7


class Sighting(NamedTuple):
    """A commit, as a test report or a forge names it."""

    sha: str
    branch: str
    seen_at: datetime
    committed_at: datetime | None = None


def is_same(first: str, second: str) -> bool:
    """Compare two hashes, of which either may be shortened."""
    return bool(first and second) and (first.startswith(second) or second.startswith(first))


def short(sha: str) -> str:
    return sha[:SHORT_LENGTH]


def is_committed_before(first: Commit, second: Commit) -> bool:
    """False also if either's own time is not known."""
    earlier, later = first.committed_at, second.committed_at
    return bool(earlier and later and earlier < later)


def is_before(first: Commit, second: Commit) -> bool:
    is_seen_before = first.seen_at < second.seen_at and not is_committed_before(second, first)
    return is_committed_before(first, second) or is_seen_before


def find(commits: list[Commit], sha: str) -> Commit | None:
    return next((each for each in commits if is_same(each.sha, sha)), None)


def heads() -> QuerySet[Commit]:
    return Commit.objects.filter(is_head=True)


def head_of(task: Task) -> Commit | None:
    return heads().filter(task=task).first()


def foresee(project: Project, task: Task | None, seen: Sighting) -> list[Commit]:
    """Return the commits of the task or the default branch as they will be, with this one first."""
    known = list(Commit.objects.filter(project=project, task=task).order_by("-pk"))
    if not (commit := find(known, seen.sha)):
        return [Commit(project=project, task=task, **seen._asdict()), *known]

    commit.sha, commit.seen_at = max(commit.sha, seen.sha), min(seen.seen_at, commit.seen_at)
    commit.committed_at = commit.committed_at or seen.committed_at
    return [commit, *(each for each in known if each != commit)]


def remember(project: Project, task: Task | None, seen: Sighting) -> list[Commit]:
    """Store a commit if it is new. Return those of the task or the default branch, this first."""
    commit, *others = foresee(project, task, seen)
    forgotten = [each.pk for each in others[COMMITS_KEPT - 1 :] if not each.is_head]
    if forgotten and not commit.pk:
        Commit.objects.filter(pk__in=forgotten).delete()

    commit.save()
    return [commit, *others]


def note_commit(journal: Journal, task: Task, seen: Sighting, *, is_head: bool = False) -> Commit:
    """Store a commit of the task's branch. It becomes the head if it is new and no older.

    `is_head` is a forge's word that the branch is at this commit now, even if it has been before.
    """
    is_known = find(list(task.commits.all()), seen.sha) is not None
    commit, *others = remember(task.project, task, seen)
    head = next((each for each in others if each.is_head), None)

    is_newest = not is_known and not (head and is_before(commit, head))
    if not commit.is_head and (is_head or is_newest):
        move_head(journal, task, commit)
    return commit


def catch_up_with_submission(journal: Journal, task: Task, seen: Sighting) -> None:
    """Make the submitted commit the head, if this is the first that is heard of the task's branch.

    Otherwise a late report on an earlier commit would decide for the one that waits.
    """
    if not task.awaits_checks or head_of(task):
        return

    run = task.runs.filter(outcome=RunOutcome.SUBMITTED).defer("log", "files").last()
    if run and run.ended_at and run.commit and not is_same(run.commit, seen.sha):
        submitted = Sighting(run.commit, run.branch or seen.branch, run.ended_at, run.ended_at)
        if not task.project.is_default_branch(submitted.branch):
            note_commit(journal, task, submitted, is_head=True)


def move_head(journal: Journal, task: Task, commit: Commit) -> None:
    task.commits.filter(is_head=True).update(is_head=False)
    commit.is_head = True
    commit.save(update_fields=["is_head"])

    change = journal.record(
        task, ChangeKind.NEW_COMMIT, commit=short(commit.sha), branch=commit.branch
    )
    date_results(change, task, commit.sha)
    journal.announce_task(task, EventType.TASK_UPDATED, action="new commit", commit=commit.sha)


def forget_branch(journal: Journal, task: Task, branch: str) -> None:
    """Drop a branch that will not be merged. Its passes end, and the task has no head."""
    dropped = list(on_branch := task.commits.filter(branch=branch))
    on_branch.delete()

    change = journal.record(task, ChangeKind.BRANCH_DROPPED, branch=branch)
    for rows in results_by_table(task):
        # CI may have reported the branch under another name.
        ended = [e for e in rows if e.commit and (e.branch == branch or find(dropped, e.commit))]
        change.update(ended, is_on_old_commit=True)


def results_by_table(task: Task) -> list[list[Result]]:
    references = [each for criterion in criteria_of(task) for each in criterion.test_refs]
    return [[*references], [*task.checks.all()]]


def has_results_on(task: Task, sha: str) -> bool:
    return any(is_same(each.last_commit, sha) for rows in results_by_table(task) for each in rows)


def date_results(change: Recorder, task: Task, head: str) -> None:
    for rows in results_by_table(task):
        for is_old in (True, False):
            dated = (each for each in rows if each.commit)
            alike = [each for each in dated if is_same(each.last_commit, head) != is_old]
            change.update(alike, is_on_old_commit=is_old)


def note_merged(task: Task) -> None:
    """Let the default branch speak for the task from now on. The head keeps its proof."""
    task.commits.filter(is_head=True).update(is_merged=True)
