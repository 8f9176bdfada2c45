import secrets
from typing import Self

from django.db import models
from django.db.models import Case, F, Q, When
from django.db.models.functions import Lower
from django.utils import timezone

from accounts.actor import Door
from accounts.lib.limits import NAME_LENGTH
from accounts.models import Member, Organization, Record
from planning.models.deletion import HiddenOnceDeleted, not_deleted
from planning.models.projects import Project
from planning.models.specs import Initiative

OLD_KEY_LENGTH = 200
LABEL_LENGTH = 100
LABELS_LIMIT = 30
HAS_HAD_SETBACKS = Q(failures_in_a_row__gt=0) | Q(expiries_in_a_row__gt=0)


class Status(models.TextChoices):
    BACKLOG = "backlog"
    TODO = "todo", "To do"
    IN_PROGRESS = "in-progress", "In progress"
    BLOCKED = "blocked"
    USER_TESTING = "user-testing", "User testing"
    DONE = "done"


DELIVERED = (Status.USER_TESTING, Status.DONE)


class Priority(models.TextChoices):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class TaskType(models.TextChoices):
    FEATURE = "feature"
    BUG = "bug"
    IMPROVEMENT = "improvement"
    CHORE = "chore"


class TaskQuerySet(models.QuerySet["Task"]):
    def live(self) -> Self:
        return self.filter(not_deleted())

    def deleted(self) -> Self:
        return self.exclude(not_deleted())


