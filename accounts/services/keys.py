import hashlib
import re
import secrets
from datetime import datetime, timedelta

from django.utils import timezone

from accounts.actor import Actor, Credential, Door
from accounts.errors import Invalid
from accounts.models import ApiKey
from accounts.services.agents import access_agent

# "mc_" keys are never issued here, but an operator can register one that clients already hold.
PREFIXES = ("drift_", "mc_")
EXISTING_KEY = re.compile(r"(drift|mc)_[!-~]{16,200}")

# Recording every use would turn every read into a write.
LAST_USE_PRECISION = timedelta(minutes=1)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def is_last_use_stale(last_used_at: datetime | None) -> bool:
    return last_used_at is None or timezone.now() - last_used_at >= LAST_USE_PRECISION


def issue_key(actor: Actor, *, agent_id: str) -> str:
    """Returns the key, which cannot be had again."""
    secret = "drift_" + secrets.token_hex(24)
    register_key(actor, agent_id=agent_id, secret=secret)
    return secret


def register_key(actor: Actor, *, agent_id: str, secret: str) -> ApiKey:
    member = access_agent(actor, agent_id)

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
    return key


def actor_for_key(secret: str) -> Actor | None:
    try:
        key = ApiKey.objects.select_related("member__organization", "member__agent").get(
            digest=digest_of(secret)
        )
    except ApiKey.DoesNotExist:
        return None

    if key.revoked_at or not key.member.is_active:
        return None

    if is_last_use_stale(key.last_used_at):
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=timezone.now())

    return Actor(key.member, Credential(Door.KEY, key.public_id, key.hint))
