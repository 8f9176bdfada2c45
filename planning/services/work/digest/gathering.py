from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.scopes import Scope
from planning.models import Change, Project, Requirement, Run, RunOutcome, Status, Task
from planning.models.tasks import DELIVERED
from planning.services.history.facts import STANDS
from planning.services.projects.access import access_project
from planning.services.work.digest.listings import Listing, listing_of
from planning.services.work.digest.needs import Needs, needs_of
from planning.services.work.digest.requirements import changed_tasks, newly_built
from planning.services.work.digest.spending import Spending, spending_since

DEFAULT_PERIOD = timedelta(hours=24)
UNFINISHED = [each for each in Status.values if each not in DELIVERED]


@dataclass(frozen=True)
class Digest:
    since: datetime
    until: datetime
    project: Project | None
    needs: Needs
    finished: Listing[Task]
    failed: Listing[Run]
    expired: Listing[Run]
    built: Listing[Requirement]
    spending: Spending

    @property
    def is_quiet(self) -> bool:
        return not (self.finished or self.built or self.spending.total.runs)

    @property
    def is_empty(self) -> bool:
        return self.is_quiet and not self.needs.total


def digest_for(
    actor: Actor, *, since: datetime | None = None, project_slug: str = "", rows: int = 10
) -> Digest:
    """Gather the digest of one project, or of all that the actor sees, with `rows` in each list."""
    actor.require(Scope.VIEW_TASKS)

    now = timezone.now()
    since = since or now - DEFAULT_PERIOD
    if since > now:
        raise Invalid(f"since is in the future. It is now {now:%Y-%m-%dT%H:%M:%S}Z.")

    project = access_project(actor, project_slug) if project_slug else None
    project_pks = [project.pk] if project else actor.project_ids
    sees_specs = actor.can(Scope.VIEW_INITIATIVES)
    spending = spending_since(project_pks, since, now, with_initiatives=sees_specs)

    def runs_that(outcome: RunOutcome) -> Listing[Run]:
        if not (total := spending.outcomes.get(outcome)):
            return Listing()
        runs = Run.objects.filter(project_id__in=project_pks, ended_at__gte=since, outcome=outcome)
        runs = runs.select_related("task", "member").defer("log", "files", "task__description")
        return Listing(list(runs.order_by("-ended_at", "-pk")[:rows]), total)

    return Digest(
        since,
        now,
        project,
        needs_of(actor, project, rows),
        finished=listing_of(finished_tasks(project_pks, since), rows),
        failed=runs_that(RunOutcome.FAILED),
        expired=runs_that(RunOutcome.EXPIRED),
        built=newly_built(project_pks, since, rows) if sees_specs else Listing(),
        spending=spending,
    )


def finished_tasks(project_pks: Collection[int], since: datetime) -> QuerySet[Task]:
    """Select the tasks that reached user-testing or done in the period, and have not gone back.

    Accepting earlier work does not finish it again, and nor does an import, an undo, or a move
    that has been undone.
    """
    deliveries = Change.objects.filter(
        STANDS,
        subject_id=OuterRef("public_id"),
        created_at__gte=since,
        values__status__0__in=UNFINISHED,
        values__status__1__in=[each.value for each in DELIVERED],
    )
    tasks = changed_tasks(project_pks, DELIVERED, since).filter(Exists(deliveries))
    return tasks.select_related("assignee").defer("description").order_by("-updated_at", "-pk")
