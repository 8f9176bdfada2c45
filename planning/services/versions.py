"""Refusing a write that rests on an old reading."""

from accounts.actor import Actor
from accounts.errors import Contested
from planning.models import Initiative, Section, Task
from planning.phrases import describe, doer
from planning.services import history

CHANGES_SHOWN = 10


def check_version(actor: Actor, row: Task | Initiative | Section, expected: int | None) -> None:
    """Call it inside `writing`."""
    if expected is None or expected == row.version:
        return

    changes = history.changes_visible_to(actor).filter(
        subject_id=row.public_id, version__gt=expected
    )
    since = list(changes.exclude(action="commented")[:CHANGES_SHOWN])
    prefixes = history.visible_prefixes(actor)

    lines = [
        f"Nothing was changed: expectedVersion is {expected}, but it is at version {row.version}."
    ]
    lines += [
        f"- version {change.version}: {doer(change)} {describe(change, prefixes)[:500]}"
        for change in reversed(since)
    ]
    lines.append(f"Read it again, redo your edit on that, and give expectedVersion {row.version}.")
    raise Contested("\n".join(lines))
