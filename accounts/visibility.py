"""Ask the planning app who can see which project, through functions named in settings.

These are not in `hooks.py`, which imports the Actor that needs them.
"""

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from accounts.models import Member


def visible_project_ids(member: Member) -> frozenset[int]:
    return frozenset(import_string(settings.VISIBLE_PROJECTS_FUNCTION)(member))


def project_audience(project_pk: int) -> QuerySet[Member]:
    """Return the active members who can see the project."""
    audience: QuerySet[Member] = import_string(settings.PROJECT_AUDIENCE_FUNCTION)(project_pk)
    return audience
