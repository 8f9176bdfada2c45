"""The one way to write: rows, their history and their events, in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.prepared import insert, insert_values, new_row
from accounts.lib.prepared.round_trips import Read, next_pk_of
from accounts.lib.turns import locked_transaction
from accounts.scopes import Scope
from notifications.models import EventPriority, EventType
from notifications.services.publishing import Announcement, announce
from planning.models import (
    Change,
    ChangeKind,
    ChangeSet,
    Claim,
    ClaimState,
    EvidenceStatus,
    Initiative,
    Status,
    Task,
)
from planning.models.history import DELETIONS
from planning.models.texts import with_texts_stored
from planning.search.labels import index_labels
from planning.services.history import locking
from planning.services.history.facts import action_of
from planning.services.history.news import wake_pages
from planning.services.history.recording import Recorder, Subject, batches_of_pks
from planning.services.history.rows import TABLES, RowEdit
from planning.services.projects.auditing import audit_changes
from planning.services.tracing.failing import flag_failing
from planning.services.work import guards, limits, ready_events
from planning.services.work.standing import Standing, flags_of, standing_of
from planning.services.work.waking import wake_claims_for

# A change of these kinds is dropped if it turns out to have written nothing.
EDITS = (ChangeKind.UPDATED, ChangeKind.MINOR_EDIT, ChangeKind.MERGED)
# After these there is no claim on the task, or a new one, so there is nothing to renew.
WITHOUT_RENEWAL = (ChangeKind.CREATED, ChangeKind.IMPORTED, ChangeKind.CLAIMED, ChangeKind.EXPIRED)


class Journal:
    """Collects a transaction's changes and events, so that each table takes one insert."""

    def __init__(self, actor: Actor, standing: Standing) -> None:
        self.actor, self.standing = actor, standing
        self.changes: list[Recorder] = []
        self.change_set: ChangeSet | None = None  # once it is stored
        self.undone: list[Change] = []  # the earlier changes that this write reverses
        self.tasks_written: set[int] = set()
        self.announcements: list[Announcement] = []
        # By initiative, since an import announces each of its sections.
        self.assignees: dict[int, list[int | None]] = {}

    def record(
        self, subject: Subject, kind: ChangeKind, /, *, by: Actor | None = None, **details: Any
    ) -> Recorder:
        """Start a change. Make its writes through the recorder that this returns."""
        self.changes.append(change := Recorder(by or self.actor, subject, kind, details))
        return change

    def renew_claim_on(self, task: Task) -> None:
        if task.status == Status.IN_PROGRESS:
            self.tasks_written.add(task.pk)

    def store(self) -> None:
        changes = [each for each in self.changes if each.has_edits or each.kind not in EDITS]
        if changes:
            locking.check_within_lock(changes)
            guards.check_write(self.actor, self.standing, changes)
            self.attribute_to_runs(changes)
            self.change_set = store_change_set(self.actor, changes)
            for pks in batches_of_pks(self.undone):
                Change.objects.filter(pk__in=pks).update(undone_by=self.change_set)
            audit_changes(changes)
            index_labels(tasks_relabelled(changes))
            flag_failing(tasks_with_other_results(changes))
            flag_asking(tasks_with_other_questions(changes))
            if any(each.kind in DELETIONS for each in changes):
                limits.apply_deletion_limit(self.actor)
            if self.standing.has_ready_listeners:
                self.announcements += ready_events.for_changes(changes)
            wake_claims_for(self.actor.organization.pk, changes)
            wake_pages(self.actor.organization.pk, {each.project_pk for each in changes})

        for change in changes:
            if isinstance(change.subject, Task) and change.kind not in WITHOUT_RENEWAL:
                self.renew_claim_on(change.subject)
        if self.tasks_written and not self.actor.is_forge:
            self.renew_claims()

        announce(self.actor, self.announcements)

    def attribute_to_runs(self, changes: list[Recorder]) -> None:
        """Give each change the run in which its author made it, if that can be known.

        Where workers share a key, only a change to a run's own task can be told apart.
        """
        open_runs = self.standing.open_runs
        # A person in a browser does other things while their agent works.
        if not (open_runs and self.actor.is_agent):
            return

        on_tasks = (each.subject.pk for each in changes if isinstance(each.subject, Task))
        touched = {open_runs[pk] for pk in on_tasks if pk in open_runs}
        candidates = touched or set(open_runs.values())
        only = self.actor.credential.run_pk or (min(candidates) if len(candidates) == 1 else None)

        for change in changes:
            if not change.run_pk and change.actor.credential == self.actor.credential:
                own = open_runs.get(change.subject.pk) if isinstance(change.subject, Task) else None
                change.run_pk = own or only

    def renew_claims(self) -> None:
        """Extend the actor's leases on the tasks that it wrote to, as it is evidently alive."""
        now = timezone.now()
        held = Claim.objects.filter(
            state=ClaimState.HELD, member=self.actor.member, expires_at__gt=now
        )
        # A wait for an answer may have extended one further.
        renewed = Greatest("expires_at", Value(now) + F("lease"))
        held.filter(task_id__in=self.tasks_written).update(expires_at=renewed)

    def announce_task(
        self,
        task: Task,
        event_type: EventType,
        *,
        also_involved: int | None = None,
        priority: str = EventPriority.NORMAL,
        **payload: Any,
    ) -> None:
        about = {"taskId": task.key, "title": task.title, "status": task.status}
        involved = frozenset([task.assignee_id, task.creator_id, also_involved])
        self.announcements.append(
            Announcement(
                event_type, task.project, Scope.VIEW_TASKS, about | payload, involved, priority
            )
        )

    def announce_tasks(self, tasks: list[Task], event_type: EventType, /, **payload: Any) -> None:
        """Send one event for many tasks of a project. The event names the first of them."""
        self.announce_task(tasks[0], event_type, **payload)

        involved = frozenset(pk for task in tasks for pk in (task.assignee_id, task.creator_id))
        self.announcements[-1] = replace(self.announcements[-1], involved=involved)

    def announce_move(self, task: Task, old_status: str, **details: Any) -> None:
        move = {"oldStatus": old_status, "newStatus": task.status}
        self.announce_task(task, EventType.TASK_STATUS_CHANGED, **move | details)

    def announce_assignee(self, task: Task, former_assignee_pk: int | None) -> None:
        assignee: dict[str, Any] = {"assignedTo": task.assignee.public_id} if task.assignee else {}
        self.announce_task(
            task, EventType.TASK_ASSIGNED, also_involved=former_assignee_pk, **assignee
        )

    def announce_initiative(self, initiative: Initiative, action: str, **payload: Any) -> None:
        about = {
            "initiativeId": initiative.public_id,
            "name": initiative.name,
            "status": initiative.status,
            "action": action,
        }
        if initiative.pk not in self.assignees:
            assignees = initiative.tasks.live().values_list("assignee_id", flat=True)
            self.assignees[initiative.pk] = list(assignees.distinct())

        announcement = Announcement(
            EventType.INITIATIVE_UPDATED,
            initiative.project,
            Scope.VIEW_INITIATIVES,
            about | payload,
            involved=frozenset([initiative.creator_id, *self.assignees[initiative.pk]]),
        )
        self.announcements.append(announcement)


