"""Read Trello's JSON export of a board, or of one card."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from planning.services.transfer.formats import plain_csv
from planning.services.transfer.formats.columns import Field, layout_of
from planning.services.transfer.formats.incoming import (
    ARCHIVED,
    TEMPLATE,
    Format,
    IncomingComment,
    IncomingTask,
    normalize_name,
)
from planning.services.transfer.formats.json_files import JsonFile
from planning.services.transfer.formats.json_records import Record
from planning.services.transfer.formats.rows import COMPLETED, finish_if_completed

FORMAT = Format("Trello JSON", "trello", has_distinctive_keys=True)

LAYOUT = layout_of(
    {
        Field.TITLE: "name",
        Field.KEY: "id",
        Field.DESCRIPTION: "desc",
        Field.SECTION: "idChecklists, checklists",
        Field.STATUS: "idList",
        Field.COMPLETED: "dueComplete",
        Field.HELD: "closed, isTemplate",
        Field.ASSIGNEE: "idMembers",
        Field.LABELS: "labels",
        Field.DUE_DATE: "due",
        Field.UPDATED: "dateLastActivity",
        Field.COMMENTS: "actions",
        Field.URL: "url",
    }
)
CARD_ID = re.compile(r"[4-7][0-9a-f]{23}")


def recognises(record: Record) -> bool:
    return (record.has("cards") and record.has("lists")) or record.has("idList")


def read(records: Iterable[Record], file: JsonFile) -> Iterator[IncomingTask]:
    for export in records:
        board = Board(export)
        cards = export.items("cards") if export.has("cards") else [export.fields]

        for number, fields in enumerate(cards, start=1):
            # Read these first, since reading the card hides the keys that are not imported.
            card = Record(f"Card {number}", fields)
            card_id, counted = card.text("id"), card.child("badges").value("comments")

            if isinstance(counted, int) and counted > len(board.comments[card_id]):
                file.notes.add("Comments missing, as the export lacks older ones", card.place)
            yield file.read(card, LAYOUT, partial(board.task_of, card_id))


def creation_time(card_id: str) -> str:
    """A card's id starts with the Unix time at which it was made."""
    return str(int(card_id[:8], 16)) if CARD_ID.fullmatch(card_id) else ""


class Board:
    """What an export keeps beside its cards."""

    def __init__(self, export: Record) -> None:
        self.lists = {each.text("id"): each for each in export.children("lists")}
        self.members = {each.text("id"): names_of(each) for each in export.children("members")}
        self.checklists: dict[str, list[Record]] = defaultdict(list)
        self.comments: dict[str, list[IncomingComment]] = defaultdict(list)

        for checklist in export.children("checklists"):
            self.checklists[checklist.text("idCard")].append(checklist)

        for action in export.children("actions"):
            if action.text("type") == "commentCard":
                data, author = action.child("data"), names_of(action.child("memberCreator"))
                comment = IncomingComment(
                    data.text("text"), "".join(author[:1]), action.text("date")
                )
                self.comments[data.child("card").text("id")].append(comment)

    def task_of(self, card_id: str, card: Record) -> IncomingTask:
        in_list = self.lists.get(card.text("idList")) or Record(card.place, {})

        task = IncomingTask(
            place=card.place,
            key=card.text("id"),
            title=card.text("name"),
            description=card.text("desc"),
            status=in_list.text("name"),
            due_date=card.text("due"),
            created=creation_time(card_id),
            updated=card.text("dateLastActivity"),
            url=card.text("url"),
            labels=[each.text("name") or each.text("color") for each in card.children("labels")],
            assignees=[self.members.get(each) or (each,) for each in card.texts("idMembers")],
            comments=list(self.comments[card_id]),
        )
        if card.is_set("dueComplete"):
            task.status, task.status_group = task.status or COMPLETED, COMPLETED
        if card.is_set("closed") or in_list.is_set("closed"):
            task.hold = ARCHIVED
        elif card.is_set("isTemplate"):
            task.hold = TEMPLATE

        if card.has("idChecklists") or card.has("checklists"):
            self.add_checklists(task, card_id)
        return finish_if_completed(task)

    def add_checklists(self, task: IncomingTask, card_id: str) -> None:
        for checklist in self.checklists[card_id]:
            name = " ".join(checklist.text("name").split()) or "Checklist"
            items = "\n".join(
                f"- [{'x' if is_ticked(item) else ' '}] {item.text('name')}"
                for item in sorted(checklist.children("checkItems"), key=position_of)
            )
            if normalize_name(name) in plain_csv.LAYOUT[Field.CRITERIA]:
                task.criteria = f"{task.criteria}\n{items}".strip()
            elif items:
                task.sections += ((name, items),)


def is_ticked(item: Record) -> bool:
    return normalize_name(item.text("state")) == "complete"


def position_of(item: Record) -> float:
    try:
        return float(item.text("pos"))
    except ValueError:
        return 0


def names_of(member: Record) -> tuple[str, ...]:
    return tuple(filter(None, [member.text("fullName"), member.text("username")]))
