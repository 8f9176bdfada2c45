"""Find a request's key, and with the same query the keys of the reads that wait for a thread.

A request gets only a row that was read after it had arrived, so a revoked key still fails at once.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db.models import QuerySet

from accounts.lib import tracing
from accounts.lib.prepared import prepared
from accounts.lib.secrets import digest_of
from accounts.models import ApiKey
from accounts.models.agents import MANIFEST_FIELDS

# Rows for requests further back would grow old, and each number of keys makes another statement.
KEYS_AT_ONCE = 8
# A request that goes on waiting for longer than this looks its key up again.
FRESH_SECONDS = 0.05


@dataclass
class Lookup:
    secret: str
    asked_at: float | None = None
    key: ApiKey | None = None

    def is_fresh(self) -> bool:
        return self.asked_at is not None and time.monotonic() - self.asked_at < FRESH_SECONDS


# The lookups that waiting requests will need, by the request's id and in their order of arrival.
announced: dict[str, Lookup] = {}


@contextmanager
def announcing_key(request_id: str, secret: str) -> Iterator[None]:
    """Let other requests look up the secret, if there is one, while its own request waits."""
    if secret:
        announced[request_id] = Lookup(secret)
    try:
        yield
    finally:
        announced.pop(request_id, None)


def find_key(secret: str) -> ApiKey | None:
    trace = tracing.current.get()
    ahead = announced.pop(trace.id, None) if trace else None
    if ahead and ahead.key and ahead.secret == secret and ahead.is_fresh():
        return ahead.key

    own = Lookup(secret)
    # The copy is made in one step, since the event loop goes on announcing.
    next_in_turn = list(announced.values())[: KEYS_AT_ONCE - 1]
    look_up([own, *(each for each in next_in_turn if each.asked_at is None)])
    return own.key


def look_up(lookups: list[Lookup]) -> None:
    by_digest, now = defaultdict(list), time.monotonic()
    for lookup in lookups:
        lookup.asked_at = now
        by_digest[digest_of(lookup.secret)].append(lookup)

    # Requests share no models, since each may change its own.
    for make_key in keys_by_digest.makers(list(by_digest)):
        key = make_key()
        first, *others = by_digest[key.digest]
        first.key = key
        for lookup in others:
            lookup.key = make_key()


@prepared
def keys_by_digest(digests: Collection[str]) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.select_related("member__organization", "member__agent")
    # Few calls need the manifest, which can be long.
    manifest = (f"member__agent__{name}" for name in MANIFEST_FIELDS)
    return keys.filter(digest__in=digests).defer("created_at", "created_by", *manifest)
