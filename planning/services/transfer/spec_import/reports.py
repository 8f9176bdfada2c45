"""What an import did, or would do, for its caller to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from accounts.errors import quoted, some_of
from planning.models import Initiative
from planning.services.transfer.formats.spec_titles import is_same_name
from planning.services.transfer.spec_import.plans import Plan


@dataclass(frozen=True)
class RequirementChanges:
    """The labels of the requirements that an import adds, rewords and removes."""

    added: list[str]
    changed: list[str]
    removed: list[str]

    @staticmethod
    def of(plan: Plan) -> "RequirementChanges":
        requirements = plan.requirements
        reworded = requirements.reworded
        in_file = list(chain(*requirements.placed[: len(plan.written)]))
        return RequirementChanges(
            [each.found.label for each in in_file if not each.old_wording],
            [e.found.label for e in in_file if e.old_wording and e.requirement in reworded],
            [each.label for each in requirements.removed],
        )

    def __str__(self) -> str:
        return f"{len(self.added)} added, {len(self.changed)} changed, {len(self.removed)} removed"


@dataclass(frozen=True)
class Report:
    initiative: Initiative  # not saved, if a dry run would make it
    is_new: bool
    dry_run: bool
    added_titles: list[str]
    revised_titles: list[str]
    unchanged: int
    deleted: list[str]
    kept: list[str]
    requirements: RequirementChanges
    drifted_tasks: list[str]
    left_out: list[str]
    notes: list[str]

    @property
    def added(self) -> int:
        return len(self.added_titles)

    @property
    def revised(self) -> int:
        return len(self.revised_titles)

    @property
    def counts(self) -> str:
        return f"{self.added} added, {self.revised} revised, {self.unchanged} unchanged"

    def __str__(self) -> str:
        lists = {
            "Deleted": map(quoted, self.deleted),
            "Kept, though no longer in the file": map(quoted, self.kept),
            "Left out": self.left_out,
            "Added": map(quoted, self.added_titles if self.dry_run else []),
            "Revised": map(quoted, self.revised_titles if self.dry_run else []),
            f"Tasks that {'would drift' if self.dry_run else 'drifted'}": self.drifted_tasks,
        }
        sentences = [
            f"Sections of {quoted(self.initiative.name)}: {self.counts}.",
            *(f"{label}: {names}." for label in lists if (names := some_of(lists[label]))),
            f"Requirements: {self.requirements}.",
            *self.notes,
        ]
        if self.is_new:
            sentences.append("The initiative is new.")
        if self.dry_run:
            sentences.append("This was a dry run, so nothing has changed.")
        return " ".join(sentences)


def report_of(plan: Plan) -> Report:
    """Describe a plan that has not been applied."""
    unsaved = Initiative(project=plan.project, name=plan.name, description=plan.description)
    heading = plan.spec.title_heading
    is_heading_lost = heading and not is_same_name(heading, plan.name)

    return Report(
        initiative=plan.initiative or unsaved,
        is_new=plan.initiative is None,
        dry_run=True,
        added_titles=[each.title for each in plan.added],
        revised_titles=[each.title for each in plan.revised],
        unchanged=len(plan.sections) - len(plan.added) - len(plan.revised),
        deleted=[str(section) for section in plan.deleted],
        kept=[str(section) for section in plan.kept],
        requirements=RequirementChanges.of(plan),
        drifted_tasks=[task.key for task in plan.drifting_tasks],
        left_out=plan.spec.left_out + [f"the heading {quoted(heading)}"] * bool(is_heading_lost),
        notes=[*plan.spec.notes, *notes_on(plan)],
    )


def notes_on(plan: Plan) -> Iterator[str]:
    for other in plan.losing_path:
        yield f"The path {quoted(plan.path)} no longer belongs to {quoted(other.name)}."

    if (initiative := plan.initiative) is None:
        return

    if plan.name != initiative.name:
        yield f"The initiative is renamed from {quoted(initiative.name)} to {quoted(plan.name)}."
    if plan.path and plan.path != initiative.source_path:
        yield f"From now on the path {quoted(plan.path)} belongs to this initiative."

    if plan.description != initiative.description:
        emptied = "emptied, since the file has none"
        yield f"The description is {'revised' if plan.description else emptied}."
    elif plan.description and not plan.spec.description:
        yield "The description is kept, though the file has none."

    if plan.front_matter != initiative.front_matter:
        removed = "removed, since the file has none"
        yield f"The front matter is {'updated' if plan.front_matter else removed}."
    if plan.is_reordering:
        yield "The sections are put in the file's order."
