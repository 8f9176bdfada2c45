import gc
import sys
import weakref

import pytest
from django.db import connection

from accounts.lib.long_work import SWITCH_SECONDS, long_work
from accounts.lib.tracing import Trace, tracing
from planning.models import Task
from planning.services.tasks.access import access_task
from planning.services.tracing.criteria import criteria_of


def settings_of_the_process():
    return sys.getswitchinterval(), gc.get_threshold()


def test_the_last_to_finish_resets_the_process(db):
    before = settings_of_the_process()
    first, second = long_work(), long_work()

    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.getswitchinterval() == pytest.approx(SWITCH_SECONDS)

    second.__exit__(None, None, None)
    assert settings_of_the_process() == before


@pytest.fixture
def without_collector():
    gc.disable()
    yield
    gc.enable()


def test_related_rows_are_freed_once_the_request_is_answered(team, without_collector):
    key = team.agent.new_task(acceptanceCriteriaSections=[{"id": "ac-1"}])
    usual = sys.getswitchinterval()

    with tracing(Trace()):
        with long_work():
            tasks = [
                Task.objects.prefetch_related("criteria").get(),
                access_task(team.as_owner, key),
            ]
            tasks[1].kept = criteria_of(tasks[1])

        assert sys.getswitchinterval() == pytest.approx(SWITCH_SECONDS)
        assert tasks[1].kept[0].task is tasks[1]
        made = list(map(weakref.ref, tasks))
        del tasks
        assert all(each() for each in made)

    assert [each() for each in made] == [None, None]
    assert sys.getswitchinterval() == pytest.approx(usual)


def test_sqlite_has_a_larger_cache_only_meanwhile(db):
    if connection.vendor != "sqlite":
        pytest.skip("runs on SQLite")

    def kilobytes():
        return -connection.cursor().execute("PRAGMA cache_size").fetchone()[0]

    usual = kilobytes()
    with long_work():
        assert kilobytes() > usual
    assert kilobytes() == usual


def test_a_row_that_outlasts_the_request_still_works(team):
    with tracing(Trace()), long_work():
        task = access_task(team.as_owner, team.agent.new_task("Kept"))

    assert (task.title, task.project) == ("Kept", team.project)
