"""A real Gitea, and a real server that is set up on its settings page."""

import shutil

import httpx2
import pytest

from tests.planning.tracing.forges.delivering import SLUG, checks_of, pulls_of
from tests.support.browser import expect, press
from tests.support.gitea import Gitea
from tests.support.needs import need
from tests.support.services import wait_until

pytestmark = pytest.mark.about_another_program


@pytest.fixture
def gitea():
    need(shutil.which("gitea"), "gitea (conda-forge has it)")
    with Gitea() as gitea:
        yield gitea


def test_a_pull_request_is_linked_held_by_its_check_and_merged(gitea, server, live, browsers):
    agent = server.caller(live["apiKey"])
    agent.call("claim_task", taskId=agent.new_task())
    api = httpx2.Client(base_url=f"{server.url}/api/v1", headers={"x-api-key": live["apiKey"]})

    def wait_for(what, condition):
        wait_until(lambda: condition(api.get("/tasks/MC-001").json()), what)

    page = browsers.signed_in(server, live["email"], base_url=server.url)
    page.goto(f"/projects/{SLUG}/settings")
    page.get_by_label("Repository URL").fill(f"{gitea.url}/owner/shop.git")
    page.get_by_label("Merged pull requests").select_option("accepts")
    press(page, "Save")
    press(page, "Connect Gitea")
    hook = {name: page.locator(f"#{name}-gitea").inner_text() for name in ("address", "secret")}

    gitea.call("POST", "/user/repos", name="shop", auto_init=True, default_branch="main")
    shop = "/repos/owner/shop"
    for events, content_type in [(["pull_request"], "json"), (["status"], "form")]:
        config = {"url": hook["address"], "secret": hook["secret"], "content_type": content_type}
        gitea.call("POST", f"{shop}/hooks", type="gitea", active=True, events=events, config=config)

    def commit(name, **branches):
        made = gitea.call("POST", f"{shop}/contents/{name}", content="YQ==", **branches)
        return made["commit"]["sha"]

    first = commit("a", branch="main", new_branch="links")
    gitea.call("POST", f"{shop}/pulls", head="links", base="main", title="Links", body="Fixes MC-1")
    wait_for("the link", lambda task: (pulls_of(task), task["commit"]) == ({1: "open"}, first))

    gitea.call("POST", f"{shop}/statuses/{first}", context="ci", state="failure")
    wait_for("the failure", lambda task: task["isFailing"])
    refusal = agent.refused("update_task_status", taskId="MC-001", status="user-testing")
    assert 'its check "ci" is failing' in refusal

    second = commit("b", branch="links")
    gitea.call("POST", f"{shop}/statuses/{second}", context="ci", state="success")
    wait_for("the pass", lambda task: (task["commit"], checks_of(task)) == (second, {"ci": "pass"}))

    # Gitea refuses until it has checked the pushed branch for conflicts.
    merge = {"Do": "squash", "delete_branch_after_merge": True}
    wait_until(lambda: gitea.api.post(f"{shop}/pulls/1/merge", json=merge).is_success, "the merge")
    wait_for("the move", lambda task: task["status"] == "done")
    [pull] = api.get("/tasks/MC-001").json()["pullRequests"]
    assert (pull["state"], pull["branch"], pull["acceptedBy"]) == ("merged", "links", "owner")

    page.reload()
    expect(page.locator("#forge-gitea")).to_contain_text("#1 (merged) changed MC-001.")
    expect(page.locator("#forge-gitea .badge.error")).to_have_count(0)

    too_large = httpx2.post(hook["address"], content=b" " * (4 * 2**20 + 1))
    assert (too_large.status_code, "limit of 4 MB" in too_large.text) == (413, True)
    api.close()