class Task(Record):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks", db_index=False)
    key = models.CharField(max_length=24)
    title = models.CharField(max_length=NAME_LENGTH)
    status = models.CharField(max_length=20, choices=Status, default=Status.BACKLOG)
    priority = models.CharField(max_length=20, choices=Priority, default=Priority.MEDIUM)
    # The priority as a number, so that an index can put the most urgent first.
    urgency = models.GeneratedField(
        expression=Case(*(When(priority=name, then=n) for n, name in enumerate(Priority.values))),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    type = models.CharField(max_length=20, choices=TaskType, default=TaskType.FEATURE)
    initiative = models.ForeignKey(Initiative, models.SET_NULL, null=True, related_name="tasks")
    assignee = models.ForeignKey(Member, models.PROTECT, null=True, related_name="assigned_tasks")
    creator = models.ForeignKey(Member, models.PROTECT, related_name="+")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="subtasks")
    labels = models.JSONField(default=list)
    defer_until = models.DateTimeField(null=True)
    due_date = models.DateField(null=True)
    version = models.PositiveIntegerField(default=1)
    # True if any pin has drifted. It is kept here so that a list needs no join.
    is_drifted = models.BooleanField(default=False)
    # True while a failing result stands. The journal keeps it, as it does the labels' index.
    is_failing = models.BooleanField(default=False)
    has_started = models.BooleanField(default=False)
    expiries_in_a_row = models.PositiveSmallIntegerField(default=0)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
    # After a failure it is not handed out before this.
    retry_at = models.DateTimeField(null=True)
    # True while it has an open question. The journal keeps it.
    is_asking = models.BooleanField(default=False)
    # It was submitted, and stays in blocked until verified checks move it on or back.
    awaits_checks = models.BooleanField(default=False)
    updated_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True)
    # An imported task keeps its old key, and what a later import needs to recognize it.
    old_key = models.CharField(max_length=OLD_KEY_LENGTH, blank=True)
    import_source = models.CharField(max_length=200, blank=True)
    import_id = models.CharField(max_length=500, blank=True)
    import_title_digest = models.CharField(max_length=32, blank=True)
    description = models.TextField(blank=True)

    # `create_task` notes here an open task with the same title, which may mean a repeated call.
    twin: "Task | None" = None

    objects = TaskQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organization", "key"], name="unique_task_key"),
            models.CheckConstraint(condition=Q(status__in=Status.values), name="known_task_status"),
            models.UniqueConstraint(
                fields=["project", "import_source", "import_id"],
                condition=~Q(import_source=""),
                name="import_a_task_once",
            ),
        ]
        indexes = [
            models.Index(fields=["project", "id"], name="tasks_in_order"),
            # These two leave out deleted tasks, so that a count needs nothing but the index.
            models.Index(
                fields=["project", "status", "id"], condition=not_deleted(), name="tasks_by_status"
            ),
            models.Index(
                fields=["project", "status", "-urgency", "-has_started", "id"],
                condition=not_deleted(),
                name="tasks_by_urgency",
            ),
            models.Index("project", Lower("title"), "id", name="tasks_by_title"),
            models.Index(Lower("old_key"), "project", name="tasks_by_old_key"),
            models.Index(
                fields=["project", "defer_until"],
                condition=Q(defer_until__isnull=False),
                name="deferred_tasks",
            ),
            models.Index(
                fields=["project", "retry_at"],
                condition=Q(retry_at__isnull=False),
                name="tasks_to_retry",
            ),
            models.Index(
                fields=["organization"], condition=Q(awaits_checks=True), name="awaiting_checks"
            ),
            # With these, Home finds what needs a person without reading a project's other tasks.
            models.Index(
                fields=["project", "status", "updated_at", "version"],
                condition=not_deleted(),
                name="tasks_by_update",
            ),
            models.Index(
                fields=["project", "-urgency", "updated_at"],
                condition=not_deleted() & Q(status="user-testing"),
                name="tasks_to_review",
            ),
            models.Index(
                fields=["project", "id"], condition=Q(is_drifted=True), name="drifted_tasks"
            ),
            models.Index(
                fields=["project", "id"], condition=Q(is_failing=True), name="failing_tasks"
            ),
            models.Index(
                fields=["project", "id"], condition=HAS_HAD_SETBACKS, name="tasks_with_setbacks"
            ),
            models.Index(
                fields=["assignee", "status"],
                condition=not_deleted() & Q(assignee__isnull=False),
                name="tasks_by_assignee",
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def is_overdue(self) -> bool:
        is_past = self.due_date is not None and self.due_date < timezone.localdate()
        return is_past and self.status != Status.DONE


class Comment(HiddenOnceDeleted):
    """Only an undo deletes one."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="comments")
    author = models.ForeignKey(Member, models.PROTECT, related_name="+")
    door = models.CharField(max_length=10, choices=Door)
    # Who wrote an imported comment, or a forge. `author` is then only the member behind that.
    original_author = models.CharField(max_length=NAME_LENGTH, blank=True)
    content = models.TextField()

    def __str__(self) -> str:
        return f"comment {self.public_id}"


class SearchEntry(models.Model):
    """The searchable words of a task. Each database keeps its own full-text index of this table.

    SQLite's is fed by triggers, which a migration that rebuilds the table must make again.
    """

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="+")
    title_terms = models.TextField()
    body_terms = models.TextField()

    def __str__(self) -> str:
        return self.title_terms


class LabelEntry(models.Model):
    """One label of a live task, in the form that filters compare. The journal keeps these."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    folded = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "folded"], name="label_once")]
        indexes = [models.Index(fields=["project", "folded"], name="labels_in_project")]

    def __str__(self) -> str:
        return self.folded


class LinkType(models.TextChoices):
    BLOCKS = "blocks"
    BLOCKED_BY = "blocked-by"
    RELATES_TO = "relates-to"
    DUPLICATES = "duplicates"


# How `duplicates` reads from the other end.
DUPLICATED_BY = "duplicated-by"

TYPE_FROM_TARGET: dict[str, str] = {
    LinkType.BLOCKS: LinkType.BLOCKED_BY,
    LinkType.RELATES_TO: LinkType.RELATES_TO,
    LinkType.DUPLICATES: DUPLICATED_BY,
}

# These types are stored as their opposite, with the two ends swapped.
TURNED_ROUND: dict[str, str] = {
    LinkType.BLOCKED_BY: LinkType.BLOCKS,
    DUPLICATED_BY: LinkType.DUPLICATES,
}


class Link(Record):
    """A link reads "source type target". `blocked-by` is stored as `blocks`, ends swapped."""

    source = models.ForeignKey(Task, models.CASCADE, related_name="links_out", db_index=False)
    target = models.ForeignKey(Task, models.CASCADE, related_name="links_in")
    type = models.CharField(max_length=20, choices=LinkType)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "target", "type"], name="link_once"),
            models.CheckConstraint(condition=~Q(source=F("target")), name="no_link_to_itself"),
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.type} {self.target}"

    def seen_from(self, task: Task) -> tuple[str, Task]:
        """Return the link's type and its other end, from that task's point of view."""
        if task.pk == self.source_id:
            return self.type, self.target
        return TYPE_FROM_TARGET[self.type], self.source


class MediaType(models.TextChoices):
    IMAGE = "image"
    VIDEO = "video"
    AUDIO = "audio"
    PDF = "pdf"


def storage_path(media: "Media", file_name: str) -> str:
    """Choose a path that does not contain the uploader's file name.

    No two paths are alike: S3 overwrites, so discarding a repeated upload would lose the first.
    """
    return f"{media.uploader.organization.public_id}/{media.public_id}-{secrets.token_hex(6)}"


class Media(HiddenOnceDeleted):
    """A file that is attached to a task, or a picture in an initiative's spec."""

    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="media")
    initiative = models.ForeignKey(Initiative, models.CASCADE, null=True, related_name="pictures")
    file = models.FileField(upload_to=storage_path)
    file_name = models.CharField(max_length=NAME_LENGTH)
    caption = models.CharField(max_length=NAME_LENGTH, blank=True)
    media_type = models.CharField(max_length=10, choices=MediaType)
    content_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    uploader = models.ForeignKey(Member, models.PROTECT, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(task=None, initiative__isnull=False)
                | Q(task__isnull=False, initiative=None),
                name="media_has_one_owner",
            ),
        ]

    def __str__(self) -> str:
        return self.file_name
