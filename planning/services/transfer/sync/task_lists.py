"""Syncing one task list, or one part of a long list, in one write."""

from accounts.errors import quoted
from accounts.lib.prepared import batches_of
from notifications.models import EventType
from planning.models import ChangeKind, Criterion, Link, LinkType, Project, Task, TaskOrigin
from planning.models.tasks import OLD_KEY_LENGTH
from planning.search.index import entry_for, terms_of_description
from planning.services.history.journal import Journal
from planning.services.tasks import batches, cycles
from planning.services.tasks.batches import NewTask
from planning.services.tasks.links import remove_link
from planning.services.tracing.criteria import CRITERIA_LIMIT
from planning.services.tracing.derived_criteria import criteria_for, parse_ahead, wanted_for
from planning.services.transfer.merging import apply_merge
from planning.services.transfer.repository.contents import TaskList
from planning.services.transfer.sync import finishing, task_links
from planning.services.transfer.sync.reports import Remark, Report, TaskLine, TaskOutcome
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.task_plans import TaskPlan
from planning.services.work import parents
from planning.services.work.resuming import resume


class ListSync:
    """Make one without the write lock, and then call `preview`, or `store` inside `writing`."""

    def __init__(self, run: Run, task_list: TaskList, plans: list[TaskPlan]) -> None:
        self.run, self.list, self.plans = run, task_list, plans
        self.report = Report()
        self.known = [each for each in plans if not each.is_new]
        self.new = {each: self.new_task(each) for each in plans if each.is_new}

        for plan in [] if run.is_dry else self.known:
            parse_ahead(plan.requirements)
            if plan.values["description"] != plan.task.origin.values.get("description"):
                terms_of_description(plan.said.fields["description"])

    def new_task(self, plan: TaskPlan) -> NewTask:
        task, source = plan.task, plan.source
        for name, value in plan.said.fields.items():
            if name != "parent":
                setattr(task, name, value)
        task.created_at = source.created_at or task.created_at
        task.old_key = source.written_id[:OLD_KEY_LENGTH]
        if self.run.is_dry:
            return NewTask(task, plan.said.fields["parent"])

        parse_ahead(plan.requirements)
        return NewTask(
            task,
            parent=plan.said.fields["parent"],
            criteria=first_criteria(plan),
            requirements=plan.requirements,
            origin=TaskOrigin(values=plan.values, path=self.list.path),
            entry=entry_for(task),
            details={"format": source.path, "key": source.written_id or source.id, "facts": []},
        )

    def preview(self) -> Report:
        self.read_tasks(self.run.project)
        for plan in self.known:
            self.merge(None, plan)
        return self.with_new_tasks()

    def store(self, journal: Journal) -> Report:
        project = Project.objects.get(pk=self.run.project.pk)
        self.read_tasks(project)

        new = list(self.new.values())
        creations = batches.insert_tasks(journal, project, new, ChangeKind.IMPORTED)
        if tasks := [each.task for each in new]:
            journal.announce_tasks(tasks, EventType.TASK_CREATED, action="synced", tasks=len(tasks))

        for link in (link for each in self.blockers.values() for link in each.dropped):
            remove_link(journal, link)
        for plan in self.known:
            self.merge(journal, plan)

        links = [
            Link(source=self.current(blocker), target=self.current(plan.task), type=LinkType.BLOCKS)
            for plan, changes in self.blockers.items()
            for blocker in changes.added
        ]
        batches.insert_links(journal, links, creations)
        parents.move_parents_on(journal)
        resume(journal)
        return self.with_new_tasks()

    def current(self, task: Task) -> Task:
        return self.stored.get(task.pk, task)

    def read_tasks(self, project: Project) -> None:
        """Read the known tasks afresh, and leave out the links that would close a cycle."""
        named = [t for p in self.plans for t in (p.task, p.said.fields["parent"], *p.blockers)]
        tasks = project.tasks.select_related("origin", "parent", "initiative", "assignee")
        self.stored: dict[int, Task] = {}
        for pks in batches_of(sorted({task.pk for task in named if task and task.pk})):
            self.stored |= tasks.in_bulk(pks)

        self.known = [plan for plan in self.known if not self.current(plan.task).deleted_at]
        self.blockers = {}
        for plan in [*self.known, *self.new]:
            task = self.current(plan.task)
            base = {} if plan.is_new else task.origin.values
            self.blockers[plan] = task_links.plan_blockers(task, base, plan)
        self.refuse_cycles(project)

    def refuse_cycles(self, project: Project) -> None:
        adopting = {
            plan: cycles.parent_edge(parent, plan.task)
            for plan in self.blockers
            if (parent := plan.said.fields["parent"])
            and (plan.is_new or parent.public_id != plan.task.origin.values["parent"])
        }
        wanted, dropped = list(adopting.values()), []
        for plan, changes in self.blockers.items():
            wanted += [cycles.blocker_edge(each, plan.task) for each in changes.added]
            dropped += [cycles.blocker_edge(link.source, plan.task) for link in changes.dropped]

        # A list of new tasks alone touches no stored edge.
        refused = (
            cycles.refused_edges(project, wanted, without=dropped)
            if self.stored
            else cycles.closing_cycles([], wanted)
        )
        self.parentless = {plan for plan, edge in adopting.items() if edge in refused}
        self.in_cycles = set(self.parentless)

        for plan, changes in self.blockers.items() if refused else []:
            kept = [
                each
                for each in changes.added
                if cycles.blocker_edge(each, plan.task) not in refused
            ]
            if kept != changes.added:
                self.in_cycles.add(plan)
            changes.added = kept

        for plan, new in self.new.items():
            new.parent = (
                None if plan in self.parentless or not new.parent else self.current(new.parent)
            )

    def merge(self, journal: Journal | None, plan: TaskPlan) -> None:
        task = self.current(plan.task)
        base = task.origin.values
        if parent := plan.said.fields["parent"]:
            plan.said.fields["parent"] = self.current(parent)

        merge = finishing.plan_synced_merge(task, base, plan.said)
        merge.values |= plan.links
        if plan in self.parentless:
            merge.edits.pop("parent", None)

        pins = task_links.plan_pins(self.run, task, base, plan)
        is_drifted = self.drifts_without(task, pins)
        finishing.hold_back(self.run.actor, merge, is_drifted=is_drifted)

        if journal:
            derives = plan.source.names_requirements and not plan.source.criteria
            if pins:
                change = journal.record(task, ChangeKind.MERGED, conflicts=[])
                task_links.store_pins(change, task, pins, derives_criteria=derives)
                change.save_new_version()
                journal.announce_task(task, EventType.TASK_UPDATED, fields=["requirements"])
            apply_merge(journal, merge, path=self.list.path, has_left_file=False)

        self.run.is_waiting |= merge.is_waiting
        self.report.conflicts += [self.remark(plan, each) for each in merge.conflicts]
        self.report.notes += [self.remark(plan, each) for each in merge.notes]

        others = {"requirements": pins, "blockers": self.blockers[plan]}
        if fields := [*merge.changed_fields, *(name for name in others if others[name])]:
            self.report.tasks.append(self.line(plan, TaskOutcome.UPDATED, fields))

    def drifts_without(self, task: Task, pins: task_links.PinChanges) -> bool:
        """Take the dropped pins out of the reported drift, and tell whether any drift is left."""
        keys = pins.dropped_keys
        drifted = self.run.report.forget_drift(task, keys)
        if drifted.requirements or drifted.has_drifted_section:
            return True
        if not task.is_drifted:
            return False

        others = (pin for pin in self.run.pins.of(task) if pin.requirement.key not in keys)
        return any(pin.is_drifted for pin in others) or task.pins.filter(is_drifted=True).exists()

    def with_new_tasks(self) -> Report:
        self.report.tasks += [self.line(plan, TaskOutcome.ADDED, []) for plan in self.new]
        for plan in (each for each in self.plans if each in self.in_cycles):
            message = f"A parent or blocker of {quoted(plan.source.title)} would close a cycle."
            self.report.notes.append(self.remark(plan, f"{message} It is left out."))
        return self.report

    def remark(self, plan: TaskPlan, message: str) -> Remark:
        return Remark(plan.source.path, plan.source.line, self.current(plan.task).key, message)

    def line(self, plan: TaskPlan, outcome: TaskOutcome, fields: list[str]) -> TaskLine:
        task, source = self.current(plan.task), plan.source
        return TaskLine(task.key, task.title, source.path, source.line, outcome, fields)


def first_criteria(plan: TaskPlan) -> list[Criterion]:
    """Return a new task's own criteria, or else those of the requirements that it names."""
    if own := plan.said.criteria:
        return [
            Criterion(key=each.id, title=each.title, description=each.description)
            for each in own[:CRITERIA_LIMIT]
        ]
    if not plan.source.names_requirements:
        return []

    room, fitting = CRITERIA_LIMIT, []
    for requirement in plan.requirements:
        if (room := room - len(wanted_for(requirement))) >= 0:
            fitting.append(requirement)
    return criteria_for(fitting)
