"""A member's pending events."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotAllowed, Refusal
from accounts.jsontext import dump_json
from accounts.services.members import access_member
from notifications.models import Delivery

BATCH_EVENTS = 100
BATCH_BYTES = 50_000


@dataclass(frozen=True)
class Batch:
    events: list[dict[str, Any]]
    has_more: bool


def pending_for(actor: Actor) -> QuerySet[Delivery]:
    """Oldest first. Access is checked again here, as it may have ended since the event."""
    return (
        Delivery.objects.filter(
            Q(event__project_pk=None) | Q(event__project_pk__in=actor.project_ids),
            member=actor.member,
            event__scope__in=["", *actor.scopes],
        )
        .select_related("event")
        .order_by("event_id")
    )


def require_own_inbox(actor: Actor, agent_id: str) -> None:
    try:
        is_own = access_member(actor, agent_id) == actor.member
    except Refusal:
        is_own = False

    if not is_own:
        raise NotAllowed(
            "You can read only your own notifications. "
            f'Give "me" or {actor.member.public_id} as agentId.'
        )


@transaction.atomic
def take_pending(actor: Actor, *, agent_id: str) -> Batch:
    require_own_inbox(actor, agent_id)

    # Workers that share a key and poll at once get different events.
    unclaimed = pending_for(actor).select_for_update(of=["self"], skip_locked=True)
    deliveries = list(unclaimed[: BATCH_EVENTS + 1])

    events, size = [], 0
    for delivery in deliveries[:BATCH_EVENTS]:
        message = delivery.event.as_message(actor.organization)
        size += len(dump_json(message).encode())
        if size > BATCH_BYTES:
            break
        events.append(message)

    Delivery.objects.filter(pk__in=[each.pk for each in deliveries[: len(events)]]).delete()
    return Batch(events, has_more=len(deliveries) > len(events))
