"""Who is woken when a task becomes ready."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from accounts.actor import Actor, Credential, Door
from accounts.models import Member
from notifications import wakeups
from notifications.hub import Hub
from planning.services.work import waking
from planning.services.work.choosing import prospects_in
from tests.support.events import held_calls


def text_of(call):
    return call.result(40).json()["result"]["content"][0]["text"]


def test_news_wakes_the_first_of_each_line_and_whoever_leaves_wakes_the_first():
    hub = Hub()

    def woken(*listeners):
        states = [each.woken.is_set() for each in listeners]
        for each in listeners:
            each.woken.clear()
        return states

    def waiting(member_pk, line):
        return hub.listening(Actor(Member(pk=member_pk), Credential(Door.KEY)), "work", line=line)

    first_place = waiting(1, "ui")
    first = first_place.__enter__()
    with waiting(2, "ui") as second, waiting(3, "ui") as third, waiting(3, "api") as apart:
        hub.wake(["work"])
        assert woken(first, second, third, apart) == [True, False, False, True]
        hub.wake_members_behind(first, [3])
        assert woken(first, second, third, apart) == [False, False, True, False]
        hub.wake([wakeups.for_everyone("work")])
        assert woken(first, second, third, apart) == [True] * 4

        first_place.__exit__(None, None, None)
        assert woken(second, third, apart) == [True, False, False]
    assert hub.listeners == {}


def test_each_task_reaches_a_waiter_who_may_take_it(server, live):
    planner = server.caller(live["apiKey"])
    agents = [server.add_agent(live["organizationId"]) for _ in range(3)]
    first, picky, last = (server.caller(each["apiKey"]) for each in agents)
    waiting = {"tool": "claim_task", "waitSeconds": 50}

    with ThreadPoolExecutor(8) as pool:
        for_ui = held_calls(picky, pool, labels=["ui"], **waiting)
        for_any = held_calls(first, pool, 3, **waiting)
        for_own = held_calls(last, pool, **waiting)

        reserved = planner.new_task(status="todo", assigneeId=agents[2]["agentId"])
        assert text_of(for_own[0]).startswith(f"{reserved} claimed")

        # One write makes three tasks ready.
        blocker = planner.new_task()
        keys = {planner.new_task(status="todo", blockedBy=[blocker]) for _ in for_any}
        planner.call("update_task_status", taskId=blocker, status="user-testing")
        assert {text_of(each).split()[0] for each in for_any} == keys

        assert not for_ui[0].done()
        labelled = planner.new_task(status="todo", labels=["ui"])
        assert text_of(for_ui[0]).startswith(f"{labelled} claimed")


def test_a_lease_that_has_run_out_is_worth_waking_a_waiter(team, clock):
    team.agent.call("claim_task", taskId=team.agent.new_task(), leaseSeconds=60)
    selection = {"project_id__in": [team.project.pk]}
    assert not prospects_in(team.organization.pk, selection).is_for_anyone

    clock.shift(timedelta(minutes=2))
    assert prospects_in(team.organization.pk, selection).is_for_anyone


def test_a_question_about_a_project_wakes_nobody(agent, monkeypatch):
    wakings = []
    monkeypatch.setattr(waking, "wake_claims", lambda *_, **how: wakings.append(how))

    agent.call("ask_human", projectSlug="mission-control", question="May I?")
    assert wakings == []
    agent.new_task(status="todo")
    assert wakings == [{}]
