"""Long texts in history, stored as differences, so that a small edit takes little room.

The versions of one text form a series. Each is compressed against an earlier one: that whose
number is its own without the lowest set bit. Reading version 1,000 thus takes seven steps, and
no version is ever rewritten. The two fields below hide all this, and always give whole texts.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import zstandard
from django.db import models
from django.db.models import QuerySet

from accounts.lib.prepared import insert, prepared
from accounts.models import Member, Organization

# A shorter text is not worth the queries.
LONG_TEXT = 2_000
TEXT_FIELDS = {"description", "content", "text", "context", "first_text", "first_context"}
# A text that is among the latest versions of its series is not stored again.
VERSIONS_SEARCHED = 8
REFERENCE_KEY = "storedText"
# It opens a reference in a column of text. A text that itself opens with it gets it twice.
REFERENCE_MARK = f"\x02{REFERENCE_KEY}"


class StoredText(models.Model):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    # The public id of the row whose text this is, and which of its texts.
    owner_id = models.CharField(max_length=24)
    name = models.CharField(max_length=150)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    difference = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner_id", "name", "number"], name="one_text_a_number")
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.number} of {self.owner_id}"


class Reference(NamedTuple):
    owner_id: str
    name: str
    number: int
    digest: str


@prepared
def latest_versions(owner_id: str, name: str) -> QuerySet[StoredText, tuple[str, int]]:
    series = StoredText.objects.filter(owner_id=owner_id, name=name)
    return series.order_by("-number").values_list("digest", "number")[:VERSIONS_SEARCHED]


@prepared
def differences(owner_id: str, name: str, numbers: list[int]) -> QuerySet[StoredText, tuple[Any]]:
    series = StoredText.objects.filter(owner_id=owner_id, name=name)
    return series.filter(number__in=numbers).order_by("number").values_list("difference")


def base_of(number: int) -> int:
    return number & (number - 1)


def as_dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)


def rebuild(owner_id: str, name: str, number: int) -> bytes:
    """Return a version's bytes, which are empty if its series has been erased."""
    steps = [number]
    while steps[-1]:
        steps.append(base_of(steps[-1]))

    text = b""
    for (difference,) in differences(owner_id, name, steps):
        text = zstandard.ZstdDecompressor(as_dictionary(text)).decompress(difference)
    return text


@lru_cache(maxsize=16)
def load_text(reference: Reference) -> str:
    """The digest is part of the cache's key, since a write that is rolled back frees its number."""
    return rebuild(reference.owner_id, reference.name, reference.number).decode()


class Series:
    """The versions of one text. The rows of those that are added wait in `unsaved`."""

    def __init__(self, organization_pk: int, owner_id: str, name: str) -> None:
        self.organization_pk, self.owner_id, self.name = organization_pk, owner_id, name
        self.numbers = dict(latest_versions(owner_id, name))
        self.added: dict[int, bytes] = {}
        self.unsaved: list[StoredText] = []

    def add(self, text: str) -> Reference:
        """Add a version, unless it is among the latest."""
        content = text.encode()
        digest = hashlib.sha256(content).hexdigest()[:32]
        if digest in self.numbers:
            return Reference(self.owner_id, self.name, self.numbers[digest], digest)

        number = max(self.numbers.values(), default=-1) + 1
        base = as_dictionary(self.content_of(base_of(number)) if number else b"")
        difference = zstandard.ZstdCompressor(dict_data=base, write_checksum=True).compress(content)

        reference = Reference(self.owner_id, self.name, number, digest)
        self.numbers[digest], self.added[number] = number, content
        self.unsaved.append(
            StoredText(
                organization_id=self.organization_pk, difference=difference, **reference._asdict()
            )
        )
        return reference

    def content_of(self, number: int) -> bytes:
        return self.added.get(number) or rebuild(self.owner_id, self.name, number)


def store_text(organization_pk: int, owner_id: str, name: str, text: str) -> Reference:
    """Add a version to a series, unless it is there. Call this under the write lock."""
    series = Series(organization_pk, owner_id, name)
    reference = series.add(text)
    insert(series.unsaved)
    return reference


class WrittenReference(str):
    """A reference as a column of text holds it."""


