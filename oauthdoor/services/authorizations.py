"""The authorization flow: record a client's request, get consent, and issue a code."""

from datetime import timedelta
from typing import TypedDict, Unpack

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from oauth2_provider.models import AccessToken, Application, Grant

from accounts import hooks
from accounts.actor import Actor, Credential, Door
from accounts.errors import Invalid, NotFound
from accounts.ids import as_public_id
from accounts.lib.names import clean_email
from accounts.lib.secrets import derive_secret, digest_of
from accounts.lib.wording import counted
from accounts.models import AuditAction, LinkKind, MailLink, Member, Organization, User
from accounts.services import audit, entry, invitations, links, people
from oauthdoor.clients import Client, callback_host, is_document_url
from oauthdoor.models import Authorization, McpToken, Outcome
from oauthdoor.requests import AuthorizationRequest, callback_url
from oauthdoor.services import tokens

CODE_LIFETIME = timedelta(seconds=300)
MATCH_CODE_TRIES = 5


class Choices(TypedDict, total=False):
    """What a person chooses at consent. Without any, it is everything in the team joined last."""

    organization: str
    read_only: bool
    projects: list[str]


def create_authorization(request: AuthorizationRequest, email: str, browser: str) -> Authorization:
    return Authorization.objects.create(
        client_id=request.client.id,
        client_name=request.client.name,
        redirect_uri=request.redirect_uri,
        state=request.state,
        code_challenge=request.code_challenge,
        email=clean_email(email),
        started_in=browser,
        expires_at=timezone.now(),
    )


def start(
    request: AuthorizationRequest, *, email: str, browser: str, client_address: str
) -> Authorization:
    with transaction.atomic():
        authorization = create_authorization(request, email, browser)
        mail_link(authorization, client_address=client_address)
    return authorization


@transaction.atomic
def mail_link(authorization: Authorization, *, client_address: str) -> MailLink:
    """Mail a consent link. Mailing again keeps the starting browser, match code and wrong tries."""
    links.limit_sending(email=authorization.email, client=client_address)

    link = links.mail_link(
        LinkKind.AUTHORIZE,
        authorization.email,
        authorization=authorization.public_id,
        client_name=client_of(authorization).name,
        callback_host=callback_host(authorization.redirect_uri),
    )
    authorization.expires_at = link.expires_at
    authorization.save(update_fields=["expires_at"])
    return link


def client_of(authorization: Authorization) -> Client:
    if is_document_url(authorization.client_id):
        uris = [authorization.redirect_uri]
        return Client(authorization.client_id, authorization.client_name, uris, has_secret=False)

    client = Client.from_id(authorization.client_id)
    if client is None:
        raise NotFound("This request is no longer valid. Start again from your client.")
    return client


def find_started_in_browser(authorization_id: str, browser: str) -> Authorization | None:
    own = Authorization.objects.filter(started_in=browser)
    return own.filter(public_id=as_public_id(authorization_id)).first()


def find_by_link(link: MailLink) -> Authorization | None:
    return Authorization.objects.filter(public_id=link.details.get("authorization")).first()


def match_code(authorization: Authorization) -> str:
    number = int.from_bytes(derive_secret("match-code", authorization.public_id))
    return f"{number % 1_000_000:06d}"


def needs_match_code(authorization: Authorization, browser: str) -> bool:
    return bool(settings.OAUTH_MATCH_CODE) and browser != authorization.started_in


def organizations_for(user: User) -> list[Organization]:
    """List the organizations to choose from, newest first.

    A pending account also gets the teams that invited it, since consenting accepts those
    invitations.
    """
    waiting = invitations.invitations_for(user) if user.is_pending else []
    joining = [each.organization for each in waiting if each.organization]
    return joining + [member.organization for member in people.memberships_of(user)]


def projects_of(member: Member) -> list[hooks.ProjectChoice]:
    return hooks.project_choices(Actor(member, Credential(Door.BROWSER)), None)


def chosen_project_pks(member: Member, public_ids: list[str]) -> list[int]:
    visible = {project.public_id: project.pk for project in projects_of(member)}
    if not visible.keys() >= set(public_ids):
        raise Invalid(f"Tick only projects of {member.organization.name}, or choose their team.")
    return sorted({visible[public_id] for public_id in public_ids})


