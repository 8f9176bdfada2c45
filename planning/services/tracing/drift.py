"""What a section's change does to the tasks pinned to it. Call these inside `writing`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db.models import (
    BooleanField,
    Exists,
    ExpressionWrapper,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)
from django.utils import timezone

from accounts.actor import Actor
from accounts.lib.prepared import batches_of, insert, new_row, prepared
from notifications.models import EventPriority, EventType
from planning.models import (
    Change,
    ChangeKind,
    Pin,
    RequirementPin,
    Revision,
    Section,
    SectionKind,
    Task,
)
from planning.richtext.meaning import COMPARISON, meaning_digest
from planning.services.history.batching import batched
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, batches_of_pks, save_fields


def new_revision(
    actor: Actor, section: Section, meaning: str, *, is_minor: bool = False
) -> Revision:
    return new_row(
        Revision,
        section=section,
        section_public_id=section.public_id,
        kind=section.kind,
        version=section.version,
        title=section.title,
        content=section.content,
        meaning=meaning,
        comparison=COMPARISON,
        is_minor=is_minor,
        author=actor.member,
        door=actor.credential.door,
    )


def pins_on(sections: Collection[Section]) -> list[Pin]:
    by_pk: dict[Any, Section] = {section.pk: section for section in sections}
    pins = [pin for pks in batches_of(list(by_pk)) for pin in pins_with_revisions(pks)]
    for pin in pins:
        pin.section = by_pk[pin.section_id]
    return sorted(pins, key=lambda pin: (pin.task_id, pin.pk))


@prepared
def pins_with_revisions(section_pks: list[int]) -> QuerySet[Pin]:
    pins = Pin.objects.filter(section__in=section_pks)
    pins = pins.select_related("task__project", "revision", "first_revision")
    long_texts = (
        "task__description",
        "task__project__description",
        "revision__content",
        "first_revision__content",
    )
    return pins.defer(*long_texts)


def sections_created(created: Mapping[Section, tuple[Recorder, str]]) -> None:
    """Give new sections their first revisions. Each comes with its change and its digest."""
    revisions = [
        new_revision(change.actor, each, meaning) for each, (change, meaning) in created.items()
    ]
    insert(revisions)

    # Whoever implements a PRD section implements its new pair.
    tasks_on = defaultdict(list)
    for pin in pins_on([each.prd_section for each in created if each.prd_section]):
        tasks_on[pin.section_id].append(pin.task)

    for (section, (change, _)), revision in zip(created.items(), revisions, strict=True):
        change.note_inserted(revision)
        tasks = tasks_on[section.prd_section_id]
        change.insert([Pin(task=task, section=section, revision=revision) for task in tasks])


def refresh_digests(section: Section) -> None:
    """Redo the digests that an edit will compare, if an earlier comparison made them."""
    pins = section.pins.all()
    in_use = (
        Q(version=section.version)
        | Q(pk__in=pins.values("revision"))
        | Q(pk__in=pins.values("first_revision"))
    )
    for revision in section.revisions.filter(in_use).exclude(comparison=COMPARISON):
        revision.meaning, revision.comparison = meaning_digest(revision.content), COMPARISON
        revision.save(update_fields=["meaning", "comparison"])


def with_text(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    """Keep those that say something. A text whose edit has been undone does not count."""
    undone_edit = Change.objects.filter(
        subject_id=OuterRef("section_public_id"),
        version=OuterRef("version"),
        version__gt=1,
        is_undone=True,
        values__has_key="content",
    )
    return revisions.exclude(meaning="").exclude(Exists(undone_edit))


def has_had_text(section: Section) -> bool:
    return with_text(section.revisions.all()).exists()


def accepts(pin: Pin, meaning: str) -> bool:
    return any(each and each.meaning == meaning for each in (pin.revision, pin.first_revision))


def pins_that_would_drift(section: Section, meaning: str) -> list[Pin]:
    """List the pins that a text with this digest would drift. Refresh the digests first."""
    is_unchanged = section.revisions.filter(version=section.version, meaning=meaning).exists()
    if is_unchanged or not has_had_text(section):
        return []
    return [pin for pin in pins_on([section]) if not accepts(pin, meaning)]


def sections_rewritten(
    journal: Journal, rewritten: Mapping[Section, tuple[Recorder, str]], *, is_minor: bool
) -> list[Task]:
    """Add revisions and update the pins. Each section comes with its change and its digest.

    Return the live tasks that are left drifted.
    """
    if not rewritten:
        return []

    pasts = pasts_of(rewritten)
    revisions = [
        new_revision(change.actor, each, meaning, is_minor=is_minor)
        for each, (change, meaning) in rewritten.items()
    ]
    for revision, (change, _) in zip(revisions, rewritten.values(), strict=True):
        revision.stored_content = change.stored_texts.get(revision.content)
    insert(revisions)

    pins, pins_by_section = pins_on(rewritten), defaultdict(list)
    for pin in pins:
        pins_by_section[pin.section].append(pin)

    drifted: dict[Task, Recorder] = {}
    cleared: dict[Task, Recorder] = {}
    with batched():
        for (section, (change, _)), revision in zip(rewritten.items(), revisions, strict=True):
            change.note_inserted(revision)
            own, past = pins_by_section[section], pasts[section.pk]
            move_pins(change, own, revision, past)

            if revision.meaning != past.latest.meaning:
                left = [pin for pin in own if not accepts(pin, revision.meaning)]
                back = [pin for pin in own if pin.is_drifted and accepts(pin, revision.meaning)]
                change.update(left, is_drifted=True)
                change.update(back, is_drifted=False)
                drifted |= {pin.task: change for pin in left}
                cleared |= {pin.task: change for pin in back}

    update_drift_and_notify(journal, ChangeKind.SPEC_CHANGED, drifted)
    update_drift_and_notify(journal, ChangeKind.SPEC_CHANGED_BACK, cleared)
    return [pin.task for pin in pins if pin.is_drifted and not pin.task.deleted_at]


class Past(NamedTuple):
    """What a section's revisions were before an edit."""

    latest: Revision
    has_had_text: bool


