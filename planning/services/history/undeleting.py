"""Bringing back deleted sections and initiatives, as a new change."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import F, Q
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import Change, ChangeKind, Initiative, Section, SectionKind, Task
from planning.refusals import Code
from planning.services.history import deletions
from planning.services.history.journal import Journal
from planning.services.history.preparing import writing_prepared
from planning.services.history.recording import Recorder, save_fields
from planning.services.specs.access import access_any_section, access_section_even_deleted
from planning.services.specs.storing import announce
from planning.services.tracing.repinning import Relinked, restore_pins
from planning.services.tracing.requirement_plans import plan_restoration
from planning.services.tracing.requirement_repinning import restore_requirements


class RestoredSection(NamedTuple):
    section: Section
    links: Relinked


class RestoredInitiative(NamedTuple):
    initiative: Initiative
    reattached_tasks: int
    links: Relinked


class Restoration:
    """Deleted sections of one initiative, parsed before the write lock is taken."""

    def __init__(self, initiative: Initiative, sections: list[Section]) -> None:
        for section in sections:
            section.initiative = initiative

        self.sections = sections
        self.prd_sections = [each for each in sections if each.kind == SectionKind.PRD]
        self.plan = plan_restoration(initiative, self.prd_sections)

    def is_current(self) -> bool:
        return self.plan.is_current

    def apply(self, journal: Journal) -> Relinked:
        """Bring them back, with their pairings, requirements and task links.

        Each has kept its place, which `specs.places` sees to.
        """
        changes = {each: journal.record(each, ChangeKind.RESTORED) for each in self.sections}
        for section, change in changes.items():
            change.assign(section, deleted_at=None)
        save_fields(self.sections, "deleted_at")

        links = restore_pins(journal, changes, new_pairs=pair_again(changes))
        of_prd = {each: changes[each] for each in self.prd_sections}
        return links.joined_with(restore_requirements(journal, self.plan, of_prd))


def undelete_section(actor: Actor, *, section_id: str) -> RestoredSection:
    """Bring back a deleted section, and its pair if the two were deleted together."""
    actor.require(Scope.EDIT_INITIATIVES)

    def prepare() -> Restoration:
        section = access_section_even_deleted(actor, section_id)
        if section.deleted_at is None:
            raise Invalid(f"Section {section.public_id} is not deleted.", code=Code.NOT_DELETED)

        # Deleting only one of a pair unpairs them, so this pair is deleted too.
        return Restoration(section.initiative, [section, *filter(None, [section.pair])])

    with writing_prepared(actor, prepare, Restoration.is_current) as (journal, restoration):
        for section in restoration.sections:
            announce(journal, section, "section restored")
        links = restoration.apply(journal)
        return RestoredSection(access_any_section(actor, section_id), links)


def undelete_initiative(actor: Actor, *, initiative_id: str) -> RestoredInitiative:
    """Bring back a deleted initiative, with the sections and tasks that its deletion took."""
    actor.require(Scope.EDIT_INITIATIVES)

    def find() -> tuple[Initiative, Change]:
        initiative = deletions.access_deleted_initiative(actor, initiative_id)
        return initiative, deletions.latest_deletions([initiative])[initiative.public_id]

    def prepare() -> Restoration:
        initiative, deletion = find()
        deleted_with_it = Change.objects.filter(
            change_set=deletion.change_set_id, subject_type="section", kind=ChangeKind.DELETED
        )
        own = Section.with_deleted.filter(initiative=initiative)
        found = own.filter(public_id__in=deleted_with_it.values("subject_id"))
        return Restoration(initiative, list(found.order_by("pk")))

    with writing_prepared(actor, prepare, Restoration.is_current) as (journal, restoration):
        initiative, deletion = find()
        change = journal.record(initiative, ChangeKind.RESTORED)
        change.update([initiative], deleted_at=None)
        reattached = reattach_tasks(journal, change, initiative, deletion)
        journal.announce_initiative(initiative, "restored")
        return RestoredInitiative(initiative, reattached, restoration.apply(journal))


def pair_again(changes: Mapping[Section, Recorder]) -> dict[Section, Recorder]:
    """Pair restored sections with their former pairs, where those are live and free.

    Return the Tech Spec sections that were paired, each with the change that did it.
    """
    if not changes:
        return {}

    restored = {section.pk: section for section in changes}
    live = Section.objects.filter(initiative=next(iter(changes)).initiative_id)
    unpaired = live.filter(prd_section=None, tech_spec_section=None).defer("content")
    free = {each.public_id: restored.get(each.pk, each) for each in unpaired}

    # A Tech Spec section only ever has the pair that it was created with.
    tech_spec_ids = [key for key, each in free.items() if each.kind == SectionKind.TECH_SPEC]
    creations = Change.objects.filter(subject_id__in=tech_spec_ids, values__has_key="prd_section")
    pairings = creations.order_by("-pk").values_list("subject_id", "values__prd_section")

    paired = {}
    for tech_spec_id, (before, after) in pairings:
        prd_id = (before or after)["id"]
        if prd_id not in free or tech_spec_id not in free:
            continue

        if change := changes.get(free[tech_spec_id]) or changes.get(free[prd_id]):
            tech_spec = free.pop(tech_spec_id)
            change.update([tech_spec], prd_section=free.pop(prd_id))
            paired[tech_spec] = change

    return paired


def reattach_tasks(
    journal: Journal, change: Recorder, initiative: Initiative, deletion: Change
) -> int:
    """Put back the detached tasks that have not been put elsewhere since. Count the live ones."""
    moves = Q(subject_type="task", values__has_key="initiative")
    same_write = Change.objects.filter(moves, change_set=deletion.change_set_id)

    # One undo may have taken tasks out of several initiatives.
    left = same_write.values_list("subject_id", "values__initiative")
    detached = {task for task, (old, _) in left if old and old["id"] == initiative.public_id}
    detached |= {part["key"][0] for part in deletion.parts if part["table"] == "task"}
    moved_since = deletions.changes_since(deletion, detached).filter(moves)
    detached -= set(moved_since.values_list("subject_id", flat=True))

    tasks = Task.objects.filter(public_id__in=detached, initiative=None)
    change.update(tasks.deleted().defer("description"), initiative=initiative)

    live = list(tasks.live().select_related("project").defer("description").order_by("pk"))
    for task in live:
        task.version += 1
        journal.record(task, ChangeKind.UPDATED).assign(task, initiative=initiative)
        journal.announce_task(task, EventType.TASK_UPDATED, fields=["initiative"])
    tasks.live().update(initiative=initiative, version=F("version") + 1, updated_at=timezone.now())

    return len(live)
