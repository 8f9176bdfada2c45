"""One of everything in a project, and a working call of every tool and operation on it."""

import re
from base64 import b64encode
from types import SimpleNamespace

from planning.api.routes import ROUTES
from planning.models import Requirement
from tests.cast import PNG


def furnish(team, caller, project, word):
    """Every text in it holds the word, so that a leak of any of them shows."""
    slug = project.slug
    initiative = caller.new_initiative(f"{word} initiative", projectSlug=slug, description=word)
    answer = caller.call("create_prd_section", initiativeId=initiative, content=f"# {word} PRD")
    prd, tech_spec = re.findall(r"^[0-9a-f]{24}", answer, re.MULTILINE)

    task, other_task, third_task = (
        caller.new_task(
            f"{word} task",
            projectSlug=slug,
            description=word,
            status="todo",
            initiativeId=initiative,
            assigneeId="me",
            specSectionIds=[prd],
            acceptanceCriteriaSections=[{"id": "ac-1", "title": word}],
        )
        for _ in range(3)
    )
    caller.call("add_comment", taskId=task, content=word)
    media = team.attach(task, caption=word)

    picture = team.add_picture(initiative, f"{word}.png")

    claimed_task = caller.new_task(f"{word} task", projectSlug=slug)
    caller.call("claim_task", taskId=claimed_task)
    caller.call("ask_human", question=word, projectSlug=slug)

    deleted_task = caller.new_task(f"{word} task", projectSlug=slug)
    caller.call("delete_task", taskId=deleted_task)

    deleted_section = caller.create(
        "create_tech_spec_section", initiativeId=initiative, content=f"# {word} notes"
    )
    caller.call("delete_tech_spec_section", initiativeId=initiative, sectionId=deleted_section)

    return SimpleNamespace(
        organization=team.id,
        member=caller.id,
        member_name=caller.member.name,
        project=slug,
        project_id=project.public_id,
        initiative=initiative,
        initiative_name=f"{word} initiative",
        prd=prd,
        requirement=Requirement.objects.get(section__public_id=prd).key,
        tech_spec=tech_spec,
        task=task,
        task_id=project.tasks.get(key=task).public_id,
        other_task=other_task,
        claimed_task=claimed_task,
        run=project.runs.last().public_id,
        question=project.questions.last().public_id,
        deleted_task=deleted_task,
        deleted_section=deleted_section,
        media=media.public_id,
        picture=picture.public_id,
        link=caller.create("link_tasks", taskId=task, linkedTaskId=third_task),
    )


class Id(str):
    """In a call below, stands for the attribute of that name on a furnished project."""


TASK = {"taskId": Id("task")}
CLAIMED = {"taskId": Id("claimed_task")}
RUN = {"runId": Id("run")}
USAGE = {"inputTokens": 10, "outputTokens": 2, "costUsd": 0.25}
INITIATIVE = {"initiativeId": Id("initiative")}
PROJECT = {"projectSlug": Id("project")}
ASSIGNEE = {"assigneeId": Id("member")}
PRD = INITIATIVE | {"sectionId": Id("prd")}
TECH_SPEC = INITIATIVE | {"sectionId": Id("tech_spec")}
SECTIONS = {"specSectionIds": [Id("prd")], "requirementIds": [Id("requirement")]}
PASSAGE = {"oldText": "PRD", "newText": "PRD, edited"}
CRITERION = {"criterionId": "ac-1", "testRefs": [{"type": "pr", "ref": "1"}]}
SYNCED_FILE = {"path": "specs/001-a/spec.md", "content": b64encode(b"# A\n## Part\nText").decode()}
REPORT = {"file": b'<testsuite><testcase name="MC-R1"/></testsuite>', "commit": "a" * 40}
CONTENT = {"content": "# New"}
PARENT = {"parentId": Id("other_task")}
STRUCTURE = PARENT | {"labels": ["ui"], "deferUntil": "2031-01-01", "dueDate": "2031-02-01"}
PLAN = [
    {"ref": "a", "title": "A", "parentId": "b", "criteria": ["Works"]} | ASSIGNEE | SECTIONS,
    {"ref": "b", "title": "B", "blockedBy": [Id("task")]} | STRUCTURE,
]

