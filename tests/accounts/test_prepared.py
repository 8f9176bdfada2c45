"""A prepared query gives what the ORM gives for the same function and arguments."""

import sys
import time
from datetime import UTC, date, datetime, timedelta

import pytest
from django.apps import apps
from django.db import NotSupportedError, OperationalError, connection, transaction
from django.db.models import Case, Exists, F, Model, Q, Value, When
from django.db.models.functions import Lower, Now
from django.utils import timezone

from accounts.lib.prepared import (
    BATCH_SIZE,
    as_value,
    insert,
    insert_values,
    new_row,
    prepared,
    update,
)
from accounts.lib.prepared.cursors import cursor_for
from accounts.models import Member, Organization
from notifications.models import Delivery, Event
from planning.models import Task
from planning.services.history.locking import links_to_other_projects
from planning.services.specs.places import all_sections_of
from planning.services.tasks.task_lists import selected_match
from planning.services.work.choosing import prospects_in
from tests.mcpserver.world import EVERY_CALL, TABLES, filled, furnish, through
from tests.planning.work.steps import with_run_key
from tests.support.needs import on_postgresql


def in_full(row, seen=()):
    """A model's loaded fields, with those of the models that were fetched with it."""
    if not isinstance(row, Model) or any(row is each for each in seen):
        return row

    related = {name: in_full(each, (*seen, row)) for name, each in row._state.fields_cache.items()}
    return {name: value for name, value in vars(row).items() if name != "_state"} | related


def are_rows_of(queryset, rows):
    """Unless a query asks for an order, two plans for it may give different ones."""
    found, expected = list(map(in_full, rows)), list(map(in_full, queryset))
    if queryset.ordered:
        return found == expected
    return all(found.count(each) == expected.count(each) for each in found + expected)


def test_every_prepared_query_agrees_with_the_orm(team, outsiders, monkeypatch):
    run, compared, mismatches = prepared.__call__, set(), []

    def run_both(query, *args, **kwargs):
        rows = run(query, *args, **kwargs)
        if not are_rows_of(query.build(*args, **kwargs), rows):
            mismatches.append((query.build.__name__, args, kwargs, rows))
        compared.add(query)
        return rows

    monkeypatch.setattr(prepared, "__call__", run_both)
    team.add_project("second", "SEC")
    assert team.agent.post(b"{}", {"x-api-key": "rift_unknown"}).status_code == 401

    # The second team gets the statements that were compiled for the first.
    for each in (team, outsiders):
        own = furnish(each, each.agent, each.project, "own")

        for door, name in EVERY_CALL:
            for call in TABLES[door][name][1:]:
                with transaction.atomic():
                    through(door, each.agent).accepted(name, **filled(call, own))
                    transaction.set_rollback(True)

        # Only a claim that finds nothing counts the obstacles and looks for the next deferral.
        later = {"status": "todo", "labels": ["later"], "deferUntil": "2999-01-01"}
        each.agent.new_task(projectSlug=each.project.slug, **later)
        assert "No task is ready" in each.agent.call("claim_task", labels=["later"])

        # These are for a waiting claim, a keyed call, a run's key and a lock on one project.
        prospects_in(
            each.organization.pk, {"project_id__in": [each.project.pk], "label_0": "later"}
        )
        each.agent.call("add_comment", taskId=own.task, content="Hm", idempotencyKey="k")
        with_run_key(each.agent, own.run).call("get_task", taskId=own.task)
        for ending in "ABC":
            each.agent.call(
                "update_task", taskId=own.task, description="A long text. " * 2_000 + ending
            )
        each.agent.call("get_history", taskId=own.task)
        links_to_other_projects([task.pk for task in each.project.tasks.all()])
        all_sections_of(each.project.initiatives.first().pk)

    assert mismatches == []

    declared = {
        value
        for name, module in list(sys.modules.items())
        if name.startswith(("accounts.", "notifications.", "oauthdoor.", "planning."))
        for value in vars(module).values()
        if type(value) is prepared
    }
    unused = {query.build.__name__ for query in declared - compared - {selected_match}}
    assert unused == set()


def test_lists_moments_and_hostile_text_are_values(db):
    calls = []

    @prepared
    def organizations(names, since):
        calls.append(names)
        return Organization.objects.filter(name__in=names, created_at__gte=since).order_by("pk")

    names = ["a", "b'); DROP TABLE x; --", "100%s"]
    made = [Organization.objects.create(name=name) for name in names]
    start = made[0].created_at

    assert organizations(names, start) == made
    assert organizations(names[::-1], made[1].created_at) == made[1:]
    assert organizations(names, timezone.now() + timedelta(seconds=1)) == []
    assert len(calls) == 1

    assert organizations(names[2:], start) == made[2:]
    assert organizations([], start) == []


ALL = Organization.objects.all()


