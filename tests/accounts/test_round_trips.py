"""A write that holds its statements back does what it would have done at once."""

from contextlib import suppress

import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction

from accounts.lib.prepared import insert, new_row, prepared, update
from accounts.lib.prepared.round_trips import holding_writes, next_pk_of, reading_together
from accounts.lib.turns import locked_transaction
from accounts.models import Organization
from notifications.models import Event
from planning.models import Task
from tests.cast import Team
from tests.support.needs import on_postgresql

AWKWARD = "it's \"1\\2\" \\' $1 %s; ROLLBACK; -- 日本語\n"


@pytest.fixture(params=[5, None], ids=["with plans", "behind a pooler"])
def own(request, transactional_db):
    """An organization whose writes are really committed."""
    team = Team()
    if connection.vendor == "postgresql":
        connection.connection.prepare_threshold = request.param
    yield team
    connection.close()


def rename(organization, name):
    organization.name = name
    update(organization, "name")


def name_of(organization):
    return Organization.objects.get(pk=organization.pk).name


def new_event(organization):
    return new_row(Event, organization=organization, sender={}, payload={"text": AWKWARD})


@prepared
def names_of(pks: list[int]):
    return Organization.objects.filter(pk__in=pks).order_by("-pk").values_list("name", "created_at")


def round_trips_from_now(monkeypatch):
    from accounts.lib.prepared.postgresql import DirectCursor

    trips, send = [], DirectCursor.send
    monkeypatch.setattr(DirectCursor, "send", lambda *all: trips.append(1) or send(*all))
    return trips


@on_postgresql
def test_reading_a_linked_task_takes_two_round_trips(own, monkeypatch):
    blocker = own.agent.new_task()
    own.agent.new_task("Later", blockedBy=[blocker])
    trips = round_trips_from_now(monkeypatch)

    assert "- blocks MC-002 [backlog] Later" in own.agent.call("get_task", taskId=blocker)
    assert len(trips) == 2


@on_postgresql
def test_a_new_task_takes_three_round_trips(own, monkeypatch):
    own.agent.new_task()
    trips = round_trips_from_now(monkeypatch)

    key = own.agent.new_task()
    # One finds the caller, one locks and reads, and one writes and commits.
    assert len(trips) == 3
    assert Task.objects.filter(key=key).exists()


def test_text_stays_text(own):
    with locked_transaction(own.organization.pk, "", lambda: [next_pk_of(Event)]):
        rename(own.organization, AWKWARD)
        insert([event := new_event(own.organization)])

    assert name_of(own.organization) == AWKWARD
    assert Event.objects.get(pk=event.pk).payload == {"text": AWKWARD}


def test_later_queries_see_a_write(own):
    with locked_transaction(own.organization.pk):
        rename(own.organization, "First")
        assert name_of(own.organization) == "First"
        rename(own.organization, "Second")
        assert names_of([own.organization.pk])[0][0] == "Second"


def test_nothing_is_left_of_a_write_that_is_given_up(own):
    before = name_of(own.organization)

    with suppress(KeyError), locked_transaction(own.organization.pk):
        rename(own.organization, "Raised")
        raise KeyError
    with locked_transaction(own.organization.pk):
        rename(own.organization, "Rolled back")
        transaction.set_rollback(True)
    with locked_transaction(own.organization.pk):
        pass

    assert name_of(own.organization) == before


@pytest.mark.parametrize("fault", ["a missing row", "a repeated id"])
def test_a_last_statement_that_fails_takes_the_others_with_it(own, fault):
    before, called = name_of(own.organization), []
    insert([first := new_event(own.organization)])
    second = new_event(own.organization)
    second.public_id = first.public_id

    def write():
        with locked_transaction(own.organization.pk, "", lambda: [next_pk_of(Event)]):
            transaction.on_commit(lambda: called.append(1))
            rename(own.organization, "Lost")
            if fault == "a missing row":
                rename(Organization(pk=999_999), "Nobody")
            else:
                insert([second])

    with pytest.raises(DatabaseError):
        write()
    assert (name_of(own.organization), called) == (before, [])


def test_a_savepoint_catches_the_error_of_its_own_write(own):
    other = Team("Rival", slug="rival", prefix="RP").organization

    with locked_transaction(own.organization.pk):
        rename(own.organization, "Kept")
        other.public_id = own.organization.public_id
        with pytest.raises(IntegrityError), transaction.atomic():
            update(other, "public_id")

    assert name_of(own.organization) == "Kept"


@on_postgresql
def test_a_swallowed_error_does_not_pass_for_a_commit(own):
    def write():
        with locked_transaction(own.organization.pk):
            rename(Organization(pk=999_999), "Nobody")
            with suppress(DatabaseError):
                name_of(own.organization)

    with pytest.raises(DatabaseError, match="earlier statement"):
        write()


def test_a_transaction_may_begin_write_and_commit_in_one_round_trip(own):
    with transaction.atomic(), holding_writes():
        rename(own.organization, "Renamed")
    assert name_of(own.organization) == "Renamed"


def test_rows_that_were_read_ahead_are_the_querys_own(own):
    pks = [own.organization.pk, Team("Rival", slug="rival", prefix="RP").organization.pk]
    lists = [pks, [0], [pks[0], 0, -1]]
    expected = [names_of(each) for each in lists]

    with locked_transaction(pks[0], "", lambda: [names_of.sql(each) for each in lists]):
        assert [names_of(each) for each in lists] == expected
    assert list(map(len, expected)) == [2, 0, 1]


def test_rows_that_were_read_together_do_not_outlast_the_block(own):
    pk = own.organization.pk
    with reading_together(lambda: [names_of.sql([pk]), names_of.sql([pk, 0])]):
        assert names_of([pk, 0])[0][0] == "Acme"

    rename(own.organization, "Renamed")
    assert names_of([pk])[0][0] == "Renamed"


def test_a_query_with_other_values_is_run_anew(own):
    with locked_transaction(own.organization.pk, "", lambda: [names_of.sql([0])]):
        assert len(names_of([own.organization.pk])) == 1


def test_a_key_that_was_read_ahead_keeps_rows_in_order(own):
    events = [new_event(own.organization) for _ in range(3)]

    with locked_transaction(own.organization.pk, "", lambda: [next_pk_of(Event)]):
        insert(events[:2])
        insert(events[2:])

    assert events[0].pk < events[1].pk < events[2].pk
