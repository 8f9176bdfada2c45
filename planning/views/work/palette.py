"""What the command palette offers for the words that are typed into it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts import web
from accounts.actor import Actor
from planning.services.projects import projects
from planning.services.work.finding import find_anything
from planning.views.tasks.forms import FilterForm

PLACES_SHOWN = 8
# {a page's name in urls.py: its label}
GENERAL_PAGES = {
    "home": "Home",
    "review": "Review queue",
    "agents-at-work": "Agents at work, and their runs",
    "history": "History, and undo",
    "projects": "Projects, or a new project",
    "tokens": "Settings: tokens",
    "profile": "Settings: profile",
    "mail-choices": "Settings: mail",
    "teams": "Settings: teams, or a new team",
    "members": "Settings: members, or invite someone",
}
ADMINS_PAGES = {
    "agents": "Settings: agents",
    "new-agent": "New agent",
    "limits": "Settings: limits and budget",
    "audit-log": "Settings: audit log",
}
PROJECT_PAGES = {
    "board": "board",
    "task-list": "list of tasks",
    "initiatives": "initiatives and specs",
    "trace": "trace of requirements",
    "import-tasks": "import tasks",
    "deleted-tasks": "deleted",
    "project-settings": "settings",
}


class Place(NamedTuple):
    label: str
    url: str


def places_for(actor: Actor) -> Iterator[Place]:
    organization = actor.organization
    for name, label in (GENERAL_PAGES | (ADMINS_PAGES if actor.member.is_admin else {})).items():
        yield Place(label, web.url_in(organization, name))

    visible = projects.overview(actor)
    for name, label in PROJECT_PAGES.items():
        for project in visible:
            yield Place(f"{project.name}: {label}", web.url_in(organization, name, project.slug))


@web.page
def find(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = web.valid(FilterForm(request.GET))["q"]
    words = query.casefold().split()
    places = (e for e in places_for(actor) if all(word in e.label.casefold() for word in words))

    context = {"found": find_anything(actor, query), "places": list(islice(places, PLACES_SHOWN))}
    return render(request, "planning/work/parts/found.html", context)
