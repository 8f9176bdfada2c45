"""Awkward input makes no more work, and no more output, than its length warrants."""

import pytest
from bs4 import Tag

from benchmarks.growth.shapes import RICH_TEXT
from planning.models import Evidence
from planning.richtext import editing, meaning, nesting, requirements, showing
from planning.richtext.documents.document import Document
from planning.richtext.requirements import MOST_SPANS, find_requirements
from planning.services.tracing import criteria, results
from planning.services.tracing.requirement_plans import placed_in
from planning.services.transfer.formats.criteria_lists import split_criteria
from tests.support.calls import count_calls


def on_the_spec_page(text):
    return Document([text]).section(0).html


RENDERERS = pytest.mark.parametrize("render", [showing.safe_html, on_the_spec_page])


@RENDERERS
@pytest.mark.parametrize(
    "shape",
    ["formatting that reopens", "a wide table with short rows", "a long link, often used"],
)
def test_what_is_shown_is_in_proportion_to_the_text(render, shape):
    text = RICH_TEXT[shape](4_000)
    assert len(render(text)) < 100_000 + 30 * len(text)


@RENDERERS
@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<div>", "</div>"),
        ("<li><dd>", ""),
        ("<span><div></span></div>", ""),
        ("<p><div></p>", "</div>"),
        ("<td><div>", "</div>"),
    ],
)
def test_html_that_is_nested_too_deeply_keeps_only_its_words(render, opening, closing):
    shown = render(f"<section>{opening * 300}the core{closing * 300}</section>")
    assert "the core" in shown
    assert not any(tag in shown for tag in ("<div", "<dd", "<span"))


@pytest.mark.parametrize(
    "piece",
    [
        "<p>a<p><b>b</b>",
        "<ul><li>a<li><i>b</i></ul>",
        "<table><tr><td><b>a</b><td>b<tr><td>c</table>",
        '<h2><a name="top">a</h2>',
        "<p><b><i>a</b></i></p>",
        "<div><span>a</div>",
    ],
)
def test_long_and_careless_html_is_not_tangled(piece):
    assert not nesting.is_tangled(piece * 1_000)


def test_a_long_table_with_a_few_short_rows_stays_whole():
    text = "|a|b|c|\n|-|-|-|\n" + "|1|2|3|\n|4|\n" * 700
    assert showing.safe_html(text).count("<tr>") == 1_401


@pytest.mark.parametrize("parser", [showing.markdown, meaning.blocks, requirements.parser])
def test_quotations_do_not_each_read_the_rest_of_the_text(parser):
    tokens = parser.parse("> # a\nb\n" * 300, env := {})
    assert sum(each.type == "blockquote_open" for each in tokens) == 300
    assert env["quoted_lines"][1] < 20 * 600


def test_a_quotation_keeps_its_lines_that_lack_the_mark():
    assert showing.safe_html("> a\n" + "b\n" * 2_000).endswith("b</p>\n</blockquote>\n")


def test_a_numbered_list_is_converted_without_counting_back(monkeypatch):
    found, find = [], Tag.find_previous_siblings
    monkeypatch.setattr(Tag, "find_previous_siblings", lambda *a: found.extend(find(*a)) or [])

    converted = editing.as_editable_text(f'<ol start="3">{"<li>a</li>" * 50}</ol>')
    assert converted.splitlines() == [f"{number}. a" for number in range(3, 53)]
    assert found == []


def test_a_long_lead_in_is_a_few_spans_and_is_all_in_the_context():
    notes = "".join(f"Note {number}.\n\n" for number in range(300))
    text = f"{notes}- FR-1: One\n- FR-2: Two"
    assert [len(each.context_lines) for each in find_requirements(text)] == [MOST_SPANS] * 2
    assert placed_in(text)[0].wording[1] == notes.strip()


def test_a_long_introduction_to_many_groups_becomes_one_context():
    def contexts(groups):
        rules = "".join(f"\n### Group {n}\n- FR-{n}: One\n" for n in range(groups))
        return {each.wording[1] for each in placed_in(f"## Rules\n{'Note. ' * 5_000}{rules}")}

    assert len(contexts(10)) == 10
    [whole] = contexts(100)
    assert "Note." in whole
    assert "Group 99" in whole


def test_a_long_heading_is_not_copied_to_every_criterion():
    text = f"# {'a' * 2_000}\n" + "- b\n" * 100
    assert split_criteria(text) == [("a" * 2_000, ""), *[("b", "")] * 100]


def test_one_criterion_is_updated_without_reading_the_evidence_of_others(team, monkeypatch):
    references = [{"type": "pr", "ref": str(run), "status": "pass"} for run in range(5)]
    listed = [{"id": f"ac-{number}", "testRefs": references} for number in range(10)]
    task = team.agent.new_task(acceptanceCriteriaSections=listed)

    loaded, load = [], criteria.evidence_on
    monkeypatch.setattr(criteria, "evidence_on", lambda pk: loaded.append(pk) or load(pk))
    monkeypatch.delattr(criteria, "evidence_on_task")
    team.agent.call("update_criterion", taskId=task, criterionId="ac-3", status="passed")
    assert len(loaded) == 1


def test_each_run_of_a_check_is_compared_about_once(monkeypatch):
    start = results.time_of_receipt([])
    runs = [Evidence(check_name="unit", added_at=start + n * results.TICK) for n in range(100)]
    compared = count_calls(monkeypatch, results, "replaces")

    assert results.latest(runs) == runs[-1:]
    assert len(compared) < 2 * len(runs)
