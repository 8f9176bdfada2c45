"""No write parses, renders or compares texts while other writers wait for it."""

import sys
import traceback
from contextlib import contextmanager

import pytest
from django.db import transaction

from planning.api.routes import ROUTES
from planning.operations.base import Effect
from planning.richtext.meaning import meaning_digest
from planning.services.history import journal
from planning.services.tasks import bulk
from tests.mcpserver.world import EVERY_CALL, TABLES, filled, furnish, through
from tests.support.syncing import Repo

SLOW_CODE = ("/planning/richtext/", "/markdown_it/", "/markdownify/", "/html/parser.py")
# These only cut out lines that were found before, or look for names in plain text.
QUICK_FUNCTIONS = {"lines_in", "mentioned_in"}
RULES = "<h2>Rules</h2><ul><li>FR-001: A PRD lasts {} days</li><li>FR-002: Tax is shown</li></ul>"


def forget_what_was_parsed():
    modules = [each for name, each in sys.modules.items() if name.startswith("planning.")]
    for function in (each for module in modules for each in vars(module).values()):
        if callable(function) and hasattr(type(function), "cache_clear"):
            function.cache_clear()


@pytest.fixture
def slow_calls(monkeypatch):
    """Each call into slow code under the lock, with the functions that led to it."""
    found, locked_transaction = set(), journal.locked_transaction

    def is_slow(frame):
        return any(each in frame.f_code.co_filename for each in SLOW_CODE)

    def note(frame, event, _):
        if event == "call" and is_slow(frame):
            stack = [each for each, _ in traceback.walk_stack(frame)]
            entry = max(place for place, each in enumerate(stack) if is_slow(each))
            names = [each.f_code.co_name for each in stack[entry : entry + 7]]
            if names[0] not in QUICK_FUNCTIONS:
                found.add(" < ".join(names))

    @contextmanager
    def watched(*arguments):
        with locked_transaction(*arguments):
            sys.setprofile(note)
            try:
                yield
            finally:
                sys.setprofile(None)

    monkeypatch.setattr(journal, "locked_transaction", watched)
    return found


@pytest.fixture
def own(team):
    """A furnished project whose spec is HTML, and one of whose tasks has drifted."""
    own = furnish(team, team.agent, team.project, "own")
    section = {"initiativeId": own.initiative, "sectionId": own.prd}

    team.agent.call("update_prd_section", **section, content=RULES.format(10))
    listed = team.agent.rest.accepted("list_requirements")["results"]
    own.requirement = listed[0]["id"]
    own.drifted = team.agent.new_task(requirementIds=[own.requirement])
    for task in (own.task, own.other_task):
        team.agent.call("get_task_directive", taskId=task)
        team.agent.call("acknowledge_spec_change", taskId=task)

    team.agent.call("update_prd_section", **section, content=RULES.format(5))
    for task in (own.task, own.other_task, own.drifted):
        team.agent.call("get_task_directive", taskId=task)
    team.agent.call("acknowledge_spec_change", taskId=own.task)
    return own


def test_the_watch_sees_parsing(team, slow_calls):
    forget_what_was_parsed()
    with journal.writing(team.as_owner):
        meaning_digest("Some *text*")
    assert [each.split(" < ")[0] for each in slow_calls] == ["meaning_digest"]


def test_no_operation_does_slow_work_under_the_lock(team, own, slow_calls):
    calls = [
        (through(door, team.agent), name, filled(call, own))
        for door, name in EVERY_CALL
        for call in TABLES[door][name][1:]
        if name not in ROUTES or ROUTES[name].operation.effect is not Effect.READS
    ]
    mention = f"<b>@{team.teammate.name}</b>, look"
    calls += [
        (team.agent, "acknowledge_spec_change", {"taskId": own.drifted}),
        (team.agent, "add_comment", {"taskId": own.task, "content": mention}),
        (team.agent, "update_task", {"taskId": own.task, "description": mention}),
    ]

    for caller, name, arguments in calls:
        forget_what_was_parsed()
        with transaction.atomic():
            caller.accepted(name, **arguments)
            transaction.set_rollback(True)

    forget_what_was_parsed()
    bulk.edit_tasks(team.as_owner, task_ids=[own.task], added_labels=["ui"], removed_labels=[])
    assert not slow_calls, "\n".join(sorted(slow_calls))


def test_a_later_sync_does_no_slow_work_under_the_lock(agent, slow_calls):
    repo = Repo(agent.rest)
    for minutes, label in ((10, "FR-001"), (5, "FR-002")):
        repo.write("specs/001-a/spec.md", f"# A\n## Rules\n- FR-001: {minutes} min\n- FR-002: Tax")
        repo.write("specs/001-a/tasks.md", f"- [ ] T001 End a link in {minutes} minutes ({label})")
        forget_what_was_parsed()
        assert repo.sync(headers={"Idempotency-Key": label})["changed"]

    assert not slow_calls, "\n".join(sorted(slow_calls))
