"""Which changes an undo is about, and who may ask for it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from accounts.actor import Actor, Door
from accounts.errors import Invalid, NotFound, quoted
from accounts.ids import as_public_id
from accounts.models import Member
from planning.models import Change, ChangeKind, ChangeSet, Run
from planning.services.history import history
from planning.services.history.history import HistoryFilter

# An undo is one transaction, and holds all of its rows in memory.
CHANGES_LIMIT = 50_000
# Nothing brings back an erased text, a forge's former secret, or a run that has ended.
FINAL = (
    *(ChangeKind.ERASED, ChangeKind.STOPPED, ChangeKind.FORGE_CONNECTED),
    *(ChangeKind.FORGE_SECRET_ROTATED, ChangeKind.FORGE_DISCONNECTED),
)


@dataclass(frozen=True)
class Choice:
    """A run, or a member and a time, or one write. It has the one that was chosen."""

    changes: QuerySet[Change]
    member: Member
    run: Run | None = None
    since: datetime | None = None

    def standing_changes(self) -> list[Change]:
        """List the changes, oldest first, without those that an earlier undo has dealt with."""
        # If that undo is chosen too, the two have to cancel out.
        stands = Q(is_undone=False) | Q(undone_by__in=self.changes.values("change_set"))
        standing = self.changes.filter(stands).select_related("member").order_by("pk")

        found = list(standing[: CHANGES_LIMIT + 1])
        if len(found) > CHANGES_LIMIT:
            raise Invalid(
                f"That is more than the limit of {CHANGES_LIMIT:,} changes for one undo. "
                "Undo from a later time first, and then from this one."
            )
        return found


def choose(
    actor: Actor,
    *,
    run_id: str = "",
    member_id: str = "",
    since: datetime | None = None,
    change_set_id: str = "",
) -> Choice:
    actor.require_person("undo changes")
    if sum(map(bool, (run_id, member_id, change_set_id))) != 1 or bool(member_id) != bool(since):
        raise Invalid("Choose either a run, or a member and a time.")
    if change_set_id:
        return choose_write(actor, change_set_id)

    actor.require_admin("undo a run, or a member's changes")
    chosen = HistoryFilter.of(actor, member_id=member_id, run_id=run_id, since=since)
    member = chosen.run.member if chosen.run else chosen.member
    assert member is not None
    return Choice(chosen.changes(actor), member, chosen.run, since)


def choose_write(actor: Actor, change_set_id: str) -> Choice:
    """An admin may undo any write, and every other person those that they made on a page."""
    known = ChangeSet.objects.filter(organization=actor.organization).select_related("member")
    if not actor.member.is_admin:
        known = known.filter(member=actor.member, door=Door.BROWSER)

    found = known.filter(public_id=as_public_id(change_set_id) or "").first()
    if found is None or found.changes.exclude(project_id__in=actor.project_ids).exists():
        raise NotFound(f"Change {quoted(change_set_id)} not found.")

    # A write may have come upon another's lease that had run out, which is not its doing.
    own = history.changes_visible_to(actor).filter(change_set=found, member=found.member)
    return Choice(own, found.member)


def undoable_subjects(change_set: ChangeSet) -> list[str]:
    """Name what a write has changed, or nothing if undoing it would be of no use."""
    changes = list(
        change_set.changes.order_by("pk").values_list("kind", "subject_type", "subject_label")
    )
    is_final = any(
        kind in FINAL or (kind, of) == (ChangeKind.CREATED, "project") for kind, of, _ in changes
    )
    return [] if is_final else list(dict.fromkeys(label for _, _, label in changes))
