"""The sections of a spec, set as one document."""

import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from planning.richtext.documents.document import Document
from planning.richtext.documents.margins import Note
from planning.richtext.editing import as_editable_text
from planning.richtext.showing import safe_html
from tests.planning.hostile import HOSTILE

PICTURE = f"/pictures/{'a' * 24}"


def page_of(*contents, notes=()):
    document = Document(contents)
    sections = [document.section(index, notes).html for index in range(len(contents))]
    return BeautifulSoup("".join([*sections, document.footnotes()]), "html.parser")


def texts(page, selector):
    return [" ".join(each.get_text().split()) for each in page.select(selector)]


FRAGMENTS = [
    *HOSTILE,
    *["\n\n", "\n", "<pre>", "```", "```mermaid\n", "<!--", "-->", "<", '"', "<table>", "<td>"],
    *['[^"><b>]', '\n[^"><b>]: ', "\n# live\n", '<a id="live" name="page">', "</a>", "- [x] "],
    *['<div class="margin diagram">', "</div>", '<input type="checkbox" name="task" form="bulk">'],
    *['<p data-line="²">', '<img src="/signout">', f'<img src="{PICTURE}/../../signout">'],
]


@given(st.lists(st.sampled_from(FRAGMENTS)))
def test_nothing_active_survives(fragments):
    for element in page_of("".join(fragments)).find_all():
        assert element.name not in {"script", "iframe", "svg", "form", "button", "style", "object"}
        assert element.name != "input" or element.has_attr("disabled")
        assert "margin" not in element.get("class", [])
        assert not element.has_attr("src")
        assert "-" in element.get("id", "-")
        assert not re.match(r"\W*(javascript|data):", element.get("href", ""), re.I)
        for name in element.attrs:
            assert not name.startswith(("on", "hx-", "style", "data-", "name", "form"))


@pytest.mark.parametrize(
    "text",
    [
        "Valid until <time>",
        "Dear <var>, see <a> and <table>",
        'Show a <input type="password"> field',
        "From <source> to <label>",
        "A List<String> of [^a-z] and [nothing]",
    ],
)
def test_placeholders_stay_visible(text):
    assert texts(page_of(text), "p") == [text]
    assert texts(BeautifulSoup(safe_html(text), "html.parser"), "p") == [text]


def test_a_tag_that_is_closed_is_html():
    page = page_of("At <time>, press <kbd>Enter</kbd><br>by <time>noon</time>")
    assert texts(page, "p, kbd, time") == ["At <time>, press Enterby noon", "Enter", "noon"]


def test_links_and_footnotes_cross_sections():
    page = page_of(
        "See [the rules][Rules], [own].[^b][^a]\n\n[own]: /first",
        "[own].[^b]\n\n[own]: /second\n[^unused]: Kept",
        "[rules]: https://example.com/rules\n[^a]: A, by the [rules].[^c]\n[^b]: B\n[^c]: C[^a]",
    )

    assert [link["href"] for link in page.select("p > a")] == [
        *["https://example.com/rules", "/first", "/second", "https://example.com/rules"]
    ]
    assert texts(page, ".footnotes p") == ["B", "A, by the rules.[3]", "C[2]", "Kept"]
    assert texts(page, "sup")[:3] == ["[1]", "[2]", "[1]"]
    for link in page.select("a[href^='#']"):
        assert len(page.select(link["href"])) == 1


def test_headings_have_the_anchors_that_github_gives():
    page = page_of("## 1. Q&A `now`\n[a](#1-qa-now) [b](#1-qa-now-1)", "## 1. Q&A now")
    assert [link["href"] for link in page("a")] == [f"#{each['id']}" for each in page("h2")]


def test_tables_checklists_and_code():
    page = page_of(
        "| a | b |\n| :-: | --: |\n| 1 | 2 |\n\n- [x] one\n- [ ] two\n\nwrapped\nline",
        '<pre><code class="language-python">if a &lt; b:\n\n    go()</code></pre>',
        "```no-such-language\n<b>\n```",
    )

    assert [cell["align"] for cell in page("td")] == ["center", "right"]
    assert [box.has_attr("checked") for box in page("input")] == [True, False]
    assert not page("br")
    assert texts(page, ".hl-k") == ["if"]
    assert [code.get_text() for code in page("pre")] == ["if a < b:\n\n    go()\n", "<b>\n"]


def test_only_this_sites_pictures_are_loaded():
    page = page_of(f"![ours]({PICTURE}) ![theirs](https://example.com/a.png) ![lost](img/a.png)")
    assert [image["src"] for image in page("img")] == [PICTURE]
    assert texts(page, "p") == ["theirs lost"]


@pytest.mark.parametrize(
    "content",
    [
        "# T\n\n### HERE\ntext",
        "# T\r\n\r\ntext\r\n\r\nHERE",
        "1. one\n\n2. HERE\n   - inside",
        "| a | b |\n| - | - |\n| 1 | 2 |\n| HERE | 4 |",
        "<h2>T</h2><ul><li>one</li><li>HERE</li></ul>",
        '<table>\n\n<tr><td colspan="2">1</td></tr>\n\n<tr><td>HERE</td></tr>\n</table>',
        "Text\n\n<pre>a\n\nb</pre>\n\n<ul>\n\n    <li>one</li>\n\n</ul>\n\nHERE\n\nlast",
    ],
)
def test_a_note_stands_at_its_line(content):
    lines = as_editable_text(content).splitlines()
    line = next(number for number, text in enumerate(lines) if "HERE" in text)

    (margin,) = page_of(content, notes=[Note(line, "note")]).select(".margin")
    following = (text.strip() for text in margin.find_all_next(string=True) if text.strip())
    assert [next(following), next(following)] == ["note", "HERE"]


def test_a_filter_keeps_a_passage_with_what_leads_in_to_it():
    content = "## T\n### G1\nstory 1\n- a\n### G2\nstory 2\n- b\n- c\n### H\n#### Deeper\ntext"

    def shown(wanted):
        page = page_of(content, notes=[Note(line, "", line == wanted) for line in (3, 6, 7, 8)])
        return texts(page, "[id]:not([data-filtered])")

    assert shown(7) == ["T", "G2", "story 2", "c"]
    assert shown(8) == ["T", "H", "Deeper", "text"]
