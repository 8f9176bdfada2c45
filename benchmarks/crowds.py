"""Measure what many waiting workers, readers and writers cost each other."""

import re
import select
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import psutil

from benchmarks.agent import Agent, open_waiting_call
from benchmarks.data import seed
from benchmarks.speed import TASKS, calls_a_second, warm_up
from benchmarks.timing import Results, describe_ratio, describe_rounds, rates_in_turn, time_calls_ms
from tests.support.installation import Installation
from tests.support.services import free_port

FEW, MANY = 4, 100
ROUNDS = 5
TASKS_IN_A_ROUND = 200


def team_of(installation: Installation, workers: int) -> tuple[str, list[str]]:
    """Make an organization, and return its planner's key and a key for each worker."""
    made = installation.json("bootstrap", "--email", f"admin{workers}@example.com")
    return made["apiKey"], installation.add_agents(made["organizationId"], workers)


def tasks_a_second(port: int, planner_key: str, keys: list[str]) -> float:
    """Feed waiting workers, who each claim a task and submit it, and time the whole batch."""
    finished, all_finished = [], threading.Event()
    workers = [Agent(port, key, tasks=0) for key in keys]

    def work(worker: Agent) -> None:
        with suppress(OSError):
            while True:
                answer = worker.call("claim_task", waitSeconds=50)
                if claimed := re.match(r"(\S+) claimed", answer):
                    worker.call("submit_task", taskId=claimed[1], summary="Done.")
                    finished.append(claimed[1])
                    if len(finished) == TASKS_IN_A_ROUND:
                        all_finished.set()

    with ThreadPoolExecutor(len(workers)) as pool:
        working = [pool.submit(work, each) for each in workers]
        time.sleep(1.5)

        planner, started_at = Agent(port, planner_key, tasks=0), time.perf_counter()
        for _ in range(TASKS_IN_A_ROUND):
            planner.create("todo")
        is_done = all_finished.wait(120)
        seconds = time.perf_counter() - started_at

        for each in [planner, *workers]:
            each.hang_up()

    assert is_done, [each.exception() for each in working if each.exception()]
    assert len(set(finished)) == TASKS_IN_A_ROUND
    return TASKS_IN_A_ROUND / seconds


def waiting_workers(installation: Installation) -> Results:
    teams = {count: team_of(installation, count) for count in (MANY, FEW)}
    installation.serve()

    sides = {count: partial(tasks_a_second, installation.port, *teams[count]) for count in teams}
    _warm_up, *rounds = rates_in_turn(sides, 1 + ROUNDS)
    yield (
        f"Tasks finished a second by {MANY} waiting workers, over {FEW}",
        describe_rounds(rounds, MANY, over=FEW),
    )


def comment_beside_claims(installation: Installation) -> Results:
    """Both sides have the same hundred agents, so that only their waiting differs."""
    key, keys = team_of(installation, MANY)
    installation.serve()
    writer = Agent(installation.port, key, tasks=0)
    task = writer.create()

    taken: dict[int, list[float]] = {FEW: [], MANY: []}
    for _ in range(ROUNDS):
        for count, times in taken.items():
            with ExitStack() as stack:
                calls = [
                    stack.enter_context(open_waiting_call(installation.port, each, "claim_task"))
                    for each in keys[:count]
                ]
                time.sleep(1.5)
                times += time_calls_ms(
                    lambda: writer.call("add_comment", taskId=task, content="Hm"), 100
                )
                assert not select.select(calls, [], [], 0)[0], "every claim must still be waiting"

    yield (
        f"A comment beside {MANY} waiting claims, over {FEW}",
        describe_ratio(taken[MANY], taken[FEW]),
    )


def many_readers(installation: Installation) -> Results:
    key = seed(installation, TASKS)["apiKey"]
    installation.serve()

    read = partial(calls_a_second, installation.port, key, Agent.get)
    _warm_up, *rounds = rates_in_turn(
        {count: partial(read, count) for count in (8, 1)}, 1 + 4 * ROUNDS
    )
    yield "Reads a second from 8 clients, over 1", describe_rounds(rounds, 8, over=1)


def two_projects(installation: Installation) -> Results:
    """One worker's use of the processors shows how much a second worker could add."""
    if not installation.redis:
        return

    made = seed(installation, TASKS)
    installation.json("create_project", "--org", made["organizationId"], "--name", "Second")
    installation.serve()
    installation.serve("--workers", 2, port=(port_of_two := free_port()))

    def create(agent: Agent) -> None:
        agent.create(project=("mission-control", "second")[agent.seed % 2])

    ports, key = {"two": port_of_two, "one": installation.port}, made["apiKey"]
    busy_cores: dict[str, list[float]] = {name: [] for name in ports}

    def measure(name: str) -> float:
        psutil.cpu_percent()
        rate = calls_a_second(ports[name], key, create)
        busy_cores[name].append(psutil.cpu_percent() / 100 * psutil.cpu_count())
        return rate

    warm_up(installation, ports.values(), key, create)
    rounds = rates_in_turn({name: partial(measure, name) for name in ports}, 12 * ROUNDS)
    yield (
        "Writes a second in two projects with two workers, over one",
        describe_rounds(rounds, "two", over="one"),
    )
    two, one = (statistics.median(busy_cores[name]) for name in ports)
    yield "Busy cores meanwhile", f"{two:.2f} with two workers, {one:.2f} with one"
