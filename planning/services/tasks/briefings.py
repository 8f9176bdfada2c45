"""Reading one task, with all that surrounds it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from accounts.actor import Actor
from accounts.errors import NotAllowed, quoted
from accounts.lib.paging import Page
from accounts.lib.prepared import prepared
from accounts.lib.prepared.round_trips import Read, reading_together
from accounts.models import Member
from accounts.models.agents import MANIFEST_FIELDS
from accounts.scopes import Scope
from accounts.services.members import access_member
from planning.models import (
    Claim,
    Comment,
    Commit,
    Criterion,
    Evidence,
    Link,
    LinkType,
    Media,
    Pin,
    PullRequestLink,
    Question,
    Requirement,
    RequirementPin,
    Run,
    Section,
    Task,
    TaskCheck,
    TaskType,
)
from planning.services.projects.access import reads_of_project_ids
from planning.services.specs.sections import list_sections
from planning.services.tasks.access import (
    access_task,
    is_visible,
    links_at,
    lookups_for,
    require_visible,
    tasks_with_relatives,
)
from planning.services.tasks.comments import as_page, first_page_of_comments
from planning.services.tasks.subtasks import ancestors_of, subtasks_of
from planning.services.tracing import results
from planning.services.tracing.acknowledging import note_shown, spec_version_of
from planning.services.tracing.checks import checks_of
from planning.services.tracing.commits import head_of
from planning.services.tracing.criteria import criteria_in_order, evidence_on_task, with_evidence
from planning.services.tracing.forges.links import links_of
from planning.services.tracing.forges.merges import explain_hold
from planning.services.tracing.pins import pins_of
from planning.services.tracing.requirement_lists import broken_for
from planning.services.tracing.requirement_pins import requirement_pins_of
from planning.services.work import handovers
from planning.services.work.leases import held_claim
from planning.services.work.readiness import has_subtasks
from planning.services.work.waits import Waits, waits_of
from planning.services.work.workflow import NOT_STARTED

SUBTASKS_SHOWN = 100
# All that is shown of a linked task.
MENTION_FIELDS = ("public_id", "key", "title", "status", "is_drifted", "is_failing")
# All that is shown of a member whom the task or one of its parts names.
MEMBER_FIELDS = ("id", "public_id", "name", "role")


@dataclass(frozen=True)
class Briefing:
    task: Task
    criteria: list[Criterion]
    links: list[Link]
    comments: Page[Comment]
    media_count: int
    claim: Claim | None
    pins: list[Pin]
    requirement_pins: list[RequirementPin]
    ancestors: list[Task]  # the parent first
    subtasks: list[Task]  # the first of them
    subtask_count: int
    waits: Waits  # only of a task that has not started
    checks: list[TaskCheck]
    head: Commit | None
    pull_links: list[PullRequestLink]
    merge_hold: str  # why a merge has not moved it on
    attempts: list[Run]  # the latest ended runs, the last first
    questions: list[Question]

    @property
    def current_checks(self) -> list[TaskCheck]:
        return results.counting(self.checks)

    @property
    def spec_version(self) -> str:
        return spec_version_of(self.pins, self.requirement_pins)


class Parts(NamedTuple):
    """Which of the rarer parts a task has."""

    pins: bool
    requirements: bool
    subtasks: bool
    checks: bool
    commits: bool
    pull_requests: bool
    attempts: bool
    questions: bool
    media: bool


class UsualParts(NamedTuple):
    criteria: list[Criterion]
    comments: Page[Comment]
    links: list[Link]  # with those that the reader may not see


def get_briefing(actor: Actor, *, task_id: str, comments_up_to: int | None = None) -> Briefing:
    actor.require(Scope.VIEW_TASKS)
    task, usual = task_with_usual_parts(actor, task_id, comments_up_to)
    task.organization = actor.organization

    # Most tasks lack most of these, and asking once is cheaper than fetching nothing many times.
    has = Parts(*(vars(task).pop(f"has_{name}") for name in Parts._fields))
    pull_links = links_of(task) if has.pull_requests else []
    subtasks = subtasks_of(task).defer("description") if has.subtasks else None
    has_blockers = any(each.seen_from(task)[0] == LinkType.BLOCKED_BY for each in usual.links)
    may_wait = has_blockers or has.subtasks or task.parent_id or task.defer_until
    may_wait = (may_wait or task.is_asking or task.retry_at) and task.status in NOT_STARTED

    return Briefing(
        task=task,
        criteria=usual.criteria,
        links=[link for link in usual.links if is_visible(actor, link.seen_from(task)[1])],
        comments=usual.comments,
        media_count=task.media.count() if has.media else 0,
        claim=held_claim(task),
        pins=pins_of(task) if has.pins else [],
        requirement_pins=requirement_pins_of(task) if has.requirements else [],
        ancestors=ancestors_of(task),
        subtasks=[] if subtasks is None else list(subtasks[:SUBTASKS_SHOWN]),
        subtask_count=0 if subtasks is None else subtasks.count(),
        waits=waits_of(actor, task) if may_wait else Waits(),
        checks=checks_of(task) if has.checks else [],
        head=head_of(task) if has.commits else None,
        pull_links=pull_links,
        merge_hold=explain_hold(actor, task, pull_links),
        attempts=handovers.attempts_at(task) if has.attempts else [],
        questions=handovers.questions_on(task) if has.questions else [],
    )


def task_with_usual_parts(
    actor: Actor, reference: str, comments_up_to: int | None
) -> tuple[Task, UsualParts]:
    """The parts are found by the task's own lookups, so that PostgreSQL needs one round trip."""
    lookups = lookups_for(actor, reference)

    def reads() -> list[Read]:
        return [
            criteria_by_lookups.sql(**lookups),
            evidence_by_lookups.sql(**lookups),
            comments_by_lookups.sql(comments_up_to, **lookups),
            links_by_lookups.sql(**lookups),
            task_with_parts.sql(**lookups),
            *reads_of_project_ids(actor),
        ]

    with reading_together(reads):
        task = require_visible(actor, reference, task_with_parts.first(**lookups))
        rows = criteria_by_lookups(**lookups)
        criteria = with_evidence(task, rows, evidence_by_lookups(**lookups) if rows else [])
        comments = comments_by_lookups(comments_up_to, **lookups)
        links = links_by_lookups(**lookups)
    return task, UsualParts(criteria, as_page(task, comments, comments_up_to), links)


