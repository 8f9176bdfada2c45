"""Undoing one member's changes while others have gone on working."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.errors import Contested, Invalid, NotAllowed, NotFound
from accounts.services import teams
from planning.models import (
    Change,
    ChangeSet,
    Claim,
    Comment,
    Evidence,
    Initiative,
    Link,
    Requirement,
    Run,
    Section,
    Task,
)
from planning.services.history import undeleting
from planning.services.history.undo import choosing, undoing
from planning.services.projects import projects
from planning.services.tasks import comments, links, tasks
from planning.services.tracing import acknowledging
from planning.services.tracing.trace import acceptances
from planning.services.transfer.task_import.running import import_tasks
from tests.cast import Team
from tests.planning.history.night import FAIL, PASS, RULES, stored
from tests.planning.tracing.reporting import states
from tests.support.database import everything_stored, rolled_back
from tests.support.planning_data import assert_same, live_data, undo_write


def mixed_changes(night):
    """Thirty calls of the rogue, and between them, as callables, a person's edits."""
    t, spec, person = night.tasks, {"initiativeId": night.initiative}, night.person
    new = {"projectSlug": "mission-control"}
    return [
        ("update_task", {"taskId": t[0], "title": "Spoilt", "priority": "low"}),
        lambda: tasks.update_task(person, task_id=t[0], title="A better title"),
        ("update_task", {"taskId": t[1], "description": "Spoilt", "labels": ["junk"]}),
        ("update_task", {"taskId": t[0], "acceptanceCriteriaSections": [{"id": "ac-2"}]}),
        ("update_task", {"taskId": t[2], "specSectionIds": []}),
        ("update_task", {"taskId": t[3], "requirementIds": ["MC-R2"]}),
        lambda: tasks.update_task(person, task_id=t[3], priority="critical"),
        ("update_task", {"taskId": t[4], "parentId": t[5], "dueDate": "2031-01-01"}),
        ("update_task", {"taskId": t[6], "assigneeId": "me", "initiativeId": "null"}),
        ("update_task_status", {"taskId": t[7], "status": "user-testing"}),
        ("update_task_status", {"taskId": t[7], "status": "done"}),
        ("update_criterion", {"taskId": t[8], **PASS}),
        ("update_criterion", {"taskId": t[9], **FAIL}),
        lambda: comments.add_comment(person, task_id=t[8], content="Is this right?"),
        ("add_comment", {"taskId": t[8], "content": "Spam"}),
        ("unlink_tasks", {"taskId": t[0], "linkId": night.link}),
        ("link_tasks", {"taskId": t[1], "linkedTaskId": t[0], "linkType": "blocks"}),
        ("claim_task", {"taskId": t[2]}),
        ("ask_human", {"taskId": t[2], "question": "May I?"}),
        ("claim_task", {"taskId": t[6]}),
        ("update_prd_section", spec | {"sectionId": night.prd, "content": "## Paying\n- FR-9 No"}),
        lambda: tasks.set_status(person, task_id=t[9], status="backlog"),
        ("acknowledge_spec_change", {"taskId": t[8]}),
        ("acknowledge_spec_change", {"taskId": t[9]}),
        ("delete_prd_section", spec | {"sectionId": night.other_prd}),
        ("create_prd_section", spec | {"content": "## Mining\nMine coins."}),
        ("create_tech_spec_section", spec | {"content": "Miner", "prdSectionId": night.prd}),
        ("update_initiative", spec | {"name": "Spoilt", "status": "archived"}),
        ("create_task", new | {"title": "Noise", "blockedBy": [t[3]], "parentId": t[5]}),
        ("create_initiative", new | {"name": "Noise"}),
        ("delete_task", {"taskId": t[5]}),
        ("delete_task", {"taskId": t[1]}),
        ("delete_initiative", spec),
        lambda: tasks.update_task(person, task_id=t[4], labels=["pay", "urgent"]),
        ("update_task", {"taskId": t[4], "title": "Spoilt again"}),
    ]


