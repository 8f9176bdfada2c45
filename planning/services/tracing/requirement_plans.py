"""What new texts of some sections do to their requirements, worked out before the write lock."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum

from accounts.lib.prepared import batches_of, new_row, prepared
from planning.models import (
    Initiative,
    Project,
    Requirement,
    RequirementPin,
    Section,
    not_deleted,
)
from planning.richtext.meaning import as_source
from planning.richtext.requirements import Found, find_requirements, lines_in
from planning.richtext.wording import own_words, says_the_same
from planning.services.history.rows import RowEdit, creation_of, update_of
from planning.services.specs.requirement_rows import derived_fields, guessed_role, wording_fields
from planning.services.tracing.matching import Candidate, match

# Of the removed requirements that no task pins, only the latest can come back.
REMOVED_REMEMBERED = 200

# A requirement's text and its context.
Wording = tuple[str, str]


class NewText(NamedTuple):
    section: Section | None  # None for one that is yet to be made
    content: str
    # A section that has left its file keeps only the requirements that the file has no use for.
    is_leftover: bool = False


@lru_cache(maxsize=64)
def source_lines(content: str) -> list[str]:
    return as_source(content).split("\n")


def wording_of(requirement: Requirement) -> Wording:
    lines = source_lines(requirement.section.content)
    return requirement.text, lines_in(lines, requirement.context_lines)


@dataclass
class Placed:
    """A requirement in a new text, and the stored one that it continues, if any."""

    found: Found
    wording: Wording
    derived: dict[str, Any]
    requirement: Requirement | None = None
    # None if the requirement is new or comes back.
    old_wording: Wording | None = None

    @cached_property
    def new_row(self) -> Requirement:
        """The row that it gets if it is new, still without its place and its key."""
        fields = wording_fields(self.found) | self.derived
        return new_row(Requirement, role=guessed_role(self.found), **fields)

    @cached_property
    def creation(self) -> RowEdit:
        """What history will note of the new row."""
        return creation_of(self.new_row)

    @cached_property
    def new_fields(self) -> dict[str, Any]:
        """The fields in which it differs from the stored requirement, apart from its section."""
        fields = wording_fields(self.found) | {"deleted_at": None} | self.derived
        return {name: new for name, new in fields.items() if getattr(self.requirement, name) != new}

    @cached_property
    def update(self) -> RowEdit:
        """What history will note of those fields. Both sides are empty if it notes none."""
        assert self.requirement
        noted = {name: new for name, new in self.new_fields.items() if name not in self.derived}
        return update_of(self.requirement, noted)


@dataclass
class RequirementPlan:
    initiative: Initiative | None
    mark: Any
    # One list for each new text.
    placed: list[list[Placed]]
    removed: list[Requirement]
    # Those that move to a section which this edit leaves alone.
    elsewhere: list[tuple[Section, Placed]] = field(default_factory=list)
    verdicts: dict[tuple[Wording, Wording], bool] = field(default_factory=dict)

    @property
    def is_current(self) -> bool:
        return bool(self.mark == mark_of(self.initiative))

    def is_same(self, first: Wording, second: Wording) -> bool:
        """Compare two wordings, and remember the result for when the plan is applied."""
        if first != second and (first, second) not in self.verdicts:
            self.verdicts[first, second] = says_the_same(first, second)
        return first == second or self.verdicts[first, second]

    def worked_out(self) -> Self:
        """Compare and note now, which leaves little more than the SQL for under the lock."""
        self.drifting_pins()
        for each in self.all_placed():
            _ = each.update if each.requirement else each.creation
        return self

    def all_placed(self) -> Iterator[Placed]:
        return chain(*self.placed, (placed for _, placed in self.elsewhere))

    def take_in(self, placed: Placed, requirement: Requirement) -> None:
        """Have one that would be new continue a requirement of another initiative."""
        placed.requirement, placed.old_wording = requirement, wording_of(requirement)
        vars(self).pop("reworded", None)

    @cached_property
    def reworded(self) -> dict[Requirement, Placed]:
        return {
            each.requirement: each
            for each in self.all_placed()
            if each.requirement
            and not (each.old_wording and self.is_same(each.old_wording, each.wording))
        }

    def would_drift(self, pin: RequirementPin, placed: Placed) -> bool:
        accepted = [(pin.text, pin.context)]
        if pin.first_text:
            accepted.append((pin.first_text, pin.first_context))
        return not any(self.is_same(wording, placed.wording) for wording in accepted)

    def affected_pins(self) -> list[RequirementPin]:
        requirements = {each.pk: each for each in [*self.reworded, *self.removed]}
        pins = [pin for pks in batches_of(list(requirements)) for pin in pins_with_tasks(pks)]
        if not pins:
            return []

        project = Project.objects.defer("description").get(pk=pins[0].task.project_id)
        for pin in pins:
            pin.requirement, pin.task.project = requirements[pin.requirement_id], project
        return sorted(pins, key=lambda pin: (pin.task_id, pin.pk))

    def drifting_pins(self) -> list[RequirementPin]:
        reworded = self.reworded
        return [
            pin
            for pin in self.affected_pins()
            if pin.requirement not in reworded or self.would_drift(pin, reworded[pin.requirement])
        ]


@prepared
def pins_with_tasks(requirement_pks: list[int]) -> QuerySet[RequirementPin]:
    pins = RequirementPin.objects.filter(requirement__in=requirement_pks)
    return pins.select_related("task").defer("task__description")


def mark_of(initiative: Initiative | None) -> Any:
    """Return a value that differs after any section of the initiative has been written."""
    sections = Section.with_deleted.filter(initiative=initiative)
    return initiative and sections.aggregate(Sum("version"), Count("deleted_at"), Max("deleted_at"))


def plan_requirements(
    initiative: Initiative | None, texts: Sequence[NewText], deleted: Sequence[Section] = ()
) -> RequirementPlan:
    """Match the requirements in the new texts of PRD sections with those that are stored."""
    mark = mark_of(initiative)
    sections = {each.pk: each for each in [*(text.section for text in texts), *deleted] if each}
    live = list(Requirement.objects.filter(section__in=list(sections)).order_by("line", "pk"))
    for requirement in live:
        requirement.section = sections[requirement.section_id]
    live.sort(key=lambda each: each.section.position)

    placed = [placed_in(text.content) for text in texts]
    if texts:
        stored = {each: as_candidate(each) for each in live}
        stored |= {
            each: as_candidate(each, is_removed=True) for each in removed_earlier(initiative)
        }
        match_with(stored, texts, placed)

    keep_sole_requirements(live, texts, placed)
    continued = {each.requirement for section in placed for each in section}
    plan = RequirementPlan(
        initiative, mark, placed, [each for each in live if each not in continued]
    )

    if initiative and plan.removed:
        take_over_later_copies(plan, list(sections))

    return plan.worked_out()


def plan_deletion(initiative: Initiative) -> RequirementPlan:
    mark, sections = mark_of(initiative), list(initiative.sections.all())
    return replace(plan_requirements(None, [], sections), initiative=initiative, mark=mark)


def plan_restoration(initiative: Initiative, prd_sections: Sequence[Section]) -> RequirementPlan:
    """Give deleted sections the requirements that were deleted with them.

    One that has since moved to another section stays there, and its text here gets a new id.
    """
    mark = mark_of(initiative)
    sections = {each.pk: each for each in prd_sections}
    rows = Requirement.with_deleted.filter(
        section__in=list(sections), deleted_at__gte=F("section__deleted_at")
    )
    lost = list(rows.order_by("line", "pk"))
    for requirement in lost:
        requirement.section = sections[requirement.section_id]

    texts = [NewText(each, each.content) for each in prd_sections]
    placed = [placed_in(text.content) for text in texts]
    match_with({each: as_candidate(each) for each in lost}, texts, placed)
    return RequirementPlan(initiative, mark, placed, []).worked_out()


def match_with(
    stored: dict[Requirement, Candidate], texts: Sequence[NewText], placed: list[list[Placed]]
) -> None:
    """Tell each requirement in the new texts which of the stored ones it continues."""
    for is_leftover in (False, True):
        new = [
            (each, text.section and text.section.pk)
            for text, in_section in zip(texts, placed, strict=True)
            for each in in_section
            if text.is_leftover == is_leftover
        ]
        candidates = [
            Candidate(
                each.found.text, each.found.explicit_id, each.found.title, each.wording[1], pk
            )
            for each, pk in new
        ]
        old = list(stored)
        matches = match(list(stored.values()), candidates) if new and old else {}

        for new_index, old_index in matches.items():
            each, requirement = new[new_index][0], old[old_index]
            before = stored.pop(requirement)
            each.requirement = requirement
            each.old_wording = None if requirement.deleted_at else (before.text, before.context)


def placed_in(content: str) -> list[Placed]:
    lines = source_lines(content)
    contexts = {found.context_lines for found in find_requirements(content)}
    texts = {spans: lines_in(lines, spans) for spans in contexts}
    return [
        Placed(found, (found.text, texts[found.context_lines]), derived_fields(found))
        for found in find_requirements(content)
    ]


def as_candidate(requirement: Requirement, *, is_removed: bool = False) -> Candidate:
    context = "" if is_removed else wording_of(requirement)[1]
    return Candidate(
        requirement.text,
        requirement.explicit_id,
        requirement.title,
        context,
        requirement.section_id,
        is_removed,
    )


def removed_earlier(initiative: Initiative | None) -> list[Requirement]:
    """List those that may come back, as when text is cut in one edit and pasted in the next."""
    if initiative is None:
        return []

    removed = Requirement.with_deleted.filter(~not_deleted(), section__initiative=initiative)
    latest = removed.order_by("-deleted_at", "pk").values("pk")[:REMOVED_REMEMBERED]
    is_pinned = Exists(RequirementPin.objects.filter(requirement=OuterRef("pk")))
    wanted = removed.filter(Q(is_pinned) | Q(pk__in=latest)).select_related("section")
    return list(wanted.defer("section__content").order_by("-deleted_at", "pk"))


def keep_sole_requirements(
    live: list[Requirement], texts: Sequence[NewText], placed: list[list[Placed]]
) -> None:
    """Continue a requirement that is its whole section, before and after, however it was edited."""
    continued = {each.requirement for section in placed for each in section}
    by_section = defaultdict(list)
    for requirement in live:
        by_section[requirement.section].append(requirement)

    for text, now in zip(texts, placed, strict=True):
        before = by_section[text.section] if text.section else []
        is_sole = len(before) == len(now) == 1 and before[0].line == now[0].found.line == 0
        if is_sole and before[0] not in continued and now[0].requirement is None:
            now[0].requirement, now[0].old_wording = before[0], wording_of(before[0])


def take_over_later_copies(plan: RequirementPlan, edited: Collection[int]) -> None:
    """Move a pinned requirement onto its copy, as when text is pasted first and cut afterwards."""
    pinned = RequirementPin.objects.filter(requirement__in=plan.removed)
    pinned_pks = set(pinned.values_list("requirement_id", flat=True))
    leaving = {own_words(each.text): each for each in plan.removed if each.pk in pinned_pks}

    copies = Requirement.objects.filter(
        section__initiative=plan.initiative,
        title__in={each.title for each in leaving.values()},
        pins=None,
    )
    for copy in copies.exclude(section__in=edited).select_related("section").order_by("pk"):
        original = leaving.get(own_words(copy.text))
        if original and original.pk < copy.pk:
            del leaving[own_words(copy.text)]
            spans = tuple((start, end) for start, end in copy.context_lines)
            found = Found(
                copy.label, copy.explicit_id, copy.title, copy.line, copy.text, spans, False
            )
            moved = Placed(
                found, wording_of(copy), derived_fields(found), original, wording_of(original)
            )

            plan.elsewhere.append((copy.section, moved))
            plan.removed[plan.removed.index(original)] = copy
