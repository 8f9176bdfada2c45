from django.db import models
from django.db.models import F, Q

from accounts.models import Record
from planning.models.tasks import Task


class LinkType(models.TextChoices):
    BLOCKS = "blocks"
    BLOCKED_BY = "blocked-by"
    RELATES_TO = "relates-to"
    DUPLICATES = "duplicates"


# How `duplicates` reads from the other end.
DUPLICATED_BY = "duplicated-by"

TYPE_FROM_TARGET: dict[str, str] = {
    LinkType.BLOCKS: LinkType.BLOCKED_BY,
    LinkType.RELATES_TO: LinkType.RELATES_TO,
    LinkType.DUPLICATES: DUPLICATED_BY,
}

# The types that are stored as another, from the other end.
TURNED_ROUND: dict[str, str] = {
    LinkType.BLOCKED_BY: LinkType.BLOCKS,
    DUPLICATED_BY: LinkType.DUPLICATES,
}


class Link(Record):
    """Reads "source type target". `blocked-by` is stored as `blocks` from the other end."""

    source = models.ForeignKey(Task, models.CASCADE, related_name="links_out", db_index=False)
    target = models.ForeignKey(Task, models.CASCADE, related_name="links_in")
    type = models.CharField(max_length=20, choices=LinkType)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "target", "type"], name="link_once"),
            models.CheckConstraint(condition=~Q(source=F("target")), name="no_link_to_itself"),
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.type} {self.target}"

    def seen_from(self, task: Task) -> tuple[str, Task]:
        """The link's type and its other end, as that task's reader sees them."""
        if task.pk == self.source_id:
            return self.type, self.target
        return TYPE_FROM_TARGET[self.type], self.source
