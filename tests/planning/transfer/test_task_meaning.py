"""An import keeps what the source meant: its structure, and what it would not hand out."""

import json
from datetime import date

import pytest

from accounts.errors import Invalid
from planning.models import Comment
from planning.services.transfer.formats.criteria_lists import criteria_under_heading, split_criteria
from planning.services.transfer.task_import.options import Mappings
from tests.planning.transfer.importing import (
    bead,
    criteria,
    json_lines,
    links,
    load,
    noted,
    ready,
    stored,
)


def test_beads_hands_out_what_bd_ready_would(team):
    plan = load(
        team,
        json_lines(
            bead("free"),
            bead("pinned", pinned=True),
            bead("wisp", ephemeral=True),
            bead("gate", issue_type="gate"),
            bead("gated", after="gate"),
            bead("childless", issue_type="epic"),
            bead("mould", is_template=True),
            bead("cast", under="mould"),
            bead("iced", status="deferred", issue_type="epic"),
            bead("iced.1", under="iced"),
            bead("iced.1.1", under="iced.1"),
            bead("stuck", status="blocked"),
            bead("stuck.1", under="stuck"),
            bead("overdue", status="deferred", defer_until="2020-01-01T00:00:00Z"),
            bead("vague", defer_until="after the thaw"),
            bead("hen", after="egg"),
            bead("egg", after="hen"),
            bead("open", issue_type="epic"),
            bead("open.1", under="open"),
        ),
    )

    assert ready(team) == ["free", "open.1"]
    assert {"pinned: pinned", "iced.1: a subtask of iced"} < {*noted(plan, "hand them out")}
    assert "held back: pinned" in team.agent.call("get_history", taskId="MC-002")


@pytest.mark.parametrize("status", ["open", "blocked"])
def test_a_subtask_waits_for_what_blocks_its_epic(team, status):
    epic = bead("epic", issue_type="epic", status=status, after="first")
    load(team, json_lines(bead("part", under="epic", priority=0), epic, bead("first")))
    assert ready(team) == ["first"]

    team.agent.call("update_task_status", taskId="MC-003", status="user-testing")
    assert ready(team) == ["part"]


@pytest.mark.parametrize("status", ["open", "deferred"])
def test_a_deferral_ends_by_itself(team, clock, status):
    until = "2031-01-01T00:00:00Z"
    text = json_lines(
        bead("alone", status=status, defer_until=until),
        bead("epic", status=status, issue_type="epic", defer_until=until),
        bead("part", under="epic"),
    )
    load(team, text)
    assert ready(team) == []

    clock.shift(2 * 366 * 24 * 60 * 60)
    load(team, text, update=True)
    assert ready(team) == ["alone", "part"]


@pytest.mark.parametrize(
    "text",
    [
        "ID,Team,Title,Status,Canceled,Archived\nA-1,T,A,Todo,,2024-03-01\nA-2,T,B,Todo,,",
        "Summary,Issue key,Status,Custom field (Flagged)\nA,A-1,To Do,Impediment\nB,A-2,To Do,",
        "Summary,Issue key,Status,Issue Type\nA,A-1,To Do,Epic\nB,A-2,To Do,Story",
        "ID,Title,Status,Archived\nA-1,A,todo,yes\nA-2,B,todo,no",
        "ID,Title,Status,Parent\nA-1,A,On hold,\nA-2,B,todo,\nA-3,C,todo,A-1",
    ],
    ids=["archived in Linear", "flagged", "epic", "archived", "on hold"],
)
def test_a_table_holds_work_back(team, text):
    load(team, text)
    assert ready(team) == ["A-2"]


def test_github_holds_work_back(team):
    elsewhere = {"url": "https://github.com/acme/other/issues/1"}
    issues = [
        {"blockedBy": {"nodes": [elsewhere | {"state": "CLOSED"}]}},
        {"blockedBy": {"nodes": [elsewhere | {"state": "OPEN"}]}},
        {"isPinned": True},
        {"labels": [{"name": "type: epic"}]},
        {"labels": [{"name": "on-hold"}]},
        {"parent": {"number": 5}},
        {"subIssuesSummary": {"total": 2, "completed": 1}},
    ]
    numbered = enumerate(issues, start=1)
    load(team, json.dumps([{"number": n, "title": "A", "state": "OPEN"} | i for n, i in numbered]))

    assert ready(team) == ["#1"]


