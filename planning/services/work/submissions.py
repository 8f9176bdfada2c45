"""Handing finished work in."""

from dataclasses import dataclass
from typing import Any, Required, TypedDict, Unpack

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, Refusal
from accounts.scopes import Scope
from planning.models import ChangeKind, Claim, Run, RunOutcome, Status, Task
from planning.refusals import Code
from planning.services.history.journal import Journal, writing
from planning.services.tasks.access import access_task
from planning.services.tracing import commits, criteria
from planning.services.tracing.evidence import EvidenceInput
from planning.services.work import (
    awaiting,
    claims,
    guards,
    holders,
    leases,
    parents,
    runs,
    workflow,
)
from planning.services.work.choosing import NothingReady
from planning.services.work.resuming import resume
from planning.services.work.runs import RunReport


class CriterionOutcome(TypedDict, total=False):
    id: Required[str]
    status: str
    test_refs: list[EvidenceInput]


@dataclass(frozen=True)
class Submission:
    task: Task
    run: Run
    # What it waits for in blocked.
    awaited: str = ""
    # With `claim_next`, one of these three is set.
    claim: Claim | None = None
    nothing_ready: NothingReady | None = None
    claim_refusal: str = ""


def submit_task(
    actor: Actor,
    *,
    task_id: str,
    results: list[CriterionOutcome] | None = None,
    worker: str | None = None,
    claim_next: bool = False,
    **report: Unpack[RunReport],
) -> Submission:
    """End the caller's run. With the key of a run this only leaves the summary for its runner."""
    actor.require(Scope.EDIT_TASKS)
    criteria.check_ids_differ([each["id"] for each in results or []])

    with writing(actor) as journal:
        for each in results or []:
            criteria.update_criterion(
                actor,
                task_id=task_id,
                criterion_id=each["id"],
                status=each.get("status", ""),
                test_refs=each.get("test_refs"),
            )

        task = access_task(actor, task_id)
        if task.status != Status.IN_PROGRESS:
            holders.check_not_expired(actor, task, worker)
        claim = holders.require_own_claim(journal, task, worker, action="submit")
        holders.check_worker_is_clear(actor, task, claim, worker)
        workflow.check_not_drifted(task)
        run = runs.run_of(claim)

        if actor.credential.run_pk:
            if run.pk != actor.credential.run_pk:
                raise guards.outside_run()
            runs.store_report(actor, run, {"summary": report.get("summary", "")})
            return Submission(task, run)

        runs.store_report(actor, run, report)
        note_commit(journal, task, run)
        awaited = deliver(journal, task, claim, run)
        return Submission(task, run, awaited, **next_for(actor, claim, run) if claim_next else {})


def note_commit(journal: Journal, task: Task, run: Run) -> None:
    """Keep proof from an earlier commit of the task's branch from counting for this one.

    A task whose branch CI has never reported gets no head, or the default branch could not speak
    for it after a squash. Nor may a worker turn the head back, to revive the passes of a commit.
    """
    head = commits.head_of(task) if run.commit else None
    if head and not task.project.is_default_branch(run.branch):
        if not commits.is_same(head.sha, run.commit) and commits.has_results_on(task, run.commit):
            raise Invalid(
                f"{task.key} has gone on from commit {commits.short(run.commit)} to "
                f"{commits.short(head.sha)}. Submit that one, or a new commit.",
                code=Code.COMMIT_LEFT_BEHIND,
            )
        now = timezone.now()
        seen = commits.Sighting(run.commit, run.branch or head.branch, now, committed_at=now)
        commits.note_commit(journal, task, seen, is_head=True)


def deliver(journal: Journal, task: Task, claim: Claim, run: Run) -> str:
    """Move the task to user-testing, or to blocked and say what it waits for there."""
    awaited = awaiting.what_is_awaited(journal.actor, task, run)
    if not awaited:
        workflow.check_arrival(journal.actor, task, Status.USER_TESTING)

    change = journal.record(task, ChangeKind.SUBMITTED)
    leases.end_claim(change, task, claim, RunOutcome.SUBMITTED)
    if awaited:
        change.assign(task, status=Status.BLOCKED, awaits_checks=True)
    else:
        change.assign(task, status=Status.USER_TESTING, failures_in_a_row=0)
    change.save_new_version()

    journal.announce_move(task, Status.IN_PROGRESS, reason="submitted")
    parents.move_parents_on(journal)
    resume(journal)
    return awaited


def next_for(actor: Actor, claim: Claim, run: Run) -> dict[str, Any]:
    """Claim as the worker did last time. A refusal, such as a spent budget, spoils nothing."""
    lease_seconds = int(claim.lease.total_seconds())
    try:
        found = claims.claim_next(
            actor, worker=claim.worker, lease_seconds=lease_seconds, **run.filters
        )
    except Refusal as refusal:
        return {"claim_refusal": str(refusal)}
    return {"claim" if isinstance(found, Claim) else "nothing_ready": found}
