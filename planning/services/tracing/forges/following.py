"""What news of a pull request does to its tasks. Call it inside `writing`."""

from django.utils import timezone

from planning.models import (
    ChangeKind,
    Commit,
    PullRequest,
    PullRequestLink,
    PullRequestState,
    RunOutcome,
    Status,
    Task,
)
from planning.models.evidence import time_of_run
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder
from planning.services.tasks import comments
from planning.services.tracing import branches, commits
from planning.services.tracing.forges import merges, verdicts
from planning.services.tracing.forges.copies import Update
from planning.services.tracing.forges.links import (
    announce_pull_request,
    belongs_to,
    carriers,
    carries_work,
    links_of,
)
from planning.services.work import leases, parents

UNDER_WAY = (Status.IN_PROGRESS, Status.BLOCKED, Status.USER_TESTING)
FOLLOWED = ("state", "head", "base_branch", "merged_by")


def follow(journal: Journal, update: Update, *, has_just_landed: bool) -> None:
    pull, before = update
    tasks = pull.project.tasks.live()
    known = {each.task_id: each for each in pull.links.all()}

    named = set(tasks.filter(key__in=pull.named_keys).values_list("pk", flat=True))
    by_report = {pk for pk, link in known.items() if link.is_by_report}
    if not (named or known or pull.is_from_fork):
        by_report = reported_on_branch_of(pull)

    has_changed = has_just_landed or any(
        getattr(pull, name) != getattr(before, name, None) for name in FOLLOWED
    )
    # Each is read in its turn, since moving one task may move another, its parent.
    for pk in sorted(named | by_report | known.keys()):
        if (task := tasks.filter(pk=pk).first()) is None:
            continue

        if pk not in named | by_report:
            unlink(journal, task, known[pk])
        elif pk not in known:
            link = PullRequestLink(task=task, pull_request=pull, is_by_report=pk not in named)
            record(journal, task, pull, "linked").insert([link])
            follow_for(journal, task, Update(pull, None), has_just_landed=pull.has_landed)
        elif has_changed:
            if event := event_of(update, has_just_landed=has_just_landed):
                record(journal, task, pull, event)
            follow_for(journal, task, update, has_just_landed=has_just_landed)


def reported_on_branch_of(pull: PullRequest) -> set[int]:
    """Find the task whose tests have been reported from a branch that does not name it."""
    if branches.keys_in(pull.project, pull.branch) or pull.project.is_default_branch(pull.branch):
        return set()
    task = branches.task_of_branch(pull.project, pull.branch)
    return {task.pk} if task else set()


def event_of(update: Update, *, has_just_landed: bool) -> str:
    pull, before = update
    if before is None or pull.state == before.state:
        return "landed" if has_just_landed else ""
    if pull.is_open and not before.is_open:
        return "reopened"
    return "ready" if pull.state == PullRequestState.OPEN else pull.state


def record(journal: Journal, task: Task, pull: PullRequest, event: str) -> Recorder:
    announce_pull_request(journal, task, pull, "pull request", event=event)
    return journal.record(
        task,
        ChangeKind.PULL_REQUEST,
        event=event,
        pull=str(pull),
        state=pull.state,
        base=pull.base_branch,
        mergedBy=pull.merged_by,
        hasLanded=pull.has_landed,
    )


def follow_for(journal: Journal, task: Task, update: Update, *, has_just_landed: bool) -> None:
    pull, before = update
    links, head = links_of(task), commits.head_of(task)
    if not carries_work(pull, task, head, links):
        return

    working = carriers(task, head, links)
    if pull.is_open:
        is_pushed = before is None or not before.is_open or before.head != pull.head
        if is_pushed and not is_ahead(head, pull):
            move_head_to(journal, task, pull)
    elif pull.is_merged:
        lead = leading(working, head)
        is_elsewhere = head and not any(belongs_to(head, each) for each in working)
        is_left_behind = is_elsewhere and is_ahead(head, lead)
        is_kept = head and belongs_to(head, lead) and lead.is_open
        if not (is_left_behind or is_kept):
            move_head_to(journal, task, lead)
    elif (before is None or before.is_open) and task.status != Status.DONE:
        leave(journal, task, pull, working)
        is_replaced = working or (head and not belongs_to(head, pull))
        if not is_replaced:
            send_back(journal, task, pull)

    verdicts.record_verdicts(journal, task, links)

    has_learnt_merger = before is not None and before.merged_by != pull.merged_by
    if has_just_landed or (pull.has_landed and has_learnt_merger):
        merges.apply_merges(journal, task, landed=pull)


def is_ahead(head: Commit | None, pull: PullRequest) -> bool:
    """Tell whether a test report has shown a commit from after this news."""
    if head is None or any(commits.is_same(head.sha, e) for e in [pull.head, *pull.former_heads]):
        return False
    return head.seen_at > time_of_run(pull.merged_at or pull.updated_at, timezone.now())


def leading(working: list[PullRequest], head: Commit | None) -> PullRequest:
    """Choose whose head is the task's: one that is open, or else the last to be merged."""
    if still_open := [each for each in working if each.is_open]:
        branch = head and head.branch
        return max(still_open, key=lambda each: (each.branch == branch, each.number))
    bases = {each.base_branch for each in working}
    return max(working, key=lambda each: (each.merged_at, each.branch in bases, each.number))


def move_head_to(journal: Journal, task: Task, pull: PullRequest) -> None:
    seen = commits.Sighting(pull.head, pull.branch, min(pull.updated_at, timezone.now()))
    commits.note_commit(journal, task, seen, is_head=True)
    if pull.has_landed:
        commits.note_merged(task)


def leave(journal: Journal, task: Task, pull: PullRequest, working: list[PullRequest]) -> None:
    """Take the task's head off a branch that will not be merged."""
    head = commits.head_of(task)
    if head is None or head.is_merged or not belongs_to(head, pull):
        return
    if working:
        move_head_to(journal, task, leading(working, head))
    else:
        commits.forget_branch(journal, task, head.branch)


def send_back(journal: Journal, task: Task, pull: PullRequest) -> None:
    where = f" (<{pull.url}>)" if pull.url else ""
    note = f"Pull request {pull}{where} was closed without being merged."
    comments.add_comment(journal.actor, task_id=task.public_id, content=note)

    if task.status in UNDER_WAY:
        change = journal.record(task, ChangeKind.RETURNED)
        if claim := leases.held_claim(task):
            leases.end_claim(change, task, claim, RunOutcome.STOPPED, reason=note)
        leases.give_back(journal, change, task, claim or leases.claim_behind_assignee(task))
        parents.move_parents_on(journal)


def unlink(journal: Journal, task: Task, link: PullRequestLink) -> None:
    """Take back what a pull request that no longer names the task has said of it."""
    pull, link.task = link.pull_request, task
    has_carried = carries_work(pull, task, commits.head_of(task), links_of(task))
    change = record(journal, task, pull, "unlinked")
    change.remove([link])

    links = links_of(task)
    if has_carried and not any(each.pull_request.branch == pull.branch for each in links):
        change.remove(list(task.checks.filter(forge=pull.get_forge_display(), branch=pull.branch)))
        if task.status != Status.DONE:
            leave(journal, task, pull, carriers(task, commits.head_of(task), links))
    verdicts.record_verdicts(journal, task, links)
