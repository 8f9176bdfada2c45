"""Turn the API key or token in a request's headers into an Actor, for /mcp, /api and /ws."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request
from rest_framework.settings import api_settings

from accounts.actor import Actor
from accounts.discovery import metadata_url
from accounts.lib.tracing import note_actor
from accounts.models import Member
from accounts.services import keys


def presented_secret(request: HttpRequest) -> str:
    return secret_in(request.headers)


def secret_in(headers: Mapping[str, str]) -> str:
    if key := headers.get("x-api-key", "").strip():
        return key

    scheme, _, token = headers.get("authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def www_authenticate_value(request: HttpRequest) -> str:
    """Return the `WWW-Authenticate` value that tells a client where to start the OAuth flow."""
    challenge = f'Bearer resource_metadata="{metadata_url(request)}", scope="mcp"'

    # RFC 6750 gives no error code to a request that has no credential.
    return f'{challenge}, error="invalid_token"' if presented_secret(request) else challenge


class SecretAuthentication(BaseAuthentication):
    """Authenticate secrets that start with one of `prefixes`."""

    prefixes: tuple[str, ...]

    def find_actor(self, secret: str) -> Actor | None:
        raise NotImplementedError

    def live_ids(self, credential_ids: Collection[str]) -> Iterable[str]:
        """Return the ids, among those given, of this class's credentials that still work."""
        raise NotImplementedError

    def authenticate(self, request: HttpRequest) -> tuple[Member, Actor] | None:
        secret = presented_secret(request)
        if not secret.startswith(self.prefixes):
            return None

        actor = self.find_actor(secret)
        if actor is None:
            raise AuthenticationFailed
        return actor.member, actor

    def authenticate_header(self, request: Request) -> str:
        return www_authenticate_value(request._request)


class AgentKeyAuthentication(SecretAuthentication):
    prefixes = keys.PREFIXES

    def find_actor(self, secret: str) -> Actor | None:
        return keys.actor_for_key(secret)

    def live_ids(self, credential_ids: Collection[str]) -> Iterable[str]:
        return keys.working_key_ids(credential_ids)


def authenticators() -> list[Any]:
    classes: Any = api_settings.DEFAULT_AUTHENTICATION_CLASSES
    return [cls() for cls in classes]


def live_credential_ids(credential_ids: Collection[str]) -> set[str]:
    return {live for each in authenticators() for live in each.live_ids(credential_ids)}


def failure_message(error: NotAuthenticated | AuthenticationFailed) -> str:
    if isinstance(error, NotAuthenticated):
        return "Authentication required. Provide x-api-key header."
    return "Authentication failed"


def authenticate(request: HttpRequest) -> Actor:
    """Run DRF's authentication classes for an endpoint that is not a DRF view."""
    if not presented_secret(request):
        raise NotAuthenticated

    for authenticator in authenticators():
        if found := authenticator.authenticate(request):
            return note_actor(found[1])
    raise AuthenticationFailed
