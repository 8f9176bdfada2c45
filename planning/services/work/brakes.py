"""How a person halts agents: pausing, stopping a run, and setting limits."""

from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.names import clean_name
from accounts.models import AuditAction, Member
from accounts.pauses import why_agent_is_paused
from accounts.services import audit
from accounts.services.members import access_member
from planning.models import ChangeKind, ClaimState, Project, Run, RunOutcome, Status
from planning.services.history.journal import writing
from planning.services.projects.access import access_project
from planning.services.work import leases, limits, ready_events, runs
from planning.services.work.guards import why_project_is_paused


def pause_of(member: Member, project: Project) -> str:
    """Say why this member's agent may not work in this project, or return "" if it may."""
    return why_agent_is_paused(member) or why_project_is_paused(project)


def pause_agent(actor: Actor, *, agent_id: str, reason: str = "") -> Member:
    """Pause an agent. Given a person, pause the agents that use that person's tokens."""
    member = access_member(actor, agent_id)
    set_pause(actor, member, AuditAction.AGENT_PAUSED, reason_given_by(actor, reason))
    return member


def resume_agent(actor: Actor, *, agent_id: str) -> Member:
    member = access_member(actor, agent_id)
    set_pause(actor, member, AuditAction.AGENT_RESUMED, "")
    return member


def pause_project(actor: Actor, *, project_slug: str, reason: str = "") -> Project:
    project = access_project(actor, project_slug)
    set_pause(actor, project, AuditAction.PROJECT_PAUSED, reason_given_by(actor, reason))
    return project


def resume_project(actor: Actor, *, project_slug: str) -> Project:
    project = access_project(actor, project_slug)
    set_pause(actor, project, AuditAction.PROJECT_RESUMED, "")
    return project


def reason_given_by(actor: Actor, reason: str) -> str:
    return clean_name(reason, required=False) or f"{actor.name[:200]} paused it"


@transaction.atomic
def set_pause(actor: Actor, subject: Member | Project, action: AuditAction, reason: str) -> None:
    """Pause for this reason, or without one resume."""
    actor.require_person("pause or resume agents")
    actor.organization.lock()

    subject.refresh_from_db(fields=["paused_at", "pause_reason"])
    if bool(subject.paused_at) == bool(reason):
        return

    subject.paused_at, subject.pause_reason = timezone.now() if reason else None, reason
    subject.save(update_fields=["paused_at", "pause_reason"])
    audit.record(actor, action, subject, **({"reason": reason} if reason else {}))
    limits.tell_of_brake(actor.organization)
    if isinstance(subject, Project) and not reason:
        ready_events.announce_all_in(actor, subject)


def stop_run(actor: Actor, *, run_id: str) -> Run:
    """End a run. Its task goes to the backlog, or the same worker would take it again at once."""
    actor.require_person("stop a run")

    with writing(actor) as journal:
        run = runs.access_run(actor, run_id)
        runs.require_open(run)
        task, reason = run.task, f"Stopped by {actor.name}."

        if claim := leases.held_claim(task):
            change = journal.record(task, ChangeKind.STOPPED)
            leases.end_claim(
                change, task, claim, RunOutcome.STOPPED, reason=reason, state=ClaimState.STOPPED
            )
            leases.give_back(journal, change, task, claim, Status.BACKLOG)
        else:
            runs.end_run(run, RunOutcome.STOPPED, reason)
        audit.record(actor, AuditAction.RUN_STOPPED, task, run=run.public_id)

    return runs.access_run(actor, run_id)


@transaction.atomic
def set_limits(
    actor: Actor, *, daily_budget_usd: Decimal | None, deletion_limit: int | None
) -> None:
    actor.require_admin("set limits for agents")
    organization = actor.organization
    organization.lock()
    organization.refresh_from_db()

    differences = audit.changes(
        daily_budget_usd=(organization.daily_budget_usd, daily_budget_usd),
        deletion_limit=(organization.deletion_limit, deletion_limit),
    )
    organization.daily_budget_usd, organization.deletion_limit = daily_budget_usd, deletion_limit
    organization.save(update_fields=["daily_budget_usd", "deletion_limit"])

    if differences:
        audit.record(actor, AuditAction.LIMITS_CHANGED, organization, **differences)
    limits.apply_budget(organization, may_resume=True)
