from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest

from accounts.actor import Actor, Credential, Door
from accounts.errors import Refusal
from planning.models import Question
from planning.services.work import questions
from planning.tasks import reap_expired_claims
from tests.cast import signed_in
from tests.planning.work.steps import outcomes, status_of, take
from tests.support.events import held_calls
from tests.support.forms import submit
from tests.support.mcp import keys_in
from tests.support.pages import session_on
from tests.support.services import wait_until

ASKING = {"taskId": "MC-001", "question": "Round up or down?", "options": ["Up", "Down"]}


@pytest.fixture
def question_id(agent):
    agent.new_task(status="todo")
    agent.call("claim_task")
    return agent.rest.accepted("ask_human", **ASKING)["id"]


def test_the_task_waits_for_the_answer_and_then_carries_it(team, agent, question_id):
    assert (status_of("MC-001"), outcomes()) == ("todo", ["asked"])
    assert keys_in(agent.call("list_tasks", ready=True)) == []
    assert "1 wait for an answer" in agent.call("claim_task")
    assert "waits for a person's answer" in agent.refused("claim_task", taskId="MC-001")
    assert agent.rest.accepted("ask_human", **ASKING)["id"] == question_id

    person = signed_in(team.teammate)
    assert 'value="Down"' in person.get("/tasks/MC-001/").text
    person.post(f"/questions/{question_id}", {"option": "Down", "comment": "As the law says."})

    directive = agent.call("claim_task")
    assert "- question: Round up or down?\n  options: Up | Down\n" in directive
    assert "Acme Teammate answered:\n```\nDown\n\nAs the law says.\n```" in directive
    assert "answered a question" in person.get("/tasks/MC-001/").text


def test_the_run_that_a_question_ends_keeps_its_cost(agent):
    run_id = take(agent, taskId=agent.new_task())
    agent.call("ask_human", **ASKING, usage={"inputTokens": 700, "costUsd": 0.2})

    run = agent.rest.accepted("get_run", runId=run_id)
    assert (run["outcome"], run["usage"]["costUsd"]) == ("asked", 0.2)


def test_a_second_answer_is_refused_and_what_was_typed_is_kept(team, question_id):
    page = f"/questions/{question_id}"
    assert signed_in(team.owner).post(page, {"comment": " "}).status_code == 400
    signed_in(team.owner).post(page, {"option": "Up"})

    late = signed_in(team.teammate).post(page, {"comment": "Down, always"})
    assert "Acme Owner has answered this already" in late.text
    assert "Down, always" in late.text
    assert Question.objects.get().answer == "Up"


def test_only_a_person_who_sees_the_project_answers(team, outsiders, question_id):
    for actor in (Actor(team.owner, Credential(Door.TOKEN)), outsiders.as_owner):
        with pytest.raises(Refusal):
            questions.answer(actor, question_id=question_id, answer="Up")

    questions.dismiss(team.as_owner, question_id=question_id)
    assert "dismissed it, so decide for yourself" in team.agent.call("claim_task")


def test_a_task_waits_for_all_its_questions(team, agent, question_id):
    second = agent.rest.accepted("ask_human", taskId="MC-001", question="And the tax?")["id"]

    for each in (question_id, second):
        assert "No task" in agent.call("claim_task")
        questions.answer(team.as_owner, question_id=each, answer="Yes")
    assert agent.create("claim_task") == "MC-001"


def test_nobody_asks_about_a_task_that_another_holds(team, agent):
    agent.call("claim_task", taskId=agent.new_task())
    assert "is claimed by" in team.add_agent("Other").refused("ask_human", **ASKING)
    assert not Question.objects.exists()


def test_the_answer_to_a_question_without_a_task_goes_to_its_asker_alone(team, agent):
    other = team.add_agent("Other")
    assert "question:answered" in agent.call("ask_human", question="Which cloud?")
    [question] = questions.open_questions(team.as_owner)
    questions.answer(team.as_owner, question_id=question.public_id, answer="Our own")

    assert [each["payload"]["answer"] for each in agent.events()] == ["Our own"]
    assert other.events() == []


def test_a_caller_that_never_comes_back_loses_its_claim(agent, clock):
    agent.call("claim_task", taskId=agent.new_task())
    questions.ask(
        Actor(agent.member, Credential(Door.KEY)), text="Why?", task_id="MC-001", wait_seconds=20
    )

    for seconds, status in [(20, "in-progress"), (10, "todo")]:
        clock.shift(timedelta(seconds=seconds))
        reap_expired_claims()
        assert status_of("MC-001") == status
    assert outcomes() == ["asked"]


def test_a_wait_that_runs_out_just_after_a_try_goes_on_to_a_last_one(agent, clock, monkeypatch):
    agent.call("claim_task", taskId=agent.new_task())
    ask = questions.ask

    def slowly(*arguments, **options):
        asking = ask(*arguments, **options)
        clock.shift(timedelta(seconds=2))
        return asking

    monkeypatch.setattr(questions, "ask", slowly)
    assert "go on waiting" in agent.call("ask_human", **ASKING, waitSeconds=1)
    assert "waits in todo" in agent.call("ask_human", **ASKING, waitSeconds=1)


def test_an_answer_in_time_comes_back_in_the_call_and_a_late_one_does_not(server, live):
    agent = server.caller(live["apiKey"])
    agent.call("claim_task", taskId=agent.new_task())
    person = session_on(server, live["email"])

    with ThreadPoolExecutor() as pool:
        waiting = held_calls(agent, pool, 2, tool="ask_human", waitSeconds=50, **ASKING)
        listing = partial(agent.client.get, "/api/v1/questions", headers={"x-api-key": agent.key})
        [question] = wait_until(lambda: listing().json()["results"], "the question")
        submit(person, question["url"], comment="Down")

        [text] = {each.result().json()["result"]["content"][0]["text"] for each in waiting}
    assert text.endswith("answered: Down\nMC-001 is still yours.")

    unanswered = agent.call("ask_human", taskId="MC-001", question="And then?", waitSeconds=1)
    assert "MC-001 waits in todo" in unanswered


def test_a_run_that_has_ended_cannot_hold_its_task_back_with_a_question(agent, clock):
    task = agent.new_task(status="todo")
    run_id = take(agent)
    clock.shift(timedelta(hours=1))

    assert "has ended" in agent.refused("ask_human", taskId=task, question="Why?", worker=run_id)
    assert agent.create("claim_task") == task


def test_a_short_lease_lasts_as_long_as_the_wait(team, agent, clock):
    task = agent.new_task(status="todo")
    run_id = take(agent, leaseSeconds=10)
    asked = agent.rest.accepted("ask_human", taskId=task, question="Why?", waitSeconds=50)
    agent.rest.accepted("renew_runs", runIds=[run_id])
    agent.call("claim_task", taskId=task, leaseSeconds=10)

    clock.shift(timedelta(seconds=40))
    questions.answer(team.as_owner, question_id=asked["id"], answer="Because")
    assert "submitted" in agent.call("submit_task", taskId=task, summary="Done")


def test_the_same_words_after_an_answer_are_a_new_question(team, agent, clock):
    take(agent, taskId=agent.new_task())
    ask = partial(agent.rest.accepted, "ask_human", **ASKING, waitSeconds=50)
    first = ask()["id"]
    questions.answer(team.as_owner, question_id=first, answer="Up")

    assert ask()["id"] == first
    assert ask()["id"] != first