def test_a_rogues_changes_are_undone_but_not_a_persons_and_the_undo_can_be_undone(night):
    steps = mixed_changes(night)
    assert sum(not callable(step) for step in steps) == 30

    with rolled_back():
        for step in filter(callable, steps):
            step()
        without_the_rogue, coverage = without_comments(live_data()), coverage_of(night)

    for step in steps:
        step() if callable(step) else night.rogue.call(step[0], **step[1])
    damaged, writes = live_data(), ChangeSet.objects.count()

    assert night.undo() == ["MC-001: Its title is kept, as Acme Teammate changed it afterwards."]
    assert ChangeSet.objects.count() == writes + 1
    assert_same(without_comments(live_data()), without_the_rogue)
    assert coverage_of(night) == coverage
    assert [each.content for each in Comment.objects.all()] == ["Is this right?"]
    assert "MC-005" in night.agent.call("search_tasks", query="urgent")
    assert "MC-" not in night.agent.call("search_tasks", query="spoilt")

    undo = night.outcome.change_set
    night.undo()
    assert night.outcome.change_set is None

    redo = undo_write(night.admin, undo).change_set
    assert_same(live_data(), damaged)
    assert not Change.objects.filter(member=night.rogue.member, is_undone=True).exists()

    undo_write(night.admin, redo)
    assert_same(without_comments(live_data()), without_the_rogue)
    assert Change.objects.filter(member=night.rogue.member, is_undone=True).exists()


def coverage_of(night):
    return [
        night.agent.call(tool, initiativeId=night.initiative)
        for tool in ("get_coverage", "list_requirements")
    ]


def without_comments(data):
    """A comment that is made twice has another id and time."""
    return type(data)({row: count for row, count in data.items() if row[0] != "Comment"})


def test_a_preview_changes_nothing_and_a_confirmation_covers_only_what_it_showed(night):
    night.rogue.call("update_task", taskId=night.one, title="Spoilt")
    before = everything_stored()
    preview = undoing.preview(night.admin, night.choice())
    assert (len(preview.reversed), everything_stored()) == (1, before)

    night.rogue.call("update_task", taskId=night.two, title="Spoilt")
    with pytest.raises(Contested, match="more changes since this preview"):
        undoing.undo(night.admin, night.choice(), previewed=preview.mark)
    assert stored(night.one).title == "Spoilt"


@pytest.mark.parametrize(("is_same_task", "plans"), [(True, 2), (False, 1)])
def test_a_write_between_plan_and_lock_is_not_overwritten(night, monkeypatch, is_same_task, plans):
    night.rogue.call("update_task", taskId=night.one, title="Spoilt")
    made, plan_for, edited = [], undoing.plan_for, night.one if is_same_task else night.three

    def plan_and_be_overtaken(*arguments):
        made.append(plan_for(*arguments))
        if len(made) == 1:
            tasks.update_task(night.person, task_id=edited, title="Just in time")
        return made[-1]

    monkeypatch.setattr(undoing, "plan_for", plan_and_be_overtaken)
    night.undo()
    assert (stored(edited).title, len(made)) == ("Just in time", plans)


def test_a_write_that_commits_after_a_later_one_of_another_project_is_kept(night, monkeypatch):
    """On PostgreSQL, projects write side by side, so a lower key may be committed later."""
    night.rogue.call("update_task", taskId=night.one, title="Spoilt")
    night.team.add_project("other", "OT")
    night.agent.new_task(projectSlug="other")
    gap, plan_for = Change.objects.latest("pk").pk, undoing.plan_for
    Change.objects.filter(pk=gap).update(id=gap + 1_000)

    def plan_and_be_overtaken(*arguments):
        monkeypatch.setattr(undoing, "plan_for", plan_for)
        plan = plan_for(*arguments)
        tasks.update_task(night.person, task_id=night.one, title="Just in time")
        Change.objects.filter(member=night.person.member).update(id=gap)
        return plan

    monkeypatch.setattr(undoing, "plan_for", plan_and_be_overtaken)
    night.undo()
    assert stored(night.one).title == "Just in time"


