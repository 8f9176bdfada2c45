import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning.richtext.editing import as_editable_text, renders_the_same
from planning.richtext.showing import safe_html
from tests.planning.hostile import HOSTILE


def assert_inert(html):
    class Inspector(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag not in {"script", "iframe", "svg", "form", "button", "style", "object"}
            for name, value in attrs:
                assert not name.startswith(("on", "hx-", "style", "id", "class", "data-"))
                assert name != "src" or value.startswith("data:image/")
                assert name != "href" or not re.match(r"\W*(javascript|data):", value, re.I)

    Inspector().feed(html)


@given(
    st.lists(
        st.sampled_from([*HOSTILE, "\n\n", "<pre>", "```", "<!--", "-->", "<", '"', "<table>"])
    )
)
def test_nothing_active_survives(pieces):
    assert_inert(safe_html("".join(pieces)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Takes a List<String>", "List&lt;String&gt;"),
        (
            "<p>Gives a Promise<Data> of Map<K, V> or Box<U></p>",
            "Promise&lt;Data&gt; of Map&lt;K, V&gt; or Box&lt;U&gt;",
        ),
        ("if a<b and c>d", "a&lt;b and c&gt;d"),
        ("<div>\n\n    <p>indented *HTML*</p>\n</div>", "<p>indented *HTML*</p>"),
        ("one\ntwo", "one<br>\ntwo"),
        ("| a |\n| - |\n| b |", "<td>b</td>"),
        ("See setup.py", "<p>See setup.py</p>"),
        ("![chart](https://example.com/c.png)", '<a href="https://example.com/c.png"'),
    ],
)
def test_what_a_reader_sees(text, shown):
    assert shown in safe_html(text)


def test_html_is_edited_as_markdown():
    html = (
        '<h2>Goal</h2><p>Be <b>fast</b> with List<String>, see <a href="/x">this</a>.</p>'
        "<ul>\n  <li>one</li>\n  <li>two</li>\n</ul>"
        '<pre><code class="language-py">if a &lt; b:\n\n    go()</code></pre>'
        "<table><tr><th>A</th></tr><tr><td>1</td></tr></table>"
    )
    assert as_editable_text(html) == (
        "## Goal\n\nBe **fast** with List<String>, see [this](/x).\n\n- one\n- two\n\n"
        "```py\nif a < b:\n\n    go()\n```\n\n| A |\n| --- |\n| 1 |"
    )


@pytest.mark.parametrize(
    "block",
    [
        '<table><tr><th colspan="2">A</th></tr><tr><td>1</td><td>2</td></tr></table>',
        "<table><tr><td>no</td><td>header</td></tr></table>",
        "<table><tr><th>A</th></tr><tr><td><pre>a\n\n  b</pre></td></tr></table>",
        "<p>H<sub>2</sub>O</p>",
        '<p style="color: red">Careful</p>',
        "<p>Write &lt;b&gt; for bold</p>",
        "<p># no heading</p>",
        "<!-- a note -->",
    ],
)
def test_what_markdown_cannot_say_stays_html(block):
    html = f"<h2>Title</h2>{block}"

    assert block in as_editable_text(html)
    assert renders_the_same(as_editable_text(html), html)


def test_markdown_is_edited_as_it_is():
    text = "Title\n=====\n\n* one\n\n<table><tr><td>x</td></tr></table>\n"
    assert as_editable_text(text) == text


@pytest.mark.parametrize(
    "html",
    [
        "<h2>B</h2><div><pre>def f():\n    a = 1\n\n    return a\n\n# note\n__init__</pre></div>",
        "<table>\n    <tr><td>1</td></tr>\n\n    <tr><td>2</td></tr>\n</table>",
        "<p>Use <code>a  b</code></p>",
    ],
    ids=["code", "table", "spaces"],
)
def test_adding_a_sentence_damages_nothing(html):
    assert renders_the_same(as_editable_text(html) + "\n\nMore.", html + "<p>More.</p>")