open_journal: ContextVar[Journal | None] = ContextVar("open_journal", default=None)
# A page's request sets a list here, to learn which change sets it has stored.
stored_change_sets: ContextVar[list[ChangeSet] | None] = ContextVar("stored", default=None)
# A keyed call sets a function here that opens its own write, round the one that is about to begin.
before_first_write: ContextVar[Callable[[], None] | None] = ContextVar("first", default=None)


def begin_keyed_write() -> None:
    if begin := before_first_write.get():
        before_first_write.set(None)
        begin()


@contextmanager
def writing(actor: Actor, reads: Callable[[], list[Read]] = list) -> Iterator[Journal]:
    """Run a write as one transaction and one change set. A nested block joins the outer one.

    Look things up inside the block, where no other writer can change them. `reads` may list the
    first of those lookups, which PostgreSQL then makes in the same round trip as the lock.

    Writes take turns within an organization, or as `locking.py` says within a project. That is
    what keeps keys distinct and blocks free of cycles.
    """
    begin_keyed_write()
    outer, part = open_journal.get(), locking.locked_prefix.get()

    def first_reads() -> list[Read]:
        return [flags_of.sql(actor.member.pk), next_pk_of(ChangeSet), *reads()]

    organization_pk = actor.organization.pk
    with transaction.atomic() if outer else locked_transaction(organization_pk, part, first_reads):
        journal = Journal(actor, outer.standing if outer else standing_of(actor))
        reset_token = open_journal.set(journal)
        try:
            yield journal

            if outer is None:
                journal.store()
            else:
                outer.changes += journal.changes
                outer.undone += journal.undone
                outer.tasks_written |= journal.tasks_written
                outer.announcements += journal.announcements
        finally:
            open_journal.reset(reset_token)


