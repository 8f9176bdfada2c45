import os
import sys

import psutil
import pytest

from tests.support.needs import need, on_postgresql
from tests.support.services import wait_until

pytestmark = on_postgresql


@pytest.fixture
def two_cores():
    """What starts meanwhile finds these two cores, however many the machine has."""
    need(
        sys.platform == "linux" and len(usual := os.sched_getaffinity(0)) > 1, "Linux on two cores"
    )
    os.sched_setaffinity(0, cores := sorted(usual)[:2])
    yield cores
    os.sched_setaffinity(0, usual)


def workers_of(server):
    return psutil.Process(server.process.pid).children()


def cores_of(workers):
    return sorted(each.cpu_affinity() for each in workers)


def test_each_worker_gets_a_core_and_a_new_one_gets_the_free_core(installation, two_cores):
    server = installation.serve("--workers", 2)
    one_each = [[core] for core in two_cores]
    wait_until(lambda: cores_of(workers_of(server)) == one_each, "a core for each")

    for core in two_cores:
        [killed] = [each for each in workers_of(server) if each.cpu_affinity() == [core]]
        killed.kill()
        killed.wait(60)
        wait_until(lambda: cores_of(workers_of(server)) == one_each, "its replacement")


def test_a_worker_among_more_cores_may_use_them_all(installation, two_cores):
    assert cores_of(workers_of(installation.serve())) == [two_cores]


@pytest.mark.parametrize("count", [1, 2])
def test_only_the_workers_run_under_the_batch_policy(installation, two_cores, count):
    server = installation.serve("--workers", count)

    def policies():
        return [os.sched_getscheduler(each.pid) for each in workers_of(server)]

    wait_until(lambda: policies() == [os.SCHED_BATCH] * count, "the policy")
    assert os.sched_getscheduler(server.process.pid) == os.sched_getscheduler(0)
