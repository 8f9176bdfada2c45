"""Write events and their deliveries, in the transaction of the change that caused them."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from accounts import visibility
from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, quoted
from accounts.ids import as_public_id
from accounts.lib.background import nudge
from accounts.lib.prepared import insert, insert_values, new_row, prepared
from accounts.models import EventFilter, InboxState, Member, Record
from accounts.scopes import Scope
from accounts.services.members import access_members, colleagues
from notifications import wakeups
from notifications.hub import hub
from notifications.models import Delivery, Event, EventPriority
from notifications.services.keeping import marks_of
from notifications.services.webhooks import wake_webhook_worker


@dataclass(frozen=True)
class Announcement:
    """A change to publish as an event."""

    type: str
    project: Record
    scope: Scope
    payload: dict[str, Any]
    involved: frozenset[int | None]  # primary keys of members
    priority: str = EventPriority.NORMAL
    # It goes to the involved alone, even to the one who caused it.
    is_personal: bool = False


class Recipient(NamedTuple):
    member_pk: int
    event_filter: str | None  # None for a person
    scopes_json: str | None
    webhook_pk: int | None
    inbox_state: str

    @property
    def reads_events(self) -> bool:
        return self.inbox_state != InboxState.UNOPENED or self.webhook_pk is not None

    def wants(self, announcement: Announcement, caller_pk: int | None) -> bool:
        if self.scopes_json and announcement.scope not in scopes_in(self.scopes_json):
            return False
        if announcement.is_personal:
            return self.member_pk in announcement.involved
        if self.member_pk == caller_pk:
            return False
        return self.event_filter == EventFilter.ALL or self.member_pk in announcement.involved


@lru_cache(256)
def scopes_in(scopes_json: str) -> frozenset[str]:
    """Read a list of scopes once, since most agents have the same."""
    return frozenset(json.loads(scopes_json))


def as_recipients(members: QuerySet[Member]) -> QuerySet[Member, Any]:
    scopes = Cast("agent__scopes", TextField())
    return members.values_list("pk", "agent__event_filter", scopes, "webhook__pk", "inbox_state")


def recipients_among(members: QuerySet[Member]) -> list[Recipient]:
    return [Recipient(*row) for row in as_recipients(members)]


@prepared
def audience_of(project_pk: int) -> QuerySet[Member, Any]:
    return as_recipients(visibility.project_audience(project_pk))


def announce(actor: Actor, announcements: list[Announcement]) -> None:
    audiences = {
        project: [Recipient(*row) for row in audience_of(project.pk)]
        for project in {announcement.project for announcement in announcements}
    }
    # An agent is not told of its own change. A change made on the web still goes to that person, so
    # that a client using their token hears of it.
    caller_pk = actor.member.pk if actor.is_agent and not actor.is_forge else None

    addressed = []
    for announcement in announcements:
        event = new_event(actor, "change", announcement.project)
        event.type, event.priority = announcement.type, announcement.priority
        event.payload, event.scope = announcement.payload, announcement.scope

        recipients = [
            candidate
            for candidate in audiences[announcement.project]
            if candidate.wants(announcement, caller_pk)
        ]
        # Only a personal one may be made outside the lock, which keeping relies on.
        if not announcement.is_personal:
            event.kept_for = marks_of(e.member_pk for e in recipients if not e.reads_events)
            recipients = [each for each in recipients if each.reads_events]
        addressed.append((event, recipients))

    store_and_wake(addressed)


@transaction.atomic
def push(
    actor: Actor,
    *,
    type: str,
    organization_id: str,
    priority: str = EventPriority.NORMAL,
    project: Record | None = None,
    payload: dict[str, Any] | None = None,
    target_agents: list[str] | None = None,
) -> tuple[Event, int]:
    """Publish an event that the caller wrote. Return the event and its number of recipients."""
    actor.require(Scope.PUSH_NOTIFICATIONS)
    actor.require_unpaused()

    if as_public_id(organization_id) != actor.organization.public_id:
        raise NotFound(
            f"Organization {quoted(organization_id)} not found. "
            f"Yours is {actor.organization.public_id}."
        )

    audience = visibility.project_audience(project.pk) if project else colleagues(actor)
    if target_agents:
        targets = access_members(actor, target_agents)
        recipients = recipients_among(audience.filter(pk__in=[target.pk for target in targets]))
        refuse_unreachable(targets, recipients)
    else:
        recipients = recipients_among(audience.exclude(pk=actor.member.pk))

    event = new_event(actor, "push", project)
    event.type, event.priority, event.payload = type, priority, payload or {}
    store_and_wake([(event, recipients)])
    return event, len(recipients)


def refuse_unreachable(targets: list[Member], recipients: list[Recipient]) -> None:
    reachable = {recipient.member_pk for recipient in recipients}

    for target in targets:
        if target.pk not in reachable:
            raise Invalid(
                f"{quoted(target.name)} cannot see that project. "
                "Leave out that target, or leave out projectId."
            )


def new_event(actor: Actor, kind: str, project: Record | None) -> Event:
    return new_row(
        Event,
        organization_id=actor.organization.pk,
        project_pk=project.pk if project else None,
        project_public_id=project.public_id if project else "",
        sender={
            "kind": kind,
            "id": actor.member.public_id,
            "name": actor.name,
            "isAgent": actor.is_agent,
        },
    )


def store_and_wake(addressed: list[tuple[Event, list[Recipient]]]) -> None:
    insert([event for event, _ in addressed])
    deliveries = [
        {"event_id": event.pk, "member_id": recipient.member_pk}
        for event, recipients in addressed
        for recipient in recipients
    ]
    insert_values(Delivery, deliveries)

    everyone = [recipient for _, recipients in addressed for recipient in recipients]
    topics = {wakeups.inbox_topic(recipient.member_pk) for recipient in everyone}

    if topics:
        transaction.on_commit(lambda: wake_listeners(topics))
    if any(recipient.webhook_pk for recipient in everyone):
        nudge(wake_webhook_worker)


def wake_listeners(topics: set[str], outbox: wakeups.Outbox = wakeups.for_agents) -> None:
    hub.wake_from_any_thread(topics)
    outbox.send(topics)
