from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.paging import Page
from accounts.scopes import Scope
from notifications.models import EventType
from planning.access import access_task
from planning.journal import writing
from planning.models import Comment, Task

PAGE_SIZE = 20

# Keeps an event's payload under its limit; get_task has the whole comment.
EVENT_CONTENT_LENGTH = 2_000


def add_comment(actor: Actor, *, task_id: str, content: str) -> Comment:
    actor.require(Scope.EDIT_TASKS)

    if not content.strip():
        raise Invalid("The comment's content is empty. Give some text.")

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        comment = Comment.objects.create(
            task=task, author=actor.member, door=actor.credential.door, content=content
        )

        journal.record(task, "commented", {"comment": [None, comment.public_id]})
        journal.announce_task(
            task,
            EventType.COMMENT_ADDED,
            commentId=comment.public_id,
            author=actor.member.name,
            content=content[:EVENT_CONTENT_LENGTH],
            contentIsCut=len(content) > EVENT_CONTENT_LENGTH,
        )

    return comment


def list_comments(actor: Actor, *, task_id: str, up_to: int | None = None) -> Page[Comment]:
    actor.require(Scope.VIEW_TASKS)
    return latest_comments(access_task(actor, task_id), up_to=up_to)


def latest_comments(task: Task, *, up_to: int | None = None) -> Page[Comment]:
    """Newest first, going back from a primary key. The total counts from there too."""
    comments = task.comments.all() if up_to is None else task.comments.filter(pk__lte=up_to)

    found = list(comments.select_related("author").order_by("-pk")[: PAGE_SIZE + 1])
    has_more = len(found) > PAGE_SIZE
    return Page(found[:PAGE_SIZE], comments.count() if has_more else len(found), has_more)