VIEW_TASKS, EDIT_TASKS = "projects.tasks:view", "projects.tasks:edit"
VIEW_SPECS, EDIT_SPECS = "projects.initiatives:view", "projects.initiatives:edit"
DELETE_SPECS = "projects.initiatives:delete"

# tool: (the scope it needs, one or more calls that between them use every id argument)
CALLS = {
    "get_assigned_tasks": (VIEW_TASKS, {}),
    "list_tasks": (VIEW_TASKS, {}, PROJECT | INITIATIVE, PARENT),
    "search_tasks": (VIEW_TASKS, {"query": "task"}, PROJECT | INITIATIVE | ASSIGNEE, PARENT),
    "get_task_directive": (VIEW_TASKS, TASK),
    "get_task": (VIEW_TASKS, TASK, {"taskId": Id("task_id")}),
    "get_task_media": (VIEW_TASKS, TASK),
    "assemble_boot_context": (VIEW_TASKS, TASK | {"agentId": Id("member")}),
    "list_task_links": (VIEW_TASKS, TASK),
    "update_task_status": (EDIT_TASKS, TASK | {"status": "in-progress"}),
    "add_comment": (EDIT_TASKS, TASK | CONTENT),
    "create_task": (
        EDIT_TASKS,
        PROJECT | INITIATIVE | ASSIGNEE | SECTIONS | {"title": "New", "blockedBy": [Id("task")]},
        PROJECT | STRUCTURE | {"title": "New"},
    ),
    "create_plan": (EDIT_TASKS, PROJECT | INITIATIVE | {"tasks": PLAN}),
    "update_task": (
        EDIT_TASKS,
        TASK | INITIATIVE | ASSIGNEE | SECTIONS | {"title": "New"},
        TASK | STRUCTURE,
    ),
    "link_tasks": (EDIT_TASKS, TASK | {"linkedTaskId": Id("other_task")}),
    "unlink_tasks": (EDIT_TASKS, TASK | {"linkId": Id("link")}),
    "delete_task": ("projects.tasks:delete", TASK),
    "claim_task": (EDIT_TASKS, PROJECT | INITIATIVE, {"taskId": Id("other_task")}),
    "submit_task": (EDIT_TASKS, CLAIMED | {"summary": "Done", "usage": USAGE, "claimNext": True}),
    "ask_human": (EDIT_TASKS, CLAIMED | {"question": "Which?"}, PROJECT | {"question": "Why?"}),
    "update_criterion": (EDIT_TASKS, TASK | CRITERION),
    "acknowledge_spec_change": (EDIT_TASKS, TASK | {"stillPassing": ["ac-1"]}),
    "attach_media": (EDIT_TASKS, TASK | {"fileName": "shot.png"}),
    "get_history": (VIEW_TASKS, TASK, {"sectionId": Id("prd")}, INITIATIVE),
    "restore": (
        EDIT_TASKS,
        {"taskId": Id("deleted_task")},
        {"sectionId": Id("prd"), "version": 1},
        TASK | {"version": 1},
        {"sectionId": Id("deleted_section")},
        INITIATIVE | {"version": 1},
    ),
    "get_digest": (VIEW_TASKS, {}, PROJECT | {"since": "12h"}),
    "get_coverage": (VIEW_SPECS, INITIATIVE),
    "list_requirements": (
        VIEW_SPECS,
        {"query": "prd"},
        PROJECT | INITIATIVE | {"state": "drifted"},
    ),
    "edit_spec": (
        EDIT_SPECS,
        PASSAGE | {"sectionId": Id("prd")},
        PASSAGE | {"requirementId": Id("requirement")},
    ),
    "create_project": ("projects:edit", {"name": "New"}),
    "list_projects": ("projects:view", {}),
    "get_project": ("projects:view", PROJECT, {"projectSlug": Id("project_id")}),
    "list_initiatives": (VIEW_SPECS, {}, PROJECT),
    "get_initiative": (VIEW_SPECS, INITIATIVE, {"name": Id("initiative_name")}),
    "get_initiative_content": (VIEW_SPECS, INITIATIVE),
    "list_prd_sections": (VIEW_SPECS, INITIATIVE),
    "list_tech_spec_sections": (VIEW_SPECS, INITIATIVE),
    "get_prd_section": (VIEW_SPECS, PRD),
    "get_tech_spec_section": (VIEW_SPECS, TECH_SPEC),
    "create_initiative": (EDIT_SPECS, PROJECT | {"name": "New"}),
    "update_initiative": (EDIT_SPECS, INITIATIVE | {"name": "New"}),
    "create_prd_section": (EDIT_SPECS, INITIATIVE | CONTENT),
    "update_prd_section": (EDIT_SPECS, PRD | CONTENT),
    "create_tech_spec_section": (EDIT_SPECS, INITIATIVE | CONTENT | {"prdSectionId": Id("prd")}),
    "update_tech_spec_section": (EDIT_SPECS, TECH_SPEC | CONTENT),
    "delete_prd_section": (DELETE_SPECS, PRD | {"deletePaired": True}),
    "delete_tech_spec_section": (DELETE_SPECS, TECH_SPEC),
    "delete_initiative": (DELETE_SPECS, INITIATIVE),
    "list_org_members": ("members:view", {}),
    "get_user": ("members:view", {"userId": Id("member")}, {"name": Id("member_name")}),
    "push_notification": (
        "notifications:push",
        {
            "type": "task:updated",
            "organizationId": Id("organization"),
            "projectId": Id("project_id"),
            "targetAgents": [Id("member")],
        },
    ),
    "get_pending_notifications": (None, {"agentId": Id("member")}),
}


