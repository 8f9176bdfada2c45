from planning.api.operations import Operation
from planning.api.resources import (
    claims,
    comments,
    criteria,
    initiatives,
    links,
    media,
    projects,
    sections,
    tasks,
)

MODULES = [projects, initiatives, sections, tasks, criteria, comments, links, media, claims]

OPERATIONS = {
    declared.name: declared
    for module in MODULES
    for declared in vars(module).values()
    if isinstance(declared, Operation)
}
