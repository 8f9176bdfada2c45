"""What PostgreSQL's tables have beyond the models."""

import random

from django.db import connection

from tests.support.needs import on_postgresql

pytestmark = on_postgresql


def selected(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [value for (value,) in cursor.fetchall()]


def test_an_id_has_one_index_and_that_is_unique(db):
    for table in ("planning_task", "planning_changeset", "notifications_event", "accounts_member"):
        indexes = selected(f"SELECT indexdef FROM pg_indexes WHERE tablename = '{table}'")
        [of_id] = [each for each in indexes if "(public_id" in each]
        assert of_id.startswith("CREATE UNIQUE INDEX")


def test_a_search_entry_stays_in_its_row_unless_it_is_too_long(agent):
    [second_table] = selected(
        "SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 'planning_searchentry'"
    )
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdfghij", k=8)) for _ in range(3_000)]

    agent.new_task(description=" ".join(words[:150]))
    assert selected(f"SELECT count(*) > 0 FROM {second_table}") == [False]

    longer = agent.new_task(description=" ".join(words))
    assert selected(f"SELECT count(*) > 0 FROM {second_table}") == [True]
    assert longer in agent.call("search_tasks", query=words[-1])
