from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.base import ModelState

from accounts.lib.made_rows import note_made
from accounts.lib.prepared.arguments import CannotPrepare

Row = TypeVar("Row", bound=Model)


class RowLayout:
    """This knows which columns of a row belong to a model, and which to its selected relatives."""

    def __init__(
        self, klass_info: dict[str, Any], columns: list[Any], annotations: Mapping[str, int]
    ) -> None:
        self.klass_info = klass_info
        self.model: type[Model] = klass_info["model"]

        own_classes = self.model.__mro__[: self.model.__mro__.index(Model)]
        if any({"__init__", "from_db"} & vars(each).keys() for each in own_classes):
            raise CannotPrepare(
                f"{self.model.__name__} has its own __init__ or from_db, which would not run. "
                "Use values_list(), or a plain queryset."
            )

        own = {columns[index].target.attname: index for index in klass_info["select_fields"]}
        indexes = {**own, **annotations}
        # With one index, the getter would return no tuple.
        self.names, self.values_in = list(indexes), itemgetter(*indexes.values(), 0)
        self.pk_index = own[self.model._meta.pk.attname]

        relatives = klass_info.get("related_klass_infos", [])
        self.relatives = [RowLayout(each, columns, {}) for each in relatives]

    def instance_from(self, row: list[Any]) -> Model | None:
        if row[self.pk_index] is None:
            return None

        # Skip `__init__`, as unpickling does: it is slow to set each field and to send signals.
        instance = self.model.__new__(self.model)
        instance.__dict__ = dict(zip(self.names, self.values_in(row), strict=False))
        instance._state = ModelState()
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
        note_made(instance)

        for layout in self.relatives:
            relative = layout.instance_from(row)
            layout.klass_info["local_setter"](instance, relative)
            if relative is not None:
                layout.klass_info["remote_setter"](relative, instance)

        return instance


def new_row(model: type[Row], /, **values: Any) -> Row:
    """Make an unsaved row as `model(**values)` does, in a fraction of the time."""
    row, defaults = model.__new__(model), defaults_of(model)
    row.__dict__ = defaults.constant.copy()
    row._state = ModelState()
    note_made(row)

    for name, make in defaults.made_anew:
        if name not in values:
            row.__dict__[name] = make()
    for name, value in values.items():
        if name not in defaults.names:
            raise TypeError(f"{model.__name__} has no field {name}.")
        setattr(row, name, value)
    return row


class Defaults(NamedTuple):
    names: set[str]
    constant: dict[str, Any]
    made_anew: list[tuple[str, Callable[[], Any]]]


@cache
def defaults_of(model: type[Model]) -> Defaults:
    fields: list[Any] = [each for each in model._meta.concrete_fields if not each.generated]
    return Defaults(
        {name for field in fields for name in (field.name, field.attname)},
        {f.attname: f.get_default() for f in fields if not is_made_anew(f)},
        [(f.attname, f.get_default) for f in fields if is_made_anew(f)],
    )


def is_made_anew(field: Any) -> bool:
    return bool(field.has_default() and callable(field.default))
