"""A plan that PostgreSQL keeps for a prepared query does not outlast the growth of its table."""

from math import inf

import pytest
from django.db import connection

from accounts.lib.prepared.cursors import cursor_for
from tests.support.database import rows_read_by
from tests.support.needs import on_postgresql

pytestmark = on_postgresql

ROWS = 5_000
CURSORS = "accounts.lib.prepared.postgresql"


def look_up():
    cursor = cursor_for(connection)
    cursor.execute("SELECT id FROM parcels WHERE id = %s", [1])
    assert cursor.fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("slow_seconds", "seconds_between", "rows_read"),
    [(0, 0, 1), (inf, 0, ROWS), (0, inf, ROWS)],
    ids=["slow", "quick", "too soon"],
)
def test_old_plans_are_made_anew_after_a_slow_query(
    db, monkeypatch, slow_seconds, seconds_between, rows_read
):
    monkeypatch.setattr(f"{CURSORS}.SLOW_SECONDS", inf)
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL plan_cache_mode = force_generic_plan")
        cursor.execute("CREATE TABLE parcels (id int PRIMARY KEY)")
        cursor.execute("INSERT INTO parcels VALUES (1); ANALYZE parcels")
        look_up()
        cursor.execute("INSERT INTO parcels SELECT generate_series(2, %s)", [ROWS])

    monkeypatch.setattr(f"{CURSORS}.SLOW_SECONDS", slow_seconds)
    monkeypatch.setattr(f"{CURSORS}.SECONDS_BETWEEN_DISCARDS", seconds_between)
    assert rows_read_by(look_up, ["parcels"]) == ROWS
    assert rows_read_by(look_up, ["parcels"]) == rows_read