@contextmanager
def changing(actor: Actor, subject: Subject) -> Iterator[Recorder]:
    """Join the change that was just started on this subject, or else start an update of it."""
    journal = open_journal.get()
    if journal and journal.changes and journal.changes[-1].subject is subject:
        yield journal.changes[-1]
        return

    with writing(actor) as journal:
        yield journal.record(subject, ChangeKind.UPDATED)


def tasks_relabelled(changes: list[Recorder]) -> list[Task]:
    """List the tasks whose labels have changed, or have been deleted or restored with them."""
    latest = {
        task.pk: task
        for change in changes
        if isinstance(task := change.subject, Task)
        and ("labels" in change.values or ("deleted_at" in change.values and task.labels))
    }
    return list(latest.values())


def tasks_with_other_results(changes: list[Recorder]) -> list[Task]:
    """List the tasks whose results have changed, with every instance that the write used."""
    on_tasks = [(each.subject, each) for each in changes if isinstance(each.subject, Task)]
    concerned = {
        task.pk
        for task, change in on_tasks
        if not change.flags_failure and any(may_change_failing(task, e) for e in change.parts)
    }
    return [task for task, _ in on_tasks if task.pk in concerned]


def tasks_with_other_questions(changes: list[Recorder]) -> list[Task]:
    return [
        change.subject
        for change in changes
        if isinstance(change.subject, Task) and any(e["table"] == "question" for e in change.parts)
    ]


def flag_asking(tasks: list[Task]) -> None:
    for task in tasks:
        task.is_asking = task.questions.open().exists()
        Task.objects.filter(pk=task.pk).update(is_asking=task.is_asking)


def may_change_failing(task: Task, part: RowEdit) -> bool:
    """Only one case is sure to change nothing: a sound task gets a result that is no failure."""
    if part["table"] not in ("evidence", "task-check"):
        return False
    added = part["after"] if part["before"] is None else None
    return task.is_failing or not added or added["status"] == EvidenceStatus.FAIL


def store_change_set(actor: Actor, changes: list[Recorder]) -> ChangeSet:
    change_set = new_row(ChangeSet, organization=actor.organization, **authorship_of(actor))
    insert([change_set])
    if (watched := stored_change_sets.get()) is not None:
        watched.append(change_set)

    insert_values(Change, [as_row(change, change_set) for change in changes])
    return change_set


def as_row(change: Recorder, change_set: ChangeSet) -> dict[str, Any]:
    subject, action = change.subject, action_of(change.kind, change.details)
    about = action, subject.public_id, change.actor.member
    return {
        "change_set_id": change_set.pk,
        "run_id": change.run_pk,
        "project_id": change.project_pk,
        "subject_type": TABLES[type(subject)].name,
        "subject_id": subject.public_id,
        "subject_label": str(subject),
        "version": getattr(subject, "version", 0),
        "kind": change.kind,
        "action": action,
        "values": with_texts_stored(change.values, *about, change.stored_texts),
        "parts": with_texts_stored(change.parts, *about),
        "details": change.details,
        "created_at": change_set.created_at,
        **authorship_of(change.actor),
    }


def authorship_of(actor: Actor) -> dict[str, Any]:
    return {
        "member_id": actor.member.pk,
        "door": actor.credential.door,
        "credential_id": actor.credential.id,
        "credential_label": actor.credential.label,
    }
