"""Taking in a test report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, quoted
from accounts.lib.wording import counted
from accounts.scopes import Scope
from planning.models import EvidenceStatus, Outcome, Requirement, Task, TaskCheck
from planning.refusals import Code
from planning.services.history.journal import Journal, writing
from planning.services.history.preparing import MOST_RETRIES, writing_prepared
from planning.services.projects.access import access_project
from planning.services.tasks.access import access_task
from planning.services.tracing import branches, checks, commits, proof, results
from planning.services.tracing.forges.links import is_abandoned
from planning.services.tracing.reports.breakages import FollowUp, bugs_for
from planning.services.tracing.reports.junit import Report
from planning.services.tracing.reports.matching import Matcher
from planning.services.tracing.reports.proving import Proving
from planning.services.tracing.reports.rehearsal import Rehearsal
from planning.services.tracing.reports.runs import Run, fill_verdict
from planning.services.work.guards import refuse_run_key
from planning.services.work.resuming import resume

DEFAULT_CHECK = "tests"
NAMES_LISTED = 50


@dataclass
class Receipt:
    """What a report did. It holds keys and counts only, as its sender may be unable to read."""

    check: str
    commit: str
    branch: str
    is_verified: bool
    tests: int
    passed: int
    failed: int
    skipped: int
    task_id: str | None = None
    proven: int = 0
    unproven: int = 0
    unproven_criteria: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def require_reporter(actor: Actor) -> None:
    refuse_run_key(actor)
    if not actor.can(Scope.ATTEST):
        actor.require(Scope.EDIT_TASKS)


def receive_report(
    actor: Actor,
    *,
    project_slug: str,
    report: Report,
    commit: str,
    branch: str = "",
    task_id: str = "",
    check: str = "",
    url: str = "",
    is_one_attempt: bool = False,
    timestamp: datetime | None = None,
    committed_at: datetime | None = None,
) -> Receipt:
    require_reporter(actor)
    branch, check = branch.removeprefix("refs/heads/"), check or DEFAULT_CHECK
    ran_at = results.believable(timestamp or report.started_at)

    matcher = Matcher(access_project(actor, project_slug), report.tests)

    counts = Counter(test.outcome for test in report.tests)
    receipt = Receipt(
        check=check,
        commit=commit,
        branch=branch,
        is_verified=actor.is_verified_source,
        tests=len(report.tests),
        passed=counts[Outcome.PASSED],
        failed=counts[Outcome.FAILED],
        skipped=counts[Outcome.SKIPPED],
    )

    def rehearse() -> Rehearsal:
        project = access_project(actor, project_slug)
        run = Run(
            actor, project, check, commit, branch, url, ran_at, timezone.now(), is_one_attempt
        )
        seen = commits.Sighting(commit, branch, run.ran_at, results.believable(committed_at))
        return Rehearsal(run, task_of(run, task_id), matcher, seen)

    def holds(rehearsal: Rehearsal) -> bool:
        run = replace(rehearsal.proving.run, project=access_project(actor, project_slug))
        return rehearsal.holds_for(Proving(run, task_of(run, task_id)))

    first = store_early_shares(rehearse, holds)
    with writing_prepared(actor, rehearse, holds, first=first) as (journal, rehearsal):
        proving, follow_up = rehearsal.proving, None
        if note_commit(journal, proving.run, proving.own_task, rehearsal.seen):
            rehearsal.catch_up()
            follow_up = store(journal, proving, report, receipt)

    receipt.task_id = proving.own_task.key if proving.own_task else None
    receipt.unmatched = listed(sorted(rehearsal.matches.unknown))
    if follow_up:
        describe(receipt, proving, follow_up.finish())
    elif proving.own_task and is_abandoned(proving.own_task, rehearsal.seen):
        receipt.notes.append("This commit's pull request was closed, so nothing was stored.")
    else:
        receipt.notes.append(f"{receipt.task_id} has a newer commit, so nothing was stored.")

    project = proving.run.project
    if project.requires_verified and not receipt.is_verified:
        receipt.notes.append(
            f"These passes are only claimed, and prove nothing in {project.slug}. "
            f"A key with the scope {Scope.ATTEST.value} makes them verified."
        )
    return receipt


def store_early_shares(
    rehearse: Callable[[], Rehearsal], holds: Callable[[Rehearsal], bool]
) -> Rehearsal:
    """Store all of a run but its last share. One that is overtaken too often keeps the rest."""
    rehearsal, retries_left = rehearse(), MOST_RETRIES
    while rehearsal.proving.early_share():
        if not store_early_share(rehearsal, holds):
            if not retries_left:
                break
            rehearsal, retries_left = rehearse(), retries_left - 1
    return rehearsal


def store_early_share(rehearsal: Rehearsal, holds: Callable[[Rehearsal], bool]) -> bool:
    """Store a part of a large run in a write of its own. Return False if it is overtaken.

    To a later rehearsal, what is stored here looks like an earlier report of the same run.
    """
    with writing(rehearsal.proving.run.actor) as journal:
        if not holds(rehearsal):
            return False

        proving = rehearsal.proving
        note_commit(journal, proving.run, proving.own_task, rehearsal.seen)
        rehearsal.catch_up()
        proving.store(journal, proving.early_share())
        rehearsal.rest_on_what_is_stored()

    rehearsal.own_change_set = journal.change_set
    return True


def task_of(run: Run, task_id: str) -> Task | None:
    if not task_id:
        is_own_branch = run.branch and not run.is_on_default_branch
        return branches.task_of_branch(run.project, run.branch) if is_own_branch else None

    task = access_task(run.actor, task_id)
    if task.project_id != run.project.pk:
        raise Invalid(
            f"{task.key} is in project {task.project.slug}, not {run.project.slug}.",
            code=Code.OTHER_PROJECT,
        )
    return task


def note_commit(journal: Journal, run: Run, task: Task | None, seen: commits.Sighting) -> bool:
    """Store the run's commit. Return False if the run's task has left that behind."""
    if run.speaks_for_all(task):
        run.known_commits = commits.remember(run.project, None, seen)
        if run.guards:
            note_merges(run, task)
    elif task:
        if is_abandoned(task, seen):
            return False
        commits.catch_up_with_submission(journal, task, seen)
        run.known_commits = [commits.note_commit(journal, task, seen)]
        return run.known_commits[0].is_head
    return True


def note_merges(run: Run, task: Task | None) -> None:
    """A task is merged once the default branch has run on its head, or has named it."""
    commits.heads().filter(project=run.project, sha=run.commit).update(is_merged=True)
    if task:
        commits.note_merged(task)


def store(journal: Journal, proving: Proving, report: Report, receipt: Receipt) -> FollowUp:
    run, task = proving.run, proving.own_task
    proving.store(journal, proving.task_proofs)

    if task:
        verdict = TaskCheck(task=task, **run.fields())
        tests = {test.name: test for test in report.tests}
        fill_verdict(verdict, run, tests, checks.checks_of(task))
        checks.record_check(journal, verdict)
    if proving.is_for_all and receipt.passed and not receipt.failed:
        clear_failing_checks(journal, run, proving.unmerged_tasks)

    proving.store(journal, proving.guarding.edits)
    follow_up = FollowUp(run)
    if run.guards:
        regressed = [each.task for each in proving.proofs.values() if each.has_regressed]
        follow_up.begin(journal, proving.guarding.failing, regressed)

    heard_of = {pk for pk, each in proving.proofs.items() if each.criteria}
    resume(journal, heard_of | ({task.pk} if task else set()))
    return follow_up


def describe(receipt: Receipt, proving: Proving, broken: list[Requirement]) -> None:
    criteria = proving.criteria
    lacking = [
        f"{each.task.key}/{each.key} {reason}"
        for each in criteria
        if (reason := proof.shortfall(each.task, each, proving.run.actor))
    ]
    receipt.proven, receipt.unproven = len(criteria) - len(lacking), len(lacking)
    receipt.unproven_criteria = listed(lacking)
    receipt.broken = listed([each.key for each in broken])
    receipt.bugs = listed(bugs_for(broken))
    receipt.notes += notes_on(proving)


def clear_failing_checks(journal: Journal, run: Run, unmerged: set[int | None]) -> None:
    """Pass this check for the tasks that it last failed, whose own branches run no more."""
    failed = TaskCheck.objects.filter(check_name=run.check, status=EvidenceStatus.FAIL, forge="")
    flagged = run.project.tasks.live().filter(is_failing=True, pk__in=failed.values("task"))

    for task in (each for each in flagged.order_by("pk") if each.pk not in unmerged):
        verdict = TaskCheck(task=task, status=EvidenceStatus.PASS, **run.fields())
        standing = (
            e for e in results.failures(checks.checks_of(task)) if e.check_name == run.check
        )
        if any(results.replaces(verdict, e) and not run.is_late_for(e) for e in standing):
            checks.record_check(journal, verdict)


def listed(names: list[str]) -> list[str]:
    rest = len(names) - NAMES_LISTED
    return names[:NAMES_LISTED] + ([f"and {rest:,} more"] if rest > 0 else [])


def notes_on(proving: Proving) -> list[str]:
    run, task, is_for_all = proving.run, proving.own_task, proving.is_for_all
    if not (task or is_for_all):
        return [
            f"The branch {quoted(run.branch)} names no task and is not the project's default "
            f"branch, {quoted(run.project.default_branch or 'main')}, so nothing was stored. "
            "Put the task's key in the branch's name, or name the task."
        ]

    notes = []
    if left_out := sum(each.left_out for each in proving.proofs.values()):
        criteria = counted(left_out, "criterion", "criteria")
        notes.append(
            f"Left out: {criteria} of tasks whose own branch is not merged. "
            "After a squash, name the task."
            if is_for_all
            else f"Left out: {criteria} that only a pass on the default branch restores."
        )
    if too_early := sum(each.too_early for each in proving.proofs.values()):
        notes.append(
            f"{counted(too_early, 'criterion', 'criteria')} changed after this run "
            f"started, at {run.earliest_time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC. Run the tests "
            "again. If that time is wrong, send the right one as the timestamp."
        )
    if not (notes or proving.criteria):
        example = task.key if task else f"{run.project.prefix}-001"
        return [f"No test counts for a criterion. Put {example}/ac-1 or the like in a test's name."]
    return notes
