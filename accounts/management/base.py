import gc
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from accounts.errors import Refusal


class OperatorCommand(BaseCommand):
    """A command that checks the database first, and prints a refusal without a traceback."""

    requires_system_checks = []
    migrates = False
    keeps_running = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare_database()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None

    def prepare_database(self) -> None:
        try:
            executor = MigrationExecutor(connection)
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from None

        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return

        if not self.migrates:
            raise CommandError("The database is not set up. Run serve, bootstrap or migrate first.")
        self.migrate()

    def migrate(self) -> None:
        # Not on stdout, which may be JSON, and not in the colour of an error.
        self.stderr.write("Bringing the database up to date. This can take a while.", str)
        gc.enable()
        call_command("migrate", verbosity=0, skip_checks=True)

        # Migrating takes much memory, which only a new process gives back.
        if self.keeps_running:
            connection.close()
            os.execv(sys.executable, sys.orig_argv)


class ReportingCommand(OperatorCommand):
    """A command that prints its result as text or, with --json, as JSON."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def report(self, facts: dict[str, str], *, as_json: bool, advice: str = "") -> None:
        if as_json:
            self.stdout.write(json.dumps(facts))
            return

        for name, value in facts.items():
            self.stdout.write(f"{name}: {value}")
        if advice:
            self.stdout.write(f"\n{advice}")


@contextmanager
def open_input_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
