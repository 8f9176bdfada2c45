"""Driftline as its operator runs it: real processes, with a database of their own."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support import templates
from tests.support.mcp import HttpCaller
from tests.support.services import (
    Redis,
    create_database,
    drop_database,
    free_port,
    url_of_database,
    wait_until,
)

ROOT = Path(__file__).resolve().parents[2]
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH")
CONSOLE_SETTINGS = {"PYTHONPATH": str(ROOT), "DJANGO_SETTINGS_MODULE": "config.settings"}

# Set during a test that `--database-only` leaves out.
RUNS_ONCE_VARIABLE = "DRIFTLINE_TEST_RUNS_ONCE"

ADD_AGENTS = """
from accounts.services import agents, keys, members
actor = members.operator_of({organization!r})
for number in range({count}):
    agent = agents.create_agent(actor, name=f"Agent {{number}}")
    print(keys.issue_key(actor, agent_id=agent.public_id))
"""


class Process:
    def __init__(self, command, environment, log_path, folder=None):
        self.log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder or log_path.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log_path.read_text()

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(45)
            except subprocess.TimeoutExpired:
                self.kill()
                raise

    def kill(self):
        """SIGKILL for the process and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Installation:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment |= {"DATA_DIR": str(folder / "data"), "RATE_LIMIT": "1000000/m"}
        self.environment |= {"MAIL_RATE_PER_CLIENT": "1000000/m", "PYTHONUNBUFFERED": "1"}
        self.environment |= {"WEBHOOK_ALLOWED_NETWORKS": "127.0.0.1/32"} | settings

    def command(self, *arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def run(self, *arguments, stdin="", **settings):
        return subprocess.run(
            self.command(*arguments),
            env=self.environment | settings,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def set_up(self, *arguments):
        """The output of a command that is a means to a test, and not its subject."""
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def launch(self, name, command, **settings):
        log_path = self.folder / f"{name}-{len(self.processes)}.log"
        process = Process(command, self.environment | settings, log_path)
        self.processes.append(process)
        return process

    def start(self, *arguments, **settings):
        return self.launch(arguments[0], self.command(*arguments), **settings)

    def serve_with_background_work(self, *arguments):
        return self.serve(
            *arguments, command="stack" if "REDIS_URL" in self.environment else "serve"
        )

    @property
    def logs(self):
        return "".join(process.output for process in self.processes)

    def serve(self, *arguments, command="serve", port=None, **settings):
        port = port or self.port
        server = self.start(command, "--port", port, *arguments, **settings)

        def is_up():
            assert server.process.poll() is None, server.output
            return client.get(f"http://127.0.0.1:{port}/healthz").status_code == 200

        # One for all the attempts, since a new client takes long to load its certificates.
        with httpx2.Client(headers={"Connection": "close"}) as client:
            wait_until(is_up, "the server", seconds=180, ignoring=httpx2.TransportError)
        return server

    def add_agent(self, organization_id, *options):
        naming = ["--org", organization_id, "--name", "Listener"]
        return json.loads(self.set_up("create_agent", *naming, *options, "--json"))

    def add_agents(self, organization_id, count):
        """Their keys."""
        script = ADD_AGENTS.format(organization=organization_id, count=count)
        return self.run("shell", "-v0", "-c", script).stdout.split()

    def caller(self, key, port=None):
        return HttpCaller(f"http://127.0.0.1:{port or self.port}", key)

    def stop(self):
        with ExitStack() as stack:
            for process in self.processes:
                stack.callback(process.stop)


class SharedInstallation(Installation):
    """For many tests, whose setting up goes through one lasting process instead of one each."""

    console = None

    def set_up(self, *arguments):
        # Started late, since its settings hold the address that is being served.
        self.console = self.console or subprocess.Popen(
            [sys.executable, "-m", "tests.support.console"],
            env=self.environment | CONSOLE_SETTINGS,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps([*map(str, arguments)]), file=self.console.stdin, flush=True)

        answer = json.loads(self.console.stdout.readline())
        assert "output" in answer, answer["error"]
        return answer["output"]

    def stop(self):
        super().stop()
        if self.console:
            self.console.communicate(timeout=60)
            self.console = None


@contextmanager
def new_database(server_url, template=None):
    name = f"driftline_test_{secrets.token_hex(6)}"

    create_database(server_url, name, template)
    try:
        yield url_of_database(server_url, name)
    finally:
        drop_database(server_url, name)


@contextmanager
def installed(folder, *, embedded=False, empty=False, shared=False, **settings):
    """Scaled out if the tests run on PostgreSQL, with a Redis that no other test shares.

    Its database is a copy of the run's migrated template, unless it is to be `empty`.
    """
    assert embedded or RUNS_ONCE_VARIABLE not in os.environ, (
        "CI would not run this test on PostgreSQL: see tests/support/selection.py."
    )
    is_copied = templates.are_available() and not empty

    with ExitStack() as stack:
        redis = None
        if os.environ.get("DATABASE_URL") and not embedded:
            template = templates.postgresql_name() if is_copied else None
            database = new_database(os.environ["DATABASE_URL"], template)
            redis = stack.enter_context(Redis())
            settings |= {"DATABASE_URL": stack.enter_context(database), "REDIS_URL": redis.url}
        elif is_copied and "DATABASE_URL" not in settings:
            templates.copy_sqlite(folder / "data" / templates.SQLITE_FILE)

        installation = (SharedInstallation if shared else Installation)(folder, **settings)
        installation.redis = redis
        stack.callback(installation.stop)
        yield installation
