"""Syncing a repository's specs, one write for each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from planning.models import Initiative, Requirement
from planning.richtext.diffs import marked_text
from planning.services.transfer.repository.contents import SourceSpec
from planning.services.transfer.spec_import.applying import retrying
from planning.services.transfer.sync import archiving
from planning.services.transfer.sync.archiving import Handover, Move
from planning.services.transfer.sync.reports import (
    Remark,
    Report,
    RequirementLine,
    RequirementOutcome,
    SpecLine,
)
from planning.services.transfer.sync.requirement_index import RequirementIndex
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.spec_matching import match_specs
from planning.services.transfer.sync.spec_plans import SpecPlan, paths_of, plan_spec
from planning.services.transfer.sync.spec_storing import store_spec


class SpecSync:
    def __init__(self, run: Run, specs: list[SourceSpec]) -> None:
        self.run, self.specs, self.report = run, specs, run.report
        self.former = run.snapshot.former_specs
        self.matcher = match_specs(run.project, specs, self.former, run.former_paths)

        live = {path: each for path, each in self.matcher.matches.items() if not each.deleted_at}
        self.index = RequirementIndex(specs, live)
        # The path that each renamed spec had.
        self.former_paths = {
            p: each.source_path for p, each in live.items() if each.source_path != p
        }
        self.handovers: list[Handover] = []

    def sync(self) -> None:
        due = [spec for spec in self.specs if self.is_due(spec)]
        archived = [spec for spec in due if spec.is_archived]
        for spec in archived:
            self.handovers += archiving.handovers_of(self.plan(spec))

        # An archived change comes last, when the main specs have its requirements.
        for spec in [*(spec for spec in due if not spec.is_archived), *archived]:
            retrying(partial(self.sync_one, partial(self.plan, spec)))

        for initiative in self.matcher.vanished.values():
            if not initiative.deleted_at:
                retrying(partial(self.sync_one, partial(self.plan_leaving, initiative)))
        self.index.forget()

    def is_due(self, spec: SourceSpec) -> bool:
        initiative = self.matcher.matches.get(spec.path)
        if initiative is None:
            return not spec.is_archived

        has_changed = spec != self.former.get(initiative.source_path)
        if initiative.deleted_at:
            if has_changed:
                message = "Its initiative is deleted in Driftline. Restore that to sync the file."
                self.report.notes.append(Remark(spec.path, 0, "", message))
                # The client then sends the files again, until they have been brought in.
                self.run.snapshot.unsaved -= paths_of(spec, self.former.get(initiative.source_path))
            return False
        return has_changed or not initiative.is_synced

    def plan(self, spec: SourceSpec) -> SpecPlan:
        initiative = self.matcher.matches.get(spec.path)
        former = None
        if initiative:
            initiative.refresh_from_db()
            former = self.former.get(initiative.source_path) if initiative.is_synced else None
        return plan_spec(self.run.actor, self.run.project, initiative, spec, former)

    def plan_leaving(self, initiative: Initiative) -> SpecPlan:
        initiative.refresh_from_db()
        former = self.former.get(initiative.source_path)
        last = former or SourceSpec(initiative.source_path, initiative.source_title)
        nothing = replace(last, prd=[], tech_spec=[])
        return plan_spec(
            self.run.actor, self.run.project, initiative, nothing, former, has_left=True
        )

    def sync_one(self, make_plan: Callable[[], SpecPlan]) -> None:
        planned = make_plan()
        if (outcome := planned.outcome) is None:
            return

        spec, initiative = planned.spec, planned.plan.initiative
        archiving.take_in(planned, self.handovers)
        self.index.forget()
        handovers = list(archiving.handovers_of(planned))
        passed_on = {each.requirement for each in handovers}
        moves = list(archiving.moves_for(handovers, self.index))

        # The rows change when they are stored, so the report is worked out first.
        found = Report()
        describe(found, planned, passed_on)
        for path, text, message in planned.conflicts():
            found.conflicts.append(Remark(path, self.run.line_of(path, text), "", message))

        if self.run.is_dry:
            self.index.unstored[spec.path] = planned
            self.index.initiatives.setdefault(spec.path, Initiative(name=spec.name))
            self.run.pins.note_plan(planned.plan.requirements, passed_on)
            for move in moves:
                self.run.pins.note_move(move.pin, move.successor, is_drifted=move.is_drifted)
        else:
            _ = planned.plan.new_contents
            with self.run.writing() as journal:
                archiving.store_moves(journal, handovers, self.index)
                initiative = store_spec(journal, planned, self.run.source_of)
                self.run.snapshot.save(planned.paths)
            self.index.initiatives[spec.path] = initiative

        self.report.specs.append(SpecLine(spec.path, spec.name, spec.tool, outcome, initiative))
        self.report.add(found)
        self.report.requirements += added_lines(planned)
        for move in moves:
            describe_move(self.report, move)


def describe_move(report: Report, move: Move) -> None:
    """A moved pin takes the place of any that its task had on the same requirement."""
    if move.successor:
        drifted = report.forget_drift(move.pin.task, {move.successor.key})
        if move.is_drifted:
            drifted.requirements.append(move.successor.key)


def describe(report: Report, planned: SpecPlan, passed_on: set[Requirement]) -> None:
    """Report the changed and removed requirements, and the tasks that drift."""
    requirements, spec = planned.plan.requirements, planned.spec
    reworded = requirements.reworded

    for path, each in planned.placed:
        if each.requirement in reworded and each.old_wording:
            old, new = each.old_wording, each.wording
            diff = marked_text(*(old[0], new[0]) if old[1] == new[1] else map(joined, (old, new)))
            key, outcome = each.requirement.key, RequirementOutcome.CHANGED
            report.requirements.append(
                RequirementLine(key, each.found.label, spec.name, path, outcome, diff)
            )

    report.requirements += [
        RequirementLine(each.key, each.label, spec.name, spec.path, RequirementOutcome.REMOVED)
        for each in requirements.removed
        if each not in passed_on
    ]
    for pin in requirements.drifting_pins():
        if pin.requirement not in passed_on:
            report.drift_of(pin.task).requirements.append(pin.requirement.key)
    for section_pin in planned.drifting_section_pins():
        report.drift_of(section_pin.task).has_drifted_section = True


def joined(wording: tuple[str, str]) -> str:
    text, context = wording
    return f"{context}\n{text}".strip()


def added_lines(planned: SpecPlan) -> list[RequirementLine]:
    return [
        RequirementLine(
            each.requirement.key if each.requirement else "",
            each.found.label,
            planned.spec.name,
            path,
            RequirementOutcome.ADDED,
        )
        for path, each in planned.placed
        if not each.old_wording
    ]
