from datetime import UTC, datetime, time, timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from accounts.errors import TooOften
from accounts.ids import as_public_id
from accounts.lib.background import nudge
from accounts.lib.names import clean_email
from accounts.lib.secrets import derive_secret
from accounts.lib.wording import counted
from accounts.models import Invitation, LinkKind, Mail, MailLink, Member
from accounts.ratelimits import count_against_limit

# An expired link is kept this long, so that its page can offer a replacement.
KEPT_AFTER_EXPIRY = timedelta(days=30)


class LinkSpent(Exception):
    """The link has expired, or another request used it first. Reloading its page shows which."""


def expiry_time(kind: str, now: datetime) -> datetime:
    if kind == LinkKind.WAITLIST:
        today = datetime.combine(now.astimezone(UTC).date(), time.min, UTC)
        return today + timedelta(days=2)

    return now + (timedelta(days=7) if kind == LinkKind.INVITATION else timedelta(minutes=10))


def create_link(
    kind: str, email: str, *, invitation: Invitation | None = None, **details: Any
) -> MailLink:
    return MailLink.objects.create(
        kind=kind,
        email=clean_email(email),
        invitation=invitation,
        details=details,
        expires_at=expiry_time(kind, timezone.now()),
    )


@transaction.atomic
def mail_link(
    kind: str, email: str, *, invitation: Invitation | None = None, **details: Any
) -> MailLink:
    """Create a link and queue its mail.

    The worker decides whether to send it, so a request does the same work for known and unknown
    addresses.
    """
    link = create_link(kind, email, invitation=invitation, **details)
    Mail.objects.create(link=link)
    nudge(wake_mail_worker)
    return link


def mail_member(kind: str, member: Member, *, expires_at: datetime) -> MailLink:
    """Queue a mail whose text the planning app writes when it is sent. Call it in a transaction."""
    link = MailLink.objects.create(
        kind=kind, email=member.email, member=member, expires_at=expires_at
    )
    Mail.objects.create(link=link)
    return link


def wake_mail_worker() -> None:
    current_app.send_task("accounts.tasks.send_due_mail")


def limit_sending(*, email: str, client: str) -> None:
    """Count a requested mail against the rate limits, and raise TooOften if it is over one.

    `client` identifies the requester: an IP address or a user.
    """
    allowance = count_against_limit("mail-client", client, settings.MAIL_RATE_PER_CLIENT)
    if not allowance.is_exceeded:
        allowance = count_against_limit(
            "mail-address", clean_email(email), settings.MAIL_RATE_PER_ADDRESS
        )

    if allowance.is_exceeded:
        minutes = allowance.reset_seconds // 60 + 1
        raise TooOften(
            "Too many links have been asked for. Use one that has arrived, "
            f"or try again in {counted(minutes, 'minute')}."
        )


def mail_replacement(link: MailLink, *, client: str) -> MailLink:
    limit_sending(email=link.email, client=client)
    return mail_link(link.kind, link.email, invitation=link.invitation, **link.details)


def token_of(link: MailLink) -> str:
    return link.public_id + derive_secret("link", link.public_id)[:16].hex()


def url_of(link: MailLink) -> str:
    page = "consent" if link.kind == LinkKind.AUTHORIZE else "link"
    return settings.BASE_URL + reverse(page, args=[token_of(link)])


def find_link(token: str) -> MailLink | None:
    """Find a single-use link. One that went to a member is left out, as it must not sign in."""
    links = MailLink.objects.filter(member=None).select_related("invitation__organization")
    return find_among(links, token)


def find_among(links: QuerySet[MailLink], token: str) -> MailLink | None:
    link = links.filter(public_id=as_public_id(token[:24])).first()
    return link if link and constant_time_compare(token, token_of(link)) else None


def consume(link: MailLink) -> None:
    now = timezone.now()
    unused = MailLink.objects.filter(pk=link.pk, used_at=None, expires_at__gt=now)

    if not unused.update(used_at=now):
        raise LinkSpent


def delete_old_links() -> None:
    MailLink.objects.filter(expires_at__lt=timezone.now() - KEPT_AFTER_EXPIRY).delete()
