"""A backlog of Backlog.md is read as the tool reads it."""

from datetime import UTC, date, datetime

import pytest

from planning.services.transfer.repository.reading import PATTERNS, patterns_for, read
from tests.planning.transfer.repository.samples import (
    BACKLOG,
    finished,
    problems_of,
    tasks_in,
    tasks_of,
)


def task_file(id_, *fields, shelf="tasks", name="Book", body=""):
    matter = "\n".join([f"id: {id_}", *fields])
    return {f"backlog/{shelf}/{id_} - {name}.md": f"---\n{matter}\n---\n{body}"}


def test_a_task():
    contents = read(BACKLOG)
    [milestone], (start, task) = contents.specs, tasks_in(contents)

    assert contents.task_lists[0].has_lasting_ids
    assert (task.id, task.written_id, task.title) == ("task-2", "TASK-2", "Book a bike")
    assert (task.status, task.priority, task.type) == ("todo", "high", "bug")
    assert (task.assignees, task.labels, task.blocked_by) == (["ann", "bob"], ["web"], [start])
    assert task.created_at == datetime(2025, 6, 3, 14, 30, tzinfo=UTC)
    assert task.due_date == date(2025, 7, 1)
    assert task.criteria == [("ac-1", "A booking is kept"), ("ac-3", "A second one is refused")]
    assert task.description == (
        "Riders book.\n\n## Acceptance Criteria of the old site\n- [ ] Not ours\n\n"
        "## Implementation Plan\n\n1. Add the model"
    )
    assert (task.spec_path, milestone.description) == (milestone.path, "By May.")
    assert contents.problems == []


def test_an_older_file_with_loose_fields():
    fields = ["title: Fix: the `lock`", "assignee: @bob", "labels: []", "created_date: 03-06-25"]
    body = "## Acceptance Criteria (Optional)\n- [ ] It locks\n  at once\n- [x] It opens\n"
    [task] = tasks_in(read(task_file("task-1", *fields, body=body)))

    assert (task.title, task.assignees, task.description) == ("Fix: the `lock`", ["bob"], "")
    assert task.created_at.date() == date(2025, 6, 3)
    assert task.criteria == [("ac-1", "It locks\nat once"), ("ac-2", "It opens")]


@pytest.mark.parametrize(
    ("shelf", "written", "status"),
    [
        ("tasks", "Ideas", "backlog"),
        ("tasks", "next", "todo"),
        ("tasks", "Building", "in-progress"),
        ("tasks", "In Review", "user-testing"),
        ("tasks", "Live", "done"),
        ("tasks", "Won't Do", "backlog"),
        ("tasks", "Unheard of", "backlog"),
        ("drafts", "Next", "backlog"),
        ("archive/tasks", "Next", "backlog"),
        ("archive/tasks", "Live", "done"),
        ("completed", "Next", "done"),
    ],
)
def test_statuses(shelf, written, status):
    config = "default_status: Next\nstatuses: [Ideas, Next, Building, Live, Won't Do]"
    files = {"backlog/config.yml": config} | task_file("task-1", f"status: {written}", shelf=shelf)

    assert tasks_of(files)["task-1"].status == status
    assert bool(problems_of(files)) == (written == "Unheard of")


@pytest.mark.parametrize(
    ("done", "before", "after"),
    [
        ("Done", 'status: "To Do" # soon', 'status: "Done" # soon'),
        ("Fertig", "status: at", "status: Fertig"),
        ("Done", "status:", "status: Done"),
        ("It's: live", "status: To Do", "status: 'It''s: live'"),
    ],
)
def test_finishing_sets_the_projects_own_status(done, before, after):
    config = {"backlog/config.yml": f'statuses: ["To Do", "{done}"]'}
    files = config | task_file("task-1", before)
    edited = finished(files, tasks_of(files)["task-1"])

    assert edited == config | task_file("task-1", after)
    assert tasks_of(edited)["task-1"].status == "done"


def test_parents_and_ids():
    files = task_file("BIKE-04") | task_file("bike-4.01") | task_file("task-epic-4")
    files |= task_file("BIKE-5", "parent_task_id: task-4", "dependencies: [draft-4, 9]")
    files |= task_file("draft-4", shelf="drafts")
    tasks = tasks_of(files)

    assert list(tasks) == ["draft-4", "task-4", "task-4.1", "task-5", "task-epic-4"]
    assert tasks["task-4.1"].parent is tasks["task-5"].parent is tasks["task-4"]
    assert tasks["task-5"].blocked_by == [tasks["draft-4"]]
    assert problems_of(files) == [(4, 'dependencies names "9", which is no task in this backlog.')]


