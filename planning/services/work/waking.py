"""Which writes wake the calls that wait for a task."""

from django.db import transaction

from notifications.services.publishing import wake_listeners
from notifications.wakeups import for_everyone, work_topic
from planning.models import ChangeKind, Project, Status, Task
from planning.models.tasks import DELIVERED
from planning.services.history.recording import Recorder

OF_QUESTIONS = (ChangeKind.ASKED, ChangeKind.ANSWERED, ChangeKind.DISMISSED)


def wake_claims_for(organization_pk: int, changes: list[Recorder]) -> None:
    # A change to a project may alter who sees it, and so in which line each caller stands.
    if any(isinstance(each.subject, Project) and each.kind not in OF_QUESTIONS for each in changes):
        wake_claims(organization_pk, everyone=True)
    elif any(map(may_make_ready, changes)):
        wake_claims(organization_pk)


def may_make_ready(change: Recorder) -> bool:
    task, values = change.subject, change.values
    if not isinstance(task, Task):
        return False
    if task.status == Status.TODO and (values or change.kind != ChangeKind.COMMENTED):
        return True

    has_finished = "status" in values and task.status in DELIVERED
    may_free_others = change.kind != ChangeKind.CREATED and bool(
        values.keys() & {"defer_until", "parent", "deleted_at"}
    )
    return has_finished or may_free_others or any(e["table"] == "link" for e in change.parts)


def wake_claims(organization_pk: int, *, everyone: bool = False) -> None:
    topic = work_topic(organization_pk)
    transaction.on_commit(lambda: wake_listeners({for_everyone(topic) if everyone else topic}))
