"""Read CSV with any common separator, and skip whatever is above the header row."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import median

from accounts.errors import Invalid, quoted
from planning.services.transfer.formats.columns import Columns, Field, column_name
from planning.services.transfer.formats.formulas import unescape_formula
from planning.services.transfer.formats.incoming import MOST_TASKS, Notes
from planning.services.transfer.formats.rows import Row

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
SEPARATOR_LINE = re.compile(r'"?sep=(?P<separator>[^\w"\n])"?[,;\t]*\n', re.IGNORECASE)

ROWS_TO_FIND_HEADER = 50
CHARACTERS_TO_FIND_HEADER = 200_000

TOTALS = ("total", "totals", "grand total", "subtotal")
# These columns are not imported, but they help to identify the header row.
UNUSED_NAMES = ("estimate", "reporter")

# The file's size is limited already, and a cell that is too long gets a better message later.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    row_number: int
    line_count: int  # lines up to and including the header
    rows_above: list[list[str]]  # only their non-empty cells

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Table:
    """A table's header and rows. Reading it surveys its columns."""

    def __init__(
        self,
        text: str,
        titles: Collection[str],
        usual_names: Collection[str],
        columns: Columns,
        notes: Notes,
    ) -> None:
        stated = SEPARATOR_LINE.match(text)
        self.text = text[stated.end() :] if stated else text
        if not self.text.strip():
            raise Invalid("The file names its separator, and holds no tasks.")
        separators = stated["separator"] if stated else SEPARATORS

        header = find_header(self.text, separators, titles, usual_names)
        self.header = header or first_wide_row(self.text, separators)
        self.columns, self.notes = columns, notes
        self.by_index = [
            columns.add(label.strip() or f"Column {number}")
            for number, label in enumerate(self.header.cells, start=1)
        ]

        self.indexes: dict[str, list[int]] = {}
        for index, column in enumerate(self.by_index):
            self.indexes.setdefault(column.name, []).append(index)

        # A file of some other kind need not have valid quotes. It is refused for its header.
        with suppress(*([] if header else [Invalid])):
            for cells in self.first_records():
                for column, cell in zip(self.by_index, cells, strict=False):
                    if cell:
                        column.see(cell)

    def has(self, *names: str) -> bool:
        return all(name in self.columns.by_name for name in names)

    def first_records(self) -> Iterator[list[str]]:
        """Yield the rows that are not empty, up to well past the number that an import takes."""
        filled = (cells for _, cells in self.records() if any(cells) and cells != self.header.cells)
        return islice(filled, 2 * MOST_TASKS)

    def indexes_of(self, names: Collection[str]) -> list[int]:
        return sorted(index for name in set(names) for index in self.indexes.get(name, []))

    def titles(self) -> set[str]:
        """Return the title of every row, case-folded."""
        indexes = self.indexes_of([column.name for column in self.columns.of(Field.TITLE)])
        rows = self.first_records()
        return {cells[i].strip().casefold() for cells in rows for i in indexes if i < len(cells)}

    def rows(self) -> Iterator[Row]:
        header = self.header
        places = {
            field: [(column, i) for column in columns for i in self.indexes_of([column.name])]
            for field, columns in self.columns.by_field.items()
        }

        for number, cells in enumerate(header.rows_above, start=1):
            if len(cells) > 1:
                self.notes.add("Left out, as above the header", f"Row {number}: {quoted(cells[0])}")

        for number, cells in self.records():
            indexes = [index for index, cell in enumerate(cells) if cell.strip()]
            if not indexes or cells == header.cells:
                continue

            if indexes[-1] >= len(header.cells):
                raise Invalid(
                    f"Row {number} has {indexes[-1] + 1} cells, but the header has "
                    f"{len(header.cells)}. Put quotes around a cell that contains "
                    f"{quoted(header.separator)}."
                )

            if is_total_row([cells[index] for index in indexes]):
                self.notes.add("Left out, as totals", f"Row {number}")
                continue

            by_field = {
                field: [(each, unescape_formula(cells[i])) for each, i in found if i < len(cells)]
                for field, found in places.items()
            }
            yield Row(f"Row {number}", by_field, self.notes)

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's cells, with the row number that a spreadsheet would show."""
        lines = islice(lines_of(self.text), self.header.line_count, None)
        reader = csv.reader(
            lines, delimiter=self.header.separator, skipinitialspace=True, strict=True
        )
        number = self.header.row_number

        try:
            for cells in reader:
                number += 1
                yield number, cells
        except csv.Error:
            raise Invalid(
                f"Row {number + 1} has a quote that is not closed at the end of its cell. "
                'Close it, and write a quote inside a quoted cell as "".'
            ) from None


def is_total_row(cells: list[str]) -> bool:
    """True if the row is a label such as "Total" with only numbers beside it."""
    label, *rest = cells
    is_total = bool(rest) and label.strip(" :").casefold() in TOTALS
    return is_total and not any(character.isalpha() for cell in rest for character in cell)


def lines_of(text: str) -> Iterator[str]:
    """Yield lines without copying the whole text. Unlike `splitlines`, split only at newlines."""
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def opening_rows(text: str, separator: str) -> Iterator[Header]:
    """Yield each of the first rows, as if it were the header."""
    opening = io.StringIO(text[:CHARACTERS_TO_FIND_HEADER])
    reader = csv.reader(opening, delimiter=separator, skipinitialspace=True)
    above: list[list[str]] = []

    for number, cells in enumerate(islice(reader, ROWS_TO_FIND_HEADER), start=1):
        # In a list of nothing but titles, a comma is part of the title.
        used = separator if len(cells) > 1 else NO_SEPARATOR
        yield Header(cells, used, number, reader.line_num, above[:])
        above.append([cell for cell in cells if cell.strip()])


def find_header(
    text: str, separators: str, titles: Collection[str], usual_names: Collection[str]
) -> Header | None:
    """Find the row that has a title column and the most other known column names."""
    best, best_score = None, (0, 0, 0)
    known_names = {*titles, *usual_names, *UNUSED_NAMES}
    tables = [list(opening_rows(text, separator)) for separator in separators]
    in_order = sorted(
        ((row, rows) for rows in tables for row in rows), key=lambda each: each[0].line_count
    )
    row_ends = {row.line_count for row, _ in in_order}

    for row, rows in in_order:
        names = set(map(column_name, row.cells))
        known = len(names & known_names)
        score = (known, -row.row_number, len(row.cells))

        # Below an unrecognized header, a data row whose type is "Task" is not the header.
        is_in_a_table = bool(row.rows_above) and len(row.rows_above[-1]) >= max(row.width, 2)
        is_data = known == 1 and "task" in names and is_in_a_table
        # Nor is a line inside a cell, such as a Markdown table's, below the best header so far.
        is_in_a_cell = row.line_count not in row_ends

        if names.intersection(titles) and not (is_data or is_in_a_cell) and score > best_score:
            best, best_score, row_ends = row, score, {each.line_count for each in rows}
    return best


def first_wide_row(text: str, separators: str) -> Header:
    """Guess the header of a table whose names are unknown, so that a refusal can list them."""
    tables = [list(opening_rows(text, separator)) for separator in separators]
    rows = max(tables, key=lambda rows: median([row.width for row in rows if row.width] or [0]))
    widest = max(row.width for row in rows)
    return next(row for row in rows if row.width * 3 >= widest * 2)
