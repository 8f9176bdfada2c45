"""Reading each format, as its maker writes it and as people save it."""

import csv
import io
import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.errors import Invalid
from planning.models import Comment, Link, Task
from planning.services.transfer.formats import jira_markup, task_files
from planning.services.transfer.formats.dates import UnclearDates
from tests.planning.transfer.importing import SAMPLES, links, load, noted, sample, stored
from tests.support.database import everything_stored

FIELDS = ("old_key", "title", "status", "priority", "type", "assignee__name")


def at(month, day, hour=0, minute=0):
    return datetime(2024, month, day, hour, minute, tzinfo=UTC)


def comments():
    rows = Comment.objects.order_by("pk")
    return list(rows.values_list("original_author", "created_at", "content"))


def test_jira(team):
    plan = load(team, sample("jira.csv"))

    assert plan.format.name == "Jira CSV"
    assert stored(*FIELDS) == [
        ("WEB-1", "Café menu", "in-progress", "critical", "feature", "Acme Teammate"),
        ("WEB-2", "Prices are wrong", "todo", "low", "bug", None),
        ("WEB-3", "Old prices", "done", "medium", "improvement", None),
    ]
    assert stored("created_at", "updated_at", "description")[0] == (
        at(3, 5, 9, 5),
        at(3, 21, 16, 30),
        "## Steps\n1. Open the **menu**\n1. Read [the guide](https://example.com/guide)",
    )
    assert comments() == [
        ("Zoë Marsh", at(3, 6, 14, 11), "Soup; then salad, @Acme Teammate"),
        ("gone:1", at(3, 7), "Agreed"),
    ]
    assert links() == [
        "WEB-1 blocks WEB-2",
        "WEB-1 blocks WEB-3",
        "WEB-3 duplicates WEB-2",
    ]
    assert stored("parent__old_key", "labels") == [
        (None, ["menu", "spring"]),
        (None, []),
        ("WEB-2", []),
    ]
    assert noted(plan, "Dangling") == ['WEB-3 blocks "OPS-9"']
    assert noted(plan, "Columns") == ['"Sprint"']
    assert noted(plan, "Assignees") == ['"Ravi Stone"']
    assert noted(plan, "Statuses") == ['"Awaiting Chef" with "To Do" became todo']
    assert noted(plan, "markup")


TABLE_WITH_ROW_HEADERS = "| | |\n|---|---|\n|**Size**|4|\n|**Link**|[a](https://a.example)|\n\nEnd"


@pytest.mark.parametrize(
    ("wiki", "markdown"),
    [
        ("See {code:sh}\n# *a*\n{code} then", "See \n\n```sh\n# *a*\n```\n\n then"),
        ("{noformat}```{noformat}", "````\n```\n````"),
        ("* a\n** b\n*# c", "- a\n    - b\n    1. c"),
        ("{{x}} {color:red}y{color} [https://a.example]", "`x` y https://a.example"),
        ("||a||b||\n|1|2|", "|a|b|\n|---|---|\n|1|2|"),
        ("{*}Note{*}: use {{{}a_b{}}}, {_}x{_}", "**Note**: use `a_b`, _x_"),
        ("*a {{b}}{*}c {{/d/{id}}} {*}e *f", "**a `b`**c `/d/{id}` {*}e *f"),
        ("||Size|4|\n||Link|[a|https://a.example]|\nEnd", TABLE_WITH_ROW_HEADERS),
        ("|| ||a||\n||b|{{c|d}}|", "| |a|\n|---|---|\n|**b**|`c\\|d`|"),
        ("{panel:title=Why|bgColor=red}So{panel}", "**Why**\nSo"),
        ("{quote}a\nb{quote}c", "> a\n> b\n\nc"),
        ('!a b.png|width=4,alt="a b.png"! [^log.txt]', "[a b.png] [log.txt]"),
        ("[Ann [ops]|mailto:a@a.example] [1|tel:1]", "[Ann [ops]](mailto:a@a.example) [1](tel:1)"),
        ("2 * 3 * 4 !shot.png! {code}open", "2 * 3 * 4 !shot.png! {code}open"),
    ],
)
def test_jira_markup(wiki, markdown):
    assert jira_markup.as_markdown(wiki, {}) == markdown


