"""Noticing that a text has changed since someone began to edit it."""

import hashlib
from collections.abc import Mapping

from accounts.errors import Invalid

# {field: the fingerprint of the text that the edit started from}
BasedOn = Mapping[str, str]


class Conflict(Invalid):
    def __init__(self, current: dict[str, str]) -> None:
        super().__init__(
            "Someone else changed this while you were editing, so nothing is saved yet. Their "
            "version is below. Take from it what you need, and save again to replace it."
        )
        self.current = current


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_unchanged(row: object, based_on: BasedOn | None) -> None:
    """Call it inside `writing`."""
    changed = {
        name: getattr(row, name)
        for name, expected in (based_on or {}).items()
        if fingerprint(getattr(row, name)) != expected
    }
    if changed:
        raise Conflict(changed)
