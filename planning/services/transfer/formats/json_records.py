"""Read JSON objects from an array or from JSON lines, and check their fields' types."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from accounts.errors import Invalid, quoted
from accounts.lib.fields import UNSTORABLE
from planning.services.transfer.formats.incoming import normalize_name, trimmed
from planning.services.transfer.formats.marks import is_marked

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{])')
NOT_SPACE = re.compile(r"\S")
WRAPPERS = ("items", "issues", "tasks", "data")
NAMING_FIELDS = ("name", "login", "key", "number", "title", "text", "body", "id")
COMMENT_FIELDS = ("text", "body", "content", "comment", "message")


class Record:
    """A JSON object whose fields are found by their normalized names, and checked for type."""

    def __init__(self, place: str, value: Any) -> None:
        if not isinstance(value, dict):
            raise Invalid(f"{place} must be an object, not {kind_of(value)}.")

        self.place = place
        self.fields: dict[str, Any] = value
        self.names = {normalize_name(name): name for name in value}

    def has(self, name: str) -> bool:
        return normalize_name(name) in self.names

    def value(self, name: str) -> Any:
        written = self.names.get(normalize_name(name))
        return None if written is None else self.fields[written]

    def is_set(self, name: str) -> bool:
        value = self.value(name)
        return is_marked(value) if isinstance(value, str) else bool(value)

    def hide(self, name: str) -> None:
        self.names.pop(normalize_name(name), None)

    def entries(self, written: str) -> list[Any]:
        """List what a field holds, be that one value or many."""
        value = self.fields.get(written)
        if isinstance(value, dict) and "nodes" in value:
            value = value["nodes"]
        return value if isinstance(value, list) else [value]

    def cells(self, written: str, inner: tuple[str, ...] = NAMING_FIELDS) -> list[str]:
        """Give any field as texts, as a table would. An object is given by an `inner` field."""
        values = (plain_value(entry, inner) for entry in self.entries(written))
        return [text for value in values if (text := self.as_text(written, value))]

    def has_textless(self, written: str, inner: tuple[str, ...] = NAMING_FIELDS) -> bool:
        """True if the field holds something that `cells` leaves out."""
        return any(entry and plain_value(entry, inner) is None for entry in self.entries(written))

    def has_plain_values(self, names: Iterable[str]) -> bool:
        """True if one of these fields holds a text or a number, and not an object."""
        written = filter(None, map(self.names.get, names))
        return any(isinstance(entry, str | int) for each in written for entry in self.entries(each))

    def text(self, name: str) -> str:
        return self.as_text(name, self.value(name))

    def texts(self, name: str) -> list[str]:
        """Read an array of strings, or of objects that have a name."""
        items = (each.get("name") if isinstance(each, dict) else each for each in self.items(name))
        return [text for item in items if (text := self.as_text(name, item))]

    def name_of(self, name: str, inner: str = "") -> str:
        """Read a field that is a string in some files, and an object with a name in others."""
        if not isinstance(self.value(name), dict):
            return self.text(name)

        child = self.child(name)
        return child.text(inner) if inner else child.text("name") or child.text("title")

    def child(self, name: str) -> "Record":
        return Record(f"{self.place}: {name}", self.value(name) or {})

    def children(self, name: str) -> list["Record"]:
        return [Record(f"{self.place}: each of {name}", item) for item in self.items(name)]

    def items(self, name: str) -> list[Any]:
        value = self.value(name) or []
        if isinstance(value, dict) and "nodes" in value:
            value = value["nodes"] or []

        if not isinstance(value, list):
            raise Invalid(f"{self.place}: {name} must be an array, not {kind_of(value)}.")
        return value

    def as_text(self, name: str, value: Any) -> str:
        if isinstance(value, bool | list | dict):
            raise Invalid(f"{self.place}: {name} must be a string, not {kind_of(value)}.")

        if isinstance(value, float) and value.is_integer():
            value = int(value)
        text = "" if value is None else str(value)

        if match := UNSTORABLE.search(text):
            raise Invalid(
                f"{self.place}: {name} contains U+{ord(match[0]):04X}, which is not text. "
                "Remove it."
            )
        return trimmed(text.replace("\r\n", "\n"))


def plain_value(value: Any, inner: tuple[str, ...] = NAMING_FIELDS) -> Any:
    if isinstance(value, dict):
        value = next(filter(None, map(value.get, inner)), None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return None if isinstance(value, list | dict) else value


def kind_of(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    return "an array" if isinstance(value, list) else quoted(value)


def is_json(text: str) -> bool:
    return bool(JSON_START.match(text))


def records_in(text: str) -> Iterator[Record]:
    decoder = json.JSONDecoder(strict=False)
    start = end = item_count = 0
    line = 1

    while next_value := NOT_SPACE.search(text, end):
        line += text.count("\n", start, next_value.start())
        start = next_value.start()

        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise Invalid(
                f"Line {error.lineno} is not valid JSON at column {error.colno}: "
                f"{error.msg.removesuffix(' at')}."
            ) from None
        except (RecursionError, ValueError):
            raise Invalid(f"Line {line} is nested too deeply or has too long a number.") from None

        items = items_in(value)
        if items is None:
            yield Record(f"Line {line}", value)

        for item in items or []:
            item_count += 1
            yield Record(f"Item {item_count}", item)


def items_in(value: Any) -> list[Any] | None:
    """Return the records of an array, an array of pages, or an API's answer that wraps one."""
    if isinstance(value, dict) and not value.keys() & {"title", "id"}:
        value = next((value[name] for name in WRAPPERS if isinstance(value.get(name), list)), None)

    if not isinstance(value, list):
        return None
    return [item for page in value for item in (page if isinstance(page, list) else [page])]