def pasts_of(sections: Collection[Section]) -> dict[int | None, Past]:
    batches = batches_of_pks(sections)
    has_text = dict(row for pks in batches for row in latest_revisions_and_texts(pks))
    latest = (each for pks in batches_of(list(has_text)) for each in revisions_by_pk(pks))
    return {each.section_id: Past(each, has_text[each.pk]) for each in latest}


@prepared
def latest_revisions_and_texts(section_pks: list[int]) -> QuerySet[Section, tuple[int, bool]]:
    """Give each section's latest revision, and whether any of its revisions has had text."""
    own = Revision.objects.filter(section=OuterRef("pk"))
    return Section.with_deleted.filter(pk__in=section_pks).values_list(
        Subquery(own.order_by("-version").values("pk")[:1]), Exists(with_text(own))
    )


@prepared
def revisions_by_pk(pks: list[int]) -> QuerySet[Revision]:
    return Revision.objects.filter(pk__in=pks).defer("content")


def move_pins(change: Recorder, pins: list[Pin], revision: Revision, past: Past) -> None:
    """Move the pins that have not drifted to the latest revision that they are to rest on."""
    following = [pin for pin in pins if not pin.is_drifted]

    if not past.has_had_text:
        change.update(following, revision=revision)
        # What was proven of a blank section says nothing of the rules that fill it.
        if revision.kind == SectionKind.PRD and revision.meaning:
            change.update(following, pinned_at=timezone.now())
    elif revision.is_minor:
        for pin in following:
            change.assign(pin, revision=revision, first_revision=pin.first_revision or pin.revision)
        save_fields(following, "revision", "first_revision")
    elif revision.meaning != past.latest.meaning:
        # An earlier comparison may have seen no difference where this one does. That stands.
        lagging = [pin for pin in following if not accepts(pin, past.latest.meaning)]
        change.update(lagging, revision=past.latest)


def rests_on_text(pin: Pin) -> bool:
    """Tell whether the task loses anything if the section goes. A blank one is no loss."""
    return bool(pin.revision.meaning) or pin.is_drifted


def sections_deleted(journal: Journal, changes: Mapping[Section, Recorder]) -> None:
    pins_by_section = defaultdict(list)
    for pin in pins_on(changes.keys()):
        pins_by_section[pin.section].append(pin)

    causes: dict[Task, Recorder] = {}
    with batched():
        for section, change in changes.items():
            pins = pins_by_section[section]
            change.remove([pin for pin in pins if not rests_on_text(pin)])

            kept = [pin for pin in pins if rests_on_text(pin)]
            change.update(kept, section=None, is_drifted=True)
            causes |= {pin.task: change for pin in kept}

    update_drift_and_notify(journal, ChangeKind.SPEC_DELETED, causes)


def has_drifted_pin(task: Task) -> bool:
    return drift_states([task])[task.pk].has_drifted_pin


class DriftState(NamedTuple):
    is_flagged: bool
    has_drifted_pin: bool


def drift_states(tasks: Collection[Task]) -> dict[int, DriftState]:
    batches = batches_of_pks(tasks)
    return {
        pk: DriftState(flag, pin) for pks in batches for pk, flag, pin in stored_drift_states(pks)
    }


@prepared
def stored_drift_states(task_pks: list[int]) -> QuerySet[Task, tuple[int, bool, bool]]:
    of_section, of_requirement = (
        Exists(table.filter(task=OuterRef("pk"), is_drifted=True))
        for table in (Pin.objects, RequirementPin.objects)
    )
    of_either = ExpressionWrapper(of_section | of_requirement, BooleanField())
    return Task.objects.filter(pk__in=task_pks).values_list("pk", "is_drifted", of_either)


def update_drift_and_notify(
    journal: Journal,
    kind: ChangeKind,
    causes: Mapping[Task, Recorder],
    requirements: Mapping[Task, list[str]] | None = None,
) -> None:
    """Set each task's `is_drifted` from its pins.

    `causes` has the change that affected each task, and `requirements` the keys that it affected.
    """
    states, changed = drift_states(causes), []

    for task, cause in causes.items():
        named: dict[str, Any] = {"requirements": requirements[task]} if requirements else {}
        # A deleted task gets neither a line in its history nor an event.
        change = cause if task.deleted_at else journal.record(task, kind, **named)
        # The same write may have updated the task already, through its other pins.
        task.is_drifted = states[task.pk].is_flagged
        if change.assign(task, is_drifted=states[task.pk].has_drifted_pin):
            changed.append(task)

        if not task.deleted_at:
            journal.announce_task(
                task,
                EventType.TASK_UPDATED,
                priority=EventPriority.HIGH if task.is_drifted else EventPriority.NORMAL,
                action=kind.label,
                drifted=task.is_drifted,
                **named,
            )

    save_fields(changed, "is_drifted")
