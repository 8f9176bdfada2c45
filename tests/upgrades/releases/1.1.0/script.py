"""A team's own script, as written for 1.1.0: one day's work, and a tool of its own.

Every later version must run it unchanged. It needs an empty DATA_DIR.
"""

# ruff: noqa: E402

import io
import json
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup()

from django.core.files.base import ContentFile
from django.core.management import call_command
from django.test import Client

from accounts.actor import Actor, Credential, Door
from accounts.errors import Contested, Invalid, NotAllowed, NotFound, Refusal
from accounts.lib import fields
from accounts.lib.serializers import Arguments
from accounts.models import Member
from accounts.scopes import Scope
from accounts.services import agents, keys
from mcpserver.registry import Effect, tool
from mcpserver.tools import TOOLS
from planning.models import Change, Claim, Media, SectionKind, Status, Task
from planning.refusals import Conflict
from planning.services.history import history, journal, restoring
from planning.services.history.conflicts import fingerprint
from planning.services.history.undo import choosing, undoing
from planning.services.projects import projects
from planning.services.specs import initiatives
from planning.services.specs.sections import create_prd_section, update_section
from planning.services.tasks import access, briefings, comments, links, media, task_lists, tasks
from planning.services.tasks.plans import create_plan
from planning.services.tracing import acknowledging, coverage, criteria
from planning.services.tracing.reports.junit import read_reports
from planning.services.tracing.reports.receiving import receive_report
from planning.services.tracing.requirement_lists import list_requirements
from planning.services.work import claims, review
from planning.services.work.choosing import NothingReady
from planning.services.work.submissions import submit_task

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


def refusal(kind, service, *args, **kwargs):
    try:
        service(*args, **kwargs)
    except Refusal as error:
        if not isinstance(error, kind):
            raise
        return error
    raise AssertionError(f"{service.__name__} did not raise {kind.__name__}")


output = io.StringIO()
call_command("bootstrap", "--email", "lead@example.com", "--json", stdout=output)
made = json.loads(output.getvalue())
slug = made["projectSlug"]

lead = Actor(Member.objects.get(public_id=made["userId"]), Credential(Door.BROWSER))
agent = keys.actor_for_key(made["apiKey"])

# In the morning, the lead writes a spec and plans the work.
projects.update_project(lead, project_slug=slug, description="The shop", repository_url="")
project, members = projects.get_project(lead, project_slug=slug)
assert (project.description, agent.member in members) == ("The shop", True)

initiative = initiatives.create_initiative(lead, name="Checkout", project_slug=slug)
prd, tech_spec = create_prd_section(lead, initiative_id=initiative.public_id, content="# Cards")
assert (prd.kind, tech_spec.kind) == (SectionKind.PRD, SectionKind.TECH_SPEC)

charge = tasks.create_task(
    lead,
    title="Charge a card",
    project_slug=slug,
    status=Status.TODO,
    initiative_id=initiative.public_id,
    spec_section_ids=[prd.public_id],
    criteria=[{"id": "ac-1", "title": "It charges"}],
)
refund = tasks.create_task(lead, title="Refund", project_slug=slug, status="todo")
assert (type(charge), charge.key, refund.key) == (Task, "MC-001", "MC-002")

task, link, is_new = links.link_tasks(
    lead, task_id=charge.key, linked_task_id=refund.key, link_type="blocks"
)
assert (task, link.source, link.target, is_new) == (charge, charge, refund, True)

task, values = tasks.update_task(lead, task_id=charge.key, priority="high")
assert (task.priority, values) == ("high", {"priority": ["medium", "high"]})

added = criteria.add_criterion(lead, task_id=charge.key, id="ac-2", title="Twice", description="")
based_on = {"title": fingerprint(added.title)}
criteria.edit_criterion(
    lead, task_id=charge.key, criterion_id="ac-2", based_on=based_on, title="Once", description="."
)
assert criteria.get_criterion(lead, task_id=charge.key, criterion_id="ac-2").title == "Once"
criteria.remove_criterion(lead, task_id=charge.key, criterion_id="ac-2")

