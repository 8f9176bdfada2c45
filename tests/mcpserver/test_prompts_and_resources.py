import re

import pytest

from mcpserver.prompts import PROMPTS
from mcpserver.tools import TOOLS
from planning.models import Visibility
from tests.cast import Team
from tests.mcpserver.modern import modern
from tests.mcpserver.world import furnish
from tests.oauthdoor.flow import token_for
from tests.support.database import everything_stored
from tests.support.mcp import request

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def team(module_db):
    return Team()


@pytest.fixture(scope="module")
def own(team):
    return furnish(team, team.agent, team.project, "Checkout")


@pytest.fixture(scope="module")
def hidden(team):
    project = team.add_project("vault", "VLT", visibility=Visibility.MEMBERS)
    return furnish(team, team.add_agent("Insider", only_in=["vault"]), project, "CLASSIFIED")


def result(caller, method, path="/mcp", /, **params):
    return caller.post(request(method, params), path=path).json()["result"]


def error(caller, method, /, **params):
    found = caller.post(request(method, params)).json()["error"]
    return found["code"], found["message"]


def prompt_names(caller, path="/mcp"):
    return [each["name"] for each in result(caller, "prompts/list", path)["prompts"]]


def prompt_text(caller, name, **arguments):
    [message] = result(caller, "prompts/get", name=name, arguments=arguments)["messages"]
    return message["content"]["text"]


def read(caller, uri):
    [content] = result(caller, "resources/read", uri=uri)["contents"]
    assert (content["uri"], content["mimeType"]) == (uri, "text/markdown")
    return content["text"]


def uris(caller):
    return [each["uri"] for each in result(caller, "resources/list")["resources"]]


def tools_named_in(text):
    return set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", text))


def test_the_instructions_teach_the_loop_with_tools_that_exist(agent):
    instructions = result(agent, "initialize")["instructions"]

    assert re.search("claim_task.*ask_human.*submit_task", instructions, re.DOTALL)
    assert tools_named_in(instructions) <= set(TOOLS)


def test_a_caller_is_offered_the_prompts_that_it_can_follow(team, agent):
    assert prompt_names(agent) == ["plan_spec", "work_on_task", "review", "read_digest"]
    assert prompt_names(agent, "/mcp?tools=worker") == ["work_on_task"]
    assert prompt_names(agent, "/mcp?tools=planner") == ["plan_spec", "review", "read_digest"]

    reader = token_for(team.owner, read_only="yes")
    assert prompt_names(reader) == ["review", "read_digest"]
    assert "submit_task" in error(reader, "prompts/get", name="work_on_task")[1]


def test_prompts_name_their_subject_and_their_tools_and_change_nothing(agent, own):
    before = everything_stored()
    cases = [
        ("plan_spec", {"spec": "checkout"}, own.initiative),
        ("plan_spec", {"spec": own.initiative}, "mission-control"),
        ("work_on_task", {"task": "mc-1"}, 'claim_task with taskId "MC-001"'),
        ("work_on_task", {"task": ""}, "the best ready"),
        ("review", {"task": own.task_id}, own.task),
        ("review", {}, "user-testing"),
        ("read_digest", {"since": "12h", "project": "Mission Control"}, '"mission-control"'),
        ("read_digest", {}, "Call get_digest."),
    ]

    for name, arguments, expected in cases:
        text = prompt_text(agent, name, **arguments)
        assert expected in text
        assert tools_named_in(text) <= PROMPTS[name].tools
        assert "Checkout" not in text, "Members' words must not become the person's own."
    assert everything_stored() == before


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({}, "name of a prompt"),
        ({"name": "reveiw"}, 'Did you mean "review"?'),
        ({"name": "plan_spec"}, "needs spec"),
        ({"name": "plan_spec", "arguments": {"spec": "CLASSIFIED"}}, "CLASSIFIED"),
        ({"name": "review", "arguments": {"task": "VLT-001"}}, "not found"),
        ({"name": "review", "arguments": {"taskId": "MC-001"}}, "It takes: task."),
        ({"name": "review", "arguments": {"task": "a\x00"}}, "NUL"),
        ({"name": "review", "arguments": {"task": ["MC-001"]}}, "must be a string"),
        ({"name": "review", "arguments": ["MC-001"]}, "must be an object"),
        ({"name": "read_digest", "arguments": {"since": "lately"}}, "a span such as"),
        ({"name": "read_digest", "arguments": {"project": "vault"}}, "not found"),
    ],
)
def test_a_bad_prompt_is_explained(agent, hidden, params, reason):
    code, message = error(agent, "prompts/get", **params)
    assert code == -32602
    assert reason in message


