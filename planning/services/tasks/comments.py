from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.lib.paging import Page
from accounts.lib.prepared import prepared
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import ChangeKind, Comment, Task
from planning.services.history.journal import writing
from planning.services.tasks.access import access_task
from planning.services.work import notices

PAGE_SIZE = 20

# Keeps an event's payload under its limit; get_task has the whole comment.
EVENT_CONTENT_LENGTH = 2_000


def add_comment(actor: Actor, *, task_id: str, content: str) -> Comment:
    actor.require(Scope.EDIT_TASKS)

    if not content.strip():
        raise Invalid("The comment's content is empty. Give some text.")

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        comment = Comment(
            task=task, author=actor.member, door=actor.credential.door, content=content
        )
        comment.original_author = actor.name if actor.is_forge else ""
        journal.record(task, ChangeKind.COMMENTED).insert([comment])
        notices.comment_added(actor, comment)
        journal.announce_task(
            task,
            EventType.COMMENT_ADDED,
            commentId=comment.public_id,
            author=actor.name,
            content=content[:EVENT_CONTENT_LENGTH],
            contentIsCut=len(content) > EVENT_CONTENT_LENGTH,
        )

    return comment


def list_comments(actor: Actor, *, task_id: str, up_to: int | None = None) -> Page[Comment]:
    actor.require(Scope.VIEW_TASKS)
    return latest_comments(access_task(actor, task_id), up_to=up_to)


def latest_comments(task: Task, *, up_to: int | None = None) -> Page[Comment]:
    """Return comments from the primary key `up_to` backwards. The total starts there too."""
    return as_page(task, first_page_of_comments(task.pk, up_to), up_to)


def as_page(task: Task, found: list[Comment], up_to: int | None) -> Page[Comment]:
    for comment in found:
        comment.task = task

    has_more = len(found) > PAGE_SIZE
    total = comments_on(task.pk, up_to).count() if has_more else len(found)
    return Page(found[:PAGE_SIZE], total, has_more)


def comments_on(task_pk: int, up_to: int | None) -> QuerySet[Comment]:
    comments = Comment.objects.filter(task_id=task_pk)
    return comments if up_to is None else comments.filter(pk__lte=up_to)


@prepared
def first_page_of_comments(task_pk: int, up_to: int | None) -> QuerySet[Comment]:
    return comments_on(task_pk, up_to).select_related("author").order_by("-pk")[: PAGE_SIZE + 1]
