"""One run of one check, and the result that it makes of a source's earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from accounts.actor import Actor
from planning.models import Commit, EvidenceStatus, Outcome, Project, Result, Task
from planning.models.evidence import time_of_run
from planning.services.tracing import checks, commits
from planning.services.tracing.reports.failures import MESSAGE_LENGTH
from planning.services.tracing.reports.matching import Tests
from planning.services.tracing.reports.naming import SET_UP, is_inside

FAILURES_QUOTED = 3


@dataclass
class Run:
    actor: Actor
    project: Project
    check: str
    commit: str
    branch: str
    url: str
    timestamp: datetime | None
    received_at: datetime
    # True if a rerun has another URL, so that reports with this one are of jobs side by side.
    is_one_attempt: bool = False
    # Those of the default branch or of the run's task, with the run's own first.
    known_commits: list[Commit] = field(default_factory=list)

    @property
    def ran_at(self) -> datetime:
        return time_of_run(self.timestamp, self.received_at)

    @property
    def is_on_default_branch(self) -> bool:
        return self.project.is_default_branch(self.branch)

    @property
    def guards(self) -> bool:
        """Tell whether a failure in this run can break a requirement."""
        is_believed = self.actor.is_verified_source or not self.project.requires_verified
        return self.is_on_default_branch and is_believed

    def fields(self) -> dict[str, Any]:
        """Return the fields that every result of this run has."""
        return {
            "ref": self.url or commits.short(self.commit),
            "check_name": self.check,
            "commit": self.commit,
            "branch": self.branch,
            "timestamp": self.timestamp,
            "added_at": self.received_at,
            "added_by": self.actor.member,
            "is_verified": self.actor.is_verified_source,
        }

    @property
    def earliest_time(self) -> datetime:
        """A run with no time of its own may be a copy of the first on its commit."""
        is_dated = self.timestamp or not self.known_commits
        return self.ran_at if is_dated else self.known_commits[0].seen_at

    def is_from_before(self, moment: datetime) -> bool:
        return self.earliest_time < moment

    def speaks_for_all(self, task: Task | None) -> bool:
        return self.is_on_default_branch or not (self.branch or task)

    def settled_by(self, last: Result) -> set[str]:
        """Return the tests whose outcome in an earlier result on this commit this run leaves."""
        is_late = self.is_late_for(last)
        is_beside = self.is_one_attempt and last.ref == self.url
        failed = last.tests_with(Outcome.FAILED) if is_late or is_beside else []
        passed = last.tests_with(Outcome.PASSED) if is_late and not self.is_one_attempt else []
        return {*failed, *passed}

    def is_late_for(self, last: Result) -> bool:
        if checks.is_overtaken(last, self.branch, self.project):
            return False
        theirs = commits.find(self.known_commits, last.last_commit)
        # An older commit may have been run again since this run began.
        if theirs and commits.is_committed_before(theirs, self.known_commits[0]):
            return False
        is_on_older_commit = bool(theirs and commits.is_before(self.known_commits[0], theirs))
        return is_on_older_commit or self.ran_at < last.ran_at


def fill(
    new: Result, run: Run, tests: Tests, known: Sequence[Result], since: datetime | None = None
) -> bool:
    """Give a new result its tests and its status. Return False if the run has nothing to add.

    `since` is when the wording last changed. An earlier run proves nothing and is forgotten.
    """
    if own := checks.from_source_of(new, known):
        is_news = fill_after(own[-1], new, run, tests, since)
    else:
        combine(new, run, tests, None)
        is_news = True

    is_too_early = since is not None and run.is_from_before(since)
    return is_news and (new.status == EvidenceStatus.FAIL or not is_too_early)


def fill_after(last: Result, new: Result, run: Run, tests: Tests, since: datetime | None) -> bool:
    """Fill a result that follows its source's last one, and tell whether it should be stored."""
    is_same_commit, is_late = commits.is_same(last.last_commit, run.commit), run.is_late_for(last)
    if is_late and not is_same_commit:
        return False

    is_forgotten = last.is_outdated or last.overridden_by_id or (since and last.ran_at < since)
    earlier = None if is_forgotten else last
    combine(new, run, tests, earlier)

    # Skipping or deleting a failing test clears nothing.
    if last.status == EvidenceStatus.FAIL and new.status != EvidenceStatus.PASS:
        if is_forgotten and not new.tests:
            return False
        if not last.overridden_by_id:
            new.status, new.message = EvidenceStatus.FAIL, new.message or last.message

    if not is_same_commit:
        return True
    if (last.tests, last.flaky_tests) == (new.tests, new.flaky_tests):
        has_run = any(test.outcome != Outcome.SKIPPED for test in tests.values())
        return has_run and not is_late and is_another_run(run, last)
    if is_late:
        new.timestamp = last.ran_at
    return True


