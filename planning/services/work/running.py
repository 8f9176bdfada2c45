"""What a runner does with its runs while its agents work."""

from typing import NamedTuple, Unpack

from accounts.actor import Actor
from accounts.errors import NotAllowed, quoted
from accounts.ids import as_public_id
from accounts.lib.paging import Page, page_in_creation_order
from accounts.scopes import Scope
from accounts.services.members import access_member
from planning.models import Claim, ClaimState, Run
from planning.services.history.journal import writing
from planning.services.history.news import wake_pages
from planning.services.projects.access import access_project
from planning.services.tasks.access import access_task
from planning.services.work import handovers, runs
from planning.services.work.guards import refuse_run_key
from planning.services.work.runs import RunReport

LOG_LENGTH = 16_000
FILES_LIMIT = 500


class RunInFull(NamedTuple):
    run: Run
    blockers: list[handovers.Foundation]
    earlier_branch: str


def list_runs(
    actor: Actor,
    *,
    project_slug: str = "",
    task_id: str = "",
    member_id: str = "",
    worker: str = "",
    is_open: bool | None = None,
    after: int = 0,
) -> Page[Run]:
    actor.require(Scope.VIEW_TASKS)
    found = runs.visible_runs(actor).defer("log", "files")

    if project_slug:
        found = found.filter(project=access_project(actor, project_slug))
    if task_id:
        found = found.filter(task=access_task(actor, task_id))
    if member_id:
        found = found.filter(member=access_member(actor, member_id))
    if worker:
        found = found.filter(worker=worker)
    if is_open is not None:
        found = found.filter(ended_at__isnull=is_open)
    return page_in_creation_order(found, after)


def get_run(actor: Actor, *, run_id: str) -> RunInFull:
    actor.require(Scope.VIEW_TASKS)
    run = runs.access_run(actor, run_id)
    return RunInFull(run, handovers.foundations_of(actor, run.task), handovers.earlier_branch(run))


def access_own_run(actor: Actor, run_id: str) -> Run:
    actor.require(Scope.EDIT_TASKS)
    refuse_run_key(actor)

    run = runs.access_run(actor, run_id)
    if run.member != actor.member:
        raise NotAllowed(f"Run {run.public_id} belongs to {quoted(run.member.name)}.")
    return run


def update_run(actor: Actor, *, run_id: str, **report: Unpack[RunReport]) -> Run:
    """Store what is known of a run. That works after its end and during a pause, too."""
    with writing(actor):
        run = access_own_run(actor, run_id)
        runs.store_report(actor, run, report)
        wake_pages(actor.organization.pk, [run.project_id])

    return run


def renew_runs(actor: Actor, *, run_ids: list[str]) -> list[Run]:
    """Renew the leases of the caller's runs, and return the runs. Others are left out."""
    actor.require(Scope.EDIT_TASKS)
    refuse_run_key(actor)

    public_ids = list(filter(None, map(as_public_id, run_ids)))
    own = runs.visible_runs(actor).filter(member=actor.member, public_id__in=public_ids)

    with writing(actor) as journal:
        held = Claim.objects.filter(run__in=own, state=ClaimState.HELD)
        journal.tasks_written |= set(held.values_list("task", flat=True))

    return list(own.defer("log", "files").order_by("pk"))