def pk_of_task(lookups: dict[str, Any]) -> Any:
    return Subquery(Task.objects.filter(**lookups).values("pk"))


def unshown_fields_of(*members: str) -> list[str]:
    names = [each.name for each in Member._meta.fields if each.name not in MEMBER_FIELDS]
    return [f"{member}__{name}" for member in members for name in names]


@prepared
def criteria_by_lookups(**lookups: Any) -> QuerySet[Criterion]:
    return criteria_in_order.build(pk_of_task(lookups))


@prepared
def evidence_by_lookups(**lookups: Any) -> QuerySet[Evidence]:
    evidence = evidence_on_task.build(pk_of_task(lookups))
    return evidence.defer(*unshown_fields_of("added_by", "overridden_by"))


@prepared
def comments_by_lookups(up_to: int | None, **lookups: Any) -> QuerySet[Comment]:
    comments = first_page_of_comments.build(pk_of_task(lookups), up_to)
    return comments.defer(*unshown_fields_of("author"))


@prepared
def links_by_lookups(**lookups: Any) -> QuerySet[Link]:
    names = (*MENTION_FIELDS, "project", "deleted_at")
    of_ends = [f"{end}__{name}" for end in ("source", "target") for name in names]
    return links_at(pk_of_task(lookups)).only("public_id", "type", *of_ends).order_by("pk")


@prepared
def task_with_parts(**lookups: Any) -> QuerySet[Task]:
    """Select a task, with an attribute `has_NAME` for each name in `Parts`."""
    own = OuterRef("pk")
    parts = {
        "pins": Pin.objects.filter(task=own),
        "requirements": RequirementPin.objects.filter(task=own),
        "checks": TaskCheck.objects.filter(task=own),
        "commits": Commit.objects.filter(task=own),
        "pull_requests": PullRequestLink.objects.filter(task=own),
        "attempts": Run.objects.filter(task=own, ended_at__isnull=False),
        "questions": Question.objects.filter(task=own),
        "media": Media.objects.filter(task=own),
    }
    flags = {f"has_{name}": Exists(rows) for name, rows in parts.items()}
    tasks = tasks_with_relatives().defer(*unshown_fields_of("assignee", "creator"))
    return tasks.filter(**lookups).annotate(**flags, has_subtasks=has_subtasks())


def show_diff(actor: Actor, briefing: Briefing) -> str:
    """Note that the actor is being shown the task's drift, and return that diff's version."""
    if not (briefing.task.is_drifted and actor.can(Scope.VIEW_INITIATIVES)):
        return ""

    # A boot context is read for the member whom it starts.
    if not actor.credential.read_only:
        note_shown(actor.shared_with or actor.member, briefing.task, briefing.spec_version)
    return briefing.spec_version


def specs_for(actor: Actor, briefing: Briefing) -> list[Section] | None:
    """Return the sections that a directive shows whole, or None if the actor lacks the scope."""
    if not actor.can(Scope.VIEW_INITIATIVES):
        return None

    sections = [pin.section for pin in briefing.pins if pin.section]
    implemented = (pin.requirement for pin in briefing.requirement_pins)
    pairs = (each.section.pair for each in implemented if not each.deleted_at)
    sections = list(dict.fromkeys([*sections, *filter(None, pairs)]))

    if not (briefing.pins or briefing.requirement_pins) and briefing.task.initiative:
        sections = list_sections(actor, briefing.task.initiative)
    return [section for section in sections if not section.is_empty]


def broken_requirements(actor: Actor, task: Task) -> list[Requirement]:
    is_shown = task.type == TaskType.BUG and actor.can(Scope.VIEW_INITIATIVES)
    return broken_for(task) if is_shown else []


def boot_reader(actor: Actor, *, agent_id: str, task_id: str) -> tuple[Member, Actor]:
    """Return the member to start on a task, and an Actor who sees only what both may see."""
    actor.require(Scope.VIEW_TASKS)

    member = access_member(actor, agent_id)
    if member == actor.member:
        if member.is_agent:
            # A key's lookup leaves these out.
            member.agent.refresh_from_db(fields=list(MANIFEST_FIELDS))
        return member, actor

    actor.require(Scope.BOOT_AGENTS)
    task = access_task(actor, task_id)
    reader = actor.on_behalf_of(member)

    if not reader.can(Scope.VIEW_TASKS) or task.project_id not in reader.project_ids:
        raise NotAllowed(
            f"{quoted(member.name)} cannot see {task.key}. "
            f"It needs access to project {task.project.slug} and the scope projects.tasks:view."
        )
    return member, reader
