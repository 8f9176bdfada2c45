"""The pins of tasks as they are once the specs are synced, which a dry run has to imagine."""

from copy import copy

from django.utils import timezone

from planning.models import Requirement, RequirementPin, Task
from planning.services.tracing.requirement_plans import RequirementPlan


class PinStates:
    """A real sync notes nothing here, since its pins are stored before any task is merged."""

    def __init__(self) -> None:
        # By a stored pin's primary key. None stands for a pin that would be dropped.
        self.unstored: dict[int, RequirementPin | None] = {}

    def of(self, task: Task) -> list[RequirementPin]:
        stored = task.requirement_pins.select_related("requirement")
        return [pin for each in stored if (pin := self.unstored.get(each.pk, each))]

    def note(self, pin: RequirementPin, requirement: Requirement, is_drifted: bool) -> None:
        imagined = RequirementPin(pk=pin.pk, requirement=requirement, is_drifted=is_drifted)
        self.unstored[pin.pk] = imagined

    def note_plan(self, plan: RequirementPlan, passed_on: set[Requirement]) -> None:
        for pin in plan.affected_pins():
            if pin.requirement not in passed_on:
                requirement, placed = copy(pin.requirement), plan.reworded.get(pin.requirement)
                requirement.deleted_at = None if placed else timezone.now()
                self.note(pin, requirement, not placed or plan.would_drift(pin, placed))

    def note_move(
        self, pin: RequirementPin, successor: Requirement | None, *, is_drifted: bool
    ) -> None:
        replaced = [each for each in self.of(pin.task) if each.requirement == successor]
        self.unstored |= {each.pk: None for each in (pin, *replaced)}
        if successor:
            self.note(pin, successor, is_drifted)
