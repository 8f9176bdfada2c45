"""Requirements are found in ordinary text, and a comparison misses no change in it."""

import pytest

from planning.richtext.diffs import changed_lines, diff_lines, runs_between
from planning.richtext.meaning import meaning_digest
from planning.richtext.minor_edits import why_not_minor
from planning.richtext.requirements import find_requirements, lines_in
from planning.richtext.scenarios import scenarios_in
from planning.richtext.wording import own_words
from tests.planning.tracing.specs import KIRO, OPENSPEC

SPEC_KIT = """## Requirements *(mandatory)*
### Functional Requirements
**Booking**
- **FR-001**: Riders MUST book
  - online

**Paying**
- **FR-002**: Riders MUST pay
- Cash is fine too
### Key Entities
- **Slot**: half an hour"""


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (OPENSPEC, ["Length", "Price"]),
        (KIRO, ["3.1", "3.2"]),
        (SPEC_KIT, ["FR-001", "FR-002", "Cash is fine too", "Key Entities"]),
        ("## Rules\n### Requirement 1: Length\nA\n### 2.1 Price\nB", ["Length", "Price"]),
        ("## Rules\n| Id | Rule |\n|---|---|\n| REQ-1 | A |\n| REQ-2 | B |", ["REQ-1", "REQ-2"]),
        ("## Rules\nFR1: A\nFR2: B\n\n- more of B", ["FR1", "FR2"]),
        ("<h2>Rules</h2><h3>Length</h3><p>A</p><h3>Price</h3><p>B</p>", ["Length", "Price"]),
        ("## 4. Storage\n- S3 holds files\n- UTF-8 is used\n```\n### No\n```", ["Storage"]),
        ("## Requirement: Login\nA\n### Scenario: B\nC", ["Login"]),
        ("Just words", ["Just words"]),
        (" \n", []),
    ],
)
def test_what_one_requirement_is(text, labels):
    assert [found.label for found in find_requirements(text)] == labels


def contexts_in(text):
    return [lines_in(text.split("\n"), found.context_lines) for found in find_requirements(text)]


def test_what_leads_in_to_a_group_is_its_context():
    assert contexts_in(KIRO) == ["### Requirement 3\n\n**User Story:** As a rider, I book."] * 2
    assert contexts_in(SPEC_KIT) == ["**Booking**", "**Paying**", "**Paying**", ""]
    assert contexts_in("## R\n- Admins can\n  - FR-1 delete") == ["- Admins can"]
    assert contexts_in("## Out of scope\n- FR-1 delete") == ["## Out of scope"]


@pytest.mark.parametrize(
    ("title", "is_context"),
    [("Rules for guests", True), ("Orders over 50 euros", True), ("Part 2 Payment", False)],
)
def test_a_title_is_context_if_it_limits_the_rules(title, is_context):
    assert contexts_in(f"## {title}\n- FR-1 delete") == [f"## {title}" * is_context]


def test_a_cited_footnote_or_link_target_is_context():
    text = "## R\n- FR-1 cap[^a]\n- FR-2 see [Law]\n- FR-3 pay\n\n[^a]: Ten\na day\n[law]: /v1"
    assert contexts_in(text) == ["[^a]: Ten\na day", "[law]: /v1", "", ""]
    assert [each.is_background for each in find_requirements(text)] == [False] * 3 + [True]


def test_an_end_tag_needs_no_task():
    found = find_requirements("## R\n<details>\n\n- FR-1 pay\n\n</details>")
    assert [each.label for each in found if not each.is_background] == ["FR-1"]
    assert not find_requirements("## R\n- FR-1 pay\n\n[Open]: who pays the fee")[1].is_background


def test_renumbering_an_id_with_its_anchor_is_no_change():
    assert own_words('- <a id="fr-1"></a>FR-1 Pay') == own_words('- <a id="fr-2"></a>FR-2 Pay')


def test_well_known_headings_are_background():
    found = find_requirements("## Spec\n### 1. Purpose\nA\n### Glossary\nB\n### Limits\nC")
    assert [each.is_background for each in found] == [True, True, False]