def test_linear(team):
    plan = load(team, sample("linear.csv"))

    assert plan.format.name == "Linear CSV"
    assert stored(*FIELDS) == [
        ("ENG-1", "+1 for crêpes", "todo", "critical", "bug", "Acme Teammate"),
        ("ENG-2", "Buy a pan", "in-progress", "medium", "feature", None),
        ("ENG-3", "Borrow a pan", "done", "low", "feature", None),
    ]
    assert stored("created_at")[0] == at(3, 5, 7, 5)
    assert links() == ["ENG-2 blocks ENG-1", "ENG-2 relates-to ENG-3", "ENG-3 duplicates ENG-2"]
    assert '"Canceled" became done' in noted(plan, "Statuses")


def test_github(team):
    plan = load(team, sample("github.json"))

    assert plan.format.name == "GitHub issues"
    assert stored(*FIELDS) == [
        ("acme/cafe#2", "Crème brûlée is cold", "todo", "high", "bug", "Acme Teammate"),
        ("acme/cafe#1", "Buy a torch", "done", "medium", "feature", None),
    ]
    assert stored("description")[0] == "Seen twice.\nOn Monday."
    assert comments() == [("ravi", at(3, 6, 14, 11), "Me too")]
    assert links() == ["acme/cafe#1 blocks acme/cafe#2"]
    assert noted(plan, "Fields") == ['"id"']
    assert noted(plan, "Statuses") == ['"NOT_PLANNED" became done']


def test_beads(team):
    plan = load(team, sample("beads.jsonl") + '{"_type": "memory", "key": "k"}')

    assert plan.format.name == "beads JSONL"
    assert stored(*FIELDS) == [
        ("cf-a1", "Grind the café beans", "todo", "critical", "bug", "Acme Agent"),
        ("cf-b2", "Roast the beans", "done", "low", "chore", None),
    ]
    assert stored("description")[0] == "Finely.\n\n## Notes\n\nNot too finely."
    assert comments() == [("zoe", at(3, 6, 14, 11), "Which grinder?")]
    assert stored("parent__old_key") == [None, "cf-a1"]
    assert noted(plan, "waits for its subtasks") == ['cf-a1 blocked-by "cf-b2"']
    assert noted(plan, "Dangling") == ['cf-a1 blocked-by "cf-gone"']
    assert noted(plan, "deleted in beads") == ['"cf-c3"']
    assert noted(plan, "not issues") == ['"memory"']


def test_plain(team):
    plan = load(team, sample("plain.csv"))

    assert stored(*FIELDS) == [
        ("1", "Café sign", "todo", "high", "feature", "Acme Teammate"),
        ("2", "Hang the sign", "in-progress", "low", "chore", None),
        ("3", "Fix the lamp", "done", "critical", "bug", None),
    ]
    assert stored("description")[0] == "Blue, with\na “big” cup"
    assert links() == ["1 blocks 2", "1 blocks 3", "2 blocks 3"]
    assert plan.notes.listed() == [("Columns left out", ['"Points"'])]


def test_a_list_of_nothing_but_titles(team):
    load(team, "title\nBuy milk, eggs; tea\n\nTotal recall\n")
    assert stored("title") == ["Buy milk, eggs; tea", "Total recall"]


def test_without_keys_a_link_names_a_title(team):
    load(team, "Task,Depends on\nPaint,sand\nSand,")
    assert links("title") == ["Sand blocks Paint"]


def test_keys_that_a_spreadsheet_took_for_numbers(team):
    load(team, 'ID,Title,Blocks\n1.0,A,1200.0\n"1,200",B,')
    assert links() == ["1 blocks 1200"]


