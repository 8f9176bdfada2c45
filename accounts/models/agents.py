from django.db import models

from accounts.lib.limits import NAME_LENGTH
from accounts.models.base import Record
from accounts.models.organizations import Member

# What an orchestrator reads to start an agent.
MANIFEST_FIELDS = ("role", "instructions", "env", "scope_tags")


class EventFilter(models.TextChoices):
    ALL = "all", "Every change in its projects"
    MINE = "mine", "Only changes to what it created or is assigned"


class Agent(models.Model):
    """The extra fields of a member that is an agent."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="agent")
    scopes = models.JSONField(default=list)
    all_projects = models.BooleanField(default=True)
    event_filter = models.CharField(max_length=10, choices=EventFilter, default=EventFilter.ALL)

    role = models.CharField(max_length=NAME_LENGTH, blank=True)
    instructions = models.TextField(blank=True)
    env = models.JSONField(default=dict, blank=True)
    scope_tags = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return self.member.name


class ApiKey(Record):
    member = models.ForeignKey(Member, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=20)
    created_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="keys_made")
    maker_has_left = models.BooleanField(default=False)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.hint
