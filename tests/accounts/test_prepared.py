"""A prepared query gives what the ORM gives for the same function and arguments."""

import sys
import time
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import transaction
from django.db.models import Case, Exists, F, Q, Value, When
from django.db.models.functions import Lower, Now
from django.utils import timezone

from accounts.lib.prepared import (
    as_value,
    prepared,
)
from accounts.models import Member, Organization
from notifications.models import Event
from planning.services.history.locking import links_to_other_projects
from planning.services.specs.places import all_sections_of
from planning.services.tasks.task_lists import selected_match
from planning.services.work.choosing import prospects_in
from tests.mcpserver.world import EVERY_CALL, TABLES, filled, furnish, through
from tests.planning.work.steps import with_run_key
from tests.support.needs import on_postgresql
from tests.support.rows import in_full


def are_rows_of(queryset, rows):
    """Unless a query asks for an order, two plans for it may give different ones."""
    found, expected = list(map(in_full, rows)), list(map(in_full, queryset))
    if queryset.ordered:
        return found == expected
    return all(found.count(each) == expected.count(each) for each in found + expected)


def test_every_prepared_query_agrees_with_the_orm(team, outsiders, monkeypatch):
    compared, mismatches = set(), []

    def comparing(run, rows_in):
        def run_both(query, *args, **kwargs):
            rows = rows_in(found := run(query, *args, **kwargs))
            if not are_rows_of(query.build(*args, **kwargs), rows):
                mismatches.append((query.build.__name__, args, kwargs, rows))
            compared.add(query)
            return found

        return run_both

    monkeypatch.setattr(prepared, "__call__", comparing(prepared.__call__, list))
    monkeypatch.setattr(
        prepared, "makers", comparing(prepared.makers, lambda makers: [make() for make in makers])
    )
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
