from dataclasses import dataclass
from typing import Annotated, Any, Required, TypedDict, Unpack

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib import fields
from accounts.lib.limits import URL_LENGTH
from accounts.scopes import Scope
from notifications.waiting import Wait
from notifications.wakeups import work_topic
from planning.models import (
    Claim,
    Run,
    Task,
)
from planning.models.work import WORKER_LENGTH
from planning.operations.arguments import (
    Flag,
    Id,
    LabelFilter,
    OptionalWorker,
    TaskKey,
    Worker,
)
from planning.operations.base import Effect, Provisional, operation
from planning.operations.cursors import Cursor
from planning.operations.runs import Branch, Commit, UsageSoFar
from planning.operations.signatures import Named, serializer_for
from planning.operations.tracing import CriterionResult
from planning.services.tracing.criteria import CRITERIA_LIMIT
from planning.services.work import claims, overview, submissions
from planning.services.work.choosing import NothingReady
from planning.services.work.runs import SUMMARY_LENGTH


class ClaimFilters(TypedDict, total=False):
    project_slug: Id
    initiative_id: Id
    labels: LabelFilter


class Handover(TypedDict, total=False):
    summary: Annotated[
        str,
        Named("note"),
        fields.Text(max_length=SUMMARY_LENGTH, allow_blank=True, help_text="For the next worker"),
    ]
    failed: Flag
    branch: Branch
    usage: UsageSoFar


class ClaimOptions(Handover, ClaimFilters):
    pass


@dataclass(frozen=True)
class ClaimOutcome(Provisional):
    """At most one of these is set."""

    claim: Claim | None = None
    nothing_ready: NothingReady | None = None
    released: Run | None = None


@operation(Scope.EDIT_TASKS, Effect.ADDS, local=True)
def claim_task(
    actor: Actor,
    cursor: Cursor,
    task_id: Id = "",
    worker: Annotated[
        str,
        fields.Reference(max_length=WORKER_LENGTH, help_text="Your label, if workers share a key"),
    ] = "",
    lease_seconds: Annotated[int, fields.Count(least=1, most=86_400, help_text="Default 1800")] = 0,
    wait_seconds: Annotated[
        int, fields.Count(least=0, cap=50, help_text="Wait for a task, up to 50")
    ] = 0,
    release: Annotated[
        bool, fields.Flag(help_text="Give taskId back, with note, failed, branch, usage")
    ] = False,
    **options: Unpack[ClaimOptions],
) -> ClaimOutcome:
    # Reading on in a long answer must not claim a second task.
    if cursor.position:
        return ClaimOutcome()

    given: dict[str, Any] = dict(options)
    filters = {name: given.pop(name) for name in ClaimFilters.__annotations__ if name in given}

    if release:
        if not task_id:
            raise Invalid("To release a claim, give its taskId.")
        run = claims.hand_back(actor, task_id=task_id, worker=worker, **given)
        return ClaimOutcome(released=run)
    if any(given.values()):
        raise Invalid("note, failed, branch and usage go with release. Set it to true too.")

    found = claims.claim_task_or_next(
        actor, task_id=task_id, worker=worker, lease_seconds=lease_seconds, **filters
    )
    if isinstance(found, NothingReady):
        wait = Wait(work_topic(actor.organization.pk), wait_seconds, line=found.line)
        return ClaimOutcome(nothing_ready=found, wait=wait)
    return ClaimOutcome(claim=found)


@operation(Scope.EDIT_TASKS, Effect.OVERWRITES, local=True)
def release_claim(actor: Actor, task_id: TaskKey, worker: Worker = "") -> Task:
    return claims.release(actor, task_id=task_id, worker=worker)


@operation(Scope.EDIT_TASKS, Effect.OVERWRITES, local=True)
def hand_back_task(
    actor: Actor, task_id: TaskKey, worker: Worker = "", **handover: Unpack[Handover]
) -> Run:
    return claims.hand_back(actor, task_id=task_id, worker=worker, **handover)


class CriterionOutcome(CriterionResult):
    id: Id


class Delivery(TypedDict, total=False):
    summary: Required[
        Annotated[
            str, fields.Text(max_length=SUMMARY_LENGTH, help_text="What changed; how to check it")
        ]
    ]
    branch: Branch
    commit: Commit
    pull_request: Annotated[str, fields.Reference(max_length=URL_LENGTH)]
    usage: UsageSoFar


@operation(Scope.EDIT_TASKS, Effect.ADDS, local=True)
def submit_task(
    actor: Actor,
    task_id: TaskKey,
    results: Annotated[
        list[submissions.CriterionOutcome] | None,
        Named("criteria"),
        fields.Items(child=serializer_for(CriterionOutcome)(), limit=CRITERIA_LIMIT),
    ] = None,
    worker: OptionalWorker = None,
    claim_next: Annotated[bool, fields.Flag(help_text="Also claim, and get the directive")] = False,
    **delivery: Unpack[Delivery],
) -> submissions.Submission:
    return submissions.submit_task(
        actor, task_id=task_id, results=results, worker=worker, claim_next=claim_next, **delivery
    )


@operation(Scope.VIEW_TASKS, Effect.READS)
def get_project_status(actor: Actor, project_slug: Id) -> overview.Overview:
    return overview.overview_of(actor, project_slug=project_slug)