ONE_CRITERION = TASK | {"criterionId": "ac-1"}

# An operation of the REST API takes the calls of the tool of its name, unless it is listed here.
REST_CALLS = {name: CALLS[name] for name in ROUTES if name in CALLS} | {
    "list_tasks": CALLS["search_tasks"],
    "get_initiative": (VIEW_SPECS, INITIATIVE),
    "restore": (EDIT_TASKS, {"taskId": Id("deleted_task")}),
    "restore_section": (EDIT_SPECS, {"sectionId": Id("deleted_section")}),
    "attach_media": (EDIT_TASKS, TASK | {"file": PNG}),
    "remove_media": (EDIT_TASKS, TASK | {"mediaId": Id("media")}),
    "list_pictures": (VIEW_SPECS, INITIATIVE),
    "add_picture": (EDIT_SPECS, INITIATIVE | {"file": PNG}),
    "remove_picture": (EDIT_SPECS, INITIATIVE | {"pictureId": Id("picture")}),
    "import_spec": (EDIT_SPECS, PROJECT | {"file": b"# Spec\n## Part"}),
    "get_sync_state": (VIEW_SPECS, PROJECT),
    "sync_repository": (EDIT_SPECS, PROJECT | {"files": [SYNCED_FILE]}),
    "report_tests": (EDIT_TASKS, PROJECT | TASK | REPORT),
    "get_drift": (VIEW_SPECS, TASK),
    "list_comments": (VIEW_TASKS, TASK),
    "list_criteria": (VIEW_TASKS, TASK),
    "add_criterion": (EDIT_TASKS, TASK | {"title": "New"}),
    "get_criterion": (VIEW_TASKS, ONE_CRITERION),
    "remove_criterion": (EDIT_TASKS, ONE_CRITERION),
    "add_evidence": (EDIT_TASKS, ONE_CRITERION | {"type": "pr", "ref": "1"}),
    "release_claim": (EDIT_TASKS, CLAIMED),
    "hand_back_task": (EDIT_TASKS, CLAIMED | {"note": "Half done", "failed": True}),
    "list_runs": (VIEW_TASKS, {}, PROJECT | CLAIMED | {"memberId": Id("member")}),
    "get_run": (VIEW_TASKS, RUN),
    "update_run": (EDIT_TASKS, RUN | {"usage": USAGE}),
    "renew_runs": (EDIT_TASKS, {"runIds": ["0" * 24]}),
    "mint_run_key": (EDIT_TASKS, RUN),
    "list_questions": (VIEW_TASKS, {}, TASK),
    "get_question": (VIEW_TASKS, {"questionId": Id("question")}),
    "list_history": (VIEW_TASKS, {"since": "1h"}, PROJECT | RUN | {"memberId": Id("member")}),
    "get_me": (None, {}),
    "get_trace": (VIEW_TASKS, PROJECT | INITIATIVE),
    "get_trace_file": (VIEW_TASKS, PROJECT | INITIATIVE | {"format": "html"}),
    "get_project_status": (VIEW_TASKS, PROJECT),
}

