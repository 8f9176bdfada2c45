from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower

from accounts.limits import NAME_LENGTH
from accounts.models.base import Record
from accounts.models.organizations import Organization, Role


class User(AbstractBaseUser, Record):
    """A person. Nobody has a password: identity is control of the mailbox."""

    email = models.EmailField(unique=True)
    name = models.CharField(max_length=NAME_LENGTH, blank=True)
    is_active = models.BooleanField(default=True, help_text="Off ends all access at once.")
    is_platform_admin = models.BooleanField(default=False)
    activated_at = models.DateTimeField(null=True, blank=True, editable=False)
    invitation = models.ForeignKey(
        "Invitation", models.PROTECT, related_name="+", help_text="What let this person in."
    )

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "email"

    class Meta:
        verbose_name = "account"
        constraints = [models.UniqueConstraint(Lower("email"), name="one_account_per_address")]

    @property
    def display_name(self) -> str:
        return self.name or self.email

    @property
    def is_pending(self) -> bool:
        return self.activated_at is None


class Invitation(Record):
    """To the platform or, with an organization, to a team. It stands until withdrawn."""

    email = models.EmailField(db_index=True)
    name = models.CharField(max_length=NAME_LENGTH, blank=True)
    organization = models.ForeignKey(
        Organization, models.PROTECT, null=True, blank=True, related_name="invitations"
    )
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    invited_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    accepted_at = models.DateTimeField(null=True, blank=True)
    withdrawn_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.email} to {self.organization or 'the platform'}"
