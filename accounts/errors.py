"""How a service says no. The message names the cause and the way to succeed."""

import difflib
import json
from collections.abc import Iterable


class Refusal(Exception):
    pass


class Invalid(Refusal):
    """An argument is wrong, or the change would break a rule."""


class Contested(Invalid):
    """Someone else got there first, so the same call may succeed after reading again."""


class NotFound(Refusal):
    """The thing is missing or is not the caller's to see. The two must look alike."""


class NotAllowed(Refusal):
    """The caller lacks a scope or a role."""


class TooOften(Refusal):
    """The caller must wait."""


def error_body(*messages: str) -> dict[str, list[dict[str, str]]]:
    """How every route that answers in JSON tells of a failure."""
    return {"errors": [{"msg": message} for message in messages]}


def quoted(value: object, limit: int = 80) -> str:
    """A caller's value, short and on one line, fit to repeat in a message."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    shortened = text if len(text) <= limit else text[:limit] + "…"
    return json.dumps(shortened, ensure_ascii=False).encode(errors="backslashreplace").decode()


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    match = nearest(word, candidates)
    return f" Did you mean {quoted(match)}?" if match else ""


def some_of(names: Iterable[str], limit: int = 20) -> str:
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
