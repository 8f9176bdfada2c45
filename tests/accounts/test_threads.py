import asyncio
import threading

import pytest

from accounts.errors import Busy
from accounts.lib.threads import CALLS_AT_ONCE, WRITERS_IN_A_LANE, run_in_pool


@pytest.fixture
def may_finish():
    event = threading.Event()
    yield event
    event.set()


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 60))


def test_slow_calls_give_up_their_lanes(settings):
    settings.WEB_THREADS = CALLS_AT_ONCE + 2
    everyone = threading.Barrier(settings.WEB_THREADS, timeout=30)

    async def meet():
        return await asyncio.gather(*(run_in_pool(everyone.wait) for _ in range(everyone.parties)))

    assert sorted(run(meet())) == list(range(settings.WEB_THREADS))


def test_calls_use_no_more_threads_than_are_set(settings):
    settings.WEB_THREADS = 2

    def slow_call():
        threading.Event().wait(0.03)
        return threading.get_ident()

    async def call_often():
        return await asyncio.gather(*(run_in_pool(slow_call) for _ in range(8)))

    assert len(set(run(call_often()))) == 2


def test_nothing_queues_behind_the_call_of_a_caller_who_left(may_finish):
    has_started = threading.Event()

    def slow_call():
        has_started.set()
        may_finish.wait()

    async def leave_then_call():
        left = asyncio.create_task(run_in_pool(slow_call))
        await asyncio.to_thread(has_started.wait)
        await asyncio.sleep(0.1)
        left.cancel()
        await asyncio.sleep(0.1)

        return await run_in_pool(abs, -7)

    assert run(leave_then_call()) == 7


def test_a_call_that_fails_frees_its_thread(settings):
    settings.WEB_THREADS = 1

    async def fail_then_call():
        with pytest.raises(ValueError, match="seven"):
            await run_in_pool(int, "seven")
        return await run_in_pool(int, "7")

    assert run(fail_then_call()) == 7


def test_a_result_is_not_held_back_by_the_slow_call_that_follows_it(may_finish):
    async def call_both():
        quick = asyncio.create_task(run_in_pool(threading.Event().wait, 0.005))
        slow = [asyncio.create_task(run_in_pool(may_finish.wait)) for _ in range(CALLS_AT_ONCE)]
        return await quick, any(each.done() for each in slow)

    assert run(call_both()) == (False, False)


def test_a_call_whose_caller_left_before_its_turn_is_not_run(settings, may_finish):
    settings.WEB_THREADS, made = 1, []

    async def leave_while_waiting():
        first = asyncio.create_task(run_in_pool(may_finish.wait))
        left = asyncio.create_task(run_in_pool(made.append, "left"))
        await asyncio.sleep(0)
        left.cancel()
        may_finish.set()
        await asyncio.gather(first, run_in_pool(made.append, "stayed"))

    run(leave_while_waiting())
    assert made == ["stayed"]


def test_lanes_take_turns(settings, may_finish):
    settings.WEB_THREADS, made = 1, []

    async def queue_up():
        calls = [run_in_pool(may_finish.wait)]
        calls += [run_in_pool(made.append, f"write {n}", lane="busy") for n in range(3)]
        calls += [run_in_pool(made.append, "other", lane="quiet"), run_in_pool(made.append, "read")]
        everything = asyncio.gather(*calls)
        await asyncio.sleep(0)
        may_finish.set()
        await everything

    run(queue_up())
    assert made == ["write 0", "other", "read", "write 1", "write 2"]


def test_the_writers_of_a_lane_leave_threads_to_others_and_give_up_in_time(settings, may_finish):
    settings.WRITE_WAIT_SECONDS = 0.3

    async def crowd():
        stuck = [
            asyncio.create_task(run_in_pool(may_finish.wait, lane="busy"))
            for _ in range(settings.WEB_THREADS)
        ]
        await asyncio.sleep(0)
        others = await run_in_pool(abs, -1), await run_in_pool(abs, -2, lane="quiet")
        return others, await asyncio.gather(*stuck[WRITERS_IN_A_LANE:], return_exceptions=True)

    others, overdue = run(crowd())
    assert others == (1, 2)
    assert {type(each) for each in overdue} == {Busy}
