"""The API on a running server, with curl, schemathesis and a browser."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from drf_spectacular.validation import validate_schema
from playwright.sync_api import expect

from planning.api.routes import ROUTES
from tests.cast import PNG
from tests.support.installation import ROOT
from tests.support.needs import need
from tests.support.seeds import SEED

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


@pytest.fixture
def api(server, live):
    headers = {"x-api-key": live["apiKey"]}
    with httpx2.Client(base_url=f"{server.url}/api/v1/", headers=headers, timeout=90) as client:
        yield client


def new_task(api, **fields):
    task = {"title": "T", "projectSlug": "mission-control", "status": "todo"}
    criteria = {"acceptanceCriteriaSections": [{"id": "ac-1"}]}
    return api.post("tasks", json=task | criteria | fields).json()["key"]


def test_the_document_is_valid_and_has_every_operation(server):
    document = httpx2.get(f"{server.url}/api/v1/openapi.json").json()
    validate_schema(document)

    named = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert sorted(named) == sorted(ROUTES)

    # The word alone, since Celery run as root prints a SecurityWarning.
    logs = server.logs.replace("Warning: With REDIS_URL", "")
    assert not re.search(r"\bWarning|Error \[", logs)


@pytest.mark.parametrize(("result", "shortfall"), [("pass", None), ("fail", "has a failing")])
def test_the_ci_step_in_the_docs(server, live, api, result, shortfall):
    need(shutil.which("curl"), "curl")
    step = re.search(r"```sh\n(curl[^`]*evidence[^`]*)```", (ROOT / "docs/rest-api.md").read_text())
    variables = {
        "DRIFTLINE_URL": server.url,
        "DRIFTLINE_KEY": live["apiKey"],
        "TASK": new_task(api),
        "RESULT": result,
        "RUN_URL": "https://ci.example.com/runs/7",
    }

    criterion = json.loads(
        subprocess.check_output(["sh", "-c", step[1]], env=os.environ | variables)
    )
    assert criterion["testRefs"][0]["ref"] == variables["RUN_URL"]
    assert (criterion["shortfall"] and criterion["shortfall"][:13]) == shortfall


def test_a_claim_waits_for_a_task(api):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.post, "claims", json={"waitSeconds": 50})
        assert api.post("claims", json={"waitSeconds": 1}).json()["claim"] is None
        key = new_task(api)

    assert waiting.result().json()["claim"]["task"]["key"] == key
    assert "RateLimit-Limit" in waiting.result().headers


def test_an_upload_may_be_larger_than_other_bodies(api):
    large = PNG + bytes(6 * 2**20)
    answer = api.post(f"tasks/{new_task(api)}/media", files={"file": ("shot.png", large)})
    assert httpx2.get(answer.json()["url"]).content == large


def test_schemathesis_finds_no_fault(server, live, api, tmp_path):
    """FUZZ_EXAMPLES makes it try longer."""
    initiative = api.post("initiatives", json={"name": "I", "projectSlug": "mission-control"})
    initiative_id = initiative.json()["id"]
    section = api.post(f"initiatives/{initiative_id}/prd-sections", json={"content": "# A"}).json()
    task = new_task(api, specSectionIds=[section["id"]])
    api.post(f"tasks/{task}/links", json={"linkedTaskId": new_task(api)})
    api.post(f"tasks/{task}/media", files={"file": ("shot.png", PNG)})

    # Real ids, or nearly every answer would be 404.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [parameters]
        "path.taskId" = "{task}"
        "path.criterionId" = "ac-1"
        "path.projectSlug" = "mission-control"
        "path.initiativeId" = "{initiative_id}"
        "path.sectionId" = "{section["id"]}"
        "body.projectSlug" = "mission-control"
        "body.waitSeconds" = 0

        [[operations]]
        include-path-regex = "tech-spec-sections/"
        parameters = {{ "path.sectionId" = "{section["pairId"]}" }}
    """)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"--seed={SEED}",
        "--no-color",
    ]
    command += [f"{server.url}/api/v1/openapi.json", f"--header=x-api-key: {live['apiKey']}"]
    command += [f"--checks={','.join(CHECKS)}", "--generation-database=none"]
    command += [f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 5)}"]
    command += [] if "FUZZ_EXAMPLES" in os.environ else ["--phases=fuzzing"]

    # Deleting comes last, so that the others have something to work on.
    for selection in ("--exclude-method=DELETE", "--include-method=DELETE"):
        done = subprocess.run([*command, selection], cwd=tmp_path, capture_output=True, text=True)
        print(done.stdout)
        assert done.returncode == 0, done.stderr


def test_the_page_lists_the_operations_and_tries_one(server, live, browsers):
    page = browsers.new()
    page.goto(f"{server.url}/api/v1/")
    expect(page.locator(".opblock")).to_have_count(len(ROUTES))

    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator("#api_key_value").fill(live["apiKey"])
    page.get_by_role("button", name="Apply credentials").first.click()
    page.get_by_role("button", name="Close").first.click()

    page.get_by_text("Who this key or token acts as").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(live["agentId"])
