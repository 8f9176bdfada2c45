"""Every write is one change set, which an undo reverses, and the undo of that makes again."""

import ast
import io
import sys
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.actor import Actor, Credential, Door
from accounts.errors import Refusal
from accounts.models import Member
from accounts.services import teams
from accounts.services.members import operator_of
from config.archives.exports.loading import load_export
from config.archives.exports.writing import write_export
from planning import demo
from planning.models import (
    Change,
    ChangeKind,
    ChangeSet,
    Evidence,
    Question,
    RequirementCheck,
    Run,
    SectionKind,
)
from planning.services.history import journal, restoring, undeleting
from planning.services.history.undo import needs, reversing, undoing
from planning.services.history.undo.choosing import Choice
from planning.services.projects import projects
from planning.services.specs import initiatives, passages, places, sections
from planning.services.tasks import briefings, bulk, links, media, tasks
from planning.services.tracing import acknowledging, criteria, overrides, requirement_pins
from planning.services.tracing.forges import hooks
from planning.services.transfer.spec_import import import_spec
from planning.services.transfer.sync.repositories import Checkout
from planning.services.transfer.sync.running import sync
from planning.services.transfer.sync.uploads import Upload
from planning.services.transfer.task_import.running import import_tasks
from planning.services.work import brakes, claims, leases, questions, review
from tests.cast import on_the_web
from tests.mcpserver.world import TABLES, filled, through
from tests.planning.history.timeline import EVERY_WRITE, Timeline, lived_in
from tests.planning.tracing.forges.delivering import GitHub
from tests.planning.tracing.reporting import junit, sha
from tests.support.database import rolled_back
from tests.support.exports import as_from_elsewhere, contents, zipped
from tests.support.installation import ROOT
from tests.support.planning_data import assert_same, live_data, undo_write
from tests.support.seeds import seeded_by_database


def test_a_project_is_not_undone(team):
    team.agent.call("create_project", name="New")
    outcome = undo_write(team.as_owner, ChangeSet.objects.latest("pk"))
    assert list(map(str, outcome.kept)) == ["New: A project cannot be deleted, so it stays."]
    assert outcome.change_set is None


NOT_UNDONE_HERE = {
    # These only take the write lock, for an event or for a run's books.
    *("push_notification", "renew_runs", "update_run", "mint_key"),
    # These only hand `writing` on to their callers.
    *("writing_content", "changing"),
    # Erasing is meant to be irreversible.
    "erase",
    # test_rehearsals.py undoes a report's early shares.
    "store_early_share",
}


def functions_that_write():
    return {
        function.name
        for path in (ROOT / "planning").rglob("*.py")
        for function in ast.parse(path.read_text()).body
        if isinstance(function, ast.FunctionDef)
        and any(
            isinstance(node, ast.Call) and ast.unparse(node.func) == "writing"
            for node in ast.walk(function)
        )
    }


