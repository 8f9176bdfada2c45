"""Compare single calls with the same calls to release 1.0.0, which is taken from git's history."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.agent import Agent
from benchmarks.data import seed
from benchmarks.speed import TASKS
from benchmarks.timing import Results, describe_ratio, times_in_turn
from tests.support.installation import ROOT, Installation, installed

COMMIT = "41979c06c422cf4adb4bccee0460969e43cae3f6"
ROUNDS, CALLS = 40, 25
ACTIONS = {"get_task": Agent.get, "search_tasks": Agent.search, "create_task": Agent.create}


def against_first_release(installation: Installation) -> Results:
    source, folder = installation.folder / "source", installation.folder / "first"
    if not unpack_release(source):
        yield "Single calls over those of 1.0.0", "left out, since git lacks that commit"
        return

    def command_of_release(*arguments: object) -> list[str]:
        return [sys.executable, str(source / "manage.py"), *map(str, arguments)]

    folder.mkdir()
    with installed(folder, empty=True) as first:
        first.command = command_of_release
        keys = {each: seed(each, TASKS)["apiKey"] for each in (installation, first)}
        for each in keys:
            each.serve()
        agents = [Agent(each.port, key, tasks=TASKS) for each, key in keys.items()]

        for name, action in ACTIONS.items():
            sides = [partial(action, agent) for agent in agents]
            # The first round is a warm-up.
            now, then = (times[CALLS:] for times in times_in_turn(sides, 1 + ROUNDS, CALLS))
            yield f"`{name}` over that of 1.0.0", describe_ratio(now, then)


def unpack_release(source: Path) -> bool:
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        return False

    source.mkdir()
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    return True
