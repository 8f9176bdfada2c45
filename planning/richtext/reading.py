"""Extract plain text, excerpts and titles from rich text.

This runs under the write lock, so it uses patterns that take linear time. The Markdown parser can
take seconds on the longest text, so it is given only a line or two.
"""

import html
import re
from collections.abc import Callable
from textwrap import shorten

import nh3
from markdown_it import MarkdownIt

from accounts.lib.limits import NAME_LENGTH

INLINE_TAGS = {"a", "abbr", "b", "big", "code", "del", "em", "font", "i", "ins", "kbd", "mark"}
INLINE_TAGS |= {"s", "small", "span", "strike", "strong", "sub", "sup", "u"}
HTML_TAGS = nh3.ALLOWED_TAGS | INLINE_TAGS
HTML_TAGS |= {"audio", "body", "head", "html", "input", "label", "main", "meta", "picture"}
HTML_TAGS |= {"section", "source", "tfoot", "video"}

# A group is repeated as `(?>(?:…)*)`, because Python before 3.11.5 runs `(?:…)*+` wrongly.
CODE = r"```(?>(?:(?!```).)*)```|~~~(?>(?:(?!~~~).)*)~~~|`[^`\n]*+`"
COMMENT = r"<!--(?>(?:(?!<!--|-->).)*)-->|<!doctype[^<>]*+>"
STYLE = r"<style[^<>]*+>(?>(?:(?!</?style).)*)</style>"
# This is stricter than HTML, so that `a<b and c>d` stays text.
ATTRIBUTE = (
    r"""\s++(?:[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)"""
    r"|(?:autoplay|checked|controls|disabled|download|hidden|loop|muted|open|reversed)\b)"
)
TAG = rf"</?(?P<name>[a-z][a-z0-9]*+)(?>(?:{ATTRIBUTE})*)\s*+/?>"

FLAGS = re.IGNORECASE | re.DOTALL
MARKUP = re.compile(rf"(?P<code>{CODE}|\\<)|{COMMENT}|{STYLE}|{TAG}", FLAGS)
HEADING = re.compile(
    rf"{CODE}|{COMMENT}"
    r"|<h[1-6]\b[^<>]*+>(?P<html>(?>(?:(?!</?h[1-6]).)*))</h[1-6]>"
    r"|^(?P<markdown> {0,3}#{1,6}[ \t][^\n]*+|(?![`~]{3})[^\s<][^\n]*+\n(?:=++|--++)[ \t\r]*+$)",
    FLAGS | re.MULTILINE,
)
MARKDOWN_LINK_TARGET = re.compile(r"\]\([^\s()]*+\)")

FIRST_WORDS_LENGTH = 60

markdown_without_html = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


def html_tag_predicate(text: str) -> Callable[[str], bool]:
    """Return a test that tells this text's HTML tags from type names, as in `Promise<Data>`."""
    closed = set(re.findall(r"</([A-Z]\w*+)>", text))

    def is_html_tag(name: str) -> bool:
        is_written_as_html = name.islower() or (name.isupper() and len(name) > 1) or name in closed
        return is_written_as_html and name.lower() in HTML_TAGS

    return is_html_tag


def without_tags(text: str) -> str:
    """Remove HTML tags, but keep code and unknown tags: `List<String>` keeps its `<String>`."""
    if "<" not in text:
        return text

    is_html_tag = html_tag_predicate(text)

    def replacement(match: re.Match[str]) -> str:
        name = match["name"] or ""
        if match["code"] or (name and not is_html_tag(name)):
            return match[0]
        return "" if name.lower() in INLINE_TAGS else " "

    return MARKUP.sub(replacement, text)


def searchable_text(text: str) -> str:
    # Markdown's other marks are punctuation, which search ignores.
    return MARKDOWN_LINK_TARGET.sub(" ", html.unescape(without_tags(text)))


def excerpt(text: str, length: int) -> str:
    """Return the opening words, on one line and without markup."""
    opening = MARKDOWN_LINK_TARGET.sub("]()", without_tags(text)).lstrip()[: length * 2 + 200]
    words = " ".join(html.unescape(nh3.clean(markdown_without_html.render(opening), set())).split())
    return words if len(words) <= length else words[: length - 1] + "…"


def title_of(text: str) -> str:
    """Return the first heading or, if there is none, the first words."""
    for match in HEADING.finditer(text):
        # The "#" prefix keeps a heading such as "1. Goals" from being parsed as a list.
        heading = f"# {' '.join(match['html'].split())}" if match["html"] else match["markdown"]
        if heading:
            if title := excerpt(heading, NAME_LENGTH):
                return title
            break

    opening = excerpt(text, FIRST_WORDS_LENGTH * 2)
    first_words = shorten(opening, FIRST_WORDS_LENGTH, placeholder="…")
    return excerpt(text, FIRST_WORDS_LENGTH) if first_words == "…" else first_words
