from collections.abc import Collection, Iterable

from accounts.actor import Actor
from accounts.authentication import SecretAuthentication
from oauthdoor.services import tokens


class TokenAuthentication(SecretAuthentication):
    prefixes = (tokens.PREFIX,)

    def find_actor(self, secret: str) -> Actor | None:
        return tokens.actor_for_token(secret)

    def live_ids(self, credential_ids: Collection[str]) -> Iterable[str]:
        return tokens.working_token_ids(credential_ids)
