import os
import socket
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connections

from accounts.connecting import claude_code_line, mcp_url
from accounts.management.base import OperatorCommand
from accounts.models import User
from accounts.services import entry, people
from config import environment
from config.server.webserver import WebServer

DEFAULT_ADMIN = "admin@example.com"


class Command(OperatorCommand):
    help = "Migrate and serve. An empty embedded installation is bootstrapped first."
    migrates = True
    keeps_running = True

    def add_arguments(self, parser: CommandParser) -> None:
        environment.add_address_arguments(parser)
        parser.add_argument("--workers", type=int, default=1, help="web processes")
        parser.add_argument("--email", help=f"the first admin's address (default {DEFAULT_ADMIN})")

    def handle(self, *args: Any, **options: Any) -> None:
        host, port, workers = options["host"], options["port"], options["workers"]

        if workers < 1:
            raise CommandError("--workers must be 1 or more.")
        if workers > 1 and not (settings.DATABASE_URL and settings.REDIS_URL):
            raise CommandError("More than one worker needs DATABASE_URL and REDIS_URL.")

        # Listen before bootstrapping, so that a busy port does not waste the one-time API key.
        listener = listen(host, port)
        (settings.DATA_DIR / environment.SERVED_URL_FILE).write_text(
            environment.served_url(host, port)
        )

        for warning in configuration_warnings(host):
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)

        self.stdout.write(f"Driftline {settings.VERSION} is at {settings.BASE_URL}")
        greeting = bootstrap_if_empty_and_greet(options["email"])
        self.stdout.write(f"Data folder: {settings.DATA_DIR}\n\n{greeting}\n\n")
        self.stdout.flush()

        # A database connection must not be shared with forked workers.
        connections.close_all()
        WebServer(listener, workers).run()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {environment.host_and_port(host, port)}: {error.strerror}. "
            "Choose another port with --port, or with `make run PORT=8123`."
        ) from None


def configuration_warnings(host: str) -> list[str]:
    found = []

    if settings.IS_PUBLIC and not settings.IS_HTTPS:
        found.append(
            "BASE_URL is plain HTTP. Keys and sign-in links travel unencrypted, "
            "and OAuth clients will refuse to connect."
        )
    if settings.IS_PUBLIC and not settings.EMAIL_URL:
        found.append(
            "EMAIL_URL is not set. Sign-in links and invitations are printed here, not mailed, "
            "so nobody can get in by themselves."
        )
    if settings.REDIS_URL and "DRIFTLINE_IN_STACK" not in os.environ:
        found.append(
            "With REDIS_URL, mail and webhooks go out only while the worker and beat commands "
            "run. The stack command starts them too."
        )
    if host in environment.EVERY_INTERFACE and not settings.IS_PUBLIC:
        found.append(
            f"BASE_URL is {settings.BASE_URL}, so links, media and OAuth will work only on this "
            "machine. Set it to the address that others use."
        )
    return found


def bootstrap_if_empty_and_greet(email: str | None) -> str:
    manage_py = settings.BASE_DIR / "manage.py"
    program = f"{sys.executable} {manage_py}" if manage_py.exists() else "driftline"
    program = program.replace(f"{Path.cwd()}/", "")

    if admin := User.objects.filter(is_platform_admin=True, is_active=True).order_by("pk").first():
        return (
            f"MCP endpoint:       {mcp_url()}\n"
            f"For --org:          {people.personal_organization(admin).public_id}\n"
            f"A new sign-in link: {program} signin_link {admin.email}\n"
            f"A new API key:      {program} bootstrap --email {admin.email}"
        )

    if User.objects.exists() or (settings.DATABASE_URL and not email):
        return f"There is no admin yet. Make one: {program} bootstrap --email you@example.com"

    # What this process loads before it forks costs memory twice, as the worker writes to it.
    from config.bootstrap import bootstrap

    made = bootstrap(email or DEFAULT_ADMIN)
    return (
        f"Made the admin {made.user.email}, the project {made.project.slug} and an agent.\n\n"
        f"Sign in:      {entry.signin_url(made.user.email)}  (for 10 minutes)\n"
        f"For --org:    {made.organization.public_id}\n"
        f"MCP endpoint: {mcp_url()}\n"
        f"API key:      {made.api_key}  (shown only this once)\n\n"
        f"Connect Claude Code, or give any MCP client that URL and header:\n\n"
        f"  {claude_code_line(made.api_key)}"
    )
