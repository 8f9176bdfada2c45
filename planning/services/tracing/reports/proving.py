"""Working out a run's results on criteria and requirements. Only `store` writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Prefetch, QuerySet

from accounts.lib.prepared import batches_of
from notifications.models import EventType
from planning.models import (
    Breakage,
    ChangeKind,
    Criterion,
    CriterionStatus,
    Evidence,
    EvidenceStatus,
    EvidenceType,
    Requirement,
    RequirementCheck,
    Result,
    Status,
    Task,
    not_deleted,
)
from planning.models.tasks import DELIVERED
from planning.services.history.batching import Batch, write_batches
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, save_fields
from planning.services.tracing import checks, commits, evidence, proof, results
from planning.services.tracing.forges.merges import tasks_merged_after
from planning.services.tracing.reports.matching import Matches, Tests
from planning.services.tracing.reports.runs import Run, fill
from planning.services.tracing.stored_states import note_repeats

# Above this many changed tasks, one event stands for those that did not fail.
SINGLE_EVENTS = 20
# A larger run takes several writes, each with about this many results.
IN_ONE_WRITE = 1_000


@dataclass(kw_only=True)
class Edit:
    """What a run writes about one task or one requirement."""

    rows: Batch = field(default_factory=Batch)
    change: Recorder | None = None
    repeats: list[Result] = field(default_factory=list)
    is_stored: bool = False

    @property
    def size(self) -> int:
        return len(self.rows.new) + len(self.repeats)


@dataclass
class TaskProof(Edit):
    """What a run does to one task."""

    task: Task
    # Every criterion that the run had a say on, whether or not that changed anything.
    criteria: list[Criterion] = field(default_factory=list)
    # Those whose tests were in the report, but which it does not speak for.
    left_out: int = 0
    # Those whose tests did not fail, but ran before the criterion last changed.
    too_early: int = 0
    has_regressed: bool = False
    worst: Evidence | None = None


@dataclass
class Guarding:
    """What a run does to the requirements that its tests name."""

    failing: list[Requirement] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)


@dataclass
class Proving:
    run: Run
    own_task: Task | None
    # By the task's primary key.
    proofs: dict[int, TaskProof] = field(default_factory=dict)
    guarding: Guarding = field(default_factory=Guarding)

    @property
    def is_for_all(self) -> bool:
        return self.run.speaks_for_all(self.own_task)

    @property
    def criteria(self) -> list[Criterion]:
        return [each for found in self.task_proofs for each in found.criteria]

    def of_this_source(self, table: Any) -> QuerySet[Any]:
        run = self.run
        rows: QuerySet[Any] = table.objects.exclude(commit="")
        return rows.filter(check_name=run.check, added_by=run.actor.member)

    def prove_criteria(self, matches: Matches, tasks: Collection[Task] | None = None) -> None:
        """Work out the results for the project's tasks, or only for those that were matched."""
        known = self.of_this_source(Evidence).filter(not_deleted("criterion__task"))
        known = known.filter(criterion__task__project=self.run.project)
        if tasks is not None:
            known = known.filter(criterion__task__in=tasks)

        pks = matches.by_criterion.keys() | set(known.values_list("criterion", flat=True))
        for task, criteria in groupby(self.load(pks), key=attrgetter("task")):
            if task is self.own_task or task.pk not in self.finished_bugs:
                self.proofs[task.pk] = self.prove_task(task, criteria, matches)

    def prove_task(self, task: Task, criteria: Iterable[Criterion], matches: Matches) -> TaskProof:
        found, is_own = TaskProof(task), task is self.own_task
        with found.rows.collecting():
            for criterion in criteria:
                if self.speaks_for(
                    criterion, is_own=is_own, is_named=criterion.pk in matches.named
                ):
                    found.criteria.append(criterion)
                    self.prove(found, criterion, matches.by_criterion.get(criterion.pk, {}))
                elif criterion.pk in matches.by_criterion:
                    found.left_out += 1

            failures = [e for each in found.criteria for e in results.failures(each.test_refs)]
            if failures and found.change:
                task.is_failing = found.change.flags_failure = True
                save_fields([task], "is_failing")

        found.has_regressed = any(each.first_bad_commit for each in failures)
        return found

    def speaks_for(self, criterion: Criterion, *, is_own: bool, is_named: bool) -> bool:
        run = self.run
        if is_own:
            # A fix on a branch does not restore what is broken on the default branch.
            is_broken = criterion.task.status == Status.DONE and proof.regressions(criterion)
            return run.is_on_default_branch or not is_broken
        if criterion.task_id not in self.unmerged_tasks:
            return True

        # A squash leaves no sign of the merge, and some checks run on the default branch alone.
        own = checks.from_source_of(Evidence(**run.fields()), criterion.test_refs)
        if not own:
            return run.guards and is_named
        is_left_behind = own[-1].is_on_old_commit and own[-1].status != EvidenceStatus.FAIL
        return run.guards and own[-1].branch == run.branch and not is_left_behind

    @cached_property
    def unmerged_tasks(self) -> set[int | None]:
        """The run's commit lacks the work of these, as far as Driftline knows."""
        heads = commits.heads().filter(project=self.run.project, is_merged=False)
        unfinished = heads.exclude(task__status=Status.DONE).exclude(sha=self.run.commit)
        pks: set[int | None] = set(unfinished.values_list("task", flat=True))
        if self.is_for_all:
            pks |= tasks_merged_after(self.run.known_commits[0])
        return pks

    @cached_property
    def breakages(self) -> list[tuple[int, str, bool]]:
        rows = Breakage.objects.filter(requirement__project=self.run.project)
        return list(rows.values_list("bug", "bug__status", "is_mended"))

    @cached_property
    def bugs(self) -> set[int]:
        return {pk for pk, _, _ in self.breakages}

    @cached_property
    def finished_bugs(self) -> set[int]:
        """These keep the proof that they have, since their requirements' tests go on guarding."""
        return self.bugs - {
            pk
            for pk, status, is_mended in self.breakages
            if not (is_mended and status in DELIVERED)
        }

    def start_of_wording(self, criterion: Criterion) -> datetime | None:
        """A run that was under way when a bug was opened may already have mended it."""
        is_bug = criterion.task_id in self.bugs
        return criterion.changed_at or (None if is_bug else criterion.task.created_at)

    def load(self, pks: Iterable[int]) -> list[Criterion]:
        references = Evidence.objects.select_related("added_by", "overridden_by")
        rows = Criterion.objects.prefetch_related(Prefetch("evidence", references))
        criteria = [each for batch in batches_of(sorted(pks)) for each in rows.filter(pk__in=batch)]

        tasks = Task.objects.defer("description").in_bulk({each.task_id for each in criteria})
        tasks |= {self.own_task.pk: self.own_task} if self.own_task else {}
        for criterion in criteria:
            criterion.task = tasks[criterion.task_id]
            criterion.task.project = self.run.project
        return sorted(criteria, key=lambda each: (each.task_id, each.position))

    def prove(self, found: TaskProof, criterion: Criterion, tests: Tests) -> None:
        run, task, known = self.run, criterion.task, criterion.test_refs
        new = Evidence(criterion=criterion, type=EvidenceType.CI_CHECK, **run.fields())
        own = checks.from_source_of(new, known)
        # Tests that passed on a task's branch have not vanished from the default branch until
        # they have been there.
        had_tests = own and own[-1].tests
        had_them_here = had_tests and (own[-1].branch == run.branch or not run.is_on_default_branch)
        if not (tests or had_them_here):
            return

        since = self.start_of_wording(criterion)
        if not fill(new, run, tests, known, since):
            found.too_early += bool(tests and since and run.is_from_before(since))
            return

        may_be_of_undone = criterion.restored_at and run.is_from_before(criterion.restored_at)
        if may_be_of_undone and new.status != EvidenceStatus.FAIL:
            found.too_early += bool(tests)
            return

        if checks.is_repeat(new, known):
            found.repeats.append(own[-1])
            checks.note_repeat(own[-1], new)
            if criterion.status != CriterionStatus.FAILED:
                self.set_status(found, criterion, new)
            return

        if new.status == EvidenceStatus.FAIL and run.guards:
            bad = (each.first_bad_commit for each in proof.regressions(criterion))
            ends_proof = proof.has_proof_to_lose(task, criterion)
            new.first_bad_commit = next(bad, run.commit if ends_proof else "")

        change = self.change_of(found, new)
        if new.tests:
            checks.replace_result(change, known, new)
            evidence.make_room(change, criterion)
        else:
            evidence.save_evidence(change, added=[], dropped=own[-1:])
        self.set_status(found, criterion, new)

    def set_status(self, found: TaskProof, criterion: Criterion, new: Evidence) -> None:
        if (status := proof.status_by_evidence(criterion.task, criterion)) != criterion.status:
            self.change_of(found, new).update([criterion], status=status)

    def change_of(self, found: TaskProof, new: Evidence) -> Recorder:
        if found.worst is None or new.status == EvidenceStatus.FAIL:
            found.worst = new
        found.change = found.change or Recorder(
            self.run.actor, found.task, ChangeKind.REPORTED, checks.details_of(new)
        )
        return found.change

    def guard_requirements(self, matches: Matches) -> None:
        """Work out how each requirement's own tests did."""
        known = self.of_this_source(RequirementCheck).filter(requirement__project=self.run.project)
        pks = matches.by_requirement.keys() | set(known.values_list("requirement", flat=True))
        rows = Requirement.objects.only("public_id", "key", "section").prefetch_related("checks")

        for batch in batches_of(sorted(pks)):
            for each in rows.filter(pk__in=batch).prefetch_related("section__initiative"):
                own, edit = list(each.checks.all()), Edit()
                with edit.rows.collecting():
                    self.guard(edit, each, own, matches.by_requirement.get(each.pk, {}))
                self.guarding.edits.append(edit)
                self.guarding.failing += [each] if results.failures(own) else []

    def guard(
        self, edit: Edit, requirement: Requirement, known: list[RequirementCheck], tests: Tests
    ) -> None:
        new = RequirementCheck(requirement=requirement, **self.run.fields())
        own = checks.from_source_of(new, known)
        if not (fill(new, self.run, tests, known) and new.tests):
            return

        if checks.is_repeat(new, known):
            edit.repeats.append(own[-1])
            checks.note_repeat(own[-1], new)
            return

        if new.status == EvidenceStatus.FAIL:
            bad = (each.first_bad_commit for each in results.failures(known))
            new.first_bad_commit = next(bad, self.run.commit)

        details = checks.details_of(new) | {"requirement": requirement.key}
        edit.change = Recorder(self.run.actor, requirement.section, ChangeKind.REPORTED, details)
        checks.replace_result(edit.change, known, new)

    @property
    def task_proofs(self) -> list[TaskProof]:
        return [self.proofs[pk] for pk in sorted(self.proofs)]

    def early_share(self) -> list[Edit]:
        """Return the edits for one write ahead of the run's last, or none if that can do all.

        Requirements go first, so that none looks built in between while its own tests fail.
        """
        others = [each for each in self.task_proofs if each.task is not self.own_task]
        share: list[Edit] = []
        size = 0
        for edit in (each for each in [*self.guarding.edits, *others] if not each.is_stored):
            if size >= IN_ONE_WRITE:
                return share
            share.append(edit)
            size += edit.size
        return []

    def store(self, journal: Journal, edits: Iterable[Edit]) -> None:
        """Store those of these edits that are not stored yet."""
        edits = [each for each in edits if not each.is_stored]
        write_batches([each.rows for each in edits])
        self.save_repeats([result for each in edits for result in each.repeats])
        journal.changes += [each.change for each in edits if each.change]
        self.announce(journal, [each for each in edits if isinstance(each, TaskProof)])
        for each in edits:
            each.is_stored = True

    def announce(self, journal: Journal, proofs: list[TaskProof]) -> None:
        worst, others = {each.task: each.worst for each in proofs if each.worst}, []
        for task, result in worst.items():
            if len(worst) <= SINGLE_EVENTS or result.status == EvidenceStatus.FAIL:
                checks.announce_result(journal, task, result)
            else:
                others.append(task)
        if others:
            journal.announce_tasks(
                others, EventType.TASK_UPDATED, action="reported", count=len(others)
            )

    def save_repeats(self, repeats: list[Result]) -> None:
        note_repeats(self.run.project, [each for each in repeats if isinstance(each, Evidence)])

        alike = defaultdict(list)
        for each in repeats:
            alike[type(each), each.repeated_at].append(each.pk)

        for (table, repeated_at), pks in alike.items():
            for batch in batches_of(pks):
                rows = table._base_manager.filter(pk__in=batch)
                rows.update(repeated_at=repeated_at, repeated_on=self.run.commit)
