import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple, TypedDict, Unpack

from django.db.models import QuerySet
from django.utils.text import slugify

from accounts.actor import Actor
from accounts.errors import Invalid, quoted
from accounts.hooks import ProjectChoice
from accounts.lib.names import clean_name
from accounts.lib.paging import Page, page_in_creation_order
from accounts.models import Member
from accounts.scopes import Scope
from accounts.services.agents import access_agent
from accounts.services.members import access_member
from planning.keys import PREFIX
from planning.models import ChangeKind, EvidencePolicy, Project, ProjectMember, Status, Visibility
from planning.refusals import Code
from planning.services.history.conflicts import BasedOn, check_unchanged
from planning.services.history.journal import Journal, writing
from planning.services.projects.access import access_project, visible_projects
from planning.services.projects.auditing import audit_open_projects
from planning.services.projects.visibility import project_audience
from planning.services.work import leases
from planning.services.work.resuming import resume


class ProjectEdits(TypedDict, total=False):
    name: str
    description: str
    repository_url: str
    default_branch: str
    visibility: str
    done_policy: str
    evidence_policy: str
    blocker_policy: str
    bug_policy: str
    merge_policy: str


class ProjectWithMembers(NamedTuple):
    project: Project
    members: list[Member]


def list_projects(actor: Actor, *, after: int = 0) -> Page[Project]:
    actor.require(Scope.VIEW_PROJECTS)
    return page_in_creation_order(visible_projects(actor), after)


def get_project(actor: Actor, *, project_slug: str) -> ProjectWithMembers:
    """Return the project, and everyone who can see it."""
    actor.require(Scope.VIEW_PROJECTS)

    project = access_project(actor, project_slug)
    return ProjectWithMembers(project, list(project_audience(project.pk).order_by("pk")))


def create_project(
    actor: Actor,
    *,
    name: str,
    prefix: str = "",
    description: str = "",
    repository_url: str = "",
    evidence_policy: str = EvidencePolicy.OPTIONAL,
) -> Project:
    actor.require(Scope.EDIT_PROJECTS)
    name = clean_name(name)

    with writing(actor) as journal:
        taken = dict(actor.organization.projects.values_list("slug", "prefix"))

        project = Project(
            organization=actor.organization,
            name=name,
            slug=next(slug for slug in slugs_for(name) if slug not in taken),
            prefix=free_prefix(name, prefix, taken=set(taken.values())),
            description=description,
            repository_url=repository_url,
            evidence_policy=evidence_policy,
        )
        change = journal.record(project, ChangeKind.CREATED)
        change.insert([project])
        change.insert([ProjectMember(project=project, member=actor.member)])

    actor.forget_projects()
    return project


def update_project(
    actor: Actor,
    *,
    project_slug: str,
    based_on: BasedOn | None = None,
    **edits: Unpack[ProjectEdits],
) -> None:
    with writing(actor) as journal:
        project = access_project(actor, project_slug)
        actor.require_admin("change a project's settings")
        check_unchanged(project, based_on)

        if "name" in edits:
            edits["name"] = clean_name(edits["name"])

        change = journal.record(project, ChangeKind.UPDATED)
        change.update([project], **edits)
        leases.end_claims_without_access(journal)

        if change.values.keys() & {"evidence_policy", "blocker_policy"}:
            unfinished = project.tasks.live().exclude(status=Status.DONE)
            resume(journal, unfinished.values_list("pk", flat=True))


def listed_members(project: Project) -> set[Member]:
    return set(Member.objects.active().filter(project_memberships__project=project))


def set_listed(actor: Actor, *, project_slug: str, member_id: str, is_listed: bool) -> None:
    with writing(actor) as journal:
        project = access_project(actor, project_slug)
        actor.require_admin("change a project's members")
        member = access_member(actor, member_id)

        memberships = member.project_memberships.filter(project=project)
        if not is_listed:
            remove_memberships(journal, memberships)
            leases.end_claims_without_access(journal)
        elif not memberships.exists():
            add_membership(journal, project, member)


def add_membership(journal: Journal, project: Project, member: Member) -> None:
    change = journal.record(project, ChangeKind.MEMBER_ADDED, member=member.name)
    change.insert([ProjectMember(project=project, member=member)])


def remove_memberships(journal: Journal, memberships: QuerySet[ProjectMember]) -> None:
    for each in memberships.select_related("project", "member"):
        change = journal.record(each.project, ChangeKind.MEMBER_REMOVED, member=each.member.name)
        change.remove([each])


def overview(actor: Actor) -> list[Project]:
    actor.require(Scope.VIEW_PROJECTS)
    return list(visible_projects(actor).order_by("name"))


def assignable(project: Project) -> list[Member]:
    return list(project_audience(project.pk).order_by("name", "pk"))


def slugs_for(name: str) -> Iterator[str]:
    slug = slugify(name.replace("_", "-"))[:50].strip("-") or "project"
    yield slug
    yield from (f"{slug}-{number}" for number in itertools.count(2))


def free_prefix(name: str, wanted: str, *, taken: set[str]) -> str:
    if wanted := wanted.strip().upper():
        if not PREFIX.fullmatch(wanted):
            raise Invalid(
                f"Prefix {quoted(wanted)} must be a letter followed by up to 9 letters or digits."
            )
        if wanted in taken:
            raise Invalid(
                f"Prefix {wanted} is taken in this organization. Choose another.",
                code=Code.PREFIX_TAKEN,
            )
        return wanted

    words = re.findall(r"[A-Z][A-Z0-9]*", slugify(name).upper()) or ["P"]
    initials = words[0][:3] if len(words) == 1 else "".join(word[0] for word in words[:4])

    numbered = (f"{initials}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([initials], numbered) if each not in taken)


def set_agent_projects(
    actor: Actor, *, agent_id: str, project_slugs: list[str], all_projects: bool = False
) -> None:
    """List an agent in exactly these projects. With all_projects it also sees every open one."""
    with writing(actor) as journal:
        member = access_agent(actor, agent_id)
        wanted = {access_project(actor, slug) for slug in project_slugs}
        current = set(Project.objects.filter(memberships__member=member))

        for project in wanted - current:
            add_membership(journal, project, member)
        remove_memberships(journal, member.project_memberships.filter(project__in=current - wanted))

        if all_projects != member.agent.all_projects:
            set_sees_open_projects(journal, member, all_projects)
        leases.end_claims_without_access(journal)


def set_sees_open_projects(journal: Journal, member: Member, sees_them: bool) -> None:
    """Record the change on each open project. The first of those changes holds the agent's row."""
    kind = ChangeKind.MEMBER_ADDED if sees_them else ChangeKind.MEMBER_REMOVED
    projects = member.organization.projects.filter(visibility=Visibility.ORGANIZATION)
    changes = [journal.record(project, kind, member=member.name) for project in projects]

    if changes:
        changes[0].assign(member.agent, all_projects=sees_them)
    else:
        audit_open_projects(journal.actor, member, sees_them=sees_them)
    member.agent.all_projects = sees_them
    member.agent.save(update_fields=["all_projects"])


def project_choices(actor: Actor, agent: Member | None) -> list[ProjectChoice]:
    chosen = set(agent.project_memberships.values_list("project_id", flat=True)) if agent else set()
    return [
        ProjectChoice(
            project.slug, project.name, project.pk in chosen, project.pk, project.public_id
        )
        for project in visible_projects(actor).order_by("name")
    ]
