import select
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks.agent import open_waiting_call
from benchmarks.timing import Results, describe_ratio, time_calls_ms, times_in_turn
from tests.support.events import next_event, open_socket
from tests.support.installation import Installation
from tests.support.services import free_port


@dataclass(frozen=True)
class AgentKeys:
    first: str
    others: list[str]


def create_organization(installation: Installation, other_agents: int) -> AgentKeys:
    made = installation.json("bootstrap", "--email", f"admin{other_agents}@example.com")
    return AgentKeys(made["apiKey"], installation.add_agents(made["organizationId"], other_agents))


def socket_latency(installation: Installation) -> Results:
    keys = create_organization(installation, 1)
    installation.serve()

    writer_port = installation.port
    if installation.redis:
        installation.serve(port=(writer_port := free_port()))
    writer = installation.caller(keys.first, writer_port)

    delays = []
    with open_socket(installation.url, keys.others[0]) as listener:
        for _ in range(200):
            writer.new_task()
            delays += time_calls_ms(lambda: next_event(listener), 1)

    median, slow = statistics.median(delays), statistics.quantiles(delays, n=100)[98]
    yield "From a write's answer to the socket", f"median {median:.1f} ms, 99% {slow:.1f} ms"


def cost_of_idle_listeners(installation: Installation) -> Results:
    reader = installation.caller(create_organization(installation, 0).first)
    keys = create_organization(installation, 400).others
    installation.serve()
    task = reader.new_task()

    def read() -> list[float]:
        return time_calls_ms(lambda: reader.call("get_task", taskId=task), 500)

    plain, loaded = [], []
    read()

    # Alternate the two cases, so that changes in the machine's speed affect both.
    for _ in range(3):
        plain += read()

        with ExitStack() as stack:
            for key in keys[:200]:
                stack.enter_context(open_socket(installation.url, key))
            calls = [
                stack.enter_context(
                    open_waiting_call(
                        installation.port, key, "get_pending_notifications", agentId="me"
                    )
                )
                for key in keys[200:]
            ]

            time.sleep(5)
            loaded += read()
            assert not select.select(calls, [], [], 0)[0], "every call must still be waiting"
        time.sleep(2)

    yield "`get_task` beside 200 sockets and 200 waiting calls", describe_ratio(loaded, plain)


def cost_of_many_agents(installation: Installation) -> Results:
    one, many = (create_organization(installation, others) for others in (0, 99))
    alone, crowded = installation.caller(one.first), installation.caller(many.first)
    installation.serve()

    def ratio() -> str:
        plain, loaded = times_in_turn([alone.new_task, crowded.new_task], rounds=10, calls=50)
        return describe_ratio(loaded, plain)

    yield "`create_task` with 100 agents, over 1", ratio()

    for key in many.others:
        installation.caller(key).call("get_pending_notifications", agentId="me")
    yield "The same once all of them have asked for events", ratio()
