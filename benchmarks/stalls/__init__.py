"""How long one organization's largest writes keep another organization waiting."""

from collections.abc import Iterable

import httpx2

from benchmarks.stalls import writes
from benchmarks.stalls.neighbour import Neighbour
from benchmarks.stalls.writes import Step, Team
from benchmarks.timing import Results
from tests.support.installation import Installation


def stalls(installation: Installation) -> Results:
    """Make each large write on a real server, and give the longest of a neighbour's calls."""
    key = installation.json("bootstrap", "--email", "neighbour@example.com")["apiKey"]
    installation.serve()
    neighbour = Neighbour(installation.port, key)
    yield from measure(neighbour, [Step("nothing else", writes.idle)])

    for number, scenario in enumerate(writes.SCENARIOS):
        made = installation.json("bootstrap", "--email", f"large{number}@example.com")
        with httpx2.Client(
            base_url=f"{installation.url}/api/v1/",
            headers={"x-api-key": made["apiKey"]},
            timeout=600,
            verify=False,  # plain HTTP needs no certificates
        ) as client:
            team = Team(
                client,
                installation.set_up,
                installation.caller,
                made["organizationId"],
                installation.folder,
                is_embedded=not installation.redis,
            )
            yield from measure(neighbour, scenario(team))


def measure(neighbour: Neighbour, steps: Iterable[Step]) -> Results:
    for step in steps:
        yield f"A neighbour's longest calls during {step.name}", neighbour.during(step.run)
