"""Which stored task each task in a repository's lists is."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from planning.models import Project, Task
from planning.services.tracing.matching import Candidate, match
from planning.services.transfer.repository.contents import SourceTask, TaskList

# A shorter title, such as "Write tests", is no evidence that a task has moved to another list.
TELLING_TITLE_WORDS = 5


class Name(NamedTuple):
    """How a task was written in its list, which its origin remembers."""

    id: str
    title: str
    context: str  # its parent's title, or else its labels
    repeat: int  # how many before it in the list were written alike

    @staticmethod
    def of(task: Task) -> "Name":
        return Name(*task.origin.values["name"])

    def as_candidate(self, *, is_removed: bool = False) -> Candidate:
        return Candidate(self.title, self.id, "", self.context, None, is_removed)


def names_in(task_list: TaskList) -> dict[SourceTask, Name]:
    names, seen = {}, Counter[tuple[str, str]]()
    for each in task_list.tasks:
        context = each.parent.title if each.parent else " ".join(each.labels)
        names[each] = Name(each.id, each.title, context, seen[each.id, each.title])
        seen[each.id, each.title] += 1
    return names


def synced_tasks(project: Project) -> dict[str, list[Task]]:
    """Return the tasks that came from each list, deleted ones too, in the order of their ids."""
    tasks = project.tasks.filter(origin__path__gt="").select_related("origin")
    by_list = defaultdict(list)
    for task in sorted(tasks.only("public_id", "project", "deleted_at", "origin"), key=place_of):
        by_list[task.origin.path].append(task)
    return dict(by_list)


def place_of(task: Task) -> tuple[list[tuple[int, str]], int, int]:
    name = Name.of(task)
    return [(len(each), each) for each in re.findall(r"\d+", name.id)], name.repeat, task.pk


class TaskMatches(NamedTuple):
    known: dict[SourceTask, Task]
    leaving: list[Task]  # those that no list has any longer
    # Those of a list that has moved, whether or not it still has them, with its new path.
    new_paths: dict[Task, str]


def match_tasks(
    stored: dict[str, list[Task]], lists: list[TaskList], former_paths: Mapping[str, str]
) -> TaskMatches:
    """`former_paths` has the earlier paths of renamed files, and of the folders of specs."""
    paths = {each.path for each in lists}
    vanished = {path: tasks for path, tasks in stored.items() if path not in paths}
    known: dict[SourceTask, Task] = {}
    new_paths: dict[Task, str] = {}

    for each in lists:
        folder, file_name = posixpath.split(each.path)
        earlier = [each.former_path, former_paths.get(each.path)]
        if folder in former_paths:
            earlier.append(posixpath.join(former_paths[folder], file_name))

        own = stored.get(each.path, [])
        if all(task.origin.has_left_file or task.deleted_at for task in own):
            if each.has_lasting_ids:
                earlier += [path for path in vanished if has_most_of(each, vanished[path])]
            path = next((path for path in earlier if path in vanished), None)
            taken_over = vanished.pop(path) if path else []
            new_paths |= dict.fromkeys(taken_over, each.path)
            own = own + taken_over
        known |= match_in_list(own, each)

    continued = set(known.values())
    present = (task for tasks in stored.values() for task in tasks if not task.origin.has_left_file)
    leaving = [task for task in present if task not in continued]
    arriving = [task for each in lists for task in each.tasks if task not in known]

    known |= moved_between_lists(leaving, arriving)
    continued = set(known.values())
    return TaskMatches(known, [task for task in leaving if task not in continued], new_paths)


def has_most_of(task_list: TaskList, tasks: list[Task]) -> bool:
    """Tell whether most of the shorter list is in the other, with the same ids and titles."""
    old = {(name.id, name.title) for name in map(Name.of, tasks)}
    new = {(each.id, each.title) for each in task_list.tasks}
    return 2 * len(old & new) > min(len(old), len(new))


def match_in_list(stored: list[Task], task_list: TaskList) -> dict[SourceTask, Task]:
    names = names_in(task_list)
    present = {Name.of(task): task for task in stored if not task.origin.has_left_file}
    if not stored or present.keys() == set(names.values()):
        return {source: present[name] for source, name in names.items() if stored}

    known = by_lasting_id(stored, names) if task_list.has_lasting_ids else {}
    taken = set(known.values())
    olds = [task for task in stored if task not in taken]
    news = [source for source in names if source not in known]

    pairs = match(
        [Name.of(task).as_candidate(is_removed=task.origin.has_left_file) for task in olds],
        [names[source].as_candidate() for source in news],
    )
    return known | {news[new]: olds[old] for new, old in pairs.items()}


def by_lasting_id(stored: list[Task], names: dict[SourceTask, Name]) -> dict[SourceTask, Task]:
    """Pair by id, unless it is used twice, or the title has gone to another id."""
    present = [task for task in stored if not task.origin.has_left_file]
    old_ids = Counter(Name.of(task).id.casefold() for task in present)
    new_ids = Counter(name.id.casefold() for name in names.values())
    by_id = {Name.of(task).id.casefold(): task for task in present}
    titles = {name.title for name in names.values()}

    known = {}
    for source, name in names.items():
        key = name.id.casefold()
        if key and old_ids[key] == new_ids[key] == 1:
            old_title = Name.of(by_id[key]).title
            if old_title == name.title or old_title not in titles:
                known[source] = by_id[key]
    return known


def moved_between_lists(leaving: list[Task], arriving: list[SourceTask]) -> dict[SourceTask, Task]:
    old_titles = Counter(Name.of(task).title for task in leaving)
    new_titles = Counter(source.title for source in arriving)
    by_title = {Name.of(task).title: task for task in leaving}
    return {
        source: by_title[source.title]
        for source in arriving
        if old_titles[source.title] == new_titles[source.title] == 1
        and len(source.title.split()) >= TELLING_TITLE_WORDS
    }