def test_parents_and_blockers_close_no_cycle(team):
    plan = load(
        team,
        "ID,Title,Status,Parent,Blocked by\n1,A,todo,,\n2,B,todo,1,1\n"
        "3,C,todo,,4\n4,D,todo,3,\n5,E,done,6,\n6,F,done,5,\n7,G,done,99,",
    )

    assert stored("parent__old_key") == [None, None, None, "3", "6", None, None]
    assert (links(), ready(team)) == (["1 blocks 2"], ["1", "4"])
    assert noted(plan, "close a cycle") == ['2 is under "1"', '6 is under "5"']
    assert noted(plan, "Dangling parents") == ['7 is under "99"']


def test_labels_dates_and_texts_arrive_as_what_they_are(team):
    issue = bead(
        "a",
        labels=["UI", "ui", "x" * 101, *map(str, range(30))],
        due_at="2031-05-01T00:30:00+02:00",
        design="Round",
        acceptance_criteria="- [ ] It rolls\n- [x] It stops",
    )
    plan = load(team, json_lines(issue))

    assert stored("labels", "due_date", "description") == [
        (["UI", *map(str, range(29))], date(2031, 5, 1), "## Design\n\nRound")
    ]
    assert criteria() == ["It rolls", "It stops"]
    assert noted(plan, "too long or too many")
    assert "xxx, 29" in team.agent.call("get_history", taskId="MC-001")


def test_a_due_date_that_is_ambiguous_refuses_no_file(team):
    text = "Title,Due date\nA,03/04/2031"
    assert noted(load(team, text), "order of day and month") == ['Row 2: "03/04/2031"']

    load(team, text, dates="day-first", update=True)
    assert stored("due_date") == [date(2031, 4, 3)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rolls\nIt stops", [("It rolls", ""), ("It stops", "")]),
        ("it rolls\nit stops", [("it rolls", ""), ("it stops", "")]),
        ("It rolls\niOS shows it", [("It rolls", ""), ("iOS shows it", "")]),
        ("- It rolls\ndownhill", [("It rolls downhill", "")]),
        (f"It rolls{' on' * 20}\ndownhill", [(f"It rolls{' on' * 20} downhill", "")]),
        (
            "1. It rolls\n   downhill\n   - Fast\n2) It stops",
            [("It rolls downhill", "- Fast"), ("It stops", "")],
        ),
        ("For admins:\n- It rolls\n\n**Later**", [("It rolls", "For admins"), ("Later", "")]),
        (
            "Scenario: Push\nGiven a cart\nThen it rolls\n\nGiven a wall\nThen it stops",
            [("Scenario: Push", "Given a cart\nThen it rolls"), ("Given a wall", "Then it stops")],
        ),
        ("- It prints\n```\n- A\n\nB\n```", [("It prints", "```\n- A\n\nB\n```")]),
    ],
)
def test_a_text_of_criteria_is_split(text, expected):
    assert split_criteria(text) == expected


def test_criteria_are_found_under_their_heading_in_a_description(team):
    body = "- Not this\n\n### Acceptance Criteria\n- [ ] It rolls\n\n## Notes\n- Nor this"
    load(team, json.dumps([{"number": 1, "title": "A", "body": body}]))

    assert (criteria(), stored("description")) == (["It rolls"], [body])


def test_too_many_criteria_stay_in_the_description(team):
    listed = "\n".join(f"- Rule {number}" for number in range(201))
    load(team, json_lines(bead("a", acceptance_criteria=listed)))

    assert (criteria(), stored("description")) == ([], [f"## Acceptance criteria\n\n{listed}"])


def test_a_name_counts_for_more_than_its_rank(team):
    words = ["P1-Critical", "P2 High", "3 - Low", "🔴 High (now)", "P0: drop all", "Not urgent"]
    load(team, "Title,Priority,Status\n" + "\n".join(f"A,{word},2. Doing" for word in words))

    assert stored("priority") == ["critical", "high", "low", "high", "critical", "medium"]
    assert set(stored("status")) == {"in-progress"}


