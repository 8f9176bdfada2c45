"""The audit log: who changed roles, membership, credentials, policies and limits.

Record an entry in the transaction that makes the change, so that neither exists without the other.
"""

import json
from dataclasses import dataclass
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model, Q

from accounts.actor import Actor, Door
from accounts.ids import as_public_id
from accounts.lib.names import one_line
from accounts.lib.secrets import without_secrets
from accounts.models import AuditAction, AuditEntry, Invitation, Member, Organization, User

PAGE_SIZE = 50
ADMIN_SITE = "admin"

TOPICS = {
    "member": "Members and roles",
    "invitation": "Invitations",
    "agent": "Agents",
    "credential": "Keys and tokens",
    "webhook": "Webhooks and forges",
    "project": "Projects",
    "brake": "Pauses and limits",
    "team": "The team",
}


@dataclass(frozen=True)
class Author:
    name: str
    id: str = ""
    door: str = ""
    credential_label: str = ""


OPERATOR = Author("The server's operator", door=Door.COMMAND)
DRIFTLINE = Author("Driftline")


@dataclass(frozen=True)
class AuditPage:
    entries: list[AuditEntry]
    has_more: bool


def author_of(actor: Actor) -> Author:
    credential = actor.credential
    # A command acts as the first owner, but that person did not run it. With a label, it is
    # something that the server does by itself.
    if credential.door == Door.COMMAND:
        return Author(DRIFTLINE.name, "", "", credential.label) if credential.label else OPERATOR
    return Author(actor.name, id_of(actor.member), credential.door, credential.label)


def person(user: User, door: str = Door.BROWSER) -> Author:
    return Author(user.display_name, user.email, door)


def platform_admin(user: User | None) -> Author:
    """Name who acts for the platform: someone on the admin site, or else a command."""
    return person(user, ADMIN_SITE) if user else OPERATOR


def record(actor: Actor, action: AuditAction, subject: Model, /, **details: Any) -> None:
    """Log what the actor did to the subject. Give an old and a new value as `change(old, new)`."""
    record_in(actor.organization, author_of(actor), action, subject, **details)


def record_in(
    organization: Organization | None,
    author: Author,
    action: AuditAction,
    subject: Model,
    /,
    **details: Any,
) -> None:
    """Log what was done without an Actor. With no organization, it goes in the platform's log."""
    AuditEntry.objects.create(
        organization=organization,
        action=AuditAction(action),
        subject=without_secrets(name_of(subject)),
        subject_id=id_of(subject),
        details=json.loads(without_secrets(json.dumps(details, cls=DjangoJSONEncoder))),
        author=without_secrets(author.name),
        author_id=author.id,
        door=author.door,
        credential_label=without_secrets(author.credential_label),
    )


def change(old: Any, new: Any) -> dict[str, Any]:
    return {"from": old, "to": new}


def changes(**pairs: tuple[Any, Any]) -> dict[str, Any]:
    """Return the details for those pairs of an old and a new value that differ."""
    return {name: change(old, new) for name, (old, new) in pairs.items() if old != new}


def name_of(subject: Model) -> str:
    if isinstance(subject, Invitation):
        return subject.email
    return subject.display_name if isinstance(subject, User) else str(subject)


def id_of(subject: Model) -> str:
    if isinstance(subject, Member | User | Invitation) and subject.email:
        return subject.email
    return getattr(subject, "public_id", "")


def list_entries(actor: Actor, *, topic: str = "", words: str = "", before: str = "") -> AuditPage:
    """Return a page of the log, newest first. `before` is the id of the last entry already seen."""
    actor.require_admin("read the audit log")
    log = entries = AuditEntry.objects.filter(organization=actor.organization)

    if topic:
        entries = entries.filter(action__startswith=f"{topic}.")
    if words := one_line(words):
        fields = ("subject", "subject_id", "author", "author_id", "credential_label", "details")
        found_in = [(f"{field}__icontains", words) for field in fields]
        # SQLite stores JSON with escapes for what is not ASCII.
        found_in.append(("details__icontains", json.dumps(words)[1:-1]))
        entries = entries.filter(Q(*found_in, _connector=Q.OR))
    if before:
        last_seen = log.filter(public_id=as_public_id(before) or "")
        entries = entries.filter(pk__lt=last_seen.values("pk"))

    found = list(entries.order_by("-pk")[: PAGE_SIZE + 1])
    return AuditPage(found[:PAGE_SIZE], len(found) > PAGE_SIZE)
