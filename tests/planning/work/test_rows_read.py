"""What PostgreSQL reads to find ready tasks, whatever its statistics say of the plan's shape."""

import pytest
from django.db import connection
from django.utils import timezone

from accounts.lib.prepared import insert
from planning.models import Link, LinkType, Status, Task
from planning.services.work import choosing
from tests.cast import Team
from tests.support.database import rows_read_by
from tests.support.needs import on_postgresql

pytestmark = on_postgresql

TASKS = 1_000
ROWS_FOR_A_TASK = 50
TABLES = ["planning_task", "planning_link"]
JOINED_TABLES = ["planning_project", "accounts_member"]
ANALYZED = {
    "none": [],
    "tasks": TABLES[:1],
    "links": TABLES[1:],
    "both": TABLES,
    "joined": JOINED_TABLES,
    "all": TABLES + JOINED_TABLES,
}


def block(pairs):
    insert([Link(source=a, target=b, type=LinkType.BLOCKS) for a, b in pairs])


def in_chains(tasks):
    for start in range(0, TASKS, 5):
        block(zip(tasks[start : start + 4], tasks[start + 1 :], strict=False))


def before_one_release(tasks):
    block((task, tasks[-1]) for task in tasks[:-1])


def under_two_epics(tasks):
    for epic, subtasks in [(tasks[-1], tasks[:-2:2]), (tasks[-2], tasks[1:-2:2])]:
        Task.objects.filter(pk__in=[each.pk for each in subtasks]).update(parent=epic)


def under_a_blocked_epic(tasks):
    block((task, tasks[-1]) for task in tasks[:10])
    Task.objects.filter(pk__in=[each.pk for each in tasks[10:-1]]).update(parent=tasks[-1])


@pytest.fixture(params=ANALYZED)
def analyzed(request, db):
    """The tables that get statistics. Until then all are as in a new database."""
    tables = ANALYZED["all"]
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {', '.join(tables)} CASCADE")
        cursor.execute("DELETE FROM pg_statistic WHERE starelid = ANY(%s::regclass[])", [tables])
    return ANALYZED[request.param]


@pytest.fixture(params=[in_chains, before_one_release, under_two_epics, under_a_blocked_epic])
def team(request, analyzed):
    team = Team()
    own = {"organization": team.organization, "project": team.project, "status": Status.TODO}
    insert(tasks := [Task(key=f"MC-{n}", creator=team.agent.member, **own) for n in range(TASKS)])
    request.param(tasks)

    for table in analyzed:
        connection.cursor().execute(f"ANALYZE {table}")
    return team


@pytest.fixture(params=["force_custom_plan", "force_generic_plan"], autouse=True)
def plans(request, db):
    connection.cursor().execute(f"SET LOCAL plan_cache_mode = {request.param}")


def test_the_rows_that_are_read_follow_the_tasks_that_are_looked_at(team, analyzed):
    projects, member, now = [team.project.pk], team.agent.member.pk, timezone.now()

    def choose():
        [task] = choosing.most_urgent(projects, ready_for=member, ready_at=now)
        assert task.key == "MC-0"

    def count():
        counts = choosing.open_tasks_by_obstacle(member, now, project_id__in=projects)
        assert sum(number for _, number in counts) == TASKS

    # Without statistics on tasks, PostgreSQL may sort them instead of taking them from an index.
    looked_at = 1 if "planning_task" in analyzed else TASKS
    assert rows_read_by(choose, TABLES) < ROWS_FOR_A_TASK * looked_at
    assert rows_read_by(count, TABLES) < ROWS_FOR_A_TASK * TASKS
