"""Reading a `tasks.md`, in which each checkbox is a task."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

from planning.models import Status
from planning.services.transfer.repository.contents import LineEdit, SourceTask
from planning.services.transfer.repository.lines import (
    BOX,
    BULLET,
    HEADING,
    Heading,
    fitted,
    indent_of,
    literal_lines,
    plain,
)
from planning.services.transfer.repository.sources import Sources

# Outside Kiro, people write `[-]` and `[~]` for work that they have skipped or put off.
MARKS: dict[str, str] = {"": Status.TODO, "/": Status.IN_PROGRESS, "!": Status.BLOCKED}
MARKS |= dict.fromkeys("xX✓✔✅", Status.DONE)
MARKS |= dict.fromkeys("-~>?", Status.BACKLOG)

NUMBER = r"\d{1,6}[a-z]?(?:\.\d{1,6}[a-z]?){0,6}"
LETTERED_ID = rf"T(?:-[A-Z]{{1,12}}){{0,2}}-?{NUMBER}"
DOTTED_ID = rf"(?:[A-Z]{{1,2}}\d{{0,3}}|\d{{1,6}}[a-zA-Z]?)\.{NUMBER}"
OPENING_ID = re.compile(
    rf"(?:\[(?={LETTERED_ID}\]))?(?:(?P<word>Task) )?"
    rf"(?P<id>{LETTERED_ID}|{DOTTED_ID}|\d{{1,6}}[a-z]?(?(word)|(?=[.)](?!\d))))"
    r"(?:\]:?|[.:)\uff1a]|(?=[\s\[])|\Z)\s*(?:[-\u2013\u2014] )?"
)
LIST_ITEM = re.compile(rf"\s*+{BULLET}\s")
OTHER_ENTRY = re.compile(rf"\s*+(?:(?:{BULLET}|#{{2,6}})\s|\|)")


@dataclass(eq=False)
class Box:
    """A checkbox, with the task that it becomes."""

    task: SourceTask
    text: str  # what follows the box and the id; a reader takes its tool's tags out of it
    is_optional: bool
    headings: tuple[Heading, ...]
    indent: int
    # The box's line, then the lines below that are its own, each with its number.
    lines: list[tuple[int, str]] = field(default_factory=list)
    # How many of those lines hold the title.
    title_lines: int = 1

    def finished(self) -> SourceTask:
        """Give the task its title and description."""
        below = "\n".join(line for _, line in self.lines[self.title_lines :])
        description = textwrap.dedent(below).strip("\n").rstrip()
        title = self.text.strip() or self.task.id or "Untitled task"
        self.task.title, self.task.description = fitted(title, description)
        return self.task


def read_boxes(
    sources: Sources, path: str, spec_path: str, marks: Mapping[str, str] = MARKS
) -> list[Box] | None:
    """List a file's boxes, or return None if it cannot be read."""
    if (text := sources.take(path)) is None:
        return None

    lines, literal = text.split("\n"), literal_lines(text)
    report_hidden_boxes(sources, path, lines, literal)
    boxes: list[Box] = []
    enclosing: list[Box] = []
    headings: tuple[Heading, ...] = ()

    for index, line in enumerate(lines):
        is_literal = index in literal
        heading = None if is_literal else HEADING.match(line)
        # A box in a heading encloses all that is under that heading.
        indent = len(heading["marks"]) - 7 if heading and line[0] == "#" else indent_of(line)

        if line.strip() and literal.get(index, index) == index:
            while enclosing and enclosing[-1].indent >= indent:
                enclosing.pop()

        if not is_literal and (match := BOX.match(line)):
            task = SourceTask(path, index + 1, "", "", marks[match["mark"].strip()[:1]])
            task.spec_path, task.parent = spec_path, enclosing[-1].task if enclosing else None
            boxes.append(new_box(task, match, headings, indent))
            enclosing.append(boxes[-1])
        elif enclosing:
            enclosing[-1].lines.append((index + 1, line))
        elif heading:
            level = len(heading["marks"])
            outer = (each for each in headings if each.level < level)
            headings = (*outer, Heading(index, level, plain(heading["text"])))

    if not boxes:
        report_lack_of_boxes(sources, path, lines, literal)
    for box in boxes:
        read_title(box)
    return boxes


def new_box(
    task: SourceTask, match: re.Match[str], headings: tuple[Heading, ...], indent: int
) -> Box:
    if task.status != Status.DONE:
        task.finishing = LineEdit(task.line, match["box"], "[x]")
    text = match["text"].strip()
    return Box(task, text, bool(match["optional"]), headings, indent, [(task.line, text)])


def read_title(box: Box) -> None:
    """Join a title that is wrapped over several lines, and take its id off."""
    pieces = [box.text]
    for _, line in box.lines[1:]:
        if box.indent < 0 or not continues(pieces[-1], line.strip()):
            break
        pieces.append(line.strip())

    box.title_lines, box.text = len(pieces), plain(" ".join(pieces))
    if box.text.startswith("~~") and box.task.status == Status.TODO:
        box.task.status = Status.BACKLOG
    if match := OPENING_ID.match(box.text):
        box.task.id, box.text = match["id"], box.text[match.end() :]


def continues(before: str, line: str) -> bool:
    """True if a line goes on with the sentence before it."""
    if not line or before.endswith((".", ":", "。", "\uff1a")) or LIST_ITEM.match(line):
        return False
    return line[0].islower() or before.endswith(",") or bool(re.match(r"\(|`[^`]", line))


def report_lack_of_boxes(
    sources: Sources, path: str, lines: list[str], literal: Mapping[int, int]
) -> None:
    """Report a file that lists its work in another way, such as headings, bullets or a table."""
    for index, line in enumerate(lines):
        if index not in literal and OTHER_ENTRY.match(line):
            message = "The file has no checkboxes, so it gives no tasks. Write each as - [ ] Title."
            sources.report(path, index + 1, message)
            return


def report_hidden_boxes(
    sources: Sources, path: str, lines: list[str], literal: Mapping[int, int]
) -> None:
    """Report a fence or a comment that is left open, if it hides boxes."""
    last = max((index for index, line in enumerate(lines) if line.strip()), default=0)
    if last not in literal or lines[last].rstrip().endswith(("```", "~~~", "-->")):
        return

    if any(map(BOX.match, lines[literal[last] :])):
        message = "This code fence or comment is never closed, so the boxes below are not read."
        sources.report(path, literal[last] + 1, message)
