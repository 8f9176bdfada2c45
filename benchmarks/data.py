import random

import psycopg

from tests.support.installation import Installation

TASKS_WITH_A_RARE_WORD = 5

_vocabulary_rng = random.Random(0)
VOCABULARY = ["".join(_vocabulary_rng.choices("abcdefghij", k=6)) for _ in range(2000)]


def random_words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(VOCABULARY, k=count))


def rare_word(task_number: int) -> str:
    return f"part{(task_number - 1) // TASKS_WITH_A_RARE_WORD:06d}"


def seed(installation: Installation, tasks: int) -> dict[str, str]:
    """Bootstrap an organization with that many tasks, and return what `bootstrap` prints."""
    made = installation.json("bootstrap", "--email", "admin@example.com")

    script = f"from benchmarks.seeding import *; add_tasks({made['organizationId']!r}, {tasks})"
    seeding = installation.start("shell", "-v0", "-c", script)
    assert seeding.process.wait() == 0, seeding.output
    return made


def update_statistics(installation: Installation) -> None:
    """Do after a warm-up what PostgreSQL's autovacuum would do in mid-measurement.

    Until then it takes the tables of history for empty, and reads all of one for each new row.
    """
    if url := installation.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            database.execute("ANALYZE")
