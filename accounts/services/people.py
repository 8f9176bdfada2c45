from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from accounts.models import Invitation, Member, Organization, Role, User
from accounts.names import clean_email


def create_account(invitation: Invitation) -> User:
    """A pending account with its personal organization. Only an invitation leads here."""
    user = User.objects.create(
        email=invitation.email,
        name=invitation.name,
        invitation=invitation,
        password=make_password(None),
    )
    organization = Organization.objects.create(name=user.display_name, is_personal=True)
    Member.objects.create(
        organization=organization, user=user, name=user.display_name, role=Role.OWNER
    )
    return user


def personal_organization(user: User) -> Organization:
    return user.memberships.earliest("pk").organization


@transaction.atomic
def make_platform_admin(email: str) -> User:
    email = clean_email(email)
    now = timezone.now()

    user = User.objects.filter(email=email).first()
    if user is None:
        user = create_account(Invitation.objects.create(email=email, accepted_at=now))

    user.is_platform_admin = user.is_active = True
    user.activated_at = user.activated_at or now
    user.save()
    return user
