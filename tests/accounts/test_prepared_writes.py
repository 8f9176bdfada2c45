"""A prepared write stores what the ORM would store."""

from datetime import datetime

import pytest
from django.apps import apps
from django.db.models import F
from django.utils import timezone

from accounts.lib.prepared import (
    BATCH_SIZE,
    insert,
    insert_values,
    new_row,
    update,
)
from accounts.models import Organization
from notifications.models import Delivery, Event
from planning.models import Task
from tests.support.rows import in_full


def test_insert_keeps_a_given_primary_key(db):
    insert([Organization(pk=987_654, name="Numbered")])
    assert Organization.objects.get().pk == 987_654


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
    assert Organization.objects.get(pk=team.organization.pk).created_at == timezone.now()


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