def test_stored_states_follow_an_undo_and_its_undo(night):
    for key in night.tasks:
        for criterion_id in ("ac-1", "ac-2"):
            night.agent.call("update_criterion", taskId=key, **PASS | {"criterionId": criterion_id})
        tasks.set_status(night.admin, task_id=key, status="done")
    assert states() == ["built", "built", "no-task"]

    for damage in [
        lambda: night.rogue.call("update_criterion", taskId=night.one, **FAIL),
        lambda: night.rogue.call("update_task", taskId=night.two, requirementIds=["MC-R3"]),
        lambda: night.rogue.new_task(specSectionIds=[night.prd]),
        lambda: night.rewrite(night.rogue, RULES.replace("card", "cash")),
        lambda: night.rogue.call("delete_initiative", initiativeId=night.initiative),
    ]:
        with rolled_back():
            damage()
            damaged = states()
            night.undo()
            assert states() == ["built", "built", "no-task"] != damaged
            undo_write(night.admin, night.outcome.change_set)
            assert states() == damaged


def test_a_value_that_a_person_chose_again_is_theirs(night):
    night.rogue.call("update_task", taskId=night.one, priority="high")
    for priority in ("low", "high"):
        tasks.update_task(night.person, task_id=night.one, priority=priority)

    assert night.undo() == ["MC-001: Its priority is kept, as Acme Teammate changed it afterwards."]
    assert stored(night.one).priority == "high"


def test_an_undo_of_a_persons_second_edit_leaves_their_first_standing(night):
    def add_third(title):
        return [{"id": "ac-1"}, {"id": "ac-2"}, {"id": "ac-3", "title": title}]

    night.rogue.call("update_task", taskId=night.one, acceptanceCriteriaSections=add_third("Junk"))
    for title in ("Mine", "A slip"):
        tasks.update_task(night.person, task_id=night.one, criteria=add_third(title))
    undo_write(night.person, ChangeSet.objects.latest("pk"))

    assert night.undo() == ["MC-001: Criterion ac-3 stays, as Acme Teammate changed it afterwards."]
    assert stored(night.one).criteria.get(key="ac-3").title == "Mine"


def test_more_changes_than_the_limit_are_undone_in_parts(night, monkeypatch):
    monkeypatch.setattr(choosing, "CHANGES_LIMIT", 2)
    night.rogue.call("update_task", taskId=night.one, title="Spoilt")
    midnight = timezone.now()
    for key in (night.two, night.three):
        night.rogue.call("update_task", taskId=key, title="Spoilt")

    with pytest.raises(Invalid, match="Undo from a later time first"):
        night.undo()
    undoing.undo(night.admin, choosing.choose(night.admin, member_id="Rogue", since=midnight))
    night.undo()
    assert not Task.objects.filter(title="Spoilt").exists()


def test_a_link_that_an_acknowledgement_removed_is_named(night):
    night.rogue.call("delete_prd_section", initiativeId=night.initiative, sectionId=night.prd)
    for key in (night.one, night.two):
        acknowledging.acknowledge(night.person, task_id=key)

    reason = "as Acme Teammate removed the link afterwards"
    assert sorted(night.undo()) == [
        f"Paying: {key} does not implement it again, {reason}." for key in (night.one, night.two)
    ]


def test_what_was_kept_can_be_undone_once_the_later_change_is(night):
    night.rogue.call("update_task", taskId=night.one, title="Spoilt", priority="low")
    tasks.update_task(night.person, task_id=night.one, title="Mine")
    persons = ChangeSet.objects.latest("pk")
    night.undo()

    undo_write(night.person, persons)
    assert (night.undo(), stored(night.one).title) == ([], "Task 0")


def test_what_others_have_built_on_is_not_deleted(night):
    rogue = night.rogue
    initiative = rogue.new_initiative("Theirs")
    section = rogue.create("create_prd_section", initiativeId=initiative, content="# Rule")
    parent, discussed, unused = (rogue.new_task(name) for name in ("Parent", "Discussed", "Unused"))
    rogue.call("update_task", taskId=discussed, title="Renamed")
    night.agent.new_task(parentId=parent, specSectionIds=[section])
    comments.add_comment(night.person, task_id=discussed, content="Good idea")

    kept = night.undo()
    assert f"{parent}: It is not deleted, as one of its subtasks stays." in kept
    assert f"{discussed}: It is not deleted, as Acme Teammate worked on it afterwards." in kept
    assert "Rule: It is not deleted, as a task implements it." in kept
    assert [bool(stored(key).deleted_at) for key in (parent, discussed, unused)] == [0, 0, 1]
    assert stored(discussed).title == "Discussed"

    rule = Section.objects.get(public_id=section)
    assert (rule.pair.deleted_at, rule.initiative.deleted_at) == (None, None)
    assert rule.requirements.count() == 1


