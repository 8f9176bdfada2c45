"""Opening a bug for a requirement that a run broke, and closing it again."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import some_of
from accounts.lib.limits import NAME_LENGTH
from accounts.lib.names import one_line
from accounts.lib.prepared import batches_of
from accounts.scopes import Scope
from planning.models import (
    Breakage,
    BugPolicy,
    ChangeKind,
    Evidence,
    EvidenceStatus,
    EvidenceType,
    Outcome,
    Priority,
    Requirement,
    Result,
    Status,
    Task,
    TaskType,
    not_deleted,
)
from planning.models.tasks import DELIVERED
from planning.services.history.journal import Journal, writing
from planning.services.history.recording import Recorder, batches_of_pks
from planning.services.tasks import tasks
from planning.services.tasks.access import access_task
from planning.services.tracing import checks, commits, criteria, evidence, proof, results
from planning.services.tracing.coverage import RequirementCoverage, RequirementState, covered
from planning.services.tracing.reports.naming import SET_UP
from planning.services.tracing.reports.runs import Run
from planning.services.tracing.stored_states import pinned_by
from planning.services.work import delivering, workflow
from planning.services.work.resuming import resuming

# One write opens or closes the bugs of about this many requirements.
IN_ONE_WRITE = 15
COPIED_FIELDS = (
    *("ref", "status", "check_name", "commit", "branch", "message"),
    *("added_by_id", "is_verified"),
)


@dataclass
class FollowUp:
    """Opens and closes bugs after a run of the default branch.

    Call `begin` inside the run's write, and `finish` after it. A run that concerns few requirements
    does everything in its own write. If the later writes of another break off, the next run makes
    up for them.
    """

    run: Run
    broken: list[Requirement] = field(default_factory=list)
    put_off: tuple[list[Requirement], list[Task]] | None = None

    def begin(self, journal: Journal, failing: list[Requirement], regressed: list[Task]) -> None:
        if (
            len(failing) + len(regressed) + self.unmended.count() > IN_ONE_WRITE
            or len(pks := self.concerned(failing, regressed)) > IN_ONE_WRITE
        ):
            self.put_off = failing, regressed
        elif pks:
            self.follow(journal, pks)

    def finish(self) -> list[Requirement]:
        """Return what is broken now."""
        for pks in self.shares(self.concerned(*self.put_off)) if self.put_off else []:
            with resuming(self.run.actor), writing(self.run.actor) as journal:
                self.follow(journal, pks)
        return sorted(self.broken, key=lambda each: each.pk)

    @property
    def unmended(self) -> QuerySet[Breakage]:
        return Breakage.objects.filter(requirement__project=self.run.project, is_mended=False)

    def concerned(self, failing: list[Requirement], regressed: list[Task]) -> set[int]:
        pks = {each.pk for each in failing}
        pks |= set(self.unmended.values_list("requirement", flat=True))

        rows = Requirement.objects.filter(project=self.run.project)
        for batch in batches_of_pks(regressed):
            for pinned in pinned_by(Task.objects.filter(pk__in=batch)):
                pks |= set(rows.filter(pk__in=pinned).values_list("pk", flat=True))
        return pks

    def coverage_of(self, pks: Collection[int]) -> list[RequirementCoverage]:
        rows = Requirement.objects.filter(project=self.run.project).defer("terms").order_by("pk")
        return [e for batch in batches_of(sorted(pks)) for e in covered(rows.filter(pk__in=batch))]

    def shares(self, pks: set[int]) -> Iterator[list[int]]:
        """Divide the requirements that have a bug to open or to close. No bug is divided."""
        coverage = self.coverage_of(pks)
        broken = [each for each in coverage if each.state == RequirementState.BROKEN]
        still_failing = {each.requirement.pk for each in coverage if each.failures}
        bug_of = dict(self.unmended.values_list("requirement", "bug"))

        mended = defaultdict(list)
        for pk in sorted(bug_of.keys() - still_failing):
            mended[bug_of[pk]].append(pk)
        new = [
            [each.requirement.pk for each in group] for group in self.for_new_bugs(broken, bug_of)
        ]
        to_open = {pk for group in new for pk in group}
        self.broken += [each.requirement for each in broken if each.requirement.pk not in to_open]

        share: list[int] = []
        for group in [*mended.values(), *new]:
            if len(share := share + group) >= IN_ONE_WRITE:
                yield share
                share = []
        if share:
            yield share

    def follow(self, journal: Journal, pks: Collection[int]) -> None:
        unmended = self.unmended.filter(requirement__in=pks)
        breakages = list(unmended.select_related("requirement", "bug"))

        coverage = self.coverage_of(pks)
        still_failing = {each.requirement.pk for each in coverage if each.failures}
        mend(journal, self.run, [e for e in breakages if e.requirement_id not in still_failing])

        broken = [each for each in coverage if each.state == RequirementState.BROKEN]
        for group in self.for_new_bugs(broken, {each.requirement_id for each in breakages}):
            open_bug(journal, self.run, group)
        self.broken += [each.requirement for each in broken]

    def for_new_bugs(
        self, broken: list[RequirementCoverage], with_bug: Container[int]
    ) -> list[list[RequirementCoverage]]:
        """Requirements that the same tests break share one bug."""
        alike = defaultdict(list)
        for each in broken if self.run.project.bug_policy == BugPolicy.OPEN else []:
            if each.requirement.pk not in with_bug:
                alike[tuple(failing_tests(each.failures))].append(each)
        return list(alike.values())


def failing_tests(failures: list[Result]) -> list[str]:
    return sorted(
        {n for each in failures for n in each.tests_with(Outcome.FAILED, Outcome.MISSING)}
    )


def patterns_for(tests: list[str]) -> list[str]:
    """No report lists a set-up that works, so the tests inside it stand for it."""
    named = tests[: criteria.PATTERNS_LIMIT]
    return [each.removesuffix(SET_UP) + "*" * each.endswith(SET_UP) for each in named]


def as_server(actor: Actor) -> Actor:
    """A key that may only report still causes a bug to be opened."""
    return replace(actor, granted=frozenset([Scope.EDIT_TASKS, Scope.VIEW_INITIATIVES]))


def open_bug(journal: Journal, run: Run, group: list[RequirementCoverage]) -> None:
    """A bug pins nothing, so that the next pass restores its requirements while it is open."""
    requirements, failures = [each.requirement for each in group], group[0].failures
    keys = some_of((each.key for each in requirements), limit=3)
    commit = commits.short(failures[0].first_bad_commit)

    bug = unfinished_bug_for(requirements, failing_tests(failures)) or new_bug(
        as_server(run.actor), run, keys, group[0]
    )
    change = journal.record(bug, ChangeKind.BROKEN, requirements=keys, commit=commit)
    earlier = list(bug.breakages.filter(requirement__in=requirements))
    change.update(earlier, is_mended=False)

    known = {each.requirement_id for each in earlier}
    change.insert([Breakage(bug=bug, requirement=e) for e in requirements if e.pk not in known])

    if not earlier:
        [criterion] = criteria.criteria_of(bug)
        by_check = {each.check_name: each for each in failures}
        # No report could clear a failing test that the criterion's patterns leave out.
        named = failing_tests(failures)[: criteria.PATTERNS_LIMIT]
        for failure in by_check.values():
            own = failing_tests([failure])
            tests = [each for each in own if each in named]
            if own and not tests:
                continue
            copy = Evidence(
                criterion=criterion,
                type=EvidenceType.CI_CHECK,
                timestamp=failure.ran_at,
                added_at=results.time_of_receipt(criterion.test_refs),
                tests=dict.fromkeys(tests, Outcome.FAILED.value),
                **{name: getattr(failure, name) for name in COPIED_FIELDS},
            )
            evidence.save_evidence(change, added=[copy], dropped=[])


def unfinished_bug_for(requirements: list[Requirement], tests: list[str]) -> Task | None:
    """Find the bug of an earlier failure of the same tests, on which someone is still working."""
    bugs = Task.objects.live().filter(breakages__requirement__in=requirements[:1])
    unfinished = bugs.exclude(status__in=DELIVERED).select_related("project")
    patterns = patterns_for(tests)
    for bug in unfinished.order_by("pk"):
        if patterns in bug.criteria.values_list("tests", flat=True):
            return bug
    return None


def new_bug(actor: Actor, run: Run, keys: str, broken: RequirementCoverage) -> Task:
    tests = failing_tests(broken.failures)
    commit = broken.failures[0].first_bad_commit
    return tasks.create_task(
        actor,
        project_slug=run.project.slug,
        initiative_id=broken.requirement.section.initiative.public_id,
        title=one_line(f"{keys} broke: {some_of(tests, limit=1)} fails")[:NAME_LENGTH],
        description=(
            f"Tests that guard {keys} have failed on the default branch since commit {commit}. "
            "Mend the code so that they pass again. Do not weaken or remove them."
        ),
        status=Status.TODO,
        type=TaskType.BUG,
        priority=Priority.HIGH,
        criteria=[
            {
                "id": "ac-1",
                "title": "The failing tests pass again",
                "tests": patterns_for(tests),
                "status": "failed",
            }
        ],
    )


def mend(journal: Journal, run: Run, breakages: list[Breakage]) -> None:
    by_bug = defaultdict(list)
    for each in breakages:
        by_bug[each.bug].append(each)

    for stored, own in by_bug.items():
        actor = as_server(journal.actor)
        bug = access_task(actor, stored.public_id, even_deleted=True)
        keys = some_of((each.requirement.key for each in own), limit=3)
        change = journal.record(bug, ChangeKind.MENDED, requirements=keys)
        change.update(own, is_mended=True)
        if bug.deleted_at or bug.breakages.filter(is_mended=False).exists():
            continue

        pass_renamed_tests(change, run, bug)
        # Work that someone has taken up is theirs to finish.
        if bug.status in workflow.NOT_STARTED:
            delivering.move_on(journal, bug, Status.DONE, reason="its tests pass again")


def pass_renamed_tests(change: Recorder, run: Run, bug: Task) -> None:
    """A bug knows its tests by their old names, so the run that restored the rest counts."""
    for criterion in criteria.criteria_of(bug):
        new = Evidence(
            criterion=criterion,
            type=EvidenceType.CI_CHECK,
            status=EvidenceStatus.PASS,
            **run.fields(),
        )
        own = checks.from_source_of(new, criterion.test_refs)
        if own and own[-1].tests_with(Outcome.MISSING) and not own[-1].tests_with(Outcome.FAILED):
            checks.replace_result(change, criterion.test_refs, new)
            change.update([criterion], status=proof.status_by_evidence(bug, criterion))


def bugs_for(requirements: list[Requirement]) -> list[str]:
    unmended = Breakage.objects.filter(not_deleted("bug"), is_mended=False).order_by("bug")
    keys = (
        key
        for batch in batches_of(requirements)
        for key in unmended.filter(requirement__in=batch).values_list("bug__key", flat=True)
    )
    return list(dict.fromkeys(keys))
