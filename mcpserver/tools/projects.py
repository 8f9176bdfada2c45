"""Projects"""

from accounts.actor import Actor
from accounts.scopes import Scope
from accounts.serializers import Arguments
from mcpserver import markdown
from mcpserver.answers import paged_table, paged_text
from mcpserver.cursors import Cursor
from mcpserver.registry import Effect, tool
from planning.access import NO_PROJECT_YET
from planning.addresses import url_of
from planning.richtext.reading import excerpt
from planning.serializers.projects import OneProject
from planning.services import projects


@tool(Arguments, Scope.VIEW_PROJECTS, Effect.READS, paged=True)
def list_projects(actor: Actor, cursor: Cursor) -> str:
    """List your projects with the slugs that other tools take, and your organization's id."""
    page = projects.list_projects(actor, after=cursor.after)
    organization = markdown.organization_line(actor.organization)

    if not page.total:
        advice = NO_PROJECT_YET.format(organization_id=actor.organization.public_id)
        return f"{organization}\n0 projects. {advice}"

    table = paged_table(
        cursor,
        page,
        noun="project",
        columns=["Slug", "Name", "Prefix", "Description (whole in get_project)"],
        cells=lambda each: [each.slug, each.name, each.prefix, excerpt(each.description, 200)],
    )
    return f"{organization}\n{table}"


@tool(OneProject, Scope.VIEW_PROJECTS, Effect.READS, paged=True)
def get_project(actor: Actor, cursor: Cursor, project_slug: str) -> str:
    """Get a project's id, description, task prefix, repository URL, settings and members."""
    project, members = projects.get_project(actor, project_slug=project_slug)

    facts = {
        "id": project.public_id,
        "slug": project.slug,
        "url": url_of(actor.organization, project),
        "task prefix": project.prefix,
        "repository": project.repository_url or "none",
        "visibility": project.get_visibility_display(),
        "workflow": project.get_done_policy_display(),
    }
    heading = f"# {project.name}\n{markdown.organization_line(actor.organization)}"
    rows = ([member.public_id, member.name, member.role] for member in members)

    text = markdown.blocks(
        f"{heading}\n{markdown.facts(facts)}",
        f"## Description\n{markdown.fenced(project.description)}" if project.description else "",
        f"## Members ({len(members)})\n{markdown.table(['Id', 'Name', 'Role'], rows)}",
    )
    return paged_text(cursor, text)
