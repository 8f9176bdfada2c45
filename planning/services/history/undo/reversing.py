"""Walking back through the chosen changes, field by field, in the draft."""

from contextlib import nullcontext, suppress
from typing import Any

from django.db.models import Model

from planning.models import (
    Change,
    ChangeKind,
    Claim,
    ClaimState,
    Criterion,
    Evidence,
    EvidenceStatus,
    Question,
    Requirement,
    Result,
    Section,
    Task,
)
from planning.models.deletion import HiddenOnceDeleted
from planning.services.history.undo.draft import Missing, key_of
from planning.services.history.undo.edits import Edit
from planning.services.history.undo.later import BOOKKEEPING, ROW
from planning.services.history.undo.naming import name_of_field, name_of_row
from planning.services.history.undo.plans import Plan
from planning.services.history.wording import author_of
from planning.services.tracing.criteria import normalize_key

# Only whether these are set matters. A row that an undo deletes is deleted now, and not back then.
SWITCHES = ("deleted_at", "withdrawn_at")
# These move as a result of other changes. That is no reason to keep a row, and worth no remark.
AUTOMATIC = {
    *(*BOOKKEEPING, "is_outdated", "is_on_old_commit", "changed_at", "state", "pinned_at"),
    *("revision", "first_revision", "text", "context", "first_text", "first_context"),
}
PINS = ("pin", "requirement-pin")
ROLE = {"role", "reason"}
# A task that no longer counts as imported can be imported again.
NOT_IMPORTED = dict.fromkeys(("old_key", "import_source", "import_id", "import_title_digest"), "")


def reverse_all(plan: Plan) -> None:
    for change in reversed(plan.changes):
        edits = plan.edits[change.pk]
        if change.kind == ChangeKind.ERASED:
            plan.keep(change, "Erasing cannot be undone.")
        elif reason := why_it_stands(plan, edits):
            plan.keep(change, reason)
            # One change holds the requirements of all the sections that its write edited.
            edits = [edit for edit in edits if edit.table.model is Requirement]
        elif edits and edits[0].is_of_subject and edits[0].before is None:
            edits = [edit for edit in edits if not goes_with_its_task(edit)]

        for edit in reversed(edits):
            try:
                reverse_edit(plan, edit)
            except Missing:
                plan.keep(change, f"{name_of_row(edit)} refers to something that is gone for good.")


def goes_with_its_task(edit: Edit) -> bool:
    """A deleted task keeps its criteria and pins, so that restoring it brings it back whole."""
    is_part = edit.table.name in ("criterion", "evidence", *PINS)
    return is_part and edit.key[0] == edit.change.subject_id


def afterwards(change: Change | None, verb: str = "changed it") -> str:
    return f"{author_of(change) if change else 'someone else'} {verb} afterwards"


def why_it_stands(plan: Plan, edits: list[Edit]) -> str:
    """Say why none of a change can be reversed, or return "" if that is not so."""
    # The passes that an acknowledgement outdated must not come back unless the drift does too.
    pins = (e for e in edits if e.table.name in PINS and e.change.kind == ChangeKind.ACKNOWLEDGED)
    if later := next(filter(None, map(plan.later.of_row, pins)), None):
        return f"Its acknowledgement is kept, as {afterwards(later, 'changed its spec')}."

    edit = next((each for each in edits if each.is_of_subject), None)
    if edit is None:
        return ""

    change, before = edit.change, edit.before
    subject: Any = plan.draft.find(edit.table.model, edit.key)
    if subject is None:
        return "It has been deleted for good."
    if change.subject_type == "project":
        return "A project cannot be deleted, so it stays." if before is None else ""

    if (before is None or before.get("deleted_at")) and not subject.deleted_at:
        if later := plan.later.of_subject(change.subject_id, after=change):
            return f"It is not deleted, as {afterwards(later, 'worked on it')}."
        if reason := plan.needed.get(id(subject)):
            return f"It is not deleted, as {reason}."

    # The pins and the requirements follow the text, so they stay with it.
    if isinstance(subject, Section) and before and edit.after and "content" in before:
        if subject.deleted_at and "deleted_at" not in before:
            return "Its text is kept, as the section was deleted afterwards."
        if subject.content != before["content"] and is_overtaken(plan, edit, subject, "content"):
            later = plan.later.last_edit("section", edit.key, "content")
            return f"Its text is kept, as {afterwards(later)}."
    return ""


def reverse_edit(plan: Plan, edit: Edit) -> None:
    row: Any = plan.draft.find(edit.table.model, edit.key)

    if edit.table.name == "forge-hook":
        plan.keep(edit.change, "A forge's connection stays. Change it in the project's settings.")
    elif (edit.table.name == "breakage" and has_verified_failure(plan, edit.change)) or (
        isinstance(row, Requirement) and not text_is_reversed(plan, edit, row)
    ):
        return
    elif edit.after is None:
        bring_back(plan, edit, row)
    elif edit.before is None:
        if row is not None:
            take_away(plan, edit, row)
    elif row is not None:
        set_back(plan, edit, row)
    elif edit.after.keys() - AUTOMATIC:
        later = plan.later.last_edit(edit.table.name, edit.key, ROW)
        plan.keep(edit.change, f"{name_of_row(edit)} is gone: {afterwards(later, 'removed it')}.")


def is_verified_failure(row: Model) -> bool:
    return isinstance(row, Result) and row.is_verified and row.status == EvidenceStatus.FAIL


def has_verified_failure(plan: Plan, change: Change) -> bool:
    """Tell whether a breakage rests on a verified failure, of which its bug has a copy."""
    failures = filter(is_verified_failure, plan.draft.rows(Evidence))
    is_of_bug = any(each.criterion.task.public_id == change.subject_id for each in failures)
    return change.kind == ChangeKind.BROKEN and is_of_bug


