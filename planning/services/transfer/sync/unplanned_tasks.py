"""Keeping the origins of deleted and set-aside tasks, which get no plan, in step with the lists.

Otherwise such a task would come back when its list moves, or be taken for another task.
"""

from accounts.lib.prepared import batches_of, update_many
from planning.models import Task
from planning.services.transfer.repository.contents import TaskList
from planning.services.transfer.sync.runs import Run
from planning.services.transfer.sync.task_matching import Name, TaskMatches, names_in


def follow_unplanned(run: Run, lists: list[TaskList], matches: TaskMatches) -> None:
    listed = set(matches.known.values())
    paths = {task: path for task, path in matches.new_paths.items() if task not in listed}
    # The id of a deleted task that has left its list is free for another.
    names = {task: Name.of(task)._replace(id="") for task in matches.leaving if task.deleted_at}

    for task_list in lists if any(task.deleted_at for task in listed) else []:
        for source, name in names_in(task_list).items():
            if (known := matches.known.get(source)) and known.deleted_at:
                paths[known], names[known] = task_list.path, name

    moved = [task for task, path in paths.items() if path != task.origin.path]
    for task in moved:
        task.origin.path = paths[task]
    store(run, moved, "path")

    renamed = [task for task, name in names.items() if name != Name.of(task)]
    for task in renamed:
        task.origin.values["name"] = list(names[task])
    store(run, renamed, "values")


def store(run: Run, tasks: list[Task], field: str) -> None:
    for batch in batches_of(tasks):
        with run.writing():
            update_many([task.origin for task in batch], field)
