"""Detect a task file's format from its content, and read it."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from accounts.errors import Invalid, quoted
from planning.services.transfer.formats import (
    asana_csv,
    azure_csv,
    beads_jsonl,
    files,
    github_json,
    jira_csv,
    linear_csv,
    plain_csv,
    trello_csv,
    trello_json,
)
from planning.services.transfer.formats.columns import Columns, Field, Layout
from planning.services.transfer.formats.incoming import (
    MOST_COMMENTS_AND_LINKS,
    MOST_TASKS,
    Format,
    IncomingTask,
    Notes,
)
from planning.services.transfer.formats.json_files import PLAIN_FORMAT, JsonFile
from planning.services.transfer.formats.json_records import Record, is_json, records_in
from planning.services.transfer.formats.tables import Table

MOST_MEGABYTES = 20

# These are the first bytes of .xlsx and .ods files, and of .xls files.
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
RECORDS_TO_FIND_FORMAT = 20
NO_TASKS = "The file holds no tasks."

TOOLS_WITH_TABLES = (jira_csv, linear_csv, trello_csv, asana_csv, azure_csv)
LAYOUTS = [module.LAYOUT for module in (plain_csv, *TOOLS_WITH_TABLES)]
TITLES = {name for layout in LAYOUTS for name in layout[Field.TITLE]}
# These tell the header from other rows, so they leave out words that a cell is as likely to have.
USUAL_NAMES = {
    name
    for layout in LAYOUTS
    for field, names in layout.items()
    if field not in (Field.COMPLETED, Field.HELD, Field.SECTION, Field.HISTORY, Field.IGNORE)
    for name in names
}


def read(content: bytes, columns: Columns, notes: Notes) -> tuple[Format, list[IncomingTask]]:
    """Read the tasks. `columns` has a person's choices, and learns what became of each column."""
    if content.startswith(WORKBOOK_SIGNATURES):
        raise Invalid("The file is a workbook or a ZIP archive. Save the sheet as CSV first.")

    text = files.read_text(io.BytesIO(content), most_megabytes=MOST_MEGABYTES)
    if not text or text.isspace():
        raise Invalid(NO_TASKS)

    if lost := text.count("\ufffd"):
        notes.add("Characters that could not be read. Save the file as UTF-8", f"{lost:,} in all")

    read_text = read_json if is_json(text) else read_table
    file_format, found = read_text(text, columns, notes)
    tasks, parts = [], 0

    for count, task in enumerate(found, start=1):
        parts += len(task.comments) + len(task.links)
        if count > MOST_TASKS or parts > MOST_COMMENTS_AND_LINKS:
            raise Invalid(
                f"The file is over the limit of {MOST_TASKS:,} tasks, or of "
                f"{MOST_COMMENTS_AND_LINKS:,} comments and links. Import it in parts."
            )

        if file_format.has_distinctive_keys and not (task.key or task.status):
            notes.add(
                "Left out, with neither key nor status", f"{task.place}: {quoted(task.title)}"
            )
        else:
            tasks.append(task)

    if not tasks:
        raise Invalid(NO_TASKS)

    columns.check()
    columns.report_left_out("Fields left out" if is_json(text) else "Columns left out", notes)
    return file_format, tasks


def read_json(text: str, columns: Columns, notes: Notes) -> tuple[Format, Iterator[IncomingTask]]:
    others = records_in(text)
    opening = list(islice(others, RECORDS_TO_FIND_FORMAT))
    if not opening:
        raise Invalid(NO_TASKS)

    first = next((record for record in opening if record.has("title")), opening[0])
    records, file = chain(opening, others), JsonFile(columns, notes)
    if trello_json.recognises(first):
        return trello_json.FORMAT, trello_json.read(records, file)

    is_beads = beads_jsonl.KIND in first.fields
    if not (is_beads or first.has("title")):
        return PLAIN_FORMAT, file.read_plain(records)

    module = github_json if github_json.recognises(first) and not is_beads else beads_jsonl
    is_own = is_beads or any(map(module.is_own, opening))
    if not (is_own or suits(opening, module.LAYOUT, module.OBJECT_KEYS)):
        # Release 1.0.0 took these files for that tool's, and they must still find their tasks.
        return replace(PLAIN_FORMAT, family=module.FORMAT.family), file.read_plain(records)
    return module.FORMAT, module.read(records, file)


def suits(records: list[Record], layout: Layout, object_keys: tuple[str, ...]) -> bool:
    """True if a tool's reader would keep every known field, and find the types that it must."""
    names = {name for record in records for name in record.names}
    usual = {name for each in plain_csv.LAYOUT.values() for name in each}
    dropped = (names & usual).difference(*layout.values())
    return not dropped and not any(
        record.has_plain_values(object_keys) or isinstance(record.value("labels"), str)
        for record in records
    )


def read_table(text: str, columns: Columns, notes: Notes) -> tuple[Format, Iterator[IncomingTask]]:
    chosen_titles = {name for name, field in columns.chosen.items() if field == Field.TITLE}
    table = Table(text, TITLES | chosen_titles, USUAL_NAMES | set(columns.chosen), columns, notes)

    module = next((each for each in TOOLS_WITH_TABLES if each.recognises(table)), plain_csv)
    return module.FORMAT, module.read(table)
