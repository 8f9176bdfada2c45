"""Writing a plan, in bulk."""

from collections.abc import Mapping

from django.utils import timezone

from accounts.lib.prepared import insert
from notifications.models import EventType
from planning.models import ChangeKind, Comment, Criterion, Link, SearchEntry, TaskOrigin
from planning.services.history.journal import Journal
from planning.services.tasks.batches import NewTask, insert_links, insert_tasks
from planning.services.tasks.links import record_on_end
from planning.services.transfer.formats.vocabulary import PRIORITIES, STATUSES, TYPES
from planning.services.transfer.merging import apply_merge
from planning.services.transfer.task_import.drafts import Draft, shortened
from planning.services.transfer.task_import.linking import BY_FILE
from planning.services.transfer.task_import.plans import Plan
from planning.services.transfer.task_import.progress import Progress
from planning.services.transfer.task_import.updating import first_values
from planning.services.work.parents import move_parents_on
from planning.services.work.resuming import resume

FACT_LENGTH = 1_000


def store(
    journal: Journal, plan: Plan, entries: Mapping[Draft, SearchEntry], progress: Progress
) -> None:
    batch = [new_task(plan, draft, entries[draft]) for draft in progress(plan.new, "Writing")]
    creations = insert_tasks(journal, plan.project, batch, ChangeKind.IMPORTED)

    for merge in progress(plan.merges, "Updating"):
        apply_merge(journal, merge)

    store_comments(journal, plan)
    for link in plan.arrangement.dropped_links:
        drop_link(journal, link)
    links = [Link(source=each.source, target=each.target, type=each.type) for each in plan.links]
    insert_links(journal, links, creations)

    announce(journal, plan)
    move_parents_on(journal)
    resume(journal)


def new_task(plan: Plan, draft: Draft, entry: SearchEntry) -> NewTask:
    return NewTask(
        draft.task,
        parent=plan.arrangement.parents.get(draft),
        criteria=[
            Criterion(key=each.id, title=each.title, description=each.description)
            for each in draft.criteria
        ],
        origin=TaskOrigin(values=first_values(draft, plan.arrangement)),
        entry=entry,
        details={
            "format": plan.format.name,
            "key": draft.task.old_key,
            "facts": leftovers_of(draft),
        },
    )


def leftovers_of(draft: Draft) -> list[tuple[str, str]]:
    """List what the file said that the task's own fields cannot hold."""
    incoming = draft.incoming
    is_assigned_alike = draft.task.assignee is not None and len(incoming.assignees) == 1

    facts = {
        "status": "" if STATUSES.is_exact(incoming.status) else incoming.status,
        "priority": "" if PRIORITIES.is_exact(incoming.priority) else incoming.priority,
        "type": "" if TYPES.is_exact(incoming.type) else incoming.type,
        "assignee": "" if is_assigned_alike else ", ".join(each[0] for each in incoming.assignees),
        "labels": ", ".join(each for each in incoming.labels if each not in draft.task.labels),
        "held back": draft.held_as,
        **incoming.facts,
        "url": incoming.url,
    }
    return [(name, shortened(text, FACT_LENGTH)) for name, text in facts.items() if text]


def store_comments(journal: Journal, plan: Plan) -> None:
    actor, now = journal.actor, timezone.now()

    comments = [
        Comment(
            task=task,
            author=actor.member,
            door=actor.credential.door,
            original_author=draft.author,
            content=draft.content,
            created_at=draft.created_at or now,
        )
        for task, draft in plan.comments
    ]
    insert(comments)
    for comment in comments:
        journal.record(comment.task, ChangeKind.COMMENT_IMPORTED).note_inserted(comment)


def drop_link(journal: Journal, link: Link) -> None:
    for task in (link.target, link.source):
        change = record_on_end(journal, link, task, ChangeKind.UNLINKED)
        change.details[BY_FILE] = True
    change.remove([link])


def announce(journal: Journal, plan: Plan) -> None:
    """Send one event for the whole import. It also wakes the workers that wait for a task."""
    tasks = [draft.task for draft in plan.new]
    tasks += [task for task, _ in plan.comments]
    for links in (plan.links, plan.arrangement.dropped_links):
        tasks += [end for link in links for end in (link.source, link.target)]
    if not tasks:
        return

    journal.announce_tasks(
        tasks,
        EventType.TASK_CREATED if plan.new else EventType.TASK_UPDATED,
        action="imported",
        tasks=len(plan.new),
        comments=len(plan.comments),
        links=len(plan.links),
    )
