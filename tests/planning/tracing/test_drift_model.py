"""Random work through the tools, against a small model of the rules."""

import itertools
import re
from dataclasses import dataclass, field

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from planning.services.tasks import tasks
from tests.support.seeds import seeded_by_database

# text: its meaning
TEXTS = {"Use List<String>": 1, "Use **List<String>**": 1, "<p>Use List<Int></p>": 2, "": None}

picks = st.sampled_from(range(12))
edits = st.tuples(st.sampled_from(list(TEXTS)), st.booleans())


@dataclass(eq=False)
class Section:
    id: str
    kind: str
    revisions: list[str]
    pair: "Section | None" = None
    is_deleted: bool = False

    @property
    def meaning(self):
        return TEXTS[self.revisions[-1]]


@dataclass
class Task:
    key: str
    pins: dict = field(default_factory=dict)  # section: the meanings first and last pinned
    late_pins: set = field(default_factory=set)  # sections pinned since its last pass
    has_passed: bool = False
    results: dict = field(default_factory=dict)  # check: its latest result that counts
    is_done: bool = False
    is_deleted: bool = False

    def has_drifted_from(self, section):
        return section.is_deleted or section.meaning not in self.pins[section]

    @property
    def is_drifted(self):
        return any(map(self.has_drifted_from, self.pins))

    @property
    def is_proven(self):
        return self.has_passed and not self.is_drifted and set(self.results.values()) == {"pass"}


def one_of(items, pick):
    return items[pick % len(items)]