def test_a_circle_of_parents_is_broken():
    files = task_file("task-1", "parent_task_id: 2") | task_file("task-2", "parent_task_id: 1")

    assert [task.parent and task.parent.id for task in tasks_of(files).values()] == ["task-2", None]
    assert "own ancestor" in problems_of(files)[0][1]


def test_the_oldest_task_keeps_a_repeated_id():
    files = task_file("task-1", "created_date: 2025-02-01", name="New")
    files |= task_file("task-1", "created_date: 2025-01-01", name="Old", shelf="completed")
    files |= task_file("task-2", "dependencies: [task-1]")
    tasks = tasks_of(files)

    assert (tasks["task-1"].title, tasks["task-1 - New.md"].title) == ("Old", "New")
    assert [each.title for each in tasks["task-2"].blocked_by] == ["New"]
    assert "Both tasks are kept" in problems_of(files)[0][1]


@pytest.mark.parametrize("shelf", ["tasks", "archive/tasks"])
@pytest.mark.parametrize(
    ("created", "meant"),
    [
        ("2025-02-01", "Winter"),
        ("2025-03-01", "Winter"),
        ("2025-05-31", "Winter"),
        ("2025-06-01", "Summer"),
        ("", "Summer"),
    ],
)
def test_a_repeated_id_means_the_task_that_had_it_at_the_time(shelf, created, meant):
    files = task_file("task-1", "created_date: 2025-03-01", shelf=shelf, name="Winter")
    files |= task_file("task-1", "created_date: 2025-06-01", shelf=shelf, name="Summer")
    made = f"created_date: {created}"
    files |= task_file("task-1.1", made, shelf=shelf)
    files |= task_file("task-2", made, "parent_task_id: task-1", shelf=shelf)
    files |= task_file("task-3", made, "dependencies: [task-1]", shelf=shelf)
    tasks = tasks_of(files)

    named = [tasks["task-1.1"].parent, tasks["task-2"].parent, *tasks["task-3"].blocked_by]
    assert [task.title for task in named] == [meant] * 3


def test_only_an_archived_task_means_the_archived_one_of_a_repeated_id():
    files = task_file("task-1", "created_date: 2025-03-01", shelf="archive/tasks", name="Winter")
    files |= task_file("task-1", "created_date: 2025-06-01", name="Summer")
    fields = ("created_date: 2025-04-01", "dependencies: [task-1]")
    files |= task_file("task-2", *fields) | task_file("task-3", *fields, shelf="archive/tasks")
    tasks = tasks_of(files)

    assert [task.title for task in tasks["task-2"].blocked_by] == ["Summer"]
    assert [task.title for task in tasks["task-3"].blocked_by] == ["Winter"]


def test_milestones_from_files_settings_and_tasks():
    files = BACKLOG | {"backlog/config.yml": "milestones: [Beta, launch]"}
    files |= task_file("task-3", "milestone: Winter") | task_file("task-4", "milestone: LAUNCH")
    names = {spec.path: spec.name for spec in read(files).specs}

    assert list(names.values()) == ["Launch", "Beta", "Winter"]
    assert [names.get(task.spec_path) for task in tasks_of(files).values()] == [
        None,
        "Launch",
        "Winter",
        "Launch",
    ]


def test_a_milestone_may_be_named_as_its_file_is():
    names = ["m-1 - launch", "m-1 - launch.md", "m-2", "M-02 - winter", "2 - Spring"]
    files = dict(BACKLOG)
    for number, name in enumerate(names, 3):
        files |= task_file(f"task-{number}", f"milestone: {name}")
    contents = read(files)
    specs = {spec.path: spec.name for spec in contents.specs}

    found = [specs[task.spec_path] for task in tasks_in(contents)[2:]]
    assert found == ["Launch", "Launch", "m-2", "m-2", "2 - Spring"]


def test_bad_values_and_files_are_reported_and_the_rest_is_read():
    files = task_file("task-1", "priority: soonish", "due_date: never")
    files |= {"backlog/tasks/task-2 - Pay.md": "# Pay", "backlog/tasks/readme.md": "# Tasks"}
    contents = read(files)

    assert [task.id for task in tasks_in(contents)] == ["task-1"]
    assert [(each.line, each.is_fatal) for each in contents.problems] == [
        (3, False),
        (4, False),
        (1, True),
    ]


def test_a_backlog_in_a_folder_of_its_own():
    config = {"backlog.config.yml": "backlog_directory: ./docs/work/\nstatuses: [Open, Live]"}
    files = config | {"docs/work/tasks/task-1 - Book.md": "---\nid: task-1\nstatus: Live\n---"}

    assert tasks_of(files)["task-1"].status == "done"
    assert "/docs/work/tasks/*.md" in patterns_for(config)
    assert problems_of(config) == [(1, 'No file from the folder "docs/work" was synced.')]
    assert patterns_for({"backlog.config.yml": "backlog_directory: ../other"}) == PATTERNS
