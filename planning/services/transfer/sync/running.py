"""A sync from start to end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from accounts.actor import Actor
from accounts.errors import NotAllowed
from accounts.lib.long_work import long_work
from accounts.lib.prepared import batches_of
from accounts.scopes import Scope
from planning.models import Criterion, CriterionStatus, Project, Repository
from planning.services.projects.access import access_project
from planning.services.transfer.repository import reading
from planning.services.transfer.repository.contents import Problem
from planning.services.transfer.sync import repositories, ticking, uploads
from planning.services.transfer.sync.reports import Report, totals_of
from planning.services.transfer.sync.repositories import Checkout
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.snapshots import Snapshot, digests_of, settings_of
from planning.services.transfer.sync.specs import SpecSync
from planning.services.transfer.sync.tasks import sync_tasks
from planning.services.transfer.sync.uploads import Upload

SCOPES = (Scope.VIEW_INITIATIVES, Scope.EDIT_INITIATIVES, Scope.VIEW_TASKS, Scope.EDIT_TASKS)


class SyncState(NamedTuple):
    repository: Repository
    default_branch: str
    patterns: list[str]
    digests: dict[str, str]


def get_state(actor: Actor, *, project_slug: str) -> SyncState:
    actor.require(Scope.VIEW_INITIATIVES)

    project = access_project(actor, project_slug)
    repository = repositories.repository_of(project)
    patterns = reading.patterns_for(settings_of(project))
    return SyncState(repository, project.default_branch, patterns, digests_of(repository))


def access_syncable(actor: Actor, project_slug: str) -> Project:
    for scope in SCOPES:
        actor.require(scope)
    return access_project(actor, project_slug)


def keep_batch(actor: Actor, *, project_slug: str, files: list[Upload]) -> Report:
    project = access_syncable(actor, project_slug)
    uploads.check_paths(files)
    return Report(batch=uploads.keep_batch(actor, project, files))


@long_work()
def sync(
    actor: Actor,
    *,
    project_slug: str,
    files: Sequence[Upload] = (),
    batches: Sequence[str] = (),
    removed: Sequence[str] = (),
    other_specs: Sequence[str] | None = None,
    former_paths: Mapping[str, str] | None = None,
    uncommitted: Sequence[str] = (),
    checkout: Checkout | None = None,
    based_on: int | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> Report:
    """Bring in the files that changed since the last sync.

    `other_specs` are the paths that the team's own patterns match, or None for those of last time.
    """
    project, checkout = access_syncable(actor, project_slug), checkout or Checkout()
    repository = repositories.repository_of(project)
    uploads.check_paths(files)
    repositories.check_version(repository, based_on)
    if not (dry_run or force):
        repositories.check_checkout(repository, checkout)
    if (
        not dry_run
        and project.requires_verified
        and repositories.is_on_other_branch(project, checkout)
    ):
        raise NotAllowed(
            f"Project {project.slug} takes only verified evidence, so not even force syncs it "
            "from a branch other than the default one."
        )

    sent = [*uploads.kept_uploads(actor, project, batches), *files]
    chosen = repository.other_specs if other_specs is None else sorted(set(other_specs))
    snapshot = Snapshot(repository, sent, removed, chosen)

    report = Report(dry_run, problems=[Problem(*each) for each in repository.problems])
    run = Run(actor, project, snapshot, checkout, set(uncommitted), former_paths or {}, report)

    is_due = snapshot.has_news or repository.is_unfinished
    if not dry_run:
        if is_due or not repository.pk:
            repository = bring_in_and_store(run, repository)
        repositories.note_checkout(actor, repository, checkout)

    if dry_run and is_due:
        bring_in(run)
    else:
        report.writes = list(ticking.writes_for(project, digests_of(repository)))

    broken = {each.path for each in report.problems if each.is_fatal}
    report.writes = [each for each in report.writes if each.path not in broken]

    if batches:
        uploads.batches(actor, project, batches).delete()

    report.problems += snapshot.refused
    report.patterns = reading.patterns_for(snapshot.texts or settings_of(project))
    report.version, report.totals = repository.version, totals_of(project)
    return report


def bring_in_and_store(run: Run, repository: Repository) -> Repository:
    with repositories.taking_turn(run.actor, repository) as run.turn:
        bring_in(run)

        for paths in run.snapshot.unsaved_in_parts():
            with run.writing():
                run.snapshot.save(paths)

        with run.writing():
            run.turn.own_row.update(
                other_specs=run.snapshot.other_specs,
                problems=run.report.problems,
                is_unfinished=run.is_waiting,
            )
    return run.turn.repository


def bring_in(run: Run) -> None:
    contents = run.snapshot.read()
    run.report.problems = contents.problems

    specs = SpecSync(run, contents.specs)
    specs.sync()
    sync_tasks(run, contents, specs)

    drifted = {each.task.pk: each for each in run.report.drifted}
    passed = Criterion.objects.filter(status=CriterionStatus.PASSED)
    for pks in batches_of(list(drifted)):
        for task_pk, key in passed.filter(task__in=pks).values_list("task_id", "key"):
            drifted[task_pk].stale_criteria.append(key)
