"""Doing a write's slow part before the lock, and again if another write has got in between."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from accounts.actor import Actor
from planning.services.history.journal import Journal, writing

Prepared = TypeVar("Prepared")

MOST_RETRIES = 2


@contextmanager
def writing_prepared(
    actor: Actor,
    prepare: Callable[[], Prepared],
    is_current: Callable[[Prepared], bool],
    first: Prepared | None = None,
) -> Iterator[tuple[Journal, Prepared]]:
    """Start a write with something that was prepared before it, and is still current.

    A write that is overtaken every time prepares under the lock at last, so that it gets through.
    `first` is tried first, if the caller has prepared it already.
    """
    for retries_left in reversed(range(MOST_RETRIES + 1)):
        prepared, first = first or prepare(), None
        with writing(actor) as journal:
            if not is_current(prepared):
                if retries_left:
                    continue
                prepared = prepare()
            yield journal, prepared
        return
