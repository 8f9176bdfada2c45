from typing import Any

from django.core.management import CommandParser

from accounts.connecting import key_advice
from accounts.management.base import ReportingCommand
from config.bootstrap import DEFAULT_PROJECT_NAME, bootstrap


class Command(ReportingCommand):
    help = (
        "Make a platform admin with an organization, a project and an agent. "
        "Run again with the same email, it only issues a new key."
    )
    migrates = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--email", required=True, help="the admin's address")
        parser.add_argument("--project", default=DEFAULT_PROJECT_NAME, help="the project's name")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        made = bootstrap(options["email"], options["project"])

        facts = {
            "organizationId": made.organization.public_id,
            "userId": made.organization.members.get(user=made.user).public_id,
            "projectSlug": made.project.slug,
            "agentId": made.agent.public_id,
            "apiKey": made.api_key,
        }
        self.report(facts, as_json=options["json"], advice=key_advice(made.api_key))
