"""Calls that wait for an event."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpResponse

from accounts.actor import Actor
from accounts.threads import with_database
from notifications.hub import hub

RETRY_SECONDS = 1


class HeldResponse(HttpResponse):
    """An answer that may yet improve. The ASGI handler awaits `hold` before sending it."""

    def __init__(
        self,
        if_nothing_arrives: HttpResponse,
        actor: Actor,
        seconds: float,
        try_again: Callable[[], HttpResponse | None],
    ) -> None:
        """`try_again` runs the call anew, and returns its answer unless it would wait again."""
        super().__init__()
        self.become(if_nothing_arrives)
        self.actor, self.seconds, self.try_again = actor, seconds, try_again

    async def hold(self, caller_has_left: asyncio.Future[Any]) -> None:
        deadline = time.monotonic() + self.seconds

        with hub.listening(self.actor, is_socket=False) as listener:
            caller_has_left.add_done_callback(lambda _: listener.woken.set())

            # An event taken for a caller who has left would be lost.
            while not (caller_has_left.done() or hub.is_closing or time.monotonic() >= deadline):
                try:
                    answer = await with_database(self.try_again)
                except DatabaseError:
                    await listener.sleep(RETRY_SECONDS)
                    continue

                if answer is not None:
                    self.become(answer)
                    return
                await listener.sleep(deadline - time.monotonic())

    def become(self, answer: HttpResponse) -> None:
        """In place, to keep the headers that middleware has added."""
        self.status_code, self.content = answer.status_code, answer.content
        for name, value in answer.items():
            self[name] = value
