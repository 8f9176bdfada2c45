import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tests.mcpserver.world import (
    EVERY_CALL,
    TABLES,
    add_more_of_everything,
    filled,
    furnish,
    through,
)


def queries_of(agent, tool, arguments):
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        agent.accepted(tool, **arguments)
        count = len(queries)
        transaction.set_rollback(True)
    return count


@pytest.fixture(autouse=True)
def _stopped_clock(time_machine):
    """A key's last use is recorded once a minute, with a query of its own."""
    time_machine.move_to("2030-01-01 00:00Z", tick=False)


def test_no_tool_or_operation_makes_more_queries_for_more_rows(team):
    own = furnish(team, team.agent, team.project, "own")

    def counts():
        return {
            (door, tool, index): queries_of(through(door, team.agent), tool, filled(call, own))
            for door, tool in EVERY_CALL
            for index, call in enumerate(TABLES[door][tool][1:])
        }

    add_more_of_everything(team, own, 0)
    with_few = counts()

    for round_number in range(1, 7):
        add_more_of_everything(team, own, round_number)

    assert counts() == with_few


def test_writing_more_criteria_takes_no_more_queries(agent):
    agent.new_task()

    def creating(count):
        evidence = [{"type": "pr", "ref": "1"}]
        criteria = [{"id": f"ac-{n}", "testRefs": evidence} for n in range(count)]
        task = {"title": "T", "projectSlug": "mission-control"}
        return queries_of(agent, "create_task", task | {"acceptanceCriteriaSections": criteria})

    # Django inserts at most 999 values at once into SQLite.
    assert creating(30) == creating(1)