def test_what_an_undo_deleted_can_be_restored_from_the_deleted_page(night):
    initiative = night.rogue.new_initiative("Theirs")
    section = night.rogue.create("create_prd_section", initiativeId=initiative, content=RULES)
    task = night.rogue.new_task(specSectionIds=[section])
    before = live_data()
    night.undo()
    assert not Initiative.objects.filter(name="Theirs").exists()

    undeleting.undelete_initiative(night.admin, initiative_id=initiative)
    night.agent.call("restore", taskId=task)
    assert_same(live_data(), before)


def test_no_cycle_comes_back(night):
    night.agent.call("update_task", taskId=night.tasks[4], parentId=night.three)
    night.rogue.call("unlink_tasks", taskId=night.one, linkId=night.link)
    night.rogue.call("update_task", taskId=night.tasks[4], parentId="null")
    night.block(night.agent, night.two, night.one)
    tasks.update_task(night.person, task_id=night.three, parent_id=night.tasks[4])

    assert night.undo() == [
        "MC-002: A former blocker is left out, as it would now close a cycle.",
        "MC-005: It has no parent, as its former one would now close a cycle.",
    ]
    assert [str(each) for each in Link.objects.all()] == ["MC-002 blocks MC-001"]


def test_a_deleted_task_comes_back_without_the_link_that_would_close_a_cycle(night):
    night.block(night.agent, night.two, night.three)
    night.rogue.call("delete_task", taskId=night.two)
    night.block(night.agent, night.three, night.one)

    assert len(night.undo()) == 1
    assert (stored(night.two).deleted_at, Link.objects.count()) == (None, 2)


def test_a_link_or_criterion_that_was_made_again_is_not_doubled(night):
    night.rogue.call("unlink_tasks", taskId=night.one, linkId=night.link)
    night.rogue.call("update_task", taskId=night.one, acceptanceCriteriaSections=[{"id": "ac-2"}])
    links.link_tasks(night.person, task_id=night.one, linked_task_id=night.two, link_type="blocks")
    criteria = [{"id": "AC_1", "title": "Mine"}, {"id": "ac-2"}]
    tasks.update_task(night.person, task_id=night.one, criteria=criteria)

    night.undo()
    assert Link.objects.count() == 1
    assert [each.key for each in stored(night.one).criteria.all()] == ["AC_1", "ac-2"]
    assert not Evidence.objects.exists()


def test_nothing_goes_back_to_what_has_gone_since(night):
    leaver = night.team.add_person("Leaver")
    tasks.update_task(night.person, task_id=night.one, assignee_id="Leaver")
    tasks.update_task(night.person, task_id=night.tasks[4], parent_id=night.three)
    night.rogue.call("update_task", taskId=night.one, assigneeId="me", initiativeId="null")
    night.rogue.call("update_task", taskId=night.tasks[4], parentId="null")
    night.rogue.call("delete_prd_section", initiativeId=night.initiative, sectionId=night.other_prd)
    teams.remove_member(night.admin, member_id=leaver.public_id)
    night.agent.call("delete_task", taskId=night.three)
    night.agent.call("delete_initiative", initiativeId=night.initiative)

    night.undo()
    task = stored(night.one)
    assert (task.assignee, task.initiative, stored(night.tasks[4]).parent) == (None, None, None)
    assert (Section.objects.count(), Requirement.objects.count()) == (0, 0)


def test_a_task_at_the_end_of_a_long_line_of_parents_is_undone(night):
    rows = "".join(f"{number},Level,{number - 1 or ''}\n" for number in range(1, 601))
    file = io.BytesIO(f"ID,Title,Parent\n{rows}".encode())
    import_tasks(night.person, project_slug="mission-control", file=file)
    night.rogue.call("update_task", taskId="MC-610", title="Spoilt")

    night.undo()
    assert (stored("MC-610").title, stored("MC-610").parent.key) == ("Level", "MC-609")


