"""What a change says, in one form, whether release 1.0.0 stored it or a later one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from planning.models import Change, ChangeKind
from planning.services.history.recording import Values
from planning.services.history.rows import RowEdit

KIND_BY_ACTION = {str(kind.label): kind for kind in ChangeKind}
# The changes that have not been undone, and are not themselves an undo.
STANDS = Q(is_undone=False) & ~Q(details__has_key="undo")
CRITERION_FIELDS = ("position", "title", "description", "status")


@dataclass(frozen=True)
class Facts:
    """A change in its typed form. For a 1.0.0 row it is enough for wording, but not to reverse."""

    kind: ChangeKind
    values: Values
    parts: list[RowEdit]
    details: dict[str, Any]

    def parts_in(self, *tables: str) -> list[RowEdit]:
        return [part for part in self.parts if part["table"] in tables]


def facts_of(change: Change) -> Facts:
    if change.kind:
        return Facts(ChangeKind(change.kind), change.values, change.parts, change.details)
    return facts_of_untyped(change)


def is_of_kind(kind: ChangeKind) -> Q:
    """Select the changes of a kind whose action in 1.0.0 was always its label."""
    return Q(kind=kind) | Q(kind="", action=kind.label)


def action_of(kind: ChangeKind, details: dict[str, Any]) -> str:
    """Name a change as release 1.0.0 did. Events give this as their reason, too."""
    if kind == ChangeKind.CLAIMED and details.get("worker"):
        return f"claimed by worker {details['worker']}"
    if kind == ChangeKind.EXPIRED and details.get("times"):
        return f"claim expired {details['times']} times"

    return "updated" if kind in (ChangeKind.MOVED, ChangeKind.UNPAIRED) else str(kind.label)


def facts_of_untyped(change: Change) -> Facts:
    """Read a 1.0.0 row, which kept all that it knew in `action` and `values`."""
    kind = KIND_BY_ACTION.get(change.action, ChangeKind.UPDATED)
    values: Values = {}
    parts: list[RowEdit] = []
    details: dict[str, Any] = {}

    if claimed := re.fullmatch("claimed by worker (.*)", change.action, re.DOTALL):
        kind, details = ChangeKind.CLAIMED, {"worker": claimed[1]}
    elif expired := re.fullmatch(r"claim expired (\d+) times", change.action):
        kind, details = ChangeKind.EXPIRED, {"times": int(expired[1])}

    for name, (old, new) in change.values.items():
        match name:
            case "link" | "origin" | "acknowledgement":
                details |= old or new
            case "media":
                details["fileName"] = old or new
            case "position":
                kind, details = ChangeKind.MOVED, {"from": old, "to": new}
            case "pair":
                kind = ChangeKind.UNPAIRED
            case "comment":
                parts.append(RowEdit(table="comment", key=[new], before=None, after={}))
            case "sections":
                parts += (added_or_removed("pin", [change.subject_id, each], {}) for each in new)
                parts += (added_or_removed("pin", [change.subject_id, each], None) for each in old)
            case "criteria":
                parts += criteria_edits(change.subject_id, old, new)
            case _:
                values[name] = [old, new]

    return Facts(kind, values, parts, details)


def added_or_removed(table: str, key: list[str | int], after: dict[str, Any] | None) -> RowEdit:
    return RowEdit(table=table, key=key, before={} if after is None else None, after=after)


def criteria_edits(task_id: str, old: list[Any], new: list[Any]) -> Iterator[RowEdit]:
    """Compare the two lists of whole criteria that 1.0.0 stored."""
    earlier = {criterion["id"]: criterion for criterion in old}

    for criterion in new:
        key = [task_id, criterion["id"]]
        was = earlier.pop(criterion["id"], None)
        if was is None:
            yield added_or_removed("criterion", key, {})
            continue

        changed = [name for name in CRITERION_FIELDS if was[name] != criterion[name]]
        before, after = ({name: side[name] for name in changed} for side in (was, criterion))
        yield RowEdit(table="criterion", key=key, before=before, after=after)

        gone = list(was["testRefs"])
        for reference in criterion["testRefs"]:
            if reference in gone:
                gone.remove(reference)
            else:
                yield added_or_removed("evidence", key, reference)
        yield from (added_or_removed("evidence", key, None) for _ in gone)

    yield from (added_or_removed("criterion", [task_id, each], None) for each in earlier)