def a_long_day(team, do, clock):
    """The writes that only pages, commands and the clock make, and the rarer kinds of the rest."""
    owner, agent, slug = team.as_owner, team.agent, team.project.slug
    own = lived_in(team)
    prd = {"kind": SectionKind.PRD, "initiative_id": own.initiative, "section_id": own.prd}

    # test_undo_of_every_operation.py undoes these. Here they only show which services they reach.
    for door, name in [*EVERY_WRITE, ("mcp", "create_project")]:
        for call in TABLES[door][name][1:]:
            with rolled_back():
                through(door, agent).accepted(name, **filled(call, own))

    with rolled_back():
        demo.fill_demo(owner)
    do(projects.update_project, owner, project_slug=slug, name="Renamed", done_policy="people")
    for is_listed in (True, False, True):
        member_id = team.teammate.public_id
        do(projects.set_listed, owner, project_slug=slug, member_id=member_id, is_listed=is_listed)
    do(projects.set_agent_projects, owner, agent_id=agent.id, project_slugs=[slug])

    for text, prune in [("A\n1\n## B\n2\n## C\n3", False), ("C\n4\n## A\n1\n## D\n5", True)]:
        file = io.BytesIO(f"# Kiln\n## {text}".encode())
        spec = do(import_spec, owner, project_slug=slug, file=file, prune=prune).initiative
    for name, title in [("", "Oven"), ("", "Stove"), ("Kiln", "Stove")]:
        file = io.BytesIO(f"---\ntitle: {title}\n---\n## {title} door\n## A".encode())
        do(import_spec, owner, project_slug=slug, file=file, name=name, path="oven.md")
    last = sections.list_sections(owner, spec, kind="prd")[-1]
    do(places.move_section, owner, section_id=last.public_id, is_upward=True)

    rows = ["ID,Title,Blocked by,Comment\n1,One,,Hello\n2,Two,1,\n", "3,Three,2,\n4,Four,3,\n"]
    for text in (rows[0], rows[0].replace("1,One,,", "1,One,5,") + rows[1] + "5,Five,,\n"):
        do(import_tasks, owner, project_slug=slug, file=io.BytesIO(text.encode()))

    header = "ID,Title,Parent,Blocked by,Labels,Acceptance criteria\n"
    for text in ("1,One,6,,a,Works\n2,Two\n6,Six", "1,Uno,7,,b,Works well\n2,Two,1\n7,Seven"):
        file = io.BytesIO((header + text).encode())
        do(import_tasks, owner, project_slug=slug, file=file, update=True)

    on_task = {"task_id": own.task}
    do(media.set_caption, owner, **on_task, media_id=own.media, caption="New", old_caption="own")
    do(team.attach, own.task)
    do(media.remove_media, owner, **on_task, media_id=own.media)
    do(criteria.edit_criterion, owner, **on_task, criterion_id="ac-1", based_on={}, title="New")
    do(agent.call, "add_comment", taskId=own.task, content="Once", idempotencyKey="k")
    for _ in range(2):
        reruns = [{"type": "pr", "ref": str(run), "check_name": "unit"} for run in range(60)]
        do(criteria.update_criterion, owner, **on_task, criterion_id="ac-1", test_refs=reruns)

    do(review.acknowledge_all, owner, task_ids=[own.other_task])
    do(sections.update_section, owner, **prd, content="# Changed  PRD!", minor=True)
    do(sections.update_section, owner, **prd, content="# own PRD")
    mark = briefings.get_briefing(owner, task_id=own.other_task).spec_version
    do(review.acknowledge_as_shown, owner, task_id=own.other_task, mark=mark, still_passing=[])
    do(review.change_sections, owner, **on_task, added={last.public_id}, removed={own.prd})

    do(agent.call, "claim_task", taskId=own.claimed_task, leaseSeconds=86_400)
    rules = "## Rules\n- FR-1 Pay by card\n- FR-2 Send a receipt"
    section = do(
        sections.create_prd_section, owner, initiative_id=own.initiative, content=rules
    ).prd
    first, second = (f"own initiative#FR-{number}" for number in (1, 2))
    traced = do(tasks.create_task, owner, project_slug=slug, title="T", requirement_ids=[first]).key
    do(requirement_pins.link_requirement, owner, task_id=traced, requirement_id=second)
    do(requirement_pins.set_role, owner, requirement_id=second, role="background")
    removed_key = section.requirements.get(label="FR-1").key
    for old, new, minor in [
        ("a receipt", "the receipt", True),
        ("FR-1 Pay by card", "FR-3 Cash", False),
    ]:
        do(
            passages.edit_spec,
            owner,
            section_id=section.public_id,
            old_text=old,
            new_text=new,
            minor=minor,
        )
    do(
        requirement_pins.relink,
        owner,
        task_id=traced,
        removed_key=removed_key,
        requirement_id="own initiative#FR-3",
    )
    do(acknowledging.acknowledge, owner, task_id=traced)

    for _ in range(3):
        do(agent.call, "claim_task", taskId=own.other_task, worker="w")
        clock.shift(timedelta(hours=1))
        do(leases.reap_expired)

    do(agent.call, "claim_task", taskId=own.task)
    do(agent.call, "claim_task", taskId=own.task, release=True)
    do(agent.call, "claim_task", taskId=own.task)
    do(review.move_tasks, owner, task_ids=[own.task, own.other_task], status="user-testing")
    edits = {"added_labels": ["a"], "removed_labels": [], "priority": "low"}
    do(bulk.edit_tasks, owner, task_ids=[own.task, own.other_task], **edits)
    do(review.send_back, owner, **on_task, comment="Not yet")
    do(review.accept, owner, task_ids=[own.other_task], comment="Good")
    do(review.move_tasks, owner, task_ids=[own.other_task], status="user-testing")
    do(review.accept_unless_failing, owner, task_ids=[own.other_task])

    do(links.link_tasks, owner, **on_task, linked_task_id=own.other_task, link_type="blocks")
    do(links.unlink_tasks, owner, **on_task, link_id=own.link)
    do(bulk.delete_tasks, owner, task_ids=[own.task])
    do(sections.delete_section, owner, **prd)
    do(initiatives.delete_initiative, owner, initiative_id=own.initiative)
    do(initiatives.delete_initiative, owner, initiative_id=spec.public_id)
    do(undeleting.undelete_initiative, owner, initiative_id=own.initiative)
    do(undeleting.undelete_section, owner, section_id=own.prd)
    do(restoring.restore_task, owner, **on_task)

    for box in (b"[ ]", b"[x]"):
        files = [Upload("specs/001-a/tasks.md", b"- " + box + b" T001 From a file")]
        do(sync, owner, project_slug=slug, files=files, checkout=Checkout("a" * 40, branch="main"))

    reports_on_a_requirement(team, do, clock)
    pull_requests(team, do, clock)
    runs_and_questions(team, do, clock)

    leaver = on_the_web(team.teammate)
    for is_claimed in (True, False):
        task = do(tasks.create_task, leaver, project_slug=slug, title="Theirs", assignee_id="me")
        if is_claimed:
            do(claims.claim_task, leaver, task_id=task.key)
    do(teams.remove_member, owner, member_id=team.teammate.public_id)


