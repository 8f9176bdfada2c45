from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.scopes import Scope
from planning.models import (
    Initiative,
    RequirementRole,
    Section,
    SectionKind,
    Task,
)
from planning.refusals import Code
from planning.richtext.meaning import meaning_digest
from planning.richtext.minor_edits import why_not_minor
from planning.services.history.conflicts import BasedOn, check_unchanged, check_version
from planning.services.history.journal import Journal, writing
from planning.services.history.preparing import writing_prepared
from planning.services.specs import storing
from planning.services.specs.access import access_initiative, access_section
from planning.services.specs.storing import Content, NewPair
from planning.services.tracing import drift
from planning.services.tracing.requirement_drift import apply_plan
from planning.services.tracing.requirement_plans import NewText, RequirementPlan, plan_requirements


class SectionAndDrift(NamedTuple):
    section: Section
    drifted_tasks: int | None  # None if the content did not change


class RevisedSection(SectionAndDrift):
    """The pair that scripts unpack, with the whole outcome beside it."""

    edit: "SectionEdit"


@dataclass(frozen=True)
class SectionEdit:
    section: Section
    drifted: list[Task] | None  # None if the content did not change
    why_not_minor: str = ""

    @property
    def drifted_tasks(self) -> int | None:
        return None if self.drifted is None else len(self.drifted)


@dataclass
class PreparedEdit:
    section: Section
    content: Content
    plan: RequirementPlan
    why_not_minor: str


class DeletedSection(NamedTuple):
    section: Section
    pair: Section | None


def list_sections(
    actor: Actor, initiative: Initiative, *, kind: SectionKind | None = None
) -> list[Section]:
    """List an initiative's sections in reading order: the PRD, then the Tech Spec."""
    actor.require(Scope.VIEW_INITIATIVES)

    sections = initiative.sections.select_related("prd_section", "tech_spec_section")
    if kind:
        sections = sections.filter(kind=kind)
    return list(sections.order_by("kind", "position", "pk"))


class SectionRow(NamedTuple):
    prd: Section | None
    tech_spec: Section | None


def side_by_side(sections: list[Section]) -> list[SectionRow]:
    """Put each PRD section beside its pair. Unpaired Tech Spec sections come last."""
    tech_specs = [section for section in sections if section.kind == SectionKind.TECH_SPEC]
    pair_of = {section.prd_section_id: section for section in tech_specs}

    return [
        *(
            SectionRow(each, pair_of.get(each.pk))
            for each in sections
            if each.kind == SectionKind.PRD
        ),
        *(SectionRow(None, each) for each in tech_specs if each.prd_section_id is None),
    ]


def address_of(section: Section) -> dict[str, Any]:
    """Return the arguments that name this section to the functions below."""
    return {
        "kind": SectionKind(section.kind),
        "initiative_id": section.initiative.public_id,
        "section_id": section.public_id,
    }


def tasks_resting_on(section: Section) -> int:
    """Count the tasks that a change of this section could make drift."""
    if not drift.has_had_text(section):
        return 0
    pinned = Q(pins__section=section) | Q(requirement_pins__requirement__section=section)
    return (
        Task.objects.live()
        .filter(pinned, project_id=section.initiative.project_id)
        .distinct()
        .count()
    )


def get_section(actor: Actor, *, kind: SectionKind, initiative_id: str, section_id: str) -> Section:
    actor.require(Scope.VIEW_INITIATIVES)
    return access_section(access_initiative(actor, initiative_id), kind, section_id)


def create_prd_section(actor: Actor, *, initiative_id: str, content: str) -> NewPair:
    """Append a PRD section, and an empty Tech Spec section as its pair."""
    actor.require(Scope.EDIT_INITIATIVES)

    parsed, texts = Content.of(content), [NewText(None, content)]

    def prepare() -> RequirementPlan:
        return plan_requirements(access_initiative(actor, initiative_id), texts)

    with writing_prepared(actor, prepare, attrgetter("is_current")) as (journal, plan):
        initiative = access_initiative(actor, initiative_id)
        [created] = storing.append_pairs(journal, initiative, [parsed])
        apply_plan(journal, plan, [created.prd])

    return created


def create_tech_spec_section(
    actor: Actor, *, initiative_id: str, content: str, prd_section_id: str | None = None
) -> Section:
    actor.require(Scope.EDIT_INITIATIVES)
    parsed = Content.of(content)

    with writing(actor) as journal:
        initiative = access_initiative(actor, initiative_id)
        prd_section = (
            access_section(initiative, SectionKind.PRD, prd_section_id) if prd_section_id else None
        )
        pair = prd_section.pair if prd_section else None

        if pair is None:
            wanted = [(parsed, prd_section)]
            [section] = storing.append(journal, initiative, SectionKind.TECH_SPEC, wanted)
            storing.announce(journal, section, "section created")
            return section

        if not pair.is_empty:
            raise Invalid(
                f"That PRD section's Tech Spec pair, {pair.public_id}, already has content.",
                code=Code.PAIR_HAS_CONTENT,
            )

        drift.refresh_digests(pair)
        storing.rewrite(journal, {pair: parsed})
        return pair


