import getpass
import sys
from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OperatorCommand
from accounts.services import keys, members


class Command(OperatorCommand):
    help = (
        "Let an agent use a key that its clients already hold (drift_… or mc_…). "
        "The key is read from standard input, to keep it out of the shell's history."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--org", required=True, help="the organization's id")
        parser.add_argument("--agent", required=True, help="the agent's id")

    def handle(self, *args: Any, **options: Any) -> None:
        actor = members.operator_of(options["org"])
        secret = getpass.getpass("Key: ") if sys.stdin.isatty() else sys.stdin.readline()

        key = keys.register_key(actor, agent_id=options["agent"], secret=secret.strip())
        self.stdout.write(f"Registered {key.hint} for {key.member.name}.")
