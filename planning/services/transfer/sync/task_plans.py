"""What a list says of each of its tasks, in Driftline's terms. This needs no write lock."""

from dataclasses import dataclass
from typing import Any

from accounts.lib.limits import NAME_LENGTH
from accounts.models import Member
from planning.models import Initiative, Priority, Requirement, Task, TaskType
from planning.services.transfer.formats.incoming import normalize_text
from planning.services.transfer.merging import Remembered, Said, SaidCriterion, digest_of_text
from planning.services.transfer.repository.contents import (
    RequirementName,
    SourceCriterion,
    SourceTask,
    TaskList,
)
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.specs import SpecSync
from planning.services.transfer.sync.task_matching import names_in

# The fields in which a task's lines may name requirements.
OWN_WORDS = ("title", "description", "labels")


@dataclass(eq=False)
class TaskPlan:
    source: SourceTask
    task: Task  # not saved if it is new
    said: Said
    blockers: list[Task]
    # Those that it may lack a pin of.
    requirements: list[Requirement]
    # What its origin is to remember besides the task's own fields.
    links: Remembered
    # True if its list, and not just its spec, may have changed which requirements it names.
    is_relinked: bool

    @property
    def is_new(self) -> bool:
        return self.task.pk is None

    @property
    def values(self) -> Remembered:
        return self.said.values | self.links


class TaskPlanner:
    def __init__(
        self,
        run: Run,
        specs: SpecSync,
        archived_specs: set[str],
        members: dict[str, set[Member]],
    ) -> None:
        self.run, self.index, self.members = run, specs.index, members
        self.archived_specs = archived_specs
        # An archived change hands its requirements over, so their names must be looked up again.
        self.former_paths = {
            new: old for new, old in specs.former_paths.items() if new not in archived_specs
        }

    def plan(self, task_list: TaskList, known: dict[SourceTask, Task]) -> list[TaskPlan]:
        """Plan the list's new tasks, and those of which it says something new."""
        names = names_in(task_list)
        tasks = {each: known.get(each) or Task() for each in task_list.tasks}
        plans = []

        for source, task in tasks.items():
            if task.deleted_at:
                continue

            base = task.origin.values if task.pk else {}
            blockers = [tasks[each] for each in source.blocked_by if not tasks[each].deleted_at]
            parent = tasks[source.parent] if source.parent else None
            said = self.said(source, parent if parent and not parent.deleted_at else None)
            is_relinked = self.is_relinked(source, said, base)
            requirements, links = self.requirements_of(source, base, is_relinked=is_relinked)
            links["name"] = list(names[source])
            links["blockers"] = [blocker.public_id for blocker in blockers]

            plan = TaskPlan(source, task, said, blockers, requirements, links, is_relinked)
            if (
                plan.values != base
                or task.origin.has_left_file
                or task.origin.path != task_list.path
            ):
                plans.append(plan)
        return plans

    def said(self, source: SourceTask, parent: Task | None) -> Said:
        fields: dict[str, Any] = {
            "title": source.title,
            "description": source.description,
            "status": source.status,
            "priority": source.priority or Priority.MEDIUM,
            "type": source.type or TaskType.FEATURE,
            "labels": source.labels,
            "due_date": source.due_date,
            "parent": parent,
            "initiative": self.initiative_of(source),
            "assignee": self.assignee_of(source),
        }
        return Said(fields, list(map(as_criterion, source.criteria)))

    def initiative_of(self, source: SourceTask) -> Initiative | None:
        if source.spec_path in self.archived_specs and source.requirements:
            return self.index.initiative_of(source.requirements[0])
        return self.index.initiatives.get(source.spec_path)

    def assignee_of(self, source: SourceTask) -> Member | None:
        names = (normalize_text(name.removeprefix("@")) for name in source.assignees)
        namesakes = (self.members.get(name, set()) for name in names)
        return next((each for found in namesakes if len(found) == 1 for each in found), None)

    def is_relinked(self, source: SourceTask, said: Said, base: Remembered) -> bool:
        """If the spec has changed too, only a change of the task's own words counts."""
        has_changed = self.run.snapshot.has_changed
        if not has_changed(source.path):
            return False
        if source.spec_path in self.archived_specs or not has_changed(source.spec_path):
            return True
        return any(said.values[name] != base.get(name) for name in OWN_WORDS)

    def requirements_of(
        self, source: SourceTask, base: Remembered, *, is_relinked: bool
    ) -> tuple[list[Requirement], Remembered]:
        """Look up the names that are new. A pin follows its requirement, and not its number.

        So a spec that is renumbered moves no pin, unless the task's own file names others too.
        """
        names = {digest_of_name(name): name for name in source.requirements}
        moved = {
            digest_of_name(name._replace(path=self.former_paths[name.path])): key
            for key, name in names.items()
            if name.path in self.former_paths
        }
        before = {moved.get(key, key): each for key, each in base.get("requirements", {}).items()}

        kept = {} if is_relinked and names.keys() != before.keys() else before
        found = {
            key: entry.requirement
            for key, name in names.items()
            if key not in kept and (entry := self.index.find(name))
        }
        ids = {key: kept[key] for key in names if key in kept}
        ids |= {key: requirement.public_id for key, requirement in found.items()}
        distinct = {requirement.public_id: requirement for requirement in found.values()}
        return list(distinct.values()), {"requirements": ids}


def digest_of_name(name: RequirementName) -> str:
    return digest_of_text(f"{name.path}#{name.label}")


def as_criterion(criterion: SourceCriterion) -> SaidCriterion:
    if len(criterion.text) <= NAME_LENGTH and "\n" not in criterion.text:
        return SaidCriterion(criterion.id, criterion.text)
    return SaidCriterion(criterion.id, "", criterion.text)