# The agent takes the only task that is ready.
page = task_lists.list_tasks(agent, project_slug=slug, ready=True)
assert (page.rows, page.total, page.has_more) == ([charge], 1, False)

claim = claims.claim_task_or_next(
    agent, task_id="", worker="w1", lease_seconds=600, project_slug=slug
)
assert (type(claim), claim.task, claim.worker) == (Claim, charge, "w1")

nothing = claims.claim_next(agent, worker="w2")
assert isinstance(nothing, NothingReady)
assert (nothing.blocked, nothing.in_progress) == (1, 1)

comment = comments.add_comment(agent, task_id=charge.key, content="Started")
shot = media.attach_media(agent, task_id=charge.key, upload=ContentFile(PNG, name="shot.png"))
assert Media.objects.get(task=charge) == shot

briefing = briefings.get_briefing(agent, task_id=charge.key)
assert (briefing.claim, briefing.comments.rows, briefing.media_count) == (claim, [comment], 1)
assert ([each.key for each in briefing.criteria], briefing.links) == (["ac-1"], [link])

# At noon the spec changes under it.
section, drifted = update_section(
    lead,
    kind=SectionKind.PRD,
    initiative_id=initiative.public_id,
    section_id=prd.public_id,
    content="# Cards\nAmex too.",
)
assert (section.version, drifted) == (2, 1)
assert access.access_task(agent, charge.key).is_drifted

task, to_prove = acknowledging.acknowledge(agent, task_id=charge.key, note="Read it")
assert (task.is_drifted, to_prove) == (False, [])

evidence = [{"type": "ci-check", "ref": "build-7", "status": "pass"}]
criterion = criteria.update_criterion(
    agent, task_id=charge.key, criterion_id="ac-1", status="passed", test_refs=evidence
)
assert (criterion.status, [each.ref for each in criterion.test_refs]) == ("passed", ["build-7"])

task, old_status = tasks.set_status(agent, task_id=charge.key, status="user-testing", worker="w1")
assert (task.status, old_status) == (Status.USER_TESTING, Status.IN_PROGRESS)

# In the evening, the lead accepts the work and reads what happened.
review.accept(lead, task_ids=[charge.key])
assert access.visible_tasks(lead).get(status=Status.DONE) == charge

[covered] = coverage.coverage_of(lead, initiative).sections
assert (covered.section, covered.criteria, covered.proven) == (prd, 1, 1)

changes = list(Change.objects.filter(subject_id=charge.public_id).order_by("pk"))
assert (changes[0].action, changes[0].member, changes[0].door) == (
    "created",
    lead.member,
    Door.BROWSER,
)
[raised] = [each for each in changes if each.action == "updated" and "priority" in each.values]
assert raised.values == {"priority": ["medium", "high"]}

moves = [
    (each.values["status"], each.member, each.door)
    for each in changes[1:]
    if "status" in each.values
]
assert moves == [
    (["todo", "in-progress"], agent.member, "key"),
    (["in-progress", "user-testing"], agent.member, "key"),
    (["user-testing", "done"], lead.member, "browser"),
]

subject, page = history.history_of(lead, task_id=charge.key)
assert (subject, page.rows[0]) == (charge, changes[-1])

assert tasks.delete_task(lead, task_id=refund.key) == refund
refusal(NotFound, access.access_task, lead, refund.key)
task, _ = restoring.restore_task(lead, task_id=refund.key)
assert task.deleted_at is None

# Each kind of refusal can be caught by its class.
refusal(Contested, tasks.update_task, lead, task_id=charge.key, title="Old", expected_version=1)
refusal(Invalid, links.link_tasks, lead, task_id="MC-1", linked_task_id="MC-1")

stale = {"title": fingerprint("An earlier title")}
conflict = refusal(Conflict, tasks.update_task, lead, task_id="MC-2", title="X", based_on=stale)
assert conflict.current == {"title": "Refund"}

