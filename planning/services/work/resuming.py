"""Moving on the tasks that waited for what a write has brought: a held merge, or a submission."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypedDict, Unpack

from accounts.actor import Actor
from accounts.lib.prepared import batches_of
from planning.models import ChangeKind, Criterion, Link, LinkType, Task
from planning.models.tasks import DELIVERED
from planning.services.history.journal import Journal, writing
from planning.services.history.recording import Recorder
from planning.services.tasks.descendants import with_descendants
from planning.services.tracing import criteria
from planning.services.tracing.evidence import EvidenceInput
from planning.services.tracing.forges.links import forge_actor
from planning.services.tracing.forges.merges import apply_merges, held_links
from planning.services.work import awaiting

MAY_FREE = (ChangeKind.PULL_REQUEST, ChangeKind.NEW_COMMIT, ChangeKind.UNLINKED)


class CriterionResult(TypedDict, total=False):
    status: str
    test_refs: list[EvidenceInput]


def resume(journal: Journal, heard_of: Iterable[int] = ()) -> None:
    """Go on with the held merges and the submissions that the changes so far may have freed.

    Call this last in a write that may bring proof, end a failure or take a blocker away.
    `heard_of` are the tasks whose results were only repeated, which is no change.
    """
    read, repeated = 0, set(heard_of)
    while (changes := journal.changes[read:]) or repeated:
        read = len(journal.changes)
        on_tasks = [(each.subject, each) for each in changes if isinstance(each.subject, Task)]
        reported = {task.pk for task, change in on_tasks if may_free(task, change)} | repeated
        repeated = set()
        finished = [task for task, change in on_tasks if has_finished(task, change)]
        left_ids = [old["id"] for _, change in on_tasks if (old := former_parent_in(change))]
        if not (reported or finished or left_ids):
            return

        held = dict(held_links(journal.actor.organization.pk))
        submitted = awaiting.awaiting_pks(journal)
        if not (held or submitted):
            return
        cut_loose = {task.pk for task, change in on_tasks if may_lose_blocker(change)}
        concerned = reported | waiting_for(finished) | with_descendants(cut_loose)
        for batch in batches_of(left_ids):
            concerned |= set(Task.objects.filter(public_id__in=batch).values_list("pk", flat=True))

        for pk in sorted(held.keys() & concerned):
            task = Task.objects.select_related("project").get(pk=pk)
            with writing(forge_actor(journal.actor.member, task.project_id, held[pk])) as own:
                apply_merges(own, task)
        awaiting.follow_checks(submitted & concerned)


def may_free(task: Task, change: Recorder) -> bool:
    tables = {part["table"] for part in change.parts}
    has_proof = tables & {"criterion", "evidence"} and task.project.requires_evidence
    return bool(has_proof or "task-check" in tables or change.kind in MAY_FREE)


def may_lose_blocker(change: Recorder) -> bool:
    return change.kind == ChangeKind.UNLINKED or "parent" in change.values


def has_finished(task: Task, change: Recorder) -> bool:
    """True if others no longer have to wait for it."""
    if "deleted_at" in change.values and task.deleted_at:
        return True
    return "status" in change.values and task.status in DELIVERED


def former_parent_in(change: Recorder) -> Any:
    return change.values["parent"][0] if "parent" in change.values else None


def waiting_for(finished: list[Task]) -> set[int]:
    """Return the primary keys of these tasks' parents, and of all that they block."""
    pks = {task.parent_id for task in finished if task.parent_id}
    for batch in batches_of(finished):
        blocks = Link.objects.filter(source__in=batch, type=LinkType.BLOCKS)
        pks |= with_descendants(blocks.values_list("target", flat=True))
    return pks


@contextmanager
def resuming(actor: Actor) -> Iterator[None]:
    """Make a write, and with it move on the tasks that it frees."""
    with writing(actor) as journal:
        yield
        resume(journal)


def record_result(
    actor: Actor, *, task_id: str, criterion_id: str, **result: Unpack[CriterionResult]
) -> Criterion:
    """Update a criterion's status and evidence, and move on the task if it waited for that."""
    with resuming(actor):
        return criteria.update_criterion(
            actor, task_id=task_id, criterion_id=criterion_id, **result
        )


def remove_criterion(actor: Actor, *, task_id: str, criterion_id: str) -> None:
    """Remove a criterion, and move on the task if it waited only for that one."""
    with resuming(actor):
        criteria.remove_criterion(actor, task_id=task_id, criterion_id=criterion_id)
