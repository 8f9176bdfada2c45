"""Backlog.md: a folder with a file for each task and each milestone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from accounts.errors import quoted
from accounts.lib.limits import NAME_LENGTH
from planning.services.tasks.cycles import closing_cycles
from planning.services.transfer.formats import front_matter
from planning.services.transfer.repository.backlog_fields import Fields
from planning.services.transfer.repository.backlog_tasks import Statuses, read_body, read_task
from planning.services.transfer.repository.contents import SourceSpec, SourceTask, TaskList
from planning.services.transfer.repository.lines import fitted_text
from planning.services.transfer.repository.links import Wait, add_blockers, parent_edges
from planning.services.transfer.repository.sources import Sources

ROOT_CONFIG = "backlog.config.yml"
# Where an id is repeated, and no date decides, a reference means the task on the first shelf.
SHELVES = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts")
MILESTONE_SHELVES = ("milestones", "archive/milestones")
ANY_SHELF = "|".join(SHELVES + MILESTONE_SHELVES)

PATH = re.compile(rf"(?P<folder>(?:.*/)?\.?backlog)/(?:config\.ya?ml|(?:{ANY_SHELF})/[^/]+\.md)")
ID = re.compile(r"(?:(?P<prefix>[^\W\d]\w{0,40})-)?(?P<number>\d{1,12}(?:\.\d{1,12}){0,9})")
FILE_ID = re.compile(rf"{ID.pattern}(?= |\.md|-\D)")
MILESTONE_FILE = re.compile(r"(?P<id>m-\d{1,12}) - ", re.IGNORECASE)
LATEST = datetime.max.replace(tzinfo=UTC)
MOST_COMPARED = 10


class Item(NamedTuple):
    task: SourceTask
    fields: Fields


def patterns_in(folder: str) -> list[str]:
    escaped = re.sub(r"([\\*?\[\]])", r"\\\1", folder)
    names = ["config.yml", "config.yaml", *(f"{each}/*.md" for each in SHELVES + MILESTONE_SHELVES)]
    return [f"/{escaped}/{name}" for name in names]


PATTERNS = [f"/{ROOT_CONFIG}", *patterns_in("backlog"), *patterns_in(".backlog")]


def configured_folder(files: Mapping[str, str]) -> str:
    """Return the folder that `backlog.config.yml` names, if it is inside the repository."""
    written = Fields(files.get(ROOT_CONFIG, "")).text("backlog_directory")
    folder = posixpath.normpath(written.replace("\\", "/"))
    return "" if folder.partition("/")[0] in ("", ".", "..") else folder


def read(sources: Sources) -> None:
    folders = sources.folders(PATH)
    if own := configured_folder(sources.files):
        folders[own] = [path for path in sources.files if path.startswith(f"{own}/")]

        if not folders[own] and own not in ("backlog", ".backlog"):
            line = Fields(sources.files[ROOT_CONFIG]).entry("backlog_directory").line
            sources.report(ROOT_CONFIG, line, f"No file from the folder {quoted(own)} was synced.")

    for folder, paths in folders.items():
        configs = [f"{folder}/config.yml", f"{folder}/config.yaml"]
        if folder == own or (not own and "/" not in folder):
            configs.insert(0, ROOT_CONFIG)

        config = Fields(next(filter(None, map(sources.take, configs)), ""))
        read_backlog(sources, folder, paths, config)


def files_on(
    sources: Sources, folder: str, paths: list[str], shelves: tuple[str, ...]
) -> Iterator[tuple[str, str, Fields, str]]:
    """Yield each file's path, shelf, fields and text. A file such as `readme.md` is passed over."""
    for shelf in shelves:
        for path in paths:
            if posixpath.dirname(path) != f"{folder}/{shelf}" or not path.endswith(".md"):
                continue
            if (text := sources.take(path)) is None:
                continue

            matter, body = front_matter.split(text + "\n")
            fields = Fields(matter, first_line=len(text) - len(text.lstrip("\n")) + 1)
            has_id = FILE_ID.match(posixpath.basename(path))

            if fields.text("id") or (matter and has_id):
                yield path, shelf, fields, body
            elif has_id:
                message = "The file does not open with its fields between two lines of ---."
                sources.report(path, 1, message, is_fatal=True)


def written_id(path: str, fields: Fields) -> str:
    in_name = FILE_ID.match(posixpath.basename(path))
    return (fields.text("id") or (in_name[0] if in_name else ""))[:NAME_LENGTH]


def lasting_id(written: str) -> str:
    """Spell an id one way. A project may change its prefix, so `BACK-007` is `task-7`."""
    if not (match := ID.fullmatch(written.removeprefix("#"))):
        return written.casefold()

    is_draft = (match["prefix"] or "").casefold() == "draft"
    number = ".".join(str(int(part)) for part in match["number"].split("."))
    return f"{'draft' if is_draft else 'task'}-{number}"


