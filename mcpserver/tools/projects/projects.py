"""Projects"""

from accounts.lib.paging import Page
from mcpserver import markdown
from mcpserver.answers import (
    paged_table,
    paged_text,
)
from mcpserver.hints import HINTS
from mcpserver.registry import Call, tool_for
from planning.addresses import url_of
from planning.models import (
    Project,
)
from planning.operations import projects as operations
from planning.refusals import Code
from planning.richtext.reading import excerpt
from planning.services.projects.access import NO_PROJECT_YET
from planning.services.projects.projects import ProjectWithMembers


@tool_for(operations.list_projects, paged=True)
def list_projects(call: Call, page: Page[Project]) -> str:
    """List your projects with the slugs that other tools take, and your organization's id."""
    organization = markdown.organization_line(call.actor.organization)

    if not page.total:
        return f"{organization}\n0 projects. {NO_PROJECT_YET} {HINTS[Code.NO_PROJECT]}"

    table = paged_table(
        call.cursor,
        page,
        noun="project",
        columns=["Slug", "Name", "Prefix", "Description (whole in get_project)"],
        cells=lambda each: [each.slug, each.name, each.prefix, excerpt(each.description, 200)],
    )
    return f"{organization}\n{table}"


@tool_for(operations.get_project, paged=True)
def get_project(call: Call, found: ProjectWithMembers) -> str:
    """Get a project's id, description, task prefix, repository URL, settings and members."""
    project, members = found
    facts = {
        "id": project.public_id,
        "slug": project.slug,
        "url": url_of(call.actor.organization, project),
        "task prefix": project.prefix,
        "repository": project.repository_url or "none",
        "visibility": project.get_visibility_display(),
        "workflow": project.get_done_policy_display(),
        "evidence": project.get_evidence_policy_display(),
        "blockers": project.get_blocker_policy_display(),
        "default branch": project.default_branch or "not set",
        "merges": project.get_merge_policy_display(),
        "bugs": project.get_bug_policy_display(),
    }
    heading = f"# {project.name}\n{markdown.organization_line(call.actor.organization)}"
    rows = ([member.public_id, member.name, member.role] for member in members)

    text = markdown.blocks(
        f"{heading}\n{markdown.facts(facts)}",
        f"## Description\n{markdown.fenced(project.description)}" if project.description else "",
        f"## Members ({len(members)})\n{markdown.table(['Id', 'Name', 'Role'], rows)}",
    )
    return paged_text(call.cursor, text)


@tool_for(operations.create_project, keyed=True)
def create_project(call: Call, project: Project) -> str:
    """Create a project and get its slug. Check list_projects first: it cannot be deleted."""
    return (
        f"{project.slug} is the new project: {project.name}\n"
        f"id: {project.public_id}, task prefix: {project.prefix}\n"
        f"{markdown.url_line(call.actor, project)}"
    )
