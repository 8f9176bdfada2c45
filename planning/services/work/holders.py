"""How a claim binds others, and a worker whose own claim is over.

`worker` is a label or a run's id. None means that the caller gave neither.
"""

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Contested, Invalid
from accounts.ids import as_public_id
from accounts.lib.prepared import prepared
from planning.models import Claim, ClaimState, RunOutcome, Task
from planning.refusals import Code
from planning.services.history.journal import Journal
from planning.services.work import runs
from planning.services.work.leases import expire_or_get_claim, latest_claim

# After these a worker may still be at work, unaware.
CUT_SHORT = (ClaimState.EXPIRED, ClaimState.STOPPED)


def check_holder(actor: Actor, task: Task, claim: Claim | None, worker: str | None = None) -> None:
    """Refuse an agent that does not hold the claim. A person may always change the task."""
    if claim and actor.is_agent:
        require_holder(actor, task, claim, worker)


def require_holder(actor: Actor, task: Task, claim: Claim, worker: str | None) -> None:
    """Refuse anyone but the holder. If no label is given, any worker of that member passes."""
    if claim.member != actor.member:
        raise Contested(f"{task.key} is claimed by {claim}.", code=Code.CLAIMED_BY_ANOTHER)

    if worker not in (None, claim.worker) and not names_run_of(claim, worker):
        raise Contested(f"{task.key} is claimed by {claim}.", code=Code.CLAIMED_BY_SIBLING)


def names_run_of(claim: Claim, worker: str | None) -> bool:
    return claim.run is not None and as_public_id(worker or "") == claim.run.public_id


def require_own_claim(journal: Journal, task: Task, worker: str | None, *, action: str) -> Claim:
    claim = expire_or_get_claim(journal, task)
    if not (claim and names_run_of(claim, worker)):
        check_run_is_open(task, worker)

    if claim is None:
        raise Invalid(
            f"{task.key} is not claimed, so there is nothing to {action}.",
            code=Code.NOT_CLAIMED,
            key=task.key,
        )
    require_holder(journal.actor, task, claim, worker)
    return claim


def check_run_is_open(task: Task, worker: str | None) -> None:
    if run_id := as_public_id(worker or ""):
        for run in task.runs.filter(public_id=run_id):
            runs.require_open(run)


def check_not_expired(actor: Actor, task: Task, worker: str | None) -> None:
    """Refuse a worker whose claim has expired or was stopped, and one that may be such a worker."""
    if not actor.is_agent or actor.credential.run_pk:
        return
    check_run_is_open(task, worker)

    own = {"task_id": task.pk, "member_id": actor.member.pk}
    latest = latest_claim.first(**own, **({} if worker is None else {"worker": worker}))

    if latest and latest.state == ClaimState.EXPIRED:
        raise Contested(
            f"Your claim on {task.key} has expired, and others may have worked on it since.",
            code=Code.CLAIM_EXPIRED,
            key=task.key,
        )
    if latest and latest.state == ClaimState.STOPPED:
        raise Contested(f"Your run on {task.key} was stopped by a person.", code=Code.RUN_ENDED)

    # With equal labels the same worker may have claimed again, as a refusal tells it to.
    if latest and worker is None and latest.state == ClaimState.HELD:
        lost = workers_who_lost(actor, task)
        if lost and lost[-1] != latest.worker:
            raise unclear_worker(task, latest)


def check_worker_is_clear(actor: Actor, task: Task, claim: Claim, worker: str | None) -> None:
    """Refuse a call that a sibling who lost the task could have made, even under the same label."""
    if actor.credential.run_pk or (worker and worker != claim.worker):
        return

    lost = workers_who_lost(actor, task)
    if lost and (not worker or worker in lost):
        raise unclear_worker(task, claim)


def workers_who_lost(actor: Actor, task: Task) -> list[str]:
    """List the labels of the actor's claims that others or time have ended, oldest first."""
    return [label for (label,) in lost_claims(task.pk, actor.member.pk)]


@prepared
def lost_claims(task_pk: int, member_pk: int) -> QuerySet[Claim, tuple[str]]:
    is_lost = Q(state__in=CUT_SHORT) | Q(run__outcome=RunOutcome.STOPPED)
    lost = Claim.objects.filter(is_lost, task_id=task_pk, member_id=member_pk)
    return lost.order_by("pk").values_list("worker")


def unclear_worker(task: Task, claim: Claim) -> Contested:
    return Contested(
        f"{task.key} is claimed by {claim}, and an earlier worker with your key has lost it. "
        "To show that you hold it, give the id of your run as worker.",
        code=Code.WORKER_UNCLEAR,
    )
