"""Carrying out a plan, as one transaction and one change set."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from accounts.actor import Actor
from accounts.errors import Contested
from planning.models import ChangeKind, Initiative, Section, SectionKind
from planning.services.history.batching import batched
from planning.services.history.journal import Journal, changing, writing
from planning.services.specs import initiatives, places, storing
from planning.services.tracing.requirement_drift import apply_plan
from planning.services.transfer.spec_import.plans import Plan, Versions
from planning.services.transfer.spec_import.reports import Report, report_of

Result = TypeVar("Result")

MOST_RETRIES = 3


class PlanOutdated(Contested):
    def __init__(self) -> None:
        super().__init__(
            "Someone changed the spec in the meantime, so nothing is imported yet. Try again."
        )


def retrying(attempt: Callable[[], Result]) -> Result:
    """Plan and store again, a few times, if someone else writes in between."""
    for _ in range(MOST_RETRIES):
        with suppress(PlanOutdated):
            return attempt()
    return attempt()


def apply(actor: Actor, plan: Plan) -> Report:
    """Apply the plan, or raise PlanOutdated if what it read has changed."""
    # The report needs all of the parsing and matching, so none is left for under the lock.
    report, _ = report_of(plan), plan.new_contents

    with writing(actor) as journal:
        initiative, _ = store(journal, plan)
    return replace(report, initiative=initiative, dry_run=False)


def store(journal: Journal, plan: Plan) -> tuple[Initiative, list[Section]]:
    """Write the plan, and return the initiative and the file's sections in their order."""
    if current_versions(plan) != plan.versions or not plan.requirements.is_current:
        raise PlanOutdated

    initiative = save_initiative(journal.actor, plan)
    in_order = save_sections(journal, initiative, plan)

    if plan.deleted:
        with_pairs = initiative.sections.select_related("tech_spec_section")
        deleted = with_pairs.filter(pk__in=[each.pk for each in plan.deleted]).order_by("position")
        storing.delete(journal, [each for one in deleted for each in storing.with_blank_pair(one)])

    saved = dict(zip(plan.sections, in_order, strict=True))
    written = [saved[each] for each in plan.written]
    apply_plan(journal, plan.requirements, written + plan.leftovers)

    set_has_left_file(journal, plan.leaving, True)
    set_has_left_file(journal, in_order, False)
    if plan.initiative:
        places.put_first(journal.actor, initiative, in_order)
    return initiative, in_order


def current_versions(plan: Plan) -> Versions:
    initiatives = plan.project.initiatives.defer("description", "front_matter").order_by("pk")
    if not plan.rests_on_all_names:
        initiatives = initiatives.filter(pk__in=[pk for pk, *_ in plan.versions.names_and_paths])

    known = list(initiatives)
    chosen = next((each for each in known if each == plan.initiative), None)
    if chosen is None:
        return Versions.of(known, None, [])

    live = (each for each in places.all_sections_of(chosen.pk) if not each.deleted_at)
    return Versions.of(known, chosen, [each for each in live if each.kind == SectionKind.PRD])


def save_initiative(actor: Actor, plan: Plan) -> Initiative:
    source = {"source_path": plan.path, "source_title": plan.spec.name} if plan.path else {}

    with writing(actor) as journal:
        for other in plan.losing_path:
            change = journal.record(other, ChangeKind.UPDATED)
            change.update([other], source_path="", source_title="")

        if plan.initiative is None:
            initiative = initiatives.create_initiative(
                actor, project_slug=plan.project.slug, name=plan.name, description=plan.description
            )
        else:
            initiative, _ = initiatives.update_initiative(
                actor,
                initiative_id=plan.initiative.public_id,
                name=plan.name,
                description=plan.description,
            )

        with changing(actor, initiative) as change:
            change.update([initiative], front_matter=plan.front_matter, **source)

    return initiative


def save_sections(journal: Journal, initiative: Initiative, plan: Plan) -> list[Section]:
    """Add and revise the file's sections, and return all of them in its order."""
    for section in [*(each.section for each in plan.sections), *plan.kept]:
        if section:
            section.initiative = initiative

    storing.rewrite(journal, plan.new_contents)

    added = iter(storing.append_pairs(journal, initiative, [each.content for each in plan.added]))
    return [each.section or next(added).prd for each in plan.sections]


def set_has_left_file(journal: Journal, prd_sections: list[Section], has_left: bool) -> None:
    with batched():
        for section in (each for each in prd_sections if each.has_left_file != has_left):
            journal.record(section, ChangeKind.UPDATED).update([section], has_left_file=has_left)
            storing.announce(journal, section, "section updated")