def test_a_repeated_column_that_disagrees_is_reported(team):
    plan = load(team, "Title,Status,Status,Notes,Notes\nA,,done,x,y\nB,todo,done,,")

    assert stored("status", "description") == [("done", "x\n\ny"), ("todo", "")]
    assert noted(plan, "same name") == ['Row 3: "done"']


def rewritten(text, change=list, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(change(list(csv.reader(io.StringIO(text)))))
    return out.getvalue()


AS_TEXT = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "blank lines": lambda text: f"\n\n{text}\n\n",
}
AS_TABLE = {
    "semicolons": lambda text: rewritten(text, delimiter=";"),
    "tabs in utf-16": lambda text: rewritten(text, delimiter="\t").encode("utf-16"),
    "sep line": lambda text: "sep=;\n" + rewritten(text, delimiter=";"),
    "all quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "header case": lambda text: rewritten(
        text, lambda rows: [[f" {name.upper()} " for name in rows[0]], *rows[1:]]
    ),
    "empty rows": lambda text: rewritten(
        text, lambda rows: [each for row in rows for each in ([""] * len(row), row, [])]
    ),
    "title above": lambda text: f"Summary\nOur backlog, as of March\n\n{text}",
    "repeated columns": lambda text: rewritten(
        text, lambda rows: [[*row, *row[:2], ""] for row in rows]
    ),
    "joined exports": lambda text: text + text,
    "total row": lambda text: f"{text}Total,,3\n",
}
SAVED = [(path.name, way) for path in sorted(SAMPLES.iterdir()) for way in AS_TEXT]
SAVED += [(path.name, way) for path in sorted(SAMPLES.glob("*.csv")) for way in AS_TABLE]


@pytest.mark.parametrize(("name", "way"), SAVED)
def test_a_file_as_people_save_it_gives_the_same_tasks(team, name, way):
    def outcome(project):
        remarks = Comment.objects.filter(task__project=project).order_by("pk")
        return (
            stored(*FIELDS, "description", "created_at", "updated_at", project=project),
            links(source__project=project),
            list(remarks.values_list("original_author", "created_at", "content")),
        )

    other = team.add_project("other", "OT")
    load(team, sample(name))
    load(team, (AS_TEXT | AS_TABLE)[way](sample(name)), "other")

    assert outcome(other) == outcome(team.project)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-21T18:00:00Z",
        "2024-03-21 19:00 +0100",
        "2024/03/21 18:00",
        "21.03.2024 18:00",
        "21/3/24 18:00",
        "3/21/2024 6:00 PM",
        "21/Mar/24 6:00 PM",
        "21-Mar-2024 18:00",
        "March 21st, 2024 at 2:00 pm EDT",
        "Thu Mar 21 2024 11:00:00 GMT-0700 (Pacific Daylight Time)",
        "21/Mär/24 6:00 PM",
        "21. Mrz. 2024 um 18:00 Uhr",
        "21/mars/24 6:00 PM",
        "21 de marzo de 2024, 6:00 p. m.",
        "45372.75",
        "1711044000000",
    ],
)
def test_date_spellings(team, spelling):
    load(team, f'Title,Created\nA,"{spelling}"')
    assert stored("created_at") == [at(3, 21, 18)]


def test_a_month_may_have_the_form_that_follows_a_day(team):
    load(team, "Title,Created\nA,4 marca 2024\n")
    assert Task.objects.get().created_at == at(3, 4)


def test_dates_with_a_weekday_spaces_or_a_short_year(team):
    load(team, "Title,Created\nA,Mon 2024/03/04\n")
    assert Task.objects.get().created_at == at(3, 4)

    with pytest.raises(UnclearDates, match="Row 2"):
        load(team, "Title,Created\nB,04 03 2024\n")

    assert noted(load(team, "Title,Created\nC,25-03-04\n"), "Two-digit") == ['Row 2 has "25-03-04"']


