"""The order of sections. A deleted one keeps its place, ready to come back."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.lib.prepared import prepared
from accounts.scopes import Scope
from planning.models import ChangeKind, Initiative, Section, SectionKind
from planning.services.history.journal import writing
from planning.services.history.recording import Recorder, save_fields
from planning.services.specs.access import access_any_section
from planning.services.specs.sections import SectionRow, list_sections, side_by_side
from planning.services.specs.storing import announce


def move_section(actor: Actor, *, section_id: str, is_upward: bool) -> None:
    """Move a section, with its pair, one place up or down the page."""
    actor.require(Scope.EDIT_INITIATIVES)

    with writing(actor) as journal:
        section = access_any_section(actor, section_id)
        rows = side_by_side(list_sections(actor, section.initiative))

        here = next(index for index, row in enumerate(rows) if section in row)
        there = here - 1 if is_upward else here + 1
        if not 0 <= there < len(rows) or bool(rows[here].prd) != bool(rows[there].prd):
            return

        rows[here], rows[there] = rows[there], rows[here]
        places: dict[str, Any] = {"from": here + 1, "to": there + 1}
        save_order(journal.record(section, ChangeKind.MOVED, **places), rows)
        announce(journal, section, "section moved")


def put_first(actor: Actor, initiative: Initiative, prd_sections: list[Section]) -> None:
    """Move these sections to the top in this order, with their pairs. The rest keep theirs.

    Unpaired Tech Spec sections stay behind all pairs.
    """
    actor.require(Scope.EDIT_INITIATIVES)
    places = {section: place for place, section in enumerate(prd_sections)}

    def place_of(row: SectionRow) -> tuple[bool, int]:
        section = row.prd or row.tech_spec
        return row.prd is None, places[section] if section in places else len(places)

    with writing(actor) as journal:
        stored = [each for each in all_sections_of(initiative.pk) if not each.deleted_at]
        rows = side_by_side(stored)
        wanted = sorted(rows, key=place_of)

        if wanted != rows:
            save_order(journal.record(initiative, ChangeKind.REORDERED), wanted)
            journal.announce_initiative(initiative, "sections moved")


@prepared
def all_sections_of(initiative_pk: int) -> QuerySet[Section]:
    """List the deleted ones too, and all without their contents."""
    sections = Section.with_deleted.filter(initiative=initiative_pk).defer("content")
    return sections.order_by("kind", "position", "pk")


def save_order(change: Recorder, rows: list[SectionRow]) -> None:
    placed = positions_for([each for row in rows for each in row if each])
    moved = [section for section, place in placed if change.assign(section, position=place)]
    save_fields(moved, "position")


def positions_for(in_order: list[Section]) -> list[tuple[Section, int]]:
    """Number an initiative's live sections in this order, and its deleted ones among them.

    A deleted section stays behind the live one that it follows now.
    """
    if not in_order:
        return []

    followers: dict[tuple[str, int | None], list[Section]] = defaultdict(list)
    last_live: dict[str, int] = {}

    for section in all_sections_of(in_order[0].initiative_id):
        if section.deleted_at:
            followers[section.kind, last_live.get(section.kind)].append(section)
        else:
            last_live[section.kind] = section.pk

    order = {kind: followers[kind, None] for kind in SectionKind.values}
    for section in in_order:
        order[section.kind] += [section, *followers[section.kind, section.pk]]
    return [(each, place) for of_kind in order.values() for place, each in enumerate(of_kind, 1)]
