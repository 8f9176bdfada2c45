"""Read the `issues.jsonl` of beads, which `bd export` writes."""

from collections.abc import Iterable, Iterator

from accounts.errors import quoted
from planning.models import LinkType
from planning.services.transfer.formats.columns import Field, layout_of
from planning.services.transfer.formats.incoming import (
    PINNED,
    TEMPLATE,
    Format,
    Hold,
    IncomingComment,
    IncomingLink,
    IncomingTask,
    names_in,
    normalize_name,
)
from planning.services.transfer.formats.json_files import JsonFile
from planning.services.transfer.formats.json_records import Record

FORMAT = Format("beads JSONL", "beads", has_distinctive_keys=True)

LAYOUT = layout_of(
    {
        Field.TITLE: "title",
        Field.KEY: "id",
        Field.DESCRIPTION: "description",
        Field.SECTION: "design, notes, close_reason",
        Field.CRITERIA: "acceptance_criteria",
        Field.STATUS: "status",
        Field.HELD: "pinned, is_template, ephemeral",
        Field.PRIORITY: "priority",
        Field.TYPE: "issue_type",
        Field.ASSIGNEE: "assignee",
        Field.LABELS: "labels",
        Field.PARENT: "parent",
        Field.BLOCKED_BY: "dependencies",
        Field.DUE_DATE: "due_at",
        Field.DEFER_UNTIL: "defer_until",
        Field.CREATED: "created_at",
        Field.UPDATED: "updated_at",
        Field.COMMENTS: "comments",
        Field.HISTORY: "created_by, closed_at, external_ref, _type",
    }
)
# An export marks each record with this key, which is not the same as `type`.
KIND = "_type"
OWN_KEYS = names_in("issue_type, close_reason")
OBJECT_KEYS = names_in("dependencies, comments")
EXTRA_TEXT_HEADINGS = {
    "design": "Design",
    "notes": "Notes",
    "close_reason": "Reason for closing",
}

# A dependency is listed on the issue that depends, so its `blocks` means "is blocked by".
LINK_TYPES = {
    "blocks": LinkType.BLOCKED_BY,
    "related": LinkType.RELATES_TO,
    "relatesto": LinkType.RELATES_TO,
    "duplicates": LinkType.DUPLICATES,
}
ALSO_BLOCKING = ("conditionalblocks", "waitsfor")

# `bd ready` lists no issue with one of these flags or types.
HOLDS = {"is_template": TEMPLATE, "pinned": PINNED, "ephemeral": Hold("ephemeral")}
NOT_WORK = names_in("gate, molecule, message, merge-request, agent, role, rig, event")


def is_own(record: Record) -> bool:
    """True if the record has something that other lists of tasks do not."""
    return any(map(record.has, OWN_KEYS))


def read(records: Iterable[Record], file: JsonFile) -> Iterator[IncomingTask]:
    for record in records:
        if (kind := record.fields.get(KIND) or "issue") != "issue":
            file.notes.add("Records left out, as they are not issues", quoted(kind))
        elif normalize_name(record.text("status")) == "tombstone":
            file.notes.add("Left out, as they were deleted in beads", quoted(record.text("id")))
        else:
            yield file.read(record, LAYOUT, task_of)

    # beads writes no key for an empty value, so a missing key says that it is empty.
    file.columns.imply(LAYOUT)
    if "dependencies" not in file.columns.chosen:
        file.columns.implied |= {Field.PARENT, Field.RELATES_TO, Field.DUPLICATES}


def task_of(record: Record) -> IncomingTask:
    priority, assignee = record.text("priority"), record.text("assignee")
    links = [link_of(each) for each in record.children("dependencies")]

    # A task has one parent here, and any further ones are only related to it.
    parents = (link.other for link in links if normalize_name(link.stands_for) == "parentchild")
    parent = record.text("parent") or next(parents, "")

    return IncomingTask(
        place=record.place,
        key=record.text("id"),
        title=record.text("title"),
        description=record.text("description"),
        sections=tuple(
            (heading, text)
            for name, heading in EXTRA_TEXT_HEADINGS.items()
            if (text := record.text(name))
        ),
        criteria=record.text("acceptance_criteria"),
        parent=parent,
        due_date=record.text("due_at"),
        defer_until=record.text("defer_until"),
        hold=hold_of(record),
        status=record.text("status"),
        priority=f"P{priority}" if priority.isdecimal() else priority,
        type=record.text("issue_type"),
        created=record.text("created_at"),
        updated=record.text("updated_at"),
        labels=record.texts("labels"),
        assignees=[(assignee,)] if assignee else [],
        comments=[
            IncomingComment(each.text("text"), each.text("author"), each.text("created_at"))
            for each in record.children("comments")
        ],
        links=[
            link
            for link in links
            if (link.other, normalize_name(link.stands_for)) != (parent, "parentchild")
        ],
        facts={
            "creator": record.text("created_by"),
            "closed": record.text("closed_at"),
            "reference": record.text("external_ref"),
        },
    )


def hold_of(record: Record) -> Hold | None:
    for flag, hold in HOLDS.items():
        if record.is_set(flag):
            return hold

    kind = record.text("issue_type")
    return Hold(f"of type {kind}") if normalize_name(kind) in NOT_WORK else None


def link_of(dependency: Record) -> IncomingLink:
    kind, other = dependency.text("type") or "blocks", dependency.text("depends_on_id")

    if link_type := LINK_TYPES.get(normalize_name(kind)):
        return IncomingLink(link_type, other)

    nearest = LinkType.BLOCKED_BY if normalize_name(kind) in ALSO_BLOCKING else LinkType.RELATES_TO
    return IncomingLink(nearest, other, stands_for=kind)
