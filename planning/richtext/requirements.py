"""Finding the requirements in a section's text. Nobody has to mark them up."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from accounts.lib.limits import NAME_LENGTH
from planning.richtext.bounds import in_proportion
from planning.richtext.meaning import (
    REQUIREMENT_NOUNS,
    as_source,
    without_emphasis,
    without_position,
)

# A first line, and the line after the last.
Span = tuple[int, int]

parser = MarkdownIt("commonmark").enable("table").disable(["reference", "inline"])
parser.use(in_proportion)

NOT_IDS = "AES|COVID|CVE|GPT|HTTP|IEEE|ISO|RFC|RSA|SHA|TLS|UTF"
# Kiro numbers a rule as in "2.1 WHEN". Only its capitals tell that from a version or an amount.
CRITERION_NUMBER = r"\d{1,3}\.\d{1,3}(?=\.?\*{0,2} \*{0,2}(?:FOR|IF|THE|WHEN|WHERE|WHILE)\b)"
ID = (
    rf"(?!(?:{NOT_IDS})-)[A-Z][A-Z0-9]{{0,9}}(?:-[A-Z][A-Z0-9]{{0,15}}){{0,3}}"
    r"-\d{1,6}(?:[.-][A-Z]?\d{1,4}){0,3}[a-z]?(?![\w-])"
    r"|(?:AC|N?FR|REQ|SC)-[A-Z]{1,3}\d{1,4}[a-z]?(?![\w-])"
    r"|(?:AC|N?FR|REQ|SC|US)[_\u2010\u2011]\d{1,6}[a-z]?(?![\w-])"
    rf"|{CRITERION_NUMBER}"
    # Without a hyphen, S3 and P1 are no ids, and even FR1 is one only before punctuation.
    r"|(?![HPQSV]\d)[A-Z]{1,4}\d{1,4}(?:\.\d{1,4}){0,3}"
    r"(?=[*_`\]]{0,3} ?(?:[:|)\u2013\u2014]|[.-] ))"
)
BULLET = r"(?:[-+*]|\d{1,9}[.)])[ \t]+"
ANCHOR = r'<a (?:id|name)="[^"]*"></a> *'
ITEM_NUMBER = re.compile(r" {0,3}([0-9]{1,9})[.)](?:\s|\Z)")
OPENING_ID = re.compile(
    rf"\A(?P<marks>(?:{BULLET}|\#{{1,6}} +|\| *)?(?:\[[ xX]\] +)?"
    rf"(?:{ANCHOR})?[*_`\[]{{0,3}})(?P<id>{ID})"
)
# A footnote's text, or a link's target.
DEFINITION = re.compile(
    r" {0,3}\[(?P<label>\^[^\[\]]+|[^\[\]]+(?=\]: *+\S++ *+(?:[\"'(]|$)))\]:", re.MULTILINE
)
CITATION = re.compile(r"\[([^\[\]]+)\]")
END_TAGS = re.compile(r"(?:</\w+>\s*)+")
NAMED_REQUIREMENT = re.compile(
    rf"(?:{REQUIREMENT_NOUNS})(?: ?(?P<number>\d+[a-z]?(?:\.\d+)*)\b|[:\uff1a])", re.IGNORECASE
)
PREFIX = re.compile(
    r"\A(?:requirement|(?:user )?story|feature) ?[-:.\u2013\u2014] *", re.IGNORECASE
)
SCENARIO = re.compile(r"\Ascenario\b ?[-:.\u2013\u2014]? *", re.IGNORECASE)
BACKGROUND = re.compile(
    r"(?:(?:executive|product|project|problem|document) )?"
    r"(?:about|abstract|appendi(?:x|ces)\b.*|assumptions|background|change ?log|clarifications"
    r"|context|definitions|glossary|introduction|motivation|non goals|open questions|out of scope"
    r"|overview|problem|purpose|references|(?:revision|version) history|statement|summary"
    r"|table of contents|terminology|why|einführung|einleitung|glosario|glossaire|glossar|glossário"
    r"|introducción|introdução|はじめに|概要|用語集|简介|簡介|概述|引言|术语表|術語表"
    r"|イントロダクション|개요|소개|용어 정의)"
)
# The ids under such a heading refer to requirements that are stated elsewhere.
TRACING = re.compile(r"(?:requirements? )?traceability(?: matrix| table)?")
# A heading that only files requirements away is no part of what they say.
FILING = re.compile(
    r"(?:(?:added|core|functional|key|modified|non functional) )?"
    r"(?:acceptance criteria|measurable outcomes|requirements|success criteria)(?: mandatory)?"
)
# A section's title is only a name, unless it says whether, when or for whom its requirements hold.
QUALIFYING = re.compile(
    r"\b(?:can|could|may|must|shall|should|not|never|won t|only|non goals|out of scope|removed"
    r"|deferred|deprecated|future|later|optional|nice to have|p[0-3]|for)\b"
    r"|\b(?:above|after|before|below|from|over|than|to|under|until|within) \d"
)
TITLE_LENGTH = 80
MOST_SPANS = 50
# Each group of requirements repeats a section's introduction in its context, and each context is
# parsed to compare it. Past this many characters in all, the whole section is the one context.
LONGEST_CONTEXTS = 2_000_000


@dataclass(frozen=True)
class Found:
    label: str
    explicit_id: str
    # A heading without its prefix and number, or else the first words.
    title: str
    line: int
    text: str
    context_lines: tuple[Span, ...]
    is_background: bool


@dataclass
class Block:
    type: str
    start: int
    end: int
    title: str = ""  # of a heading
    level: int = 0
    children: list["Block"] = field(default_factory=list)


@dataclass
class Part:
    """A heading, the blocks directly below it, and the parts below those."""

    heading: Block | None
    blocks: list[Block] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.heading.title if self.heading else ""

    @property
    def own_heading(self) -> list[Block]:
        return [self.heading] if self.heading else []

    def all_blocks(self) -> list[Block]:
        below = (block for part in self.parts for block in part.all_blocks())
        return [*self.own_heading, *self.blocks, *below]


def block_tree(tokens: list[Token]) -> list[Block]:
    open_blocks = [Block("root", 0, 0)]
    for token in tokens:
        if token.nesting == -1:
            open_blocks.pop()
        elif token.type == "inline":
            if open_blocks[-1].type == "heading":
                open_blocks[-1].title = " ".join(without_emphasis(token.content).split())
        else:
            start, end = token.map or (0, 0)
            block = Block(token.type.removesuffix("_open"), start, end)
            block.level = int(token.tag[1]) if block.type == "heading" else 0
            open_blocks[-1].children.append(block)
            if token.nesting == 1:
                open_blocks.append(block)

    return [block for block in open_blocks[0].children if block.type != "hr"]


def outline_of(blocks: list[Block]) -> Part:
    """Nest the blocks under their headings. An opening heading is the section's own."""
    has_title = bool(blocks) and blocks[0].type == "heading"
    path = [Part(blocks[0] if has_title else None)]

    for block in blocks[has_title:]:
        if block.type != "heading":
            path[-1].blocks.append(block)
            continue

        while len(path) > 1 and path[-1].own_heading[0].level >= block.level:
            path.pop()
        path[-1].parts.append(part := Part(block))
        path.append(part)

    return path[0]


