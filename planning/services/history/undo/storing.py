"""Writing a plan's draft as one change for each subject. Call this inside `writing`."""

from collections import defaultdict
from collections.abc import Collection
from copy import copy
from typing import Any

from django.db.models import Model

from accounts.lib import prepared
from accounts.models import Agent
from planning import models
from planning.keys import requirement_key
from planning.models import ChangeKind, ClaimState, Initiative, Project, RunOutcome, Section, Task
from planning.search.index import store_entries
from planning.services.history import batching
from planning.services.history.journal import Journal
from planning.services.history.recording import Recorder, Subject, batches_of_pks, save_fields
from planning.services.history.rows import TABLES, edit_of
from planning.services.history.undo import heads
from planning.services.history.undo.announcing import announce
from planning.services.history.undo.edits import DERIVED
from planning.services.history.undo.plans import Plan
from planning.services.projects import projects
from planning.services.specs.requirement_rows import DERIVED_FIELDS
from planning.services.tasks import links
from planning.services.tracing import commits
from planning.services.work import parents, resuming, runs

# Each table comes after those that it refers to.
IN_ORDER: list[type[Model]] = [
    *(Initiative, Section, models.Requirement, Task, models.TaskOrigin, models.Link),
    *(models.Pin, models.RequirementPin, models.Criterion, models.Evidence, models.TaskCheck),
    *(models.RequirementCheck, models.Breakage, models.PullRequestLink, models.Claim),
    *(models.Comment, models.Media, models.Question),
]
PLACE = ("position", "prd_section")
# Like the changes that they reverse, an undo of only these leaves a version as it is.
UNVERSIONED = {Initiative: {"deleted_at"}, Task: {"is_drifted"}}
VERSIONED_PARTS = ("criterion", "pin", "requirement-pin")


