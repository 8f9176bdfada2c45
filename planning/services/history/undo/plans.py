"""An undo that has been worked out, and is not stored yet."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from accounts.actor import Actor
from planning.models import Change, Commit, Criterion, Revision, SearchEntry, Task
from planning.services.history.recording import Subject
from planning.services.history.undo.draft import Draft
from planning.services.history.undo.edits import Edit, Key
from planning.services.history.undo.later import Later


@dataclass(frozen=True)
class Kept:
    """Something that does not end as it was before, in a sentence about its subject."""

    subject: str  # a task's key, or a name
    text: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"


@dataclass
class Plan:
    actor: Actor
    changes: list[Change]  # oldest first
    edits: dict[int, list[Edit]]  # by the primary key of their change
    draft: Draft
    later: Later
    now: datetime = field(default_factory=timezone.now)

    kept: list[Kept] = field(default_factory=list)
    # The changes of which something is kept. They stay open to another undo.
    partly_kept: set[int] = field(default_factory=set)
    # Rows that must not go although a chosen change made them, by identity, with the reason.
    needed: dict[int, str] = field(default_factory=dict)

    # What storing needs besides the draft. It is worked out before the write lock.
    revisions: list[Revision] = field(default_factory=list)
    search_entries: list[SearchEntry] = field(default_factory=list)
    dropped_commits: list[Commit] = field(default_factory=list)
    returning_heads: list[Commit] = field(default_factory=list)
    restored_criteria: list[Criterion] = field(default_factory=list)
    # These may move their parents on, since others have moved their siblings meanwhile.
    unsettled_subtasks: list[Task] = field(default_factory=list)

    @cached_property
    def made(self) -> dict[str, int | None]:
        """Map the id of each subject that a chosen change made to that change's set."""
        firsts = (edits[0] for edits in self.edits.values() if edits)
        creations = (each.change for each in firsts if each.is_of_subject and each.before is None)
        return {change.subject_id: change.change_set_id for change in creations}

    @cached_property
    def removals(self) -> dict[tuple[str, Key], Change]:
        """Map each row that the chosen changes removed to the first that did."""
        edits = [edit for own in self.edits.values() for edit in own if edit.after is None]
        return {(edit.table.name, edit.key): edit.change for edit in reversed(edits)}

    def keep(self, change: Change, text: str) -> None:
        self.kept.append(Kept(change.subject_label, text))
        self.partly_kept.add(change.pk)

    def remark(self, subject: Subject, text: str) -> None:
        self.kept.append(Kept(str(subject), text))

    def edits_in(self, *tables: str) -> list[Edit]:
        return [edit for own in self.edits.values() for edit in own if edit.table.name in tables]
