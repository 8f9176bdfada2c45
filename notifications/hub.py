"""The sockets and waiting calls that this process holds. They cost no thread and no connection."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.db import Error as DatabaseError

from accounts.actor import Actor
from accounts.authentication import live_credential_ids
from accounts.threads import with_database
from notifications import wakeups
from notifications.services import inbox, webhooks

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


@dataclass(eq=False)
class Listener:
    member_pk: int
    credential_id: str
    is_socket: bool
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    async def sleep(self, seconds: float | None = None) -> None:
        """Until there may be news. A wake-up that came in the meantime is not lost."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.woken.wait()
        self.woken.clear()


class Hub:
    def __init__(self) -> None:
        self.listeners: dict[int, set[Listener]] = {}
        self.backlogs: dict[int, tuple[int, int]] = {}
        self.loop: asyncio.AbstractEventLoop | None = None
        self.chores: list[asyncio.Task[None]] = []
        self.is_closing = False

    def start(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.chores.append(asyncio.create_task(self.keep_sweeping()))

        if settings.REDIS_URL:
            self.chores.append(asyncio.create_task(wakeups.hear_other_processes(self.wake)))

    def close(self) -> None:
        """Let waiting calls answer now, so that they do not hold up a shutdown."""
        self.is_closing = True
        self.wake_from_any_thread(list(self.listeners))

    @contextmanager
    def listening(self, actor: Actor, *, is_socket: bool) -> Iterator[Listener]:
        listener = Listener(actor.member.pk, actor.credential.id, is_socket)
        peers = self.listeners.setdefault(listener.member_pk, set())

        peers.add(listener)
        try:
            yield listener
        finally:
            peers.remove(listener)
            if not peers:
                del self.listeners[listener.member_pk]

    def wake(self, member_pks: Iterable[int]) -> None:
        for member_pk in member_pks:
            for listener in self.listeners.get(member_pk, ()):
                listener.woken.set()

    def wake_from_any_thread(self, member_pks: Iterable[int]) -> None:
        if self.loop and self.listeners:
            self.loop.call_soon_threadsafe(self.wake, member_pks)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)

            if listeners := [each for peers in self.listeners.values() for each in peers]:
                try:
                    overlooked = await with_database(self.sweep, listeners)
                except DatabaseError as error:
                    logger.warning("The database is away: %s", error)
                    continue

                for listener in overlooked:
                    listener.woken.set()

    def sweep(self, listeners: list[Listener]) -> list[Listener]:
        """Who has a changed backlog or a dead credential. The same few queries for any number."""
        webhooks.mark_online({each.member_pk for each in listeners if each.is_socket})
        live = live_credential_ids({each.credential_id for each in listeners})

        known, self.backlogs = self.backlogs, inbox.backlogs({each.member_pk for each in listeners})
        changed = {pk for pk, backlog in self.backlogs.items() if backlog != known.get(pk)}

        return [
            each
            for each in listeners
            if each.member_pk in changed or each.credential_id not in live
        ]


hub = Hub()
