"""What has happened to the same things since, in the changes that an undo is not about."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from accounts.lib.prepared import batches_of
from planning.models import Change, ChangeKind
from planning.services.history.undo.edits import Edit, Key, edits_of
from planning.services.history.undo.old_rows import old_edits_of

# Stands for the row as a whole, which was made or removed.
ROW = ""
# The server counts these by itself, as a task's status moves.
BOOKKEEPING = ("has_started", "expiries_in_a_row", "failures_in_a_row", "retry_at", "awaits_checks")
# A task gets these lines when its spec changes. They are nobody's work on the task.
NOTICES = (
    *(ChangeKind.SPEC_CHANGED, ChangeKind.SPEC_CHANGED_BACK),
    *(ChangeKind.SPEC_DELETED, ChangeKind.SPEC_RESTORED),
)


class Later:
    def __init__(self, chosen: list[Change], subject_ids: Iterable[str]) -> None:
        # By row and field, the edits that stand, oldest first.
        self.edits: dict[tuple[str, Key], dict[str, list[Edit]]] = defaultdict(dict)
        self.standing: dict[str, list[Change]] = defaultdict(list)
        # By task, the ids of the criteria that were written.
        self.criteria_of: dict[str, set[str]] = defaultdict(set)

        chosen_pks = {change.pk for change in chosen}
        since = Change.objects.filter(pk__gt=chosen[0].pk, is_undone=False)
        pks = [
            pk
            for batch in batches_of(list(subject_ids))
            for pk in since.filter(subject_id__in=batch).values_list("pk", flat=True)
            if pk not in chosen_pks
        ]
        for batch in batches_of(sorted(pks)):
            for change in since.filter(pk__in=batch).select_related("member").order_by("pk"):
                self.note(change)

    def note(self, change: Change) -> None:
        if not change.is_undo and (change.kind or change.action.replace(" ", "-")) not in NOTICES:
            self.standing[change.subject_id].append(change)

        for edit in edits_of(change) if change.kind else old_edits_of(change).edits:
            for name in decided_by(edit):
                add_edit(self.edits[edit.table.name, edit.key].setdefault(name, []), edit, name)
            if edit.table.name == "criterion":
                self.criteria_of[str(edit.key[0])].add(str(edit.key[1]))

    def last_edit(self, table: str, key: Key, name: str) -> Change | None:
        edits = self.edits[table, key].get(name)
        return edits[-1].change if edits else None

    def of_field(self, table: str, key: Key, name: str, *, after: Change) -> Change | None:
        """Return the later change that has the last word on a field. An undo has none."""
        change = self.last_edit(table, key, name)
        return change if change and change.pk > after.pk and not change.is_undo else None

    def of_row(self, edit: Edit, *, ignoring: Collection[str] = ()) -> Change | None:
        names = self.edits[edit.table.name, edit.key].keys() - ignoring
        found = (self.of_field(edit.table.name, edit.key, n, after=edit.change) for n in names)
        return max(filter(None, found), key=lambda change: change.pk, default=None)

    def rewrites(self, section_id: str, *, after: Change) -> list[Change]:
        changes = self.standing[section_id]
        return [each for each in changes if each.pk > after.pk and "content" in each.values]

    def of_subject(self, subject_id: str | int, *kinds: str, after: Change) -> Change | None:
        """Return the last later change of a subject, or else its last one of these kinds."""
        changes = reversed(self.standing[str(subject_id)])
        wanted = (each for each in changes if not kinds or (each.kind or each.action) in kinds)
        return next((each for each in wanted if each.pk > after.pk), None)


def add_edit(standing: list[Edit], edit: Edit, name: str) -> None:
    """An undo hands the last word on a field back to the edit whose value it brings back."""
    if edit.change.is_undo:
        while standing and not leave_the_same(standing[-1], edit, name):
            standing.pop()
        if standing:
            return
    standing.append(edit)


def leave_the_same(first: Edit, second: Edit, name: str) -> bool:
    if name == ROW:
        return (first.after is None) == (second.after is None)
    one, other = first.after or {}, second.after or {}
    return name in one and name in other and one[name] == other[name]


def decided_by(edit: Edit) -> list[str]:
    """List the fields on which an edit has the last word, even if it left some as they were."""
    if not edit.is_update:
        return [ROW]

    names = list(edit.after or {})
    if edit.table.name == "task" and edit.change.kind == ChangeKind.CLAIMED:
        names += ["status", "assignee"]
    return [*names, *BOOKKEEPING] if edit.table.name == "task" and "status" in names else names
