"""Who finished a task, as history tells it."""

from dataclasses import dataclass
from datetime import datetime

from django.db import models
from django.db.models import Max

from accounts.actor import Door
from planning.models import Change, ChangeKind, Project, Status
from planning.services.history import wording
from planning.services.history.facts import STANDS
from planning.services.tracing.forges.merges import ACCEPTED_BY


class Way(models.TextChoices):
    """Only the first two are a person's acceptance."""

    PERSON = "person", "accepted by"
    MERGE = "merge", "accepted with a merge by"
    AGENT = "agent", "set to done by the agent"
    FILE = "file", "came as done from a file, sent by"
    AUTOMATIC = "automatic", "finished automatically, after a change by"


@dataclass(frozen=True)
class Acceptance:
    way: Way
    by: str
    at: datetime

    @property
    def is_by_person(self) -> bool:
        return self.way in (Way.PERSON, Way.MERGE)

    def __str__(self) -> str:
        return f"{self.way.label} {self.by} on {self.at:%Y-%m-%d}"


def last_moves_to_done(project: Project) -> dict[str, Change]:
    """Map each task's public id to the last change that made it done."""
    done = project.tasks.live().filter(status=Status.DONE).values("public_id")
    moves = Change.objects.filter(subject_id__in=done, values__status__1=Status.DONE.value)
    # An undo accepts nothing. It only lets the acceptance before it stand again.
    moves = moves.filter(STANDS)
    last = moves.values("subject_id").annotate(last=Max("pk")).values("last")

    changes = Change.objects.filter(pk__in=last).select_related("member")
    return {each.subject_id: each for each in changes.defer("values", "parts")}


def acceptance_of(change: Change) -> Acceptance:
    if (reason := change.details.get("reason", "")).startswith(ACCEPTED_BY):
        return Acceptance(Way.MERGE, reason.removeprefix(ACCEPTED_BY), change.created_at)
    return Acceptance(way_of(change), wording.author_of(change), change.created_at)


def way_of(change: Change) -> Way:
    # A row of release 1.0.0 has only its action.
    if (change.kind or change.action) in (ChangeKind.IMPORTED, ChangeKind.MERGED):
        return Way.FILE
    if change.door == Door.FORGE or change.details.keys() & {"reason", "subtasks"}:
        return Way.AUTOMATIC
    return Way.AGENT if change.member.is_agent or change.door == Door.TOKEN else Way.PERSON