def test_a_parent_follows_subtasks_that_others_finished_meanwhile(night):
    parent = night.agent.new_task(status="todo")
    first, second = (night.agent.new_task(parentId=parent, status="todo") for _ in range(2))
    tasks.set_status(night.person, task_id=first, status="done")
    night.rogue.call("update_task_status", taskId=first, status="todo")
    tasks.set_status(night.person, task_id=second, status="done")

    night.undo()
    assert (stored(first).status, stored(parent).status) == ("done", "user-testing")
    accepted = acceptances.last_moves_to_done(night.team.project)[stored(first).public_id]
    assert accepted.member == night.person.member


def test_a_link_to_a_section_comes_back_drifted_if_the_section_has_changed(night):
    night.rogue.call("update_task", taskId=night.one, specSectionIds=[])
    night.rewrite(night.agent, RULES + "\n- FR-3 Take cash")
    assert not stored(night.one).is_drifted

    night.undo()
    assert stored(night.one).is_drifted


def test_a_link_that_was_away_follows_minor_edits_and_a_first_text(night):
    night.rogue.call("update_task", taskId=night.one, specSectionIds=[])
    night.rogue.call("update_task", taskId=night.two, requirementIds=[])
    night.rewrite(night.agent, RULES.replace("by card", "by a card"), minor=True)
    pair = {"initiativeId": night.initiative, "prdSectionId": night.prd}
    night.agent.call("create_tech_spec_section", **pair, content="Use the gateway.")

    assert night.undo() == []
    assert (stored(night.one).pins.count(), stored(night.two).requirement_pins.count()) == (2, 1)
    assert not Task.objects.filter(is_drifted=True).exists()


def test_a_section_is_blank_again_so_that_its_next_text_drifts_nothing(night):
    pair = {"initiativeId": night.initiative, "prdSectionId": night.prd}
    night.rogue.call("create_tech_spec_section", **pair, content="Mine coins.")
    night.undo()
    night.agent.call("create_tech_spec_section", **pair, content="Use the gateway.")
    assert not Task.objects.filter(is_drifted=True).exists()


def test_a_submission_goes_on_with_the_checks_that_came_meanwhile(night):
    key = night.agent.new_task(status="todo", acceptanceCriteriaSections=[{"id": "ac-1"}])
    projects.update_project(night.admin, project_slug="mission-control", evidence_policy="verified")
    night.agent.call("claim_task", taskId=key)
    night.agent.call("submit_task", taskId=key, summary="Done")
    night.rogue.call("update_task_status", taskId=key, status="backlog")
    night.ci.call("update_criterion", taskId=key, **PASS)

    night.undo()
    assert stored(key).status == "user-testing"


def test_a_text_that_another_has_edited_since_stays_with_its_requirements(night):
    night.rewrite(night.rogue, RULES + "\n- FR-3 Take gold")
    night.rewrite(night.agent, RULES + "\n- FR-3 Take gold\n- FR-4 Take cash")
    before = live_data()
    night.rewrite(night.rogue, "Nothing")

    assert night.undo() == ["Paying: Its text is kept, as Acme Agent changed it afterwards."]
    assert_same(live_data(), before)


def test_undoing_a_minor_edit_drifts_nothing(night):
    night.rewrite(night.rogue, RULES.replace("a receipt", "the receipt"), minor=True)
    assert Change.objects.filter(kind="minor-edit").exists()
    night.agent.new_task(specSectionIds=[night.prd])
    night.agent.new_task(requirementIds=["MC-R2"])

    assert night.undo() == []
    assert not Task.objects.filter(is_drifted=True).exists()


def test_undoing_a_run_stops_it_and_leaves_its_cost_and_other_runs(night):
    night.rogue.call("claim_task", taskId=night.one)
    night.rogue.call("submit_task", taskId=night.one, summary="Done", usage={"costUsd": 2})
    night.rogue.call("claim_task", taskId=night.three)
    night.rogue.call("update_task", taskId=night.tasks[4], title="Spoilt")
    first, second = Run.objects.order_by("pk")

    undoing.undo(night.admin, choosing.choose(night.admin, run_id=second.public_id))
    assert (stored(night.three).status, stored(night.three).assignee) == ("todo", None)
    assert (stored(night.tasks[4]).title, stored(night.one).status) == ("Task 4", "user-testing")
    assert "ended" in night.rogue.refused("claim_task", taskId=night.three, worker=second.public_id)

    undoing.undo(night.admin, choosing.choose(night.admin, run_id=first.public_id))
    runs = Run.objects.order_by("pk").values_list("outcome", "cost_usd")
    assert (stored(night.one).status, list(runs)) == ("todo", [("submitted", 2), ("stopped", 0)])