def is_another_run(run: Run, last: Result) -> bool:
    """Tell a new run from a copy of the last, which had the same commit and outcomes."""
    is_later = run.timestamp > last.ran_at if run.timestamp else last.is_outdated
    return is_later or last.is_on_old_commit or last.branch != run.branch


def combine(new: Result, run: Run, tests: Tests, earlier: Result | None) -> None:
    """Reports on one commit add up, as those of shards or of a rerun of the failures do."""
    before: dict[str, str] = {}
    is_same_commit = earlier is not None and commits.is_same(earlier.last_commit, run.commit)
    if earlier:
        is_late = run.is_late_for(earlier)
        before = still_standing(earlier, tests, is_same_commit=is_same_commit, is_late=is_late)
    outcomes: dict[str, str] = {name: test.outcome.value for name, test in tests.items()}
    flaky = {name for name, test in tests.items() if test.is_flaky}

    if earlier and is_same_commit:
        flaky |= set(earlier.flaky_tests)
        settled = run.settled_by(earlier)
        for name, was in before.items():
            now = outcomes.get(name, Outcome.MISSING)
            if {was, now} == {Outcome.PASSED, Outcome.FAILED}:
                flaky.add(name)
            has_run = was in (Outcome.PASSED, Outcome.FAILED)
            is_blank = now == Outcome.MISSING or (now == Outcome.SKIPPED and has_run)
            if was != Outcome.MISSING and (is_blank or name in settled):
                outcomes[name] = was

    # Each new test may be an old one, renamed. Those that did well are the first to be let go.
    vanished = sorted(before.keys() - outcomes.keys(), key=lambda n: (before[n] != "passed", n))
    renamed = len(outcomes.keys() - before.keys())
    outcomes |= dict.fromkeys(vanished[renamed:], Outcome.MISSING.value)

    new.tests, new.flaky_tests, new.status = outcomes, sorted(flaky), status_of(outcomes)
    if failed := new.tests_with(Outcome.FAILED):
        new.message = message_of(tests, failed)
        if earlier and not new.message:
            new.message, new.ref = earlier.message, earlier.ref


def still_standing(
    earlier: Result, tests: Tests, *, is_same_commit: bool, is_late: bool
) -> dict[str, str]:
    """Drop the set-up failures that are over: no report lists a set-up that went well.

    On the same commit, only a test from that set-up shows that this report is not another shard.
    """

    def is_over(name: str) -> bool:
        if is_late or name in tests or not name.endswith(SET_UP):
            return False
        return not is_same_commit or any(is_inside(each, name) for each in tests)

    return {name: outcome for name, outcome in earlier.tests.items() if not is_over(name)}


def status_of(outcomes: dict[str, str]) -> EvidenceStatus:
    seen = set(outcomes.values())
    if Outcome.FAILED in seen:
        return EvidenceStatus.FAIL
    return EvidenceStatus.PASS if seen == {Outcome.PASSED} else EvidenceStatus.PENDING


def message_of(tests: Tests, failed: list[str]) -> str:
    quoted = [t for name in failed if (t := tests.get(name)) and t.outcome == Outcome.FAILED]
    share = MESSAGE_LENGTH // max(min(len(quoted), FAILURES_QUOTED), 1)
    texts = (f"{test.name}\n{test.message[:share]}".strip() for test in quoted[:FAILURES_QUOTED])
    return "\n\n".join(texts)


def fill_verdict(new: Result, run: Run, tests: Tests, known: Sequence[Result]) -> None:
    """Sum up a whole report. Only its failures are named, and they add up on one commit."""
    failed = {name for name, test in tests.items() if test.outcome == Outcome.FAILED}
    passed = {name for name, test in tests.items() if test.outcome == Outcome.PASSED}
    new.message = message_of(tests, sorted(failed))

    for last in checks.from_source_of(new, known)[-1:]:
        if commits.is_same(last.last_commit, run.commit) and not last.overridden_by_id:
            is_late = run.is_late_for(last)
            if is_late and failed:
                new.timestamp = last.ran_at
            standing = still_standing(last, tests, is_same_commit=True, is_late=is_late)
            failed |= set(standing) - (passed - run.settled_by(last))
            if failed and not new.message:
                new.message, new.ref = last.message, last.ref

    new.tests = dict.fromkeys(sorted(failed), Outcome.FAILED.value)
    new.status = (
        EvidenceStatus.FAIL if failed else EvidenceStatus.PASS if passed else EvidenceStatus.PENDING
    )
