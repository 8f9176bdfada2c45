"""Erasing a deleted initiative. It is the one write that cannot be reversed."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from accounts.actor import Actor
from accounts.errors import NotFound, quoted
from accounts.lib import prepared
from accounts.lib.long_work import long_work
from accounts.lib.prepared import batches_of
from accounts.scopes import Scope
from notifications.models import Event, EventType
from planning.models import (
    Change,
    ChangeKind,
    Initiative,
    Media,
    Pin,
    Repository,
    Requirement,
    RequirementPin,
    Revision,
    Section,
    SectionKind,
    StoredText,
    SyncedFile,
)
from planning.refusals import Code
from planning.richtext.meaning import digest_of_words
from planning.services.history import deletions, receipts
from planning.services.history.journal import writing
from planning.services.history.recording import save_fields

INITIATIVE_NAME, SECTION_NAME = "an erased initiative", "an erased section"


def erase_initiative(actor: Actor, *, initiative_id: str) -> Initiative:
    """Erase a deleted initiative at once, and return it as it was."""
    actor.require(Scope.DELETE_INITIATIVES)

    initiative = deletions.access_deleted_initiative(actor, initiative_id)
    if not erase(actor, initiative):
        raise NotFound(
            f"Initiative {quoted(initiative_id)} not found.", code=Code.INITIATIVE_NOT_FOUND
        )
    return initiative


def erase_overdue() -> None:
    """Erase the initiatives whose time is up, and erased text that no task pins any longer."""
    overdue = Initiative.with_deleted.filter(deleted_at__lte=deletions.erasure_cutoff())
    for initiative in overdue.select_related("creator__organization").defer("description"):
        erase(Actor.of_the_server(initiative.creator), initiative)

    # A section that release 1.0.0 deleted has no row either, but it still has its history.
    has_history = Exists(Change.objects.filter(subject_id=OuterRef("section_public_id")))
    remove_unpinned(Revision.objects.filter(~has_history, section=None))


@long_work()
def erase(actor: Actor, initiative: Initiative) -> bool:
    """Remove a deleted initiative, its sections, and their text wherever Driftline copied it.

    A revision stays for as long as a task pins it. Return False, with nothing changed, if the
    initiative has been restored or erased since it was read.
    """
    sections = Section.with_deleted.filter(initiative=initiative)
    names = dict.fromkeys(sections.values_list("public_id", flat=True), SECTION_NAME)
    names[initiative.public_id] = INITIATIVE_NAME

    # These searches are slow, and nothing new can name an initiative while it is deleted.
    receipt_pks = receipts.receipts_that_mention(actor.organization, names.keys())
    requirements = Requirement.with_deleted.filter(section__initiative=initiative)
    mentioned = names | dict(requirements.values_list("public_id", "key"))
    change_pks = changes_that_name(initiative, mentioned)

    with writing(actor) as journal:
        row = Initiative.with_deleted.filter(pk=initiative.pk, deleted_at=initiative.deleted_at)
        record = row.defer("description").first()
        if record is None:
            return False

        Change.objects.filter(subject_id__in=names.keys()).delete()
        rename_in_history(change_pks, mentioned)
        rename_in_events(actor, initiative)
        receipts.void(receipt_pks)

        forget_synced_files(initiative)
        keep_pinned_wordings(actor, initiative)
        Pin.objects.filter(first_revision__section__initiative=initiative).update(
            first_revision=None
        )
        remove_unpinned(Revision.objects.filter(section__initiative=initiative))
        remove_stored_texts(initiative, list(mentioned))
        for picture in Media.objects.filter(initiative=initiative):
            transaction.on_commit(partial(picture.file.delete, save=False), robust=True)
        row.only("pk").delete()

        record.name = INITIATIVE_NAME.capitalize()
        journal.record(record, ChangeKind.ERASED)

    return True


def forget_synced_files(initiative: Initiative) -> None:
    """Remove the copies of its files. If the repository still has them, a sync brings them in."""
    revisions = Revision.objects.filter(section__initiative=initiative).exclude(source_path="")
    sources = {initiative.source_path, *revisions.values_list("source_path", flat=True)}
    folder = Repository.objects.filter(project=initiative.project_id).values_list("folder").first()

    paths = {path.removeprefix(f"{folder[0]}/") for path in sources} if folder else set()
    SyncedFile.objects.filter(project=initiative.project_id, path__in=paths).delete()


def keep_pinned_wordings(actor: Actor, initiative: Initiative) -> None:
    """Turn each pin of a requirement into one of a deleted section that had just its wording.

    The task then stays drifted, and can still show what it rested on.
    """
    stored = RequirementPin.objects.filter(requirement__section__initiative=initiative)
    pins = list(stored.select_related("requirement"))
    revisions = [
        Revision(
            section_public_id=pin.requirement.public_id,
            kind=SectionKind.PRD,
            version=version,
            title=pin.requirement.label,
            content=pin.text,
            meaning=digest_of_words((pin.text,)),
            author=actor.member,
            door=actor.credential.door,
        )
        for version, pin in enumerate(pins, 1)
    ]
    prepared.insert(revisions)
    prepared.insert(
        [
            Pin(task_id=pin.task_id, revision=revision, is_drifted=True)
            for pin, revision in zip(pins, revisions, strict=True)
        ]
    )
    stored.delete()


def remove_unpinned(revisions: QuerySet[Revision]) -> None:
    revisions.filter(pins=None).only("pk").delete()


def remove_stored_texts(initiative: Initiative, owner_ids: list[str]) -> None:
    """Remove every version of these rows' texts. A revision that stays gets its text whole."""
    pinned = Revision.objects.filter(section__initiative=initiative)
    for pk, content in list(pinned.values_list("pk", "content")):
        Revision.objects.filter(pk=pk).update(content=content)

    for batch in batches_of(owner_ids):
        StoredText.objects.filter(owner_id__in=batch).delete()


