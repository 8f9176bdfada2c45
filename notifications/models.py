from typing import Any

from django.db import models

from accounts.models import Member, Organization, Record


class EventType(models.TextChoices):
    TASK_CREATED = "task:created"
    TASK_UPDATED = "task:updated"
    TASK_STATUS_CHANGED = "task:status_changed"
    TASK_ASSIGNED = "task:assigned"
    COMMENT_ADDED = "comment:added"
    RUN_STATUS_CHANGED = "run:status_changed"
    INITIATIVE_UPDATED = "initiative:updated"


class EventPriority(models.TextChoices):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"
    URGENT = "urgent"


class Event(Record):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    type = models.CharField(max_length=30, choices=EventType)
    priority = models.CharField(max_length=10, choices=EventPriority)
    sender = models.JSONField()
    payload = models.JSONField()

    # Plain values, since projects belong to an app above this one.
    project_pk = models.BigIntegerField(null=True)
    project_public_id = models.CharField(max_length=24, blank=True)
    # What a recipient needs in order to read the thing that the event is about.
    scope = models.CharField(max_length=40, blank=True)

    def __str__(self) -> str:
        return f"{self.type} {self.public_id}"

    def as_message(self, organization: Organization) -> dict[str, Any]:
        message = {
            "id": self.public_id,
            "type": self.type,
            "priority": self.priority,
            "organizationId": organization.public_id,
            "projectId": self.project_public_id,
            "sender": self.sender,
            "createdAt": self.created_at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "payload": self.payload,
        }
        if not self.project_public_id:
            del message["projectId"]
        return message


class Delivery(models.Model):
    """An event that one member has yet to get. Delivering it deletes the row."""

    event = models.ForeignKey(Event, models.CASCADE, related_name="deliveries", db_index=True)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "event"], name="deliver_once")]

    def __str__(self) -> str:
        return f"event {self.event_id} for member {self.member_id}"