def refusal_of(build, *arguments):
    with pytest.raises(TypeError, match=r"test_prepared\.\S+ cannot be @prepared") as raised:
        prepared(build)(*arguments)
    return str(raised.value)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_moment_read_while_building_is_refused(db, time_machine, is_frozen):
    if is_frozen:
        time_machine.move_to("2030-01-01 00:00Z", tick=False)
    earlier = timezone.now()

    for build in [
        lambda: ALL.filter(created_at__lt=timezone.now()),
        lambda: ALL.filter(created_at__lt=datetime.now(UTC) - timedelta(days=1)),
        lambda: ALL.filter(created_at__date=timezone.now().date()),
        lambda: ALL.filter(created_at__month=date.today().month),  # noqa: DTZ011
        lambda: ALL.filter(Exists(ALL.filter(created_at__lt=timezone.now()))),
        lambda: ALL.filter(pk__lt=int(time.time())),
        lambda: ALL if timezone.localdate().weekday() else ALL.none(),
        lambda: ALL.filter(pk__in=ALL.filter(created_at__lt=earlier)),
        lambda: ALL.annotate(day=Value(earlier.date())),
    ]:
        assert "Pass the moment as an argument" in refusal_of(build)
    assert sys.getprofile() is None


def test_using_an_argument_as_a_value_is_refused(db):
    for use, argument in [
        (lambda a: "x" if a else "y", ""),
        (lambda a: a or "x", "a"),
        (lambda a: a == "x", "a"),
        (lambda a: a != "x", "a"),
        (lambda a: a in ("x", "y"), "a"),
        (lambda a: a in {"x", "y"}, "a"),
        (lambda a: f"{a}!", "a"),
        (lambda a: f"{a!r}", "a"),
        (lambda a: a + "!", "a"),
        (lambda a: a.lower(), "a"),
        (lambda a: a[:1], "a"),
        (lambda a: a > 1, 1),
        (lambda a: a / 2, 1),
        (lambda a: a.date(), timezone.now()),
        (lambda a: 1 in a, [1]),
        (str, 1),
        (len, [1]),
        (sorted, [1]),
        (Value, "a"),
    ]:
        refusal = refusal_of(lambda a, use=use: ALL.filter(name=use(a)), argument)
        assert "uses an argument as a Python value" in refusal


def test_an_argument_that_the_orm_would_read_differently_is_refused(db):
    for build, argument, cause in [
        (lambda a: ALL[:a], 1, "Python value"),
        (lambda a: ALL.order_by(a), "name", "field's name"),
        (lambda a: ALL.values_list(a), "name", "field's name"),
        (lambda a: ALL.filter(name=Lower(a)), "name", "field's name"),
        (lambda a: ALL.filter(name__iexact=a), "a", "iexact"),
        (lambda a: ALL.filter(Exists(ALL.filter(name__iexact=a))), "a", "iexact"),
        (lambda a: ALL.order_by(Case(When(name__iexact=a, then=1))), "a", "iexact"),
        (lambda a: ALL.filter(name__in=a), "abc", "wrong number of values"),
        (lambda a: ALL.filter(name=a), ["a"], "wrong number of values"),
        (lambda a: ALL.filter(created_at__gt=a), "2030-01-01T00:00Z", "DateTimeField with a str"),
        (lambda a: ALL.filter(created_at__date=a), timezone.now(), "DateField with a datetime"),
        (lambda a: Event.objects.filter(payload=a), "a", "JSONField with a str"),
    ]:
        assert cause in refusal_of(build, argument)


def test_rows_that_would_differ_are_refused(team):
    for build, cause in [
        (lambda: ALL.prefetch_related("members"), "prefetch_related()"),
        (lambda: ALL.values_list("pk", flat=True), "flat=True"),
        (lambda: ALL.none().values_list("pk", flat=True), "flat=True"),
        (lambda: ALL.values_list("pk", named=True), "named=True"),
        (lambda: ALL.values("pk"), "values()"),
        (lambda: ALL.dates("created_at", "day"), "dates()"),
        (lambda: ALL.extra(select={"one": "1"}), "extra(select=)"),
        (lambda: team.organization.members.all(), "related manager"),
        (lambda: ALL.filter(pk=ALL.last().pk), "runs a query"),
        (lambda: Organization.objects, "Return a queryset"),
    ]:
        assert cause in refusal_of(build)


def test_a_model_that_loads_itself_is_refused(db, monkeypatch):
    monkeypatch.setattr(Organization, "from_db", Organization.from_db)
    assert "Organization has its own" in refusal_of(lambda: Member.objects.select_related())


def test_an_unsupported_argument_is_refused_even_after_a_good_call(team):
    organizations = prepared(lambda pks: ALL.filter(pk__in=pks))
    assert organizations([team.organization.pk, 0]) == [team.organization]

    for argument, named in [
        ({1: 2}, "a dict"),
        (1.5, "a float"),
        (b"12", "a bytes"),
        (date(2030, 1, 1), "a date"),
        (team.organization, "a Organization"),
        (iter([1, 2]), "a list_iterator"),
        ([1, "2"], "a collection of int and str"),
        ([1, None], "a collection of NoneType and int"),
        ([True, False], "a collection of bool"),
    ]:
        with pytest.raises(TypeError, match=f"cannot be @prepared: it was given {named}. Pass"):
            organizations(argument)


