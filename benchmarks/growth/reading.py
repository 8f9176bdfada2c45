"""Time each reader at two sizes. This runs in the installation's own shell."""

import functools
import gc
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from accounts.errors import Refusal
from benchmarks.growth.readers import READERS, Reader
from benchmarks.growth.shapes import Shape

USUAL, LARGE = 5_000, 50_000
# Below this, a ratio says more about the clock than about the reader.
LEAST_SECONDS = 0.02
# A ratio above this is measured twice more, and the best times count.
DOUBTFUL = 13
# A cost that grows with the square of the text has a ratio of about 100.
TOO_STEEP = 40


class Timing(NamedTuple):
    shape: str
    usual: float
    large: float

    @property
    def ratio(self) -> float:
        return self.large / self.usual


@functools.cache
def caches() -> list[Callable[[], None]]:
    kind = type(caches)
    found = (each for each in gc.get_objects() if type(each) is kind)
    return [each.cache_clear for each in found if each.__module__.startswith("planning.")]


def seconds_for(reader: Reader, text: str) -> float:
    """Return the processor's time. A quick refusal is a good answer too."""
    for clear in caches():
        clear()

    started_at = time.process_time()
    with suppress(Refusal):
        reader.read(text)
    return time.process_time() - started_at


def timing_of(reader: Reader, name: str, shape: Shape) -> Timing:
    texts = shape(USUAL), shape(LARGE)
    rounds = [[seconds_for(reader, text) for text in texts]]
    if rounds[0][1] > max(LEAST_SECONDS, DOUBTFUL * rounds[0][0]):
        rounds += [[seconds_for(reader, text) for text in texts] for _ in range(2)]
    return Timing(name, *map(min, zip(*rounds, strict=True)))


def print_timings() -> None:
    # Otherwise a collection would walk all of Django, in the time of whichever text it fell on.
    caches()
    gc.freeze()

    for reader in READERS:
        timings = [timing_of(reader, *each) for each in reader.shapes.items()]
        slowest = max(timings, key=lambda each: each.large)
        measurable = (each for each in timings if each.large >= LEAST_SECONDS)
        worst = max(measurable, key=lambda each: each.ratio, default=slowest)
        print(
            f"{reader.name}\t{worst.ratio:.0f} times at worst ({worst.shape}); "
            f"{slowest.large * 1000:,.0f} ms at most ({slowest.shape})",
            flush=True,
        )
        is_steep = worst.large >= LEAST_SECONDS and worst.ratio > TOO_STEEP
        assert not is_steep, f"The cost of {reader.name} grows faster than its text."
