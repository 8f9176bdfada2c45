from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from planning.models import Change, Claim, Run, Task
from planning.services.projects import projects
from planning.services.tasks import tasks
from planning.services.work import stuck
from planning.tasks import reap_expired_claims
from tests.cast import signed_in
from tests.planning.work.steps import outcomes, run_id_in, status_of, take
from tests.support.mcp import cursor_in

CRITERIA = [{"id": "ac-1", "title": "It works"}]
PASSED = [
    {"id": "ac-1", "status": "passed", "testRefs": [{"type": "pr", "ref": "7", "status": "pass"}]}
]


def stuck_tasks():
    found = Task.objects.filter(stuck.is_stuck(timezone.now())).order_by("pk")
    return {task.key: stuck.why_stuck(task) for task in found}


def test_a_submission_ends_the_run_and_brings_the_next_directive(team, agent):
    first = agent.new_task("Store links", status="todo", acceptanceCriteriaSections=CRITERIA)
    second = agent.new_task("Mail links", status="todo", blockedBy=[first])
    run_id = take(agent, worker="a")

    answer = agent.call(
        "submit_task",
        taskId=first,
        summary="Links are in the table `link`.",
        criteria=PASSED,
        branch="refs/heads/mc-1",
        commit="abc1234",
        pullRequest="https://example.com/pull/7",
        usage={"inputTokens": 900, "outputTokens": 40, "costUsd": 0.1},
        worker=run_id,
        claimNext=True,
    )

    assert answer.startswith(f"{first} submitted: it is in user-testing.\n\n{second} claimed")
    assert "(worker a)" in answer
    assert f"- {first} Store links, branch mc-1, commit abc1234" in answer
    assert "Links are in the table `link`." in answer

    run = agent.rest.accepted("get_run", runId=run_id)
    assert (run["outcome"], run["branch"], run["usage"]["costUsd"]) == ("submitted", "mc-1", 0.1)
    [blocker] = agent.rest.accepted("get_run", runId=run_id_in(answer))["blockers"]
    assert (blocker["taskId"], blocker["branch"], blocker["isMerged"]) == (first, "mc-1", False)

    of_runs = Change.objects.exclude(run=None).order_by("pk")
    assert [(e.subject_label, e.kind, e.run.public_id == run_id) for e in of_runs] == [
        *((first, kind, True) for kind in ("claimed", "updated", "submitted")),
        (second, "claimed", False),
    ]
    assert "Links are in the table" in signed_in(team.owner).get(f"/tasks/{first}/").text


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"criteria": [*PASSED, {"id": "ac-9"}]}, 'Criterion "ac-9" not found'),
        ({"criteria": PASSED * 2}, "is given 2 times"),
        ({"criteria": [{"id": "ac-1", "status": "passed"}]}, "requires evidence"),
        ({"criteria": PASSED, "worker": "b"}, "is claimed by"),
        ({"usage": {"costUsd": -1}}, "usage.costUsd must be a number from 0"),
        ({"usage": {"costUsd": "NaN"}}, "usage.costUsd must be a number from 0"),
        ({"summary": " "}, "summary is empty"),
    ],
)
def test_a_refused_submission_changes_nothing(team, agent, mistake, cause):
    projects.update_project(
        team.as_owner, project_slug="mission-control", evidence_policy="required"
    )
    task = agent.new_task(status="todo", acceptanceCriteriaSections=CRITERIA)
    take(agent)

    def stored():
        return agent.rest.accepted("get_task", taskId=task), [*Run.objects.values()]

    before, call = stored(), {"taskId": task, "summary": "Done", "usage": {"costUsd": 1}}
    assert cause in agent.refused("submit_task", **call | mistake)
    assert stored() == before
    assert "user-testing" in agent.call("submit_task", **call, criteria=PASSED)


def test_the_next_task_is_chosen_as_the_last_was_and_a_retry_takes_no_other(agent):
    first = agent.new_task(status="todo", labels=["ui"])
    agent.new_task(status="todo")
    third = agent.new_task(status="todo", labels=["ui"], description="word " * 20_000)
    take(agent, labels=["ui"])

    call = {"taskId": first, "summary": "Done", "claimNext": True, "idempotencyKey": "k"}
    answer = agent.call("submit_task", **call)
    assert f"get_task_directive. {third} claimed" in answer
    assert "word word" in agent.call("get_task_directive", taskId=third, cursor=cursor_in(answer))
    assert agent.call("submit_task", **call) == answer
    assert "No task is ready" in agent.call(
        "submit_task", taskId=third, summary="x", claimNext=True
    )


