"""Writing the rows of sections. Call these inside `writing`, and store the requirements after."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone

from accounts.lib import prepared
from planning.models import ChangeKind, Initiative, Section, SectionKind, Task
from planning.models.texts import LONG_TEXT, Reference, Series, StoredText
from planning.richtext.meaning import meaning_digest
from planning.richtext.reading import title_of
from planning.services.history.batching import batched
from planning.services.history.journal import Journal
from planning.services.history.recording import save_fields
from planning.services.tracing import drift


class Content(NamedTuple):
    """A section's text, with what has to be parsed out of it before the write lock is taken."""

    text: str
    title: str
    meaning: str
    # What history will need of the old text and the new one, if that was worked out ahead.
    versions: Sequence[StoredText] = ()
    references: Mapping[str, Reference] = {}

    @staticmethod
    def of(text: str) -> "Content":
        return Content(text, title_of(text), meaning_digest(text))

    def replacing(self, section: Section, organization_pk: int) -> "Content":
        """Compress both texts now. The result holds only for this version of the section."""
        series = Series(organization_pk, section.public_id, "content")
        long_texts = (text for text in (section.content, self.text) if len(text) >= LONG_TEXT)
        references = {text: series.add(text) for text in long_texts}
        return self._replace(versions=series.unsaved, references=references)


BLANK = Content("", "", "")


class NewPair(NamedTuple):
    prd: Section
    tech_spec: Section


def append_pairs(
    journal: Journal, initiative: Initiative, contents: Sequence[Content]
) -> list[NewPair]:
    """Append PRD sections, each with an empty Tech Spec section as its pair."""
    if not contents:
        return []

    prd = append(journal, initiative, SectionKind.PRD, [(each, None) for each in contents])
    pairs = append(journal, initiative, SectionKind.TECH_SPEC, [(BLANK, each) for each in prd])
    for section in prd:
        announce(journal, section, "section created")
    return list(map(NewPair, prd, pairs))


def append(
    journal: Journal,
    initiative: Initiative,
    kind: SectionKind,
    wanted: Sequence[tuple[Content, Section | None]],
) -> list[Section]:
    """Append sections, each given as its content and the PRD section that it is the pair of."""
    siblings = Section.with_deleted.filter(initiative=initiative, kind=kind)
    last_position = siblings.aggregate(last=Max("position"))["last"] or 0

    meanings = {}
    sections = [
        prepared.new_row(
            Section,
            initiative=initiative,
            kind=kind,
            position=position,
            content=content.text,
            title=content.title,
            prd_section=prd_section,
        )
        for position, (content, prd_section) in enumerate(wanted, last_position + 1)
    ]
    prepared.insert(sections)

    for section, (content, _) in zip(sections, wanted, strict=True):
        change = journal.record(section, ChangeKind.CREATED)
        change.note_inserted(section)
        meanings[section] = change, content.meaning

    drift.sections_created(meanings)
    return sections


def rewrite(
    journal: Journal, contents: Mapping[Section, Content], *, is_minor: bool = False
) -> list[Task]:
    """Store new contents, and return the tasks that drift from these sections as a whole.

    The caller refreshes the sections' digests first.
    """
    kind, rewritten = ChangeKind.MINOR_EDIT if is_minor else ChangeKind.UPDATED, {}
    with batched():
        for section, content in contents.items():
            if content.text != section.content:
                change = journal.record(section, kind)
                change.assign(section, content=content.text, title=content.title)
                change.stored_texts = content.references
                change.save_new_version()
                announce(journal, section, "section updated")
                rewritten[section] = change, content.meaning

    prepared.insert([row for section in rewritten for row in contents[section].versions])
    return drift.sections_rewritten(journal, rewritten, is_minor=is_minor)


def with_blank_pair(section: Section) -> list[Section]:
    """List what to delete so that a PRD section's empty pair does not stay as a blank row."""
    pair = section.pair
    return [section, pair] if pair and pair.is_empty and pair.prd_section_id else [section]


def delete(journal: Journal, sections: list[Section]) -> None:
    """Delete sections. The pair of one stays, unpaired, unless it is among them."""
    doomed = set(sections)
    for section in sections:
        announce(journal, section, "section deleted")
        if (pair := section.pair) and pair not in doomed:
            tech_spec = pair if section.kind == SectionKind.PRD else section
            journal.record(pair, ChangeKind.UNPAIRED).update([tech_spec], prd_section=None)

    mark_deleted(journal, sections)


def mark_deleted(journal: Journal, sections: list[Section]) -> None:
    changes = {section: journal.record(section, ChangeKind.DELETED) for section in sections}
    now = timezone.now()
    for section, change in changes.items():
        change.assign(section, deleted_at=now)

    save_fields(sections, "deleted_at")
    drift.sections_deleted(journal, changes)


def announce(journal: Journal, section: Section, action: str) -> None:
    journal.announce_initiative(
        section.initiative,
        action,
        sectionId=section.public_id,
        sectionKind=section.kind,
        title=section.title,
    )
