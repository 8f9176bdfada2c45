"""The edits that mark, in their files, the tasks that were finished in Driftline."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet

from accounts.lib.prepared import batches_of
from planning.models import Project, Status, Task
from planning.services.transfer.repository import reading
from planning.services.transfer.repository.contents import SourceTask
from planning.services.transfer.sync.reports import Write
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.snapshots import settings_of, texts_of
from planning.services.transfer.sync.task_matching import Name, names_in


def finished_here(project: Project) -> QuerySet[Task]:
    done = project.tasks.live().filter(status=Status.DONE, origin__path__gt="")
    return done.exclude(origin__values__status=Status.DONE.value)


def writes_for(project: Project, digests: dict[str, str]) -> Iterator[Write]:
    """Read only the lists that have such a task, so that a sync with nothing new stays quick."""
    unticked = finished_here(project).filter(origin__has_left_file=False).select_related("origin")
    keys: dict[str, dict[Name, str]] = defaultdict(dict)
    for task in unticked.only("key", "project", "origin"):
        keys[task.origin.path][Name.of(task)] = task.key

    # A list is a file, which is read with those beside it, or else a folder.
    folders = tuple(f"{posixpath.dirname(each) if each in digests else each}/" for each in keys)
    texts = settings_of(project) if keys else {}
    for paths in batches_of([path for path in digests if path.startswith(folders)]):
        texts |= texts_of(project.files.filter(path__in=paths))

    for task_list in reading.read(texts).task_lists:
        for source, name in names_in(task_list).items():
            key = keys[task_list.path].get(name)
            if key and source.finishing:
                yield Write(source.path, digests[source.path], *source.finishing, key)


def foreseen_writes(run: Run, known: dict[SourceTask, Task]) -> Iterator[Write]:
    """List the edits of a dry run, whose files are not stored."""
    keys = dict(finished_here(run.project).values_list("pk", "key"))
    for source, task in sorted(known.items(), key=lambda pair: (pair[0].path, pair[0].line)):
        if task.pk in keys and source.finishing:
            digest = run.snapshot.digest_of(source.path)
            yield Write(source.path, digest, *source.finishing, keys[task.pk])