class RevisionText(models.TextField):
    """The content of a revision. A section's first is stored whole, as most never get a second."""

    def pre_save(self, model_instance: Any, add: bool) -> Any:
        revision, text = model_instance, super().pre_save(model_instance, add)
        if not (add and revision.section_id and revision.version > 1 and len(text) >= LONG_TEXT):
            return text

        reference = revision.stored_content or store_text(
            revision.author.organization_id, revision.section_public_id, "content", text
        )
        return WrittenReference(REFERENCE_MARK + json.dumps(reference))

    def get_prep_value(self, value: Any) -> Any:
        if isinstance(value, WrittenReference):
            return str(value)
        text = super().get_prep_value(value)
        return REFERENCE_MARK + text if text and text.startswith(REFERENCE_MARK) else text

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        if not (value and value.startswith(REFERENCE_MARK)):
            return value
        rest = value.removeprefix(REFERENCE_MARK)
        return rest if rest.startswith(REFERENCE_MARK) else load_text(Reference(*json.loads(rest)))


# Given the owner's id, the text's name and a field's value, it returns what is to take its place.
Swap = Callable[[str, str, Any], Any]


def with_texts_swapped(stored: Any, subject_id: str, swap: Swap) -> Any:
    """Copy a change's `values` or its `parts`, with each text field passed through `swap`."""
    if isinstance(stored, dict):
        return stored | {
            name: [swap(subject_id, name, side) for side in stored[name]]
            for name in sorted(TEXT_FIELDS & stored.keys())
        }
    return [part_with_texts_swapped(part, swap) for part in stored]


def part_with_texts_swapped(part: dict[str, Any], swap: Swap) -> dict[str, Any]:
    if TEXT_FIELDS.isdisjoint(part["before"] or ()) and TEXT_FIELDS.isdisjoint(part["after"] or ()):
        return part

    owner_id, prefix = part["key"][0], ""
    if part["table"] == "requirement-pin":
        # A pin holds its requirement's wording, and that is erased with the requirement.
        owner_id = part["key"][1]
    elif part["table"] == "criterion":
        prefix = f"{part['key'][1]}/"

    return part | {
        side: fields | {name: swap(owner_id, prefix + name, fields[name]) for name in sorted(names)}
        for side in ("before", "after")
        if (fields := part[side]) and (names := TEXT_FIELDS & fields.keys())
    }


def with_texts_stored(
    stored: Any, action: str, subject_id: str, author: Member, known: Mapping[str, Reference] = {}
) -> Any:
    """Store the long texts in a new change's `values` or `parts`, and refer to them instead.

    A creation is stored whole, as it repeats nothing. The `known` texts are stored already.
    """
    if not stored or action in ("created", "imported"):
        return stored

    def packed(owner_id: str, name: str, value: Any) -> Any:
        if not (isinstance(value, str) and len(value) >= LONG_TEXT):
            return value
        reference = known.get(value) or store_text(author.organization_id, owner_id, name, value)
        return {REFERENCE_KEY: reference}

    if isinstance(stored, dict):
        return with_texts_swapped(stored, subject_id, packed)
    return [part_with_texts_swapped(e, packed) if has_long_text(e) else e for e in stored]


def has_long_text(part: dict[str, Any]) -> bool:
    for fields in (part["before"], part["after"]):
        for value in fields.values() if fields else ():
            if isinstance(value, str) and len(value) >= LONG_TEXT:
                return True
    return False


class ChangeJSON(models.JSONField):
    """A change's `values` or `parts`."""

    def pre_save(self, model_instance: Any, add: bool) -> Any:
        change, stored = model_instance, super().pre_save(model_instance, add)
        if not (add and stored):
            return stored
        return with_texts_stored(stored, change.action, change.subject_id, change.member)

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        def unpacked(owner_id: str, name: str, side: Any) -> Any:
            return load_text(Reference(*side[REFERENCE_KEY])) if isinstance(side, dict) else side

        stored = super().from_db_value(value, expression, connection)
        # A query for one key gets that key's value as it is stored.
        is_whole = not isinstance(expression, models.Transform)
        if is_whole and isinstance(value, str) and REFERENCE_KEY in value:
            return with_texts_swapped(stored, "", unpacked)
        return stored