def test_a_claim_whose_run_has_ended_is_not_held_again(night):
    night.agent.call("claim_task", taskId=night.one)
    tasks.set_status(night.person, task_id=night.one, status="todo")

    [remark] = undo_write(night.person, ChangeSet.objects.latest("pk")).kept
    assert "in progress with no claim" in remark.text
    assert (stored(night.one).status, Claim.objects.get().state) == ("in-progress", "ended")
    night.agent.call("claim_task", taskId=night.one)


def test_anothers_claim_keeps_its_task(night):
    night.rogue.call("update_task", taskId=night.one, assigneeId=night.agent.id)
    night.agent.call("claim_task", taskId=night.one)

    night.undo()
    assert (stored(night.one).assignee, Claim.objects.get().state) == (night.agent.member, "held")


def test_an_undone_import_can_be_made_again(night):
    def run_import():
        file = io.BytesIO(b"ID,Title\n1,Imported")
        import_tasks(night.person, project_slug="mission-control", file=file)
        return ChangeSet.objects.latest("pk")

    undo = undo_write(night.person, run_import()).change_set
    run_import()
    assert Task.objects.live().filter(title="Imported").count() == 1
    undo_write(night.person, undo)
    assert Task.objects.live().filter(title="Imported").count() == 2


def test_those_involved_hear_of_it(night):
    night.rogue.call("update_task_status", taskId=night.one, status="blocked")
    night.undo()
    event = night.agent.events()[-1]
    assert (event["type"], event["payload"]["reason"]) == ("task:status_changed", "undone")
    assert "moved it from blocked to todo (undo)" in night.agent.call(
        "get_history", taskId=night.one
    )


def test_only_an_admin_undoes_anothers_changes(night):
    night.rogue.call("update_task", taskId=night.one, title="Spoilt")
    write = ChangeSet.objects.latest("pk")

    with pytest.raises(NotAllowed):
        choosing.choose(night.person, member_id="Rogue", since=timezone.now())
    for actor in (night.person, Team("Rival", slug="rival", prefix="R").as_owner):
        with pytest.raises(NotFound):
            undo_write(actor, write)
    assert undo_write(night.admin, write).change_set


def command(night, *arguments):
    output = io.StringIO()
    call_command("undo", "--org", night.team.id, *arguments, stdout=output)
    return output.getvalue()


def test_the_command_previews_undoes_and_says_how_to_undo_that(night):
    night.rogue.call("update_task", taskId=night.one, title="Spoilt", priority="low")
    tasks.update_task(night.person, task_id=night.one, priority="high")
    chosen = ("--member", night.rogue.id, "--since", "2h")

    preview = json.loads(command(night, *chosen, "--dry-run", "--json"))
    assert (preview["changeSetId"], preview["kept"][0]["subject"]) == (None, night.one)
    assert stored(night.one).title == "Spoilt"

    text = command(night, *chosen)
    assert "cannot be unsent" in text
    assert "Its priority is kept" in text
    assert stored(night.one).title == "Task 0"

    command(night, *text.split()[-2:])
    assert stored(night.one).title == "Spoilt"
    assert "nothing to undo" in command(night, "--member", "Rogue", "--since", "2999-01-01")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--member", "Rogue"], "--member and --since together"),
        (["--run", "x", "--since", "2h"], "--member and --since together"),
        (["--member", "Rogue", "--since", "lunch"], "--since must be an ISO 8601 time"),
        (["--member", "Nobody", "--since", "2h"], 'Member "Nobody" not found'),
        (["--run", "x"], 'Run "x" not found'),
        ([], "is required"),
    ],
)
def test_the_command_names_what_is_wrong(night, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command(night, *arguments)
