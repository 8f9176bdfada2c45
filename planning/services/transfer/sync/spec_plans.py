"""What a sync does to one spec, worked out without the write lock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from accounts.actor import Actor
from accounts.errors import quoted
from planning.models import Initiative, InitiativeStatus, Pin, Project, SectionKind
from planning.richtext.merging import merge_texts
from planning.services.specs.sections import list_sections
from planning.services.tracing.requirement_plans import Placed
from planning.services.transfer.formats.spec_files import SpecFile
from planning.services.transfer.repository.contents import SourceSpec
from planning.services.transfer.spec_import.plans import Plan, Versions, drifting_section_pins
from planning.services.transfer.sync.reports import SpecOutcome
from planning.services.transfer.sync.sections import SectionChanges, plan_changes


@dataclass
class SpecPlan:
    spec: SourceSpec
    former: SourceSpec | None
    has_left: bool  # its files are gone
    plan: Plan  # for the initiative and its PRD
    prd: SectionChanges
    tech_spec: SectionChanges
    overwrites_description: bool

    @property
    def paths(self) -> set[str]:
        return paths_of(self.spec, self.former)

    @property
    def status(self) -> str | None:
        """The status that the initiative gets, or None if it keeps its own."""
        initiative = self.plan.initiative
        was_away = self.former.is_archived if self.former else bool(initiative)

        if self.has_left or self.spec.is_archived:
            return None if self.former and self.former.is_archived else InitiativeStatus.ARCHIVED
        if initiative and was_away and initiative.status == InitiativeStatus.ARCHIVED:
            return InitiativeStatus.ACTIVE
        return None

    @property
    def outcome(self) -> SpecOutcome | None:
        """None if the files' change means nothing to the initiative."""
        plan, initiative = self.plan, self.plan.initiative
        if initiative is None:
            return SpecOutcome.ADDED
        if self.has_left:
            return SpecOutcome.LEFT
        if self.status == InitiativeStatus.ARCHIVED:
            return SpecOutcome.ARCHIVED

        own = (initiative.name, initiative.description, initiative.front_matter, True)
        is_same = own == (plan.name, plan.description, plan.front_matter, initiative.is_synced)
        if not is_same or plan.is_reordering or self.status:
            return SpecOutcome.REVISED
        if any(each.written or each.deleted for each in (self.prd, self.tech_spec)):
            return SpecOutcome.REVISED
        return SpecOutcome.RENAMED if initiative.source_path != self.spec.path else None

    @cached_property
    def placed(self) -> list[tuple[str, Placed]]:
        """The requirements of the sections that are written, each with the path of its file."""
        in_sections = zip(self.prd.written, self.plan.requirements.placed, strict=False)
        return [
            (self.prd.planned[section].path, each)
            for section, placed in in_sections
            for each in placed
        ]

    def drifting_section_pins(self) -> list[Pin]:
        deleted = [*self.prd.deleted, *self.tech_spec.deleted]
        return drifting_section_pins(deleted, chain(self.prd.written, self.tech_spec.written))

    def conflicts(self) -> Iterator[tuple[str, str, str]]:
        """Yield each edit made here that the file overwrites: a path, its text, and a message."""
        initiative = self.plan.initiative
        if initiative and initiative.name not in (initiative.source_title, self.plan.name):
            message = f"It was named {quoted(initiative.name)} in Driftline."
            yield self.spec.path, self.spec.name, f"{message} The file's new title stands."

        if self.overwrites_description:
            message = "The description was edited in Driftline too. The file's text stands."
            yield self.spec.path, self.spec.description, f"{message} History has the edit."

        for changes in (self.prd, self.tech_spec):
            for source in changes.returning:
                message = "This section was deleted or rewritten in Driftline."
                yield source.path, source.text, f"{message} The file has changed it, so it is back."

            for section, source in changes.overwritten.items():
                name, is_deleted = quoted(str(section)), section in changes.deleted
                fate = "It has left the file" if is_deleted else "The file's text stands"
                yield (
                    source.path,
                    source.text,
                    f"Section {name} has text that was written in Driftline. {fate}, and that "
                    f"text can be restored from version {section.version} of the section.",
                )


def as_synced(spec: SourceSpec) -> SourceSpec:
    """An archived change has given its requirements to the main specs, and keeps the rest."""
    if not spec.is_archived:
        return spec
    return replace(spec, prd=[each for each in spec.prd if not each.destination])


def paths_of(spec: SourceSpec, former: SourceSpec | None) -> set[str]:
    specs = [each for each in (spec, former) if each]
    sections = (section for each in specs for section in (*each.prd, *each.tech_spec))
    return {each.path for each in specs} | {section.path for section in sections}


def plan_spec(
    actor: Actor,
    project: Project,
    initiative: Initiative | None,
    spec: SourceSpec,
    former: SourceSpec | None,
    *,
    has_left: bool = False,
) -> SpecPlan:
    """Plan the step from `former`, which is None unless the initiative was synced with it."""
    spec, former = as_synced(spec), former and as_synced(former)
    stored = list_sections(actor, initiative) if initiative else []
    stored_prd = [each for each in stored if each.kind == SectionKind.PRD]
    unpaired = [each for each in stored if each.kind != SectionKind.PRD and not each.prd_section_id]

    prd = plan_changes(stored_prd, former.prd if former else [], spec.prd)
    tech_spec = plan_changes(unpaired, former.tech_spec if former else [], spec.tech_spec)

    own_description = initiative.description.replace("\r\n", "\n") if initiative else ""
    description, has_clash = merge_texts(
        former.description if former else "", own_description, spec.description
    )
    keeps_name = initiative and initiative.source_title == spec.name

    plan = Plan(
        project=project,
        spec=SpecFile(spec.name, spec.description, [], []),
        path=spec.path,
        initiative=initiative,
        name=initiative.name if initiative and keeps_name else spec.name,
        description=description,
        front_matter=spec.front_matter,
        sections=list(prd.planned),
        deleted=list(prd.deleted),
        # Of an initiative that was imported by hand, nobody knows which sections the file had.
        kept=[] if former else prd.others,
        losing_path=[],
        versions=Versions.of([initiative] if initiative else [], initiative, stored_prd),
        rests_on_all_names=False,
    )
    return SpecPlan(spec, former, has_left, plan, prd, tech_spec, has_clash)
