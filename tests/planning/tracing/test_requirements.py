"""A task rests on single requirements, and drifts when one of those changes."""

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.errors import Invalid, NotAllowed
from accounts.services import keys
from planning.models import Pin, Requirement, Revision, Task
from planning.services.specs import sections
from planning.services.tracing import requirement_pins
from tests.cast import signed_in
from tests.planning.tracing.specs import KIRO, OPENSPEC, RULES, Spec, listed


@pytest.fixture
def spec(agent):
    return Spec(agent, listed(RULES))


def test_one_number_drifts_one_task_and_one_requirement(agent, spec):
    assert "1 task drifted from it: MC-001." in spec.edit("10 minutes", "5 minutes")
    assert [row["state"] for row in spec.rows()] == ["drifted", *["under-way"] * 3]
    assert "| MC-R1 | FR-001 | drifted |" in agent.call("get_coverage", initiativeId=spec.id)
    assert "[-10-]{+5+}" in agent.call("get_task_directive", taskId="MC-001")
    assert "changed MC-R1, which it" in agent.call("get_history", taskId="MC-001")

    spec.edit("5 minutes", "10 minutes")
    assert spec.drifted == []


def test_a_directive_carries_one_requirement_its_context_and_the_tech_spec(agent):
    spec = Spec(agent, KIRO)
    design = {"prdSectionId": spec.section, "content": "## Design\nUse a lock"}
    agent.call("create_tech_spec_section", initiativeId=spec.id, **design)
    spec.add("## Elsewhere\nUnrelated")

    directive = agent.call("get_task_directive", taskId=spec.tasks[1])
    assert all(text in directive for text in ("it is freed", "As a rider", "Use a lock"))
    assert not any(text in directive for text in ("it is kept", "Unrelated"))

    spec.edit("As a rider", "As a guest")
    assert spec.drifted == [0, 1]


def test_scenarios_become_criteria_and_follow_their_requirement(agent):
    spec = Spec(agent, OPENSPEC)

    def criteria(task):
        rows = agent.rest.accepted("list_criteria", taskId=task)["results"]
        return {row["id"]: (row["title"], row["description"][-18:]) for row in rows}

    assert criteria("MC-002") == {"ac-1": ("Price", "our costs a pound.")}
    spec.edit(
        "five are asked for\n#### Scenario: Just right", "six are asked for\n#### Scenario: Fits"
    )
    spec.edit("### Requirement: Price", "#### Scenario: Zero\nRefused\n### Requirement: Price")
    assert criteria("MC-001")["ac-1"] == ("Too long", "five are asked for")

    agent.call("acknowledge_spec_change", taskId="MC-001")
    assert criteria("MC-001") == {
        "ac-1": ("Too long", " six are asked for"),
        "ac-2": ("Fits", "four are asked for"),
        "ac-3": ("Zero", "Refused"),
    }

    own = [{"id": "ac-1", "title": "Mine"}]
    agent.call("update_task", taskId="MC-002", acceptanceCriteriaSections=own)
    spec.edit("a pound", "two pounds")
    agent.call("acknowledge_spec_change", taskId="MC-002")
    assert criteria("MC-002") == {"ac-1": ("Mine", "our costs a pound.")}


def test_a_requirement_is_named_by_key_or_by_spec_and_label(agent, spec):
    task = agent.new_task(requirementIds=["mc-r2", "checkout#fr-003"])
    pinned = agent.rest.accepted("get_task", taskId=task)
    assert [each["id"] for each in pinned["requirements"]] == ["MC-R2", "MC-R3"]
    assert pinned["initiativeId"] == spec.id

    assert "list_requirements" in agent.refused(
        "update_task", taskId=task, requirementIds=["Checkout#X"]
    )
    spec.add(listed(["Another rule"]))
    assert "MC-R1, MC-R5" in agent.refused(
        "update_task", taskId=task, requirementIds=["Checkout#FR-001"]
    )


def test_searching(spec):
    assert [row["id"] for row in spec.rows(query="refund charg")] == ["MC-R4"]
    assert [row["id"] for row in spec.rows(query="FR-002")] == ["MC-R2"]
    spec.add("## Glossary\nA card is plastic")
    assert [row["id"] for row in spec.rows(query="card", state="background")] == ["MC-R5"]


def test_a_passage_must_occur_once(agent, spec):
    def refused(old):
        return agent.refused("edit_spec", sectionId=spec.section, oldText=old, newText="x")

    assert "lasts 10 minutes" in refused("last 10 minuts")
    assert all(
        text in refused("card") for text in ("more than once", "pay by card", "the card that")
    )

    agent.call("edit_spec", requirementId="MC-R4", oldText="card", newText="account")
    assert spec.drifted == [3]


def test_an_agents_minor_edit_is_checked_and_the_first_text_stays_good(agent, spec):
    whole = agent.new_task(specSectionIds=[spec.section])
    spec.edit("Shoppers", "Buyers", minor=True)
    assert not Task.objects.filter(is_drifted=True).exists()

    answer = spec.edit("can pay", "must pay", minor=True)
    assert "not count as minor, because it changes a modal verb" in answer
    assert f"{whole}, MC-002" in answer

    spec.write(listed(RULES))
    assert not Task.objects.filter(is_drifted=True).exists()


def test_an_edit_that_adds_a_requirement_is_not_minor(agent, spec):
    whole = agent.new_task(specSectionIds=[spec.section])
    answer = spec.edit(RULES[-1], f"{RULES[-1]}\n- Guests get receipts", minor=True)

    assert "not count as minor, because it adds a requirement" in answer
    assert Task.objects.get(key=whole).is_drifted


