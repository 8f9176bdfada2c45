"""Requirements keep their tasks through imports, deletions, restoring and erasing."""

import pytest
from django.db import connection

from planning.models import Initiative, Requirement, Task
from planning.richtext import meaning, requirements
from planning.services.history import erasing, undeleting
from planning.services.tracing import requirement_pins
from tests.planning.tracing.specs import RULES, Spec, listed
from tests.planning.transfer.specs import load
from tests.support.database import everything_stored

NOTICE = "no longer in the file"


def as_file(**sections):
    parts = (listed(rules).replace("Requirements", title) for title, rules in sections.items())
    return "\n\n".join(["# Shop", *parts])


@pytest.fixture
def tasks(team, agent):
    load(team, as_file(Access=RULES[:1], Money=RULES[1:]))
    return [agent.new_task(requirementIds=[f"MC-R{number}"]) for number in (1, 2, 3, 4)]


def drifted():
    return list(Task.objects.filter(is_drifted=True).order_by("pk").values_list("key", flat=True))


def test_an_import_moves_renumbers_and_rewords_at_once(team, tasks):
    reworded = RULES[2].replace("tax", "duty")
    text = as_file(Money=[RULES[3], "Gift cards never expire"], Access=[reworded, *RULES[:2]])

    before, preview = everything_stored(), load(team, text, dry_run=True)
    assert everything_stored() == before
    done = load(team, text)

    assert preview.drifted_tasks == done.drifted_tasks == drifted() == [tasks[2]]
    assert vars(done.requirements) == {"added": ["FR-002"], "changed": ["FR-001"], "removed": []}
    in_order = Requirement.objects.order_by("section__position", "line")
    assert [each.key for each in in_order] == ["MC-R4", "MC-R5", "MC-R3", "MC-R1", "MC-R2"]


@pytest.mark.parametrize("prune", [True, False])
def test_a_requirement_leaves_a_section_that_left_the_file(team, agent, tasks, prune):
    done = load(team, as_file(Access=RULES[:3]), prune=prune)

    assert done.drifted_tasks == drifted() == ([tasks[3]] if prune else [])
    assert Requirement.objects.get(key="MC-R2").section.title == "Access"
    warned = [key for key in tasks if NOTICE in agent.call("get_task_directive", taskId=key)]
    assert warned == ([] if prune else [tasks[3]])


@pytest.mark.django_db(transaction=True)
def test_an_import_parses_nothing_under_the_write_lock(team, agent, monkeypatch):
    sections = {f"Part{number}": [f"{each} {number}" for each in RULES] for number in range(20)}
    load(team, as_file(**sections))
    agent.new_task(requirementIds=["MC-R1"])
    locked = []

    for parser in (meaning.blocks, requirements.parser):

        def parse(source, real=parser.parse):
            locked.append(connection.in_atomic_block)
            return real(source)

        monkeypatch.setattr(parser, "parse", parse)

    text = as_file(**sections, Extra=["Prices are in euros"]).replace("10 minutes", "5 minutes")
    assert load(team, text).drifted_tasks == ["MC-001"]
    assert set(locked) == {False}


@pytest.fixture
def spec(agent):
    return Spec(agent, listed(RULES))


def delete_section(spec):
    spec.agent.call("delete_prd_section", initiativeId=spec.id, sectionId=spec.section)


@pytest.mark.parametrize("is_whole_initiative", [False, True])
def test_requirements_come_back_with_their_tasks(team, agent, spec, is_whole_initiative):
    waiting, acknowledged, delivered, changed = spec.tasks
    spec.edit("was charged", "paid")
    if is_whole_initiative:
        agent.call("delete_initiative", initiativeId=spec.id)
    else:
        delete_section(spec)

    for key in (acknowledged, delivered):
        agent.call("acknowledge_spec_change", taskId=key)
    agent.call("update_task_status", taskId=delivered, status="user-testing")

    if is_whole_initiative:
        links = undeleting.undelete_initiative(team.as_owner, initiative_id=spec.id).links
    else:
        links = undeleting.undelete_section(team.as_owner, section_id=spec.section).links

    assert [row["id"] for row in spec.rows()] == spec.keys
    states = [row["state"] for row in spec.rows()]
    assert states == ["under-way", "under-way", "no-task", "drifted"]
    assert [task.key for task in links.linked] == [waiting, acknowledged, changed]
    assert [task.key for task in links.left_unlinked] == [delivered]
    assert [task.key for task in links.drifted] == drifted() == [changed]
    assert RULES[1] in Task.objects.get(key=acknowledged).criteria.get().description
    assert "restored MC-R1" in agent.call("get_history", taskId=waiting)


def test_a_requirement_that_moved_meanwhile_stays_where_it_went(agent, spec):
    delete_section(spec)
    elsewhere = spec.add(listed(RULES[:1]))
    agent.call("restore", sectionId=spec.section)

    assert [row["id"] for row in spec.rows()] == ["MC-R5", *spec.keys[1:], "MC-R1"]
    assert spec.rows()[-1]["sectionId"] == elsewhere
    assert spec.drifted == []


@pytest.mark.django_db(transaction=True)
def test_erasing_leaves_a_task_its_own_requirement_and_no_other(team, agent):
    spec = Spec(agent, listed(["Keep the receipt"]))
    spec.write(listed(["Keep the receipt", "Secret rule"]))
    on_section = agent.new_task(specSectionIds=[spec.section])
    spec.edit("the receipt", "a receipt", minor=True)
    agent.call("update_task", taskId=on_section, specSectionIds=[])
    requirement_pins.link_requirement(team.as_owner, task_id=on_section, requirement_id="MC-R2")
    agent.call("update_task", taskId=on_section, requirementIds=[])

    picture = team.add_picture(spec.id, "plan.png")
    agent.call("delete_initiative", initiativeId=spec.id)
    erasing.erase_initiative(team.as_owner, initiative_id=spec.id)

    assert not Initiative.with_deleted.exists()
    assert "Secret" not in str(everything_stored())
    assert not picture.file.storage.exists(picture.file.name)
    assert "-- **FR-001**: Keep a receipt" in agent.call("get_task_directive", taskId=spec.tasks[0])
    agent.call("acknowledge_spec_change", taskId=spec.tasks[0])
    assert drifted() == []
