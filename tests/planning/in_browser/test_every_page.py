"""What holds on every page: text stays inert, and the page is accessible and fits."""

import base64

import pytest

from tests.cast import PNG
from tests.clients.node import HERE
from tests.planning.hostile import HOSTILE
from tests.planning.in_browser.steps import SEND_FILE, preview_import
from tests.planning.transfer.importing import SAMPLES
from tests.support.browser import PHONE, expect, follow, heading, press
from tests.support.needs import need

pytestmark = pytest.mark.about_another_program

AXE = HERE / "node_modules/axe-core/axe.min.js"


def every_page(live, task, initiative, section, run):
    project, agent = "/projects/mission-control/", f"/settings/agents/{live['agentId']}"
    return [
        *[
            "/",
            "/projects/",
            "/review",
            project,
            f"{project}list",
            f"{project}initiatives",
            f"{project}trace",
            f"{project}import",
            f"{project}settings",
        ],
        *[f"/tasks/{task}/", f"/tasks/{task}/edit", f"/tasks/{task}/criterion/edit?id=a"],
        *[f"/initiatives/{initiative}/{page}" for page in ["", "edit", "sections/new"]],
        *[f"/sections/{section}/edit", f"/sections/{section}/revisions", f"{project}deleted"],
        *[f"/sections/{section}/revisions?{query}" for query in ["version=1", "from=1&to=2"]],
        f"/initiatives/{initiative}/revisions",
        *["/agents", f"/runs/{run}"],
        *["/history", "/undo", f"/undo?member={live['agentId']}&since=1h"],
        *[
            f"/settings{tab}"
            for tab in ["", "/profile", "/teams", "/members", "/agents", "/agents/new"]
        ],
        *["/settings/mail", "/settings/audit"],
        *[f"{agent}{tab}" for tab in ["", "/access", "/manifest", "/events"]],
        *["/waitlist", "/link/unknown", "/nowhere", "/mcp/authorize"],
    ]


def fill_with(agent, text):
    line = text[:500]
    initiative = agent.new_initiative(line, description=text)
    section = agent.create("create_prd_section", initiativeId=initiative, content=text)

    evidence = [{"type": "pr", "ref": "javascript:alert(1)"}, {"type": "pr", "ref": line}]
    criteria = [
        {"id": "a", "title": line, "description": text, "testRefs": evidence},
        {"id": line[:100]},
    ]
    new = {
        "description": text,
        "initiativeId": initiative,
        "assigneeId": "me",
        "priority": "critical",
    }
    task = agent.new_task(line, status="user-testing", acceptanceCriteriaSections=criteria, **new)

    agent.call("update_task", taskId=task, specSectionIds=[section])
    agent.call("update_criterion", taskId=task, criterionId="a", status="passed")
    agent.call(
        "update_prd_section", initiativeId=initiative, sectionId=section, content=f"New {text}"
    )
    agent.call("claim_task", taskId=agent.new_task(line), worker=line[:100])
    agent.call("delete_task", taskId=agent.new_task(line))
    agent.call("delete_initiative", initiativeId=agent.new_initiative(line))
    deleted = agent.create("create_prd_section", initiativeId=initiative, content=text)
    agent.call("delete_prd_section", initiativeId=initiative, sectionId=deleted, deletePaired=True)

    agent.call("add_comment", taskId=task, content=text)
    agent.call("link_tasks", taskId=task, linkedTaskId=agent.new_task(line))
    return task, initiative, section, failed_run(agent, initiative, text)


def failed_run(agent, initiative, text):
    line, key = text[:500], {"x-api-key": agent.key}
    task = agent.new_task(line, initiativeId=initiative)
    claim = agent.client.post("/api/v1/claims", json={"taskId": task}, headers=key).json()["claim"]
    agent.call("add_comment", taskId=task, content=text)
    agent.call("claim_task", taskId=task, release=True, failed=True, note=line)
    agent.call("ask_human", taskId=task, question=line, options=[line[:100]])

    files = [{"path": line[:200], "change": "deleted", "isTest": True}]
    report = {"log": text, "files": files, "branch": line[:200], "usage": {"costUsd": 1234.5}}
    agent.client.patch(
        f"/api/v1/runs/{claim['runId']}", json=report, headers=key
    ).raise_for_status()
    return claim["runId"]


def test_hostile_text_stays_inert_everywhere(page, agent, live):
    text = "\n\n".join(HOSTILE)
    line = " ".join(HOSTILE[:3] + HOSTILE[-1:])
    things = fill_with(agent, text)

    forms = {
        "/settings/profile": {"Your name": line},
        f"/settings/agents/{live['agentId']}/access": {"Name": line},
        f"/settings/agents/{live['agentId']}/manifest": {
            "Role": line,
            "Standing instructions": text,
        },
        "/projects/mission-control/settings": {
            "Name": line,
            "Description": text,
            "Repository URL": "javascript:alert(1)",
        },
    }
    for url, fields in forms.items():
        page.goto(url)
        for label, value in fields.items():
            page.get_by_label(label, exact=True).fill(value)
        press(page, "Save")
        expect(page.locator(".note.success")).to_be_visible()

    page.goto(f"/tasks/{things[0]}/")
    page.evaluate(SEND_FILE, ["drop", line.replace("/", ""), base64.b64encode(PNG).decode()])
    page.get_by_placeholder("Caption").fill(line)
    page.keyboard.press("Tab")
    expect(page.locator(".files img")).to_have_attribute("alt", line)

    active = "[onerror], [onload], [onclick], [onmouseover], [href*='script:' i], "
    active += "script:not([src]), .prose form, .document form"

    for url in every_page(live, *things):
        policy = page.goto(url).headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
        assert page.locator(active).count() == 0, url


@pytest.mark.parametrize(
    ("scheme", "device"), [("light", {}), ("dark", PHONE)], ids=["desk", "phone"]
)
def test_every_page_is_accessible_and_fits(server, live, agent, browsers, scheme, device):
    need(AXE.exists(), "axe-core (run `make clients`)")
    table, code = "| a | b |\n| - | - |\n| 1 | 2 |", f"```\n{'x ' * 90}\n```"
    text = f"## Title\n\n{'long' * 40} [link](/)\n\n{table}\n\n{code}"
    things = fill_with(agent, text)

    page = browsers.signed_in(
        server, live["email"], base_url=server.url, color_scheme=scheme, **device
    )
    page.add_init_script(path=AXE)
    problems = []

    def check():
        url = page.url

        for violation in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]:
            if violation["impact"] in ("serious", "critical"):
                problems.append((url, violation["id"], violation["nodes"][0]["html"][:200]))

        if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
            problems.append((url, "wider than the screen"))

    for url in every_page(live, *things):
        page.goto(url)
        check()

    page.goto("/review")
    page.keyboard.press("?")
    check()
    page.keyboard.press("Escape")
    press(page, "Find")
    page.keyboard.type("long")
    expect(page.locator("#offers").get_by_role("group", name="Tasks")).to_be_visible()
    check()

    preview_import(page, b"Title,Created\nA,03/04/2025")
    check()
    preview_import(page, (SAMPLES / "jira.csv").read_bytes())
    check()
    press(page, "Import")
    heading(page, "Imported")
    check()
    page.goto("/projects/mission-control/list?q=WEB-1")
    follow(page, "Café menu")
    heading(page, "Activity")
    check()

    assert not problems, "\n".join(map(str, problems))
