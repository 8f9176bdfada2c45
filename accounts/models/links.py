from django.db import models
from django.utils import timezone

from accounts.models.base import Record
from accounts.models.people import Invitation


class LinkKind(models.TextChoices):
    AUTHORIZE = "authorize"
    WAITLIST = "waitlist"
    SIGN_IN = "signin"
    INVITATION = "invitation"


class MailLink(Record):
    """A link that proves control of a mailbox, once. Its secret is derived, never stored."""

    kind = models.CharField(max_length=20, choices=LinkKind)
    email = models.EmailField()
    invitation = models.ForeignKey(Invitation, models.CASCADE, null=True, related_name="links")
    details = models.JSONField(default=dict)
    expires_at = models.DateTimeField(db_index=True)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.kind} link for {self.email}"

    @property
    def is_expired(self) -> bool:
        return timezone.now() >= self.expires_at


class Mail(models.Model):
    """A link that is yet to be mailed. Sending it, or giving up, deletes the row."""

    link = models.OneToOneField(MailLink, models.CASCADE, related_name="mail")
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"mail with {self.link}"
