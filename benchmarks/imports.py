import json
import os
import random
import time
from pathlib import Path

from benchmarks.data import words
from benchmarks.timing import Results
from tests.support.installation import Installation

SIZES = (1_070, 10_700)


def write_issues(path: Path, count: int) -> None:
    """As beads JSONL, about a kilobyte each. Some links dangle and some close a cycle."""
    chance = random.Random(0)

    def moment() -> str:
        return f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}T09:30:00.5-08:00"

    with path.open("w") as file:
        for number in range(count):
            blockers = [number + chance.randint(-20, 20) for _ in range(chance.choice([0, 0, 2]))]
            issue = {
                "id": f"bd-{number}",
                "title": words(chance, 8),
                "description": words(chance, 100),
                "status": chance.choice(["open", "in_progress", "closed"]),
                "priority": chance.randint(0, 4),
                "issue_type": chance.choice(["task", "bug", "feature"]),
                "created_at": moment(),
                "updated_at": moment(),
                "dependencies": [{"depends_on_id": f"bd-{n}", "type": "blocks"} for n in blockers],
                "comments": [
                    {"author": words(chance, 1), "text": words(chance, 30), "created_at": moment()}
                    for _ in range(chance.choice([0, 0, 0, 1]))
                ],
            }
            print(json.dumps(issue), file=file)


def large_import(installation: Installation) -> Results:
    """The whole command is timed, start-up included."""
    seconds = []

    for count in SIZES:
        made = installation.json("bootstrap", "--email", f"admin{count}@example.com")
        path = installation.folder / f"{count}.jsonl"
        write_issues(path, count)

        started_at = time.perf_counter()
        command = installation.start(
            "import_tasks", path, "--org", made["organizationId"], "--project", made["projectSlug"]
        )
        _, _, usage = os.wait4(command.process.pid, 0)
        seconds.append(time.perf_counter() - started_at)
        assert f"Imported {count:,} tasks" in command.output, command.output

        megabytes = usage.ru_maxrss / 1024  # Linux counts in kilobytes
        yield f"Importing {count:,} tasks", f"{seconds[-1]:.1f} s, {megabytes:.0f} MB at most"

    yield "Importing ten times as many tasks", f"{seconds[1] / seconds[0]:.1f} times as long"
