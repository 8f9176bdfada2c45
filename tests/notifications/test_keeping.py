"""Events for a member who has never asked for any."""

from functools import partial

import pytest

from accounts.lib.prepared import batches_of
from accounts.models import Member
from notifications.models import Delivery
from notifications.services import inbox, keeping, webhooks
from tests.cast import on_the_web


def titles_for(agent):
    return [event["payload"]["title"] for event in agent.events()]


def test_only_those_who_have_asked_for_events_cost_a_row_each(team):
    reader, silent = team.add_agent("Reader"), team.add_agent("Silent")
    reader.events()

    team.agent.new_task("First")
    assert [each.member for each in Delivery.objects.all()] == [reader.member]

    assert titles_for(silent) == ["First"]
    team.agent.new_task("Second")
    assert Delivery.objects.filter(member=silent.member).count() == 1
    assert (titles_for(reader), titles_for(silent)) == (["First", "Second"], ["Second"])


def test_a_first_request_gets_the_events_since_the_member_joined_in_order(team, monkeypatch):
    monkeypatch.setattr(keeping, "batches_of", partial(batches_of, size=2))
    team.agent.new_task("Before")
    agents = [team.add_agent(f"Agent {number}") for number in range(12)]

    titles = [f"Task {number}" for number in range(5)]
    for title in titles:
        team.agent.new_task(title)

    assert [titles_for(each) for each in agents] == [titles] * 12
    assert [titles_for(each) for each in agents] == [[]] * 12


def test_an_opening_that_was_cut_off_loses_and_repeats_nothing(team, monkeypatch):
    agent, deliver = team.add_agent("Late"), keeping.deliver_kept
    for title in "ABC":
        team.agent.new_task(title)

    def deliver_one_and_die(member, event_pks):
        deliver(member, event_pks[:1])
        raise SystemExit

    monkeypatch.setattr(keeping, "deliver_kept", deliver_one_and_die)
    with pytest.raises(SystemExit):
        keeping.open_inbox(agent.member)
    monkeypatch.setattr(keeping, "deliver_kept", deliver)

    team.agent.new_task("D")
    assert titles_for(agent) == ["A", "B", "C", "D"]


def test_two_clients_that_open_one_inbox_do_not_both_get_an_event(team, monkeypatch):
    agent, deliver = team.add_agent("Shared"), keeping.deliver_kept
    team.agent.new_task("Once")

    def let_the_other_go_first(member, event_pks):
        monkeypatch.setattr(keeping, "deliver_kept", deliver)
        assert titles_for(agent) == ["Once"]
        deliver(member, event_pks)

    monkeypatch.setattr(keeping, "deliver_kept", let_the_other_go_first)
    keeping.open_inbox(Member.objects.get(pk=agent.member.pk))
    assert titles_for(agent) == []


def test_a_new_webhook_gets_the_events_from_before_it(team):
    agent = team.add_agent("Hooked")
    team.agent.new_task()

    owner, url = on_the_web(team.owner), "https://hooks.example.com/events"
    webhooks.set_webhook(owner, agent_id=agent.member.public_id, url=url)
    assert Delivery.objects.filter(member=agent.member).count() == 1


def test_a_kept_event_counts_as_undelivered_until_its_last_recipient_has_it(team):
    first, second = team.add_agent("First"), team.add_agent("Second")
    team.agent.new_task()

    first.events()
    assert inbox.oldest_undelivered_time()
    second.events()
    assert inbox.oldest_undelivered_time() is None
