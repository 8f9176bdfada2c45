import logging
import time
from typing import Any

from django.core.cache import caches
from django.core.cache.backends.redis import RedisCache
from redis.exceptions import RedisError

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5


class SharedCounters(RedisCache):
    """Rate-limit counters in Redis that go on counting per process while Redis is away."""

    # On the class, because Django makes one cache object per thread.
    retry_at = 0.0

    def add(self, *args: Any, **kwargs: Any) -> bool:
        return bool(self.run("add", *args, **kwargs))

    def incr(self, key: str, delta: int = 1, version: int | None = None) -> int:
        try:
            return int(self.run("incr", key, delta, version))
        except ValueError:
            # Redis came, went or was emptied since the counter was added: count afresh.
            return delta

    def run(self, operation: str, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= SharedCounters.retry_at:
            try:
                return getattr(super(), operation)(*args, **kwargs)
            except RedisError as error:
                SharedCounters.retry_at = time.monotonic() + RETRY_SECONDS
                logger.warning("Redis is away, so rate limits count per process: %s", error)

        return getattr(caches["local"], operation)(*args, **kwargs)
