"""Freeing the models that a large request has made, a few at a time.

Related models refer to each other, so only the garbage collector would free them. It would take
them all in one go, and no other thread runs meanwhile.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from django.db.models import Model

made_rows: ContextVar[list["weakref.ref[Model]"] | None] = ContextVar("made_rows", default=None)


def note_made(instance: Model, **signal: Any) -> None:
    if (made := made_rows.get()) is not None:
        made.append(weakref.ref(instance))


@contextmanager
def freeing_rows() -> Iterator[None]:
    """At the end, leave each model that was noted in the block only the values of its fields.

    Prepared queries note their models always, and the ORM during any thread's `long_work`.
    """
    made: list[weakref.ref[Model]] = []
    reset_token = made_rows.set(made)
    try:
        yield
    finally:
        made_rows.reset(reset_token)
        while made:
            if row := made.pop()():
                forget_relatives(row)


def forget_relatives(row: Model) -> None:
    row._state.fields_cache.clear()
    for name in vars(row).keys() - own_attributes_of(type(row)):
        del vars(row)[name]


@cache
def own_attributes_of(model: type[Model]) -> set[str]:
    return {"_state", *(field.attname for field in model._meta.concrete_fields)}
