"""Where things are in the web app."""

from django.conf import settings

from accounts.models import Organization
from accounts.web import url_in
from planning.models import (
    Comment,
    Initiative,
    Media,
    Project,
    Question,
    Requirement,
    Run,
    Section,
    Task,
)

Thing = Project | Initiative | Section | Requirement | Task | Comment | Media | Run | Question

ANY_KEY = "KEY-0"


def path_of(organization: Organization, thing: Thing) -> str:
    match thing:
        case Project():
            return url_in(organization, "board", thing.slug)
        case Initiative():
            return url_in(organization, "initiative", thing.public_id)
        case Section():
            return f"{path_of(organization, thing.initiative)}#section-{thing.public_id}"
        case Requirement():
            return f"{path_of(organization, thing.section.initiative)}#requirement-{thing.key}"
        case Task():
            # Django finds a path slowly, and that of any task can be kept.
            return url_in(organization, "task", ANY_KEY).replace(ANY_KEY, thing.key)
        case Comment():
            return f"{path_of(organization, thing.task)}#comment-{thing.public_id}"
        case Run():
            return url_in(organization, "run", thing.public_id)
        case Question():
            return url_in(organization, "question", thing.public_id)
        case Media(task=Task(key=key)):
            return url_in(organization, "file", key, thing.public_id)
        case Media():
            return url_in(organization, "picture", thing.public_id)


def url_of(organization: Organization, thing: Thing) -> str:
    return settings.BASE_URL + path_of(organization, thing)