@pytest.mark.parametrize(
    "text", ["soon", "March", "7", "31/02/2024", "0001-01-01T00:00:00Z", "2024-03-21 18:00 XYZ"]
)
def test_a_date_that_cannot_be_read_is_reported(team, clock, text):
    plan = load(team, f"Title,Created\nA,{text}")

    assert noted(plan, "cannot be read") == [f'Row 2: "{text}"']
    assert Task.objects.get().created_at.year == 2030


@pytest.mark.parametrize(("order", "day"), [("day-first", at(4, 3)), ("month-first", at(3, 4))])
def test_an_ambiguous_date_is_refused_until_the_order_is_given(team, order, day):
    text = "Backlog\n\nTitle,Created\nA,05/05/2024\nB,03/04/2024\nC,2024/01/02"

    with pytest.raises(UnclearDates, match='Row 5 has "03/04/2024", in which the day or the month'):
        load(team, text)

    load(team, text, dates=order)
    assert stored("created_at") == [at(5, 5), day, at(1, 2)]


def test_one_clear_date_settles_the_others(team):
    text = "Title,Created\nA,03/04/2024\nB,03/21/2024"

    with pytest.raises(UnclearDates, match='Row 3 has "03/21/2024", which cannot be day-first'):
        load(team, text, dates="day-first")

    assert noted(load(team, text), "month-first") == ['Row 3 has "03/21/2024"']
    assert stored("created_at") == [at(3, 4), at(3, 21)]