def read_backlog(sources: Sources, folder: str, paths: list[str], config: Fields) -> None:
    statuses, milestones = Statuses(config), Milestones(sources, folder, paths, config)
    items = []

    for path, shelf, fields, body in files_on(sources, folder, paths, SHELVES):
        task = read_task(sources, path, shelf, fields, body, statuses)
        task.written_id = written_id(path, fields)
        task.id = lasting_id(task.written_id)
        task.spec_path = milestones.path_of(fields.text("milestone"))
        items.append(Item(task, fields))

    tasks = [item.task for item in items]
    by_id: dict[str, list[SourceTask]] = defaultdict(list)
    for task in tasks:
        by_id[task.id].append(task)

    tasks.sort(key=lambda task: re.sub(r"\d+", lambda number: number[0].zfill(12), task.id))
    set_parents(sources, items, by_id)
    add_blockers(sources, tasks, dependencies(sources, items, by_id))
    for same in by_id.values():
        tell_apart(sources, same)
    sources.contents.task_lists.append(TaskList(folder, tasks, has_lasting_ids=True))


def is_archived(task: SourceTask) -> bool:
    return posixpath.dirname(task.path).endswith(("/archive/tasks", "/archive/drafts"))


def meant_by(task: SourceTask, written: str, same: list[SourceTask]) -> SourceTask:
    """Of the tasks that share an id, choose the one that had it when `task` was made."""
    same = same[:MOST_COMPARED]
    same = [each for each in same if each.written_id.lower() == written.lower()] or same
    if not is_archived(task):
        same = [each for each in same if not is_archived(each)] or same
    if not (made := task.created_at):
        return same[0]

    earlier = [each for each in same if (each.created_at or LATEST) <= made]
    return (max if earlier else min)(earlier or same, key=age_order)


def age_order(task: SourceTask) -> datetime:
    return task.created_at or LATEST


def named_in(
    sources: Sources, item: Item, key: str, by_id: dict[str, list[SourceTask]]
) -> Iterator[SourceTask]:
    for written in item.fields.list(key):
        if same := by_id.get(lasting_id(written)):
            yield meant_by(item.task, written, same)
        else:
            message = f"{key} names {quoted(written)}, which is no task in this backlog."
            sources.report(item.task.path, item.fields.entry(key).line, message)


def dependencies(
    sources: Sources, items: list[Item], by_id: dict[str, list[SourceTask]]
) -> Iterator[Wait]:
    for item in items:
        for blocker in named_in(sources, item, "dependencies", by_id):
            yield Wait(item.task, blocker, item.fields.entry("dependencies").line)


def set_parents(sources: Sources, items: list[Item], by_id: dict[str, list[SourceTask]]) -> None:
    for item in items:
        key = "parent_task_id" if item.fields.text("parent_task_id") else "parent"
        item.task.parent = next(named_in(sources, item, key, by_id), None)
        if not item.fields.text(key) and (same := by_id.get(item.task.id.rpartition(".")[0])):
            item.task.parent = meant_by(item.task, item.task.written_id.rpartition(".")[0], same)

    edges = parent_edges(item.task for item in items)
    refused = {edges[edge] for edge in closing_cycles([], list(edges))}
    for task, fields in items:
        if task in refused:
            task.parent = None
            message = "The parent is left out, since the task would be its own ancestor."
            sources.report(task.path, fields.entry("parent_task_id").line, message)


def tell_apart(sources: Sources, same: list[SourceTask]) -> None:
    """Of the tasks that share an id, the oldest keeps it. The others are known by their files."""
    oldest, *others = sorted(same, key=age_order)
    taken = set()

    for task in others:
        name = posixpath.basename(task.path)
        task.id = task.path if name in taken else name
        taken.add(name)
        # Backlog.md gives an archived task's id out again.
        if not (is_archived(task) or is_archived(oldest)):
            message = f"{oldest.path} also has the id {task.written_id}. Both tasks are kept."
            sources.report(task.path, 1, message)


class Milestones:
    """A backlog's milestones: those with a file, those in its settings, and those tasks name."""

    def __init__(self, sources: Sources, folder: str, paths: list[str], config: Fields) -> None:
        self.specs, self.folder = sources.contents.specs, folder
        self.paths: dict[str, str] = {}

        for path, shelf, fields, body in files_on(sources, folder, paths, MILESTONE_SHELVES):
            written = written_id(path, fields)
            spec = SourceSpec(path, (fields.text("title") or written)[:NAME_LENGTH])
            spec.description = fitted_text(read_body(body).description)
            if shelf != "milestones":
                spec.is_archived = True
                spec.former_path = f"{folder}/milestones/{posixpath.basename(path)}"

            self.specs.append(spec)
            for name in (written, spec.name):
                self.paths.setdefault(self.key_of(name), path)

        for name in config.list("milestones"):
            self.path_of(name)

    @staticmethod
    def key_of(name: str) -> str:
        match = re.fullmatch(r"(?:m-)?(\d{1,12})", name.casefold())
        return f"m-{int(match[1])}" if match else name.casefold()

    def path_of(self, name: str) -> str:
        """Return a milestone's path. One without a file is added, at a path made from its name."""
        key = self.key_of(name[: NAME_LENGTH // 2])
        if key not in self.paths and (as_file := MILESTONE_FILE.match(name)):
            key = self.key_of(as_file["id"])

        if name and key not in self.paths:
            self.paths[key] = f"{self.folder}/milestones#{key}"
            self.specs.append(SourceSpec(self.paths[key], name[:NAME_LENGTH]))
        return self.paths.get(key, "")
