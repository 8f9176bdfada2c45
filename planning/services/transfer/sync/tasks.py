"""Syncing a repository's task lists, after its specs."""

import posixpath
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from accounts.lib.prepared import batches_of
from planning.models import Project, Status, Task
from planning.models.tasks import DELIVERED
from planning.services.history.journal import Journal
from planning.services.transfer.merging import Merge, apply_merge
from planning.services.transfer.repository.contents import Contents, SourceTask, TaskList
from planning.services.transfer.spec_import.applying import PlanOutdated, retrying
from planning.services.transfer.sync import task_links, ticking
from planning.services.transfer.sync.reports import Remark, TaskLine, TaskOutcome
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.specs import SpecSync
from planning.services.transfer.sync.task_lists import ListSync
from planning.services.transfer.sync.task_matching import match_tasks, synced_tasks
from planning.services.transfer.sync.task_plans import TaskPlan, TaskPlanner
from planning.services.transfer.sync.unplanned_tasks import follow_unplanned
from planning.services.transfer.task_import.plans import members_by_name
from planning.services.work import leases, parents
from planning.services.work.resuming import resume

# A new task costs 1. These keep a write to about a tenth of a second.
COST_OF_A_PART, COST_OF_A_MERGE = 200, 5


def sync_tasks(run: Run, contents: Contents, specs: SpecSync) -> None:
    folders = {
        posixpath.dirname(new): posixpath.dirname(old) for new, old in specs.former_paths.items()
    }
    matches = match_tasks(
        synced_tasks(run.project), contents.task_lists, {**folders, **run.former_paths}
    )
    known, leaving = matches.known, matches.leaving
    archived = {spec.path for spec in contents.specs if spec.is_archived}
    planner = TaskPlanner(run, specs, archived, members_by_name(run.project))

    for task_list in contents.task_lists:
        retrying(partial(sync_list, planner, task_list, known))

    if run.is_dry:
        run.report.writes = list(ticking.foreseen_writes(run, known))

    leaving_pks = [task.pk for task in leaving if not task.deleted_at]
    for pks in batches_of(leaving_pks, COST_OF_A_PART // COST_OF_A_MERGE):
        if run.is_dry:
            set_aside(run, None, pks)
        else:
            with run.writing() as journal:
                set_aside(run, journal, pks)
                parents.move_parents_on(journal)
                resume(journal)

    if not run.is_dry:
        follow_unplanned(run, contents.task_lists, matches)


def sync_list(planner: TaskPlanner, task_list: TaskList, known: dict[SourceTask, Task]) -> None:
    run = planner.run
    planner.index.forget()
    plans = planner.plan(task_list, known)
    if run.is_dry:
        if plans:
            run.report.add(ListSync(run, task_list, plans).preview())
        return

    for part in parts_of(plans):
        list_sync = ListSync(run, task_list, part)
        with run.writing() as journal:
            if not planner.index.is_current:
                raise PlanOutdated
            report = list_sync.store(journal)

        run.report.add(report)
        # The rest of the list may have to be planned again.
        known |= {plan.source: list_sync.current(plan.task) for plan in part}


def parts_of(plans: list[TaskPlan]) -> Iterator[list[TaskPlan]]:
    """Divide a long list between writes, so that other writers get their turns.

    A task stays with its parent, and with any blocker that comes after it. So no task is ever
    ready for lack of a part that is yet to be written.
    """
    places = {plan.task.public_id: place for place, plan in enumerate(plans)}
    reach = list(range(len(plans)))
    for place, plan in enumerate(plans):
        for blocker in plan.blockers:
            reach[place] = max(reach[place], places.get(blocker.public_id, place))
        if parent := plan.said.fields["parent"]:
            # Subtasks stay together even if their parent has nothing new.
            first, last = sorted((place, places.setdefault(parent.public_id, place)))
            reach[first] = max(reach[first], last)

    start = cost = 0
    for place, furthest in enumerate(accumulate(reach, max)):
        cost += 1 if plans[place].is_new else COST_OF_A_MERGE
        if furthest == place and (cost >= COST_OF_A_PART or place == len(plans) - 1):
            yield plans[start : place + 1]
            start, cost = place + 1, 0


def set_aside(run: Run, journal: Journal | None, pks: list[int]) -> None:
    """Keep tasks that have left their files, but hand none out and let none hold other work up."""
    project = Project.objects.get(pk=run.project.pk)
    for task in project.tasks.live().filter(pk__in=pks).select_related("origin").order_by("pk"):
        path = task.origin.path
        if claim := leases.held_claim(task):
            run.is_waiting = True
            message = f"It has left its file, and is set aside once the claim of {claim} ends."
            run.report.notes.append(Remark(path, 0, task.key, message))
            continue

        merge = Merge(task, dict(task.origin.values))
        if task.status == Status.TODO:
            merge.edits["status"] = merge.values["status"] = Status.BACKLOG
        if task.status not in DELIVERED and task.parent_id:
            merge.edits["parent"] = merge.values["parent"] = None

        # Or its requirements could never count as built.
        pins = task_links.PinChanges()
        if not task.has_started:
            own, merge.values["requirements"] = merge.values["requirements"].values(), {}
            pins.dropped = [pin for pin in run.pins.of(task) if pin.requirement.public_id in own]
            run.report.forget_drift(task, pins.dropped_keys)

        if journal:
            change = apply_merge(journal, merge, has_left_file=True)
            if pins:
                task_links.store_pins(change, task, pins, derives_criteria=False)
        outcome = TaskOutcome.SET_ASIDE
        run.report.tasks.append(TaskLine(task.key, task.title, path, 0, outcome, list(merge.edits)))