def test_a_worker_that_knows_nothing_of_runs_gets_them(agent):
    task = agent.new_task(status="todo")
    agent.call("claim_task")
    agent.call("add_comment", taskId=task, content="The cache is warm now.")
    agent.call("update_task_status", taskId=task, status="blocked")
    agent.call("update_task_status", taskId=task, status="user-testing")

    assert [(e.outcome, e.summary) for e in Run.objects.all()] == [
        ("submitted", "The cache is warm now.")
    ]


def test_a_claim_stored_without_a_run_can_be_submitted(agent):
    task = agent.new_task(status="todo")
    agent.call("claim_task")
    Run.objects.all().delete()
    assert Claim.objects.get().run is None

    agent.call("submit_task", taskId=task, summary="Done", usage={"costUsd": "0.5"})
    assert Run.objects.get().cost_usd == Decimal("0.5")


def test_handed_over_work_comes_first_and_opens_with_the_note(agent):
    older, half_done = agent.new_task(status="todo"), agent.new_task(status="todo")
    agent.call("claim_task", taskId=half_done)
    assert "go with release" in agent.refused("claim_task", taskId=half_done, note="Early")
    agent.call(
        "claim_task", taskId=half_done, release=True, note="Only the test is left.", branch="x"
    )

    directive = agent.call("claim_task").split("\n\n", 1)[1]
    assert directive.startswith("## Earlier attempts, the last first\n- handed over")
    assert f"branch x: Only the test is left.\n\n# {half_done}" in directive
    assert agent.create("claim_task") == older


def test_a_failing_task_waits_longer_each_time_and_then_goes_to_a_person(team, agent, clock):
    task = agent.new_task(status="todo")

    for attempt, seconds in enumerate([30, 120]):
        agent.call("claim_task")
        agent.call("claim_task", taskId=task, release=True, failed=True, note=f"Fault {attempt}")
        clock.shift(timedelta(seconds=seconds - 1))
        assert "1 wait to be retried" in agent.call("claim_task")
        clock.shift(timedelta(seconds=1))

    # A plain release in between wipes out no failure.
    assert "Fault 0" in agent.call("claim_task")
    agent.call("update_task_status", taskId=task, status="todo")
    assert "Fault 1" in agent.call("claim_task")
    answer = agent.call("claim_task", taskId=task, release=True, failed=True)

    assert "for a person, having failed 3 times" in answer
    assert stuck_tasks() == {task: "failed 3 times"}
    assert "failed 3 times" in signed_in(team.owner).get(f"/tasks/{task}/").text

    tasks.set_status(team.as_owner, task_id=task, status="todo")
    assert (stuck_tasks(), agent.create("claim_task")) == ({}, task)


def test_a_reassigned_task_goes_to_its_new_assignee(team, agent):
    other = team.add_agent("Other")
    task = agent.new_task(status="todo")
    run_id = take(agent)

    tasks.update_task(team.as_owner, task_id=task, assignee_id=other.id)
    assert other.create("claim_task") == task
    assert outcomes() == ["stopped", ""]
    assert "has ended: stopped" in agent.refused("claim_task", taskId=task, worker=run_id)


@pytest.mark.parametrize("loss", ["closed", "unlisted", "unnoticed"])
def test_a_claim_ends_when_its_holder_loses_the_project(team, agent, loss):
    task = agent.new_task(status="todo")
    agent.call("claim_task")
    reap_expired_claims()
    assert status_of(task) == "in-progress"

    if loss == "closed":
        projects.update_project(team.as_owner, project_slug="mission-control", visibility="members")
    elif loss == "unlisted":
        projects.set_agent_projects(team.as_owner, agent_id=agent.id, project_slugs=[])
    else:
        team.project.visibility = "members"
        team.project.save(update_fields=["visibility"])
        reap_expired_claims()

    assert Task.objects.values_list("status", "assignee").get() == ("todo", None)
    assert Run.objects.get().summary == "Acme Agent lost access to the project."


