import re
import secrets
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.actor import Actor, Credential, Door
from accounts.errors import Invalid, NotFound
from accounts.ids import as_public_id
from accounts.lib.secrets import digest_of
from accounts.lib.side_writes import write_on_the_side
from accounts.models import ApiKey, AuditAction, Member
from accounts.services import audit
from accounts.services.agents import access_agent
from accounts.services.key_lookups import find_key

# "mc_" keys are never issued here, but an operator can register one that clients already hold.
PREFIXES = ("drift_", "mc_")
EXISTING_KEY = re.compile(r"(drift|mc)_[!-~]{16,200}")

# Recording every use would turn every read into a write.
LAST_USE_PRECISION = timedelta(minutes=1)


def is_last_use_stale(last_used_at: datetime | None) -> bool:
    return last_used_at is None or timezone.now() - last_used_at >= LAST_USE_PRECISION


def note_use(credential: QuerySet[Any]) -> None:
    now = timezone.now()
    # Several requests at once may have seen the same old time.
    stale = credential.exclude(last_used_at__gt=now - LAST_USE_PRECISION)
    write_on_the_side("a credential's last use", lambda: stale.update(last_used_at=now))


def issue_key(actor: Actor, *, agent_id: str) -> str:
    """Create an API key and return it. Only its hash is stored, so it cannot be shown again."""
    secret = "drift_" + secrets.token_hex(24)
    register_key(actor, agent_id=agent_id, secret=secret)
    return secret


@transaction.atomic
def register_key(actor: Actor, *, agent_id: str, secret: str) -> ApiKey:
    member = access_agent(actor, agent_id)

    if not member.is_active:
        raise Invalid("That agent is deactivated. Reactivate it first.")
    if not EXISTING_KEY.fullmatch(secret):
        raise Invalid("A key is drift_ or mc_ followed by 16 to 200 printable ASCII characters.")

    key, is_new = ApiKey.objects.get_or_create(
        digest=digest_of(secret),
        defaults={
            "member": member,
            "hint": f"{secret.partition('_')[0]}_…{secret[-4:]}",
            "created_by": actor.member,
        },
    )
    if not is_new:
        raise Invalid("That key is registered already, or was revoked.")

    audit.record(actor, AuditAction.KEY_ADDED, member, key=key.hint)
    return key


def live_keys(actor: Actor) -> QuerySet[ApiKey]:
    actor.require_admin("manage agents")

    keys = ApiKey.objects.filter(member__organization=actor.organization, revoked_at=None)
    return keys.select_related("member", "created_by").order_by("pk")


def keys_to_rotate(actor: Actor) -> QuerySet[ApiKey]:
    """Return the unrevoked keys that were created by someone who has since lost access."""
    return live_keys(actor).filter(maker_has_left=True)


@transaction.atomic
def revoke_key(actor: Actor, *, key_id: str) -> ApiKey:
    key = live_keys(actor).filter(public_id=as_public_id(key_id)).first()

    if not key or not live_keys(actor).filter(pk=key.pk).update(revoked_at=timezone.now()):
        raise NotFound("That key does not exist, or is revoked already.")

    audit.record(actor, AuditAction.KEY_REVOKED, key.member, key=key.hint)
    return key


@transaction.atomic
def rotate_key(actor: Actor, *, key_id: str) -> tuple[Member, str]:
    """Revoke the key, and return its agent and a new key."""
    agent = revoke_key(actor, key_id=key_id).member
    return agent, issue_key(actor, agent_id=agent.public_id)


def working_key_ids(key_ids: Collection[str]) -> Iterable[str]:
    working = ApiKey.objects.filter(revoked_at=None, member__is_active=True)
    return working.filter(public_id__in=key_ids).values_list("public_id", flat=True)


def actor_for_key(secret: str) -> Actor | None:
    key = find_key(secret)
    if key is None or key.revoked_at or not key.member.is_active:
        return None

    if is_last_use_stale(key.last_used_at):
        note_use(ApiKey.objects.filter(pk=key.pk))

    return Actor(key.member, Credential(Door.KEY, key.public_id, key.hint))
