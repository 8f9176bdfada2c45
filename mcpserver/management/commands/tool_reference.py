import json
from typing import Any

from django.core.management import BaseCommand, CommandParser

from mcpserver.reference import reference_text
from mcpserver.tools import TOOLS


class Command(BaseCommand):
    help = "Print the tool reference as Markdown."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the schemas instead")

    def handle(self, *args: Any, **options: Any) -> None:
        definitions = [tool.definition for tool in TOOLS.values()]
        self.stdout.write(
            json.dumps(definitions, indent=2) if options["json"] else reference_text()
        )
