"""The cursor for recurring statements, and the plans that PostgreSQL keeps for it."""

import pytest
from django.db import NotSupportedError, OperationalError, connection, transaction

from accounts.lib.prepared.cursors import cursor_for
from tests.support.needs import on_postgresql


@on_postgresql
def test_postgresql_keeps_the_plan(agent):
    task = agent.new_task()
    for _ in range(7):
        agent.call("get_task", taskId=task)

    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        assert any("planning_criterion" in statement for (statement,) in cursor.fetchall())


def selected(sql, *values):
    cursor = cursor_for(connection)
    cursor.execute(sql, list(values))
    return cursor.fetchall()


def test_a_percent_sign_is_no_placeholder(db):
    assert selected("SELECT '100%%s' || %s", "%s") == [("100%s%s",)]


@on_postgresql
def test_postgresql_keeps_a_bounded_number_of_plans(db):
    from accounts.lib.prepared.postgresql import PLANS_KEPT

    numbers = [*range(PLANS_KEPT + 10)] * 2
    assert [selected(f"SELECT {each} + %s", 1)[0][0] - 1 for each in numbers] == numbers

    [(kept,)] = selected("SELECT count(*) FROM pg_prepared_statements")
    assert 0 < kept <= PLANS_KEPT


@on_postgresql
def test_a_plan_that_a_migration_has_outdated_fails_only_once(db):
    selected("CREATE TEMPORARY TABLE sizes AS SELECT 1 AS size")
    assert selected("SELECT size FROM sizes") == [(1,)]
    selected("ALTER TABLE sizes ALTER size TYPE text")

    with pytest.raises(NotSupportedError), transaction.atomic():
        selected("SELECT size FROM sizes")
    assert selected("SELECT size FROM sizes") == [("1",)]


@on_postgresql
def test_a_lost_connection_is_an_operational_error(transactional_db):
    with pytest.raises(OperationalError):
        selected("SELECT pg_terminate_backend(pg_backend_pid())")

    connection.close_if_unusable_or_obsolete()
    assert selected("SELECT %s", 1) == [(1,)]
