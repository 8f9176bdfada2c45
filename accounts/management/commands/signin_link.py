from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OperatorCommand
from accounts.services import entry


class Command(OperatorCommand):
    help = "Print a sign-in link, good for 10 minutes: the way in when mail is down."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(entry.signin_url(options["email"]))