TABLES = {"mcp": CALLS, "rest": REST_CALLS}
EVERY_CALL = [(door, name) for door, table in TABLES.items() for name in table]


def through(door, agent):
    return agent.rest if door == "rest" else agent


def scopes_for(tool, call):
    """All that one call needs."""
    if tool in ("import_spec", "edit_spec"):
        return [EDIT_SPECS, VIEW_SPECS]
    if tool == "sync_repository":
        return [EDIT_SPECS, VIEW_SPECS, EDIT_TASKS, VIEW_TASKS]
    if tool in ("get_coverage", "list_requirements", "get_project_status", "get_drift"):
        return [VIEW_SPECS, VIEW_TASKS]
    if tool in ("get_trace", "get_trace_file"):
        return [VIEW_SPECS, VIEW_TASKS]
    if tool == "mint_run_key":
        return [EDIT_TASKS, VIEW_TASKS]
    if tool in ("get_history", "restore") and "taskId" not in call:
        return [VIEW_SPECS if tool == "get_history" else EDIT_SPECS]
    return [(REST_CALLS | CALLS)[tool][0]]


def id_in(value):
    first = value[0] if isinstance(value, list) else value
    return first if isinstance(first, Id) else None


def filled(value, things):
    if isinstance(value, dict):
        return {name: filled(inner, things) for name, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, things) for inner in value]
    return getattr(things, value) if isinstance(value, Id) else value


def add_more_of_everything(team, own, round_number):
    agent = team.agent
    helper = team.add_agent(f"Helper {round_number}")
    team.add_person(f"Colleague {round_number}")
    team.add_project(f"extra-{round_number}", f"X{round_number}")

    task = helper.new_task("More task", status="todo", assigneeId=own.member)
    helper.call("update_task", taskId=task, initiativeId=own.initiative, specSectionIds=[own.prd])
    helper.new_initiative(f"More {round_number}")
    helper.call("link_tasks", taskId=task, linkedTaskId=own.task, linkType="blocks")
    helper.call("update_task_status", taskId=task, status="user-testing")
    helper.call("link_tasks", taskId=own.task, linkedTaskId=task)
    helper.call("add_comment", taskId=own.task, content="More")
    helper.call("create_prd_section", initiativeId=own.initiative, content="# More")
    helper.call("create_tech_spec_section", initiativeId=own.initiative, content="# More")
    team.attach(own.task)
    helper.new_task("More task", status="todo", assigneeId=own.member)

    evidence = [{"type": "pr", "ref": str(number)} for number in range(round_number + 1)]
    criteria = [{"id": f"ac-{n + 1}", "testRefs": evidence} for n in range(round_number + 2)]
    agent.call("update_task", taskId=own.task, acceptanceCriteriaSections=criteria)
