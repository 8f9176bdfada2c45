"""Bringing a file's later changes into a task, for a sync or an import that updates.

Each field is compared with what the file said last time, which the task's TaskOrigin holds. The
side that changed wins. If both did, Driftline's value stays and the conflict is reported.

A new task gets `TaskOrigin(values=said.values)`. For a known one, call `plan_merge`, which only
reads, and then `apply_merge` inside the same `writing` block.
"""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, NamedTuple

from accounts.errors import quoted
from accounts.lib.secrets import digest_of
from accounts.models import Record
from notifications.models import EventType
from planning.models import ChangeKind, Criterion, Task, TaskOrigin
from planning.models.tasks import LABELS_LIMIT
from planning.search.index import index_edit
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, save_fields
from planning.services.tracing.criteria import CRITERIA_LIMIT, criteria_of, free_keys, is_reworded
from planning.services.tracing.evidence import outdate_proof
from planning.services.work import leases, workflow

# A field as TaskOrigin.values has it: JSON, with a digest in place of a long text.
Remembered = dict[str, Any]
DIGEST_LENGTH = 16


class SaidCriterion(NamedTuple):
    id: str
    title: str
    description: str = ""

    @property
    def digest(self) -> str:
        return digest_of_text(f"{self.title} {self.description}")


@dataclass
class Said:
    """What a file says of a task. A field that it says nothing of is left out."""

    # Values for Task's own fields, by name. Related rows need not be saved yet.
    fields: dict[str, Any]
    criteria: list[SaidCriterion] | None = None

    @cached_property
    def values(self) -> Remembered:
        values = {name: remembered(name, value) for name, value in self.fields.items()}
        if self.criteria is not None:
            values["criteria"] = [[each.id, each.digest] for each in self.criteria]
        return values


@dataclass
class Merge:
    task: Task
    values: Remembered  # what the task's origin will hold
    edits: dict[str, Any] = field(default_factory=dict)
    added_criteria: list[SaidCriterion] = field(default_factory=list)
    reworded_criteria: list[tuple[Criterion, SaidCriterion]] = field(default_factory=list)
    removed_criteria: list[Criterion] = field(default_factory=list)
    # Both hold whole sentences.
    conflicts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # True if a change has to wait for a claim to end. The next merge tries it again.
    is_waiting: bool = False

    @property
    def changed_fields(self) -> list[str]:
        has_criteria = self.added_criteria or self.reworded_criteria or self.removed_criteria
        return [*self.edits, *(["criteria"] if has_criteria else [])]


def digest_of_text(text: str) -> str:
    return digest_of(" ".join(text.split()))[:DIGEST_LENGTH]


def remembered(name: str, value: Any) -> Any:
    if name == "description":
        return digest_of_text(value) if value.strip() else ""
    if isinstance(value, Record):
        return value.public_id
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return value.isoformat() if isinstance(value, date) else value


def plan_merge(task: Task, base: Remembered, said: Said) -> Merge:
    """Decide what to take from the file. A field that `base` lacks counts as empty last time."""
    merge = Merge(task, base | said.values)

    for name, wanted in said.fields.items():
        own = getattr(task, name)
        before, ours, theirs = base.get(name), remembered(name, own), said.values[name]

        if is_equal(theirs, before) or is_equal(theirs, ours):
            continue
        if name == "labels":
            merge_labels(merge, before or [], wanted)
        elif is_equal(ours, before):
            merge.edits[name] = wanted
        else:
            merge.conflicts.append(conflict_over(name, own, wanted))

    if said.criteria is not None and said.values["criteria"] != base.get("criteria", []):
        merge_criteria(merge, base.get("criteria", []), said.criteria)

    wait_for_holder(merge, base)
    return merge


def is_equal(first: Any, second: Any) -> bool:
    return bool((first or None) == (second or None))


def conflict_over(name: str, own: Any, wanted: Any) -> str:
    opening = f"The {name.replace('_', ' ')} changed on both sides"
    if name == "description":
        return f"{opening}, and Driftline's stays."

    here, there = (quoted(str(value)) if value else "none" for value in (own, wanted))
    return f"{opening}. Driftline keeps {here}, and the file has {there}."


def merge_labels(merge: Merge, before: list[str], wanted: list[str]) -> None:
    """Add and remove single labels, so that no two edits of them conflict."""
    own = merge.task.labels
    old, new, here = ({label.casefold() for label in side} for side in (before, wanted, own))

    labels = [label for label in own if label.casefold() not in old - new]
    labels += [label for label in wanted if label.casefold() not in old | here]
    if len(labels) > LABELS_LIMIT:
        merge.conflicts.append(f"With the file's labels it would have over {LABELS_LIMIT}.")
    elif labels != own:
        merge.edits["labels"] = labels


