"""What an import will do, worked out without the write lock."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from accounts.actor import Actor
from accounts.scopes import Scope
from planning.models import Initiative, Pin, Project, Section, SectionKind, Task
from planning.services.history.conflicts import fingerprint
from planning.services.specs import sections
from planning.services.specs.storing import Content
from planning.services.tracing import drift
from planning.services.tracing.requirement_plans import NewText, RequirementPlan, plan_requirements
from planning.services.transfer.formats import spec_files
from planning.services.transfer.formats.spec_files import SpecFile
from planning.services.transfer.spec_import.choosing import Origin, choose
from planning.services.transfer.spec_import.matching import match_sections


class Outcome(StrEnum):
    ADDED = "added"
    REVISED = "revised"
    UNCHANGED = "unchanged"


@dataclass(frozen=True, eq=False)
class PlannedSection:
    section: Section | None  # None if the file adds it
    text: str  # the content that it will have
    outcome: Outcome

    @cached_property
    def content(self) -> Content:
        return Content.of(self.text)

    @property
    def title(self) -> str:
        if self.section and self.outcome == Outcome.UNCHANGED:
            return self.section.title
        return self.content.title


class Versions(NamedTuple):
    """What a plan rests on. If any of it has changed, the plan must be made again."""

    names_and_paths: list[tuple[int, str, str]]  # of all the project's initiatives
    initiative: int | None
    sections: list[tuple[int, int, bool]]

    @staticmethod
    def of(
        initiatives: list[Initiative], chosen: Initiative | None, prd: list[Section]
    ) -> "Versions":
        return Versions(
            [(each.pk, each.name, each.source_path) for each in initiatives],
            chosen.version if chosen else None,
            [(each.pk, each.version, each.has_left_file) for each in prd],
        )


@dataclass(frozen=True)
class Plan:
    project: Project
    spec: SpecFile
    path: str
    initiative: Initiative | None  # None if the import makes it
    # These three are what the initiative will have.
    name: str
    description: str
    front_matter: str
    sections: list[PlannedSection]  # the file's, in its order
    # The stored PRD sections that the file lacks are in one of these two.
    deleted: list[Section]
    kept: list[Section]
    losing_path: list[Initiative]  # others that had the path until now
    versions: Versions
    # False if the caller chose the initiative, so that the project's others do not matter.
    rests_on_all_names: bool = True

    @property
    def added(self) -> list[PlannedSection]:
        return [each for each in self.sections if each.outcome == Outcome.ADDED]

    @property
    def revised(self) -> list[PlannedSection]:
        return [each for each in self.sections if each.outcome == Outcome.REVISED]

    @property
    def is_reordering(self) -> bool:
        positions = [each.section.position for each in self.sections if each.section]
        return positions != sorted(positions)

    @property
    def mark(self) -> str:
        """Two plans for one file and the same options do the same if their marks are equal."""
        chosen = self.initiative.public_id if self.initiative else ""
        return fingerprint(repr((chosen, self.name, *self.versions[1:])))

    @property
    def written(self) -> list[PlannedSection]:
        return [each for each in self.sections if each.outcome != Outcome.UNCHANGED]

    @property
    def leaving(self) -> list[Section]:
        """The kept sections that this file is the first to lack."""
        # A download leaves out a blank section, so no file can be expected to have one.
        return [each for each in self.kept if not (each.is_empty or each.has_left_file)]

    @property
    def leftovers(self) -> list[Section]:
        """The kept sections whose requirements may move to the sections that are written."""
        return self.leaving if self.written else []

    @cached_property
    def new_contents(self) -> dict[Section, Content]:
        return {
            each.section: each.content.replacing(each.section, self.project.organization_id)
            for each in self.revised
            if each.section
        }

    @cached_property
    def requirements(self) -> RequirementPlan:
        texts = [NewText(each.section, each.text) for each in self.written]
        texts += [NewText(each, each.content, is_leftover=True) for each in self.leftovers]
        return plan_requirements(self.initiative, texts, self.deleted)

    @cached_property
    def drifting_tasks(self) -> list[Task]:
        """The live tasks that rest on text which the plan changes or deletes."""
        pins = drifting_section_pins(self.deleted, self.revised)
        tasks = {pin.task for pin in pins} | {pin.task for pin in self.requirements.drifting_pins()}
        return sorted((task for task in tasks if not task.deleted_at), key=lambda task: task.pk)


def drifting_section_pins(deleted: list[Section], written: Iterable[PlannedSection]) -> list[Pin]:
    pins = [pin for pin in drift.pins_on(deleted) if drift.rests_on_text(pin)]
    for each in written:
        meaning = each.content.meaning
        if each.section:
            drift.refresh_digests(each.section)
            pins += drift.pins_that_would_drift(each.section, meaning)
    return pins


def make_plan(
    actor: Actor, project: Project, spec: SpecFile, origin: Origin, *, prune: bool = False
) -> Plan:
    actor.require(Scope.VIEW_INITIATIVES)

    initiatives = list(project.initiatives.order_by("pk"))
    initiative, name = choose(initiatives, spec, origin)
    stored = sections.list_sections(actor, initiative, kind=SectionKind.PRD) if initiative else []

    planned = plan_sections(stored, spec.sections)
    continued = {each.section for each in planned}
    missing = [section for section in stored if section not in continued]
    if prune and missing:
        actor.require(Scope.DELETE_INITIATIVES)

    return Plan(
        project=project,
        spec=spec,
        path=origin.path,
        initiative=initiative,
        name=name,
        description=description_for(initiative, spec, prune=prune),
        front_matter=front_matter_for(initiative, spec),
        sections=planned,
        deleted=missing if prune else [],
        kept=[] if prune else missing,
        losing_path=[
            each
            for each in initiatives
            if origin.path and each.source_path == origin.path and each != initiative
        ],
        versions=Versions.of(initiatives, initiative, stored),
    )


def plan_sections(stored: list[Section], texts: list[str]) -> list[PlannedSection]:
    # A download rewrites headings and HTML, and importing that must not count as an edit.
    in_file = set(texts)
    as_written = [
        each.content if each.content in in_file else spec_files.section_text(each)
        for each in stored
    ]
    planned = [PlannedSection(None, text, Outcome.ADDED) for text in texts]

    for new, old in match_sections(as_written, texts).items():
        section, text = stored[old], texts[new]
        if text in (as_written[old], section.content):
            planned[new] = PlannedSection(section, section.content, Outcome.UNCHANGED)
        else:
            planned[new] = PlannedSection(section, text, Outcome.REVISED)
    return planned


def description_for(initiative: Initiative | None, spec: SpecFile, *, prune: bool) -> str:
    stored = initiative.description if initiative else ""
    if not spec.description and not prune:
        return stored

    is_same = spec.description in (stored, spec_files.as_section_markdown(stored))
    return stored if is_same else spec.description


def front_matter_for(initiative: Initiative | None, spec: SpecFile) -> str:
    if initiative and spec.front_matter == spec_files.front_matter_text(initiative):
        return initiative.front_matter
    return spec.front_matter
