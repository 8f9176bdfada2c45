import os
import signal
import subprocess
import sys
import time
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from accounts.management.base import OperatorCommand
from config import environment
from config.management.commands.serve import listen

CHECK_SECONDS = 1
STOP_SECONDS = 40

# Without -P, a `config` in the working folder would be run in place of ours.
PROGRAM = [sys.executable, "-P", "-m", "config"]


class Command(OperatorCommand):
    help = (
        "Run the web workers, a Celery worker and Celery beat on this host, "
        "and restart any that dies. Needs DATABASE_URL and REDIS_URL."
    )
    migrates = True
    keeps_running = True

    def add_arguments(self, parser: CommandParser) -> None:
        environment.add_address_arguments(parser)
        parser.add_argument("--workers", type=int, default=2, help="web processes")
        parser.add_argument("--email", help="bootstrap an empty installation with this admin")

    def prepare_database(self) -> None:
        if not (settings.DATABASE_URL and settings.REDIS_URL):
            raise CommandError("Set DATABASE_URL and REDIS_URL, or use serve, which needs neither.")
        super().prepare_database()

    def handle(self, *args: Any, **options: Any) -> None:
        # Check the options now, or `serve` would fail on them and be restarted forever.
        listen(options["host"], options["port"]).close()
        if options["workers"] < 1:
            raise CommandError("--workers must be 1 or more.")

        passed_on = [
            f"--{name}={options[name]}"
            for name in ("host", "port", "workers", "email")
            if options[name]
        ]
        self.supervise({"web": ["serve", *passed_on], "worker": ["worker"], "beat": ["beat"]})

    def supervise(self, commands: dict[str, list[str]]) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        import_path = os.pathsep.join([str(settings.BASE_DIR), *sys.path])
        variables = os.environ | {"PYTHONPATH": import_path, "DRIFTLINE_IN_STACK": "1"}
        running: dict[str, subprocess.Popen[bytes]] = {}

        try:
            while True:
                for name, command in commands.items():
                    if name not in running or running[name].poll() is not None:
                        running[name] = subprocess.Popen([*PROGRAM, *command], env=variables)
                        self.stdout.write(f"Started {name} (pid {running[name].pid})")
                        self.stdout.flush()
                time.sleep(CHECK_SECONDS)
        except KeyboardInterrupt:
            pass
        finally:
            stop(list(running.values()))


def stop(processes: list[subprocess.Popen[bytes]]) -> None:
    # Ignore a second SIGTERM: if we exited, a supervisor would kill the requests still in flight.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    for process in processes:
        process.terminate()

    for process in processes:
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