def test_a_task_left_standing_shows_as_stuck(team, agent, clock):
    blocked, abandoned = (agent.new_task(status=each) for each in ("blocked", "in-progress"))
    of_person = agent.new_task(status="in-progress", assigneeId=team.teammate.public_id)
    agent.call("claim_task", taskId=agent.new_task(), leaseSeconds=86_400)

    clock.shift(timedelta(hours=3))
    assert stuck_tasks() == {}
    clock.shift(timedelta(hours=2))
    assert stuck_tasks() == {
        blocked: "blocked for 5 hours",
        abandoned: "in progress without a claim for 5 hours",
    }
    clock.shift(timedelta(days=3))
    assert of_person in stuck_tasks()


@pytest.mark.parametrize("labels", [("a", "b"), ("", "")])
def test_an_expired_worker_cannot_move_what_its_sibling_holds(agent, clock, labels):
    task = agent.new_task(status="todo")
    expired = take(agent, worker=labels[0])
    clock.shift(timedelta(hours=1))
    current = take(agent, worker=labels[1])

    for worker in [expired, *filter(None, labels[:1])]:
        agent.refused("update_task_status", taskId=task, status="user-testing", worker=worker)
        agent.refused("claim_task", taskId=task, release=True, worker=worker)
        agent.refused("submit_task", taskId=task, summary="Late", worker=worker)
        agent.refused("ask_human", taskId=task, question="Late?", worker=worker)
    assert "give the id of your run" in agent.refused("submit_task", taskId=task, summary="Late")
    if labels[0]:
        agent.refused("update_task_status", taskId=task, status="user-testing")

    agent.call("submit_task", taskId=task, summary="Done", worker=current)
    assert outcomes() == ["expired", "submitted"]


def test_a_change_elsewhere_belongs_to_the_run_only_if_that_is_clear(agent):
    first, second, other = (agent.new_task(status="todo") for _ in range(3))

    def run_of_comment_on(task):
        agent.call("add_comment", taskId=task, content="Note")
        return Change.objects.values_list("run__public_id", flat=True).last()

    assert run_of_comment_on(other) is None
    alone = take(agent, taskId=first, worker="a")
    assert run_of_comment_on(other) == alone
    sibling = take(agent, taskId=second, worker="b")
    assert [run_of_comment_on(each) for each in (first, second, other)] == [alone, sibling, None]


def test_a_runner_renews_and_reports_only_its_own_runs(team, agent, clock):
    other = team.add_agent("Other")
    agent.new_task(status="todo")
    run_id = take(agent, leaseSeconds=60)

    clock.shift(timedelta(seconds=50))
    assert other.rest.accepted("renew_runs", runIds=[run_id]) == {"runs": []}
    assert "belongs to" in other.rest.refused("update_run", runId=run_id, branch="x")
    assert agent.rest.accepted("renew_runs", runIds=[run_id])["runs"][0]["outcome"] is None

    clock.shift(timedelta(seconds=50))
    reap_expired_claims()
    [listed] = agent.rest.accepted("list_runs", isOpen=True)["results"]
    assert listed["id"] == run_id

    agent.call("submit_task", taskId="MC-001", summary="Done")
    files = [{"path": "test_a.py", "change": "deleted", "isTest": True}]
    agent.rest.accepted("update_run", runId=run_id, files=files, log=f"key {agent.key} used")
    run = agent.rest.accepted("get_run", runId=run_id)
    assert (run["files"], run["log"]) == (files, "key drift_… used")
    assert "deleted 1 test file" in signed_in(team.owner).get("/review?task=MC-001").text


def test_an_expired_worker_cannot_fail_its_siblings_run_or_replace_its_cost(agent, clock):
    task = agent.new_task(status="todo")
    take(agent)
    clock.shift(timedelta(hours=1))
    siblings = take(agent)

    for report in ({"failed": True}, {"usage": {"costUsd": 0}}):
        assert "id of your run" in agent.refused("claim_task", taskId=task, release=True, **report)
    agent.call("claim_task", taskId=task, release=True, failed=True, worker=siblings)
    assert outcomes() == ["expired", "failed"]


def test_a_worker_whose_task_a_person_took_back_cannot_submit_its_sibling_s_run(team, agent):
    task = agent.new_task(status="todo")
    take(agent, worker="first")
    tasks.set_status(team.as_owner, task_id=task, status="todo")
    take(agent, worker="second")

    assert "give the id of your run" in agent.refused("submit_task", taskId=task, summary="Late")
    agent.refused("update_task_status", taskId=task, status="user-testing")
    agent.call("submit_task", taskId=task, summary="Done", worker="second")
    assert outcomes() == ["stopped", "submitted"]
