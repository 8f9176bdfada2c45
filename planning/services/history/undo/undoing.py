"""Previewing and making an undo.

`choosing` picks the changes. `planning` loads their rows into a draft, `reversing` walks back
through them, and `specs`, `tasks` and `proof` make the draft obey every rule again. All of that
happens before the write lock, under which `storing` only writes the difference.
"""

from dataclasses import dataclass, field, replace

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Contested
from accounts.lib.long_work import long_work
from accounts.lib.wording import counted
from planning.models import Change, ChangeKind, ChangeSet, Task
from planning.services.history import history
from planning.services.history.journal import writing
from planning.services.history.news import latest_change_of_project
from planning.services.history.recording import batches_of_pks
from planning.services.history.undo.choosing import Choice
from planning.services.history.undo.planning import make_plan
from planning.services.history.undo.plans import Kept, Plan
from planning.services.history.undo.storing import Writer

CANNOT_UNSEND = "Mail and events that were sent cannot be unsent."
# A change to these fields or tables of one task can bear on a plan about other tasks.
REACHING = {"parent", "initiative", "deleted_at", "link", "pin", "requirement-pin", "task"}


@dataclass(frozen=True)
class Outcome:
    changes: list[Change] = field(default_factory=list)  # the chosen ones, oldest first
    # The primary keys of those that are not reversed, or not wholly.
    partly_kept: set[int] = field(default_factory=set)
    kept: list[Kept] = field(default_factory=list)
    has_effect: bool = False
    change_set: ChangeSet | None = None  # the undo's own, once it is stored

    @property
    def reversed(self) -> list[Change]:
        whole = [change for change in self.changes if change.pk not in self.partly_kept]
        return whole if self.has_effect else []

    @property
    def summary(self) -> str:
        if not self.has_effect:
            return "Nothing can be undone." if self.kept else "There is nothing to undo."

        partly = len(self.partly_kept)
        rest = f", and {partly:,} more in part or not at all" if partly else ""
        return f"Undid {counted(len(self.reversed), 'change')}{rest}."

    @property
    def mark(self) -> int:
        """Differs once there are more changes to undo than a preview has shown."""
        return self.changes[-1].pk if self.changes else 0


@long_work()
def preview(actor: Actor, choice: Choice) -> Outcome:
    return outcome_of(plan_for(actor, choice))


@long_work()
def undo(actor: Actor, choice: Choice, *, previewed: int | None = None) -> Outcome:
    """Reverse the chosen changes in one change set. `previewed` is the mark of a preview."""
    seen = latest_changes(actor)
    plan = plan_for(actor, choice)

    with writing(actor) as journal:
        if is_overtaken(actor, choice, plan, seen):
            plan = plan_for(actor, choice)

        outcome = outcome_of(plan)
        if previewed is not None and outcome.mark > previewed:
            raise Contested(
                f"{choice.member.name} has made more changes since this preview, so nothing "
                "is undone yet. Look at it again."
            )
        if plan is None or not outcome.has_effect:
            return outcome

        # First, since some of what an undo sets off reads history.
        mark_undone(outcome)
        Writer(journal, plan).store()
        journal.undone = outcome.reversed

    return replace(outcome, change_set=journal.change_set)


def plan_for(actor: Actor, choice: Choice) -> Plan | None:
    changes = choice.standing_changes()
    return make_plan(actor, changes, history.visible_prefixes(actor)) if changes else None


def outcome_of(plan: Plan | None) -> Outcome:
    if plan is None:
        return Outcome()
    kept = sorted(dict.fromkeys(plan.kept), key=lambda each: each.subject)
    return Outcome(plan.changes, plan.partly_kept, kept, has_effect=not plan.draft.is_empty)


def latest_changes(actor: Actor) -> dict[int, int | None]:
    """Map each project to its last change. Only within a project do changes commit in order."""
    return dict(actor.organization.projects.values_list("pk", latest_change_of_project()))


def is_overtaken(
    actor: Actor, choice: Choice, plan: Plan | None, seen: dict[int, int | None]
) -> bool:
    """Tell whether a change since the plan bears on it. Work on other tasks mostly does not."""
    if plan is None:
        return True

    read = {task.public_id for task in plan.draft.rows(Task)}

    def bears_on_it(change: Change) -> bool:
        touched = {*change.values, *(part["table"] for part in change.parts)}
        return (
            change.subject_type != "task" or change.subject_id in read or bool(REACHING & touched)
        )

    newer_in_each = (
        Q(project=project_pk, pk__gt=seen.get(project_pk) or 0)
        for project_pk, latest in latest_changes(actor).items()
        if latest != seen.get(project_pk)
    )
    return any(
        choice.changes.filter(newer).exists() or any(map(bears_on_it, Change.objects.filter(newer)))
        for newer in newer_in_each
    )


def mark_undone(outcome: Outcome) -> None:
    """Mark the changes. What an undone undo had reversed stands again, and so on down."""
    undos, is_undone = {each.change_set_id for each in outcome.changes if each.is_undo}, False
    while undos:
        below = Change.objects.filter(undone_by__in=undos)
        below.update(is_undone=is_undone)
        undos = set(below.filter(details__has_key="undo").values_list("change_set", flat=True))
        is_undone = not is_undone

    for pks in batches_of_pks(outcome.reversed):
        Change.objects.filter(pk__in=pks).update(is_undone=True)


def deletions_by(outcome: Outcome) -> list[Change]:
    if not outcome.change_set:
        return []
    return list(outcome.change_set.changes.filter(kind=ChangeKind.DELETED))