def test_what_is_allowed_agrees_with_the_orm(team):
    for build, *calls in [
        (lambda a: ALL.filter(created_at__lte=Now(), name=a), "Acme", "x"),
        (lambda a: ALL if a is None else ALL.filter(name=a), None, "Acme"),
        (lambda a: ALL.filter(is_personal=False) if a else ALL, True, False),
        (lambda a: ALL.filter(name=a) if isinstance(a, str) else ALL.filter(pk=a), "Acme", 0),
        (lambda a: ALL.filter(Q(name__in=[a, "x"]) | Q(name__contains=a)), "cm", "%", "_"),
        (lambda a: ALL.exclude(name__in=a), ["Acme"], []),
        (lambda a: ALL.values_list("pk", Lower(as_value(a)), F("pk") + 1), "A", "B"),
        (lambda a: ALL.filter(name=a).values_list("name").distinct(), "Acme"),
    ]:
        query = prepared(lambda a, build=build: build(a).order_by("pk"))
        for argument in calls:
            assert query(argument) == list(query.build(argument))


@on_postgresql
def test_every_call_that_locks_rows_needs_a_transaction(transactional_db):
    locked = prepared(lambda: ALL.select_for_update())
    with transaction.atomic():
        assert locked() == []

    with pytest.raises(transaction.TransactionManagementError):
        locked()


def test_insert_keeps_a_given_primary_key(db):
    insert([Organization(pk=987_654, name="Numbered")])
    assert ALL.get().pk == 987_654


def test_writes_take_a_relative_that_was_saved_after_it_was_assigned(team):
    event = Event(organization=Organization(name="Late"), sender={}, payload={})
    with pytest.raises(ValueError, match="unsaved related object"):
        insert([event])

    event.organization.save()
    insert([event])
    assert Event.objects.get(pk=event.pk).organization.name == "Late"

    event.organization = Organization(name="Later")
    event.organization.save()
    update(event, "organization")
    assert Event.objects.get(pk=event.pk).organization.name == "Later"


def test_writes_let_a_field_set_itself(team, clock, monkeypatch):
    monkeypatch.setattr(Organization._meta.get_field("created_at"), "auto_now", True)
    update(team.organization, "created_at")
    assert ALL.get(pk=team.organization.pk).created_at == timezone.now()


def test_writes_refuse_what_they_would_not_convert(team):
    team.organization.name = F("public_id")
    with pytest.raises(TypeError, match="cannot store the expression"):
        update(team.organization, "name")

    with pytest.raises(TypeError, match="Delivery has no column member"):
        insert_values(Delivery, [{"member": team.owner}])


def test_an_inserted_row_is_as_if_saved(team):
    task = Task(
        organization=team.organization,
        project=team.project,
        creator=team.owner,
        key="MC-001",
        priority="high",
    )
    insert([task])

    stored = in_full(Task.objects.get())
    assert stored.items() <= in_full(task).items()
    assert (task.urgency, task._state.adding) == (2, False)


@pytest.mark.parametrize("count", [0, 1, BATCH_SIZE + 1])
def test_inserted_values_are_as_if_saved(team, count):
    events = Event.objects.bulk_create(
        Event(organization=team.organization, sender={}, payload={}) for _ in range(count)
    )
    rows = [{"member_id": team.owner.pk, "event_id": event.pk} for event in events]
    insert_values(Delivery, rows)

    stored = Delivery.objects.filter(event__in=events).order_by("pk")
    columns = "member_id", "event_id", "attempts", "next_attempt_at"
    assert list(stored.values(*columns)) == [
        row | {"attempts": 0, "next_attempt_at": None} for row in rows
    ]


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


@pytest.mark.parametrize("model", apps.get_models(), ids=lambda model: model._meta.label)
def test_a_new_row_is_as_the_model_makes_it(model):
    own, others = new_row(model), [model(), model()]
    usual, again = map(in_full, others)
    assert in_full(own).keys() == usual.keys()

    for name, value in usual.items():
        if isinstance(value, (list, dict)):
            assert vars(own)[name] is not vars(new_row(model))[name]
        if value == again[name] and not isinstance(value, datetime):
            assert vars(own)[name] == value
        else:
            assert type(vars(own)[name]) is type(value)


def test_a_new_row_takes_relatives_and_refuses_other_names(team):
    task = new_row(Task, organization=team.organization, creator_id=team.owner.pk)
    assert (task.organization_id, task.creator) == (team.organization.pk, team.owner)

    with pytest.raises(TypeError, match="no field colour"):
        new_row(Task, colour="red")
