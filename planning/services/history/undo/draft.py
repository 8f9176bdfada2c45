"""The rows as an undo would leave them. They are changed in memory, and stored later."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db.models import Field, Model

from accounts.lib.prepared import batches_of
from accounts.models import Record
from planning.models import Revision, Task
from planning.models.lineage import WithAncestors
from planning.services.history.rows import TABLES
from planning.services.history.undo.edits import Key

Row = TypeVar("Row", bound=Model)

# Nothing here reads these, so their rows are not loaded.
UNFOLLOWED = ("organization", "user", "creator", "author", "uploader", "asker")


class Missing(Exception):
    """History refers to a row that is no longer there."""


@dataclass(eq=False)
class Entry:
    row: Any
    is_stored: bool
    exists: bool = True
    # The stored values of the fields that have been set.
    was: dict[str, Any] = field(default_factory=dict)


def key_of(row: Model) -> Key:
    if table := TABLES.get(type(row)):
        return tuple(table.key_of(row))
    return (row.public_id if isinstance(row, Record) else row.pk,)


class Draft:
    """Holds one instance of each row, so that a change to it shows through every relation."""

    def __init__(self) -> None:
        self.by_pk: dict[type[Model], dict[int, Any]] = defaultdict(dict)
        self.by_key: dict[type[Model], dict[Key, Entry]] = defaultdict(dict)
        self.by_identity: dict[int, Entry] = {}

    def load(self, model: type[Row], lookup: str, values: Iterable[Any]) -> list[Row]:
        """Load the stored rows that have one of these values, and the rows they refer to."""
        rows = model._base_manager.order_by("pk")
        if model is Revision:
            rows = rows.defer("content")

        known, batches = self.by_pk[model], batches_of(list(set(values)))
        found = [row for batch in batches for row in rows.filter(**{f"{lookup}__in": batch})]
        new = [row for row in found if known.setdefault(row.pk, row) is row]

        for column in model._meta.concrete_fields if new else []:
            if column.is_relation and column.name not in UNFOLLOWED:
                self.load_related(new, column)
        for row in new:
            self.enter(Entry(row, is_stored=True))
        return [known[row.pk] for row in found]

    def load_related(self, rows: list[Any], column: Any) -> None:
        known = self.by_pk[column.related_model]
        pks = [getattr(row, column.attname) for row in rows]
        lacking = [pk for pk in set(pks) if pk and pk not in known]
        # A line of parents may be thousands long, so it is read at once.
        if column.name == "parent":
            lines = (
                WithAncestors(Task.objects.filter(pk__in=each).values("pk"))
                for each in batches_of(lacking)
            )
            lacking = [
                pk
                for line in lines
                for pk in Task.objects.filter(pk__in=line).values_list("pk", flat=True)
            ]
        self.load(column.related_model, "pk", lacking)

        for row, pk in zip(rows, pks, strict=True):
            column.set_cached_value(row, known.get(pk))

    def enter(self, entry: Entry) -> None:
        self.by_key[type(entry.row)][key_of(entry.row)] = self.by_identity[id(entry.row)] = entry

    def find(self, model: type[Row], key: Key) -> Row | None:
        entry = self.by_key[model].get(key)
        return entry.row if entry and entry.exists else None

    def rows(self, model: type[Row]) -> list[Row]:
        return [entry.row for entry in self.by_key[model].values() if entry.exists]

    def decode(self, column: Field[Any, Any], value: Any) -> Any:
        """Turn a value of history back into the field's."""
        if value is None or not column.is_relation:
            return column.to_python(value)

        related: Any = column.related_model
        row = self.find(related, (value["id"],) if isinstance(value, dict) else tuple(value))
        if row is None:
            raise Missing
        return row

    def set(self, row: Model, /, **values: Any) -> None:
        was = self.by_identity[id(row)].was
        for name, value in values.items():
            if was.setdefault(name, getattr(row, name)) == value:
                del was[name]
            setattr(row, name, value)

    def add(self, row: Model) -> None:
        """Add a row. If it has the key of one that was removed, it takes that one over."""
        if entry := self.by_key[type(row)].get(key_of(row)):
            entry.exists = True
            names = (column.name for column in TABLES[type(row)].fields)
            self.set(entry.row, **{name: getattr(row, name) for name in names})
        else:
            self.enter(Entry(row, is_stored=False))

    def remove(self, row: Model) -> None:
        self.by_identity[id(row)].exists = False

    def exists(self, row: Model) -> bool:
        return self.by_identity[id(row)].exists

    def is_new(self, row: Model) -> bool:
        return not self.by_identity[id(row)].is_stored

    def stored(self, row: Model, name: str) -> Any:
        return self.by_identity[id(row)].was.get(name, getattr(row, name))

    def has_changed(self, row: Model, *names: str) -> bool:
        """Tell whether the row is new, or any of these fields differs. None means any field."""
        entry = self.by_identity[id(row)]
        return not entry.is_stored or bool(entry.was.keys() & names if names else entry.was)

    def changed_fields(self, row: Model) -> dict[str, Any]:
        """Map the fields that differ to their stored values."""
        return dict(self.by_identity[id(row)].was)

    def put_back(self, row: Model, *names: str) -> None:
        self.set(row, **{name: self.stored(row, name) for name in names})

    def changed(self, model: type[Row], *names: str) -> list[Row]:
        return [row for row in self.rows(model) if self.has_changed(row, *names)]

    def added(self, model: type[Row]) -> list[Row]:
        return [row for row in self.rows(model) if self.is_new(row)]

    def removed(self, model: type[Row]) -> list[Row]:
        entries = self.by_key[model].values()
        return [entry.row for entry in entries if entry.is_stored and not entry.exists]

    def dying(self, model: type[Row]) -> list[Row]:
        """List the live rows that would be deleted softly."""
        return [row for row in self.changed(model, "deleted_at") if vars(row)["deleted_at"]]

    def reviving(self, model: type[Row]) -> list[Row]:
        return [row for row in self.changed(model, "deleted_at") if not vars(row)["deleted_at"]]

    @property
    def is_empty(self) -> bool:
        return not any(
            entry.exists != entry.is_stored or (entry.exists and entry.was)
            for entry in self.by_identity.values()
        )

    def reset(self) -> None:
        """Go back to the stored rows."""
        for entry in self.by_identity.values():
            entry.exists = entry.is_stored
            self.put_back(entry.row, *entry.was)
