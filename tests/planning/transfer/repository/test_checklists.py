"""Each checkbox of a tasks.md is one task, however it is written."""

import pytest

from planning.services.transfer.repository.reading import read
from tests.planning.transfer.repository.samples import (
    blockers_of,
    finished,
    problems_of,
    tasks_in,
)

PATH = "specs/001-a/tasks.md"


def tasks_from(text):
    return tasks_in(read({PATH: text}))


@pytest.mark.parametrize(
    ("line", "id_", "title", "status"),
    [
        ("- [ ] T001 Book", "T001", "Book", "todo"),
        ("* [X] **T012a** [P] Book", "T012a", "Book", "done"),
        ("+ [x] [T-API-3]: Book", "T-API-3", "Book", "done"),
        ("1. [ ] Task 4: Book", "4", "Book", "todo"),
        ("-\t[\u00a0] 2.1. Book", "2.1", "Book", "todo"),
        ("- [] A.1.2 - Book", "A.1.2", "Book", "todo"),
        ("### [/] 3. Book", "3", "Book", "in-progress"),
        ("- [~] 3 retries for __init__.py", "", "3 retries for __init__.py", "backlog"),
        ("- [ ] ~~Book~~", "", "~~Book~~", "backlog"),
        ("- [ ] T001 [Web] [P] Book", "T001", "[Web] Book", "todo"),
        ("- [ ] T001", "T001", "T001", "todo"),
    ],
)
def test_a_box(line, id_, title, status):
    [task] = tasks_from(line)
    assert (task.id, task.title, task.status) == (id_, title, status)

    if status == "done":
        assert task.finishing is None
    else:
        [ticked] = tasks_in(read(finished({PATH: line}, task)))
        assert (ticked.title, ticked.status) == (title, "done")


def test_examples_and_links_are_not_tasks():
    text = "```\n- [ ] a\n```\n<!--\n\n- [ ] b\n-->\n- [x](x.md)\n- [P] means parallel\n- [ ] Real"
    assert [(task.line, task.title) for task in tasks_from(text)] == [(10, "Real")]


def test_an_open_fence_that_hides_boxes_is_reported():
    [(line, message)] = problems_of({PATH: "- [ ] One\n\n```sh\nmake\n\n- [ ] Two\n"})
    assert line == 3
    assert "never closed" in message


@pytest.mark.parametrize("path", [PATH, ".kiro/specs/a/tasks.md", "openspec/changes/a/tasks.md"])
@pytest.mark.parametrize("entry", ["### Task 1: Book", "- T001 Book", "1. Book", "| T001 | Book |"])
def test_a_list_without_boxes_is_reported_once(path, entry):
    [problem] = read({path: f"# Tasks\n\n{entry}\n{entry}\n"}).problems

    assert (problem.path, problem.line, problem.is_fatal) == (path, 3, False)
    assert "no checkboxes" in problem.message


@pytest.mark.parametrize("text", ["", "# Tasks\n\nNone yet.", "<!--\n- a\n-->", "## A\n- [ ] B"])
def test_a_file_that_loses_no_tasks_is_not_reported(text):
    assert problems_of({PATH: text}) == []


def test_what_is_indented_below_a_box_is_its_own():
    text = (
        "- [ ] Book a bike\n  for an hour\n  - Quickly\n  - [ ] Pay\n    By card\n"
        "  ```\n  - [ ] code\n  ```\n\nA checkpoint"
    )
    book, pay = tasks_from(text)

    assert book.title == "Book a bike for an hour"
    assert book.description == "- Quickly\n```\n- [ ] code\n```"
    assert (pay.parent, pay.description) == (book, "By card")


def test_a_long_title_is_kept_whole_in_the_description():
    title = "Book " * 200 + "now"
    [task] = tasks_from(f"- [ ] {title}\n  - Quickly")

    assert len(task.title) <= 200
    assert task.title.endswith("Book…")
    assert task.description == f"{title}\n\n- Quickly"


@pytest.mark.parametrize(
    ("words", "blockers"),
    [
        ("(depends on T1, T3)", ["T001", "T003"]),
        ("(depends on T001-T003)", ["T001", "T002", "T003"]),
        ("依赖T002、T003", ["T002", "T003"]),
        ("after T002", ["T002"]),
        ("\n  - **Dependencies**: Task 1.5", ["1.5"]),
        ("does not depend on T001", []),
        ("retry after 1.5 seconds", []),
    ],
)
def test_stated_dependencies(words, blockers):
    others = "".join(f"- [ ] {id_} [P] Other\n" for id_ in ("T001", "T002", "T003", "1.5"))
    assert blockers_of({PATH: f"{others}- [ ] T009 [P] Book {words}"})["T009"] == blockers


def test_a_dependency_that_cannot_hold_is_reported():
    text = "- [ ] T1 Book (depends on T7)\n  - [ ] T2 Pay (depends on T1)"

    assert blockers_of({PATH: text}) == {"T1": [], "T2": []}
    assert problems_of({PATH: text}) == [
        (1, "The dependency T7 is no task in this file."),
        (2, "The dependency on T1 is left out, since each would wait for the other."),
    ]


def test_a_large_tangle_keeps_the_order_of_the_file():
    text = "".join(f"- [ ] T{n} Book (depends on T{1201 - n})\n" for n in range(1, 1201))
    tasks = tasks_from(text)

    assert all(each.line < task.line for task in tasks for each in task.blocked_by)
    assert {each.id for each in tasks[-1].blocked_by} == {"T1", "T1199"}
