from typing import NamedTuple

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.paging import Page, page_in_creation_order
from accounts.lib.prepared import insert
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import ChangeKind, Link, LinkType, Task
from planning.models.tasks import TURNED_ROUND
from planning.refusals import Code
from planning.services.history.journal import Journal, writing
from planning.services.history.recording import Recorder
from planning.services.tasks import cycles
from planning.services.tasks.access import access_link, access_task, visible_links
from planning.services.tasks.subtasks import ancestors_of
from planning.services.work.resuming import resume


class TaskLinks(NamedTuple):
    task: Task
    page: Page[Link]


class Linked(NamedTuple):
    task: Task  # the one that the caller named first
    link: Link
    is_new: bool


def list_links(actor: Actor, *, task_id: str, after: int = 0) -> TaskLinks:
    actor.require(Scope.VIEW_TASKS)

    task = access_task(actor, task_id)
    return TaskLinks(task, page_in_creation_order(visible_links(actor, task), after))


def link_tasks(
    actor: Actor, *, task_id: str, linked_task_id: str, link_type: str = LinkType.RELATES_TO
) -> Linked:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        source, target = task, access_task(actor, linked_task_id)

        if source == target:
            raise Invalid(f"{task.key} cannot be linked to itself. Give two different tasks.")

        if link_type in TURNED_ROUND:
            source, target, link_type = target, source, TURNED_ROUND[link_type]

        if existing := find_link(source, target, link_type):
            return Linked(task, existing, is_new=False)

        if link_type == LinkType.BLOCKS:
            check_blockers(target, [source])

        link = Link(source=source, target=target, type=link_type)
        record_on_both_ends(journal, link, ChangeKind.LINKED).insert([link])

    return Linked(task, link, is_new=True)


def block_new_task(journal: Journal, task: Task, blockers: set[Task]) -> None:
    """Link a new task to its blockers. It blocks nothing, so a cycle needs it to have a parent."""
    in_order = sorted(blockers, key=lambda blocker: blocker.pk)
    if task.parent:
        check_blockers(task, in_order)

    links = [Link(source=blocker, target=task, type=LinkType.BLOCKS) for blocker in in_order]

    insert(links)
    for link in links:
        record_on_both_ends(journal, link, ChangeKind.LINKED).note_inserted(link)


def unlink_tasks(actor: Actor, *, task_id: str, link_id: str) -> Link:
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        link = access_link(actor, access_task(actor, task_id), link_id)
        remove_link(journal, link)
        resume(journal)

    return link


def remove_link(journal: Journal, link: Link) -> None:
    record_on_both_ends(journal, link, ChangeKind.UNLINKED).remove([link])


def find_link(source: Task, target: Task, link_type: str) -> Link | None:
    links = Link.objects.filter(type=link_type).select_related("source", "target")

    if link_type == LinkType.BLOCKS:
        return links.filter(source=source, target=target).first()
    return links.filter(source__in=[source, target], target__in=[source, target]).first()


def check_blockers(task: Task, blockers: list[Task]) -> None:
    """Refuse a blocker that waits for the task, even through hidden tasks."""
    edges = {cycles.blocker_edge(blocker, task): blocker for blocker in blockers}
    refused = cycles.refused_edges(task.project, list(edges))

    if blocker := next((edges[edge] for edge in edges if edge in refused), None):
        cause = f"{task.key} already blocks {blocker.key}, directly or through other tasks"
        if blocker in ancestors_of(task) or task in ancestors_of(blocker):
            cause = "one is part of the other"
        raise Invalid(
            f"{blocker.key} cannot block {task.key}: {cause}, so that would be a cycle.",
            code=Code.LINK_CYCLE,
        )


def record_on_end(journal: Journal, link: Link, task: Task, kind: ChangeKind) -> Recorder:
    link_type, other = link.seen_from(task)
    return journal.record(task, kind, type=link_type, task=other.key)


def record_on_both_ends(journal: Journal, link: Link, kind: ChangeKind) -> Recorder:
    """Start a change on each task. Return the source's, which is to hold the link's row."""
    for task in (link.source, link.target):
        # The other task goes unnamed: a recipient may not be able to see its project.
        journal.announce_task(task, EventType.TASK_UPDATED, action=kind.label, fields=["links"])

    on_source = record_on_end(journal, link, link.source, kind)
    record_on_end(journal, link, link.target, kind)
    return on_source