@pytest.mark.parametrize("is_cut_first", [True, False])
def test_moving_to_another_section_in_two_edits(spec, is_cut_first):
    steps = [lambda: spec.write(listed(RULES[:3])), lambda: spec.add(listed(RULES[3:], first=9))]
    for step in steps if is_cut_first else steps[::-1]:
        step()

    assert [(row["id"], row["label"]) for row in spec.rows()][3:] == [("MC-R4", "FR-009")]
    assert spec.drifted == []


def test_a_doubtful_match_is_a_removal_that_a_person_relinks(team, agent, spec):
    spec.write(listed(RULES[:3]) + "\n- **FR-009**: Money returns the way it came, to the card")
    assert "Requirement MC-R4 “FR-004”, removed" in agent.call(
        "get_task_directive", taskId="MC-004"
    )
    assert "cannot unpin" in agent.refused("update_task", taskId="MC-004", requirementIds=[])

    person = signed_in(team.teammate)
    assert 'name="requirement" value="MC-R5"' in person.get("/tasks/MC-004/").text
    person.post("/tasks/MC-004/requirements", {"removed": "MC-R4", "requirement": "MC-R5"})

    assert "<mark>Money" in person.get("/tasks/MC-004/").text
    assert "changed again" in agent.refused("acknowledge_spec_change", taskId="MC-004")
    agent.call("get_task_directive", taskId="MC-004")
    agent.call("acknowledge_spec_change", taskId="MC-004")
    assert [task["key"] for task in spec.rows()[3]["tasks"]] == ["MC-004"]


def test_a_whole_section_is_narrowed_in_one_call_or_click(team, agent, spec):
    by_call, by_click, wide = (agent.new_task(specSectionIds=[spec.section]) for _ in range(3))
    agent.call("update_task", taskId=by_call, requirementIds=["MC-R2"])
    signed_in(team.teammate).post(f"/tasks/{by_click}/requirements", {"requirement": "MC-R3"})

    assert f"2 tasks drifted from it: {wide}, MC-001." in spec.edit("10 minutes", "5 minutes")
    assert [row["state"] for row in spec.rows()] == ["drifted", *["under-way"] * 3]


def test_only_a_person_says_what_needs_no_task(team, agent):
    spec = Spec(agent, "## Purpose\nWhy")
    spec.write("## Rules\nNow it is one")
    assert spec.rows()[0]["state"] == "background"

    role = {"requirement_id": "MC-R1", "role": "out-of-scope"}
    with pytest.raises(NotAllowed):
        requirement_pins.set_role(keys.actor_for_key(agent.key), **role, reason="No")
    with pytest.raises(Invalid, match="Say why"):
        requirement_pins.set_role(team.as_owner, **role)

    requirement_pins.set_role(team.as_owner, **role, reason="Next year")
    assert "out of scope (Next year)" in agent.call("list_requirements")


def test_deleting_a_section_drifts_its_requirements_tasks(agent, spec):
    agent.call("delete_prd_section", initiativeId=spec.id, sectionId=spec.section)
    assert (spec.drifted, spec.rows()) == ([0, 1, 2, 3], [])

    agent.call("acknowledge_spec_change", taskId="MC-001")
    spec.add("## New\nRule")
    assert [row["id"] for row in spec.rows()] == ["MC-R5"]


def test_a_new_comparison_raises_no_drift_and_clears_none(agent, spec):
    task = agent.new_task(specSectionIds=[spec.section])
    # As if an earlier comparison had found this pinned text equal to the present one.
    pinned = Pin.objects.get(section__public_id=spec.section).revision
    spec.write(listed(RULES) + "\n")
    Revision.objects.filter(pk=pinned.pk).update(content=listed(RULES) + "\n<!-- note -->")
    Revision.objects.exclude(meaning="").update(meaning="old", comparison="")

    assert "drifted" not in spec.write(listed(RULES).replace("- ", "* "))
    assert task in spec.edit("10 minutes", "5 minutes")
    assert "drifted" not in spec.edit("5 minutes", "10 minutes")


STYLES = [
    lambda number, rule: f"- **FR-{number:03d}**: {rule}",
    lambda number, rule: f"{number}. {rule}",
    lambda number, rule: f"### {number}. {rule.split()[1].title()}\n{rule}\n",
]


def written(style, rules, start=1):
    opening = "## Requirements\n" + ("### Requirement 1\n" if style is STYLES[1] else "")
    return opening + "\n".join(style(number, rule) for number, rule in enumerate(rules, start))


@pytest.mark.parametrize("style", STYLES, ids=["ids", "numbered", "headings"])
def test_identities_survive_reordering_renumbering_and_rewording(team, style):
    spec = Spec(team.agent, written(style, RULES))
    words = st.tuples(st.integers(0, 3), st.integers(2, 8))

    @settings(max_examples=25)
    @given(
        st.permutations(range(4)),
        st.integers(1, 3),
        st.lists(words, max_size=2),
        st.booleans(),
        st.booleans(),
    )
    def check(order, start, reworded, is_formatted, is_minor):
        rules = [rule.split() for rule in RULES]
        for rule, word in reworded:
            rules[rule][word] = "other"
        if is_formatted:
            for rule in rules:
                rule[3] = f" *{rule[3]}*\n    "

        with transaction.atomic():
            ids = {"kind": "prd", "initiative_id": spec.id, "section_id": spec.section}
            content = written(style, [" ".join(rules[place]) for place in order], start)
            sections.update_section(team.as_owner, **ids, content=content, minor=is_minor)

            in_order = Requirement.objects.order_by("line").values_list("key", flat=True)
            assert list(in_order) == [spec.keys[place] for place in order]
            assert spec.drifted == ([] if is_minor else sorted({rule for rule, _ in reworded}))
            transaction.set_rollback(True)

    check()