def text_is_reversed(plan: Plan, edit: Edit, requirement: Requirement) -> bool:
    """Tell whether a requirement's edit goes back with its section's text. A role has no text."""
    if edit.is_update and ROLE.issuperset(edit.after or ()):
        return True
    key = key_of(requirement.section)
    return not plan.later.of_field("section", key, "content", after=edit.change)


def is_overtaken(plan: Plan, edit: Edit, row: Model, name: str) -> bool:
    """Tell whether someone else has changed a field since, even if only away and back."""
    if plan.later.of_field(edit.table.name, edit.key, name, after=edit.change):
        return True
    return not has_value(plan, row, name, (edit.after or {})[name])


def has_value(plan: Plan, row: Any, name: str, value: Any) -> bool:
    if name in SWITCHES:
        return bool(getattr(row, name)) == bool(value)
    # A claim that an earlier undo could not revive has ended instead.
    if isinstance(row, Claim) and value == ClaimState.HELD:
        return row.state in (ClaimState.HELD, ClaimState.ENDED)

    with suppress(Missing):
        return bool(getattr(row, name) == plan.draft.decode(row._meta.get_field(name), value))
    return False


def set_back(plan: Plan, edit: Edit, row: Any) -> None:
    # A pin's fields only make sense together.
    if edit.table.name in PINS and plan.later.of_row(edit):
        return

    for name, old in sorted((edit.before or {}).items()):
        is_quiet = name in AUTOMATIC or (isinstance(row, Requirement) and name not in ROLE)
        if is_overtaken(plan, edit, row, name):
            if not is_quiet and not has_value(plan, row, name, old):
                later = plan.later.last_edit(edit.table.name, edit.key, name)
                what = name_of_field(edit, name)
                plan.keep(edit.change, f"{what} is kept, as {afterwards(later)}.")
        elif name in SWITCHES:
            switch(plan, row, name, is_on=bool(old))
        else:
            try:
                plan.draft.set(row, **{name: plan.draft.decode(row._meta.get_field(name), old)})
            except Missing:
                what = name_of_field(edit, name)
                plan.keep(edit.change, f"{what} is kept, as the former one is gone for good.")


def switch(plan: Plan, row: Model, name: str, *, is_on: bool) -> None:
    moment = plan.draft.stored(row, name) or plan.now
    plan.draft.set(row, **{name: moment if is_on else None})


def take_away(plan: Plan, edit: Edit, row: Any) -> None:
    """Reverse the making of a row. One that history could not bring back is only hidden."""
    draft, what = plan.draft, name_of_row(edit)

    if isinstance(row, Claim):
        draft.set(row, state=ClaimState.UNDONE)
    elif edit.is_of_subject or isinstance(row, Requirement):
        if isinstance(row, Task) and not row.deleted_at:
            draft.set(row, **NOT_IMPORTED)
        switch(plan, row, "deleted_at", is_on=True)
    elif is_verified_failure(row):
        plan.keep(edit.change, f"{what} stays, as an undo never removes a verified failure.")
    elif getattr(row, "deleted_at", None) or getattr(row, "withdrawn_at", None):
        return
    elif later := plan.later.of_row(edit, ignoring={*AUTOMATIC, "position"}):
        plan.keep(edit.change, f"{what} stays, as {afterwards(later)}.")
    elif reason := plan.needed.get(id(row)):
        plan.keep(edit.change, f"{what} stays, as {reason}.")
    elif isinstance(row, Question):
        switch(plan, row, "withdrawn_at", is_on=True)
    elif isinstance(row, HiddenOnceDeleted):
        switch(plan, row, "deleted_at", is_on=True)
    else:
        draft.remove(row)


def bring_back(plan: Plan, edit: Edit, present: Model | None) -> None:
    """Reverse the removal of a row, unless someone has put another in its place."""
    later = plan.later.of_field(edit.table.name, edit.key, ROW, after=edit.change)
    if edit.table.model is Evidence:
        later = later or plan.later.of_field("criterion", edit.key[:2], ROW, after=edit.change)
    if edit.table.model is Criterion:
        present = present or namesake(plan, edit)

    if later or (present and edit.table.model is Criterion):
        plan.keep(edit.change, f"{name_of_row(edit)} is not brought back: {afterwards(later)}.")
    elif present is None:
        columns = edit.table.model._meta
        values: dict[str, Any] = fields_in_key(plan, edit)
        for name, value in (edit.before or {}).items():
            column: Any = columns.get_field(name)
            # A criterion outlives the requirement that it was made from.
            with suppress(Missing) if column.null else nullcontext():
                values[name] = plan.draft.decode(column, value)
        plan.draft.add(edit.table.model(**values))


def namesake(plan: Plan, edit: Edit) -> Criterion | None:
    """Find a criterion that someone has added since, with an id that counts as the same."""
    task_id, wanted = edit.key[0], normalize_key(str(edit.key[1]))
    keys = plan.later.criteria_of.get(str(task_id), ())
    alike = (plan.draft.find(Criterion, (task_id, k)) for k in keys if normalize_key(k) == wanted)
    return next(filter(None, alike), None)


def fields_in_key(plan: Plan, edit: Edit) -> dict[str, Any]:
    """Return the fields that a removed row's key stands for."""
    parts: dict[str, list[Any]] = {}
    for lookup, value in zip(edit.table.key, edit.key, strict=True):
        parts.setdefault(lookup.partition("__")[0], []).append(value)

    columns: dict[str, Any] = {name: edit.table.model._meta.get_field(name) for name in parts}
    return {
        name: plan.draft.decode(columns[name], values if columns[name].is_relation else values[0])
        for name, values in parts.items()
        if name not in (edit.before or {})
    }
