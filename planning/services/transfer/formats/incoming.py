"""The common form that every task file is read into. Values are still as the file wrote them."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

# These bound the memory that an import takes, and how long other writers wait for it.
MOST_TASKS = 20_000
MOST_COMMENTS_AND_LINKS = 40_000

ACCENTS = re.compile("[\u0300-\u036f]")
INDENTED_LIST = re.compile(r"\n*+[ \t]++(?:[-*+•]|\d{1,3}[.)]) ")


@lru_cache(maxsize=1024)
def normalize_name(name: str) -> str:
    """Drop case, accents and punctuation, so that `Created at` and `createdAt` are equal."""
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", plain))


def normalize_text(text: str) -> str:
    return " ".join(text.casefold().split())


def trimmed(text: str) -> str:
    """Stripping alone would put the rest of an indented list under its first item."""
    return (textwrap.dedent(text) if INDENTED_LIST.match(text) else text).strip()


def names_in(listed: str) -> tuple[str, ...]:
    """Normalize the names in a list that is separated by commas."""
    return tuple(normalize_name(name) for name in listed.split(","))


class Notes:
    """A report of what an import guessed or left out, as items under headings."""

    def __init__(self) -> None:
        self.items: dict[str, Counter[str]] = {}

    def add(self, heading: str, item: str) -> None:
        self.items.setdefault(heading, Counter())[item] += 1

    def listed(self) -> list[tuple[str, list[str]]]:
        return [
            (heading, [f"{item} ({n:,} times)" if n > 1 else item for item, n in items.items()])
            for heading, items in self.items.items()
        ]


@dataclass(frozen=True, slots=True)
class IncomingComment:
    text: str
    author: str = ""
    created: str = ""


@dataclass(frozen=True, slots=True)
class IncomingLink:
    """A link from the task being read to `other`, as in "this task blocks other"."""

    type: str
    other: str
    # If Driftline lacks this kind of link, this holds the file's own word for it.
    stands_for: str = ""


class Hold(NamedTuple):
    """Why the source would not hand a task out, though it is open."""

    reason: str
    holds_subtasks: bool = False


ARCHIVED = Hold("archived", holds_subtasks=True)
TEMPLATE = Hold("a template", holds_subtasks=True)
PINNED = Hold("pinned")


@dataclass(slots=True)
class IncomingTask:
    place: str = field(compare=False)  # such as "Row 7"
    title: str = ""
    key: str = ""
    description: str = ""
    sections: tuple[tuple[str, str], ...] = ()  # further texts, each with its heading
    criteria: str = ""
    parent: str = ""  # its key or its title
    due_date: str = ""
    defer_until: str = ""
    hold: Hold | None = None
    # True for a subtask that has no status of its own, other than finished or not.
    follows_parent: bool = False
    status: str = ""
    status_group: str = ""  # a coarser status, for when the status itself is unknown
    priority: str = ""
    type: str = ""
    created: str = ""
    updated: str = ""
    url: str = ""
    labels: list[str] = field(default_factory=list)
    # Each tuple holds one person's names, such as their login and their full name.
    assignees: list[tuple[str, ...]] = field(default_factory=list)
    comments: list[IncomingComment] = field(default_factory=list)
    links: list[IncomingLink] = field(default_factory=list)
    # These values have no field in Driftline, so they go into the task's history.
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def is_from_driftline(self) -> bool:
        return f"/tasks/{self.key}/?org=" in self.url


@dataclass(frozen=True)
class Format:
    name: str
    # A file can continue an earlier import only if their formats have the same family.
    family: str
    # True if keys such as `SHOP-1` are unlikely to clash with another source's, unlike a bare `1`.
    has_distinctive_keys: bool
    # What the tool means by its own priorities, where other tools mean something else.
    priorities: Mapping[str, str] = field(default_factory=dict)
