"""`make bench` starts servers on loopback, runs the benchmarks, and prints a table.

`make bench ARGS=large_board` runs only the named benchmarks. `MODE=embedded` runs them only on
SQLite, and `MODE=scaled` only on PostgreSQL.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import (
    crowds,
    events,
    first_release,
    imports,
    morning,
    pages,
    reports,
    scale,
    soak,
    spec_imports,
    speed,
    stalls,
    syncing,
    undoing,
    working,
)
from benchmarks.growth import costs
from benchmarks.growth.pages import ten_times_the_data
from tests.support.installation import installed
from tests.support.services import Postgres, postgres_programs

BENCHMARKS = [
    speed.latency,
    first_release.against_first_release,
    speed.throughput,
    speed.start,
    crowds.waiting_workers,
    crowds.comment_beside_claims,
    crowds.many_readers,
    crowds.two_projects,
    scale.scale,
    ten_times_the_data,
    costs.awkward_input,
    costs.much_evidence,
    costs.tiny_edits,
    soak.soak,
    events.socket_latency,
    events.cost_of_idle_listeners,
    events.cost_of_many_agents,
    pages.large_board,
    pages.live_pages,
    morning.morning,
    imports.large_import,
    spec_imports.large_spec,
    syncing.sync,
    working.work,
    reports.large_report,
    reports.repeated_reports,
    stalls.stalls,
    undoing.undo,
]


def modes() -> Iterator[str]:
    os.environ.pop("DATABASE_URL", None)
    if os.environ.get("MODE") != "scaled":
        yield "embedded"

    if os.environ.get("MODE") == "embedded":
        return
    if not (postgres_programs() and shutil.which("redis-server")):
        print("PostgreSQL or Redis is not installed, so the scaled-out mode is left out.")
        return

    with Postgres() as database:
        os.environ["DATABASE_URL"] = database.url
        yield "scaled out"


for mode in modes():
    for benchmark in (each for each in BENCHMARKS if each.__name__ in sys.argv or not sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder, installed(Path(folder)) as installation:
            for measure, result in benchmark(installation):
                print(f"| {mode} | {measure} | {result} |", flush=True)
