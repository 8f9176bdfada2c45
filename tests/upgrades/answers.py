"""No schema describes the answers of tools and commands, so this module collects real ones."""

import io
import json
import re
from collections import defaultdict
from pathlib import Path

from django.core.management import call_command
from django.test import override_settings

from tests.cast import PNG

OLDEST_EXPORT = Path(__file__).parent / "releases/1.0.0/sqlite-export.zip"

JSON_TOOLS = ("get_task_media", "assemble_boot_context", "get_pending_notifications")
JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
}


def schema_of(samples):
    """Return a schema that fits all these JSON values. A field is required if each one has it."""
    present = [each for each in samples if each is not None]
    schema = {"nullable": True} if len(present) < len(samples) else {}
    if not present:
        return schema

    [schema["type"]] = {JSON_TYPES[type(each)] for each in present}
    if schema["type"] == "array":
        schema["items"] = schema_of([item for each in present for item in each])
    elif schema["type"] == "object":
        names = sorted({name for each in present for name in each})
        schema["properties"] = {
            name: schema_of([each[name] for each in present if name in each]) for name in names
        }
        if required := [name for name in names if all(name in each for each in present)]:
            schema["required"] = required
    return schema


def fields_of(texts):
    """Return a schema with the names of the `name: value` lines in any of these texts."""
    names = re.findall(r"^([a-z][A-Za-z]*(?: [a-z]+){0,2}): \S", "\n".join(texts), re.MULTILINE)
    return {"type": "text", "properties": {name: {} for name in sorted(names)}}


def of_commands():
    """Run each command that has --json, and return what it printed."""
    printed = {}

    def run(name, *arguments):
        output = io.StringIO()
        call_command(name, *arguments, "--json", stdout=output)
        printed[name] = json.loads(output.getvalue())
        return printed[name]

    run("import_org", OLDEST_EXPORT)
    organization = "--org", run("bootstrap", "--email", "interface@example.com")["organizationId"]
    run("create_project", *organization, "--name", "Second")

    # No worker runs, so nothing is ever posted to this address.
    with override_settings(WEBHOOK_ALLOWED_NETWORKS=["127.0.0.1/32"]):
        webhook = "--webhook", "http://127.0.0.1:8000/hook"
        run("create_agent", *organization, "--name", "Listener", *webhook)

    # The tools' own arguments are compared one by one elsewhere.
    for definition in run("tool_reference"):
        definition["inputSchema"] = {}
    return printed


def of_tools(agent, listener, made):
    """Call every tool. Return the schema of each one's answers, and of each type of event."""
    texts = defaultdict(list)

    def call(tool, caller=agent, **arguments):
        texts[tool].append(caller.call(tool, **arguments))
        return texts[tool][-1].split()[0]

    call_every_tool(call, texts, agent, made)
    call_the_tools_of_1_1(call)
    call("get_pending_notifications", listener, agentId="me")

    parsed = {tool: [json.loads(text) for text in texts.pop(tool)] for tool in JSON_TOOLS}
    payloads = defaultdict(list)
    for event in parsed["get_pending_notifications"][0]["events"]:
        payloads[event["type"]].append(event["payload"])
        event["payload"] = {}

    return (
        {f"tool {tool}": fields_of(each) for tool, each in texts.items()}
        | {f"tool {tool}": schema_of(each) for tool, each in parsed.items()}
        | {f"event {name}": schema_of(each) for name, each in payloads.items()}
    )


def call_every_tool(call, texts, agent, made):
    """Releases are compared by these calls, so add to them but do not change them."""
    project = {"projectSlug": "shop"}
    repository = "https://example.com/shop.git"
    call("create_project", name="Shop", description="It sells.", repositoryUrl=repository)

    initiative = {"initiativeId": call("create_initiative", **project, name="Pay", description="A")}
    call("update_initiative", **initiative, name="Checkout")
    prd = initiative | {"sectionId": call("create_prd_section", **initiative, content="# Cards")}
    tech_spec = initiative | {
        "sectionId": call("create_tech_spec_section", **initiative, content="# Gateway")
    }

    key = call(
        "create_task",
        **project | initiative,
        title="Charge a card",
        description="Once.",
        status="todo",
        specSectionIds=[prd["sectionId"]],
        acceptanceCriteriaSections=[{"id": "ac-1", "title": "It charges", "description": "Once"}],
    )
    task, other = {"taskId": key}, {"taskId": call("create_task", **project, title="Refund")}
    link = call("link_tasks", **task, linkedTaskId=other["taskId"])
    call("update_task", **task, priority="high", assigneeId="me")
    call("claim_task", **task, worker="w1")
    call("add_comment", **task, content="Started")
    evidence = [{"type": "ci-check", "ref": "1", "status": "pass"}]
    call("update_criterion", **task, criterionId="ac-1", status="passed", testRefs=evidence)

    call("attach_media", **task, fileName="a.png", caption="A receipt")
    upload = agent.client.put(texts["attach_media"][-1].split()[-1], PNG)
    assert upload.status_code < 300, upload.content

    call("update_prd_section", **prd, content="# Cards\nAmex too.")
    call("update_tech_spec_section", **tech_spec, content="# Gateway\nIt retries.")

    for tools, arguments in [
        ("get_task get_task_directive get_task_media get_history list_task_links", task),
        ("assemble_boot_context", task | {"agentId": "me"}),
        ("get_assigned_tasks list_tasks list_projects list_initiatives list_org_members", {}),
        ("search_tasks", {"query": "card"}),
        ("get_project", project),
        ("get_initiative get_initiative_content get_coverage", initiative),
        ("list_prd_sections list_tech_spec_sections", initiative),
        ("get_prd_section", prd),
        ("get_tech_spec_section", tech_spec),
        ("get_user", {"userId": "me"}),
        ("get_user", {"userId": made["userId"]}),
        ("acknowledge_spec_change", task),
        ("update_task_status", task | {"status": "blocked", "worker": "w1"}),
        ("unlink_tasks", task | {"linkId": link}),
        ("delete_task restore", other),
        ("delete_tech_spec_section", tech_spec),
        ("delete_prd_section", prd),
        ("delete_initiative", initiative),
    ]:
        for tool in tools.split():
            call(tool, **arguments)

    call("push_notification", type="run:status_changed", organizationId=made["organizationId"])


def call_the_tools_of_1_1(call):
    project = {"projectSlug": "shop"}
    initiative = {"initiativeId": call("create_initiative", **project, name="Signing in")}
    rules = "## Rules\n- **FR-001**: A link lasts 10 minutes"
    section = call("create_prd_section", **initiative, content=rules)

    call("edit_spec", sectionId=section, oldText="10 minutes", newText="5 minutes")
    call("list_requirements", **initiative)
    planned = {"ref": "a", "title": "Expire links", "requirementIds": ["Signing in#FR-001"]}
    call("create_plan", **project | initiative, tasks=[planned])

    task = {"taskId": call("claim_task", **initiative)}
    call("submit_task", **task, summary="Links expire.", usage={"costUsd": 0.5})
    call("ask_human", **task, question="Is five enough?", options=["Yes", "No"], waitSeconds=0)
    call("get_digest")
