import re
import statistics

import httpx2

from benchmarks.timing import Results, milliseconds
from tests.support.forms import submit
from tests.support.installation import Installation

ADD_TASKS = """
import random
from accounts.services import members
from planning.journal import writing
from planning.models import Priority, Status
from planning.services import tasks

actor, chance = members.operator_of({organization!r}), random.Random(0)
words = ["".join(chance.choices("abcdefghij", k=6)) for _ in range(2000)]

for _ in range(100):
    with writing(actor):
        for _ in range(100):
            tasks.create_task(
                actor,
                project_slug="mission-control",
                title=" ".join(chance.choices(words, k=8)),
                description=" ".join(chance.choices(words, k=120)),
                status=chance.choice(Status.values),
                priority=chance.choice(Priority.values),
                assignee_id=chance.choice(["me", None]),
            )
"""


def large_board(installation: Installation) -> Results:
    made = installation.json("bootstrap", "--email", "admin@example.com")
    script = ADD_TASKS.format(organization=made["organizationId"])
    assert installation.start("shell", "-v0", "-c", script).process.wait() == 0
    installation.serve()

    with httpx2.Client(base_url=installation.url) as client:
        submit(client, installation.run("signin_link", "admin@example.com").stdout.strip())

        board = client.get("/projects/mission-control/").text
        assert sum(map(int, re.findall(r'class="count">(\d+)', board))) == 10_000

        taken = milliseconds(lambda: client.get("/projects/mission-control/"), 50)

    yield "The board of a project with 10,000 tasks", f"median {statistics.median(taken):.0f} ms"
