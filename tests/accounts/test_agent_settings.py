import html
import json
import re

import pytest

from client.recipes import recipes
from planning.services.projects.visibility import visible_project_ids
from tests.cast import signed_in
from tests.support.forms import form_on
from tests.support.mcp import Caller, request


@pytest.fixture
def owner(team):
    return signed_in(team.owner)


def key_on(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="key"[^>]*>(drift_\w+)', response.content.decode())[1]


def works(key):
    return Caller(key).post(request("ping")).status_code == 200


def test_new_agent_gets_what_was_ticked_and_its_key_shows_once(team, owner):
    team.add_project("second", "SEC")
    form = {"name": "Reader", "scopes": ["projects:view"], "project_slugs": ["second"]}
    key = key_on(owner.post("/settings/agents/new", form))

    assert "mission-control" not in Caller(key).call("list_projects")
    assert "second" in Caller(key).call("list_projects")
    assert "Missing scope" in Caller(key).refused("list_tasks")

    agent = team.organization.members.get(name="Reader")
    assert key.encode() not in owner.get(f"/settings/agents/{agent.public_id}").content


def test_rotate_and_revoke(team, owner):
    def live_key_url():
        return f"/settings/keys/{team.agent.member.keys.get(revoked_at=None).public_id}"

    new_key = key_on(owner.post(f"{live_key_url()}/rotate"))
    assert (works(team.agent.key), works(new_key)) == (False, True)

    owner.post(f"{live_key_url()}/revoke")
    assert not works(new_key)


def test_reactivating_revives_no_key(team, owner):
    url = f"/settings/agents/{team.agent.id}"
    owner.post(f"{url}/active")
    assert owner.post(url).status_code == 400

    owner.post(f"{url}/active", {"activate": ""})
    assert (works(team.agent.key), works(key_on(owner.post(url)))) == (False, True)


def test_manifest_reaches_the_boot_context(team, owner):
    form = {"role": "Tester", "env": "A=1=2\r\n\r\nB=", "scope_tags": "web, api"}
    form["instructions"] = "Test first.\r\nThen tidy."
    owner.post(f"/settings/agents/{team.agent.id}/manifest", form)

    answer = team.agent.call("assemble_boot_context", agentId="me", taskId=team.agent.new_task())
    boot = json.loads(answer)
    assert (boot["env"], boot["scopeTags"]) == ({"A": "1=2", "B": ""}, ["web", "api"])
    assert r"Test first.\nThen tidy." in answer


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ("oops", "Line 1"),
        ("KEY=drift_" + "a" * 48, "holds a Driftline key"),
        ("KEY=drift_run_" + "a" * 72, "holds a Driftline key"),
        ("A=" + "x" * 17_000, "16 KB"),
    ],
    ids=["syntax", "key", "run key", "size"],
)
def test_refused_manifest_keeps_what_was_typed(team, owner, env, cause):
    response = owner.post(f"/settings/agents/{team.agent.id}/manifest", {"env": env})

    assert response.status_code == 400
    assert cause in html.unescape(response.content.decode())
    assert env.encode() in response.content


def test_settings_shows_the_recipes_of_the_connect_command(team, owner):
    for page, key in [("/settings", ""), (f"/settings/agents/{team.agent.id}", "YOUR_KEY")]:
        shown = html.unescape(owner.get(page, follow=True).content.decode())

        for recipe in recipes("http://127.0.0.1:8000/mcp", key):
            assert f">{recipe.text}</pre>" in shown
            assert recipe.then in shown
        assert ("ChatGPT" in shown) == (not key)


@pytest.mark.parametrize(
    ("ticked", "seen"),
    [
        ({}, ["mission-control", "other"]),
        ({"project_slugs": "other"}, ["other"]),
        ({"project_slugs": "other", "all_projects": "on"}, ["mission-control", "other"]),
    ],
)
def test_ticking_a_project_limits_a_new_agent(team, ticked, seen):
    team.add_project("other", "OT")
    browser = signed_in(team.owner)
    form_on(browser, "/settings/agents/new", "Create agent").send(browser, name="New", **ticked)

    visible = visible_project_ids(team.organization.members.get(name="New"))
    assert sorted(each.slug for each in team.organization.projects.filter(pk__in=visible)) == seen
