"""How a claim binds others, and how it ends. Call these inside `writing`."""

from accounts.actor import Actor, Credential, Door
from accounts.errors import Contested
from accounts.models import Member
from planning.journal import Journal, assign, save_changed
from planning.models import Claim, ClaimState, Status, Task
from planning.phrases import EXPIRY
from planning.visibility import project_audience

EXPIRIES_BEFORE_BACKLOG = 3


def held_claim(task: Task) -> Claim | None:
    if task.status != Status.IN_PROGRESS:
        return None
    return task.claims.filter(state=ClaimState.HELD).select_related("member").first()


def settle(journal: Journal, task: Task) -> Claim | None:
    """The task's claim, unless it has run out: that is reaped here, with no wait for a sweep."""
    claim = held_claim(task)

    if claim and claim.has_run_out:
        expire(journal, task, claim)
        return None
    return claim


def check_holder(actor: Actor, task: Task, claim: Claim | None, worker: str | None = None) -> None:
    """A person always may. Without a label, any worker of the holding member may."""
    if not (claim and actor.is_agent):
        return

    if claim.member != actor.member or worker not in (None, claim.worker):
        raise Contested(f"{task.key} is claimed by {claim}. Take another task with claim_task.")


def check_not_expired(actor: Actor, task: Task, worker: str | None) -> None:
    own = task.claims.filter(member=actor.member)
    latest = (own if worker is None else own.filter(worker=worker)).order_by("pk").last()

    if actor.is_agent and latest and latest.state == ClaimState.EXPIRED:
        raise Contested(
            f"Your claim on {task.key} has expired, and others may have worked on it since. "
            f'Call claim_task with taskId "{task.key}" before you change its status.'
        )


def end(task: Task, claim: Claim, state: ClaimState = ClaimState.ENDED) -> None:
    claim.state = state
    claim.save(update_fields=["state"])

    task.expiries_in_a_row = task.expiries_in_a_row + 1 if state == ClaimState.EXPIRED else 0
    task.save(update_fields=["expiries_in_a_row"])


def claim_behind_assignee(task: Task) -> Claim | None:
    return task.claims.filter(state=ClaimState.ENDED).order_by("pk").last()


def forget_claims(task: Task) -> None:
    """The task's assignee no longer comes from a claim."""
    task.claims.filter(state__in=[ClaimState.HELD, ClaimState.ENDED]).update(
        state=ClaimState.UNDONE
    )


def expire(journal: Journal, task: Task, claim: Claim) -> None:
    end(task, claim, ClaimState.EXPIRED)

    is_stalled = task.expiries_in_a_row >= EXPIRIES_BEFORE_BACKLOG
    reason = f"claim expired {task.expiries_in_a_row} times" if is_stalled else "claim expired"
    status = Status.BACKLOG if is_stalled else Status.TODO
    give_back(journal, task, claim, reason, status=status, by=in_the_name_of(claim.member))


def in_the_name_of(holder: Member) -> Actor:
    return Actor(holder, Credential(Door.COMMAND, label=EXPIRY))


def give_back(
    journal: Journal,
    task: Task,
    claim: Claim | None,
    reason: str,
    *,
    status: Status = Status.TODO,
    by: Actor | None = None,
) -> None:
    """To whoever had it before the claim, unless it has been given to someone else since."""
    old_status, old_assignee_pk = task.status, task.assignee_id
    wanted: dict[str, object] = {"status": status}

    if claim and task.assignee_id == claim.member_id:
        wanted["assignee"] = (
            project_audience(task.project).filter(pk=claim.former_assignee_id or 0).first()
        )

    forget_claims(task)
    values = assign(task, wanted)
    save_changed(task, *values)
    journal.record(task, reason, values, by=by)

    journal.announce_move(task, old_status, also_involved=old_assignee_pk, reason=reason)
    if "assignee" in values:
        journal.announce_assignee(task, old_assignee_pk)
