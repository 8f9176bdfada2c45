import sys
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from accounts.management.base import OperatorCommand
from config.celery import app


class CeleryCommand(OperatorCommand):
    """Run Celery. Unlike `celery -A config`, migrate first and ignore the working folder's code."""

    migrates = True
    keeps_running = True
    program: str

    def prepare_database(self) -> None:
        if not (settings.DATABASE_URL and settings.REDIS_URL):
            raise CommandError("Set DATABASE_URL and REDIS_URL. Without them, serve does this job.")
        super().prepare_database()

    def handle(self, *args: Any, **options: Any) -> None:
        connections.close_all()
        sys.exit(app.start(["--quiet", self.program]))
