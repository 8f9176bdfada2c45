"""The large writes. Each scenario sets itself up, and yields the steps that are to be measured.

A step's input is made before it is yielded, so that making it slows no call of the neighbour.
"""

import itertools
import json
import random
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from benchmarks import imports, reports, undoing
from benchmarks.data import random_words
from tests.support.mcp import Caller

SLUG = "mission-control"
PROJECT = f"projects/{SLUG}"
# With these, a spec fills the 2 MB and the 500 sections that it may have.
SECTIONS, REQUIREMENTS, WORDS = 500, 5_000, 54
SHORT_REQUIREMENTS, FEW_WORDS = 20_000, 10
IN_A_PLAN, BUILT = 200, 200
# These fill the 20 MB that a file of tasks may have.
TASKS_IN_A_FILE = 18_000


class Step(NamedTuple):
    name: str
    run: Callable[[], object]


@dataclass
class Team:
    client: httpx2.Client
    command: Callable[..., str]
    caller: Callable[[str], Caller]
    organization_id: str
    folder: Path
    is_embedded: bool

    def post(self, path: str, **request: Any) -> Any:
        answer = self.client.post(path, **request)
        assert answer.is_success, answer.text
        return answer.json()

    def import_spec(self, text: str) -> Any:
        return self.post(f"{PROJECT}/specs", files={"file": ("spec.md", text.encode())})

    def add_tasks(self, tasks: list[dict[str, Any]]) -> None:
        for start in range(0, len(tasks), IN_A_PLAN):
            plan = {"projectSlug": SLUG, "tasks": tasks[start : start + IN_A_PLAN]}
            self.post("plans", json=plan, headers={"x-api-key": self.planner_key})

    @cached_property
    def planner_key(self) -> str:
        """Its plans are quick, as it may not read tasks and so is not told their coverage."""
        return self.add_agent("--scopes", "projects.tasks:edit,projects.initiatives:view")["apiKey"]

    def add_agent(self, *options: str) -> dict[str, str]:
        naming = ("--org", self.organization_id, "--name", "Helper")
        return dict(json.loads(self.command("create_agent", *naming, *options, "--json")))


def idle() -> None:
    time.sleep(3)


def spec_of(count: int, words: int, *, reworded_in_ten: int = 0) -> str:
    rng, lines = random.Random(0), ["# A large spec"]
    for number in range(count):
        if number % (count // SECTIONS) == 0:
            lines += ["", f"## About {random_words(rng, 2)}", ""]
        verb = "MAY" if number % 10 < reworded_in_ten else "MUST"
        lines.append(f"- **FR-{number + 1}**: It {verb} {random_words(rng, words)}.")
    return "\n".join(lines)


def spec_import(team: Team) -> Iterator[Step]:
    first, edited = (spec_of(REQUIREMENTS, WORDS, reworded_in_ten=n) for n in (0, 3))
    yield Step("the import of a 2 MB spec of 5,000 requirements", partial(team.import_spec, first))

    tasks = [reports.task_for(number + 1) for number in range(REQUIREMENTS)]
    team.add_tasks(tasks[:-IN_A_PLAN])
    yield Step("a plan of 200 tasks", partial(team.add_tasks, tasks[-IN_A_PLAN:]))
    yield Step("its next import, which drifts 1,500 tasks", partial(team.import_spec, edited))

    [initiative] = team.client.get("initiatives").json()["results"]
    yield Step(
        "its deletion, which drifts 5,000 tasks",
        lambda: team.client.delete(f"initiatives/{initiative['id']}").raise_for_status(),
    )


def dense_spec_import(team: Team) -> Iterator[Step]:
    first, edited = (spec_of(SHORT_REQUIREMENTS, FEW_WORDS, reworded_in_ten=n) for n in (0, 10))
    yield Step("the import of a 2 MB spec of 20,000 requirements", partial(team.import_spec, first))
    yield Step("its next import, with all of them reworded", partial(team.import_spec, edited))


def sync(team: Team) -> Iterator[Step]:
    def syncing(reworded_in_ten: int, tick: str) -> Callable[[], object]:
        rng, numbers = random.Random(0), range(1, REQUIREMENTS + 1)
        tasks = (f"- [{tick}] T{n:03} {random_words(rng, 12)} (FR-{n})" for n in numbers)
        texts = {
            "spec.md": spec_of(REQUIREMENTS, WORDS, reworded_in_ten=reworded_in_ten),
            "tasks.md": "\n".join(["# Tasks", "## Phase 1: Setup", *tasks]),
        }
        files = [
            {"path": f"specs/001-large/{name}", "content": b64encode(text.encode()).decode()}
            for name, text in texts.items()
        ]
        return partial(team.post, f"{PROJECT}/sync", json={"files": files})

    yield Step("a sync of that spec and a list of 5,000 tasks", syncing(0, " "))
    yield Step("the next sync, which drifts 1,500 tasks and ticks all", syncing(3, "x"))


def test_report(team: Team) -> Iterator[Step]:
    team.import_spec(spec_of(REQUIREMENTS, FEW_WORDS))
    team.add_tasks([reports.task_for(number + 1) for number in range(REQUIREMENTS)])
    commits = itertools.count(1)

    def reporting(*, is_red: bool = False) -> Callable[[], object]:
        report = reports.pytest_report(REQUIREMENTS)
        if is_red:
            failure = b'[case-0]" time="0.001"><failure message="assert 1 == 2"/></testcase>'
            report = report.replace(b'[case-0]" time="0.001"/>', failure)
        run = {"commit": f"{next(commits):x}" * 40, "branch": "main"}
        files = {"file": ("junit.xml", report)}

        def send() -> None:
            receipt = team.post(f"{PROJECT}/test-reports", data=run, files=files)
            assert bool(receipt["bugs"]) == is_red, receipt
            assert receipt["unproven" if is_red else "proven"] >= REQUIREMENTS, receipt

        return send

    yield Step("a first report of 100,000 tests for 5,000 criteria", reporting())
    yield Step("the same report on a new commit", reporting())

    for number, status in itertools.product(range(1, BUILT + 1), ("user-testing", "done")):
        team.client.put(f"tasks/MC-{number:03}/status", json={"status": status}).raise_for_status()
    yield Step("a report that fails them all and opens 200 bugs", reporting(is_red=True))
    yield Step("the green report that closes those", reporting())


def undo(team: Team) -> Iterator[Step]:
    rogue = team.add_agent()
    undoing.build_and_spoil(
        team.caller(team.client.headers["x-api-key"]), team.caller(rogue["apiKey"])
    )

    options = ("--org", team.organization_id, "--member", rogue["agentId"], "--since", "1d")
    yield Step("`undo` of 1,000 calls", partial(team.command, "undo", *options))


def task_import(team: Team) -> Iterator[Step]:
    path, organization = team.folder / "issues.jsonl", ("--org", team.organization_id)
    imports.write_issues(path, TASKS_IN_A_FILE)
    command = partial(team.command, "import_tasks", path, *organization, "--project", SLUG)
    yield Step("`import_tasks` of 18,000 tasks", command)

    export = partial(team.command, "export_org", *organization, team.folder / "export.zip")
    yield Step("`export_org` of those", export)
    if team.is_embedded:
        yield Step("`backup`", partial(team.command, "backup", team.folder / "backup.zip"))


SCENARIOS = [spec_import, dense_spec_import, sync, test_report, undo, task_import]