reader_id = agents.create_agent(lead, name="Reader", scopes=[Scope.VIEW_TASKS]).public_id
reader = keys.actor_for_key(keys.issue_key(lead, agent_id=reader_id))
refusal(NotAllowed, tasks.delete_task, reader, task_id=refund.key)

# Two writes inside `writing` stand or fall together.
try:
    with journal.writing(lead):
        tasks.update_task(lead, task_id=refund.key, title="Half done")
        tasks.delete_task(lead, task_id="MC-999")
except NotFound:
    pass
assert Task.objects.get(pk=refund.pk).title == "Refund"


class Reminder(Arguments):
    task_id = fields.Reference(help_text="The task's key")
    days_left = fields.Count(least=1, most=30, required=False)


@tool(Reminder, Scope.VIEW_TASKS, Effect.READS)
def count_changes(actor: Actor, task_id: str) -> str:
    """Count a task's changes."""
    task = access.access_task(actor, task_id)
    return f"{task.key}: {Change.objects.filter(subject_id=task.public_id).count()}"


@tool(Reminder, Scope.EDIT_TASKS, Effect.ADDS, keyed=True)
def remind(actor: Actor, task_id: str, days_left: int = 1) -> str:
    """Leave a reminder on a task."""
    comment = comments.add_comment(actor, task_id=task_id, content=f"Due in {days_left} days")
    return comment.content


answer = count_changes.call(reader, {"taskId": "mc-1"})
assert (answer.texts, answer.is_error) == ([f"MC-001: {len(changes)}"], False)
assert count_changes.call(reader, {"taskId": "MC-999"}).is_error
assert remind.call(reader, {"taskId": "MC-002"}).is_error
assert "daysLeft" in remind.call(agent, {"taskId": "MC-002", "daysLeft": 31}).texts[0]

TOOLS[remind.name] = remind
client = Client(headers={"host": "127.0.0.1:8000", "x-api-key": made["apiKey"]})
arguments = {"taskId": refund.key, "daysLeft": 3, "idempotencyKey": "monday"}
params = {"name": "remind", "arguments": arguments}

for attempt in (1, 2):
    message = {"jsonrpc": "2.0", "id": attempt, "method": "tools/call", "params": params}
    result = client.post("/mcp", message, "application/json").json()["result"]
    assert result == {"content": [{"type": "text", "text": "Due in 3 days"}]}
assert comments.list_comments(agent, task_id=refund.key).total == 1

# Overnight, an agent builds a requirement from a plan, and CI proves it.
rules = "## Rules\n- **FR-001**: A link lasts 10 minutes"
signing_in = initiatives.create_initiative(lead, name="Signing in", project_slug=slug)
create_prd_section(lead, initiative_id=signing_in.public_id, content=rules)


def state_of_the_rule():
    page, states = list_requirements(lead, initiative_id=signing_in.public_id)
    return page.rows[0].key, states[page.rows[0]].state


rule, _ = state_of_the_rule()
planned = {"ref": "links", "title": "Expire links", "requirement_ids": [rule]}
expiry = create_plan(agent, project_slug=slug, tasks=[planned]).tasks["links"]

claim = claims.claim_task(agent, task_id=expiry.key)
submission = submit_task(agent, task_id=expiry.key, summary="Links expire.")
assert (submission.task.status, submission.run) == (Status.USER_TESTING, claim.run)

results = f'<testsuite><testcase name="{expiry.key}/ac-1 expires"/></testsuite>'
report = read_reports([(results.encode(), "junit.xml")])
receipt = receive_report(lead, project_slug=slug, report=report, commit="a" * 40, branch="main")
assert (receipt.proven, receipt.is_verified) == (1, True)

review.accept(lead, task_ids=[expiry.key])
assert state_of_the_rule() == (rule, "built")

# The next morning, the lead undoes a run that went wrong.
claim = claims.claim_task(agent, task_id=refund.key)
tasks.update_task(agent, task_id=refund.key, title="Something else")
claims.release(agent, task_id=refund.key)
undoing.undo(lead, choosing.choose(lead, run_id=claim.run.public_id))
assert Task.objects.get(pk=refund.pk).title == "Refund"

print("The day's work is done.")