class Planning(RuleBasedStateMachine):
    def __init__(self, team):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.team, self.agent = team, team.agent
        self.initiative = {"initiativeId": self.agent.new_initiative()}
        self.sections, self.tasks, self.runs = [], [], itertools.count()

        for _ in range(2):
            self.add_sections()
        for index in range(2):
            task = Task(
                self.agent.new_task(**self.initiative, acceptanceCriteriaSections=[{"id": "a"}])
            )
            self.tasks.append(task)
            self.choose_sections(index, [0, index * 2])
            self.report(index, "x", "pass")

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def add_sections(self):
        text = next(iter(TEXTS))
        answer = self.agent.call("create_prd_section", **self.initiative, content=text)
        prd_id, tech_spec_id = re.findall(r"^[0-9a-f]{24}", answer, re.MULTILINE)

        prd = Section(prd_id, "prd", [text])
        prd.pair = Section(tech_spec_id, "tech_spec", [""], prd)
        self.sections += [prd, prd.pair]

    def call_on(self, task, tool, is_allowed=True, **arguments):
        """Whether it went through, which the model has foreseen."""
        is_expected = is_allowed and not task.is_deleted
        result = self.agent.result(tool, taskId=task.key, **arguments)
        assert result.get("isError", False) is not is_expected, result
        return is_expected

    def revise(self, section, text, is_minor):
        if text == section.revisions[-1]:
            return

        is_first_filling = not any(TEXTS[earlier] for earlier in section.revisions)
        for task in self.tasks:
            is_following = section in task.pins and not task.has_drifted_from(section)
            if is_following and is_first_filling:
                task.pins[section] = TEXTS[text], TEXTS[text]
            # Emptying or refilling a section changes too much for an agent's minor edit.
            elif is_following and is_minor and bool(section.meaning) == bool(TEXTS[text]):
                task.pins[section] = task.pins[section][0], TEXTS[text]
        section.revisions.append(text)

    # Several in a row, since the rules about changing back and minor edits need two to show.
    @rule(pick=picks, edits=st.lists(edits, min_size=2, max_size=3))
    def edit(self, pick, edits):
        section = one_of(self.sections, pick)
        ids = self.initiative | {"sectionId": section.id}

        for text, is_minor in edits:
            self.agent.call(f"update_{section.kind}_section", **ids, content=text, minor=is_minor)
            self.revise(section, text, is_minor)
            self.drift_agrees()

    @initialize(edits=st.lists(edits, min_size=3, max_size=3))
    def start_with_edits(self, edits):
        self.edit(0, edits)

    @rule(pick=picks, version_pick=picks)
    def restore_revision(self, pick, version_pick):
        section = one_of(self.sections, pick)
        index = version_pick % len(section.revisions)
        self.agent.call("restore", sectionId=section.id, version=index + 1)
        self.revise(section, section.revisions[index], is_minor=False)

    @rule(pick=picks, with_pair=st.booleans())
    def delete_section(self, pick, with_pair):
        section = one_of(self.sections, pick)
        ids = self.initiative | {"sectionId": section.id}
        self.agent.call(f"delete_{section.kind}_section", **ids, deletePaired=with_pair)

        for doomed in filter(None, [section, with_pair and section.pair]):
            for task in self.tasks:
                if doomed in task.pins and task.pins[doomed][1] is doomed.meaning is None:
                    del task.pins[doomed]
            doomed.is_deleted = True
            self.sections.remove(doomed)

        if section.pair:
            section.pair.pair = None
        if not self.sections:
            self.add_sections()

    @rule(pick=picks, section_picks=st.lists(picks, max_size=2))
    def choose_sections(self, pick, section_picks):
        task = one_of(self.tasks, pick)
        chosen = [one_of(self.sections, each) for each in section_picks]
        wanted = {each for section in chosen for each in (section, section.pair) if each}

        is_allowed = not any(task.has_drifted_from(each) for each in set(task.pins) - wanted)
        if self.call_on(
            task, "update_task", is_allowed, specSectionIds=[each.id for each in chosen]
        ):
            task.late_pins = task.late_pins & wanted | wanted - set(task.pins)
            task.pins = {each: task.pins.get(each, (each.meaning,) * 2) for each in wanted}

    @rule(pick=picks, check=st.sampled_from("xy"), result=st.sampled_from(["pass", "pass", "fail"]))
    def report(self, pick, check, result):
        task = one_of(self.tasks, pick)
        ref = f"run {next(self.runs)}"
        evidence = [{"type": "ci-check", "ref": ref, "check": check, "status": result}]

        if self.call_on(
            task, "update_criterion", criterionId="a", status="passed", testRefs=evidence
        ):
            task.has_passed, task.results[check] = True, result
            if result == "pass":
                task.late_pins = set()

    @rule(pick=picks, is_still_passing=st.booleans())
    def acknowledge(self, pick, is_still_passing):
        task = one_of(self.tasks, pick)
        spared = ["a"] * is_still_passing

        if self.call_on(task, "acknowledge_spec_change", stillPassing=spared) and task.is_drifted:
            task.pins = {each: (each.meaning,) * 2 for each in task.pins if not each.is_deleted}
            if not is_still_passing:
                failures = {check: each for check, each in task.results.items() if each == "fail"}
                task.has_passed, task.results = False, failures

    @rule(pick=picks)
    def call_it_passed_without_evidence(self, pick):
        task = one_of(self.tasks, pick)
        task.has_passed |= self.call_on(task, "update_criterion", criterionId="a", status="passed")

    @rule(pick=picks)
    def finish(self, pick):
        task = one_of(self.tasks, pick)

        if not task.is_deleted:
            tasks.set_status(self.team.as_owner, task_id=task.key, status="user-testing")
            task.is_done = self.call_on(
                task, "update_task_status", not task.is_drifted, status="done"
            )

    @rule(pick=picks)
    def delete_or_restore_task(self, pick):
        task = one_of(self.tasks, pick)
        self.agent.call("restore" if task.is_deleted else "delete_task", taskId=task.key)
        task.is_deleted = not task.is_deleted

    @property
    def live_tasks(self):
        return [task for task in self.tasks if not task.is_deleted]

    @invariant()
    def drift_agrees(self):
        listed = re.findall(r"^\| (MC-\d+) .*drifted", self.agent.call("list_tasks"), re.MULTILINE)
        assert listed == [task.key for task in self.live_tasks if task.is_drifted]

    def expected_row(self, section):
        work = [task for task in self.live_tasks if section in task.pins]
        proven = [task.is_proven and section not in task.late_pins for task in work]
        states = [
            ("no task", not work),
            ("drifted", any(task.is_drifted for task in work)),
            ("under way", not all(task.is_done for task in work)),
            ("done but unproven", not all(proven)),
            ("built", True),
        ]
        state = next(name for name, holds in states if holds)
        return section.id, state, f"{sum(proven)} of {len(work)}"

    @invariant()
    def coverage_agrees(self):
        answer = self.agent.call("get_coverage", **self.initiative)

        rows = re.findall(r"\| ([0-9a-f]{24}) \| (.*?) \| .* \| (\d+ of \d+) \|", answer)
        assert set(rows) == {self.expected_row(each) for each in self.sections if each.meaning}

        unproven = re.findall(r"^- (MC-\d+): ", answer, re.MULTILINE)
        written = {each for each in self.sections if each.meaning}
        assert unproven == [
            task.key for task in self.live_tasks if not task.is_proven or task.late_pins & written
        ]

        for task in self.live_tasks:
            shown = self.agent.call("get_task", taskId=task.key)
            assert shown.count("- ci-check") - shown.count("no longer counts") == len(task.results)

        on_old_revision = re.findall(r"^- (MC-\d+) A task", answer, re.MULTILINE)
        assert on_old_revision == [t.key for t in self.live_tasks if t.is_done and t.is_drifted]


def test_drift_and_coverage_agree_with_the_model(team):
    budget = settings(max_examples=10, stateful_step_count=25)
    run_state_machine_as_test(seeded_by_database(lambda: Planning(team)), settings=budget)
