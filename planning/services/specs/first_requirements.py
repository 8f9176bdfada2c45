"""Turning what was found in a section into rows. A migration uses this too."""

from typing import Any

from planning.keys import requirement_key
from planning.models import not_deleted
from planning.richtext.requirements import Found, find_requirements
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


def find_first_requirements(project: Any, section_model: Any, requirement_model: Any) -> None:
    """Give requirements to a project's sections, which were stored before there were any."""
    sections = section_model._base_manager.filter(
        not_deleted(), initiative__project=project, kind="prd"
    )
    for section in sections.order_by("initiative_id", "position").iterator():
        rows = [
            requirement_model(
                project=project,
                section=section,
                key=requirement_key(project.prefix, number),
                role=guessed_role(found),
                **wording_fields(found) | derived_fields(found),
            )
            for number, found in enumerate(
                find_requirements(section.content), project.last_requirement_number + 1
            )
        ]
        requirement_model._base_manager.bulk_create(rows, batch_size=200)
        project.last_requirement_number += len(rows)

    project.save(update_fields=["last_requirement_number"])
