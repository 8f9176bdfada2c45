"""Writing rows in a way that leaves their old and new values in history."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Model
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.prepared import batches_of
from planning.models import ChangeKind, Initiative, Project, Section, Task
from planning.models.texts import Reference
from planning.services.history import batching
from planning.services.history.rows import TABLES, RowEdit, as_json, creation_of, edit_of

# {field: [before, after]}
Values = dict[str, list[Any]]
Subject = Project | Initiative | Section | Task


class Recorder:
    """Makes the writes of one change, and notes each of them. `Journal.record` starts one."""

    def __init__(
        self, actor: Actor, subject: Subject, kind: ChangeKind, details: dict[str, Any]
    ) -> None:
        self.actor, self.subject, self.kind, self.details = actor, subject, kind, details
        self.values: Values = {}
        self.parts: list[RowEdit] = []
        # The subject's long texts that this write has stored already.
        self.stored_texts: Mapping[str, Reference] = {}
        # Left empty, the journal works out which run the change belongs to.
        self.run_pk: int | None = None
        # True if it has flagged its task as failing, which the journal then need not work out.
        self.flags_failure = False

    @property
    def project_pk(self) -> int:
        return project_pk_of(self.subject)

    @property
    def has_edits(self) -> bool:
        return bool(self.values or self.parts)

    def insert(self, rows: Sequence[Model]) -> None:
        """Insert rows of one table."""
        batching.insert(rows)
        for row in rows:
            self.note_inserted(row)

    def note_inserted(self, row: Model) -> None:
        """Note a row that was inserted in bulk, together with those of other changes."""
        if row is self.subject:
            values = TABLES[type(row)].values_of(row)
            self.values |= {name: [None, value] for name, value in values.items()}
        else:
            self.parts.append(creation_of(row))

    def assign(self, row: Model, /, **wanted: Any) -> Values:
        """Set and note the fields that differ, and return them. The caller saves the row."""
        changed = {}
        for name, new in wanted.items():
            if (old := getattr(row, name)) != new:
                changed[name] = [as_json(old), as_json(new)]
                setattr(row, name, new)

        if row is self.subject:
            for name, (old, new) in changed.items():
                self.values.setdefault(name, [old, new])[1] = new
        elif changed:
            before = {name: old for name, (old, _) in changed.items()}
            after = {name: new for name, (_, new) in changed.items()}
            self.parts.append(edit_of(row, before, after))

        return changed

    def update(self, rows: Iterable[Model], /, **wanted: Any) -> None:
        """Give rows of one table these values. No version changes."""
        save_fields([row for row in rows if self.assign(row, **wanted)], *wanted)

    def save_new_version(self) -> None:
        """Save the fields that were assigned to the subject, and increment its version."""
        subject = self.subject
        assert not isinstance(subject, Project), "a project has no version"
        subject.version += 1
        subject.updated_at = timezone.now()
        save_fields([subject], *self.values, "version", "updated_at")

    def remove(self, rows: Sequence[Model]) -> None:
        """Remove rows of one table for good. Remove those that refer to them first."""
        for row in rows:
            self.parts.append(edit_of(row, TABLES[type(row)].values_of(row), None))
        batching.remove(rows)


def project_pk_of(subject: Subject) -> int:
    if isinstance(subject, Project):
        return subject.pk
    if isinstance(subject, Section):
        return subject.initiative.project_id
    return subject.project_id


def save_fields(rows: Sequence[Model], *names: str) -> None:
    """Save these fields of rows of one table, with one statement for each batch."""
    batching.update(rows, names)


def batches_of_pks(rows: Iterable[Model]) -> list[list[int]]:
    return batches_of([row.pk for row in rows])
