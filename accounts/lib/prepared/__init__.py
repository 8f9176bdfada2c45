"""This package compiles a statement once, for the calls that agents make all day.

Building and compiling a queryset takes several times as long as running it. To do that only once,
the package relies on the inside of Django's compiler, so tests/accounts/test_prepared*.py compare
its results with the ORM's. It sends no model signal and calls no model's `save`.
"""

from accounts.lib.prepared.arguments import as_value
from accounts.lib.prepared.batches import update_many
from accounts.lib.prepared.instances import new_row
from accounts.lib.prepared.queries import prepared
from accounts.lib.prepared.writes import BATCH_SIZE, batches_of, insert, insert_values, update

__all__ = [
    "BATCH_SIZE",
    "as_value",
    "batches_of",
    "insert",
    "insert_values",
    "new_row",
    "prepared",
    "update",
    "update_many",
]
