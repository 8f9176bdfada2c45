"""Tell the other web processes, through Redis, which topics have news.

A wake-up carries no event and may be lost. A woken listener reads the database, and the hub's sweep
wakes any listener that was missed.
"""

import asyncio
import json
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from accounts.lib.background import enqueue

# Redis is imported where it is used, so that an embedded installation starts without loading it.
if TYPE_CHECKING:
    import redis

logger = logging.getLogger(__name__)

EVERYONE = "everyone for "
RECONNECT_SECONDS = 1
HEALTH_CHECK_SECONDS = 10

host_token = secrets.token_hex(8)


def inbox_topic(member_pk: int) -> str:
    return f"member {member_pk}"


def work_topic(organization_pk: int) -> str:
    """Return the topic of the calls that wait for a task."""
    return f"work in {organization_pk}"


def for_everyone(topic: str) -> str:
    """Return the wake-up for all who listen to a topic, and not only for the first of each line."""
    return EVERYONE + topic


def process_id() -> str:
    return f"{host_token}.{os.getpid()}"


def channel() -> str:
    # Redis shares its channels among its databases.
    return f"driftline.wakeups.{redis_client().get_connection_kwargs().get('db', 0)}"


@cache
def redis_client() -> "redis.Redis":
    import redis

    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1)


class Outbox:
    """Every process reads every message, so this pauses after each, and gathers what follows."""

    def __init__(self, name: str, *, pause_seconds: float) -> None:
        self.name, self.pause_seconds = name, pause_seconds
        self.unsent: set[str] = set()
        self.lock = threading.Lock()

    def send(self, topics: Iterable[str]) -> None:
        if settings.REDIS_URL:
            with self.lock:
                self.unsent.update(topics)
            enqueue(self.publish_unsent, thread=self.name)

    def publish_unsent(self) -> None:
        with self.lock:
            topics, self.unsent = list(self.unsent), set()

        redis_client().publish(channel(), json.dumps([process_id(), topics]))
        time.sleep(self.pause_seconds)


for_agents = Outbox("wake-agents", pause_seconds=0.015)
# Every write has news for pages, and a page takes no more than ten a second.
for_pages = Outbox("wake-pages", pause_seconds=0.1)


async def listen_to_other_processes(wake: Callable[[Iterable[str]], None]) -> None:
    import redis.asyncio

    client = redis.asyncio.Redis.from_url(
        settings.REDIS_URL, socket_connect_timeout=1, health_check_interval=HEALTH_CHECK_SECONDS
    )
    is_connected = True

    while True:
        try:
            async with client.pubsub(ignore_subscribe_messages=True) as subscription:
                await subscription.subscribe(channel())
                is_connected = True

                while True:
                    if message := await subscription.get_message(timeout=HEALTH_CHECK_SECONDS):
                        sender, topics = json.loads(message["data"])
                        if sender != process_id():
                            wake(topics)
        except (redis.RedisError, OSError) as error:
            if is_connected:
                logger.warning("Redis is away, so events may be seconds late: %s", error)
            is_connected = False
            await asyncio.sleep(RECONNECT_SECONDS)
