"""When an OpenSpec change is archived, its tasks follow their requirements into the main specs."""

from collections.abc import Iterator
from typing import NamedTuple

from planning.models import Requirement, RequirementPin
from planning.richtext.wording import says_the_same
from planning.services.history.journal import Journal
from planning.services.specs.access import normalize_label
from planning.services.tracing.requirement_pins import replace_pin
from planning.services.transfer.repository.contents import RequirementName
from planning.services.transfer.sync.requirement_index import RequirementIndex
from planning.services.transfer.sync.spec_plans import SpecPlan


class Handover(NamedTuple):
    requirement: Requirement  # in a delta
    name: RequirementName  # what it is called in its main spec


class Move(NamedTuple):
    pin: RequirementPin
    successor: Requirement | None  # None if the main spec lacks the requirement
    is_drifted: bool


def handovers_of(planned: SpecPlan) -> Iterator[Handover]:
    """List the requirements of the deltas that this plan takes out of an archived change."""
    if planned.has_left or not planned.spec.is_archived:
        return

    for section, source in planned.prd.deleted.items():
        if source.destination:
            for each in section.requirements.order_by("line"):
                yield Handover(each, RequirementName(source.destination, each.label))


def take_in(planned: SpecPlan, handovers: list[Handover]) -> None:
    """Have a main spec's new requirements continue those of the deltas, and so keep their keys."""
    arriving = {
        (each.name.path, normalize_label(each.name.label)): each.requirement
        for each in reversed(handovers)
    }
    for path, placed in planned.placed if arriving else []:
        if placed.requirement is None and (
            requirement := arriving.pop((path, normalize_label(placed.found.label)), None)
        ):
            # Storing the plan changes its rows, and it may have to be made again.
            requirement = Requirement.objects.select_related("section").get(pk=requirement.pk)
            planned.plan.requirements.take_in(placed, requirement)


def moves_for(handovers: list[Handover], index: RequirementIndex) -> Iterator[Move]:
    for handover in handovers:
        entry = index.find(handover.name)
        # In a dry run, a requirement that its main spec has taken in is still in the delta.
        if entry and entry.requirement == handover.requirement:
            continue

        pins = RequirementPin.objects.filter(requirement=handover.requirement)
        for pin in pins.select_related("task__project", "requirement").order_by("task_id"):
            is_same = not entry or says_the_same((pin.text, pin.context), entry.wording)
            yield Move(pin, entry.requirement if entry else None, not is_same)


def store_moves(journal: Journal, handovers: list[Handover], index: RequirementIndex) -> None:
    """Read the pins again under the lock, since someone may have changed them."""
    for move in moves_for(handovers, index):
        replace_pin(journal, move.pin, move.successor)
