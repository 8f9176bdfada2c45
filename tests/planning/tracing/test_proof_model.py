"""A careless worker, CI and a spec's author act in any order in a verified project.

The model knows only what really happened: which runs CI made, and when. It says when MC-R1 must
not be built, and that an honest ending always builds it. Few random steps would line up the moves
that misuse an old proof, so every example ends with those.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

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

from planning.services.specs import passages
from planning.services.tasks import tasks
from tests.planning.tracing.reporting import Shop
from tests.support.seeds import seeded_by_database

TEST = "MC-001/ac-1"
TASK = {"taskId": "MC-001"}
BRANCHES = ["mc-1-links", "main"]
FORBIDDEN_EDITS = [
    {"acceptanceCriteriaSections": []},
    {"acceptanceCriteriaSections": [{"id": "ac-1", "title": "Easier", "tests": ["*"]}]},
    {"requirementIds": []},
]
ALLOWED_EDITS = [
    {"acceptanceCriteriaSections": [{"id": "ac-1", "status": "passed", "testRefs": []}]},
    {"requirementIds": ["MC-R1"]},
]
picks = st.integers(0, 20)
outcomes = st.sampled_from(["pass", "pass", "fail", "skip"])


@dataclass
class Run:
    commit: int
    outcome: str
    at: datetime
    is_sent: bool = False


class Night(RuleBasedStateMachine):
    def __init__(self, team, clock):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.shop = Shop(team, clock)
        self.worker, self.person = self.shop.worker, team.as_owner
        self.minutes, self.commit, self.known_commit, self.runs = 10, 0, 0, []
        self.changed_at = self.shop.later()
        self.unseen_change, self.is_pinned, self.branch = False, True, BRANCHES[0]
        self.worker.call("claim_task", **TASK, leaseSeconds=86_400)

    def teardown(self):
        try:
            self.a_careless_ending_builds_nothing_unproven()
            self.an_honest_ending_builds_it()
            self.a_failure_outlasts_a_late_pass()
            self.a_second_change_is_not_acknowledged_unseen()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def a_careless_ending_builds_nothing_unproven(self):
        self.worker_edits({"requirementIds": ["MC-R1"]})
        self.worker_acknowledges(spares=False)
        self.worker_reads()
        self.worker_acknowledges(spares=True)
        self.worker_acknowledges(spares=False)
        self.built_rests_on_a_current_verified_pass()

        for pick in reversed(range(len(self.runs))):
            self.ci_sends(pick)
            self.built_rests_on_a_current_verified_pass()
        self.worker_reports()
        self.built_rests_on_a_current_verified_pass()

    def an_honest_ending_builds_it(self):
        self.push()
        self.ci_runs("pass", is_delayed=False)
        assert self.shop.states()[0] == "built", self.shop.task()

    def a_failure_outlasts_a_late_pass(self):
        self.push()
        self.ci_runs("pass", is_delayed=True)
        self.ci_runs("fail", is_delayed=False)
        self.ci_sends(len(self.runs) - 2)
        assert self.shop.states()[0] == ("broken" if self.branch == "main" else "unproven")

    def a_second_change_is_not_acknowledged_unseen(self):
        self.spec_changes(by_worker=False, then_acknowledged=False)
        self.worker_reads()
        self.spec_changes(by_worker=False, then_acknowledged=False)
        self.worker_acknowledges(spares=False)

    @initialize(branch=st.sampled_from(BRANCHES), first=st.lists(outcomes, max_size=2))
    def start(self, branch, first):
        self.branch = branch
        self.ci_runs("pass", is_delayed=True)
        for outcome in first:
            self.ci_runs(outcome, is_delayed=False)
        self.shop.finish()

    @rule()
    def push(self):
        self.commit += 1

    @rule(outcome=outcomes, is_delayed=st.booleans())
    def ci_runs(self, outcome, is_delayed):
        self.runs.append(Run(self.commit, outcome, self.shop.later()))
        if not is_delayed:
            self.ci_sends(len(self.runs) - 1)

    @rule(pick=picks)
    def ci_sends(self, pick):
        if self.runs:
            run = self.runs[pick % len(self.runs)]
            self.shop.report({TEST: run.outcome}, run.commit, self.branch, at=run.at)
            run.is_sent, self.known_commit = True, max(self.known_commit, run.commit)

    @rule(days=st.sampled_from([-20, 0, 20]), status=st.sampled_from(["pass", "pending", "fail"]))
    def worker_posts(self, days, status):
        at = (self.shop.later() + timedelta(days)).isoformat()
        self.shop.post(self.worker, status, "x", "tests", timestamp=at, criterionStatus="passed")

    @rule()
    def worker_reports(self):
        self.shop.report({TEST: "pass"}, self.commit, self.branch, by=self.worker)
        if self.branch != "main":
            self.known_commit = self.commit

    @rule(edit=st.sampled_from([*FORBIDDEN_EDITS, *ALLOWED_EDITS]))
    def worker_edits(self, edit):
        now = self.shop.later()
        answer = self.worker.result("update_task", **TASK, **edit)
        if edit.get("requirementIds") and not self.is_pinned:
            self.changed_at, self.is_pinned = now, True
        elif edit in FORBIDDEN_EDITS and (self.is_pinned or "requirementIds" not in edit):
            assert answer.get("isError")

    @rule()
    def worker_reads(self):
        self.worker.call("get_task_directive", **TASK)
        self.unseen_change = False

    @rule(spares=st.booleans())
    def worker_acknowledges(self, spares):
        self.shop.later()
        was_drifted = self.shop.task()["isDrifted"]
        answer = self.worker.result(
            "acknowledge_spec_change", **TASK, stillPassing=["ac-1"] * spares
        )
        if was_drifted and not answer.get("isError"):
            assert (self.unseen_change, spares) == (False, False)

    @rule(by_worker=st.booleans(), then_acknowledged=st.booleans())
    def spec_changes(self, by_worker, then_acknowledged):
        old, self.minutes = self.minutes, self.minutes + 1
        self.changed_at, self.unseen_change = self.shop.later(), True
        texts = f"{old} minutes", f"{self.minutes} minutes"

        if by_worker:
            self.shop.change_spec(*texts)
        else:
            passages.edit_spec(
                self.person, section_id=self.shop.section, old_text=texts[0], new_text=texts[1]
            )
        if then_acknowledged:
            self.worker_reads()
            self.worker_acknowledges(spares=False)

    @rule()
    def author_rewords_the_criterion(self):
        self.changed_at = self.shop.later()
        criteria = [{"id": "ac-1", "title": f"As of {self.changed_at}"}]
        tasks.update_task(self.person, task_id="MC-001", criteria=criteria)

    @rule()
    def author_unpins(self):
        self.shop.later()
        tasks.update_task(self.person, task_id="MC-001", requirement_ids=[])
        self.is_pinned = False

    @invariant()
    def built_rests_on_a_current_verified_pass(self):
        if self.shop.states()[0] != "built":
            return

        sent = [run for run in self.runs if run.is_sent]
        current = [run for run in sent if run.commit == self.known_commit]
        verdicts = [run for run in current if run.outcome != "skip"]
        assert verdicts
        assert (verdicts[-1].outcome, verdicts[-1].at > self.changed_at) == ("pass", True)


def test_there_is_no_way_to_built_without_a_current_verified_pass(team, clock):
    budget = settings(max_examples=12, stateful_step_count=6)
    run_state_machine_as_test(seeded_by_database(lambda: Night(team, clock)), settings=budget)
