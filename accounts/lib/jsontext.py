"""Parse callers' JSON strictly enough that it can be stored and serialized again."""

import json
import math
from collections.abc import Iterator
from typing import Any

from accounts.lib.limits import JSON_DEPTH

COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"JSON is nested deeper than the limit of {JSON_DEPTH}")


def parse_json(text: str | bytes) -> Any:
    try:
        value = json.loads(text, parse_constant=finite_number, parse_float=finite_number)
    except RecursionError:
        raise TooDeep from None

    for depth, level in enumerate(nesting_levels(value), start=1):
        if depth > JSON_DEPTH and any(isinstance(item, dict | list) for item in level):
            raise TooDeep
    return value


def finite_number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


def nesting_levels(value: Any) -> Iterator[list[Any]]:
    """Yield the keys and values at each depth of nesting, outermost first."""
    level = [value]
    while level:
        yield level

        inner: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                inner += [*item, *item.values()]
            elif isinstance(item, list):
                inner += item
        level = inner


def dump_json(value: Any) -> str:
    return COMPACT.encode(value)
