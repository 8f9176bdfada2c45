"""Keep events for members who have never asked for any, without a row for each of them.

Most workers only claim and submit tasks, and a delivery for each would be most of a write's cost.
An event names those members instead. Their deliveries are made if they ever ask.
"""

from collections.abc import Iterable

from django.db.models import Value
from django.db.models.functions import Replace

from accounts.lib.prepared import batches_of, insert_values
from accounts.lib.turns import locked_transaction
from accounts.models import InboxState, Member
from notifications.models import Delivery, Event


def marks_of(member_pks: Iterable[int]) -> str:
    """Return the text that names these members in `Event.kept_for`."""
    return "".join(f"[{pk}]" for pk in member_pks)


def open_inbox(member: Member) -> None:
    """Deliver what was kept for the member, and have later events delivered at once."""
    if member.inbox_state == InboxState.OPEN:
        return

    # Once the lock is free, every write that keeps an event for this member has ended.
    row = Member.objects.filter(pk=member.pk)
    with locked_transaction(member.organization_id):
        row.filter(inbox_state=InboxState.UNOPENED).update(inbox_state=InboxState.FILLING)

    mark = marks_of([member.pk])
    kept = Event.objects.filter(organization=member.organization_id, kept_for__contains=mark)
    event_pks = list(kept.order_by("pk").values_list("pk", flat=True))

    for batch in batches_of(event_pks):
        deliver_kept(member, batch)

    row.update(inbox_state=InboxState.OPEN)
    member.inbox_state = InboxState.OPEN


def deliver_kept(member: Member, event_pks: list[int]) -> None:
    mark = marks_of([member.pk])
    # Another client of the same member may have delivered some of them meanwhile.
    kept = Event.objects.filter(pk__in=event_pks, kept_for__contains=mark)

    with locked_transaction(member.organization_id):
        # The rows are locked, so that none expires before its delivery is stored.
        still_kept = kept.select_for_update().order_by("pk").values_list("pk", flat=True)
        insert_values(Delivery, [{"event_id": pk, "member_id": member.pk} for pk in still_kept])
        kept.update(kept_for=Replace("kept_for", Value(mark)))
