import json
import random
import time
from pathlib import Path

from benchmarks.data import random_words
from benchmarks.memory import peak_megabytes_until_end
from benchmarks.timing import Results
from tests.support.installation import Installation

SIZES = (1_070, 10_700)


def write_issues(path: Path, count: int) -> None:
    """Write beads JSONL, about 1 KB per issue. Some links dangle and some close a cycle."""
    rng = random.Random(0)

    def random_timestamp() -> str:
        return f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T09:30:00.5-08:00"

    with path.open("w") as file:
        for number in range(count):
            blockers = [number + rng.randint(-20, 20) for _ in range(rng.choice([0, 0, 2]))]
            issue = {
                "id": f"bd-{number}",
                "title": random_words(rng, 8),
                "description": random_words(rng, 100),
                "status": rng.choice(["open", "in_progress", "closed"]),
                "priority": rng.randint(0, 4),
                "issue_type": rng.choice(["task", "bug", "feature"]),
                "created_at": random_timestamp(),
                "updated_at": random_timestamp(),
                "dependencies": [{"depends_on_id": f"bd-{n}", "type": "blocks"} for n in blockers],
                "comments": [
                    {
                        "author": random_words(rng, 1),
                        "text": random_words(rng, 30),
                        "created_at": random_timestamp(),
                    }
                    for _ in range(rng.choice([0, 0, 0, 1]))
                ],
            }
            print(json.dumps(issue), file=file)


def large_import(installation: Installation) -> Results:
    """Time the whole `import_tasks` command, including its start-up."""
    seconds = []

    for count in SIZES:
        made = installation.json("bootstrap", "--email", f"admin{count}@example.com")
        path = installation.folder / f"{count}.jsonl"
        write_issues(path, count)

        started_at = time.perf_counter()
        command = installation.start(
            "import_tasks", path, "--org", made["organizationId"], "--project", made["projectSlug"]
        )
        megabytes = peak_megabytes_until_end(command.process)
        seconds.append(time.perf_counter() - started_at)
        assert f"Imported {count:,} tasks" in command.output, command.output

        yield f"Importing {count:,} tasks", f"{seconds[-1]:.1f} s, {megabytes:.0f} MB at most"

    yield "Importing ten times as many tasks", f"{seconds[1] / seconds[0]:.1f} times as long"
