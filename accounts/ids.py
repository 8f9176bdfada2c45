import re
import secrets

PUBLIC_ID = re.compile(r"[0-9a-f]{24}")


def new_public_id() -> str:
    return secrets.token_hex(12)


def as_public_id(text: str) -> str | None:
    candidate = text.strip().lower()
    return candidate if PUBLIC_ID.fullmatch(candidate) else None