BAD = {
    "empty": (b"", "holds no tasks"),
    "header only": ("Title,Status\n", "holds no tasks"),
    "separator only": ("sep=;\n", "holds no tasks"),
    "empty array": ("[]", "holds no tasks"),
    "no titles": ("Title,Status\n,done", "No task in the file has a title"),
    "no title column": ("a,b\n1,2", "no column named Title"),
    "xlsx": (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
    "nul": (b"Title\na\x00b", "NUL"),
    "open quote": ('Title,Notes\nA,b\nC,"d\nE,f', "Row 3 has a quote that is not closed"),
    "extra cell": ("Title,Status\nA, b,done", "Row 2 has 3 cells"),
    "huge cell": (f"Title,Notes\nA,{'x' * 300_000}", "Row 2 has a description of 300,000"),
    "huge key": (f"ID,Title\n{'1' * 201},A", "Row 2 has a key of 201"),
    "both orders": ("Title,Created\nA,21/03/24\nB,03/21/24", "Row 2 .* day-first. Row 3"),
    "cut short": ('{"id": "a", "title": "A"}\n{"id": "b", "ti', "Line 2 is not valid JSON"),
    "other json": ('{"version": 2, "rows": []}', 'Its columns are "version", "rows"'),
    "escaped nul": (r'{"id": "a", "title": "\u0000"}', r"title contains U\+0000"),
    "surrogate": (r'[{"number": 1, "title": "\ud800"}]', r"Item 1: title contains U\+D800"),
    "wrong type": ('[{"number": 1, "title": ["A"]}]', "title must be a string, not an array"),
    "not a list": (
        '{"id": "a", "title": "A", "issue_type": "", "comments": 3}',
        "comments must be an array",
    ),
    "not an object": ('[{"number": 1, "title": "A"}, 2]', "Item 2 must be an object"),
    "deep": ("[" * 100_000, "nested too deeply"),
    "too many": ("Title\n" + "A\n" * 20_001, "limit of 20,000 tasks"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_and_changes_nothing(team, case):
    content, message = BAD[case]
    before = everything_stored()

    with pytest.raises(Invalid, match=message):
        load(team, content)
    assert everything_stored() == before


def test_a_file_over_the_limit_is_refused(team):
    with pytest.raises(Invalid, match="over the limit of 20 MB"):
        load(team, b"x" * (task_files.MOST_MEGABYTES * 2**20 + 1))


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["nodes", "name"]), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("name", ["beads.jsonl", "github.json"])
@given(data=st.data())
def test_any_value_in_any_field_is_imported_or_refused(team, name, data):
    text = sample(name)
    record = json.loads(text)[0] if name == "github.json" else json.loads(text.splitlines()[0])
    record[data.draw(st.sampled_from(sorted(record)))] = data.draw(ANY_JSON)

    with suppress(Invalid):
        plan = load(team, json.dumps(record))
        assert len(plan.new) + plan.known_count == 1


@given(st.text(",;\t\"\n\r ='-/:.12aé#", max_size=40))
def test_any_text_under_a_header_is_imported_or_refused(team, text):
    with suppress(Invalid):
        plan = load(team, f"Title,ID,Created,Blocks\n{text}")
        assert len(plan.new) + plan.known_count > 0


def test_a_row_of_type_task_is_not_taken_for_the_header(team):
    with pytest.raises(Invalid, match="no column named Title"):
        load(team, "Vorgang,Typ,Stand\nFix login,Bug,Open\nWrite docs,Task,Open\nAdd,Story,Done\n")

    plan = load(team, "Summary,Q1 plan\nTask,Due\nShip it,March\n")
    assert [task.title for task, _ in plan.first_tasks] == ["Ship it"]
    assert noted(plan, "above the header") == ['Row 1: "Summary"']


@pytest.mark.parametrize("header", ["Title,Description", "Title;Remarks"])
def test_a_table_inside_a_cell_is_not_taken_for_the_header(team, header):
    table = "Fields:\n| Name | Type | Description |\n|---|---|---|\n| id | int | The key |"
    separator = header[len("Title")]
    load(team, f'{header}\nAdd API{separator}"{table}"\nFix login{separator}Soon')

    assert stored("title") == ["Add API", "Fix login"]


@pytest.mark.parametrize(
    "text",
    [
        "Title,Category,Area\nA,Bug,Auth\nB,Task,Project\n",
        "Exported,2024-01-01\nTitle,Effort\nA,1\nB,2\n",
        "Tasks for Ann, Bob and Cy\n\nTask,Who\nA,Ann\nB,Cy\n",
    ],
)
def test_a_header_with_one_known_name_is_found(team, text):
    assert [task.title for task, _ in load(team, text).first_tasks] == ["A", "B"]


def test_plain_json_comments_are_their_texts(team):
    said = [{"name": "Ann", "text": "Soon"}, {"id": 7, "content": "Now"}, {"id": 8, "by": "Bo"}]
    plan = load(team, json.dumps([{"name": "A", "comments": said}, {"name": "B", "comments": 3}]))

    assert [text for *_, text in comments()] == ["Soon", "Now"]
    assert noted(plan, "no text was found") == ['"comments"']
    assert noted(plan, "only counts") == ["Item 2"]


@pytest.mark.parametrize(
    ("records", "field", "expected"),
    [
        ([{"title": "A"}, {"title": "B", "parent": "A"}], "parent__title", [None, "A"]),
        (
            [{"id": 1, "title": "A"}, {"id": 2, "title": "B", "dependencies": [1]}],
            "old_key",
            ["1", "2"],
        ),
        ([{"title": "A", "status": "done", "url": "https://example.com/1"}], "status", ["done"]),
        ([{"title": "A", "description": "D", "author": "Ann"}], "description", ["D"]),
        ([{"title": "A", "labels": "bug, ui"}], "labels", [["bug", "ui"]]),
        ([{"title": "A", "comments": ["Soon"]}], "comments__content", ["Soon"]),
    ],
    ids=["a parent by title", "links by key", "an address", "an author", "labels", "comments"],
)
def test_a_list_from_no_known_tool_is_plain_json(team, records, field, expected):
    assert load(team, json.dumps(records)).format.name == "JSON"
    assert stored(field) == expected


def test_a_link_may_name_a_title_with_a_comma(team):
    load(team, 'Title,Blocked by\nDesign,\n"Design, build",\nShip,"Design, build"\n')
    assert Link.objects.get().source.title == "Design, build"
