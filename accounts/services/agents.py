from collections.abc import Iterable

from django.db import transaction

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, did_you_mean, quoted
from accounts.ids import as_public_id
from accounts.models import Agent, Member, Role
from accounts.names import clean_name
from accounts.scopes import ALL_SCOPES, Scope


def access_agent(actor: Actor, agent_id: str) -> Member:
    """An agent to manage, active or not."""
    actor.require_admin("manage agents")

    agents = actor.organization.members.filter(role=Role.AGENT).select_related("agent")
    member = agents.filter(public_id=as_public_id(agent_id)).first()
    if member is None:
        raise NotFound(f"Agent {quoted(agent_id)} not found.")
    return member


@transaction.atomic
def create_agent(actor: Actor, *, name: str, scopes: Iterable[str] = ALL_SCOPES) -> Member:
    actor.require_admin("manage agents")
    actor.organization.lock()

    member = Member.objects.create(
        organization=actor.organization, name=clean_name(name), role=Role.AGENT
    )
    Agent.objects.create(member=member, scopes=clean_scopes(scopes))
    return member


def clean_scopes(scopes: Iterable[str]) -> list[str]:
    wanted = set(scopes)
    for unknown in sorted(wanted - ALL_SCOPES):
        raise Invalid(
            f"Unknown scope {quoted(unknown)}.{did_you_mean(unknown, ALL_SCOPES)} "
            f"The scopes are: {', '.join(Scope.values)}."
        )
    return [scope for scope in Scope.values if scope in wanted]