@pytest.mark.parametrize("name", ["Task Name", "Name"])
def test_a_column_of_yes_and_no_is_not_the_title(team, name):
    load(team, f"Summary,{name}\nYes,House\nNo,Roof")
    assert stored("title") == ["House", "Roof"]


def test_a_chosen_column_replaces_the_guess(team):
    columns = {"headline": "Title", "Status": "ignore", "Who for": "section", "By": "dueDate"}
    mappings = Mappings(columns, priorities={"🔥": "critical", "Meh": "low"}, types={"Oops": "bug"})
    plan = load(
        team,
        "Title,Headline,Status,Who for,By,Priority,Type\nMs,Roof,done,Ann,2031-01-02,🔥,oops",
        mappings=mappings,
    )

    assert stored("title", "status", "description", "due_date", "priority", "type") == [
        ("Roof", "backlog", "## Who for\n\nAnn", date(2031, 1, 2), "critical", "bug")
    ]
    assert noted(plan, "Columns left out") == ['"Title"', '"Status"']
    assert noted(plan, "does not have") == ['"meh"']


def test_the_keys_of_json_are_mapped_as_columns_are(team):
    issue = bead("a", owner="Acme Teammate", assignee="Nobody", pinned=True)
    load(team, json_lines(issue), mappings=Mappings({"owner": "assignee", "pinned": "ignore"}))

    unknown = {"tasks": [{"what": "B", "tags": [{"name": "x"}], "done": True}]}
    load(team, json.dumps(unknown), mappings=Mappings({"what": "title"}))

    assert stored("title", "status", "assignee__name", "labels") == [
        ("Do a", "todo", "Acme Teammate", []),
        ("B", "done", None, ["x"]),
    ]


@pytest.mark.parametrize(
    ("mappings", "message"),
    [
        (Mappings({"Titel": "title"}), 'no column named "Titel". Its columns are "Title", "Size"'),
        (Mappings({"Size": "lables"}), '"lables" is not a field.*labels'),
        (Mappings({"Title": "ignore"}), "no column named Title"),
        (Mappings(statuses={"A": "over"}), '"over" is not one of the statuses: backlog, todo'),
    ],
)
def test_a_wrong_mapping_is_refused(team, mappings, message):
    with pytest.raises(Invalid, match=message):
        load(team, "Title,Size\nA,3", mappings=mappings)


def test_a_refusal_finds_unknown_columns_below_a_heading(team):
    with pytest.raises(Invalid, match='columns are "Vad", "Vem", "När"'):
        load(team, "Plan, våren\n\nVad;Vem;När\nMåla;Åsa;Maj\nSopa;Bo;Juni")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Acceptance criteria:\n✅ It rolls\n✔️ It stops\n\nThanks", ["It rolls", "It stops"]),
        ("# **Criterios de aceptación (CA):**\n\n(x) Rueda\n\n(/) Para", ["Rueda", "Para"]),
        ("## Criteria\n### Speed\n- It rolls\n### Left empty\n## Notes\n- No", ["It rolls"]),
        ("**Acceptance criteria**\nAll must hold:\n- It rolls\nNotes:\n- No", ["It rolls"]),
        ("## Criteria\nAC1: It rolls\n```\n# go\n```\nAC2: Stops", ["AC1: It rolls", "AC2: Stops"]),
        (
            "## Criteria\nGiven a hill\nThen it rolls\n\nGiven a wall",
            ["Given a hill", "Given a wall"],
        ),
        ("## Criteria\n- It rolls\n\nWhen in doubt, ask.\n- No", ["It rolls"]),
        ("## Criteria\n  - It rolls\n    - Fast\n  - It stops", ["It rolls", "It stops"]),
        ("## Criteria\nGiven a cart with\n  - a book\nThen I pay", ["Given a cart with"]),
        ("## Criteria\n<!-- One a line -->\n- It rolls", ["It rolls"]),
        ("## Criteria\n\n<!-- Such as:\n- No\n-->\n\n- It rolls", ["It rolls"]),
        ("## Criteria\nTo be decided\n- No", []),
        ("## Criteria\n\n## Scenario notes\n- No", []),
    ],
)
def test_the_list_under_a_heading_ends_at_other_text(body, expected):
    assert [title for title, _ in split_criteria(criteria_under_heading(body))] == expected


