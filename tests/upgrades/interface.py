"""What programs can rely on: for each tool, route and command, {argument: is it required}."""

from django.core.management import get_commands, load_command_class

from mcpserver.tools import TOOLS
from planning.api.resources import OPERATIONS

OUR_APPS = ("accounts", "config", "mcpserver", "planning")


def arguments_of(serializer):
    return {name: field.required for name, field in serializer.fields.items()}


def flags_of(app, name):
    parser = load_command_class(app, name).create_parser("driftline", name)
    return {
        flag: action.required
        for action in parser._actions
        for flag in action.option_strings or [action.dest]
    }


def interface():
    return {
        **{f"tool {name}": arguments_of(tool.serializer) for name, tool in TOOLS.items()},
        **{
            f"{each.method} /api/v1/{each.route}": arguments_of(each.serializer)
            for each in OPERATIONS.values()
        },
        **{
            f"command {name}": flags_of(app, name)
            for name, app in sorted(get_commands().items())
            if app in OUR_APPS
        },
    }
