import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import memory
from benchmarks.data import random_words
from benchmarks.timing import Results
from tests.support.installation import ROOT, Installation

SIZES = (1_000, 10_000)
IN_A_SPEC = 20


def write_repository(folder: Path, count: int) -> None:
    """Write spec-kit's files with this many requirements, and one task for each."""
    rng = random.Random(0)

    for number in range(1, count // IN_A_SPEC + 1):
        rows = range(1, IN_A_SPEC + 1)
        rules = (f"- **FR-{n:03}**: The system MUST {random_words(rng, 20)}." for n in rows)
        tasks = (
            f"- [{rng.choice(' x')}] T{n:03} {rng.choice(['[P] ', ''])}"
            f"{random_words(rng, 12)} (FR-{n:03})"
            for n in rows
        )
        parts = (f"## {random_words(rng, 3)}\n\n{random_words(rng, 150)}\n" for _ in range(4))
        files = {
            "spec.md": [f"# Feature {number}", "## Requirements", *rules],
            "plan.md": ["# Implementation Plan", *parts],
            "tasks.md": ["# Tasks", "## Phase 1: Setup", *tasks],
        }

        spec = folder / "specs" / f"{number:03}-feature"
        spec.mkdir(parents=True)
        for name, lines in files.items():
            (spec / name).write_text("\n".join(lines) + "\n")

    git = ["git", "-C", str(folder), "-c", "user.name=Bench", "-c", "user.email=b@example.com"]
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Specs"]):
        subprocess.run([*git, *command], check=True)


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the client's peak
    report: dict[str, Any]


def timed_sync(folder: Path, url: str, made: dict[str, str]) -> Timed:
    command = [sys.executable, ROOT / "manage.py", "sync", "--project", made["projectSlug"]]
    environment = os.environ | {"DRIFTLINE_URL": url, "DRIFTLINE_KEY": made["apiKey"]}

    started_at = time.perf_counter()
    with tempfile.TemporaryFile() as file:
        client = subprocess.Popen([*command, "--json"], cwd=folder, env=environment, stdout=file)
        megabytes = memory.peak_megabytes_until_end(client)
        seconds = time.perf_counter() - started_at
        file.seek(0)
        output = file.read()

    assert client.returncode == 0, output
    return Timed(seconds, megabytes, json.loads(output))


def sync(installation: Installation) -> Results:
    """Time the whole `sync` command, including its start-up, at the default rate limit."""
    accounts = [installation.json("bootstrap", "--email", f"a{n}@example.com") for n in SIZES]
    server = installation.serve(RATE_LIMIT="100/m")
    seconds = []

    for count, made in zip(SIZES, accounts, strict=True):
        folder, size = installation.folder / str(count), f"{count:,} requirements and tasks"
        write_repository(folder, count)

        first = timed_sync(folder, installation.url, made)
        totals = first.report["totals"]
        assert totals["requirements"] == totals["tasks"] == count, totals
        seconds.append(first.seconds)
        peaks = f"server {memory.peak_megabytes(server):.0f} MB, client {first.megabytes:.0f} MB"
        yield f"Syncing {size}", f"{first.seconds:.1f} s; {peaks}"

        again = timed_sync(folder, installation.url, made)
        assert not again.report["changed"]
        yield f"Syncing {size} again", f"{again.seconds:.2f} s"

        spec = folder / "specs/001-feature/spec.md"
        spec.write_text(spec.read_text().replace("MUST", "MAY", 1))
        edited = timed_sync(folder, installation.url, made)
        assert len(edited.report["drifted"]) == 1
        yield f"Syncing {size} after one edit", f"{edited.seconds:.1f} s"

    yield "Syncing ten times as much", f"{seconds[1] / seconds[0]:.1f} times as long"