def merge_criteria(merge: Merge, before: list[list[str]], wanted: list[SaidCriterion]) -> None:
    """Follow criteria by their text, so that renumbering them moves no evidence to another."""
    own = criteria_of(merge.task)
    here = {SaidCriterion(c.key, c.title, c.description).digest: c for c in own}
    old, new = {digest for _, digest in before}, {each.digest for each in wanted}
    gone = {key: digest for key, digest in before if digest not in new}

    for said in (each for each in wanted if each.digest not in old):
        former = gone.pop(said.id, None)
        if said.digest in here:
            continue
        if former is None:
            merge.added_criteria.append(said)
        elif former in here:
            merge.reworded_criteria.append((here.pop(former), said))
        else:
            merge.conflicts.append(
                f"Criterion {said.id} changed on both sides, and Driftline's stays. "
                f"The file has {quoted(said.title or said.description)}."
            )

    merge.removed_criteria = [here.pop(digest) for digest in gone.values() if digest in here]
    if len(own) + len(merge.added_criteria) - len(merge.removed_criteria) > CRITERIA_LIMIT:
        merge.conflicts.append(f"With the file's criteria it would have over {CRITERIA_LIMIT}.")
        merge.added_criteria = []


def wait_for_holder(merge: Merge, base: Remembered) -> None:
    """Put off a change that would take the task from whoever holds it."""
    names = [name for name in ("status", "assignee") if name in merge.edits]
    if names and (claim := leases.held_claim(merge.task)):
        for name in names:
            del merge.edits[name]
            merge.values[name] = base.get(name)

        merge.is_waiting = True
        merge.notes.append(f"It is claimed by {claim}, so its {' and '.join(names)} will wait.")


def apply_merge(journal: Journal, merge: Merge, **origin_fields: Any) -> Recorder:
    """Store the merge. The caller has checked a new parent for cycles, and moves parents on."""
    task, edits = merge.task, dict(merge.edits)
    old_status, old_assignee_pk = task.status, task.assignee_id
    change = journal.record(task, ChangeKind.MERGED, conflicts=merge.conflicts)

    if "status" in edits:
        edits["has_started"] = task.has_started or edits["status"] not in workflow.NOT_STARTED
        change.assign(task, **leases.NOT_WAITING)
        # A task that goes back leaves its last holder, or it would be ready for nobody else.
        if edits["status"] in workflow.NOT_STARTED and (last := leases.claim_behind_assignee(task)):
            edits.setdefault("assignee", last.former_assignee)
    if "assignee" in edits:
        leases.forget_claims(change, task)

    values = change.assign(task, **edits)
    save_criteria(change, merge)
    save_origin(change, task, values=merge.values, **origin_fields)

    if merge.changed_fields:
        change.save_new_version()
    index_edit(task, values)

    if others := [name for name in merge.changed_fields if name not in ("status", "assignee")]:
        journal.announce_task(task, EventType.TASK_UPDATED, fields=others)
    if "status" in values:
        journal.announce_move(task, old_status)
    if "assignee" in values:
        journal.announce_assignee(task, old_assignee_pk)
    return change


def save_criteria(change: Recorder, merge: Merge) -> None:
    altered = [
        criterion
        for criterion, said in merge.reworded_criteria
        if is_reworded(
            change.assign(
                criterion, title=said.title, description=said.description, requirement=None
            )
        )
    ]
    outdate_proof(change, altered)
    reworded = [criterion for criterion, _ in merge.reworded_criteria]
    save_fields(reworded, "title", "description", "requirement")

    if merge.added_criteria:
        known = list(merge.task.criteria.all())
        keys = free_keys([each.key for each in known])
        start = max((each.position + 1 for each in known), default=0)
        change.insert(
            [
                Criterion(
                    task=merge.task,
                    key=next(keys),
                    position=position,
                    title=said.title,
                    description=said.description,
                )
                for position, said in enumerate(merge.added_criteria, start)
            ]
        )

    change.remove([each for criterion in merge.removed_criteria for each in criterion.test_refs])
    change.remove(merge.removed_criteria)


def save_origin(change: Recorder, task: Task, **wanted: Any) -> None:
    if origin := getattr(task, "origin", None):
        change.update([origin], **wanted)
    else:
        change.insert([TaskOrigin(task=task, **wanted)])
