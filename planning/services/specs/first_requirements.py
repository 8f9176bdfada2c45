"""Finding the requirements of sections that 1.0.0 stored, for a migration or an old export."""

from typing import Any

from planning.keys import requirement_key
from planning.models import not_deleted
from planning.richtext.requirements import find_requirements
from planning.services.specs.requirement_rows import derived_fields, guessed_role, wording_fields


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