class Writer:
    def __init__(self, journal: Journal, plan: Plan) -> None:
        self.journal, self.plan, self.draft = journal, plan, plan.draft
        self.changes: dict[Subject, Recorder] = {}
        self.dying_sections = set(self.draft.dying(Section))

    def store(self) -> None:
        self.store_revisions()
        self.number_requirements()
        self.end_runs()

        for model in reversed(IN_ORDER):
            self.remove(model)
        # A PRD section has one pair at most, at any moment.
        repaired = self.draft.changed(Section, "prd_section")
        Section.with_deleted.filter(pk__in=[each.pk for each in repaired]).update(prd_section=None)
        for model in IN_ORDER:
            self.update(model)
            self.insert(model)

        self.save_subjects()
        store_entries(self.plan.search_entries)
        self.date_restored_criteria()
        self.drop_commits()
        self.bring_back_heads()
        announce(self.journal, self.draft, self.changes)
        self.move_parents_on()
        self.change_settings()
        for change in self.journal.changes:
            change.details["undo"] = True

        # The checks that a task waits for again may have arrived in the meantime.
        waiting = self.draft.changed(Task, "awaits_checks")
        resuming.resume(self.journal, [task.pk for task in waiting if task.awaits_checks])

    def change_of(self, subject: Subject) -> Recorder:
        """Deleting and restoring have their usual kinds, by which the Deleted page finds them."""
        if subject not in self.changes:
            kind = ChangeKind.UNDONE
            if not isinstance(subject, Project) and self.draft.has_changed(subject, "deleted_at"):
                kind = ChangeKind.DELETED if subject.deleted_at else ChangeKind.RESTORED
            self.changes[subject] = self.journal.record(subject, kind)
        return self.changes[subject]

    def change_for(self, row: Any) -> Recorder:
        """Return the change in whose history an edit of this row belongs."""
        match row:
            case models.Link():
                kind = ChangeKind.LINKED if self.draft.exists(row) else ChangeKind.UNLINKED
                return links.record_on_both_ends(self.journal, row, kind)
            case Initiative() | Section() | Task():
                return self.change_of(row)
            case models.Pin(revision=models.Revision(section=Section() as section)) if (
                self.follows_its_spec(row)
                or (section in self.dying_sections and not self.draft.is_new(row))
            ):
                return self.change_of(section)
            case models.RequirementPin() if self.follows_its_spec(row):
                return self.change_of(row.requirement.section)
            case models.Requirement():
                return self.change_of(row.section)
            case models.RequirementCheck():
                return self.change_of(row.requirement.section)
            case models.Evidence():
                return self.change_of(row.criterion.task)
            case models.Breakage():
                return self.change_of(row.bug)
            case models.Media(initiative=Initiative() as initiative):
                return self.change_of(initiative)
            case models.Question():
                return self.change_of(row.task or row.project)
        return self.change_of(row.task)

    def follows_its_spec(self, pin: Model) -> bool:
        is_edited = self.draft.exists(pin) and not self.draft.is_new(pin)
        return is_edited and DERIVED["pin"].issuperset(self.draft.changed_fields(pin))

    def remove(self, model: type[Model]) -> None:
        rows = self.draft.removed(model)
        for row in rows:
            self.draft.put_back(row, *self.draft.changed_fields(row))
            self.change_for(row).parts.append(edit_of(row, TABLES[model].values_of(row), None))
        batching.remove(rows)

    def insert(self, model: type[Model]) -> None:
        # History lists removed rows in their order, and the draft came upon them backwards.
        rows = self.draft.added(model)[:: 1 if model is models.Requirement else -1]
        prepared.insert(rows)
        for row in rows:
            self.change_for(row).note_inserted(row)

    def update(self, model: type[Model]) -> None:
        unsaved: list[tuple[Model, Collection[str]]] = []
        for row in (each for each in self.draft.changed(model) if not self.draft.is_new(each)):
            was = self.draft.changed_fields(row)
            self.note(row, was)
            if model not in (Initiative, Section, Task):
                unsaved.append((row, was))
        save_in_bulk(unsaved)

    def note(self, row: Any, was: dict[str, Any]) -> None:
        """Record the draft's edits of a row, by making them once more through the recorders."""
        by_change: dict[Recorder, dict[str, Any]] = defaultdict(dict)
        for name in (name for name in was if name not in DERIVED_FIELDS):
            is_place = isinstance(row, Section) and name in PLACE
            by_change[self.change_for(row.initiative if is_place else row)][name] = getattr(
                row, name
            )

        for change, wanted in by_change.items():
            for name in wanted:
                setattr(row, name, was[name])
            change.assign(row, **wanted)

    def save_subjects(self) -> None:
        draft, rewritten = self.draft, {revision.section for revision in self.plan.revisions}
        edited: list[Subject] = [
            *draft.changed(Initiative),
            *draft.changed(Section),
            *draft.changed(Task),
        ]

        unsaved: list[tuple[Model, Collection[str]]] = []
        for subject in dict.fromkeys([*edited, *self.changes]):
            if isinstance(subject, Project):
                continue

            names = set(draft.changed_fields(subject))
            if isinstance(subject, Section):
                is_new_version = subject in rewritten
            else:
                tables = (part["table"] for part in self.changes[subject].parts)
                is_new_version = bool(names - UNVERSIONED[type(subject)]) or (
                    isinstance(subject, Task) and any(each in VERSIONED_PARTS for each in tables)
                )

            if is_new_version:
                subject.version, subject.updated_at = subject.version + 1, self.plan.now
                names |= {"version", "updated_at"}
            unsaved.append((subject, names))
        save_in_bulk(unsaved)

    def store_revisions(self) -> None:
        prepared.insert(self.plan.revisions)
        for revision in self.plan.revisions:
            assert revision.section is not None
            change = self.change_of(revision.section)
            change.note_inserted(revision)
            if revision.is_minor:
                change.details["minor"] = True

    def number_requirements(self) -> None:
        for requirement in self.draft.added(models.Requirement):
            project = requirement.project
            project.last_requirement_number += 1
            prepared.update(project, "last_requirement_number")
            requirement.key = requirement_key(project.prefix, project.last_requirement_number)

    def end_runs(self) -> None:
        for claim in self.draft.changed(models.Claim, "state"):
            if claim.run and self.draft.stored(claim, "state") == ClaimState.HELD:
                runs.end_run(
                    claim.run, RunOutcome.STOPPED, f"{self.journal.actor.name} undid its claim."
                )

    def date_restored_criteria(self) -> None:
        for pks in batches_of_pks(self.plan.restored_criteria):
            models.Criterion.objects.filter(pk__in=pks).update(restored_at=self.plan.now)

    def drop_commits(self) -> None:
        """Make the commit before a dropped head the head again."""
        for commit in self.plan.dropped_commits:
            models.Commit.objects.filter(pk=commit.pk).delete()
        for commit in (each for each in self.plan.dropped_commits if each.is_head):
            newest = models.Commit.objects.filter(task=commit.task).order_by("-seen_at", "-pk")
            models.Commit.objects.filter(pk__in=newest.values("pk")[:1]).update(is_head=True)
            self.note_on_task_of(commit, {heads.DROPPED_HEAD: heads.details_of(commit)})

    def bring_back_heads(self) -> None:
        for commit in self.plan.returning_heads:
            known = models.Commit.objects.filter(task=commit.task)
            known.filter(sha=commit.sha).delete()
            known.update(is_head=False)
            commit.save()
            self.note_on_task_of(commit, {heads.RETURNED_HEAD: commits.short(commit.sha)})

    def note_on_task_of(self, commit: models.Commit, details: dict[str, Any]) -> None:
        if commit.task and (change := self.changes.get(commit.task)):
            change.details |= details

    def move_parents_on(self) -> None:
        """The other parents have got their former statuses back, which a person may have chosen."""
        unsettled = copy(self.journal)
        unsettled.changes = [self.changes[task] for task in self.plan.unsettled_subtasks]
        parents.move_parents_on(unsettled)

        self.journal.changes += unsettled.changes[len(self.plan.unsettled_subtasks) :]

    def change_settings(self) -> None:
        """These go through their services, which check rights and keep the audit log."""
        actor, draft = self.journal.actor, self.draft
        for project in draft.changed(Project):
            edits = {name: getattr(project, name) for name in draft.changed_fields(project)}
            projects.update_project(actor, project_slug=project.slug, **edits)

        for agent in draft.changed(Agent):
            actor.require_admin("change an agent's projects")
            member = actor.organization.members.get(pk=agent.member_id)
            projects.set_sees_open_projects(self.journal, member, agent.all_projects)

        for each in [*draft.added(models.ProjectMember), *draft.removed(models.ProjectMember)]:
            if not each.member.is_active:
                actor.require_admin("change a project's members")
                stored = models.ProjectMember.objects.filter(pk=each.pk)
                projects.remove_memberships(self.journal, stored)
            else:
                projects.set_listed(
                    actor,
                    project_slug=each.project.slug,
                    member_id=each.member.public_id,
                    is_listed=draft.exists(each),
                )


def save_in_bulk(unsaved: list[tuple[Model, Collection[str]]]) -> None:
    """Save these fields of each row, together with the rows of its table that have the same."""
    alike = defaultdict(list)
    for row, names in unsaved:
        if names:
            alike[type(row), frozenset(names)].append(row)

    for (_, names), rows in alike.items():
        save_fields(rows, *sorted(names))