@pytest.mark.parametrize(
    "text",
    [
        'Title,Acceptance criteria\nA,"  - It rolls\n  - It stops"',
        json_lines(bead("a", acceptance_criteria="\n  1. It rolls\n  2. It stops")),
    ],
)
def test_an_indented_list_gives_a_criterion_for_each_item(team, text):
    load(team, text)
    assert criteria() == ["It rolls", "It stops"]


def test_only_a_clear_yes_completes_a_task(team):
    finished = ["Yes", "x", "[x]", "✔️", "TRUE", "1", "100%", "Done", "2025-03-04", "4 March 2025"]
    unfinished = ["No", "Not yet", "☐", "[ ]", "❌", "—", "0.0", "30", "1%", "Doing", "Ask Ann"]
    finished += ["100% complete"]
    unfinished += ["0% complete", "Done (50%)", "10/40", "Not 100%", "⬜️"]
    rows = (f"Is {cell},{cell}" for cell in finished + unfinished)
    plan = load(team, "\n".join(["Title,% Done", *rows]))

    assert stored("title", status="done") == [f"Is {cell}" for cell in finished]
    assert noted(plan, "Not taken as completed") == ['"Ask Ann"', '"10/40"', '"Not 100%"']


def test_an_empty_box_holds_nothing_back(team):
    load(team, "ID,Title,Status,Blocked\n1,A,todo,☐\n2,B,todo,—\n3,C,todo,Waits for legal")
    assert ready(team) == ["1", "2"]


def test_an_asana_section_counts_where_a_status_field_says_nothing(team):
    rows = ["1,Iced,On hold,,", "2,Fine,To do,On track,", "3,Part,,,Iced", "4,Own,To do,Doing,"]
    load(team, "\n".join(["Task ID,Name,Section/Column,Status,Parent task", *rows]))

    assert stored("status") == ["backlog", "todo", "backlog", "in-progress"]


def test_keys_that_a_spreadsheet_rounded_are_refused(team):
    text = "Task ID,Name,Section/Column\n1.20E+15,Dig,To do\n1.20E+15,Sow,To do"
    with pytest.raises(Invalid, match=r'Row 2 has the key "1.20E\+15", whose digits'):
        load(team, text)

    load(team, text, mappings=Mappings({"Task ID": "ignore"}))
    assert stored("title", "old_key") == [("Dig", ""), ("Sow", "")]


def test_a_plain_sheet_holds_blocked_rows_and_reads_spaced_numbers(team):
    rows = ["1 001;A;open;yes;", "1 002;B;open;no;", "1 003;C;open;;1002"]
    load(team, "\n".join(["ID;Title;Status;Blocked;Predecessors", *rows]))

    assert ready(team) == ["1002"]


@pytest.mark.parametrize("key", ["id", "key"])
def test_a_list_of_objects_from_no_tool_keeps_every_known_field(team, key):
    tasks = [
        {key: 1, "title": "A", "status": "todo", "tags": ["x"], "blockedBy": [2]},
        {key: 2, "title": "B", "status": "todo", "archived": True, "dueDate": "2031-01-02"},
    ]
    assert load(team, json.dumps(tasks)).format.name == "JSON"

    assert stored("status", "labels", "due_date") == [
        ("todo", ["x"], None),
        ("backlog", [], date(2031, 1, 2)),
    ]
    assert links() == ["2 blocks 1"]


def test_a_comment_is_not_added_again_because_more_of_its_markup_is_converted(team):
    text = "Summary,Issue key,Comment\nA,W-1,14/Mar/24 2:30 PM;ann;{{panel}}{{*}}{}{{*}}{{panel}}"
    load(team, text.format("Stop"))
    Comment.objects.update(content="{panel}{**}Stop{**}{panel}")  # as release 1.0.0 stored it

    assert load(team, text.format("Stop"), update=True).comments == []
    assert len(load(team, text.format("Stop now"), update=True).comments) == 1
