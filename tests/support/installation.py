"""Driftline as its operator runs it: real processes, with a database of their own."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

from tests.support.mcp import HttpCaller
from tests.support.services import Redis, free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH")

ADD_AGENTS = """
from accounts.services import agents, keys, members
actor = members.operator_of({organization!r})
for number in range({count}):
    agent = agents.create_agent(actor, name=f"Agent {{number}}")
    print(keys.issue_key(actor, agent_id=agent.public_id))
"""


class Process:
    def __init__(self, command, environment, log_path):
        self.log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env=environment,
                cwd=log_path.parent,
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
            return httpx2.get(f"http://127.0.0.1:{port}/healthz").status_code == 200

        wait_until(is_up, "the server", ignoring=httpx2.TransportError)
        return server

    def add_agent(self, organization_id, *options):
        return self.json("create_agent", "--org", organization_id, "--name", "Listener", *options)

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


@contextmanager
def new_database(server_url):
    name = f"driftline_test_{secrets.token_hex(6)}"

    def execute(statement):
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(statement)

    execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def installed(folder, *, embedded=False, **settings):
    """Scaled out if the tests run on PostgreSQL, with a Redis that no other test shares."""
    with ExitStack() as stack:
        redis = None
        if os.environ.get("DATABASE_URL") and not embedded:
            redis = stack.enter_context(Redis())
            settings["DATABASE_URL"] = stack.enter_context(new_database(os.environ["DATABASE_URL"]))
            settings["REDIS_URL"] = redis.url

        installation = Installation(folder, **settings)
        installation.redis = redis
        stack.callback(installation.stop)
        yield installation