def test_listed_resources_read_as_their_tools_answer(agent, own, hidden):
    spec, task = f"driftline://specs/{own.initiative}", f"driftline://tasks/{own.task}"
    listed = uris(agent)

    assert {spec, task} <= set(listed)
    assert f"driftline://tasks/{own.deleted_task}" not in listed
    assert all("CLASSIFIED" not in read(agent, uri) for uri in listed)
    assert read(agent, spec) == agent.call("get_initiative", initiativeId=own.initiative)
    assert read(agent, task) == agent.call("get_task", taskId=own.task)


def test_finished_things_leave_the_list_but_can_be_read(agent, own):
    agent.call("update_initiative", initiativeId=own.initiative, status="archived")
    done = agent.new_task("Finished", status="done")

    for uri in (f"driftline://specs/{own.initiative}", f"driftline://tasks/{done}"):
        assert uri not in uris(agent)
        assert read(agent, uri)


def test_the_list_has_the_newest_tasks(agent, own):
    plan = [{"ref": str(number), "title": "Task"} for number in range(200)]
    agent.call("create_plan", projectSlug="mission-control", tasks=plan)

    tasks = [uri for uri in uris(agent) if "/tasks/" in uri]
    assert len(tasks) == 200
    assert f"driftline://tasks/{own.task}" not in tasks


def test_a_hidden_resource_looks_missing_in_each_revision(agent, hidden):
    for uri in [
        f"driftline://specs/{hidden.initiative}",
        f"driftline://tasks/{hidden.task}",
        "driftline://tasks/ZZ-999",
        "driftline://members/me",
        "file:///tasks/MC-001",
    ]:
        code, message = error(agent, "resources/read", uri=uri)
        assert (code, "not found" in message) == (-32002, True)

        found = modern(agent, "resources/read", {"uri": uri}).json()["error"]
        assert (found["code"], found["data"]) == (-32602, {"uri": uri})


@pytest.mark.parametrize("uri", [None, "driftline://tasks/%00", "driftline://tasks/MC-1?cursor=x"])
def test_a_malformed_uri_is_no_fault(agent, own, uri):
    assert error(agent, "resources/read", uri=uri)[0] == -32602


def test_resources_need_their_scopes(team, own):
    worker = team.add_agent(scopes=["projects.tasks:view"])
    templates = result(worker, "resources/templates/list")["resourceTemplates"]

    assert [each["uriTemplate"] for each in templates] == ["driftline://tasks/{taskId}"]
    assert {uri.split("/")[2] for uri in uris(worker)} == {"tasks"}
    _, message = error(worker, "resources/read", uri=f"driftline://specs/{own.initiative}")
    assert "Missing scope" in message
    assert uris(team.add_agent(scopes=[])) == []


def test_a_long_resource_goes_on_at_another_uri(agent):
    task = agent.new_task(description="word " * 15_000 + "The end")

    first = read(agent, f"driftline://tasks/{task}")
    assert "The end" not in first
    assert "The end" in read(agent, first.rpartition("\nnext resource: ")[2])


def test_a_client_keeps_no_resource_in_its_cache(agent, own):
    found = modern(agent, "resources/read", {"uri": "driftline://tasks/MC-001"}).json()["result"]
    assert (found["ttlMs"], found["cacheScope"]) == (0, "private")


def test_completion_suggests_only_what_the_caller_sees(agent, own, hidden):
    def values(ref, name, typed):
        argument = {"name": name, "value": typed}
        found = result(agent, "completion/complete", ref=ref, argument=argument)
        return found["completion"]["values"]

    review, plan, digest = (
        {"type": "ref/prompt", "name": name} for name in ("review", "plan_spec", "read_digest")
    )
    specs = {"type": "ref/resource", "uri": "driftline://specs/{initiativeId}"}

    for typed in ["", "mc-0", "checko", "MC-001"]:
        assert own.task in values(review, "task", typed)
    assert values(review, "task", "VLT") == values(review, "task", "CLASSIFIED\x00") == []
    assert values(plan, "spec", "init") == [own.initiative_name]
    assert values(specs, "initiativeId", "") == [own.initiative]
    assert values(digest, "project", "") == ["mission-control"]
    assert values(digest, "since", "") == []

    unknown = {"name": "spec", "value": ""}
    assert error(agent, "completion/complete", ref=review, argument=unknown)[0] == -32602
