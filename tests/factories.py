import factory
from django.utils import timezone
from factory.django import DjangoModelFactory

from accounts.models import Invitation, Member, Organization, Role, User
from planning.models import Project


class InvitationFactory(DjangoModelFactory):
    class Meta:
        model = Invitation


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    name = factory.Sequence(lambda number: f"Person {number}")
    email = factory.Sequence(lambda number: f"person{number}@example.com")
    password = factory.django.Password(None)
    activated_at = factory.LazyFunction(timezone.now)
    invitation = factory.SubFactory(InvitationFactory, email=factory.SelfAttribute("..email"))


class OrganizationFactory(DjangoModelFactory):
    class Meta:
        model = Organization

    name = factory.Sequence(lambda number: f"Team {number}")


class MemberFactory(DjangoModelFactory):
    class Meta:
        model = Member

    organization = factory.SubFactory(OrganizationFactory)
    user = factory.SubFactory(UserFactory)
    name = factory.SelfAttribute("user.name")
    role = Role.MEMBER


class ProjectFactory(DjangoModelFactory):
    class Meta:
        model = Project

    organization = factory.SubFactory(OrganizationFactory)
    name = factory.Sequence(lambda number: f"Project {number}")
    slug = factory.Sequence(lambda number: f"project-{number}")
    prefix = factory.Sequence(lambda number: f"P{number}")