def reports_on_a_requirement(team, do, clock):
    owner, slug = team.as_owner, team.project.slug
    spec = do(initiatives.create_initiative, owner, project_slug=slug, name="Guarded").public_id
    prd = do(
        sections.create_prd_section, owner, initiative_id=spec, content="## Guard\nIt holds"
    ).prd
    key = prd.requirements.get().key
    task = do(tasks.create_task, owner, project_slug=slug, title="T", requirement_ids=[key]).key

    def report(outcome, branch):
        clock.shift(timedelta(minutes=1))
        run = {"file": junit({key: outcome}), "commit": sha(timezone.now()), "branch": branch}
        do(team.agent.rest.accepted, "report_tests", projectSlug=slug, **run)

    for outcome in ("pass", "fail", "pass", "skip", "pass"):
        report(outcome, task)
    do(tasks.set_status, owner, task_id=task, status="done")
    for outcome in ("pass", "pass", "fail", "pass", "fail"):
        report(outcome, "main")

    for override, table, owned in [
        (overrides.override, Evidence.objects.filter(criterion__task__key=task), {"task_id": task}),
        (overrides.override_for_requirement, RequirementCheck.objects, {"requirement_id": key}),
    ]:
        do(override, owner, **owned, result_id=overrides.id_of(table.last()), reason="Flaky")


def runs_and_questions(team, do, clock):
    owner, agent = team.as_owner, team.agent
    key = do(agent.new_task, status="todo")

    do(agent.call, "claim_task", taskId=key)
    do(agent.call, "claim_task", taskId=key, release=True, failed=True, note="It broke")
    do(agent.call, "claim_task", taskId=key)
    do(brakes.stop_run, owner, run_id=Run.objects.last().public_id)

    key = do(agent.new_task, status="todo")
    do(agent.call, "claim_task", taskId=key)
    do(questions.ask, actor_of(agent), task_id=key, text="Which?", wait_seconds=1)
    clock.shift(timedelta(minutes=1))
    do(questions.end_abandoned_waits)
    do(questions.answer, owner, question_id=Question.objects.last().public_id, answer="That")
    do(agent.call, "ask_human", question="Why?")
    do(questions.dismiss, owner, question_id=Question.objects.last().public_id)

    do(agent.call, "claim_task", taskId=key)
    do(agent.call, "submit_task", taskId=key, summary="Done")

    do(agent.call, "claim_task", taskId=do(agent.new_task))
    Member.objects.filter(pk=agent.member.pk).update(is_active=False)
    do(leases.reap_without_access)


def actor_of(agent):
    return Actor(agent.member, Credential(Door.KEY))


def pull_requests(team, do, clock):
    owner, slug = team.as_owner, team.project.slug
    do(projects.update_project, owner, project_slug=slug, merge_policy="accepts")
    do(hooks.connect, owner, project_slug=slug, forge="github")
    do(hooks.rotate_secret, owner, project_slug=slug, forge="github")
    github = GitHub(team, lambda: clock.shift(timedelta(minutes=1)) or timezone.now())
    key = do(tasks.create_task, owner, project_slug=slug, title="T").key
    do(team.agent.call, "claim_task", taskId=key)

    do(github.pull, "opened", branch="unnamed", title=key)
    do(github.check, "failure")
    for title in ("Unnamed", key):
        do(github.pull, "edited", title=title)
    for action in ("closed", "reopened", "merged"):
        do(github.pull, action)
    do(github.check, "success")
    do(team.agent.call, "update_task_status", taskId=key, status="todo")
    do(hooks.disconnect, owner, project_slug=slug, forge="github")


@pytest.fixture
def even_failures(monkeypatch):
    """Let an undo remove verified failures, so that it can get back to every earlier state."""
    for module in (reversing, needs):
        monkeypatch.setattr(module, "is_verified_failure", lambda row: False)


