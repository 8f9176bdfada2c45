"""When a criterion is proven, and what a task still lacks."""

from collections.abc import Iterable
from datetime import datetime

from accounts.actor import Actor
from accounts.errors import quoted, some_of
from planning.models import Criterion, CriterionStatus, Evidence, EvidenceStatus, Task, TaskCheck
from planning.services.projects.readable import may_read
from planning.services.tracing import results


def admitted(task: Task, criterion: Criterion) -> list[Evidence]:
    """Return the references from the sources whose passes the task's project believes."""
    references = criterion.test_refs
    if all(each.is_verified for each in references) or not task.project.requires_verified:
        return references
    return [each for each in references if each.is_verified]


def passes(references: list[Evidence]) -> list[Evidence]:
    return [each for each in results.counting(references) if each.status == EvidenceStatus.PASS]


def proven_at(task: Task, criterion: Criterion) -> datetime | None:
    return max((each.ran_at for each in passes(admitted(task, criterion))), default=None)


def last_passed_at(task: Task, criterion: Criterion) -> datetime | None:
    """Return the time of the last pass, even if a failure has replaced it."""
    passed = (each for each in admitted(task, criterion) if each.status == EvidenceStatus.PASS)
    return max((each.ran_at for each in passed if not each.is_outdated), default=None)


def is_stale(task: Task, criterion: Criterion) -> bool:
    """Tell whether a criterion's spec or its own wording has changed since it passed."""
    if criterion.status != CriterionStatus.PASSED:
        return False
    return task.is_drifted or bool(criterion.changed_at and not has_run_since(criterion))


def has_run_since(criterion: Criterion) -> bool:
    return any(not each.is_outdated for each in criterion.test_refs)


def shortfall(task: Task, criterion: Criterion, reader: Actor | None = None) -> str:
    """Say why a criterion is not proven, or return "" if it is.

    Give the `reader` in the answer to a write, since its caller may not be allowed to read tests.
    """
    if is_stale(task, criterion):
        if task.is_drifted:
            return "is stale: the spec changed after it passed"
        return "is stale: it has no passing reference since its wording or its spec changed"
    if results.failures(criterion.test_refs):
        return "has a failing reference"
    if awaited := awaited_tests(task, criterion, reader):
        return awaited
    if criterion.status != CriterionStatus.PASSED:
        return f"is {criterion.status}"
    return lack_of_pass(task, criterion)


def awaited_tests(task: Task, criterion: Criterion, reader: Actor | None = None) -> str:
    awaited = results.tests_awaited(admitted(task, criterion))
    if reader and not all(may_read(reader, result) for result in awaited):
        return "has tests that have not passed"

    tests = [
        f"{quoted(name)} ({result.tests[name] if results.is_current(result) else 'not run again'})"
        for result, names in awaited.items()
        for name in names
    ]
    return f"has tests that have not passed: {some_of(tests)}" if tests else ""


def lack_of_pass(task: Task, criterion: Criterion) -> str:
    believed = admitted(task, criterion)
    if passes(believed):
        return ""
    if any(each.is_on_old_commit and not each.is_outdated for each in results.latest(believed)):
        return "has no passing reference on the task's latest commit"
    if passes(criterion.test_refs):
        return "has only a claimed pass, and the project needs a verified one"
    return "has no passing reference"


def status_by_evidence(task: Task, criterion: Criterion) -> CriterionStatus:
    """Return the status that a test report leaves a criterion in."""
    if results.failures(criterion.test_refs):
        return CriterionStatus.FAILED
    if awaited_tests(task, criterion) or not passes(criterion.test_refs):
        return CriterionStatus.READY_TO_TEST
    return CriterionStatus.PASSED


def has_proof_to_lose(task: Task, criterion: Criterion) -> bool:
    """Tell whether a criterion has passed, and has not failed since.

    Only believed runs count, so that a worker's own word cannot mask a regression. Nor can a run
    that skipped or lacked the tests, as another shard's does, or a new commit on another branch.
    """
    believed = admitted(task, criterion)
    has_passed = any(
        results.is_current(each) or task.project.is_default_branch(each.branch)
        for each in believed
        if each.status == EvidenceStatus.PASS and not each.is_outdated
    )
    return has_passed and not results.failures(believed)


def regressions(criterion: Criterion) -> list[Evidence]:
    """List the failures on the default branch that ended this criterion's proof."""
    return [each for each in results.failures(criterion.test_refs) if each.first_bad_commit]


def shortfalls(
    task: Task,
    criteria: Iterable[Criterion],
    *,
    is_parent: bool = False,
    reader: Actor | None = None,
) -> list[str]:
    """A parent needs no criteria of its own, since its subtasks carry the proof."""
    reasons = {criterion.key: shortfall(task, criterion, reader) for criterion in criteria}
    if not reasons and not is_parent:
        return ["it has no acceptance criterion"]
    return [f"{key} {reason}" for key, reason in reasons.items() if reason]


def failing_checks(checks: Iterable[TaskCheck], reader: Actor | None = None) -> list[str]:
    failures = results.failures(checks)
    if reader and not all(may_read(reader, each) for each in failures):
        return ["a check of it is failing"]

    names = dict.fromkeys(each.check_name for each in failures)
    return [f"its check {quoted(name)} is failing" for name in names]
