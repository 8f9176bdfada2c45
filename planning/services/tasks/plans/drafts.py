"""Turning a plan's tasks into unsaved rows. A part that has a problem is noted and left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from accounts.actor import Actor
from accounts.errors import CommonCode, Refusal
from accounts.lib.prepared import batches_of
from planning.models import Criterion, Initiative, Pin, Project, Requirement, Section, Status, Task
from planning.refusals import Code, InvalidPlan, PlanProblem
from planning.search.index import entry_of_texts
from planning.services.specs.access import visible_requirements
from planning.services.tasks.batches import NewTask
from planning.services.tasks.labels import clean_labels
from planning.services.tasks.tasks import TaskFields, resolve
from planning.services.tracing import pins
from planning.services.tracing.criteria import (
    OWN_FIELDS,
    CriterionDetails,
    check_ids_differ,
    free_keys,
)
from planning.services.tracing.derived_criteria import criteria_for, parse_ahead
from planning.services.tracing.evidence import new_evidence
from planning.services.tracing.requirement_pins import requirements_in_project

# Each unknown reference costs a query, so the search for problems ends here.
PROBLEMS_LIMIT = 1000
PLAIN_FIELDS = ("title", "description", "status", "priority", "type", "defer_until", "due_date")


class PlannedCriterion(CriterionDetails, total=False):
    id: str


class PlannedTask(TaskFields, total=False):
    ref: str
    title: str
    status: str
    blocked_by: list[str]  # refs or keys, as is parent_id
    criteria: list[PlannedCriterion]
    # What was wrong with the values that a front end had to leave out.
    problems: list[str]


@dataclass(eq=False)
class Draft:
    ref: str
    given: PlannedTask
    new: NewTask
    blockers: dict[str, Task] = field(default_factory=dict)  # by the name that was given

    @property
    def task(self) -> Task:
        return self.new.task


class Drafter:
    """Making one does the slow reading, so do that before the write. Then ask for `drafts`."""

    def __init__(self, actor: Actor, project: Project, tasks: list[PlannedTask]) -> None:
        self.actor, self.project, self.tasks = actor, project, tasks
        self.refs = [given.get("ref") or f"tasks[{index}]" for index, given in enumerate(tasks)]
        self.problems: list[PlanProblem] = []

        in_project = Task(project=project)
        self.find_requirement = cache(
            lambda name: requirements_in_project(actor, in_project, [name])
        )
        self.find_section = cache(lambda name: pins.sections_in_project(actor, in_project, [name]))
        self.resolve = cache(partial(resolve_one, actor, project))

        # One query finds all those that are named by their keys.
        names = [name for each in tasks for name in each.get("requirement_ids", [])]
        own = visible_requirements(actor).filter(project=project)
        self.by_key = {r.key: [r] for keys in batches_of(names) for r in own.filter(key__in=keys)}

        self.requirements = [self.read_ahead(*each) for each in zip(self.refs, tasks, strict=True)]
        self.entries = [
            entry_of_texts(
                each.get("title", ""), each.get("description", ""), each.get("labels", [])
            )
            for each in tasks
        ]

    def note(self, ref: str, message: str, code: str = Code.INVALID_PLAN) -> None:
        self.problems.append(PlanProblem(ref, message, code))
        if len(self.problems) == PROBLEMS_LIMIT:
            self.refuse_if_problems()

    @contextmanager
    def noting(self, ref: str) -> Iterator[None]:
        try:
            yield
        except InvalidPlan:
            raise
        except Refusal as refusal:
            self.note(ref, str(refusal), refusal.code)

    def refuse_if_problems(self) -> None:
        if self.problems:
            raise InvalidPlan(sorted(self.problems, key=lambda each: self.refs.index(each.ref)))

    def read_ahead(self, ref: str, given: PlannedTask) -> list[Requirement]:
        for problem in given.get("problems", []):
            self.note(ref, problem, CommonCode.INVALID_ARGUMENT)

        found = []
        for name in given.get("requirement_ids", []):
            with self.noting(ref):
                found += self.by_key.get(name) or self.find_requirement(name)
        parse_ahead(found)
        return list(dict.fromkeys(found))

    def initiatives_of_requirements(self) -> list[Initiative]:
        return list(dict.fromkeys(r.section.initiative for each in self.requirements for r in each))

    def drafts(self, initiative: Initiative | None) -> list[Draft]:
        """Call this inside `writing`."""
        pks = {requirement.pk for each in self.requirements for requirement in each}
        current = visible_requirements(self.actor).in_bulk(pks)
        drafts = []

        for index, (ref, given) in enumerate(zip(self.refs, self.tasks, strict=True)):
            task = Task(project=self.project, status=Status.TODO, initiative=initiative)
            draft = Draft(ref, given, NewTask(task, entry=self.entries[index]))

            for requirement in self.requirements[index]:
                if requirement.pk in current:
                    draft.new.requirements.append(current[requirement.pk])
                else:
                    self.note(ref, f"Requirement {requirement.key} has just been removed.")

            self.pin_sections(draft)
            self.set_fields(draft)
            with self.noting(ref):
                self.add_criteria(draft)
            drafts.append(draft)

        revisions = pins.current_revisions(
            [*{p.section for d in drafts for p in d.new.pins if p.section}]
        )
        for pin in (pin for draft in drafts for pin in draft.new.pins):
            pin.revision = revisions[pin.section_id]
        return drafts

    def pin_sections(self, draft: Draft) -> None:
        chosen: list[Section] = []
        for name in draft.given.get("spec_section_ids", []):
            with self.noting(draft.ref):
                chosen += self.find_section(name)

        with_pairs = dict.fromkeys(each for one in chosen for each in (one, one.pair) if each)
        draft.new.pins = [Pin(section=section) for section in with_pairs]

        implemented = [*(each.section for each in draft.new.requirements), *chosen]
        if implemented and not draft.task.initiative:
            draft.task.initiative = implemented[0].initiative

    def set_fields(self, draft: Draft) -> None:
        given: dict[str, Any] = dict(draft.given)
        values = {name: given[name] for name in PLAIN_FIELDS if name in given}

        for name in filter(given.__contains__, ("initiative_id", "assignee_id")):
            with self.noting(draft.ref):
                values |= self.resolve(name, given[name])
        with self.noting(draft.ref):
            values["labels"] = clean_labels(given.get("labels", []))

        for name, value in values.items():
            setattr(draft.task, name, value)

    def add_criteria(self, draft: Draft) -> None:
        wanted = draft.given.get("criteria", [])
        if not wanted:
            draft.new.criteria = criteria_for(draft.new.requirements)
            return

        ids = [each["id"] for each in wanted if "id" in each]
        check_ids_differ(ids)
        keys = free_keys(ids)

        for given in wanted:
            fields = {n: v for n, v in given.items() if n in OWN_FIELDS}
            criterion = Criterion(key=given.get("id") or next(keys), **fields)
            criterion.test_refs = []
            draft.new.criteria.append(criterion)
            draft.new.evidence += new_evidence(self.actor, criterion, given.get("test_refs", []))


def resolve_one(actor: Actor, project: Project, name: str, reference: str | None) -> dict[str, Any]:
    edits: Any = {name: reference}
    return resolve(actor, project, edits)
