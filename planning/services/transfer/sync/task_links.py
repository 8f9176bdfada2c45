"""Changes to the blockers and requirements that a file gives a task.

Single ones are added and removed, so those that were set in Driftline stay.
"""

from dataclasses import dataclass, field

from planning.models import Link, LinkType, Requirement, RequirementPin, Task
from planning.services.history.recording import Recorder
from planning.services.tracing import drift
from planning.services.tracing.criteria import CRITERIA_LIMIT, criteria_of
from planning.services.tracing.derived_criteria import append, wanted_for
from planning.services.tracing.requirement_pins import REQUIREMENTS_LIMIT, later_pins
from planning.services.transfer.merging import Remembered
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.task_plans import TaskPlan


@dataclass
class PinChanges:
    added: list[Requirement] = field(default_factory=list)
    dropped: list[RequirementPin] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.dropped)

    @property
    def dropped_keys(self) -> set[str]:
        return {pin.requirement.key for pin in self.dropped}


def plan_pins(run: Run, task: Task, base: Remembered, plan: TaskPlan) -> PinChanges:
    """A pin of a removed requirement stays, since dropping it would hide the task's drift."""
    before, after = (set(each["requirements"].values()) for each in (base, plan.links))
    if before == after:
        return PinChanges()

    pins = {pin.requirement.public_id: pin for pin in run.pins.of(task)}
    added = [each for each in plan.requirements if each.public_id not in before | pins.keys()]
    dropped = [pin for key, pin in pins.items() if plan.is_relinked and key in before - after]
    dropped = [pin for pin in dropped if not pin.requirement.deleted_at]
    return PinChanges(added[: max(REQUIREMENTS_LIMIT - len(pins) + len(dropped), 0)], dropped)


def store_pins(change: Recorder, task: Task, pins: PinChanges, *, derives_criteria: bool) -> None:
    """Criteria that were made from a dropped requirement go with it, unless they have evidence."""
    known = criteria_of(task)
    dropped_pks = {pin.requirement_id for pin in pins.dropped}
    unwanted = [each for each in known if each.requirement_id in dropped_pks and not each.test_refs]

    if derives_criteria:
        wanted = [(each, scenario) for each in pins.added for scenario in wanted_for(each)]
        append(change, task, known, wanted[: CRITERIA_LIMIT - len(known)])

    change.remove(unwanted)
    change.remove(pins.dropped)
    change.insert(later_pins(change, task, pins.added))
    change.update([task], is_drifted=drift.has_drifted_pin(task))


@dataclass
class BlockerChanges:
    added: list[Task] = field(default_factory=list)
    dropped: list[Link] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.dropped)


def plan_blockers(task: Task, base: Remembered, plan: TaskPlan) -> BlockerChanges:
    before, after = set(base.get("blockers", [])), set(plan.links["blockers"])
    if plan.is_new or before == after:
        return BlockerChanges(plan.blockers if plan.is_new else [])

    stored = task.links_in.filter(type=LinkType.BLOCKS).select_related("source__project")
    links = {link.source.public_id: link for link in stored}
    return BlockerChanges(
        [each for each in plan.blockers if each.public_id not in before | links.keys()],
        [
            link
            for key, link in links.items()
            if key in before - after and not link.source.deleted_at
        ],
    )