def test_a_table_that_only_traces_requirements_needs_no_task():
    table = "## Traceability Matrix\n| Id | Task |\n| - | - |\n| FR-1 | T3 |\n| FR-2 | T4 |"
    assert {each.is_background for each in find_requirements(table)} == {True}


def test_scenarios():
    first, second = find_requirements(OPENSPEC)
    assert [each.title for each in scenarios_in(first.text)] == ["Too long", "Just right"]
    assert scenarios_in(second.text) == []

    story = "### Story\n1. **Given** a slot, **When** I book, **Then** it is mine\n2. Other"
    assert [each.text[:9] for each in scenarios_in(story)] == ["**Given**"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("| A |\n|---|\n| `a|b` max 10 |", "| A |\n|---|\n| `a|b` max 5 |"),
        ('Show a <input type="password"> field', 'Show a <input type="text"> field'),
        ("Valid until <time>", "Valid until <label>"),
        ("Value must be\n> 10", "Value must be\n10"),
        ("- Admins can\n  - delete\n- Guests can", "- Admins can\n- Guests can\n  - delete"),
        ("- Admins can\n  - delete", "- Admins can\n- delete"),
        ("A <!-- limit 10 -->", "A <!-- limit 5 -->"),
        ("[a]\n\n[a]: /one", "[a]\n\n[a]: /two"),
        ("## 5 days to pay", "## 3 days to pay"),
        ("## 1.5 GB limit", "## 2.5 GB limit"),
        ("Area is 2*3*4", "Area is 234"),
        ("```\nif a:\n  b\nc\n```", "```\nif a:\n  b\n  c\n```"),
        ("> " * 150 + "10", "> " * 150 + "5"),
        ("Pay by card", "Pay by ~~card~~"),
        ("Wrap each line in a <p> element", "Wrap each line in a <br> element"),
        ("Names go in <b> tags", "Names go in <i> tags"),
        ("Watch src/**/test/**/x", "Watch src//test//x"),
        ("Lint a/*.py and b/*.js", "Lint a/.py and b/.js"),
        ("|a|b|\n|-|-|\n|1|2|\n|-|-|", "|a|b|\n|-|-|\n|1|2|"),
    ],
)
def test_these_are_changes(before, after):
    assert meaning_digest(before) != meaning_digest(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Pay **by** card", "Pay by\r\n_card_ "),
        ("- one\n- two", "1. one\n\n2. two"),
        ("## 3. Payment\nA", "## 4. Payment\n\nA\n\n---"),
        ("|a|b|\n|-|-|\n|1|2|", "| a | b |\n|:---|---:|\n| 1 | 2 |"),
        ("<h2>A</h2><ul><li>x &lt; <b>y</b></li></ul>", "## A\n* x < y"),
        ("支払いは\nカード", "支払いはカード"),
        ("Caf\u00e9", "Cafe\u0301"),
        ("Say <b>yes to `x`</b>", "Say yes to `x`"),
        ("**Yes**/**No**", "Yes/No"),
    ],
)
def test_these_are_not(before, after):
    assert meaning_digest(before) == meaning_digest(after) != ""


@pytest.mark.parametrize(
    ("after", "objection"),
    [
        ("Riders must settle up in 5 days with `pay`", ""),
        ("Riders must pay in 3 days with `pay`", "a number"),
        ("Riders must pay in five days with `pay`", "a number"),
        ("Riders must pay in 5 weeks with `pay`", "a unit"),
        ("Riders must pay in 5 day with `pay`", ""),
        ("Riders must pay within 5 days with `pay`", ""),
        ("Riders must not pay in 5 days with `pay`", "a negation"),
        ("Riders may pay in 5 days with `pay`", "a modal verb"),
        ("Riders must pay in 5 days with `buy`", "code"),
        ("All of our dear good riders must pay in 5 days with `pay`", "6 words"),
    ],
)
def test_what_cannot_be_minor(after, objection):
    why = why_not_minor("Riders must pay in 5 days with `pay`", after)
    assert objection in why
    assert bool(why) == bool(objection)