def check_match_code(authorization: Authorization, given: str) -> None:
    """Check the code from the waiting page, and deny the request after too many wrong tries.

    Without this code, anyone could enter a victim's address and wait for them to press the button.
    """
    given = "".join(filter(str.isalnum, given))
    if not given:
        raise Invalid("Enter the code from the page where you started.")

    with transaction.atomic():
        row = Authorization.objects.filter(pk=authorization.pk)
        current = row.select_for_update().get()
        if current.is_decided:
            raise links.LinkSpent

        if constant_time_compare(given, match_code(current)):
            return

        tries_left = MATCH_CODE_TRIES - current.wrong_match_codes - 1
        row.update(
            wrong_match_codes=F("wrong_match_codes") + 1,
            outcome=Outcome.WAITING if tries_left else Outcome.DENIED,
        )

    # Raise outside the transaction, so that the wrong try stays counted.
    if not tries_left:
        raise links.LinkSpent
    raise Invalid(f"That is not the code. {counted(tries_left, 'try', 'tries')} left.")


def approve_by_link(
    link: MailLink,
    authorization: Authorization,
    *,
    browser: str,
    name: str = "",
    match_code: str = "",
    **choices: Unpack[Choices],
) -> None:
    if needs_match_code(authorization, browser):
        check_match_code(authorization, match_code)

    with transaction.atomic():
        approve(authorization, entry.redeem_link(link, name=name), browser, choices)


@transaction.atomic
def deny_by_link(link: MailLink, authorization: Authorization, *, browser: str) -> None:
    links.consume(link)
    record_decision(authorization, outcome=Outcome.DENIED, decided_in=browser)


@transaction.atomic
def approve_signed_in(request: AuthorizationRequest, user: User, **choices: Unpack[Choices]) -> str:
    """Approve the request for a signed-in person, and return the client's callback URL."""
    authorization = create_authorization(request, user.email, browser="-")
    approve(authorization, user, "-", choices)
    return result_url(authorization)


def approve(authorization: Authorization, user: User, browser: str, choices: Choices) -> None:
    memberships = people.memberships_of(user)
    if organization_id := choices.get("organization"):
        memberships = memberships.filter(organization__public_id=as_public_id(organization_id))

    member = memberships.first()
    if member is None:
        raise Invalid("You are not a member of that organization. Choose another.")

    projects = choices.get("projects")
    code_digest = digest_of(code_of(authorization))
    record_decision(
        authorization,
        outcome=Outcome.APPROVED,
        decided_in=browser,
        member=member,
        code_digest=code_digest,
        read_only=choices.get("read_only", False),
        project_pks=chosen_project_pks(member, projects) if projects else None,
    )
    Grant.objects.create(
        application=get_or_create_application(client_of(authorization)),
        user=user,
        code=code_digest,
        expires=timezone.now() + CODE_LIFETIME,
        redirect_uri=authorization.redirect_uri,
        scope="mcp",
        code_challenge=authorization.code_challenge,
        code_challenge_method="S256",
    )


def record_decision(authorization: Authorization, **fields: object) -> None:
    undecided = Authorization.objects.filter(pk=authorization.pk, outcome=Outcome.WAITING)
    if not undecided.update(**fields):
        raise links.LinkSpent
    authorization.refresh_from_db()


def get_or_create_application(client: Client) -> Application:
    """Return the client's row, created at first consent.

    Its id is too long, so a hash is stored.
    """
    application, _ = Application.objects.get_or_create(
        client_id=digest_of(client.id),
        defaults={
            "name": client.name,
            "client_type": "confidential" if client.has_secret else "public",
            "authorization_grant_type": Application.GRANT_AUTHORIZATION_CODE,
            "client_secret": "",
            "hash_client_secret": False,
        },
    )
    return application


def code_of(authorization: Authorization) -> str:
    return derive_secret("code", authorization.public_id).hex()


def result_url(authorization: Authorization) -> str:
    is_approved = authorization.outcome == Outcome.APPROVED
    fields = {"code": code_of(authorization)} if is_approved else {"error": "access_denied"}
    return callback_url(authorization.redirect_uri, authorization.state, fields)


def create_mcp_token(access_token: AccessToken, *, code_digest: str) -> None:
    authorization = Authorization.objects.get(code_digest=code_digest)
    assert authorization.member is not None

    token = McpToken.objects.create(
        access_token=access_token,
        member=authorization.member,
        label=f"mcp:{client_of(authorization).name}",
        code_digest=code_digest,
        read_only=authorization.read_only,
        project_pks=authorization.project_pks,
    )
    tokens.log_token(token, audit.person(access_token.user), AuditAction.TOKEN_ISSUED)


def is_redeemed(authorization: Authorization) -> bool:
    return McpToken.objects.filter(code_digest=authorization.code_digest).exists()


def has_live_code(authorization: Authorization) -> bool:
    return bool(
        Grant.objects.filter(code=authorization.code_digest, expires__gt=timezone.now()).exists()
    )


def delete_old() -> None:
    now = timezone.now()
    Authorization.objects.filter(expires_at__lt=now - links.KEPT_AFTER_EXPIRY).delete()
    Grant.objects.filter(expires__lt=now).delete()
