"""What one call costs, in time and in storage, beside a large text or much evidence."""

import itertools
import random
from collections.abc import Callable

from benchmarks.data import random_words
from benchmarks.reports import stored
from benchmarks.timing import Results, describe_ratio, times_in_turn
from tests.support.installation import Installation

CRITERIA, REFERENCES, ROUNDS = 200, 100, 10
WORDS, EDITS = 7_000, 100


def awkward_input(installation: Installation) -> Results:
    """Time every parser, renderer and diff at two sizes. None of them uses the database."""
    if installation.environment.get("DATABASE_URL"):
        return

    script = "from benchmarks.growth.reading import *; print_timings()"
    shell = installation.start("shell", "-v0", "-c", script)
    assert shell.process.wait() == 0, shell.output

    for line in shell.output.splitlines():
        name, _, result = line.replace("|", r"\|").partition("\t")
        yield f"Ten times the text: {name}", result


def much_evidence(installation: Installation) -> Results:
    made = installation.json("bootstrap", "--email", "admin@example.com")
    installation.serve()
    agent = installation.caller(made["apiKey"])

    def run(number: int) -> dict[str, str]:
        return {"type": "ci-check", "ref": f"run/{number}", "check": "unit", "status": "pass"}

    def updating_a_task_with(criteria: int) -> Callable[[], object]:
        runs = map(run, itertools.count())
        references = list(itertools.islice(runs, REFERENCES))
        listed = [{"id": f"ac-{n}", "testRefs": references} for n in range(criteria)]
        own = {"taskId": agent.new_task(acceptanceCriteriaSections=listed), "criterionId": "ac-1"}
        return lambda: agent.call("update_criterion", **own, testRefs=[next(runs)])

    sides = [updating_a_task_with(CRITERIA), updating_a_task_with(CRITERIA // 10)]
    measure = f"update_criterion, {CRITERIA} criteria of {REFERENCES} references over a tenth"
    yield measure, describe_ratio(*times_in_turn(sides, ROUNDS))


def tiny_edits(installation: Installation) -> Results:
    made = installation.json("bootstrap", "--email", "admin@example.com")
    installation.serve()
    agent, rng = installation.caller(made["apiKey"]), random.Random(0)

    words = random_words(rng, WORDS).split()
    task, initiative = agent.new_task(description=" ".join(words)), agent.new_initiative()
    section = agent.create("create_prd_section", initiativeId=initiative, content=" ".join(words))

    def edit_section(text: str) -> None:
        agent.call("update_prd_section", initiativeId=initiative, sectionId=section, content=text)

    def edit_description(text: str) -> None:
        agent.call("update_task", taskId=task, description=text)

    for name, edit in [("section", edit_section), ("description", edit_description)]:
        before = stored(installation).compacted_kilobytes
        for _ in range(EDITS):
            words[rng.randrange(WORDS)] = random_words(rng, 1)
            edit(" ".join(words))
        grown = stored(installation).compacted_kilobytes - before
        yield f"Stored for an edit of one word in a {name} of 50 KB", f"{grown / EDITS:.1f} kB"
