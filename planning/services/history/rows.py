"""How history names a row and writes down its values.

No primary key goes into history, so it stays valid when an export is loaded elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from operator import attrgetter
from typing import Any, TypedDict

from django.db.models import Field, Model

from accounts.models import Agent, Record
from planning import models


class RowEdit(TypedDict):
    """What was done to one row.

    `before` is None for a new row, and `after` is None for a removed one. The other side then
    holds every field that is not None, empty or False. Otherwise both hold the changed fields.
    """

    table: str
    key: list[str | int]
    before: dict[str, Any] | None
    after: dict[str, Any] | None


@dataclass(frozen=True)
class Table:
    name: str
    model: type[Model]
    # The lookups that find one row.
    key: tuple[str, ...] = ("public_id",)
    # Fields that history does not copy: counters and clocks, what the key already says, and what
    # never changes in a row that is never removed.
    left_out: tuple[str, ...] = ()

    @cached_property
    def fields(self) -> list[Field[Any, Any]]:
        left_out = {"id", *self.key, *self.left_out}
        concrete = self.model._meta.concrete_fields
        return [field for field in concrete if field.name not in left_out and not field.generated]

    @cached_property
    def key_getters(self) -> list[Callable[[Model], Any]]:
        return [attrgetter(lookup.replace("__", ".")) for lookup in self.key]

    @cached_property
    def columns(self) -> list[tuple[str, str]]:
        return [(field.name, field.attname) for field in self.fields]

    def key_of(self, row: Model) -> list[str | int]:
        return [as_json(get(row)) for get in self.key_getters]

    def values_of(self, row: Model) -> dict[str, Any]:
        """Return every field that is not None, empty or False."""
        values = {}
        for name, attname in self.columns:
            if (value := getattr(row, attname)) or type(value) is int:
                values[name] = value if type(value) is str else as_json(getattr(row, name))
        return values


REPEATS = ("repeated_at", "repeated_on")
OF_SUBJECTS = ("created_at", "updated_at", "version")
KEPT_FLAGS = ("is_failing", "is_asking")
TABLES = {
    table.model: table
    for table in [
        Table(
            "project",
            models.Project,
            left_out=(
                *("organization", "created_at", "last_task_number", "last_requirement_number"),
                *("paused_at", "pause_reason"),
            ),
        ),
        Table(
            "membership",
            models.ProjectMember,
            key=("project__public_id", "member__public_id"),
            left_out=("project", "member"),
        ),
        Table("agent", Agent, key=("member__public_id",), left_out=("member",)),
        Table("initiative", models.Initiative, left_out=(*OF_SUBJECTS, "project", "creator")),
        Table("section", models.Section, left_out=OF_SUBJECTS),
        Table(
            "revision",
            models.Revision,
            key=("section_public_id", "version"),
            left_out=(
                *("section", "kind", "title", "content", "author", "door", "created_at"),
                *("source_path", "commit"),
            ),
        ),
        Table(
            "task",
            models.Task,
            left_out=(*OF_SUBJECTS, "organization", "project", "key", "creator", *KEPT_FLAGS),
        ),
        Table("task-origin", models.TaskOrigin, key=("task__public_id",), left_out=("task",)),
        Table(
            "comment", models.Comment, left_out=("task", "content", "author", "door", "created_at")
        ),
        Table(
            "requirement",
            models.Requirement,
            left_out=("project", "created_at", "line", "context_lines", "terms"),
        ),
        Table(
            "requirement-pin",
            models.RequirementPin,
            key=("task__public_id", "requirement__public_id"),
            left_out=("task", "requirement"),
        ),
        Table("link", models.Link),
        Table(
            "media", models.Media, left_out=("task", "initiative", "file", "uploader", "created_at")
        ),
        Table(
            "pin",
            models.Pin,
            key=("task__public_id", "revision__section_public_id"),
            left_out=("task",),
        ),
        Table(
            "criterion",
            models.Criterion,
            key=("task__public_id", "key"),
            left_out=("task", "restored_at"),
        ),
        Table(
            "evidence",
            models.Evidence,
            key=("criterion__task__public_id", "criterion__key", "added_at"),
            left_out=("criterion", *REPEATS),
        ),
        Table(
            "task-check",
            models.TaskCheck,
            key=("task__public_id", "added_at"),
            left_out=("task", *REPEATS),
        ),
        Table(
            "requirement-check",
            models.RequirementCheck,
            key=("requirement__public_id", "added_at"),
            left_out=("requirement", *REPEATS),
        ),
        Table(
            "breakage",
            models.Breakage,
            key=("bug__public_id", "requirement__public_id"),
            left_out=("bug", "requirement"),
        ),
        Table("forge-hook", models.ForgeHook),
        Table(
            "pull-request-link",
            models.PullRequestLink,
            key=("task__public_id", "pull_request__public_id"),
            left_out=("task", "pull_request"),
        ),
        Table(
            "claim",
            models.Claim,
            key=("task__public_id", "public_id"),
            left_out=("task", "lease", "expires_at", "run"),
        ),
        Table(
            "question",
            models.Question,
            left_out=(
                "project",
                "task",
                "run",
                "asker",
                "text",
                "options",
                "created_at",
                "held_until",
            ),
        ),
    ]
}


def as_json(value: Any) -> Any:
    """Write down a field's value. A related row is given by its id and name, or by its key."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Record):
        return {"id": value.public_id, "name": str(value)}
    if isinstance(value, Model):
        return TABLES[type(value)].key_of(value)

    return value.isoformat() if isinstance(value, date) else value


def edit_of(row: Model, before: dict[str, Any] | None, after: dict[str, Any] | None) -> RowEdit:
    table = TABLES[type(row)]
    return {"table": table.name, "key": table.key_of(row), "before": before, "after": after}


def creation_of(row: Model) -> RowEdit:
    return edit_of(row, None, TABLES[type(row)].values_of(row))


def update_of(row: Model, new_values: dict[str, Any]) -> RowEdit:
    """Describe an update that the row has yet to get."""
    before = {name: as_json(getattr(row, name)) for name in new_values}
    return edit_of(row, before, {name: as_json(new) for name, new in new_values.items()})


def add_field(edit: RowEdit, name: str, old: Any, new: Any) -> None:
    """Complete a creation or an update that was described ahead. The values are as `as_json`'s."""
    for side, value in ((edit["before"], old), (edit["after"], new)):
        if side is not None:
            side[name] = value
