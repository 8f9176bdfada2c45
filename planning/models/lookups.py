"""Lookups that run once for each row of a query, with plans that do not depend on statistics."""

from django.db.models import BooleanField, Case, Model, OuterRef, Q, Subquery, When


def without_an_index(condition: Q) -> Q:
    """Keep a condition from the partial indexes, so that a lookup by key uses that key's index.

    Until its table is analyzed, PostgreSQL takes a partial index for empty and would read it all.
    """
    return Q(Case(When(condition, then=True), default=False))


def is_referred_to_by(model: type[Model], key: str, condition: Q) -> Q:
    """Select the rows to which a row of `model` that meets the condition points with `key`.

    A plain `Exists` means the same. But with some statistics, or with none, PostgreSQL answers it
    by reading all of `model`, even once for each row. This form leaves it only the key's index.
    """
    # Given `=`, it would ignore the order, and expect a scan to meet a common key at once.
    own = Q((f"{key}__gte", OuterRef("pk")), (f"{key}__lte", OuterRef("pk")))
    rows = model._base_manager.filter(own, without_an_index(condition))
    first = rows.order_by(key).values(key)[:1]

    # OFFSET keeps it from turning the subquery into a join.
    return Q(Subquery(first, BooleanField(), template="EXISTS(%(subquery)s OFFSET 0)"))
