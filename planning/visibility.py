"""Who can see which project, asked from either end. Settings name these for the lower apps.

A member sees the projects that list them. People, and agents set to all projects, also see the
open ones. Owners and admins see every project, as they answer for its settings and its export.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from accounts.models import Member
from accounts.models.organizations import ADMIN_ROLES
from planning.models import Project, ProjectMember, Visibility


def visible_project_ids(member: Member) -> Iterable[int]:
    projects = Project.objects.filter(organization_id=member.organization_id)

    if not member.is_admin:
        may_see = Q(memberships__member=member)
        if not member.is_agent or member.agent.all_projects:
            may_see |= Q(visibility=Visibility.ORGANIZATION)
        projects = projects.filter(may_see)

    return projects.values_list("pk", flat=True).distinct()


def project_audience(project: Project) -> QuerySet[Member]:
    listed = ProjectMember.objects.filter(project=project).values("member_id")

    may_see = Q(role__in=ADMIN_ROLES) | Q(pk__in=listed)
    if project.visibility == Visibility.ORGANIZATION:
        may_see |= Q(agent=None) | Q(agent__all_projects=True)

    return Member.objects.active().filter(may_see, organization_id=project.organization_id)
