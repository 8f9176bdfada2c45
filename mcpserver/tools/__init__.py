from mcpserver.registry import Tool
from mcpserver.tools import (
    finding,
    initiatives,
    links,
    members,
    notifications,
    projects,
    reading,
    sections,
    tasks,
)

# In the order that tools/list shows them: by module, then as declared.
MODULES = [finding, reading, tasks, links, projects, initiatives, sections, members, notifications]

TOOLS: dict[str, Tool] = {
    declared.name: declared
    for module in MODULES
    for declared in vars(module).values()
    if isinstance(declared, Tool)
}
