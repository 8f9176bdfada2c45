"""Snapshots of the planning data, to show that something has or has not changed it."""

from collections import Counter

from django.apps import apps

from accounts.models import Agent
from planning.models import ClaimState, Criterion, RequirementCheck
from planning.services.history.undo import choosing, undoing

NOT_PLANNING_DATA = {"Change", "ChangeSet", "PendingImport", "Receipt", "SearchEntry", "ShownDiff"}
# These copy what git keeps. After a sync is undone, the undo counts as an edit made here.
NOT_PLANNING_DATA |= {"Commit", "LabelEntry", "Repository", "SyncedFile"}
NOT_PLANNING_DATA |= {"ForgeCheck", "ForgeDelivery", "PullRequest", "Run", "HomeVisit"}
# These hold the texts of history, and states that are worked out again when they are read.
NOT_PLANNING_DATA |= {"StoredText", "StoredState", "StateMark"}
# History leaves these out, since they only ever move on.
CLOCKS_AND_COUNTERS = {
    *("Initiative.version", "Task.version", "Project.last_task_number"),
    *("Initiative.updated_at", "Section.updated_at", "Task.updated_at"),
    *("Project.last_requirement_number", "Project.paused_at", "Project.pause_reason"),
    *("Claim.lease", "Claim.expires_at", "Question.held_until", "Criterion.restored_at"),
    *(
        f"{table}.{field}"
        for table in ("Evidence", "RequirementCheck", "TaskCheck")
        for field in ("repeated_at", "repeated_on")
    ),
}
INDEXES = {"SearchEntry", "LabelEntry"}
# A row is hidden with its owner.
OWNERS = ("task", "source", "target", "bug", "criterion")
OVER = (ClaimState.UNDONE, ClaimState.EXPIRED, ClaimState.STOPPED)


def planning_data():
    """Every value of every planning row, whatever its primary key."""
    tables = Tables(NOT_PLANNING_DATA)
    return Counter(tables.described(model, row) for model, row in tables)


def live_data():
    """What an undo has to bring back: all that is not deleted, with the indexes that follow it.

    A text that comes back is a new revision, and a claim whose run has ended is not held again.
    """
    tables = Tables(NOT_PLANNING_DATA - INDEXES | {"Revision", "ForgeHook"})
    return Counter(
        tables.described(model, row, "Section.version", "Claim.state")
        for model, row in tables
        if not tables.is_hidden(model, row)
    )


class Tables:
    def __init__(self, left_out):
        models = [Agent, *apps.get_app_config("planning").get_models()]
        self.rows = {
            model: {row[model._meta.pk.attname]: row for row in model._base_manager.values()}
            for model in models
            if model.__name__ not in left_out
        }

    def __iter__(self):
        return ((model, row) for model, rows in self.rows.items() for row in rows.values())

    def related(self, field, row):
        return self.rows[field.related_model].get(row[field.attname])

    def is_hidden(self, model, row):
        if row.get("deleted_at") or row.get("withdrawn_at") or row.get("state") in OVER:
            return True

        names = ("requirement",) if model is RequirementCheck else OWNERS
        return any(
            self.is_hidden(field.related_model, owner)
            for field in model._meta.concrete_fields
            if field.name in names and (owner := self.related(field, row))
        )

    def described(self, model, row, *left_out):
        name, left_out = model.__name__, CLOCKS_AND_COUNTERS.union(left_out)
        return name, *(
            (field.name, self.comparable(field, row))
            for field in model._meta.concrete_fields
            if field.name != "id" and f"{name}.{field.name}" not in left_out
        )

    def comparable(self, field, row):
        # A criterion that comes back has another primary key.
        if field.related_model is Criterion:
            criterion = self.related(field, row)
            return criterion["task_id"], criterion["key"]

        value = row[field.attname]
        return str(sorted(value.items()) if isinstance(value, dict) else value)


def assert_same(now, wanted):
    """Fail with only the rows that differ."""
    lines = [
        f"{sign} {row}" for sign, rows in [("+", now - wanted), ("-", wanted - now)] for row in rows
    ]
    assert not lines, "\n".join(lines)


def undo_write(admin, change_set):
    return undoing.undo(admin, choosing.choose(admin, change_set_id=change_set.public_id))