def writing_content(actor: Actor, content: str) -> AbstractContextManager[Journal]:
    """Parse a text, and then start a write. Scripts may call this."""
    meaning_digest(content)
    return writing(actor)


def update_section(
    actor: Actor,
    *,
    kind: SectionKind,
    initiative_id: str,
    section_id: str,
    content: str,
    minor: bool = False,
    based_on: BasedOn | None = None,
    expected_version: int | None = None,
) -> RevisedSection:
    """Replace a section's content."""
    edit = edit_section(
        actor,
        lambda: access_section(access_initiative(actor, initiative_id), kind, section_id),
        lambda section: content,
        minor=minor,
        based_on=based_on,
        expected_version=expected_version,
    )
    revised = RevisedSection(edit.section, edit.drifted_tasks)
    revised.edit = edit
    return revised


def edit_section(
    actor: Actor,
    find_section: Callable[[], Section],
    new_content_of: Callable[[Section], str],
    *,
    minor: bool = False,
    based_on: BasedOn | None = None,
    expected_version: int | None = None,
) -> SectionEdit:
    actor.require(Scope.EDIT_INITIATIVES)

    def prepare() -> PreparedEdit:
        section = find_section()
        check_version(actor, section, expected_version)
        check_unchanged(section, based_on)
        content = new_content_of(section)
        drift.refresh_digests(section)

        is_checked = minor and actor.is_agent and drift.has_had_text(section)
        objection = why_not_minor(section.content, content) if is_checked else ""
        if is_checked and section.initiative.project.requires_verified:
            objection = "in this project only a person calls an edit minor"

        plan = plan_edit(section, content)
        # The tasks that pin the section would build it at once.
        if minor and not objection and adds_requirement(plan, section):
            objection = "it adds a requirement"
        return PreparedEdit(section, Content.of(content), plan, objection)

    def is_current(prepared: PreparedEdit) -> bool:
        earlier, prepared.section = prepared.section, find_section()
        return prepared.section.version == earlier.version and prepared.plan.is_current

    with writing_prepared(actor, prepare, is_current) as (journal, prepared):
        section = prepared.section
        if prepared.content.text == section.content:
            return SectionEdit(section, None)

        is_minor = minor and not prepared.why_not_minor
        drifted = storing.rewrite(journal, {section: prepared.content}, is_minor=is_minor)
        edited = [section] if section.kind == SectionKind.PRD else []
        drifted += apply_plan(journal, prepared.plan, edited, is_minor=is_minor)

    return SectionEdit(section, list(dict.fromkeys(drifted)), prepared.why_not_minor)


def plan_edit(section: Section, content: str) -> RequirementPlan:
    if section.kind == SectionKind.PRD:
        return plan_requirements(section.initiative, [NewText(section, content)])
    return plan_requirements(None, [])


def adds_requirement(plan: RequirementPlan, section: Section) -> bool:
    """Tell whether an edit brings a required item into a section that has had text before."""
    # A section that has one requirement both before and after has only been reworded.
    if sum(map(len, plan.placed)) == 1 and section.requirements.count() == 1:
        return False

    arriving = (
        each.requirement or each.new_row
        for own in plan.placed
        for each in own
        if not (each.old_wording and each.requirement and each.requirement.section_id == section.pk)
    )
    is_added = any(each.role == RequirementRole.REQUIRED for each in arriving)
    return is_added and drift.has_had_text(section)


def tasks_that_would_drift(actor: Actor, section: Section, content: str) -> list[Task]:
    """List the live tasks that would drift if this content were saved, and not as a minor edit."""
    actor.require(Scope.VIEW_TASKS)
    drift.refresh_digests(section)
    tasks = [pin.task for pin in drift.pins_that_would_drift(section, meaning_digest(content))]
    tasks += [pin.task for pin in plan_edit(section, content).drifting_pins()]
    return sorted({task for task in tasks if not task.deleted_at}, key=lambda task: task.pk)


def delete_section(
    actor: Actor,
    *,
    kind: SectionKind,
    initiative_id: str,
    section_id: str,
    delete_paired: bool = False,
) -> DeletedSection:
    actor.require(Scope.DELETE_INITIATIVES)

    def find_doomed() -> list[Section]:
        section = access_section(access_initiative(actor, initiative_id), kind, section_id)
        return [section, section.pair] if section.pair and delete_paired else [section]

    def prepare() -> RequirementPlan:
        doomed = find_doomed()
        return plan_requirements(doomed[0].initiative, [], doomed)

    with writing_prepared(actor, prepare, attrgetter("is_current")) as (journal, plan):
        doomed = find_doomed()
        deleted = DeletedSection(doomed[0], doomed[0].pair)
        storing.delete(journal, doomed)
        apply_plan(journal, plan, [])

    return deleted


def delete_with_blank_pair(actor: Actor, section: Section) -> None:
    """Delete a section. A PRD section's empty pair goes too, or it would stay as a blank row."""
    is_pair_blank = len(storing.with_blank_pair(section)) > 1
    delete_section(actor, **address_of(section), delete_paired=is_pair_blank)
