"""Reads that wait for a thread have their keys looked up together, and each gets only its own."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from accounts.lib.tracing import Trace, tracing
from accounts.services import key_lookups, keys
from accounts.services.key_lookups import KEYS_AT_ONCE, announcing_key
from tests.support.mcp import tool_call


@pytest.fixture
def arrive(monkeypatch):
    """Queue a request, and return the function that gives it its turn."""
    monkeypatch.setattr(key_lookups, "FRESH_SECONDS", 600)

    with ExitStack() as waiting:

        def arrive(key):
            trace = Trace()
            waiting.enter_context(announcing_key(trace.id, key))

            def authenticate(presented=key):
                with tracing(trace):
                    return keys.actor_for_key(presented)

            return authenticate

        yield arrive
    assert not key_lookups.announced


def used_agent(team, name):
    """Its key's use is noted already, which would take further queries."""
    agent = team.add_agent(name)
    keys.actor_for_key(agent.key)
    return agent


def revoke(team, agent):
    keys.revoke_key(team.as_owner, key_id=agent.member.keys.get().public_id)


def test_one_query_finds_each_waiting_read_its_own_agent(
    team, outsiders, arrive, django_assert_num_queries
):
    agents = [used_agent(each, name) for each in (team, outsiders) for name in ("One", "Two")]
    turns = [arrive(agent.key) for agent in agents]

    with django_assert_num_queries(1):
        found = [authenticate().member for authenticate in reversed(turns)]
    assert found == [agent.member for agent in reversed(agents)]


def test_a_long_queue_takes_a_query_for_each_batch(team, arrive, django_assert_num_queries):
    agent = used_agent(team, "Busy")
    turns = [arrive(agent.key) for _ in range(2 * KEYS_AT_ONCE + 1)]

    with django_assert_num_queries(3):
        assert {authenticate().member for authenticate in turns} == {agent.member}


def test_other_requests_do_not_look_far_ahead(team, arrive):
    agent = used_agent(team, "Busy")
    for _ in range(3 * KEYS_AT_ONCE):
        arrive(agent.key)

    for _ in range(3):
        assert keys.actor_for_key(agent.key)
    assert sum(bool(each.key) for each in key_lookups.announced.values()) == KEYS_AT_ONCE - 1


def test_reads_that_saw_the_same_old_last_use_note_it_once(agent, arrive):
    first, second = arrive(agent.key), arrive(agent.key)
    assert first()
    noted_at = agent.member.keys.get().last_used_at

    assert second()
    assert noted_at
    assert agent.member.keys.get().last_used_at == noted_at


def test_requests_with_one_key_share_nothing(agent, arrive):
    first, second = (authenticate() for authenticate in [arrive(agent.key), arrive(agent.key)])
    scopes = list(second.member.agent.scopes)

    first.member.agent.scopes.clear()
    first.organization.name = "Changed"
    assert scopes
    assert (second.member.agent.scopes, second.organization.name) == (scopes, "Acme")


def test_a_request_that_arrives_after_a_revocation_fails(team, agent, arrive):
    first, _ = arrive(agent.key), arrive(agent.key)
    assert first()

    revoke(team, agent)
    assert arrive(agent.key)() is None


def test_a_waiting_call_that_tries_again_is_checked_again(team, agent, arrive):
    first, second = arrive(agent.key), arrive(agent.key)
    assert first()
    assert second()

    revoke(team, agent)
    assert second() is None


def test_a_row_that_has_waited_long_is_read_again(team, agent, arrive, monkeypatch):
    first, second = arrive(agent.key), arrive(agent.key)
    assert first()

    revoke(team, agent)
    monkeypatch.setattr(key_lookups, "FRESH_SECONDS", 0)
    assert second() is None


def test_unknown_and_revoked_keys_fail_beside_good_ones(team, agent, arrive):
    revoke(team, revoked := team.add_agent())
    turns = [arrive(key) for key in ("drift_unknown", revoked.key, agent.key, "drift_é\0")]

    found = [authenticate() for authenticate in turns]
    assert [each and each.member for each in found] == [None, None, agent.member, None]


def test_the_key_that_the_view_sees_counts_and_not_the_announced_one(agent, arrive):
    first, second = arrive(agent.key), arrive(agent.key)
    assert first()
    assert second(presented="drift_unknown") is None


def test_a_crowd_of_readers_is_told_apart_by_a_real_server(server, live):
    crowd = [server.add_agent(live["organizationId"]) for _ in range(4)]
    task = server.caller(live["apiKey"]).new_task()
    call = tool_call("assemble_boot_context", agentId="me", taskId=task)

    def answers_to(key):
        caller = server.caller(key)
        return [caller.post(call) for _ in range(20)]

    with ThreadPoolExecutor(9) as pool:
        *good, bad = pool.map(answers_to, [*(each["apiKey"] for each in crowd * 2), "drift_no"])

    assert {answer.status_code for answer in bad} == {401}
    for agent, answers in zip(crowd * 2, good, strict=True):
        assert all(agent["agentId"] in answer.text for answer in answers)
