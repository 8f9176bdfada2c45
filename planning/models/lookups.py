"""Lookups that must go through a key's index, most of them once for each row of a query.

SQLite does that with a plain `Exists`, and its parser has no room for deeper forms. PostgreSQL,
with some statistics or with none, would read a whole table instead, even once for each row.
"""

from typing import Any

from django.db import connection
from django.db.models import (
    BooleanField,
    Case,
    Exists,
    Func,
    Model,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    When,
)


def hidden_from_indexes(condition: Q) -> Q:
    """Wrap a condition in CASE, so that PostgreSQL cannot match it to a partial index.

    Until a table is analyzed, PostgreSQL takes its partial indexes for empty, and would rather
    read one of them whole than look up a key.
    """
    if connection.vendor != "postgresql":
        return condition
    return Q(Case(When(condition, then=True), default=False))


def has_key_among(keys: QuerySet[Any]) -> Q:
    """Select the rows with the few primary keys that a costly subquery finds."""
    if connection.vendor != "postgresql":
        return Q(pk__in=keys)

    # PostgreSQL would plan IN as a join, for which it may read the whole table.
    array = Subquery(keys, template="ANY(ARRAY(%(subquery)s))")
    return Q(Func("pk", array, function="", arg_joiner=" = ", output_field=BooleanField()))


def any_of(rows: QuerySet[Any], condition: Q) -> Q:
    if connection.vendor != "postgresql":
        return Q(Exists(rows.filter(condition)))

    # OFFSET keeps PostgreSQL from turning the subquery into a join.
    first = rows.filter(hidden_from_indexes(condition)).values("pk")[:1]
    return Q(Subquery(first, BooleanField(), template="EXISTS(%(subquery)s OFFSET 0)"))


def refers_to(model: type[Model], key: str, condition: Q) -> Q:
    """Select the rows whose `key` points to a row of `model` that meets the condition."""
    return any_of(model._base_manager.filter(pk=OuterRef(key)), condition)


def is_referred_to_by(model: type[Model], key: str, condition: Q) -> Q:
    """Select the rows to which a row of `model` that meets the condition points with `key`."""
    # The order makes PostgreSQL use the key's index, even if many rows have the same key. It would
    # drop the order if the range were written as `=`.
    own = Q((f"{key}__gte", OuterRef("pk")), (f"{key}__lte", OuterRef("pk")))
    return any_of(model._base_manager.filter(own).order_by(key), condition)
