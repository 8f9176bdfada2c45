"""Measure how much slower calls are with ten times as many tasks."""

from benchmarks.agent import Agent
from benchmarks.data import seed
from benchmarks.memory import megabytes
from benchmarks.timing import Results, describe_ratio, times_in_turn
from tests.support.installation import Installation, installed

SMALL, LARGE = 10_000, 100_000
ROUNDS, CALLS = 10, 30


def scale(installation: Installation) -> Results:
    (folder := installation.folder / "small").mkdir()

    with installed(folder) as smaller:
        keys = seed(smaller, SMALL)["apiKey"], seed(installation, LARGE)["apiKey"]
        smaller.serve()
        server = installation.serve()

        small = Agent(smaller.port, keys[0], tasks=SMALL, seed=1)
        large = Agent(installation.port, keys[1], tasks=LARGE, seed=1)

        for name in ("get", "search", "list", "claim", "create"):
            sides = [getattr(small, name), getattr(large, name)]
            plain, loaded = times_in_turn(sides, ROUNDS, CALLS)
            yield f"{LARGE:,} tasks over {SMALL:,}: {name}", describe_ratio(loaded, plain)

    memory = f"{megabytes(server):.0f} MB (RSS added up: {megabytes(server, 'Rss'):.0f} MB)"
    yield "The server's memory after that", memory