def test_turning_a_comparison_around_cannot_be_minor():
    assert why_not_minor("Free above 50", "Free below 50") == "it changes a comparison"


def test_a_diff_marks_the_changed_words():
    lines = changed_lines("a\nb\nc\nLast 10 minutes.", "a\nb\nc\nLast 5 minutes.")
    assert lines == [
        " b",
        " c",
        "-Last 10 minutes.",
        "+Last 5 minutes.",
        "~Last [-10-]{+5+} minutes.",
    ]


def marked(old, new):
    pieces = (piece for line in diff_lines(old, new) for piece in line.pieces)
    return [piece.text for piece in pieces if piece.is_changed and piece.text]


def test_a_removed_line_is_marked_whole_though_the_next_opens_alike():
    old, new = "- FR-1 in 9\n- FR-2 dogs\n- FR-3 in 5", "- FR-1 in 7\n- FR-3 in 4"
    assert marked(old, new) == ["9", "- FR-2 dogs", "5", "7", "4"]
    assert marked(new, old) == ["7", "4", "9", "- FR-2 dogs", "5"]
    assert marked("a", "a\nAll new") == []


@pytest.mark.parametrize("distinct", [3, 10_000])
def test_a_long_diff_loses_nothing(distinct):
    old = [str(number % distinct) for number in range(10_000)]
    new = ["first", *old[:4_000], "middle", *old[4_100:]]
    runs = list(runs_between(old, new))

    assert [item for run in runs for item in run.old] == old
    assert [item for run in runs for item in run.new] == new
    assert all(run.old == run.new for run in runs if not run.is_changed)
    assert sum(len(run.old) for run in runs if run.is_changed) < 200


@pytest.mark.parametrize("heading", ["要件2: 決済", "需求 2", "Requisito 2: Pago"])
def test_numbered_criteria_under_a_heading_in_another_language(heading):
    found = find_requirements(f"## Rules\n### {heading}\n1. Pay by card\n2. Send a receipt")
    assert [each.label for each in found] == ["2.1", "2.2"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("### Requirement 1A: Hold\n1. WHEN held\n2. WHEN freed", ["1A.1", "1A.2"]),
        ("### Requirement 3\n1. WHEN held\n2. WHEN freed\n4. WHEN paid", ["3.1", "3.2", "3.4"]),
        ("### Requirement 3\n1. WHEN held\n1. WHEN freed", ["3.1", "3.2"]),
        ("### Requirement 3\n1. WHEN held\n\n**Money**\n2. IF a\n3. IF b", ["3.1", "3.2", "3.3"]),
        ("### Requirement 3\n#### Acceptance Criteria\n3.1 WHEN a\n\n3.2 IF b", ["3.1", "3.2"]),
        (
            "### Expected Behavior\n2.1 WHEN held THEN kept\n\n2.2 IF freed THEN gone",
            ["2.1", "2.2"],
        ),
        ("### Weight\n2.5 kg is the most.", ["Weight"]),
        ("- **FR-X1**: Riders book\n- **FR-X2**: Riders pay", ["FR-X1", "FR-X2"]),
        ("- **FR-022**: Riders book\n- **FR-022-X1**: Riders pay", ["FR-022", "FR-022-X1"]),
        ("- REQ_001: Riders book\n- FR\u2011002: Riders pay", ["REQ_001", "FR\u2011002"]),
        ("**Booking**\nFR-1: Riders book\nFR-2: Riders pay", ["FR-1", "FR-2"]),
        ("Riders book, as\nFR-1 says.", ["Rules"]),
        ('- <a id="book"></a>**FR-1**: Riders book', ["FR-1"]),
        ("### Storage\n- AWS-S3 holds the files", ["Storage"]),
    ],
)
def test_numbers_and_ids_as_people_write_them(text, labels):
    assert [found.label for found in find_requirements(f"## Rules\n{text}")] == labels