def changes_that_name(initiative: Initiative, names: dict[str, str]) -> list[int]:
    """Find the changes of other subjects that give the name of the initiative or of a section."""
    others = Change.objects.filter(project=initiative.project_id).exclude(subject_id__in=names)
    candidates = others.alias(
        values_text=Cast("values", TextField()), parts_text=Cast("parts", TextField())
    ).filter(
        Q(values_text__contains=initiative.public_id)
        | Q(parts_text__contains=initiative.public_id)
        | Q(parts_text__contains='"section"')
        | Q(parts_text__contains='"requirement-pin"')
    )
    return [
        pk
        for pk, *stored in candidates.values_list("pk", "values", "parts").iterator()
        if renamed(stored, names) != stored
    ]


def rename_in_history(change_pks: list[int], names: dict[str, str]) -> None:
    changes = list(Change.objects.in_bulk(change_pks).values())
    for change in changes:
        change.values, change.parts = renamed([change.values, change.parts], names)
    save_fields(changes, "values", "parts")


def renamed(stored: Any, names: dict[str, str]) -> Any:
    """Copy a value of history, with these names for the rows it refers to, and no pinned text."""
    match stored:
        case {"table": "requirement-pin", "key": [_, str(public_id)]} if public_id in names:
            sides = {side: stored[side] for side in ("before", "after") if stored[side]}
            return stored | {
                side: {name: "" if isinstance(value, str) else value for name, value in old.items()}
                for side, old in sides.items()
            }
        case {"id": str(public_id), "name": _} if public_id in names:
            return stored | {"name": names[public_id]}
        case dict():
            return {key: renamed(value, names) for key, value in stored.items()}
        case list():
            return [renamed(value, names) for value in stored]
    return stored


def rename_in_events(actor: Actor, initiative: Initiative) -> None:
    """Keep the events, since an agent may have yet to hear of the deletion."""
    about_it = Event.objects.filter(
        organization=actor.organization,
        type=EventType.INITIATIVE_UPDATED,
        payload__initiativeId=initiative.public_id,
    )
    names = {"name": INITIATIVE_NAME, "title": SECTION_NAME}

    events = list(about_it)
    for event in events:
        event.payload |= {key: name for key, name in names.items() if key in event.payload}
    save_fields(events, "payload")
