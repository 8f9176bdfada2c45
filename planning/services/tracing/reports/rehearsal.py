"""Working a run out before the write lock, and under it only for what has changed since."""

from typing import Any

from django.db.models import Count

from planning.models import Change, ChangeSet, Evidence, RequirementCheck, Task
from planning.services.tracing import commits
from planning.services.tracing.reports.matching import Matcher
from planning.services.tracing.reports.proving import Proving
from planning.services.tracing.reports.runs import Run

# With more changed tasks than this, it is better to let go of the lock and start again.
MOST_REDONE = 200


class Rehearsal:
    """Make one without the lock. Inside `writing`, ask `holds_for` and then call `catch_up`."""

    def __init__(
        self, run: Run, task: Task | None, matcher: Matcher, seen: commits.Sighting
    ) -> None:
        self.matcher, self.seen, self.proving = matcher, seen, Proving(run, task)

        self.changed: list[Task] = []
        # The write that stored the last share of this run, whose changes are no news.
        self.own_change_set: ChangeSet | None = None

        # This comes first, so that a write during the work below shows as a difference.
        self.rest_on_what_is_stored()

        self.matches = matcher.match()
        if self.proving.is_for_all:
            self.proving.prove_criteria(self.matches)
        if run.guards:
            self.proving.guard_requirements(self.matches)

    def rest_on_what_is_stored(self) -> None:
        """Note what `holds_for` will compare with."""
        latest = Change.objects.filter(project=self.proving.run.project).order_by("-pk")
        self.latest_change_pk = latest.values_list("pk", flat=True).first() or 0
        self.premises = self.premises_of(self.proving)
        self.unmerged_tasks, self.breakages = self.proving.unmerged_tasks, self.proving.breakages

    def premises_of(self, proving: Proving) -> list[Any]:
        """Read what bears on every task, and can change without a line in history."""
        run, project = proving.run, proving.run.project
        premises: list[Any] = [proving.own_task, run.guards, proving.is_for_all]
        premises += [project.default_branch, project.requires_verified]
        if not proving.is_for_all:
            return premises

        run.known_commits = commits.foresee(project, None, self.seen)
        premises.append([(each.sha, each.seen_at, each.committed_at) for each in run.known_commits])
        for results in (
            Evidence.objects.filter(criterion__task__project=project),
            RequirementCheck.objects.filter(requirement__project=project),
        ):
            repeats = results.exclude(repeated_at=None).values_list("repeated_at", "repeated_on")
            premises.append(set(repeats.order_by().annotate(Count("pk"))))
        return premises

    def holds_for(self, now: Proving) -> bool:
        """Tell whether at most a few tasks must be worked out again. If so, go on with `now`."""
        project = now.run.project
        newer = Change.objects.filter(project=project, pk__gt=self.latest_change_pk)
        if self.own_change_set:
            newer = newer.exclude(change_set=self.own_change_set)
        if self.premises_of(now) != self.premises:
            return False

        if now.is_for_all:
            pks = now.unmerged_tasks ^ self.unmerged_tasks
            pks |= {bug_pk for bug_pk, _, _ in {*now.breakages} ^ {*self.breakages}}
            written = Task.objects.filter(public_id__in=newer.values("subject_id"))
            pks |= set(written.values_list("pk", flat=True))
            if len(pks) > MOST_REDONE or newer.exclude(subject_type="task").exists():
                return False
            self.changed = list(project.tasks.filter(pk__in=list(filter(None, pks))).only("key"))

        now.guarding, now.proofs = self.proving.guarding, self.proving.proofs
        self.proving = now
        return True

    def catch_up(self) -> None:
        """Work out the results of the tasks that have changed, and of the run's own task."""
        redone = {*self.changed, *filter(None, [self.proving.own_task])}
        for task in redone:
            self.proving.proofs.pop(task.pk, None)
        if redone:
            self.proving.prove_criteria(self.matcher.match_again(self.matches, redone), redone)
