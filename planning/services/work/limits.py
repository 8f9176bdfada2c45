"""The brakes that trip by themselves: the daily budget, and the limit on deletions.

Call these inside the write that may reach the limit. That write stands, and later ones are refused.
"""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from django.db.models import Q, Sum
from django.utils import timezone

from accounts.actor import Actor, Door
from accounts.lib.wording import counted, dollars
from accounts.models import AuditAction, Organization
from accounts.pauses import why_agent_is_paused, why_over_budget
from accounts.services import audit
from planning.models import Change, Run
from planning.models.history import DELETIONS
from planning.services.history import locking
from planning.services.history.news import wake_pages
from planning.services.work import notices
from planning.services.work.waking import wake_claims

DELETION_WINDOW = timedelta(minutes=10)


def start_of_today() -> datetime:
    return datetime.combine(timezone.now().astimezone(UTC).date(), time(), UTC)


def spent_today(organization: Organization) -> Decimal:
    """Add up the cost of the runs that are open, or have ended since midnight in UTC."""
    runs = Run.objects.filter(project__in=organization.projects.values("pk"))
    today = runs.filter(Q(ended_at=None) | Q(ended_at__gte=start_of_today()))
    return today.aggregate(cost=Sum("cost_usd"))["cost"] or Decimal(0)


def apply_budget(organization: Organization, *, may_resume: bool = False) -> None:
    """Pause the agents until midnight if the budget is spent.

    Only an admin's change may resume them, or an agent could do it by reporting a lower cost.
    """
    locking.require_whole_organization()
    organization.refresh_from_db(fields=["daily_budget_usd", "paused_until"])
    budget, was_paused = organization.daily_budget_usd, why_over_budget(organization.paused_until)
    spent = Decimal(0) if budget is None else spent_today(organization)
    is_spent = budget is not None and spent >= budget
    if is_spent == bool(was_paused) or not (is_spent or may_resume):
        return

    organization.paused_until = start_of_today() + timedelta(days=1) if is_spent else None
    organization.save(update_fields=["paused_until"])
    tell_of_brake(organization)

    if is_spent and budget is not None:
        reason = f"Agents have spent {dollars(spent)} of a daily budget of {dollars(budget)}."
        audit.record_in(
            organization, audit.DRIFTLINE, AuditAction.AGENT_PAUSED, organization, reason=reason
        )
        notices.brake_tripped(
            organization, f"{reason} They are paused until midnight UTC, or until it is raised."
        )


def apply_deletion_limit(actor: Actor) -> None:
    """Pause the actor if the organization's agents together have reached the limit."""
    organization, member = actor.organization, actor.member
    if organization.deletion_limit is None or not actor.can_be_paused:
        return

    recent = Change.objects.filter(
        kind__in=DELETIONS,
        created_at__gt=timezone.now() - DELETION_WINDOW,
        project__organization=organization,
        door__in=[Door.KEY, Door.TOKEN],
    )
    # One call counts once, although an initiative takes its sections along.
    count = recent.values("change_set").distinct().count()
    if count < organization.deletion_limit:
        return

    reason = f"agents made {counted(count, 'deletion')} in ten minutes, and the last was its own"
    member.paused_at, member.pause_reason = timezone.now(), reason
    member.save(update_fields=["paused_at", "pause_reason"])

    audit.record_in(organization, audit.DRIFTLINE, AuditAction.AGENT_PAUSED, member, reason=reason)
    notices.brake_tripped(organization, why_agent_is_paused(member))
    tell_of_brake(organization)


def tell_of_brake(organization: Organization) -> None:
    """Wake the waiting claims and the open pages, as a pause is neither an event nor history."""
    wake_claims(organization.pk, everyone=True)
    wake_pages(organization.pk, organization.projects.values_list("pk", flat=True))