def plain(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", without_position(title).casefold()))


def spans_of(blocks: Sequence[Block]) -> tuple[Span, ...]:
    """Return few spans, as each requirement stores those of its context. The last has the rest."""
    spans = tuple((block.start, block.end) for block in blocks)
    if len(spans) <= MOST_SPANS:
        return spans
    return (*spans[: MOST_SPANS - 1], (spans[MOST_SPANS - 1][0], spans[-1][1]))


def lines_in(lines: Sequence[str], spans: Sequence[Sequence[int]]) -> str:
    pieces = (textwrap.dedent("\n".join(lines[start:end])).strip("\n") for start, end in spans)
    return "\n\n".join(pieces)


def first_words(text: str) -> str:
    opening = re.sub(rf"\A(?:{BULLET}|[#|> ]+)", "", text[: TITLE_LENGTH * 4])
    words = " ".join(without_emphasis(opening).split())
    return words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1] + "…"


class Finder:
    def __init__(self, source: str) -> None:
        self.lines = source.split("\n")
        self.root = outline_of(block_tree(parser.parse(source)))

    def id_of(self, block: Block) -> str:
        if block.type not in ("heading", "list_item", "paragraph", "tr"):
            return ""
        opening = without_position(block.title) or self.lines[block.start].lstrip()
        match = OPENING_ID.match(opening)
        return match["id"] if match else ""

    def has_ids(self, block: Block) -> bool:
        is_container = block.type.endswith(("list", "list_item", "table", "tbody"))
        if is_container and any(map(self.has_ids, block.children)):
            return True
        return any(map(self.id_of, self.split_at_ids(block)))

    def is_one_requirement(self, part: Part) -> bool:
        return bool(part.heading and self.id_of(part.heading)) or bool(
            NAMED_REQUIREMENT.match(part.title) and not self.has_own_numbers(part)
        )

    def has_own_numbers(self, part: Part) -> bool:
        """True for "Requirement 3" if its rules open with 3.1, 3.2 and so on."""
        named = NAMED_REQUIREMENT.match(part.title)
        if not (named and named["number"]):
            return False
        blocks = (each for block in part.all_blocks() for each in (block, *block.children))
        return any(self.id_of(block).startswith(f"{named['number']}.") for block in blocks)

    def is_group(self, part: Part) -> bool:
        """Tell whether a part has something inside it that is marked as a requirement."""
        return any(map(self.has_ids, part.blocks)) or any(
            self.is_one_requirement(inner) or self.is_group(inner) for inner in part.parts
        )

    def in_part(
        self, part: Part, context: tuple[Span, ...], is_background: bool
    ) -> Iterator[Found]:
        is_background |= bool(BACKGROUND.fullmatch(plain(part.title)))
        is_root = part is self.root

        if TRACING.fullmatch(plain(part.title)) and any(b.type == "table" for b in part.blocks):
            yield self.whole(part, context, is_background=True)
            return
        if criteria := list(self.numbered_criteria(part, context)):
            yield from criteria
            return

        has_rules_below = any(not SCENARIO.match(inner.title) for inner in part.parts)
        is_split = self.is_group(part) or (is_root and has_rules_below)
        if self.is_one_requirement(part) or not is_split:
            yield self.whole(part, context, is_background and not self.is_one_requirement(part))
            return

        title = plain(part.title)
        if QUALIFYING.search(title) if is_root else not FILING.fullmatch(title):
            context += spans_of(part.own_heading)

        if any(map(self.has_ids, part.blocks)):
            yield from self.in_blocks(part.blocks, context)
        else:
            context += spans_of(part.blocks)

        for inner in part.parts:
            yield from self.in_part(inner, context, is_background)

    def whole(self, part: Part, context: tuple[Span, ...], is_background: bool) -> Found:
        found = self.item(part.all_blocks(), context)
        title = PREFIX.sub("", without_position(part.title))[:NAME_LENGTH]
        if title.casefold() in ("", "requirement", "story", "user story"):
            # "Requirement 3" is a position, so it serves as a label but not as a title.
            label = part.title[:NAME_LENGTH] or found.label
            return replace(found, label=label, title="", is_background=is_background)

        title = title.removeprefix(found.explicit_id).lstrip(" :.-\u2013\u2014")
        return replace(
            found, label=found.explicit_id or title, title=title, is_background=is_background
        )

    def item(self, blocks: Sequence[Block], context: tuple[Span, ...]) -> Found:
        text = lines_in(self.lines, [(blocks[0].start, blocks[-1].end)]).rstrip()
        explicit_id = self.id_of(blocks[0])
        title = first_words(without_id(text)).lstrip(" :.|-\u2013\u2014")
        is_background = all(map(self.is_only_markup, blocks))
        context += self.definitions_cited(text, [(blocks[0].start, blocks[-1].end), *context])
        return Found(
            explicit_id or title, explicit_id, title, blocks[0].start, text, context, is_background
        )

    def is_only_markup(self, block: Block) -> bool:
        """True for a comment, a definition or an end tag, none of which asks for work."""
        text = "\n".join(self.lines[block.start : block.end]).strip()
        is_comment = text.startswith("<!--") and text.endswith("-->")
        return is_comment or bool(DEFINITION.match(text) or END_TAGS.fullmatch(text))

    @cached_property
    def definitions(self) -> dict[str, Span]:
        """Find the lines that define each footnote and reference link."""
        found: dict[str, Span] = {}
        for block in (each for each in self.root.all_blocks() if each.type == "paragraph"):
            matches = ((n, DEFINITION.match(self.lines[n])) for n in range(block.start, block.end))
            labels = {line: match["label"] for line, match in matches if match}
            for start, end in pairwise([*labels, block.end]):
                found.setdefault(labels[start].casefold(), (start, end))
        return found

    def definitions_cited(self, text: str, known: list[Span]) -> tuple[Span, ...]:
        """Return those that the text cites, unless they lie in the known lines."""
        cited = (self.definitions.get(label.casefold()) for label in CITATION.findall(text))
        return tuple(
            span
            for span in dict.fromkeys(filter(None, cited))
            if not any(start <= span[0] < end for start, end in known)
        )

    def numbered_criteria(self, part: Part, context: tuple[Span, ...]) -> Iterator[Found]:
        """Find the numbered items under a heading such as "Requirement 3"."""
        named = NAMED_REQUIREMENT.match(part.title)
        if not (named and named["number"]) or any(SCENARIO.match(p.title) for p in part.parts):
            return

        blocks = [each for block in part.all_blocks() for each in self.with_list_apart(block)]
        rest = [block for block in blocks if block.type != "ordered_list"]
        context += spans_of([block for block in rest if not FILING.fullmatch(plain(block.title))])

        lists = (block for block in blocks if block.type == "ordered_list")
        items = [item for block in lists for item in block.children]

        # Tasks cite the numbers as they are written, which may have gaps.
        numbers = [int(match[1]) for item in items if (match := self.number_at(item.start))]
        if len(set(numbers)) < len(items):
            numbers = list(range(1, len(items) + 1))

        for number, item in zip(numbers, items, strict=True):
            found = self.item([item], context)
            yield replace(found, label=found.explicit_id or f"{named['number']}.{number}")

    def number_at(self, line: int) -> re.Match[str] | None:
        return ITEM_NUMBER.match(self.lines[line])

    def with_list_apart(self, block: Block) -> list[Block]:
        """Split off items such as "9." below a caption, which Markdown takes for more of it."""
        lines = range(block.start + 1, block.end) if block.type == "paragraph" else ()
        if not (starts := [line for line in lines if self.number_at(line)]):
            return [block]

        items = [Block("list_item", start, end) for start, end in pairwise([*starts, block.end])]
        return [
            Block("paragraph", block.start, starts[0]),
            Block("ordered_list", starts[0], block.end, children=items),
        ]

    def in_blocks(self, blocks: list[Block], context: tuple[Span, ...]) -> Iterator[Found]:
        """Find the items, rows and paragraphs that open with an id, and what leads in to each."""
        waiting: list[Block] = []
        lead_in: tuple[Span, ...] = ()

        for run in self.runs(blocks):
            first = run[0]
            if not self.has_ids(first):
                waiting += run
                continue

            if waiting:
                lead_in, waiting = spans_of(waiting), []
            if self.id_of(first):
                yield self.item(run, context + lead_in)
            else:
                yield from self.in_container(first, context + lead_in)

        if waiting:
            yield self.item(waiting, context)

    def runs(self, blocks: list[Block]) -> list[list[Block]]:
        """Keep a paragraph that has an id together with the blocks that go on from it."""
        runs: list[list[Block]] = []
        for block in (piece for each in blocks for piece in self.split_at_ids(each)):
            is_bold_line = re.fullmatch(r"\*\*[^*]+\*\*", self.lines[block.start].strip())
            is_caption = is_bold_line and ":" not in is_bold_line[0]
            if runs and self.id_of(runs[-1][0]) and not (self.has_ids(block) or is_caption):
                runs[-1].append(block)
            else:
                runs.append([block])
        return runs

    def split_at_ids(self, block: Block) -> list[Block]:
        """Split a paragraph that has one requirement on each line, perhaps below a caption."""
        if block.type != "paragraph":
            return [block]

        lines = [Block("paragraph", line, line + 1) for line in range(block.start, block.end)]
        has_caption = self.lines[block.start].rstrip().endswith((":", "**"))
        if not any(map(self.id_of, lines[: 1 + has_caption])):
            return [block]

        starts = [block.start, *(line.start for line in lines[1:] if self.id_of(line))]
        return [Block("paragraph", start, end) for start, end in pairwise([*starts, block.end])]

    def in_container(self, container: Block, context: tuple[Span, ...]) -> Iterator[Found]:
        if container.type == "list_item":
            yield from self.in_blocks(container.children, context)
            return

        members = container.children
        if container.type == "table":
            context += ((container.start, container.start + 2),)
            members = members[-1].children

        for member in members:
            if self.has_ids(member) and not self.id_of(member):
                yield from self.in_container(member, context)
            else:
                yield self.item([member], context)


@lru_cache(maxsize=16)
def find_requirements(content: str) -> tuple[Found, ...]:
    """List a section's requirements in order. A section that says nothing has none."""
    finder = Finder(as_source(content))
    if not finder.root.all_blocks():
        return ()

    found = tuple(finder.in_part(finder.root, (), is_background=False))
    if length_of_contexts(finder.lines, found) <= LONGEST_CONTEXTS:
        return found
    return tuple(replace(each, context_lines=((0, len(finder.lines)),)) for each in found)


def length_of_contexts(lines: list[str], found: Sequence[Found]) -> int:
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    contexts = {each.context_lines for each in found}
    return sum(starts[end] - starts[start] for spans in contexts for start, end in spans)


def marks_before(opening_id: re.Match[str]) -> str:
    return re.sub(ANCHOR, "", opening_id["marks"])


def without_id(text: str) -> str:
    return OPENING_ID.sub(marks_before, text, count=1).replace("****", "", 1)
