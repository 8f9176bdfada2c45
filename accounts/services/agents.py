import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from accounts import hooks
from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, did_you_mean, quoted
from accounts.ids import as_public_id
from accounts.lib.jsontext import dump_json
from accounts.lib.names import clean_name
from accounts.models import Agent, AuditAction, Member, Role
from accounts.scopes import ALL_SCOPES, Scope
from accounts.services import audit

# The variables and scope tags are repeated in full on every page of a boot context.
MANIFEST_BYTES = 16 * 1024

CREDENTIAL = re.compile(r"d?rift_(?:run_)?[0-9a-f]{48}")


def access_agent(actor: Actor, agent_id: str) -> Member:
    """Look up an agent, active or not, for an admin to manage."""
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
    agent = Agent.objects.create(member=member, scopes=clean_scopes(scopes))
    audit.record(actor, AuditAction.AGENT_CREATED, member, scopes=agent.scopes)
    return member


def list_agents(actor: Actor) -> list[Member]:
    actor.require_admin("manage agents")

    agents = actor.organization.members.filter(role=Role.AGENT).select_related("agent")
    return list(
        agents.annotate(last_used_at=Max("keys__last_used_at")).order_by("-is_active", "pk")
    )


@transaction.atomic
def set_access(
    actor: Actor,
    *,
    agent_id: str,
    name: str,
    scopes: Iterable[str],
    all_projects: bool,
    project_slugs: list[str],
) -> None:
    actor.organization.lock()
    member = access_agent(actor, agent_id)
    old_name, old_scopes = member.name, member.agent.scopes
    hooks.set_agent_projects(
        actor, agent_id=agent_id, project_slugs=project_slugs, all_projects=all_projects
    )

    member.name, member.agent.scopes = clean_name(name), clean_scopes(scopes)
    member.save(update_fields=["name"])
    member.agent.save(update_fields=["scopes"])

    details = audit.changes(name=(old_name, member.name))
    if added := [scope for scope in member.agent.scopes if scope not in old_scopes]:
        details["scopes_added"] = added
    if removed := [scope for scope in old_scopes if scope not in member.agent.scopes]:
        details["scopes_removed"] = removed
    if details:
        audit.record(actor, AuditAction.AGENT_CHANGED, member, **details)


@transaction.atomic
def set_manifest(
    actor: Actor,
    *,
    agent_id: str,
    role: str,
    instructions: str,
    env: dict[str, str],
    scope_tags: list[str],
) -> None:
    agent = access_agent(actor, agent_id).agent

    if len(dump_json([env, scope_tags]).encode()) > MANIFEST_BYTES:
        raise Invalid("The variables and scope tags together are over the limit of 16 KB.")
    if CREDENTIAL.search(dump_json([role, instructions, env, scope_tags])):
        raise Invalid(
            "The manifest holds a Driftline key or token. Other agents can read a manifest, "
            "so give the agent its key some other way."
        )

    role = clean_name(role, required=False)
    manifest = {"role": role, "instructions": instructions, "env": env, "scope_tags": scope_tags}

    if changed := [name for name, value in manifest.items() if value != getattr(agent, name)]:
        Agent.objects.filter(pk=agent.pk).update(**manifest)
        # The values stay out of the log, since a variable may hold another service's secret.
        audit.record(actor, AuditAction.MANIFEST_CHANGED, agent.member, parts=changed)


@transaction.atomic
def set_active(actor: Actor, *, agent_id: str, is_active: bool) -> Member:
    """Activate or deactivate an agent. Deactivating revokes its keys permanently."""
    actor.organization.lock()

    member = access_agent(actor, agent_id)
    if member.is_active == is_active:
        return member

    member.is_active = is_active
    member.save(update_fields=["is_active"])

    if is_active:
        audit.record(actor, AuditAction.AGENT_REACTIVATED, member)
    else:
        keys = member.keys.filter(revoked_at=None)
        hints = [key.hint for key in keys.order_by("pk")]
        audit.record(actor, AuditAction.AGENT_DEACTIVATED, member, keys_revoked=hints)
        keys.update(revoked_at=timezone.now())
        hooks.member_left(actor, member)
    return member


def clean_scopes(scopes: Iterable[str]) -> list[str]:
    wanted = set(scopes)
    for unknown in sorted(wanted - {*Scope.values}):
        raise Invalid(
            f"Unknown scope {quoted(unknown)}.{did_you_mean(unknown, Scope.values)} "
            f"The scopes are: {', '.join(Scope.values)}."
        )
    return [scope for scope in Scope.values if scope in wanted]
