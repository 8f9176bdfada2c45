"""Splitting the text of an acceptance criteria field into single criteria."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice, takewhile

from planning.services.transfer.formats import plain_csv
from planning.services.transfer.formats.columns import Field
from planning.services.transfer.formats.incoming import normalize_name

# A bullet, a number, a box, a tick or Jira's icon for one. A label such as `AC1` stays in the text.
ITEM = re.compile(
    r" ?(?:[-*+•] +(?:\[[ xX]\] +)?|\d{1,3}[.)] +|\[[ xX]\] +|[✅✓✔☐☑]\ufe0f? *|\([/x]\) +"
    r"|(?=\**(?:AC|CA)[ -]?\d{1,3}\b))"
)
REMARK = re.compile(r"\([^()]*\)")
HEADING = re.compile(r"#{1,6} +.+|\*\*[^*]+\*\*:?|.{1,200}:")
# A heading is copied to each criterion below it, so a longer one is a criterion of its own.
LONGEST_HEADING = 1_000
# Editors wrap text at about this length or more.
WRAPPED_LENGTH = 60
SCENARIO = re.compile(r"[\W_]*(?:scenario|scénario|escenario|szenario)\b", re.IGNORECASE)
FIRST_STEP = re.compile(r"[\W_]*(?:given|étant donné|dado|angenommen)\b", re.IGNORECASE)
LATER_STEP = re.compile(
    r"[\W_]*(?:when|then|and|but|quand|lorsque|alors|et|cuando|entonces|y|wenn|dann|und)\b",
    re.IGNORECASE,
)
FENCE = re.compile(r"\s*(?:```|~~~)")
MAY_HAVE_CRITERIA = re.compile("[ck]rit[eè]r", re.IGNORECASE)


@dataclass
class Criterion:
    lines: list[str]
    heading: str
    is_item: bool = False
    is_scenario: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_scenario = bool(SCENARIO.match(self.lines[0]) or FIRST_STEP.match(self.lines[0]))

    def takes(self, line: str, *, is_item: bool, after_gap: bool) -> bool:
        """True if the line goes on with this criterion, and does not start the next."""
        if line.startswith(("  ", "\t")):
            return True
        if self.is_scenario and (LATER_STEP.match(line) or self.awaits_steps(line)):
            return True
        return not (is_item or after_gap) and line[0].islower() and self.may_be_wrapped()

    def may_be_wrapped(self) -> bool:
        """Outside a list, a line in lower case is more often the next criterion."""
        is_long_sentence = self.lines[0][:1].isupper() and len(self.lines[-1]) >= WRAPPED_LENGTH
        return self.is_item or self.is_scenario or is_long_sentence

    def awaits_steps(self, line: str) -> bool:
        return bool(FIRST_STEP.match(line)) and not any(map(FIRST_STEP.match, self.lines[:5]))


def split_criteria(text: str) -> list[tuple[str, str]]:
    """Return each criterion's first line, and the rest with the heading that it is under.

    A criterion is a list item, a scenario, or else a line.
    """
    found: list[Criterion] = []
    heading, is_heading_used, after_gap, in_code = "", True, False, False

    for line in text.split("\n"):
        item, is_fence = ITEM.match(line), bool(FENCE.match(line))
        is_code, in_code = in_code or is_fence, in_code != is_fence

        if not line.strip() and not is_code:
            after_gap = True
            continue

        last = found[-1] if found and is_heading_used else None
        if last and (is_code or last.takes(line, is_item=bool(item), after_gap=after_gap)):
            last.lines.append(line)
        elif not item and HEADING.fullmatch(line.strip()) and not SCENARIO.match(line):
            words = line.strip("#*: ")
            heading = words if is_heading_used else f"{heading}: {words}"
            is_heading_used = len(heading) > LONGEST_HEADING
            if is_heading_used:
                found.append(Criterion([heading], ""))
                heading = ""
        else:
            found.append(Criterion([line[item.end() if item else 0 :]], heading, bool(item)))
            is_heading_used = True
        after_gap = False

    if not is_heading_used:
        found.append(Criterion([heading], ""))
    return [texts for each in found if any(texts := texts_of(each))]


def texts_of(criterion: Criterion) -> tuple[str, str]:
    first, *rest = criterion.lines
    heading = "" if names_criteria(criterion.heading) else criterion.heading

    # A sentence that was only wrapped is one title.
    going_on = takewhile(lambda line: line.strip()[:1].islower(), rest)
    wrapped = [] if criterion.is_scenario else list(going_on)

    details = textwrap.dedent("\n".join(rest[len(wrapped) :])).strip()
    return " ".join(" ".join([first, *wrapped]).split()), "\n\n".join(
        filter(None, [heading, details])
    )


def names_criteria(heading: str) -> bool:
    return normalize_name(REMARK.sub("", heading)) in plain_csv.LAYOUT[Field.CRITERIA]


def criteria_under_heading(description: str) -> str:
    """Return the list that follows a heading such as "Acceptance criteria" in a description."""
    if not MAY_HAVE_CRITERIA.search(description):
        return ""

    lines, in_code = iter(description.split("\n")), False
    for line in lines:
        in_code = in_code != bool(FENCE.match(line))
        if not in_code and len(line) < 60 and not ITEM.match(line) and names_criteria(line):
            return list_in(unindented(without_hint(lines)), level_of(line))
    return ""


def without_hint(lines: Iterator[str]) -> Iterator[str]:
    """Skip the HTML comment with which an issue's template says what to write."""
    first = next(filter(str.strip, lines), "")
    if not first.lstrip().startswith("<!--"):
        return chain([first], lines)

    from_its_end = dropwhile(lambda line: "-->" not in line, chain([first], lines))
    return islice(from_its_end, 1, None)


def unindented(lines: Iterable[str]) -> Iterator[str]:
    """Take the first criterion's indent off it, and off the lines that follow."""
    indent = None
    for line in lines:
        if indent is None and any(e.match(line.lstrip()) for e in (ITEM, SCENARIO, FIRST_STEP)):
            indent = line.removesuffix(line.lstrip())
        yield line.removeprefix(indent or "")


def list_in(lines: Iterable[str], level: int) -> str:
    """Take items and scenarios, with their code and subheadings, up to any other text."""
    taken: list[str] = []
    length, in_code, in_scenario = 0, False, False  # `length` leaves out a last, empty subheading

    for line in lines:
        is_fence = bool(FENCE.match(line))
        is_code, in_code = in_code or is_fence, in_code != is_fence
        is_item, is_subheading = bool(ITEM.match(line)), 0 < level < level_of(line)
        if level_of(line) and not (is_subheading or is_code):
            break

        starts_scenario = bool(SCENARIO.match(line) or FIRST_STEP.match(line))
        goes_on = (
            is_code or line.startswith(("  ", "\t")) or (in_scenario and LATER_STEP.match(line))
        )
        is_lead_in = not length and line.rstrip("* ").endswith(":")

        if line.strip() and (is_item or starts_scenario or (length and goes_on)):
            length = len(taken) + 1
            in_scenario = starts_scenario or (in_scenario and bool(goes_on))
        elif line.strip() and not (is_subheading or is_lead_in):
            break
        taken.append(line)

    return "\n".join(taken[:length]).strip("\n")


def level_of(line: str) -> int:
    """Return the level of a Markdown heading, or 0 for any other line."""
    marks = line.partition(" ")[0]
    return len(marks) if set(marks) == {"#"} else 0
