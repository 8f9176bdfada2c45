"""Time the same pages in a project, and in one with ten times the data."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from benchmarks.timing import Results, describe_ratio, times_in_turn
from tests.support.installation import Installation, installed
from tests.support.pages import session_on

# A part has 50 requirements, 1,000 tasks and 10,000 changes.
SMALL, LARGE = 10, 100
ROUNDS = 9
PROJECT = "/api/v1/projects/mission-control"


def pages_of(
    installation: Installation, parts: int, stack: ExitStack
) -> dict[str, Callable[[], object]]:
    made = installation.json("bootstrap", "--email", "admin@example.com")
    script = (
        f"from benchmarks.growth.parts import *; add_parts({made['organizationId']!r}, {parts})"
    )
    seeding = installation.start("shell", "-v0", "-c", script)
    assert seeding.process.wait() == 0, seeding.output

    installation.serve()
    agent = installation.caller(made["apiKey"])
    browser = stack.enter_context(closing(session_on(installation, "admin@example.com")))

    def get(path: str) -> dict:
        return agent.client.get(path, headers={"x-api-key": agent.key}).raise_for_status().json()

    def status_after_a_write() -> None:
        agent.call("add_comment", taskId="MC-001", content="Still at it.")
        get(f"{PROJECT}/status")

    assert get(f"{PROJECT}/status")["requirements"]["built"] == 40 * parts
    initiative = get("/api/v1/tasks/MC-001")["initiativeId"]
    return {
        "get_coverage": lambda: agent.call("get_coverage", initiativeId=initiative),
        "the spec page": lambda: browser.get(f"/initiatives/{initiative}/").raise_for_status(),
        "list_requirements": lambda: agent.call("list_requirements"),
        "list_requirements by state": lambda: agent.call("list_requirements", state="built"),
        "project status": lambda: get(f"{PROJECT}/status"),
        "a comment and then project status": status_after_a_write,
        "get_digest": lambda: agent.call("get_digest"),
        "Home": lambda: browser.get("/").raise_for_status(),
        "the Agents page": lambda: browser.get("/agents").raise_for_status(),
    }


def ten_times_the_data(installation: Installation) -> Results:
    (folder := installation.folder / "small").mkdir()

    with installed(folder) as smaller, ExitStack() as stack:
        small, large = pages_of(smaller, SMALL, stack), pages_of(installation, LARGE, stack)

        for name in small:
            plain, loaded = times_in_turn([small[name], large[name]], ROUNDS)
            yield f"Ten times the data: {name}", describe_ratio(loaded, plain)
