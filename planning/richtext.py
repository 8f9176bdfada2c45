"""Reading rich text, which is stored as it was sent: HTML, Markdown or plain text."""

import html
import re
from textwrap import shorten

import nh3
from markdown_it import MarkdownIt

from accounts.limits import NAME_LENGTH

INLINE_TAGS = {"a", "abbr", "b", "code", "del", "em", "i", "ins", "kbd", "mark", "s", "small"}
INLINE_TAGS |= {"span", "strike", "strong", "sub", "sup", "u"}
HTML_TAGS = nh3.ALLOWED_TAGS | INLINE_TAGS | {"section", "tfoot"}

TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]*)(?:\s[^<>]*)?/?>")
MARKDOWN_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")
HEADING_START = re.compile(r"<h[1-6](?:\s[^<>]*)?>", re.IGNORECASE)
HEADING_END = re.compile(r"</h[1-6]>", re.IGNORECASE)

FIRST_WORDS_LENGTH = 60

markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# People indent HTML, and do not mean it as a code block.
markdown_in_html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")


def to_unsafe_html(text: str) -> str:
    """For reading the text's structure. It is not sanitised, so never put it on a page."""
    parser = markdown_in_html if text.lstrip().startswith("<") else markdown
    return str(parser.render(text))


def without_tags(text: str) -> str:
    """Unknown tags are text: `List<String>` keeps its `<String>`."""

    def replacement(match: re.Match[str]) -> str:
        name = match[1].lower()
        if name not in HTML_TAGS:
            return match[0]
        return "" if name in INLINE_TAGS else " "

    return html.unescape(TAG.sub(replacement, text))


def searchable_text(text: str) -> str:
    # Markdown's other marks are punctuation, which search ignores.
    return MARKDOWN_LINK_TARGET.sub(" ", without_tags(text))


def excerpt(text: str, length: int) -> str:
    opening = " ".join(without_tags(text[: length * 20]).split())
    return opening if len(opening) <= length else opening[: length - 1] + "…"


def title_of(text: str) -> str:
    """The first heading, else the first words."""
    rendered = to_unsafe_html(text)

    start = HEADING_START.search(rendered)
    end = start and HEADING_END.search(rendered, start.end())
    if start and end and (heading := excerpt(rendered[start.end() : end.start()], NAME_LENGTH)):
        return heading

    opening = excerpt(rendered, FIRST_WORDS_LENGTH * 2)
    first_words = shorten(opening, FIRST_WORDS_LENGTH, placeholder="…")
    return excerpt(rendered, FIRST_WORDS_LENGTH) if first_words == "…" else first_words
