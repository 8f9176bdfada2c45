import os
import re
import secrets

PUBLIC_ID = re.compile(r"[0-9a-f]{24}")


# Asking the system for random bytes gives up the GIL, so ids are drawn many at a time.
IDS_AT_ONCE = 100
unused_ids: list[str] = []
os.register_at_fork(after_in_child=unused_ids.clear)


def new_public_id() -> str:
    try:
        return unused_ids.pop()
    except IndexError:
        first, *others = PUBLIC_ID.findall(secrets.token_hex(12 * IDS_AT_ONCE))
        unused_ids.extend(others)
        return str(first)


def as_public_id(text: str) -> str | None:
    candidate = text.strip().lower()
    return candidate if PUBLIC_ID.fullmatch(candidate) else None
