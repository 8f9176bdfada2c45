from accounts.models.agents import Agent, ApiKey, EventFilter
from accounts.models.base import Record
from accounts.models.organizations import Member, Organization, Role
from accounts.models.people import Invitation, User

__all__ = [
    "Agent",
    "ApiKey",
    "EventFilter",
    "Invitation",
    "Member",
    "Organization",
    "Record",
    "Role",
    "User",
]
