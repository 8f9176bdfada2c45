"""Measure one client's latency, many clients' throughput, and the start-up time."""

import itertools
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.agent import Agent
from benchmarks.data import seed, update_statistics
from benchmarks.memory import megabytes
from benchmarks.timing import Results, rates_in_turn, time_calls_ms
from tests.support.installation import ROOT, Installation
from tests.support.services import free_port, wait_until

TASKS = 1_000
CLIENTS = 8
ROUNDS, ROUND_SECONDS = 40, 1

# Each client gets its own seed, or they would all create tasks with the same titles.
seeds = itertools.count(1)


def latency(installation: Installation) -> Results:
    key = seed(installation, TASKS)["apiKey"]
    installation.serve()
    agent = Agent(installation.port, key, tasks=TASKS)

    for name, action in (("get", agent.get), ("search", agent.search), ("create", agent.create)):
        time_calls_ms(action, 50)
        taken = time_calls_ms(action, 500)
        slow = statistics.quantiles(taken, n=100)[98]
        result = f"median {statistics.median(taken):.1f} ms, 99% {slow:.1f} ms"
        yield f"One client at {TASKS:,} tasks: {name}", result


def calls_a_second(
    port: int, key: str, action: Callable[[Agent], object], clients: int = CLIENTS
) -> float:
    started_at = time.perf_counter()

    def keep_calling(_: int) -> int:
        agent, calls = Agent(port, key, tasks=TASKS, seed=next(seeds)), 0
        with agent.socket:
            while time.perf_counter() - started_at < ROUND_SECONDS:
                action(agent)
                calls += 1
        return calls

    with ThreadPoolExecutor(clients) as pool:
        total = sum(pool.map(keep_calling, range(clients)))
    return total / (time.perf_counter() - started_at)


def warm_up(
    installation: Installation, ports: Iterable[int], key: str, action: Callable[[Agent], object]
) -> None:
    for port in [*ports] * 2:
        calls_a_second(port, key, action)
    update_statistics(installation)


def serve_baseline(installation: Installation) -> int:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.baseline", str(port)]
    installation.launch("baseline", command, PYTHONPATH=str(ROOT))

    def is_listening() -> bool:
        socket.create_connection(("127.0.0.1", port)).close()
        return True

    wait_until(is_listening, "the baseline", ignoring=ConnectionError)
    return port


def throughput(installation: Installation) -> Results:
    key = seed(installation, TASKS)["apiKey"]
    installation.serve()
    ports = {"one worker": installation.port}

    if installation.redis:
        ports |= {"two workers": free_port(), "baseline": serve_baseline(installation)}
        installation.serve("--workers", 2, port=ports["two workers"])

    for tool, action in (("get_task", Agent.get), ("create_task", Agent.create)):
        warm_up(installation, ports.values(), key, action)
        sides = {name: partial(calls_a_second, port, key, action) for name, port in ports.items()}
        rounds = rates_in_turn(sides, ROUNDS if "baseline" in ports else ROUNDS // 4)

        for name in ports:
            result = f"{statistics.median(each[name] for each in rounds):.0f} a second"
            if "baseline" in ports and name != "baseline":
                ratios = sorted(each[name] / each["baseline"] for each in rounds)
                result += f", {statistics.median(ratios):.2f} of the baseline"
                result += f" (rounds: {ratios[0]:.2f} to {ratios[-1]:.2f})"
            yield f"`{tool}` from {CLIENTS} clients, {name}", result


def start(installation: Installation) -> Results:
    began_at = time.perf_counter()
    first = installation.serve()
    yield "A first start", f"{time.perf_counter() - began_at:.0f} s, then {megabytes(first):.0f} MB"
    first.stop()

    key = seed(installation, TASKS)["apiKey"]

    def until_first_answer() -> float:
        port, started_at = free_port(), time.perf_counter()
        server = installation.start("serve", "--port", port)

        agent = wait_until(lambda: Agent(port, key, tasks=TASKS), "the port", ignoring=OSError)
        with agent.socket:
            agent.get()
        seconds = time.perf_counter() - started_at

        server.stop()
        return seconds

    median = statistics.median(until_first_answer() for _ in range(7))
    yield "From `serve` to the first `get_task`", f"median {median:.2f} s"
