"""The WebSocket at /ws."""

import asyncio
import io
import logging
import time
from contextlib import suppress
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.handlers.asgi import ASGIRequest
from django.db import Error as DatabaseError
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated

from accounts.actor import Actor
from accounts.authentication import authenticate, failure_message, www_authenticate_value
from accounts.errors import Busy, NotAllowed, error_body
from accounts.ids import as_public_id
from accounts.lib.jsontext import dump_json, parse_json
from accounts.lib.threads import run_in_pool, run_with_database
from accounts.models import InboxState
from accounts.ratelimits import spend_calls
from notifications.hub import hub
from notifications.services import inbox, webhooks
from notifications.wakeups import inbox_topic

logger = logging.getLogger(__name__)
request_logger = logging.getLogger("driftline.requests")

CREDENTIAL_ENDED = 4401
SERVER_FAULT = 1011
RETRY_SECONDS = 1
# These writes may wait for SQLite's lock, and so must not take the threads of reads.
LANE = "sockets"
BAD_MESSAGE = {"error": 'The only message to send is {"ack": "<the id of an event>"}.'}


class EventSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Send each pending event once per connection. An event stays pending until acknowledged."""

    actor: Actor
    sender_task: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.request = ASGIRequest(self.scope | {"method": "GET"}, io.BytesIO())

        try:
            await self.authenticate_and_accept()
        except DatabaseError as error:
            logger.warning("A socket was refused, since the database is away: %s", error)
            body = error_body("The database is unavailable. Try again in a moment.")
            await self.refuse(503, body, {"Retry-After": str(RETRY_SECONDS)})

    async def authenticate_and_accept(self) -> None:
        try:
            self.actor = await run_with_database(authenticate, self.request)
        except (NotAuthenticated, AuthenticationFailed) as error:
            body = error_body(failure_message(error))
            await self.refuse(401, body, {"WWW-Authenticate": www_authenticate_value(self.request)})
            return

        allowance = await run_in_pool(spend_calls, self.actor)
        if allowance.is_exceeded:
            await self.refuse(429, {"error": "Rate limit exceeded"}, allowance.headers())
            return

        self.topic = inbox_topic(self.actor.member.pk)
        await run_with_database(webhooks.mark_online, {self.actor.member.pk})
        await self.accept()
        self.opened_at = time.monotonic()
        self.sender_task = asyncio.create_task(self.keep_sending())

    async def refuse(self, status: int, body: Any, headers: dict[str, str]) -> None:
        headers = headers | {"Content-Type": "application/json"}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]

        kind = "websocket.http.response"
        await self.base_send({"type": f"{kind}.start", "status": status, "headers": encoded})
        await self.base_send({"type": f"{kind}.body", "body": dump_json(body).encode()})

    async def keep_sending(self) -> None:
        feed, member = inbox.Feed(), self.actor.member
        # A member's first read of events is a write, and so may wait for the lock.
        lane = None if member.inbox_state == InboxState.OPEN else member.organization_id

        with hub.listening(self.actor, self.topic, is_socket=True) as listener:
            while True:
                try:
                    batch = await run_with_database(self.next_batch, feed, lane=lane)
                    lane = None
                except AuthenticationFailed:
                    await self.close(CREDENTIAL_ENDED, "Authentication failed")
                    return
                except (DatabaseError, Busy):
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                except Exception:
                    logger.exception("Fault in a socket")
                    await self.close(SERVER_FAULT)
                    return

                for event in batch.events:
                    await self.send(dump_json(event))

                if not batch.has_more:
                    await listener.sleep()

    def next_batch(self, feed: inbox.Feed) -> inbox.Batch:
        # Authenticate for each batch, since the credential, scopes or projects may have changed.
        return feed.next_batch(authenticate(self.request))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            event_id = as_public_id(parse_json(text_data or bytes_data or "")["ack"])
        except (ValueError, TypeError, KeyError, AttributeError):
            event_id = None

        if event_id is None:
            await self.send(dump_json(BAD_MESSAGE))
            return

        try:
            await run_with_database(inbox.acknowledge, self.actor, [event_id], lane=LANE)
        except NotAllowed as refusal:
            await self.send(dump_json({"error": str(refusal)}))
        except (DatabaseError, Busy) as error:
            logger.warning("An acknowledgement was lost, so its event will repeat: %s", error)

    async def disconnect(self, code: int) -> None:
        if self.sender_task is None:
            return

        facts = self.actor.member.public_id, code, (time.monotonic() - self.opened_at) * 1000
        request_logger.info("route=ws actor=%s close=%s waited_ms=%.0f", *facts)

        self.sender_task.cancel()
        await asyncio.gather(self.sender_task, return_exceptions=True)

        if not hub.has_socket(self.topic):
            # The mark runs out by itself too.
            with suppress(DatabaseError, Busy):
                await run_with_database(webhooks.mark_offline, self.actor.member.pk, lane=LANE)
