"""Reading JSON records as the rows of a table, so that their keys can be mapped as columns are."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from accounts.errors import quoted
from planning.services.transfer.formats import plain_csv
from planning.services.transfer.formats.columns import Column, Columns, Field, Layout, column_name
from planning.services.transfer.formats.incoming import MOST_TASKS, Format, IncomingTask, Notes
from planning.services.transfer.formats.json_records import (
    COMMENT_FIELDS,
    NAMING_FIELDS,
    Record,
    plain_value,
)
from planning.services.transfer.formats.rows import Row, fill, task_of

# Records from a tool that has no reader of its own.
PLAIN_FORMAT = Format("JSON", "json", has_distinctive_keys=False)
ONLY_COUNTED = "Comments left out, as the file only counts them"


class JsonFile:
    def __init__(self, columns: Columns, notes: Notes) -> None:
        self.columns, self.notes = columns, notes
        self.by_key: dict[str, Column] = {}

    def read(
        self, record: Record, layout: Layout, reader: Callable[[Record], IncomingTask]
    ) -> IncomingTask:
        """Let a tool's reader read all but the keys that a person has mapped."""
        for key, value in record.fields.items():
            column = self.by_key.get(key) or self.add(key, layout)
            if not column.example and (value or value == 0) and value is not False:
                column.example = example_of(value)

        chosen = [key for key in record.fields if self.by_key[key].is_chosen]
        for key in record.fields:
            if self.by_key[key].is_chosen or self.by_key[key].field == Field.IGNORE:
                record.hide(key)

        task = reader(record)
        return fill(task, self.row_of(record, chosen)) if chosen else task

    def add(self, key: str, layout: Layout) -> Column:
        is_new = column_name(key) not in self.columns.by_name
        column = self.by_key[key] = self.columns.add(key)

        if is_new:
            fields = (field for field, names in layout.items() if column.name in names)
            self.columns.assign_one(column, next(fields, Field.IGNORE))
        return column

    def read_plain(self, records: Iterable[Record]) -> Iterator[IncomingTask]:
        kept = list(islice(records, MOST_TASKS + 1))
        for record in kept:
            for key in record.fields:
                column = self.by_key[key] = self.columns.add(key)
                for cell in record.cells(key):
                    column.see(cell)

        self.columns.assign(plain_csv.LAYOUT)
        return (task_of(self.row_of(record, record.fields)) for record in kept)

    def row_of(self, record: Record, keys: Iterable[str]) -> Row:
        cells: dict[Field, list[tuple[Column, str]]] = {}
        for key in keys:
            column = self.by_key[key]
            if column.field == Field.COMMENTS and isinstance(count := record.fields[key], int):
                if count:
                    self.notes.add(ONLY_COUNTED, record.place)
                continue

            inner = COMMENT_FIELDS if column.field == Field.COMMENTS else NAMING_FIELDS
            texts = record.cells(key, inner)
            cells.setdefault(column.field, []).extend((column, text) for text in texts)

            is_unwanted = column.is_chosen and column.field == Field.IGNORE
            if not is_unwanted and record.has_textless(key, inner):
                self.notes.add("Objects left out, as no text was found in them", quoted(key))
        return Row(record.place, cells, self.notes)


def example_of(value: object) -> str:
    first = plain_value(value[0] if isinstance(value, list) else value)
    return "…" if first is None else str(first).encode(errors="replace").decode()