def test_every_service_and_every_kind_of_change_is_undone(team, clock, monkeypatch, even_failures):
    callers, start_journal = set(), journal.Journal.__init__

    def note_callers(*arguments):
        frame = sys._getframe()
        while frame := frame.f_back:
            callers.add(frame.f_code.co_name)
        start_journal(*arguments)

    monkeypatch.setattr(journal.Journal, "__init__", note_callers)
    timeline = Timeline(team.as_owner)
    a_long_day(team, timeline.do, clock)

    # Nothing goes back to a member who has left.
    Member.objects.update(is_active=True)
    timeline.walk_back()
    timeline.walk_forward()

    assert functions_that_write() - callers - NOT_UNDONE_HERE == set()
    reversed_kinds = Change.objects.filter(change_set__in=timeline.states).values_list("kind")
    assert {kind for (kind,) in reversed_kinds} == set(ChangeKind.values) - {"erased", "undone"}


def test_history_that_was_exported_and_loaded_is_still_undone(team, clock, tmp_path, even_failures):
    a_long_day(team, lambda write, *args, **kwargs: write(*args, **kwargs), clock)
    before, file = live_data(), io.BytesIO()
    write_export(team.as_owner, file)

    organization, _ = load_export(zipped(as_from_elsewhere(contents(file)), tmp_path))
    admin = operator_of(organization.public_id)
    everything = Choice(Change.objects.filter(project__organization=organization), admin.member)
    undoing.undo(admin, everything)

    # The cast's own project was made without history, as are all agents.
    assert {name for name, *_ in live_data() - before} == {"Agent", "Project"}


def random_writes(own):
    task = st.sampled_from([own.task, own.other_task, own.claimed_task, own.deleted_task])
    section = st.sampled_from([(SectionKind.PRD, own.prd), (SectionKind.TECH_SPEC, own.tech_spec)])
    status = st.sampled_from(["backlog", "todo", "in-progress", "blocked", "user-testing"])
    criterion = st.fixed_dictionaries(
        {"id": st.sampled_from(["ac-1", "AC_2", "ac-3"])},
        optional={
            "title": st.sampled_from(["", "T"]),
            "status": st.sampled_from(["passed", "failed"]),
            "test_refs": st.lists(
                st.fixed_dictionaries({"type": st.just("pr"), "ref": st.sampled_from("012")}),
                max_size=3,
            ),
        },
    )

    def of(service, **arguments):
        return st.tuples(st.just(service), st.fixed_dictionaries(arguments))

    def of_section(service, **arguments):
        ids = {"initiative_id": st.just(own.initiative)}
        return section.flatmap(
            lambda each: of(
                service, kind=st.just(each[0]), section_id=st.just(each[1]), **ids, **arguments
            )
        )

    return st.one_of(
        of(tasks.update_task, task_id=task, criteria=st.lists(criterion, max_size=3)),
        of(
            tasks.update_task, task_id=task, spec_section_ids=st.lists(st.just(own.prd), max_size=1)
        ),
        of(tasks.update_task, task_id=task, assignee_id=st.sampled_from([None, "me"])),
        of(tasks.set_status, task_id=task, status=status),
        *(
            of(service, task_id=task)
            for service in (tasks.delete_task, restoring.restore_task, acknowledging.acknowledge)
        ),
        *(of(service, task_id=task) for service in (claims.claim_task, claims.release)),
        of(links.link_tasks, task_id=task, linked_task_id=task, link_type=st.just("blocks")),
        of_section(sections.update_section, content=st.sampled_from("ab "), minor=st.booleans()),
        of_section(sections.delete_section, delete_paired=st.booleans()),
        of(undeleting.undelete_section, section_id=st.sampled_from([own.prd, own.tech_spec])),
    )


def test_any_sequence_of_writes_is_undone_one_by_one_or_at_once(team):
    own = lived_in(team)

    @seeded_by_database
    @settings(max_examples=8)
    @given(st.lists(random_writes(own), min_size=8, max_size=12))
    def check(writes):
        with rolled_back():
            before, timeline = live_data(), Timeline(team.as_owner)
            for service, arguments in writes:
                with suppress(Refusal):
                    timeline.do(service, team.as_owner, **arguments)
            with rolled_back():
                timeline.walk_back()

            everything = Choice(Change.objects.filter(change_set__in=timeline.states), team.owner)
            outcome = undoing.undo(team.as_owner, everything)
            assert_same(live_data(), before)
            if outcome.change_set:
                undo_write(team.as_owner, outcome.change_set)
                assert_same(live_data(), timeline.now)

    check()


def test_a_forgotten_write_is_noticed(team):
    own, timeline = lived_in(team), Timeline(team.as_owner)

    def write_past_the_journal():
        team.agent.call("add_comment", taskId=own.task, content="Cover")
        Evidence.objects.update(is_outdated=True)

    timeline.do(write_past_the_journal)
    with pytest.raises(AssertionError):
        timeline.walk_back()
