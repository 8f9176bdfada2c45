"""Turning a requirement that was found in a section into the fields of its row."""

from typing import Any

from planning.richtext.requirements import Found
from planning.search.terms import terms_of

DERIVED_FIELDS = ("line", "context_lines", "terms")


def wording_fields(found: Found) -> dict[str, Any]:
    return {name: getattr(found, name) for name in ("label", "explicit_id", "title", "text")}


def derived_fields(found: Found) -> dict[str, Any]:
    return {
        "line": found.line,
        "context_lines": [list(span) for span in found.context_lines],
        # With a space at each end, so that a search can ask for whole terms.
        "terms": f" {terms_of(found.text)} ",
    }


def guessed_role(found: Found) -> str:
    return "background" if found.is_background else "required"
