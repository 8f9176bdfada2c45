"""Filling a task from cells whose fields are known. Every kind of table is read this way."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from accounts.errors import Invalid, quoted
from planning.services.transfer.formats.columns import LINKS, Column, Field
from planning.services.transfer.formats.incoming import (
    Hold,
    IncomingComment,
    IncomingLink,
    IncomingTask,
    Notes,
    trimmed,
)
from planning.services.transfer.formats.marks import is_marked, says_finished

# The fields that are one cell, with the attribute of IncomingTask that takes each.
SINGLE_CELLS = {
    Field.TITLE: "title",
    Field.STATUS: "status",
    Field.STATUS_CATEGORY: "status_group",
    Field.PRIORITY: "priority",
    Field.TYPE: "type",
    Field.DUE_DATE: "due_date",
    Field.DEFER_UNTIL: "defer_until",
    Field.CREATED: "created",
    Field.UPDATED: "updated",
    Field.URL: "url",
}
# Driftline's own download has these after a description that is too long for one cell.
CONTINUED = "descriptioncontinued"
COMPLETED = "Completed"

WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[, \xa0\u202f]\d{3})+)(?:\.0)?")
# Excel writes a long number, such as Asana's ids, as `1.2E+15`.
ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
SPACED_KEYS = re.compile(r"(?>(?:#?(?:[A-Za-z]++-)?\d++\s*+)+)")
NAME_AND_ADDRESS = re.compile(r"([^<>]*+)<([^<>]++)>")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[Field, list[tuple[Column, str]]]
    notes: Notes

    def filled(self, field: Field) -> list[tuple[Column, str]]:
        cells = self.cells.get(field, [])
        return [(column, text) for column, cell in cells if (text := trimmed(cell))]

    def all(self, field: Field) -> list[str]:
        return [text for _, text in self.filled(field)]

    def one(self, field: Field) -> str:
        first, *others = dict.fromkeys(self.all(field) or [""])

        for other in others:
            self.notes.add(
                "Left out, as an earlier column has the same name or field",
                f"{self.place}: {quoted(other)}",
            )
        return first

    def paragraphs(self, field: Field) -> str:
        cells = self.cells.get(field, [])
        if any(column.name == CONTINUED for column, _ in cells):
            return "".join(cell for _, cell in cells).strip()
        return "\n\n".join(dict.fromkeys(self.all(field)))

    def split_values(self, field: Field, *, keep_whole: Collection[str] = ()) -> list[str]:
        """Collect values from repeated columns, splitting any cell that is not in `keep_whole`."""
        parts = (
            part.strip()
            for cell in self.all(field)
            for part in ([cell] if cell.casefold() in keep_whole else re.split("[,;\n]", cell))
        )
        return [part for part in parts if part]


def task_of(row: Row, titles: Collection[str] = ()) -> IncomingTask:
    """`titles` has the file's case-folded titles, which a link may name."""
    return fill(IncomingTask(row.place), row, titles)


def fill(task: IncomingTask, row: Row, titles: Collection[str] = ()) -> IncomingTask:
    """Set the fields that the row has columns for, and leave the others."""
    for field in (field for field in row.cells if field in SINGLE_CELLS):
        setattr(task, SINGLE_CELLS[field], row.one(field))

    if Field.KEY in row.cells:
        task.key = as_key(row.one(Field.KEY))
        if ROUNDED_NUMBER.fullmatch(task.key):
            raise Invalid(
                f"{row.place} has the key {quoted(task.key)}, whose digits a spreadsheet has "
                "dropped. Import the file as the tool wrote it, or leave that column out."
            )
    if Field.PARENT in row.cells:
        task.parent = as_key(next(iter(row.all(Field.PARENT)), ""))
    if Field.DESCRIPTION in row.cells:
        task.description = row.paragraphs(Field.DESCRIPTION)
    if Field.CRITERIA in row.cells:
        task.criteria = row.paragraphs(Field.CRITERIA)
    if Field.ASSIGNEE in row.cells or Field.ASSIGNEE_EMAIL in row.cells:
        task.assignees = assignees_of(row)

    if is_completed(row):
        task.status, task.status_group = task.status or COMPLETED, COMPLETED
    for column, text in row.filled(Field.HELD):
        if is_marked(text):
            task.hold = Hold(column.heading.lower(), holds_subtasks=True)

    sections = ((column.heading, text) for column, text in row.filled(Field.SECTION))
    task.sections += tuple(dict.fromkeys(sections))
    task.labels += row.split_values(Field.LABELS)
    task.comments += map(IncomingComment, row.all(Field.COMMENTS))
    task.facts |= {column.heading.lower(): text for column, text in row.filled(Field.HISTORY)}
    task.links += [
        IncomingLink(field.value, as_key(other))
        for field in LINKS
        for listed in row.split_values(field, keep_whole=titles)
        for other in (listed.split() if SPACED_KEYS.fullmatch(listed) else [listed])
    ]
    return task


def is_completed(row: Row) -> bool:
    answers = {cell: says_finished(cell) for cell in row.all(Field.COMPLETED)}
    for cell in (cell for cell, answer in answers.items() if answer is None):
        row.notes.add("Not taken as completed, as it is no yes, tick or date", quoted(cell))
    return any(answers.values())


def assignees_of(row: Row) -> list[tuple[str, ...]]:
    people = [names_of(cell) for cell in row.all(Field.ASSIGNEE)]
    if address := row.one(Field.ASSIGNEE_EMAIL):
        people[:1] = [(*(people[0] if people else ()), address)]
    return people


def names_of(person: str) -> tuple[str, ...]:
    match = NAME_AND_ADDRESS.fullmatch(person)
    names = [name for each in (match.groups() if match else []) if (name := each.strip())]
    return tuple(names or [person])


def convert_texts(task: IncomingTask, as_markdown: Callable[[str], str]) -> None:
    task.description, task.criteria = as_markdown(task.description), as_markdown(task.criteria)
    task.sections = tuple((heading, as_markdown(text)) for heading, text in task.sections)
    task.comments = [
        IncomingComment(as_markdown(each.text), each.author, each.created) for each in task.comments
    ]


def finish_if_completed(task: IncomingTask) -> IncomingTask:
    """On a board, a card that is ticked is finished in whichever list it lies."""
    if task.status_group == COMPLETED and task.status != COMPLETED:
        task.facts["list"], task.status = task.status, COMPLETED
    return task


def as_key(cell: str) -> str:
    """Undo a spreadsheet's formatting of a whole number, such as `10,001` or `10001.0`."""
    match = WHOLE_NUMBER.fullmatch(cell)
    return re.sub(r"\D", "", match[1]) if match else cell
