"""Criteria, the results of tests and checks, and the commits that those ran on."""

from datetime import datetime
from heapq import nsmallest
from typing import NamedTuple

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from accounts.lib.limits import NAME_LENGTH, URL_LENGTH
from accounts.models import Member
from planning.models.projects import Project
from planning.models.specs import COMMIT_LENGTH, Requirement
from planning.models.tasks import Task

TESTS_SHOWN = 100


class CriterionStatus(models.TextChoices):
    NOT_STARTED = "not-started", "Not started"
    IN_PROGRESS = "in-progress", "In progress"
    READY_TO_TEST = "ready-to-test", "Ready to test"
    PASSED = "passed"
    FAILED = "failed"


class Criterion(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="criteria", db_index=False)
    key = models.CharField(max_length=100)  # the id that the caller chose
    position = models.PositiveIntegerField()
    # The requirement that it was made from and follows, until someone rewords it.
    requirement = models.ForeignKey(Requirement, models.SET_NULL, null=True, related_name="+")
    title = models.CharField(max_length=NAME_LENGTH, blank=True)
    description = models.TextField(blank=True)
    status = models.CharField(
        max_length=20, choices=CriterionStatus, default=CriterionStatus.NOT_STARTED
    )
    tests = models.JSONField(default=list)  # patterns for the names of the tests that prove it
    # When its wording or its spec last changed. An earlier run proves nothing.
    changed_at = models.DateTimeField(null=True)
    # When an undo last brought back an earlier wording. A run that was under way proves nothing.
    restored_at = models.DateTimeField(null=True)

    # Not stored: `update_criterion` sets it for its answer.
    has_got_only_old_runs = False

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="unique_criterion_id")]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def test_refs(self) -> "list[Evidence]":
        """The criterion's evidence, oldest first. It is loaded once, and then kept."""
        return list(self.evidence.all())


class EvidenceType(models.TextChoices):
    CI_CHECK = "ci-check"
    S3_LOG = "s3-log"
    PLAYWRIGHT_VIDEO = "playwright-video"
    PR = "pr"
    COMMENT = "comment"


class EvidenceStatus(models.TextChoices):
    PASS = "pass"
    FAIL = "fail"
    PENDING = "pending"


class EvidenceTestType(models.TextChoices):
    UNIT = "unit"
    INTEGRATION = "integration"
    E2E = "e2e"
    MANUAL = "manual"


class Outcome(models.TextChoices):
    """What became of one test. They are listed from the worst to the best."""

    FAILED = "failed", "failed"
    MISSING = "missing", "missing"
    SKIPPED = "skipped", "skipped"
    PASSED = "passed", "passed"


def time_of_run(stated: datetime | None, received: datetime) -> datetime:
    """A missing or future time means the time of receipt. A whole second means its end."""
    if stated is None:
        return received
    return min(stated.replace(microsecond=stated.microsecond or 999_999), received)


class ShownTest(NamedTuple):
    name: str
    outcome: str
    is_flaky: bool


class Result(models.Model):
    """What one source said of one check. `services/tracing/results.py` decides which count."""

    ref = models.CharField(max_length=URL_LENGTH)
    status = models.CharField(max_length=10, choices=EvidenceStatus, default=EvidenceStatus.PENDING)
    timestamp = models.DateTimeField(null=True)
    check_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    is_verified = models.BooleanField(default=False)
    is_outdated = models.BooleanField(default=False)  # by a change of spec or of wording
    added_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    # No two of one owner are alike, since history names a result by this.
    added_at = models.DateTimeField(default=timezone.now)
    overridden_by = models.ForeignKey(
        Member, models.PROTECT, null=True, related_name="+", db_index=False
    )
    override_reason = models.CharField(max_length=NAME_LENGTH, blank=True)

    # Only a test report or a forge fills the rest.
    forge = models.CharField(max_length=NAME_LENGTH, blank=True)  # its name, if one sent this
    commit = models.CharField(max_length=COMMIT_LENGTH, blank=True)
    branch = models.CharField(max_length=NAME_LENGTH, blank=True)
    is_on_old_commit = models.BooleanField(default=False)
    tests = models.JSONField(default=dict)  # {name: Outcome}
    flaky_tests = models.JSONField(default=list)
    message = models.TextField(blank=True)
    # Set on a failure of the default branch that ended a proof.
    first_bad_commit = models.CharField(max_length=COMMIT_LENGTH, blank=True)
    # A run that only repeats the result moves these on, and adds neither a row nor history.
    repeated_at = models.DateTimeField(null=True)
    repeated_on = models.CharField(max_length=COMMIT_LENGTH, blank=True)

    class Meta:
        abstract = True
        ordering = ["pk"]

    @property
    def ran_at(self) -> datetime:
        return self.repeated_at or time_of_run(self.timestamp, self.added_at)

    @property
    def last_commit(self) -> str:
        return self.repeated_on or self.commit

    @property
    def check_key(self) -> str | tuple[str, str]:
        return self.check_name

    @property
    def source_name(self) -> str:
        return self.forge or self.added_by.name

    @property
    def first_tests(self) -> list[ShownTest]:
        flaky = set(self.flaky_tests)
        tests = (ShownTest(name, outcome, name in flaky) for name, outcome in self.tests.items())
        rank = {outcome: place for place, outcome in enumerate(Outcome.values)}
        return nsmallest(
            TESTS_SHOWN, tests, key=lambda e: (rank[e.outcome], not e.is_flaky, e.name)
        )

    def tests_with(self, *outcomes: str) -> list[str]:
        return sorted(name for name, outcome in self.tests.items() if outcome in outcomes)


class Evidence(Result):
    """A test reference on a criterion."""

    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="evidence")
    type = models.CharField(max_length=20, choices=EvidenceType)
    test_type = models.CharField(max_length=20, choices=EvidenceTestType, blank=True)

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    @property
    def check_key(self) -> str | tuple[str, str]:
        return self.check_name or (self.type, self.ref)


class TaskCheck(Result):
    """A whole report's or a forge's verdict on a task. It can hold the task, and proves nothing."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="checks")

    def __str__(self) -> str:
        return self.check_name


class RequirementCheck(Result):
    """How the tests that name a requirement did on the default branch."""

    requirement = models.ForeignKey(Requirement, models.CASCADE, related_name="checks")

    class Meta(Result.Meta):
        indexes = [
            models.Index(
                fields=["requirement"],
                condition=models.Q(status="fail"),
                name="failing_requirement_checks",
            )
        ]

    def __str__(self) -> str:
        return self.check_name


class Breakage(models.Model):
    """The bug that was opened for a broken requirement."""

    requirement = models.ForeignKey(Requirement, models.CASCADE, related_name="breakages")
    bug = models.ForeignKey(Task, models.CASCADE, related_name="breakages", db_index=False)
    is_mended = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bug", "requirement"], name="break_once")]

    def __str__(self) -> str:
        return f"{self.bug} for {self.requirement}"


class Commit(models.Model):
    """A recent commit of a task's branch or, without a task, of the default branch."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="commits")
    sha = models.CharField(max_length=COMMIT_LENGTH)
    branch = models.CharField(max_length=NAME_LENGTH, blank=True)
    seen_at = models.DateTimeField()  # the time of its earliest run or push
    committed_at = models.DateTimeField(null=True)
    is_head = models.BooleanField(default=False)
    is_merged = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["project", "branch"], name="commits_by_branch")]

    def __str__(self) -> str:
        return self.sha
