"""Holding back the recorders' writes, so that thousands of small ones take a few statements."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import Model

from accounts.lib import prepared


class Batch:
    """Rows that are yet to be written: first the removed ones, then the new, then the edited.

    No query sees them until then, and no row may refer to one of the new ones.
    """

    def __init__(self) -> None:
        self.removed: list[Model] = []
        self.new: list[Model] = []
        # By the identity of the instance.
        self.edited: dict[int, tuple[Model, set[str]]] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        reset_token = open_batch.set(self)
        try:
            yield
        finally:
            open_batch.reset(reset_token)


open_batch: ContextVar[Batch | None] = ContextVar("open_batch", default=None)
# Django cannot put a row in a set before it has a primary key, so a new one gets a stand-in.
stand_in_pks = itertools.count(-1, -1)


@contextmanager
def batched() -> Iterator[None]:
    """Make the writes of a block at its end. Nothing in the block may read them back."""
    batch = Batch()
    with batch.collecting():
        yield
    write_batches([batch])


def insert(rows: Sequence[Model]) -> None:
    if (batch := open_batch.get()) is None:
        prepared.insert(rows)
        return

    for row in rows:
        if row.pk is None:
            row.pk = next(stand_in_pks)
    batch.new += rows


def update(rows: Sequence[Model], names: Collection[str]) -> None:
    if (batch := open_batch.get()) is None:
        update_now(rows, names)
        return

    for row in rows:
        batch.edited.setdefault(id(row), (row, set()))[1].update(names)


def remove(rows: Sequence[Model]) -> None:
    if (batch := open_batch.get()) is None:
        remove_now(rows)
        return

    for row in rows:
        batch.edited.pop(id(row), None)
        if row.pk < 0:
            batch.new.remove(row)
        else:
            batch.removed.append(row)


def write_batches(batches: Sequence[Batch]) -> None:
    for rows in by_table(row for batch in batches for row in batch.removed):
        remove_now(rows)

    for rows in by_table(row for batch in batches for row in batch.new):
        for row in rows:
            row.pk = row.pk if row.pk > 0 else None
        prepared.insert(rows)

    alike = defaultdict(list)
    for batch in batches:
        for row, names in batch.edited.values():
            alike[type(row), frozenset(names)].append(row)
    for (_, same_names), rows in alike.items():
        update_now(rows, same_names)


def by_table(rows: Iterable[Model]) -> Iterable[list[Model]]:
    tables = defaultdict(list)
    for row in rows:
        tables[type(row)].append(row)
    return tables.values()


def update_now(rows: Sequence[Model], names: Collection[str]) -> None:
    if len(rows) == 1:
        prepared.update(rows[0], *names)
    elif rows and names:
        prepared.update_many(rows, *sorted(names))


def remove_now(rows: Sequence[Model]) -> None:
    for pks in prepared.batches_of([row.pk for row in rows]):
        type(rows[0])._base_manager.filter(pk__in=pks).delete()
