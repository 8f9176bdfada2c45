"""Calls that are safe to send again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Contested, quoted
from accounts.secrets import digest_of
from planning.journal import writing
from planning.models import Receipt

LIFETIME = timedelta(hours=24)


@contextmanager
def receipt_for(actor: Actor, key: str, request: Any) -> Iterator[Receipt]:
    """If its `answer` is None, do the work inside this block and set it.

    The work and the receipt commit together, under the lock that makes a twin call wait.
    """
    request_digest = digest_of(json.dumps(request, sort_keys=True, default=str))

    with writing(actor):
        own = Receipt.objects.filter(member=actor.member, key=key)
        own.filter(created_at__lte=timezone.now() - LIFETIME).delete()

        receipt = own.first() or Receipt(
            member=actor.member, key=key, request_digest=request_digest, answer=None
        )
        if receipt.request_digest != request_digest:
            raise Contested(
                f"You used the idempotencyKey {quoted(key)} for another call in the last 24 hours. "
                "Give a new key, or repeat that call exactly."
            )

        yield receipt

        if receipt.pk is None and receipt.answer is not None:
            receipt.save()


def delete_old_receipts() -> None:
    Receipt.objects.filter(created_at__lte=timezone.now() - LIFETIME).delete()
